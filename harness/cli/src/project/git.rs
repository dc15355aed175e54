//! Asking git. Nothing here writes to the user's working tree, index, stash or branches.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::os::process;

#[derive(Clone, Debug)]
pub struct Repository {
    /// Where commands run: the workspace's root.
    pub dir: PathBuf,
    pub top: PathBuf,
    /// From `top` to `dir`.
    pub prefix: String,
    pub is_shallow: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    /// As the user would name it.
    pub label: String,
    pub commit: String,
}

pub fn git(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.current_dir(dir).args(arguments);
    // `status` would refresh the index, and a hook that runs us passes its own repository on.
    command
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_LITERAL_PATHSPECS", "1");
    for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
        command.env_remove(inherited);
    }
    command
}

/// None if git says no.
fn answer(command: Command) -> Result<Option<String>> {
    match process::text(command) {
        Ok(text) => Ok(Some(text)),
        Err(Error::Interrupted) => Err(Error::Interrupted),
        Err(_) => Ok(None),
    }
}

impl Repository {
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        let questions = [
            "rev-parse",
            "--is-shallow-repository",
            "--show-toplevel",
            "--show-prefix",
        ];
        let read = |text: String| {
            let mut lines = text.lines();
            Some(Self {
                dir: dir.to_owned(),
                is_shallow: lines.next()? == "true",
                top: dunce::canonicalize(lines.next()?).ok()?,
                prefix: lines.next().unwrap_or_default().to_owned(),
            })
        };
        Ok(answer(git(dir, &questions))?.and_then(read))
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        process::text(git(&self.dir, arguments))
    }

    pub fn find(&self, name: &str) -> Result<Option<Revision>> {
        let commit = format!("{name}^{{commit}}");
        let found = answer(git(
            &self.dir,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &commit,
            ],
        ))?;
        Ok(found.map(|commit| Revision {
            label: name.to_owned(),
            commit: commit.trim().to_owned(),
        }))
    }

    /// A revision that the user has named.
    pub fn resolve(&self, name: &str) -> Result<Revision> {
        self.find(name)?.ok_or_else(|| match self.is_shallow {
            true => Error::Unable(format!(
                "this shallow clone lacks `{name}`; run `git fetch --unshallow --tags`"
            )),
            false => Error::Input(format!("`{name}` is no revision of this repository")),
        })
    }

    /// The release tags, the highest version first. Without a pattern, those like `v1.2` or `1.2`.
    pub fn releases(&self, pattern: Option<&str>) -> Result<Vec<Revision>> {
        let format = "--format=%(refname:strip=2) %(objectname) %(*objectname)";
        let mut arguments = vec![
            "-c",
            "versionsort.suffix=-",
            "tag",
            "--sort=-version:refname",
            format,
            "--list",
            "--",
        ];
        arguments.extend(pattern);
        let revision = |line: &str| {
            let mut words = line.split_whitespace();
            Some(Revision {
                label: words.next()?.to_owned(),
                commit: words.next_back()?.to_owned(),
            })
        };
        let mut tags: Vec<_> = self
            .text(&arguments)?
            .lines()
            .filter_map(revision)
            .collect();
        if pattern.is_none() {
            tags.retain(|tag| version(&tag.label).is_some());
            // Git would put every `v1.0` above every `2.0`.
            tags.sort_by_key(|tag| std::cmp::Reverse(version(&tag.label)));
        }
        Ok(tags)
    }

    /// Whether `later` is known to descend from HEAD. A shallow clone may not know.
    pub fn follows_head(&self, later: &Revision) -> Result<bool> {
        Ok(answer(git(
            &self.dir,
            &["merge-base", "--is-ancestor", "HEAD", &later.commit],
        ))?
        .is_some())
    }

    pub fn is_dirty(&self) -> Result<bool> {
        Ok(!self
            .text(&["status", "--porcelain", "--untracked-files=normal"])?
            .is_empty())
    }

    /// The commit that last wrote a file, given from the workspace's root.
    pub fn last_writer(&self, file: &str) -> Result<Option<Revision>> {
        let found = answer(git(&self.dir, &["log", "-1", "--format=%h %H", "--", file]))?
            .unwrap_or_default();
        let revision = |(label, commit): (&str, &str)| Revision {
            label: label.into(),
            commit: commit.into(),
        };
        Ok(found.trim().split_once(' ').map(revision))
    }

    /// A file's text in a revision, given from the workspace's root.
    pub fn show(&self, revision: &Revision, file: &str) -> Result<Option<String>> {
        answer(git(
            &self.dir,
            &["cat-file", "blob", &format!("{}:./{file}", revision.commit)],
        ))
    }

    /// The files under a folder in a revision, from the workspace's root.
    pub fn list(&self, revision: &Revision, folder: &str) -> Result<Vec<String>> {
        let text = self.text(&[
            "ls-tree",
            "-r",
            "-z",
            "--name-only",
            &revision.commit,
            "--",
            folder,
        ])?;
        Ok(text.split_terminator('\0').map(str::to_owned).collect())
    }

    /// All of a revision's files, from the repository's top.
    pub fn list_all(&self, revision: &Revision) -> Result<Vec<String>> {
        Self {
            dir: self.top.clone(),
            ..self.clone()
        }
        .list(revision, ".")
    }

    /// The working tree's files in the whole repository: those that git tracks, and those that it
    /// would offer to.
    pub fn files(&self) -> Result<[Vec<PathBuf>; 2]> {
        let list = |options: [&str; 2]| {
            let text = process::text(git(&self.top, &["ls-files", "-z", options[0], options[1]]))?;
            Ok(text
                .split_terminator('\0')
                .map(|file| self.top.join(file))
                .collect())
        };
        Ok([
            list(["--cached", "--recurse-submodules"])?,
            list(["--others", "--exclude-standard"])?,
        ])
    }

    pub fn top(&self) -> &Path {
        &self.top
    }
}

/// The numbers of a tag such as `v1.2.0-rc.1`.
fn version(tag: &str) -> Option<Vec<u64>> {
    let core = tag
        .strip_prefix('v')
        .unwrap_or(tag)
        .split(['-', '+'])
        .next()?;
    let numbers: Vec<u64> = core
        .split('.')
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()?;
    (tag.starts_with('v') || numbers.len() > 1).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tags_that_read_as_versions_are_releases() {
        assert_eq!(version("v1.10.0-rc.1"), Some(vec![1, 10, 0]));
        assert_eq!(
            (version("v2"), version("0.3")),
            (Some(vec![2]), Some(vec![0, 3]))
        );
        assert!(
            ["nightly", "vendor", "2026-01-31"]
                .iter()
                .all(|tag| version(tag).is_none())
        );
    }
}

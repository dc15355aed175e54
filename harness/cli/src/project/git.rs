//! Asking git. Nothing here writes to the user's working tree, index, stash or branches.

use std::collections::BTreeMap;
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

pub(crate) fn git(dir: &Path, arguments: &[&str]) -> Command {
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

impl Repository {
    /// The repository that `dir` is in. One that git refuses to read is an error, since it may
    /// have releases.
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        let questions = [
            "rev-parse",
            "--is-shallow-repository",
            "--show-toplevel",
            "--show-prefix",
        ];
        let text = match process::text(git(dir, &questions)) {
            Err(Error::Unable(_)) if !dir.ancestors().any(|dir| dir.join(".git").exists()) => {
                return Ok(None);
            }
            text => text?,
        };
        let mut lines = text.lines();
        let mut line = || lines.next().unwrap_or_default();
        let (is_shallow, top) = (line() == "true", Path::new(line()));
        Ok(Some(Self {
            dir: dir.to_owned(),
            top: dunce::canonicalize(top).map_err(|error| Error::io("find", top, error))?,
            prefix: line().to_owned(),
            is_shallow,
        }))
    }

    /// What git prints, or `None` if it says no, which is exit code 1. Any other failure is an error.
    pub(super) fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = process::output(git(&self.dir, arguments))?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned())),
            Some(1) => Ok(None),
            _ => Err(Error::Unable(format!(
                "`git {}` failed:\n{}",
                arguments.join(" "),
                String::from_utf8_lossy(&output.stderr).trim_end()
            ))),
        }
    }

    pub(super) fn text(&self, arguments: &[&str]) -> Result<String> {
        process::text(git(&self.dir, arguments))
    }

    pub fn find(&self, name: &str) -> Result<Option<Revision>> {
        let commit = format!("{name}^{{commit}}");
        let found = self.answer(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])?;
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

    /// Of these commits, those that no other one descends from.
    pub fn tips(&self, revisions: &[&Revision]) -> Result<Vec<String>> {
        if revisions.is_empty() {
            return Ok(Vec::new());
        }
        let mut arguments = vec!["merge-base", "--independent"];
        arguments.extend(revisions.iter().map(|revision| revision.commit.as_str()));
        Ok(self.text(&arguments)?.lines().map(str::to_owned).collect())
    }

    /// Whether a revision is HEAD, with no tracked file changed since.
    pub fn is_checked_out(&self, revision: &Revision) -> Result<bool> {
        let is_head = self
            .find("HEAD")?
            .is_some_and(|head| head.commit == revision.commit);
        Ok(is_head
            && self
                .text(&["status", "--porcelain", "--untracked-files=no"])?
                .is_empty())
    }

    pub fn is_dirty(&self) -> Result<bool> {
        Ok(!self
            .text(&["status", "--porcelain", "--untracked-files=normal"])?
            .is_empty())
    }

    /// The commit that last wrote a file, given from the workspace's root.
    pub fn last_writer(&self, file: &str) -> Result<Option<Revision>> {
        let found = self.text(&["log", "-1", "--format=%h %H", "--", file])?;
        let revision = |(label, commit): (&str, &str)| Revision {
            label: label.into(),
            commit: commit.into(),
        };
        Ok(found.trim().split_once(' ').map(revision))
    }

    /// The text of each file under a folder in a revision, by its path from the workspace's root.
    pub fn read_all(&self, revision: &Revision, folder: &str) -> Result<BTreeMap<String, String>> {
        // Every line matches the empty pattern, so one process prints all the files.
        let plain = [
            "--text",
            "--null",
            "--no-color",
            "--no-line-number",
            "--no-column",
            "--no-full-name",
        ];
        let arguments = [
            &["grep"][..],
            &plain,
            &["-e", "", &revision.commit, "--", folder],
        ]
        .concat();
        let mut files = BTreeMap::<String, String>::new();
        for line in self.answer(&arguments)?.unwrap_or_default().lines() {
            if let Some((file, line)) = line
                .split_once(':')
                .and_then(|(_, rest)| rest.split_once('\0'))
            {
                files
                    .entry(file.to_owned())
                    .or_default()
                    .extend([line, "\n"]);
            }
        }
        Ok(files)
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

    /// What git ignores, and the links that it tracks, from the repository's top.
    pub fn ignored_and_links(&self) -> Result<Vec<String>> {
        let list = |options: &[&str]| {
            process::text(git(&self.top, &[&["ls-files", "-z"], options].concat()))
        };
        let (ignored, tracked) = (
            list(&["--others", "--ignored", "--exclude-standard", "--directory"])?,
            list(&["--stage"])?,
        );
        let links = tracked
            .split('\0')
            .filter_map(|entry| Some(entry.strip_prefix("120000 ")?.split_once('\t')?.1));
        let names = ignored.split_terminator('\0').chain(links);
        Ok(names
            .map(|name| name.trim_end_matches('/').to_owned())
            .collect())
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The top of another checkout of this repository, given the workspace's root in it.
    pub fn top_of<'a>(&self, root: &'a Path) -> &'a Path {
        let depth = Path::new(&self.prefix).components().count();
        root.ancestors().nth(depth).unwrap_or(root)
    }
}

//! Asking git. Nothing here writes to the user's working tree, index, stash or branches.

use std::collections::{BTreeMap, HashSet};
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

/// The working tree's files in the whole repository.
#[derive(Default)]
pub(super) struct WorkingFiles {
    pub tracked: HashSet<PathBuf>,
    /// Those that git would offer to add.
    pub new: HashSet<PathBuf>,
}

impl Revision {
    pub(super) fn new(label: &str, commit: &str) -> Self {
        Self {
            label: label.to_owned(),
            commit: commit.to_owned(),
        }
    }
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

    /// What git prints, or `None` if it says no, which is exit code 1. Any other failure is an
    /// error.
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
        Ok(found.map(|commit| Revision::new(name, commit.trim())))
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
        let head = self.find("HEAD")?;
        let is_head = head.is_some_and(|head| head.commit == revision.commit);
        Ok(is_head && !self.has_changes("--untracked-files=no")?)
    }

    pub fn is_dirty(&self) -> Result<bool> {
        self.has_changes("--untracked-files=normal")
    }

    fn has_changes(&self, untracked: &str) -> Result<bool> {
        Ok(!self.text(&["status", "--porcelain", untracked])?.is_empty())
    }

    /// The commit that last wrote a file, given from the workspace's root.
    pub fn last_writer(&self, file: &str) -> Result<Option<Revision>> {
        let found = self.text(&["log", "-1", "--format=%h %H", "--", file])?;
        let names = found.trim().split_once(' ');
        Ok(names.map(|(label, commit)| Revision::new(label, commit)))
    }

    /// The text of each file under a folder in a revision, by its path from the workspace's root.
    pub fn read_all(&self, revision: &Revision, folder: &str) -> Result<BTreeMap<String, String>> {
        // Every line matches the empty pattern, so one process prints all the files.
        let grep = ["grep", "--text", "--null", "--no-color"];
        let plain = ["--no-line-number", "--no-column", "--no-full-name"];
        let what = ["-e", "", &revision.commit, "--", folder];
        let found = self.answer(&[&grep[..], &plain, &what].concat())?;
        let mut files = BTreeMap::<String, String>::new();
        for line in found.unwrap_or_default().lines() {
            // Each is `COMMIT:FILE\0LINE`.
            if let Some((_, rest)) = line.split_once(':')
                && let Some((file, line)) = rest.split_once('\0')
            {
                let text = files.entry(file.to_owned()).or_default();
                text.extend([line, "\n"]);
            }
        }
        Ok(files)
    }

    /// The files under a folder in a revision, from the workspace's root.
    pub fn list(&self, revision: &Revision, folder: &str) -> Result<Vec<String>> {
        ls_tree(&self.dir, revision, folder)
    }

    /// All of a revision's files, from the repository's top.
    pub fn list_all(&self, revision: &Revision) -> Result<Vec<String>> {
        ls_tree(&self.top, revision, ".")
    }

    pub(super) fn files(&self) -> Result<WorkingFiles> {
        let paths = |names: Vec<String>| names.iter().map(|name| self.top.join(name)).collect();
        Ok(WorkingFiles {
            tracked: paths(self.ls_files(&["--cached", "--recurse-submodules"])?),
            new: paths(self.ls_files(&["--others", "--exclude-standard"])?),
        })
    }

    /// The files that the working tree may have otherwise than a revision, from the repository's top.
    /// One that was only touched is among them, since finding that out would write the index.
    pub fn changed_since(&self, revision: &Revision) -> Result<Vec<String>> {
        let question = ["diff-index", "-z", "--name-only", &revision.commit, "--"];
        let new = self.ls_files(&["--others", "--exclude-standard"])?;
        Ok([entries(git(&self.top, &question))?, new].concat())
    }

    /// What git ignores, and the links that it tracks, from the repository's top.
    pub fn ignored_and_links(&self) -> Result<Vec<String>> {
        let ignored =
            self.ls_files(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
        let staged = self.ls_files(&["--stage"])?;
        // 120000 is the file mode of a link.
        let links = staged
            .iter()
            .filter_map(|entry| Some(entry.strip_prefix("120000 ")?.split_once('\t')?.1));
        let names = ignored.iter().map(String::as_str).chain(links);
        Ok(names
            .map(|name| name.trim_end_matches('/').to_owned())
            .collect())
    }

    fn ls_files(&self, options: &[&str]) -> Result<Vec<String>> {
        entries(git(&self.top, &[&["ls-files", "-z"], options].concat()))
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

fn ls_tree(dir: &Path, revision: &Revision, folder: &str) -> Result<Vec<String>> {
    let mut command = git(dir, &["ls-tree", "-r", "-z", "--name-only"]);
    command.args([&revision.commit, "--", folder]);
    entries(command)
}

/// What a command that was given `-z` prints.
fn entries(command: Command) -> Result<Vec<String>> {
    let text = process::text(command)?;
    Ok(text.split_terminator('\0').map(str::to_owned).collect())
}

//! Where driftless comes from, for the golden package and for the workflow.

use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::os::{files, process};
use driftless_core::project::git::git;
use toml_edit::InlineTable;

use super::project::route;
use crate::cargo::workspace::canonical;

const CLI: &str = "cargo-driftless";
const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const LIBRARY_FOLDER: &str = "harness/driftless";
pub(super) const BEVY_FOLDER: &str = "harness/bevy";
const CLI_FOLDER: &str = "harness/cli";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LibraryOrigin {
    /// This version.
    Registry(String),
    Git {
        url: String,
        rev: Option<String>,
    },
    /// The top of a checkout of driftless.
    Checkout(PathBuf),
}

impl LibraryOrigin {
    pub fn of_this_program() -> Result<Self> {
        // `cargo package` takes the paths out of a manifest's dependencies.
        if !include_str!("../../../Cargo.toml").contains("../driftless") {
            return Ok(Self::Registry(VERSION.to_owned()));
        }
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        // Cargo marks its own checkouts, which it is free to delete.
        let is_cargos = |top: &Path| top.join(".cargo-ok").exists();
        let checkout = Self::checkout(built_in).ok();
        let checkout = checkout.filter(|_| !built_in.ancestors().any(is_cargos));
        checkout.or_else(Self::installed_from_git).ok_or_else(|| {
            Error::Input(
                "cannot tell where this program came from; \
                 pass --library-version, --library-git or --library-path"
                    .to_owned(),
            )
        })
    }

    /// CI has no checkout outside the repository, so a clean, pushed one is taken from its remote.
    pub fn within_reach_of(self, repository: &Path) -> Self {
        let Self::Checkout(top) = &self else {
            return self;
        };
        let ask =
            |arguments: &[&str]| Some(process::text(git(top, arguments)).ok()?.trim().to_owned());
        let published = || {
            let is_clean = ask(&["status", "--porcelain", "--untracked-files=no"])?.is_empty();
            let pushed_to = ask(&["branch", "-r", "--contains=HEAD", "--list", "origin/*"])?;
            let url = public_url(&ask(&["remote", "get-url", "origin"])?);
            let url = url.filter(|_| is_clean && !pushed_to.is_empty())?;
            Some(Self::Git {
                url,
                rev: ask(&["rev-parse", "HEAD"]),
            })
        };
        let is_own_clone = !top.starts_with(repository) && top.join(".git").exists();
        is_own_clone.then(published).flatten().unwrap_or(self)
    }

    /// The checkout that `folder` is in.
    pub fn checkout(folder: &Path) -> Result<Self> {
        let folder = canonical(folder)?;
        let has_library = |top: &&Path| top.join(LIBRARY_FOLDER).join("Cargo.toml").is_file();
        let top = folder.ancestors().find(has_library).ok_or_else(|| {
            Error::Input(format!(
                "{} is not in a checkout of driftless",
                folder.display()
            ))
        })?;
        Ok(Self::Checkout(top.to_owned()))
    }

    /// `cargo install` keeps its records beside the folder of binaries.
    fn installed_from_git() -> Option<Self> {
        let program = canonical(&std::env::current_exe().ok()?).ok()?;
        let records = program.parent()?.with_file_name(".crates.toml");
        let records: toml::Table = files::read_text(&records, 1 << 24).ok()?.parse().ok()?;
        let installed = records.get("v1")?.as_table()?;
        installed
            .keys()
            .find_map(|record| Self::from_record(record))
    }

    /// Reads `cargo-driftless 0.1.0 (git+URL?branch=main#COMMIT)`.
    fn from_record(record: &str) -> Option<Self> {
        let source = record.strip_prefix(&format!("{CLI} {VERSION} (git+"))?;
        let (url, commit) = source.strip_suffix(')')?.rsplit_once('#')?;
        Some(Self::Git {
            url: url.split('?').next()?.to_owned(),
            rev: Some(commit.to_owned()),
        })
    }

    /// The way to the checkout, if it lies under `folder`.
    pub(super) fn inside(&self, folder: &Path) -> Option<String> {
        match self {
            Self::Checkout(top) if top.starts_with(folder) => Some(route(folder, top)),
            _ => None,
        }
    }

    /// The dependency of a package in `from` on the library that a checkout has in `folder`.
    pub(crate) fn dependency(&self, folder: &str, from: &Path, repository: &Path) -> InlineTable {
        let keys = match self {
            // The library and the program speak a protocol that any release may change.
            Self::Registry(version) => vec![("version", format!("={version}"))],
            Self::Git { url, rev } => {
                let rev = rev.iter().map(|rev| ("rev", rev.clone()));
                [("git", url.clone())].into_iter().chain(rev).collect()
            }
            Self::Checkout(top) => {
                vec![("path", spelled(&top.join(folder), from, repository))]
            }
        };
        keys.into_iter().collect()
    }

    /// The files, from the top of the repository, that decide which program the workflow installs.
    pub(super) fn deciding_files(&self, repository: &Path) -> Option<String> {
        match self {
            Self::Git { rev: None, .. } => Some("**/Cargo.lock".into()),
            _ => self
                .inside(repository)
                .map(|top| format!("{top}/harness/**")),
        }
    }

    /// The words after `cargo install` that fetch the program, in the folder `from`.
    pub(super) fn install_arguments(&self, from: &Path, repository: &Path) -> Vec<String> {
        let words = |words: &[&str]| Vec::from_iter(words.iter().map(|&word| word.to_owned()));
        match self {
            Self::Registry(version) => words(&[CLI, "--version", version]),
            Self::Git { url, rev: None } => words(&[CLI, "--git", url]),
            Self::Git {
                url,
                rev: Some(rev),
            } => words(&[CLI, "--git", url, "--rev", rev]),
            Self::Checkout(top) => {
                words(&["--path", &spelled(&top.join(CLI_FOLDER), from, repository)])
            }
        }
    }
}

/// A remote's address as cargo takes it, without credentials. None for a folder on this machine.
fn public_url(remote: &str) -> Option<String> {
    match remote.split_once("://") {
        Some(("file", _)) => None,
        Some((scheme @ ("http" | "https"), rest)) => {
            let (authority, path) = rest.split_once('/')?;
            Some(format!(
                "{scheme}://{}/{path}",
                authority.rsplit('@').next()?
            ))
        }
        Some(_) => Some(remote.to_owned()),
        None => remote
            .split_once(':')
            .filter(|it| it.0.contains('@'))
            .map(|(host, path)| format!("ssh://{host}/{path}")),
    }
}

/// A path out of the repository is absolute, so that it holds in checkouts of old revisions.
fn spelled(path: &Path, from: &Path, repository: &Path) -> String {
    match path.starts_with(repository) {
        true => route(from, path),
        false => files::relative(path, repository),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_clone_is_taken_from_its_remote_without_credentials() {
        let folder = tempfile::tempdir().unwrap();
        let run = |line: &str| {
            process::text(git(folder.path(), &Vec::from_iter(line.split(' ')))).unwrap()
        };
        let checkout = LibraryOrigin::Checkout(folder.path().into());
        let origin = || checkout.clone().within_reach_of("/game".as_ref());
        run("init --quiet");
        run(
            "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --allow-empty -m first",
        );
        run("remote add origin https://me:secret@example.invalid/driftless");
        assert_eq!(origin(), checkout);
        run("update-ref refs/remotes/origin/main HEAD");
        let (url, rev) = (
            "https://example.invalid/driftless".into(),
            Some(run("rev-parse HEAD").trim().into()),
        );
        assert_eq!(origin(), LibraryOrigin::Git { url, rev });
        run("remote set-url origin /a/folder");
        assert_eq!(origin(), checkout);
    }

    #[test]
    fn an_install_from_a_branch_is_pinned_to_its_commit() {
        let record = |name| format!("{name} {VERSION} (git+file:///a%20b?branch=next#c0ffee)");
        let expected = LibraryOrigin::Git {
            url: "file:///a%20b".into(),
            rev: Some("c0ffee".into()),
        };
        assert_eq!(LibraryOrigin::from_record(&record(CLI)), Some(expected));
        assert_eq!(LibraryOrigin::from_record(&record("cargo-other")), None);
    }
}

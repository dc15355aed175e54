//! `cargo driftless init`.

use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::verdict::results::Results;
use driftless_languages::cargo::init::{self, LibraryOrigin, Project};
use driftless_languages::{javascript, project};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The library that golden/ will play [default: this folder's, or the most used]
    #[arg(long, short, value_name = "NAME")]
    package: Option<String>,
    /// The package that players get [default: a binary that uses the library, or the library]
    #[arg(long, value_name = "NAME")]
    ships: Option<String>,
    /// Take driftless from the registry [default: from where this program came]
    #[arg(long, value_name = "VERSION", group = "library")]
    library_version: Option<semver::Version>,
    /// Take it from a git repository
    #[arg(long, value_name = "URL", group = "library")]
    library_git: Option<String>,
    /// The revision of that repository
    #[arg(long, value_name = "REV", requires = "library_git")]
    library_rev: Option<String>,
    /// Take it from a checkout of driftless
    #[arg(long, value_name = "FOLDER", group = "library")]
    library_path: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(&self, here: &Path) -> Result<Results> {
        let Some(root) = project::npm_package(here)? else {
            let project = Project::find(here, self.package.as_deref(), self.ships.as_deref())?;
            return init::add_harness(&project, &self.origin(&project.top)?);
        };
        if self.package.is_some() || self.ships.is_some() {
            return Err(Error::Input(
                "--package and --ships are for Cargo; run it in the folder of the game's package"
                    .into(),
            ));
        }
        javascript::init::add_harness(&root, |top| self.origin(top))
    }

    /// Where the repository at `top` takes driftless from.
    fn origin(&self, top: &Path) -> Result<LibraryOrigin> {
        Ok(
            match (&self.library_version, &self.library_git, &self.library_path) {
                (Some(version), ..) => LibraryOrigin::Registry(version.to_string()),
                (_, Some(url), _) => LibraryOrigin::Git {
                    url: url.clone(),
                    rev: self.library_rev.clone(),
                },
                (.., Some(folder)) => LibraryOrigin::checkout(folder)?,
                (None, None, None) => LibraryOrigin::of_this_program()?.within_reach_of(top),
            },
        )
    }
}

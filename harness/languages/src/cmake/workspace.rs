//! The user's project.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use driftless_core::error::{Error, Result};
use driftless_core::language::{Engine, Settings, Workspace};
use driftless_core::os::files;

use super::units::Made;
use crate::project;

pub const MANIFEST: &str = "golden/CMakeLists.txt";
/// Where builds go. Projects use `build` and `target` for their own things.
pub(super) const TARGET: &str = ".driftless";
pub(super) const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp", "cmake",
];

#[derive(Debug)]
pub struct CmakeWorkspace {
    pub(super) root: PathBuf,
    pub(super) target_dir: PathBuf,
    pub(super) settings: Settings,
    /// Of each binary that this command has built.
    builds: Mutex<BTreeMap<PathBuf, Made>>,
}

impl CmakeWorkspace {
    pub fn load(root: &Path) -> Result<Self> {
        let root = dunce::canonicalize(root).map_err(|error| files::bad_input(root, error))?;
        Ok(Self {
            target_dir: root.join(TARGET),
            settings: project::settings(&root)?,
            builds: Mutex::default(),
            root,
        })
    }

    pub(super) fn revision_at(root: &Path, target_dir: PathBuf) -> Result<Self> {
        Ok(Self {
            target_dir,
            ..Self::load(root)?
        })
    }

    pub(crate) fn of(workspace: &Workspace) -> Result<&Self> {
        let language: &dyn Any = &*workspace.language;
        language
            .downcast_ref()
            .ok_or_else(|| Error::Unable("it is no CMake project".into()))
    }

    pub(super) fn builds(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Made>> {
        self.builds.lock().expect("never held over a panic")
    }

    pub(super) fn made(&self, engine: &Engine) -> Result<Made> {
        let made = self.builds().get(&engine.binary).cloned();
        made.ok_or_else(|| Error::Unable(format!("{} was not built here", engine.platform)))
    }

    /// The sources of all that has been built.
    pub(super) fn compiled_anywhere(&self) -> BTreeSet<PathBuf> {
        self.builds()
            .values()
            .flat_map(|it| it.sources.clone())
            .collect()
    }

    /// Makes git and backups pass the builds over, with no edit of the user's files.
    pub(super) fn hide_builds(&self) -> Result<()> {
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
        files::write_if_changed(&self.target_dir.join(".gitignore"), "*\n")?;
        files::write_if_changed(&self.target_dir.join("CACHEDIR.TAG"), TAG)
    }
}

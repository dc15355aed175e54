//! The user's project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use driftless_core::error::Result;
use driftless_core::language::Settings;
use driftless_core::os::files;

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
    /// The folders beside the root from which builds have taken source.
    pub(super) other_folders: Mutex<BTreeSet<PathBuf>>,
}

impl CmakeWorkspace {
    pub fn load(root: &Path) -> Result<Self> {
        let root = dunce::canonicalize(root).map_err(|error| files::bad_input(root, error))?;
        Ok(Self {
            target_dir: root.join(TARGET),
            settings: project::settings(&root)?,
            other_folders: Mutex::default(),
            root,
        })
    }

    /// Makes git and backups pass the builds over, with no edit of the user's files.
    pub(super) fn hide_builds(&self) -> Result<()> {
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
        files::write_if_changed(&self.target_dir.join(".gitignore"), "*\n")?;
        files::write_if_changed(&self.target_dir.join("CACHEDIR.TAG"), TAG)
    }
}

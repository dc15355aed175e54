//! The user's project, and the adapter in its `golden/`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use driftless_core::error::{Error, Result};
use driftless_core::language::Settings;
use driftless_core::os::files;

use super::bundle::{Built, Order, Texts};

const ENTRIES: [&str; 4] = [
    "golden/main.ts",
    "golden/main.mts",
    "golden/main.js",
    "golden/main.mjs",
];
/// Where builds go. Every project ignores it already, and its tools leave it alone.
pub(super) const TARGET: &str = "node_modules/.cache";

#[derive(Debug)]
pub struct JsWorkspace {
    pub(super) root: PathBuf,
    pub(super) target_dir: PathBuf,
    pub(super) settings: Settings,
    /// The adapter's file, from the root.
    pub(super) entry: &'static str,
    /// For an old revision, the top of its checkout, which it must be built from alone.
    pub(super) checkout: Option<PathBuf>,
    /// A command builds each bundle once, so that all its runs have one source.
    pub(super) built: Mutex<HashMap<Order, Result<Built>>>,
    /// Other contents for files that are imported as text, by the number of their kind of build.
    pub(super) texts: Mutex<Vec<Texts>>,
}

/// The adapter's file, if `folder` is the root of such a project.
pub fn entry_in(folder: &Path) -> Option<&'static str> {
    ENTRIES.into_iter().find(|it| folder.join(it).is_file())
}

impl JsWorkspace {
    pub fn load(root: &Path) -> Result<Self> {
        let root = dunce::canonicalize(root).map_err(|error| files::bad_input(root, error))?;
        let mut entries = ENTRIES.into_iter().filter(|it| root.join(it).is_file());
        let entry = match (entries.next(), entries.next()) {
            (Some(entry), None) => entry,
            (Some(one), Some(other)) => {
                return Err(Error::Input(format!(
                    "both {one} and {other} could be the adapter; remove or rename one"
                )));
            }
            (None, _) => {
                let message = format!("{} has no {}", root.display(), ENTRIES[0]);
                return Err(Error::Input(message));
            }
        };
        Ok(Self {
            target_dir: root.join(TARGET),
            settings: crate::project::settings(&root)?,
            entry,
            checkout: None,
            built: Mutex::default(),
            texts: Mutex::default(),
            root,
        })
    }

    /// An old revision. `target_dir` lies beside its checkout, so the checkout's top is the outermost
    /// folder around `root` that does not hold it.
    pub fn checkout(root: &Path, target_dir: PathBuf) -> Result<Self> {
        let around = root.ancestors();
        let top = around.take_while(|it| !target_dir.starts_with(it)).last();
        let top = top.unwrap_or(root);
        Ok(Self {
            checkout: Some(dunce::canonicalize(top).map_err(|it| Error::io("find", top, it))?),
            target_dir,
            ..Self::load(root)?
        })
    }
}

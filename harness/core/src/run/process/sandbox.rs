//! Keeping what an engine writes out of the user's tree, and away from other runs.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use driftless::protocol::{Capability, PlayOptions};
use walkdir::{DirEntry, WalkDir};

use super::Adapter;
use crate::error::{Error, Result};
use crate::os::scratch::ScratchFolder;
use crate::run::Limits;

/// The folder for one process. An adapter that cannot redirect its writes there is started in a
/// copy of the workspace instead, once some run is known to write.
pub(super) fn prepare(
    adapter: &Adapter,
    command: &mut Command,
    limits: &Limits,
) -> Result<Arc<ScratchFolder>> {
    let folder = ScratchFolder::new(&limits.scratch);
    if !adapter.has(Capability::Sandbox) && limits.has_written.load(Relaxed) {
        let root = &adapter.engine.root;
        // The copy keeps the workspace's name, and lies one level down so that `..` stays inside.
        let copy = folder.path().join(root.file_name().unwrap_or_default());
        copy_tree(root, &copy, &adapter.workspace.target_dir)
            .map_err(|error| Error::io("copy the workspace to", &copy, error))?;
        command.current_dir(copy).env("DRIFTLESS_ROOT", root);
    }
    Ok(Arc::new(folder))
}

/// The options of the process's `index`th run, with a sandbox of its own.
pub(super) fn assign(options: &PlayOptions, folder: &Path, index: usize) -> PlayOptions {
    let mut options = options.clone();
    let sandbox = folder.join(index.to_string());
    options.variations.sandbox = Some(sandbox.to_string_lossy().into_owned());
    options
}

/// The workspace's files and folders, without what was built. What cannot be listed here, the
/// engine could not read either.
pub fn sources(root: &Path, target_dir: &Path) -> impl Iterator<Item = DirEntry> {
    let is_source = move |entry: &DirEntry| {
        let path = entry.path();
        path != target_dir && entry.file_name() != ".git" && !path.join("CACHEDIR.TAG").exists()
    };
    WalkDir::new(root)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_source)
        .flatten()
}

pub fn copy_tree(root: &Path, copy: &Path, target_dir: &Path) -> io::Result<()> {
    for entry in sources(root, target_dir) {
        let to = copy.join(entry.path().strip_prefix(root).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(to)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), to)?;
        }
    }
    // The engine may read its neighbours, such as `../assets`.
    let neighbours = root.parent().and_then(|parent| parent.read_dir().ok());
    for entry in neighbours.into_iter().flatten().flatten() {
        symlink::symlink_auto(entry.path(), copy.with_file_name(entry.file_name())).ok();
    }
    Ok(())
}

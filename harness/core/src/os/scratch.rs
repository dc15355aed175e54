//! Temporary folders under `runs/`, which most processes never need and so are only named in advance.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{lock, process};

/// A unique path. The first writer creates the folder, and dropping this removes it.
#[derive(Debug)]
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub fn new(scratch: &Path) -> Self {
        static IN_USE: Mutex<BTreeMap<PathBuf, Option<File>>> = Mutex::new(BTreeMap::new());
        let runs = scratch.join("runs");
        process::lock(&IN_USE)
            .entry(runs.clone())
            .or_insert_with(|| {
                // With no other command about, whatever is there was left by one that was killed.
                let path = scratch.join("runs.lock");
                if let Some(_alone) = lock::if_free(&path) {
                    remove(&runs).ok();
                }
                lock::shared(&path).ok()
            });
        Self(runs.join(format!("{:016x}", fastrand::u64(..))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        remove(&self.0).ok();
    }
}

/// Removes whatever is at `path`, also if its folders are closed to their owner. It follows no link.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(it) if it.is_symlink() => symlink::remove_symlink_auto(path),
        Ok(it) if !it.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            #[cfg(unix)]
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            (path.read_dir()?).try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_killed_commands_folders_are_removed_once_no_other_command_runs() {
        for is_alone in [true, false] {
            let scratch = tempfile::tempdir().unwrap();
            let left = scratch.path().join("runs/left");
            fs::create_dir_all(left.join("deep")).unwrap();
            let _other = (!is_alone).then(|| lock::shared(&scratch.path().join("runs.lock")));
            ScratchFolder::new(scratch.path());
            assert_eq!(left.exists(), !is_alone);
        }
    }
}

//! Temporary folders that most runs never need, and so are only named in advance.

use std::path::{Path, PathBuf};

/// A unique path. The first writer creates the folder, and dropping this removes it.
#[derive(Debug)]
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub fn new(scratch: &Path) -> Self {
        Self(scratch.join(format!("runs/{:016x}", fastrand::u64(..))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
    }
}

//! File locks, which make commands that run at once take turns. The system frees them at exit.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{process, scratch};
use crate::error::{Error, Result};

/// The lock file of a folder. Its timestamp is the folder's last use.
pub const NAME: &str = "driftless.lock";

/// Waits until no one else holds `path`, and holds it until the file is dropped.
pub fn exclusive(path: &Path) -> Result<File> {
    let file = open(path)?;
    // Polled, so that Ctrl-C ends the wait.
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => process::check_interrupt()?,
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path, error)),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Marks `path` as in use, alongside any others that use it.
pub fn shared(path: &Path) -> Result<File> {
    let file = open(path)?;
    file.lock_shared()
        .map_err(|error| Error::io("lock", path, error))?;
    Ok(file)
}

/// Holds `path` if no one else does.
pub fn if_free(path: &Path) -> Option<File> {
    open(path).ok().filter(|file| file.try_lock().is_ok())
}

/// Removes the folders in `parent` that no one holds, but for the `count` that were used last.
pub fn keep_newest(parent: &Path, count: usize) {
    let used =
        |folder: PathBuf| Some((folder.join(NAME).metadata().ok()?.modified().ok()?, folder));
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let mut folders = Vec::from_iter(entries.filter_map(|it| used(it.path())));
    folders.sort();
    for (_, folder) in folders.iter().rev().skip(count) {
        if let Some(_turn) = if_free(&folder.join(NAME)) {
            // What cannot be removed now is tried again the next time.
            scratch::remove(folder).ok();
        }
    }
}

fn open(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true);
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| options.open(path))
        .map_err(|error| Error::io("open", path, error))
}

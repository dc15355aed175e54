//! File locks, which make commands that run at once take turns. The system frees them at exit.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::process;
use crate::error::{Error, Result};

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

pub fn is_free(path: &Path) -> bool {
    open(path).is_ok_and(|file| file.try_lock().is_ok())
}

fn open(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true);
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| options.open(path))
        .map_err(|error| Error::io("open", path, error))
}

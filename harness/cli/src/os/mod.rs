//! The edge: processes, files, locks, and the user who waits.

pub mod environment;
pub mod files;
pub mod lock;
pub mod process;
pub mod progress;
#[cfg(unix)]
mod watchdog;

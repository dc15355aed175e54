//! The operating system: processes, files and locks. Progress messages leave through here too.

pub(crate) mod environment;
pub mod files;
pub(crate) mod lock;
pub(crate) mod process;
pub(crate) mod progress;
pub(crate) mod scratch;
#[cfg(unix)]
mod watchdog;

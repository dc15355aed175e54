//! The operating system: processes, files and locks.

pub mod environment;
pub mod files;
pub mod lock;
pub(crate) mod placement;
pub mod process;
pub mod sandbox;
pub mod scratch;
pub mod symbols;
#[cfg(unix)]
mod watchdog;

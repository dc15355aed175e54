//! Rust engines, in a Cargo workspace.

mod bevy;
pub mod build;
pub(crate) mod changes;
mod command;
pub mod coverage;
pub mod init;
pub(crate) mod install;
mod language;
mod locked_packages;
mod lockfile;
pub(crate) mod toolchain;
mod workspace;

pub use self::install::install;
pub use self::workspace::CargoWorkspace;

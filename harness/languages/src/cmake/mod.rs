//! C and C++ games, whose `golden/` is a CMake project.

mod build;
mod engine;
mod flags;
mod freshness;
mod help;
pub mod init;
mod language;
pub mod package;
mod tools;
mod units;
mod workspace;

pub use self::tools::KNOWN;
pub use self::workspace::{CmakeWorkspace, MANIFEST};

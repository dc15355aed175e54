//! C and C++ games, whose `golden/` is a CMake project.

mod build;
mod changes;
mod engine;
mod flags;
mod freshness;
mod help;
pub mod init;
mod language;
pub mod package;
mod syntax;
mod tools;
mod units;
mod workspace;

pub use self::tools::KNOWN;
pub use self::workspace::{CmakeWorkspace, MANIFEST};

//! JavaScript and TypeScript games, in a project of npm or of a package manager like it.

mod bundle;
mod changes;
pub mod coverage;
mod help;
pub mod init;
mod language;
pub mod package;
mod packages;
mod runtime;
mod tools;
mod workspace;

pub use self::runtime::KNOWN;
pub use self::workspace::{JsWorkspace, entry_in};

//! Platforms, as their files describe them.

mod file;
mod known;
mod triple;

pub(crate) use file::HOST;
pub use file::Platform;
pub use known::known;
pub(crate) use known::template;
pub(crate) use triple::{System, Triple};

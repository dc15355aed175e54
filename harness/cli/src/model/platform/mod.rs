//! Platforms, as their files describe them.

mod file;
mod known;
mod triple;

pub use file::Platform;
pub(crate) use file::{HOST, is_safe_name};
pub use known::known;
pub(crate) use known::template;
pub(crate) use triple::{System, Triple};

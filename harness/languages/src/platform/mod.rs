//! Platforms, as their files describe them.

mod file;
mod folder;
mod known;

pub(crate) use file::bad_toml;
pub use file::{Keys, Platform, is_safe_name};
pub use known::{known, template};

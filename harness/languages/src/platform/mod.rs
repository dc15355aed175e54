//! Platforms, as their files describe them.

mod file;
mod folder;
mod known;

pub use file::{Platform, is_safe_name};
pub use known::{known, template};

//! Platforms, as their files describe them.

mod file;
mod known;
mod triple;

pub use file::{HOST, Platform};
pub use known::{known, template};
pub use triple::{System, Triple};

//! The languages that the driftless CLI can build engines in. Any release may change this crate.

pub mod cargo;
pub mod cmake;
mod guest;
pub mod javascript;
pub mod llvm;
pub mod platform;
pub mod project;

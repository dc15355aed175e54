//! The adapter's loop behind one C interface, for engines in other languages.
//!
//! `include/driftless_guest.h` is the interface and its reference. The loop, the modes and the protocol
//! are the library's own, reached through the traits that a Rust simulation is played through.

// The unit tests have no engine to link with. The CLI's tests play one in C.
#![cfg_attr(test, allow(dead_code))]

#[cfg(not(test))]
mod engine;
#[cfg(not(test))]
mod explorable;
#[cfg(not(test))]
pub mod exports;
#[cfg(not(test))]
mod game;
#[cfg(not(test))]
mod machine;
pub mod tape;
#[cfg(not(test))]
mod types;

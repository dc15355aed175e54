//! The adapter's loop behind one C interface, for engines in other languages.
//!
//! `include/driftless_guest.h` is the interface and its reference. The loop, the modes and the protocol
//! are the library's own, reached through the traits that a Rust simulation is played through.

// The unit tests have no engine to link with. The CLI's tests play one in C.
#![cfg_attr(test, allow(dead_code))]

#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod counters;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod engine;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod explorable;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
pub mod exports;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod game;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod journal;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod machine;
mod memory;
#[cfg(all(feature = "sessions", not(test)))]
mod sessions;
pub mod tape;
#[cfg(not(any(test, all(feature = "sessions", target_family = "wasm"))))]
mod types;
pub mod value;

//! `cargo driftless`. The command line is the interface; `docs/architecture.md` is the way in.

mod commands;
mod release;
mod report;
mod search;
mod setup;

pub use commands::main;

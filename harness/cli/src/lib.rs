//! `cargo driftless`. The command line is the interface; `docs/architecture.md` is the way in.

mod commands;
mod release;
mod report;
mod search;
mod setup;

use std::process::ExitCode;

/// Runs the command line. Messages call the program `name`.
pub fn main(name: &'static str) -> ExitCode {
    driftless_core::program::PROGRAM.set(
        match driftless_languages::javascript::package::is_installed() {
            true => "npx driftless",
            false => name,
        },
    );
    let arguments: Vec<_> = std::env::args_os().collect();
    driftless_languages::cargo::build::wrap_rustc(&arguments)
        .or_else(|| driftless_languages::llvm::library::serve(&arguments))
        .unwrap_or_else(|| commands::main(arguments).into())
}

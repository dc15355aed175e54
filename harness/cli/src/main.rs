//! `cargo driftless`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    cargo_driftless::wrap_rustc(&arguments)
        .unwrap_or_else(|| cargo_driftless::main(arguments).into())
}

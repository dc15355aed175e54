//! `cargo driftless`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    driftless_languages::cargo::build::wrap_rustc(&arguments)
        .unwrap_or_else(|| cargo_driftless::main(arguments).into())
}

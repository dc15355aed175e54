//! `cargo driftless`.

use std::process::ExitCode;

fn main() -> ExitCode {
    cargo_driftless::main(std::env::args_os().collect()).into()
}

//! `cargo driftless`.

fn main() -> std::process::ExitCode {
    cargo_driftless::main("cargo driftless")
}

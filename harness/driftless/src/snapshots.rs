//! The goldens under `cargo test` and `cargo insta`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

/// Hands a test run over to the CLI, which alone can read scenarios.
pub fn test(package: &str, adapter: &str) -> ExitCode {
    let mut cli = Command::new("cargo-driftless");
    cli.current_dir(package)
        .args(["test", adapter, "--"])
        .args(std::env::args_os().skip(1));
    match cli.status() {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => without_cli(&error),
    }
}

/// Stands for the goldens as one test. It fails in CI, and is ignored for a contributor who has not
/// installed the CLI.
fn without_cli(error: &io::Error) -> ExitCode {
    const TEST: &str = "goldens_need_cargo_driftless";
    let has = |flag: &str| std::env::args_os().any(|it| it == flag);
    let ci = std::env::var("CI").unwrap_or_default();
    let is_ignored = ["", "0", "false"].contains(&ci.trim().to_lowercase().as_str());
    let why = format!("cannot start cargo-driftless: {error}");
    if has("--list") {
        if is_ignored || !has("--ignored") {
            println!("{TEST}: test");
        }
    } else if is_ignored && !has("--ignored") {
        println!("test {TEST} ... ignored, {why}");
    } else {
        println!("test {TEST} ... FAILED, {why}; install it, or no golden is checked");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Lists every golden of the package in this folder, if cargo-insta is asking. With
/// `--unreferenced=delete`, it deletes each snapshot that no test has listed.
pub fn mark_as_referenced(package: &str) -> io::Result<()> {
    let folder = Path::new(package).join("snapshots");
    match std::env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE") {
        Some(references) if folder.is_dir() => {
            let mut references = File::options().append(true).create(true).open(references)?;
            list(&folder, &mut references)
        }
        _ => Ok(()),
    }
}

fn list(folder: &Path, references: &mut File) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            list(&entry.path(), references)?;
        } else if entry.file_name().to_string_lossy().contains("@rules-") {
            // In one write, since other tests append to the file at the same time.
            references.write_all(format!("{}\n", entry.path().display()).as_bytes())?;
        }
    }
    Ok(())
}

//! The goldens under `cargo test` and `cargo insta`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

/// Hands a test run over to the CLI, which alone can read scenarios. A contributor who has not
/// installed it gets one test that is ignored.
#[inline]
pub fn test(package: &str, adapter: &str) -> ExitCode {
    let mut cli = Command::new("cargo-driftless");
    cli.current_dir(package)
        .args(["test", adapter, "--"])
        .args(std::env::args_os().skip(1));
    match cli.status() {
        Ok(status) if status.success() => return ExitCode::SUCCESS,
        Ok(_) => return ExitCode::FAILURE,
        Err(_) if std::env::args().any(|it| it == "--list") => {
            println!("goldens_need_cargo_driftless: test")
        }
        Err(error) => println!("test goldens ... ignored, cannot start cargo-driftless: {error}"),
    }
    ExitCode::SUCCESS
}

/// Lists every golden of the package in this folder, if cargo-insta is asking. With
/// `--unreferenced=delete`, it deletes each snapshot that no test has listed.
#[inline]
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

#[inline]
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

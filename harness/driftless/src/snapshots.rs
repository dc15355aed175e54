//! Keeps `cargo insta test --unreferenced=delete` away from the goldens.
//!
//! It deletes each snapshot that no test has listed in a file that it provides. Goldens are read by
//! the CLI and by no test, so [`main!`](crate::main) adds a test that lists them all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Lists every golden of the package in this folder, if cargo-insta is asking.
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

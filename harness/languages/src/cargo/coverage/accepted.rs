//! The committed list of changed lines that may ship although no case runs them.

use std::collections::BTreeSet;
use std::path::Path;

use driftless_core::error::{Error, Result};
use driftless_core::os::files;
use driftless_core::verdict::results::{FileChange, Results, Unreached};
use serde::{Deserialize, Serialize};

const FILE: &str = "golden/unreached.toml";
const MAX_BYTES: u64 = 16 << 20;
const HEADER: &str = "# Changed code that no compared case runs, written by `cargo driftless gate --accept-unreached`.
# An entry lapses when its function changes.\n\n";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    accepted: Vec<Entry>,
}

/// Only `id` counts. The rest is for whoever reviews the file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    file: String,
    function: String,
    code: String,
    id: String,
}

/// The ids of the accepted lines.
pub fn read(root: &Path) -> Result<BTreeSet<String>> {
    let path = root.join(FILE);
    let text = if path.exists() {
        files::read_text(&path, MAX_BYTES)?
    } else {
        String::new()
    };
    let file: File =
        toml::from_str(&text).map_err(|error| Error::Input(format!("{FILE}: {error}")))?;
    Ok(file
        .accepted
        .into_iter()
        .map(|entry| entry.id.trim().to_lowercase())
        .collect())
}

/// Takes the accepted lines out of the results. To `accept_all` is to write the file first.
pub fn apply(
    root: &Path,
    accepted: &BTreeSet<String>,
    mut results: Results,
    accept_all: bool,
) -> Result<Results> {
    if accept_all && (!results.unreached.is_empty() || root.join(FILE).exists()) {
        results.changes.push(write(root, &results.unreached)?);
    }
    let count = results.unreached.len();
    results
        .unreached
        .retain(|line| !accept_all && !accepted.contains(&line.id));
    let count = count - results.unreached.len();
    results.notes.extend((count > 0).then(|| {
        format!("{FILE} accepts changed code that no case ran, in {count} of its entries")
    }));
    Ok(results)
}

/// Replaces the file by these lines, so that entries that have lapsed go.
fn write(root: &Path, lines: &[Unreached]) -> Result<FileChange> {
    let entry = |line: &Unreached| Entry {
        file: line.file.clone(),
        function: line.function.clone(),
        code: line.code.clone(),
        id: line.id.clone(),
    };
    let file = File {
        accepted: lines.iter().map(entry).collect(),
    };
    files::write(
        &root.join(FILE),
        HEADER.to_owned() + &toml::to_string(&file).expect("it holds only strings"),
    )?;
    Ok(FileChange {
        file: FILE.to_owned(),
        what: format!("written with {} entries; commit it", lines.len()),
    })
}

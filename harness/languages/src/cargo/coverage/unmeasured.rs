//! Changes that have no line whose running could be counted. They are listed apart, and never
//! taken for reached.

use std::collections::{BTreeMap, BTreeSet};

use driftless_core::error::Result;
use driftless_core::os::files;

use super::changes::Changes;
use super::source::Compiled;
use crate::cargo::CargoWorkspace;
use crate::cargo::lockfile;

const MAX_NAMES: usize = 12;

/// Names the crates, data files and items that differ, if any do.
pub fn note(old: &Compiled, new: &Compiled, changes: &Changes<'_>) -> Result<Option<String>> {
    let workspace = CargoWorkspace::of(&new.adapter.workspace)?;
    let before = lockfile::read(CargoWorkspace::of(&old.adapter.workspace)?)?;
    let now = lockfile::read(workspace)?;
    let crates = now.moved_since(&before, &workspace.members);
    let mut all = BTreeSet::from_iter(crates.iter().map(|name| format!("the crate {name}")));

    let old_data = data_files(old);
    for (file, bytes) in data_files(new) {
        if old_data.get(&file) != Some(&bytes) {
            all.insert(file);
        }
    }
    for item in &changes.untraced {
        let file = files::relative(&item.file, &workspace.root);
        all.insert(format!("{} in {file}", item.name));
    }
    let label = old.adapter.revision.as_deref().unwrap_or_default();
    Ok((!all.is_empty()).then(|| {
        let all = list(all);
        format!("changed since {label}, with no line to tell whether a case reached it: {all}")
    }))
}

fn data_files(Compiled { adapter, source }: &Compiled) -> BTreeMap<String, &Vec<u8>> {
    let name = |file| files::relative(file, &adapter.workspace.root);
    let all = source.other_files.iter();
    all.map(|(file, bytes)| (name(file), bytes)).collect()
}

pub fn list(names: BTreeSet<String>) -> String {
    let more = (names.len() > MAX_NAMES).then(|| format!("and {} more", names.len() - MAX_NAMES));
    Vec::from_iter(names.into_iter().take(MAX_NAMES).chain(more)).join(", ")
}

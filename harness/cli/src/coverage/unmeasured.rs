//! Changes that have no line whose running could be counted. They are listed apart, and never
//! taken for reached.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Changes;
use super::source::Source;
use crate::error::Result;
use crate::os::files;
use crate::project::lockfile;
use crate::run::Adapter;

const MAX_NAMES: usize = 12;

pub(crate) fn notes<'a>(
    old: (&'a Adapter, &'a Source),
    new: (&'a Adapter, &'a Source),
    changes: &Changes<'_>,
) -> Result<Vec<String>> {
    let workspace = &new.0.workspace;
    let (before, now) = (
        lockfile::read(&old.0.workspace)?,
        lockfile::read(workspace)?,
    );
    let crates = now
        .moved_since(&before, &workspace.members)
        .into_iter()
        .map(|name| format!("the crate {name}"));

    let data = |(adapter, source): (&Adapter, &'a Source)| {
        BTreeMap::from_iter(
            source
                .other_files
                .iter()
                .map(|(file, bytes)| (files::relative(file, &adapter.workspace.root), bytes)),
        )
    };
    let before = data(old);
    let data = data(new)
        .into_iter()
        .filter(|(file, bytes)| before.get(file) != Some(bytes))
        .map(|(file, _)| file);
    let items = changes.untraced.iter().map(|item| {
        format!(
            "{} in {}",
            item.name,
            files::relative(&item.file, &workspace.root)
        )
    });

    let all: BTreeSet<_> = crates.chain(data).chain(items).collect();
    let label = old.0.revision.as_deref().unwrap_or_default();
    Ok(Vec::from_iter((!all.is_empty()).then(|| {
        format!(
            "changed since {label}, with no line to tell whether a case reached it: {}",
            list(all)
        )
    })))
}

pub(crate) fn list(names: BTreeSet<String>) -> String {
    let more = (names.len() > MAX_NAMES).then(|| format!("and {} more", names.len() - MAX_NAMES));
    Vec::from_iter(names.into_iter().take(MAX_NAMES).chain(more)).join(", ")
}

//! Saving a case that a search has made as a scenario file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless_core::error::Result;
use driftless_core::faults::Context;
use driftless_core::model::scenario::{Case, Scenario};
use driftless_core::os::files;
use driftless_core::verdict::results::FileChange;

/// Gives it a path in `folder`, named after its contents so that it replaces no other scenario.
pub(super) fn place(folder: &Path, mut scenario: Scenario, context: Context<'_>) -> Case {
    let stem = format!("{}-{}", scenario.simulation(), &scenario.hash()[..8]);
    let names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    let mut paths = names.map(|name| folder.join(format!("{name}.json")));
    let is_free = |path: &PathBuf| {
        !path.exists()
            || Scenario::load(&context.workspace.root, path)
                .is_ok_and(|other| other.hash() == scenario.hash())
    };
    let path = paths.find(is_free).expect("the names do not run out");
    (scenario.name, scenario.origin) = Scenario::place(&context.workspace.root, &path);
    Arc::new(scenario)
        .cases()
        .next()
        .expect("it has one member")
}

/// Writes a scenario that has been placed, unless its file is there already.
pub(super) fn save(scenario: &Scenario, context: Context<'_>) -> Result<Option<FileChange>> {
    let Some(path) = scenario.path().filter(|path| !path.exists()) else {
        return Ok(None);
    };
    files::write(path, scenario.to_json())?;
    let (ticks, inputs) = (scenario.script.ticks, scenario.script.inputs.len());
    let what = format!("saved: {ticks} ticks, {inputs} inputs");
    Ok(Some(FileChange {
        file: files::relative(path, &context.workspace.root),
        what,
    }))
}

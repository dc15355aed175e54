//! The cases that did something new, kept from one search for the next.

use std::path::Path;
use std::sync::Arc;

use driftless::protocol::Script;
use driftless_core::error::Result;
use driftless_core::model::scenario::{self, Scenario};
use driftless_core::os::files;

const MAX_CASES: usize = 2048;
const MAX_INPUTS: usize = 200_000;

/// Roughly what playing it takes, in ticks.
pub(super) fn cost(script: &Script) -> u64 {
    1 + script.ticks + 4 * script.inputs.len() as u64
}

/// The first of these that a corpus has room for.
pub(super) fn bounded<'a>(scripts: impl IntoIterator<Item = &'a Script>) -> Vec<Script> {
    let mut room = MAX_INPUTS;
    let fits = |script: &&Script| {
        let left = room.checked_sub(script.inputs.len());
        room = left.unwrap_or(room);
        left.is_some()
    };
    let fitting = scripts.into_iter().filter(fits);
    fitting.take(MAX_CASES).cloned().collect()
}

/// Writes one scenario a line.
pub(super) fn save(path: &Path, scripts: Vec<Script>) -> Result<()> {
    let line = |script| {
        Scenario::unsaved(String::new(), script)
            .to_json()
            .replace('\n', "")
            + "\n"
    };
    files::write(path, scripts.into_iter().map(line).collect::<String>())
}

/// It is only a cache, so what cannot be read is passed over.
pub(super) fn load(path: &Path) -> Vec<Script> {
    let text = files::read_text(path, scenario::MAX_BYTES).unwrap_or_default();
    let script = |line| Some(Arc::unwrap_or_clone(scenario::parse(line).ok()?.script));
    text.lines().filter_map(script).collect()
}

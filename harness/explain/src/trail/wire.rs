//! The leg of a fault that the wire makes: where `transmit` handles the part of an input that differs.

use std::collections::BTreeSet;

use driftless::json::Json;
use driftless::protocol::Phase;
use driftless_core::model::finding::{Role, TrailEntry};

use super::entries::Leg;
use super::history::{History, Status};
use super::tick::Tick;

/// Of the encoding, and as many of the decoding.
const MAX_LINES: usize = 2;

/// For the tick whose inputs first made the runs differ.
pub(super) fn leg(tick: &Tick<'_>) -> Leg {
    let mut keys = BTreeSet::new();
    let inputs = tick.builds.inputs_at(tick.number);
    inputs.iter().for_each(|it| add_keys(it, &mut keys));
    let (mut values, mut names) = (Vec::new(), Vec::new());
    for history in &tick.runs {
        let Some(first) = first_other_value(history) else {
            continue;
        };
        // A small number is handled all over.
        values.extend(Some(history.accesses[first].value).filter(|it| *it > 1));
        let is_used = |key: &&str| {
            let site = history.site(first);
            site.is_some_and(|site| history.text.mentions(site, &[key]))
        };
        names.extend(keys.iter().copied().filter(is_used));
    }
    let history = &tick.runs[1];
    let line = |index: usize| {
        let entry = history.entry(index, Role::Wire)?;
        let named = history.text.naming(&entry.site, &names);
        let has_value = values.contains(&history.accesses[index].value);
        let site = named.or_else(|| has_value.then(|| entry.site.clone()))?;
        Some(TrailEntry { site, ..entry })
    };
    let own = history
        .during(Phase::Save)
        .filter(|&it| history.has_statement(it));
    let mut seen = BTreeSet::new();
    let mut lines = Vec::from_iter(own.filter_map(line));
    lines.retain(|it| seen.insert((it.site.file.clone(), it.site.line)));
    if lines.len() > 2 * MAX_LINES {
        lines.drain(MAX_LINES..lines.len() - MAX_LINES);
    }
    Leg::of(lines)
}

fn first_other_value(history: &History) -> Option<usize> {
    let mut step = history.during(Phase::Step);
    step.find(|&it| history.statuses[it] == Status::OtherValue)
}

fn add_keys<'a>(value: &'a Json, keys: &mut BTreeSet<&'a str>) {
    match value {
        Json::List(items) => items.iter().for_each(|it| add_keys(it, keys)),
        Json::Object(entries) => {
            for (key, inner) in entries {
                // The name of a variant is on every line that handles any part of it.
                if !matches!(inner, Json::Object(_)) {
                    keys.insert(key);
                }
                add_keys(inner, keys);
            }
        }
        _ => {}
    }
}

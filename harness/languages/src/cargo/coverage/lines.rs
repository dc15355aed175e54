//! Counts of regions as counts of lines, by file and function.

use std::collections::BTreeMap;
use std::path::Path;

use driftless_core::os::files;
use driftless_core::verdict::results::{FileCoverage, FunctionCoverage};

use super::map::{Count, Map, region_of};
use super::source::{Item, Source, Token};

/// The functions that the adapter links. A line counts as often as the least of its code ran, so
/// one with a branch that was never taken has not been played.
pub fn by_file(
    source: &Source,
    map: &Map,
    total: &BTreeMap<Count, u64>,
    root: &Path,
) -> Vec<FileCoverage> {
    let function = |item: &Item| {
        let regions = item.regions(map);
        let times = |count| total.get(&count).copied().unwrap_or(0);
        let mut lines = BTreeMap::<u32, u64>::new();
        let is_code = |c: char| c.is_alphanumeric() || c == '"';
        for token in without_panics(&item.tokens).filter(|it| it.text.starts_with(is_code)) {
            if let Some(count) = region_of(regions, token).and_then(|region| region.count) {
                let least = lines.entry(token.at.line).or_insert(u64::MAX);
                *least = times(count).min(*least);
            }
        }
        let calls = times(regions.first()?.count?);
        Some(FunctionCoverage {
            name: item.name.clone(),
            line: item.span.start.line,
            calls,
            lines: lines.into_iter().collect(),
        })
    };
    let by_file = source
        .items
        .chunk_by(|a, b| a.file == b.file)
        .map(|items| FileCoverage {
            file: files::relative(&items[0].file, root),
            functions: items
                .iter()
                .filter(|item| item.is_function)
                .filter_map(function)
                .collect(),
        });
    by_file.filter(|file| !file.functions.is_empty()).collect()
}

/// No scenario is meant to play a panic, or the message of an assertion.
fn without_panics(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    const PANICS: [&str; 4] = ["panic", "unreachable", "todo", "unimplemented"];
    let mut depth = None;
    let is_played = move |(at, token): &(usize, &Token)| {
        let name = token.text.trim_start_matches("debug_");
        let is_macro = tokens.get(at + 1).is_some_and(|it| it.text == "!");
        depth = match (depth, token.text.as_str()) {
            (None, _) => {
                (is_macro && (PANICS.contains(&name) || name.starts_with("assert"))).then_some(0)
            }
            (Some(depth), "(" | "[" | "{") => Some(depth + 1),
            (Some(depth), ")" | "]" | "}") => Some(depth - 1).filter(|it| *it > 0),
            (depth, _) => depth,
        };
        depth.is_none()
    };
    tokens.iter().enumerate().filter(is_played).map(|it| it.1)
}

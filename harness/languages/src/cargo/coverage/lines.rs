//! Counts of regions as counts of lines, by file and function.

use std::collections::BTreeMap;
use std::path::Path;

use driftless_core::os::files;
use driftless_core::verdict::results::{FileCoverage, FunctionCoverage};

use super::map::{Count, Map, region_of};
use super::source::{Item, Source};

/// The functions that the adapter links. A line counts as often as the least of its code ran, so
/// one with a branch that was never taken has not been played.
pub fn by_file(
    source: &Source,
    map: &Map,
    total: &BTreeMap<Count, u64>,
    root: &Path,
) -> Vec<FileCoverage> {
    let function = |item: &Item| {
        let regions = map.within(item);
        let times = |count| total.get(&count).copied().unwrap_or(0);
        let mut lines = BTreeMap::<u32, u64>::new();
        let is_code = |c: char| c.is_alphanumeric() || c == '"';
        for token in item.tokens.iter().filter(|it| it.text.starts_with(is_code)) {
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
                .filter(|item| item.is_function())
                .filter_map(function)
                .collect(),
        });
    by_file.filter(|file| !file.functions.is_empty()).collect()
}

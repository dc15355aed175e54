//! Reading a binary's coverage map, and finding the source's items and tokens in it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
pub use driftless_core::language::coverage::{Count, Map, Region};

use super::records::{self, Sum};
use super::source::{Item, Token};

pub(crate) fn read(binary: &Path) -> Result<Map> {
    let bytes = std::fs::read(binary).map_err(|error| Error::io("read", binary, error))?;
    let records = records::read(&bytes)
        .ok_or_else(|| Error::io("read", binary, "it has no coverage map of a known format"))?;
    // A generic function is compiled many times, and a region has run if any copy has.
    let mut merged = BTreeMap::<_, Sum>::new();
    for record in records {
        let sum = merged
            .entry((record.file, record.start, record.end))
            .or_default();
        for (counter, factor) in record.sum {
            let own = sum.entry(counter).or_default();
            *own = own.wrapping_add(factor);
        }
    }
    let (mut map, mut counts) = (Map::default(), HashMap::new());
    let mut by_name = BTreeMap::<PathBuf, Vec<Region>>::new();
    for ((file, start, end), sum) in merged {
        let count = (!sum.is_empty()).then(|| {
            *counts.entry(sum).or_insert_with_key(|sum| {
                map.sums.push(sum.clone().into_iter().collect());
                map.sums.len() as Count - 1
            })
        });
        by_name.entry(file).or_default().push(Region {
            span: start..end,
            count,
        });
    }
    let real = |(file, regions): (PathBuf, _)| Some((dunce::canonicalize(file).ok()?, regions));
    map.files = by_name.into_iter().filter_map(real).collect();
    Ok(map)
}

impl Item {
    /// The regions that start within it.
    pub(super) fn regions<'a>(&self, map: &'a Map) -> &'a [Region] {
        let regions = map.files.get(&self.file).map_or(&[][..], Vec::as_slice);
        let index = |position| regions.partition_point(|region| region.span.start < position);
        &regions[index(self.span.start)..index(self.span.end)]
    }
}

/// The innermost region around a token. One between regions goes with what is before it on its
/// line, as an argument does, and else with what follows, as a pattern does.
pub(super) fn region_of<'a>(regions: &'a [Region], token: &Token) -> Option<&'a Region> {
    let (before, after) =
        regions.split_at(regions.partition_point(|region| region.span.start <= token.at));
    let around = before.iter().rfind(|it| it.span.contains(&token.at));
    let beside = before.last().filter(|it| it.span.end.line == token.at.line);
    around.or(beside).or(after.first()).or(before.last())
}

#[cfg(test)]
mod tests {
    use driftless_core::language::coverage::Position;

    use super::*;
    use crate::cargo::coverage::source::Source;

    #[test]
    fn an_argument_belongs_to_its_call_and_a_pattern_to_its_arm() {
        let text =
            "fn step() { match id {\n1 => pay(10, !a || b),\n2 => purse.pay(20),\n3 => rest,\n} }";
        let mut source = Source::default();
        source.add("lib.rs".as_ref(), text, Vec::new());
        // As the compiler has them: each arm's first word, without the arguments.
        let regions = [2, 3, 4].map(|line| Region {
            span: Position { line, column: 6 }..Position { line, column: 9 },
            count: Some(line),
        });
        let count = |text| {
            let token = source.items[0].tokens.iter().rfind(|it| it.text == text)?;
            region_of(&regions, token)?.count
        };
        assert_eq!(["10", "2", "(", "20"].map(count), [2, 3, 3, 3].map(Some));
    }
}

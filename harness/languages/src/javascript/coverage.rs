//! What the counters of a counted build stand for, as `analysis/counted.ts` has written it down.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use driftless::json::Json;
use driftless::protocol::Literals;
use driftless_core::error::Result;
use driftless_core::language::coverage::{Count, Map, Position, Region};
use driftless_core::os::files;
use driftless_core::run::Adapter;
use driftless_core::verdict::results::{FileCoverage, FunctionCoverage};
use serde::Deserialize;

use super::JsWorkspace;

const MAX_BYTES: u64 = 256 << 20;
const MAX_WORD_BYTES: usize = 64;

#[derive(Deserialize)]
pub(super) struct Coverage {
    regions: Vec<(String, u32)>,
    functions: Vec<Function>,
    pub(super) literals: Vec<String>,
}

#[derive(Deserialize)]
struct Function {
    file: String,
    name: String,
    line: u32,
    /// The first has the counter of its calls.
    lines: Vec<(u32, Count)>,
}

impl Coverage {
    /// `file` is any of the build's.
    pub(super) fn beside(file: &Path) -> Result<Self> {
        let path = file.with_file_name("coverage.json");
        serde_json::from_slice(&files::read(&path, MAX_BYTES)?)
            .map_err(|error| files::bad_input(&path, error))
    }

    pub(super) fn map(&self, root: &Path) -> Map {
        let mut map = Map::default();
        for (count, (file, line)) in (0..).zip(&self.regions) {
            let at = Position {
                line: *line,
                column: 1,
            };
            let regions = map.files.entry(root.join(file)).or_default();
            regions.push(Region {
                span: at..at,
                count: Some(count),
            });
            map.sums.push(vec![(count, 1)]);
        }
        map.files
            .values_mut()
            .for_each(|it| it.sort_by_key(|region| region.span.start));
        map
    }
}

/// None if the engine is in another language. A line counts as often as the least of its code ran.
pub fn by_file(
    counted: &Adapter,
    total: &BTreeMap<Count, u64>,
) -> Result<Option<Vec<FileCoverage>>> {
    if !(&*counted.workspace.language as &dyn Any).is::<JsWorkspace>() {
        return Ok(None);
    }
    let times = |count| total.get(count).copied().unwrap_or(0);
    let mut files = BTreeMap::<_, Vec<_>>::new();
    let coverage = Coverage::beside(&counted.engine.binary)?;
    for Function {
        file,
        name,
        line,
        lines,
    } in &coverage.functions
    {
        let mut least = BTreeMap::new();
        for (line, count) in lines {
            least
                .entry(*line)
                .and_modify(|it: &mut u64| *it = times(count).min(*it))
                .or_insert(times(count));
        }
        files
            .entry(file.clone())
            .or_default()
            .push(FunctionCoverage {
                name: name.clone(),
                line: *line,
                calls: lines.first().map_or(0, |it| times(&it.1)),
                lines: Vec::from_iter(least),
            });
    }
    Ok(Some(
        files
            .into_iter()
            .map(|(file, functions)| FileCoverage { file, functions })
            .collect(),
    ))
}

/// Those of these texts that are numbers or strings in JSON.
pub(super) fn literals(texts: &[String]) -> Literals {
    let mut all = Literals::default();
    for text in BTreeSet::from_iter(texts.iter().map(|it| it.trim_start_matches('-'))) {
        match (Json::number(text), serde_json::from_str::<String>(text)) {
            (Some(Json::Unsigned(number)), _) => all.integers.extend(u64::try_from(number)),
            (Some(_), _) => all.floats.push(text.to_owned()),
            (_, Ok(word)) if word.len() <= MAX_WORD_BYTES => all.words.push(word),
            _ => {}
        }
    }
    all.integers.sort_unstable();
    all
}

//! From changed tokens to the regions that must run, and from those to the lines that did not.

use std::collections::BTreeSet;
use std::path::Path;

use driftless_core::os::files;
use driftless_core::verdict::results::Unreached;
use sha2::{Digest, Sha256};

use super::changes::Changed;
use super::map::{Count, Map, Region, region_of};
use super::source::{Item, Position};

/// One branch of changed code.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    pub item: &'a Item,
    /// The first changed token in it, by its index.
    token: usize,
    /// Stands in for the item in the working tree, if the code was removed.
    pub successor: Option<&'a Item>,
    /// Whether that token was added, and replaces nothing.
    pub is_inserted: bool,
    /// There is none if no build could measure it.
    pub count: Option<Count>,
}

/// The branches of changed code that the adapter links. With no map, each changed line is one.
pub fn targets<'a>(changes: &[Changed<'a>], map: Option<&Map>) -> Vec<Target<'a>> {
    let mut targets = Vec::new();
    for changed in changes {
        let (item, tokens) = (changed.item, changed.tokens.iter().copied());
        let target = |token, count| Target {
            item,
            token,
            successor: changed.successor,
            is_inserted: changed.inserted.contains(&token),
            count,
        };
        let Some(map) = map else {
            let mut lines = BTreeSet::new();
            let firsts = tokens.filter(|&at| lines.insert(item.tokens[at].at.line));
            targets.extend(firsts.map(|at| target(at, None)));
            continue;
        };
        let regions = map.within(item);
        let written = tokens.map(|at| (at, region_of(regions, &item.tokens[at])));
        let implied = changed.otherwise.iter().map(|&end| {
            let at = item.indexes(&(item.span.start..end)).end.saturating_sub(1);
            (at, region_of_else(regions, end))
        });
        let mut counts = BTreeSet::new();
        for (at, region) in written.chain(implied) {
            if let Some(count) = region.and_then(|region| region.count)
                && counts.insert(count)
            {
                targets.push(target(at, Some(count)));
            }
        }
    }
    targets
}

/// The compiler gives a missing `else` a region of its own, at the closing brace of the `if`.
fn region_of_else(regions: &[Region], brace: Position) -> Option<&Region> {
    regions.iter().rfind(|Region { span, .. }| {
        span.start.line == brace.line
            && span.start.column.abs_diff(brace.column) <= 1
            && span.end.line == brace.line
            && span.end.column <= brace.column + 1
    })
}

impl Target<'_> {
    /// `root` is that of the workspace that the item is in.
    pub fn unreached(&self, root: &Path, removed_from: Option<&str>) -> Unreached {
        let Self { item, token, .. } = *self;
        let line = item.tokens[token].at.line;
        let on_its_line = item.tokens.iter().filter(|it| it.at.line == line);
        let text = std::fs::read_to_string(&item.file).unwrap_or_default();
        let column = on_its_line.map(|it| it.at.column).min().unwrap_or(1);
        let code = text
            .lines()
            .nth(line as usize - 1)
            .and_then(|it| it.get(column as usize - 1..));
        // Tokens, so that it lapses when the function changes and not when it moves.
        let hash = Sha256::digest(format!("{} {token} {:?}", item.name, item.texts()));
        Unreached {
            file: files::relative(&item.file, root),
            line: self
                .successor
                .map_or(line, |successor| successor.span.start.line),
            function: item.name.clone(),
            code: code.unwrap_or_default().trim().chars().take(100).collect(),
            removed_from: removed_from.map(str::to_owned),
            id: hex::encode(&hash[..8]),
        }
    }
}

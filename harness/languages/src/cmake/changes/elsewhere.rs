//! Changes that clang's IR cannot show, since only another platform or compiler compiles them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use driftless_core::error::Result;
use driftless_core::language::changes::{Change, ChangeKind, Since};
use driftless_core::model::run::HOST;
use driftless_core::os::files;

use super::Revision;
use super::listing::{Listing, Listings};
use crate::cargo::changes::lines::Sources;
use crate::cargo::coverage::source::{Item, Source};
use crate::cmake::syntax;

/// What of one revision matters only elsewhere.
#[derive(Default)]
struct Unseen {
    /// Of each item: its conditions, and the tokens that the preprocessor has left out.
    parts: Vec<Item>,
    /// The items that have such tokens, and all that those name, however indirectly.
    wholes: Vec<Item>,
}

/// `known` are the changes that have been found so far.
pub(super) fn changes(
    both: &[Revision<'_>; 2],
    listings: Option<&Listings>,
    since: &Since<'_>,
    known: &[Change],
) -> Result<Vec<Change>> {
    let others = Vec::from_iter(since.platforms.iter().filter(|it| *it != HOST).cloned());
    let kind = if others.is_empty() {
        ChangeKind::Source
    } else {
        ChangeKind::Platforms(others)
    };
    let names = Vec::from_iter(
        since
            .other_sources
            .iter()
            .map(|it| files::relative(it, &since.engine.root)),
    );
    let built = both[1].workspace.compiled_anywhere();
    let is_built = |name: &&String| built.contains(&since.engine.root.join(name));
    let built = BTreeSet::from_iter(names.iter().filter(is_built));
    let unseen = |side: usize| both[side].unseen(listings.map(|it| &it.both[side]), &names, &built);
    let (old, new) = (unseen(0)?, unseen(1)?);

    let roots = both.each_ref().map(|it| it.workspace.root.clone());
    let changed = |lists: [Vec<Item>; 2]| {
        Sources::new(roots.clone(), lists.map(|items| Source { items }))
            .changed_items(&kind, |_| true)
    };
    let is_in = |change: &Change, other: &Change| {
        change
            .within
            .iter()
            .any(|(file, lines)| other.file == *file && lines.contains(&other.line))
    };
    let mut all = changed([old.parts, new.parts]);
    all.retain(|it| {
        !known
            .iter()
            .any(|other| is_in(it, other) && !other.kind.can_be_exercised())
    });
    // An item that only one revision's other code names is no change by itself.
    let is_same = |item: &Item, side: usize| {
        both[side]
            .items()
            .any(|it| it.name == item.name && it.texts() == item.texts())
    };
    let [mut before, mut now] = [old.wholes, new.wholes];
    before.retain(|it| !is_same(it, 1));
    now.retain(|it| !is_same(it, 0));
    for change in changed([before, now]) {
        if !known.iter().chain(&all).any(|other| is_in(&change, other)) {
            all.push(change);
        }
    }
    Ok(all)
}

impl Revision<'_> {
    /// `others` are the files that differ and that `host` does not compile. Some other platform here compiles `built`.
    fn unseen(
        &self,
        listing: Option<&Listing>,
        others: &[String],
        built: &BTreeSet<&String>,
    ) -> Result<Unseen> {
        let has_conditions = self.compiled.values().any(|it| !it.conditional.is_empty());
        let lines = listing
            .filter(|_| has_conditions)
            .map(Listing::compiled_lines)
            .transpose()?
            .unwrap_or_default();
        let mut unseen = Unseen::default();
        let mut pending = Vec::new();
        for (file, syntax) in &self.compiled {
            let is_skipped = |range: &&std::ops::RangeInclusive<u32>| {
                lines
                    .get(file)
                    .is_none_or(|it| it.range((*range).clone()).next().is_none())
            };
            let skipped = Vec::from_iter(syntax.conditional.iter().filter(is_skipped));
            for item in &syntax.items {
                let is_left_out = |line| skipped.iter().any(|it| it.contains(&line));
                let directives = BTreeSet::from_iter(
                    item.tokens
                        .windows(2)
                        .filter(|it| {
                            it[0].text == "#"
                                && (it[1].text.starts_with("if") || it[1].text.starts_with("el"))
                        })
                        .map(|it| it[0].at.line),
                );
                let mut part = item.clone();
                part.tokens
                    .retain(|it| is_left_out(it.at.line) || directives.contains(&it.at.line));
                if part.tokens.iter().any(|it| is_left_out(it.at.line)) {
                    unseen.wholes.push(item.clone());
                }
                pending.extend(part.tokens.iter().map(|it| it.text.clone()));
                unseen.parts.extend(
                    (!part.tokens.is_empty() || !part.conditions.is_empty()).then_some(part),
                );
            }
        }

        // A file that stands in for one of the host's defines the same functions.
        let functions =
            BTreeSet::from_iter(self.items().filter(|it| it.is_function).map(|it| &it.name));
        for name in others {
            let (file, base) = (
                self.workspace.root.join(name),
                name.rsplit('/').next().unwrap_or_default(),
            );
            let items = syntax::of_file(&file).items;
            let is_twin = |it: &Item| {
                it.is_function
                    && !["main", "operator"].contains(&&*it.name)
                    && functions.contains(&it.name)
            };
            let is_included = pending
                .iter()
                .any(|it| it.strip_suffix('"').is_some_and(|it| it.ends_with(base)));
            if built.contains(name) || is_included || items.iter().any(is_twin) {
                pending.extend(items.iter().flat_map(Item::texts).map(str::to_owned));
                unseen.parts.extend(items);
            }
        }

        let mut by_name = BTreeMap::<&str, Vec<&Item>>::new();
        self.items()
            .for_each(|it| by_name.entry(&it.name).or_default().push(it));
        while let Some(word) = pending.pop() {
            for item in by_name.remove(&*word).unwrap_or_default() {
                pending.extend(item.texts().into_iter().map(str::to_owned));
                unseen.wholes.push(item.clone());
            }
        }
        let place = |it: &Item| -> (PathBuf, _) { (it.file.clone(), it.span.start) };
        unseen.wholes.sort_by_cached_key(place);
        unseen.wholes.dedup_by_key(|it| place(it));
        Ok(unseen)
    }
}

//! Steering the search to the changes, and taking the cases that it leaves.

use std::ops::RangeInclusive;

use driftless_core::check::{self, Checker};
use driftless_core::error::Result;
use driftless_core::language::changes::Change;
use driftless_core::model::scenario::Case;
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::Comparison;
use driftless_languages::cargo::coverage::source::{Item, Source, Token};

use crate::search::{CountedIn, Explored, Guidance, Literals};

pub(super) fn guidance(
    checker: &Checker<'_>,
    changes: &[&Change],
    literals: &[String],
) -> Result<Guidance> {
    // Only Cargo has literals to offer. Any search can do without.
    let source = Source::of(&checker.platforms.built[0]).unwrap_or_default();
    let mut guidance = Guidance::new(checker, &source)?;
    let token = |text: &String| Token {
        text: text.clone(),
        ..Token::default()
    };
    guidance.changed_literals = Literals::of([&Item {
        tokens: literals.iter().map(token).collect(),
        ..Item::default()
    }]);
    let Some(current) = &guidance.current else {
        return Ok(guidance);
    };
    let counts = |file: &str, lines: RangeInclusive<u32>| {
        let regions = current
            .map
            .files
            .get(&checker.workspace.root.join(file))
            .into_iter()
            .flatten();
        let inside = regions.filter(move |it| lines.contains(&it.span.start.line));
        inside.filter_map(|it| Some((CountedIn::Current, it.count?)))
    };
    for change in changes {
        guidance.near.extend(
            change
                .within
                .iter()
                .flat_map(|(file, lines)| counts(file, lines.clone())),
        );
        if !change.is_removed && change.new_arms.is_empty() {
            guidance
                .wanted
                .extend(counts(&change.file, change.line..=change.line));
        }
    }
    Ok(guidance)
}

/// Each case of a search, and whether a release has played it too. `plan` is that search's.
pub(super) fn cases(
    checker: &Checker<'_>,
    plan: &[Comparison],
    explored: &Explored,
) -> Result<Vec<(Case, bool)>> {
    let with_releases = Vec::from_iter(
        plan.iter()
            .filter(|it| it.is_pending() && it.other.revision.is_some())
            .cloned(),
    );
    let mut all = Vec::new();
    for cases in check::batches(explored.news.iter().chain(&explored.latest).cloned()) {
        let batch = checker.play_batch(&with_releases, &cases, Effort::Search)?;
        all.extend(
            cases
                .into_iter()
                .zip(batch.cases.iter().map(|it| !it.is_new)),
        );
    }
    Ok(all)
}

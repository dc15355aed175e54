//! Choosing cases to keep: for a file that other machines play, or as new scenarios.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::Script;

use super::corpus::{Seen, cost};
use super::guide::{Guide, Start};
use super::minimise::{save, saved_as};
use super::pace::Pace;
use super::rounds::Explored;
use super::shrink::shrink;
use super::sight::Sight;
use crate::check::Checker;
use crate::coverage::Instrumented;
use crate::coverage::map::Count;
use crate::coverage::source::Source;
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::results::{FileChange, Results};
use crate::model::run::End;
use crate::model::scenario::{Case, Scenario};
use crate::run::{Limits, ModeSpec, Side};

/// Exploring has nothing more to show after so many cases without news.
const STALE_CASES: u64 = 4000;
/// How long each kept case may take to shrink.
const SHRINKING: Duration = Duration::from_secs(5);

/// Up to `count` cases. First come those that run code that the others do not.
pub(crate) fn best(
    checker: &Checker<'_>,
    sight: &Sight,
    simulation: &str,
    (count, time): (usize, Duration),
    start: Start,
) -> Result<(Vec<Arc<Script>>, Results)> {
    let mut guide = Guide::new(checker, sight, simulation, start, None)?;
    let mut pace = Pace::new(Instant::now(), Some(time));
    let (mut accepted, mut others) = (Vec::new(), Vec::new());
    while let Some(work) = pace.next_round() {
        // Later cases have grown further, so they go in front.
        let mut round = [Vec::new(), Vec::new()];
        for measured in guide.explore(work, pace.deadline())? {
            guide.keep(Seen::Current, &measured);
            let script = Some(measured.case.script).filter(|it| !guide.is_scenario(it));
            round[usize::from(matches!(measured.ended.end, End::Rejected(..)))].extend(script);
        }
        for (all, new) in [&mut accepted, &mut others].into_iter().zip(round) {
            all.splice(..0, new);
            all.truncate(count);
        }
        let is_full =
            accepted.len() >= count || guide.explored >= STALE_CASES.max(20 * count as u64);
        if is_full && guide.explored - guide.last_news >= STALE_CASES {
            break;
        }
    }
    guide.save()?;
    let (mut regions, mut known) = (BTreeSet::new(), BTreeSet::new());
    let holders = guide
        .corpus
        .ran(Seen::Current)
        .filter(|(count, entry)| entry.rejected_at.is_none() && regions.insert(*count));
    let first: Vec<_> = holders
        .map(|(_, entry)| Arc::clone(&entry.script))
        .filter(|it| !guide.is_scenario(it) && known.insert(Arc::as_ptr(it)))
        .take(count.div_ceil(2))
        .collect();
    let rest = accepted
        .into_iter()
        .chain(others)
        .filter(|it| !known.contains(&Arc::as_ptr(it)));
    let scripts: Vec<_> = first.into_iter().chain(rest).take(count).collect();
    let short = (scripts.len() < count).then(|| {
        format!(
            "{simulation}: the search ended with only {} cases",
            scripts.len()
        )
    });
    Ok((
        scripts,
        guide
            .notes
            .iter()
            .cloned()
            .chain(short)
            .map(Results::note)
            .collect(),
    ))
}

/// Saves few and short cases that between them run all that the search has and `scenarios` do not.
pub(crate) fn keep(
    checker: &Checker<'_>,
    (sight, source): (&Sight, &Source),
    explored: &[Explored],
    scenarios: &[Arc<Scenario>],
    folder: &Path,
) -> Result<Results> {
    let limits = &checker.limits;
    let instrumented = sight
        .current
        .as_ref()
        .ok_or_else(|| Error::Unable("--keep needs the instrumented build".to_owned()))?;
    let played = instrumented.total(
        scenarios.iter().flat_map(|it| it.cases()),
        |mode| mode == Mode::Plain,
        limits,
    )?;
    let items = source.items.iter();
    let mut missing = BTreeSet::from_iter(items.flat_map(|item| instrumented.map.counts(item)));
    missing.retain(|count| !played.contains_key(count));
    let mut candidates = Vec::new();
    for Explored { news, latest, .. } in explored {
        candidates.extend(runs(instrumented, &[&news[..], latest].concat(), limits)?);
    }
    let (baseline, mut changes) = (
        Side::plain(&checker.platforms.built[0]),
        Vec::<FileChange>::new(),
    );
    loop {
        let gain = |(script, counts): &&(Arc<Script>, BTreeSet<Count>)| {
            (
                counts.intersection(&missing).count(),
                std::cmp::Reverse(cost(script)),
            )
        };
        let Some((script, counts)) = candidates
            .iter()
            .max_by_key(gain)
            .filter(|best| gain(best).0 > 0)
        else {
            let note = if changes.is_empty() {
                "the search ran no code that the scenarios do not"
            } else {
                "run `cargo driftless bless` to pin the new scenarios"
            };
            return Ok(Results::note(note).and(changes));
        };
        let (mut script, own, began) = (Script::clone(script), counts & &missing, Instant::now());
        shrink(&mut script, &mut |script| {
            let cases = Vec::from_iter(
                (began.elapsed() < SHRINKING).then(|| Case::unsaved(String::new(), script.clone())),
            );
            Ok(runs(instrumented, &cases, limits)?
                .iter()
                .any(|(_, counts)| counts.is_superset(&own))
                .then_some(script.ticks))
        })?;
        let context = checker.context(&baseline, &script.simulation);
        changes.extend(save(
            &saved_as(folder, Scenario::unsaved(String::new(), script), context).scenario,
            context,
        )?);
        missing = &missing - &own;
    }
}

/// The regions that each case runs, for those that are played to their end.
fn runs(
    instrumented: &Instrumented,
    cases: &[Case],
    limits: &Limits,
) -> Result<Vec<(Arc<Script>, BTreeSet<Count>)>> {
    let complete = instrumented
        .each(ModeSpec::Sparse, cases, limits)?
        .into_iter()
        .filter(|it| it.ended.end == End::Complete);
    Ok(complete
        .map(|it| {
            (
                it.case.script,
                it.hits.sums.iter().map(|sum| sum.0).collect(),
            )
        })
        .collect())
}

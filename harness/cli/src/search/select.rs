//! Choosing cases to keep: for a file that other machines play, or as new scenarios.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::Script;
use driftless_core::check::Checker;
use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::End;
use driftless_core::model::scenario::{Case, Scenario};
use driftless_core::run::{ModeSpec, Side};
use driftless_core::verdict::results::Results;
use driftless_languages::cargo::coverage::Instrumented;
use driftless_languages::cargo::coverage::map::Count;
use driftless_languages::cargo::coverage::source::Source;

use super::budget::Seeding;
use super::corpus::{CountedIn, cost};
use super::guidance::Guidance;
use super::guide::Guide;
use super::pace::Pace;
use super::rounds::Explored;
use super::saving::{place, save};
use super::shrink::shrink;

/// Exploring has nothing more to show after so many cases without news.
const STALE_CASES: u64 = 4000;
/// How long each kept case may take to shrink.
const SHRINKING: Duration = Duration::from_secs(5);

/// Up to `count` cases. First come those that run code that the others do not.
pub(crate) fn best(
    checker: &Checker<'_>,
    guidance: &Guidance,
    simulation: &str,
    count: usize,
    time: Duration,
    seeding: Seeding,
) -> Result<(Vec<Arc<Script>>, Results)> {
    let mut guide = Guide::new(checker, guidance, simulation, seeding, None)?;
    let mut pace = Pace::new(Instant::now(), Some(time));
    let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
    while let Some(work) = pace.next_round() {
        let (mut new_accepted, mut new_rejected) = (Vec::new(), Vec::new());
        for measured in guide.explore(work, pace.deadline())? {
            guide.keep(CountedIn::Current, &measured);
            let script = measured.case.script;
            match measured.ended.end {
                _ if guide.is_scenario(&script) => {}
                End::Rejected(..) => new_rejected.push(script),
                _ => new_accepted.push(script),
            }
        }
        // Later cases have grown further, so they go in front.
        for (all, new) in [(&mut accepted, new_accepted), (&mut rejected, new_rejected)] {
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
        .ran(CountedIn::Current)
        .filter(|(count, entry)| entry.rejected_at.is_none() && regions.insert(*count));
    let first: Vec<_> = holders
        .map(|(_, entry)| Arc::clone(&entry.script))
        .filter(|it| !guide.is_scenario(it) && known.insert(Arc::as_ptr(it)))
        .take(count.div_ceil(2))
        .collect();
    let rest = accepted
        .into_iter()
        .chain(rejected)
        .filter(|it| !known.contains(&Arc::as_ptr(it)));
    let scripts: Vec<_> = first.into_iter().chain(rest).take(count).collect();
    let mut results: Results = guide.notes.iter().map(Results::note).collect();
    if scripts.len() < count {
        let note = format!(
            "{simulation}: the search ended with only {} cases",
            scripts.len()
        );
        results.notes.push(note);
    }
    Ok((scripts, results))
}

/// Saves few and short cases that between them run all that the search has and `scenarios` do not.
pub(crate) fn keep(
    checker: &Checker<'_>,
    guidance: &Guidance,
    source: &Source,
    explored: &[Explored],
    scenarios: &[Arc<Scenario>],
    folder: &Path,
) -> Result<Results> {
    let instrumented = guidance
        .current
        .as_ref()
        .ok_or_else(|| Error::Unable("--keep needs the instrumented build".to_owned()))?;
    let cases = scenarios.iter().flat_map(|it| it.cases());
    let played = instrumented.total(cases, |mode| mode == Mode::Plain)?;
    let items = source.items.iter();
    let mut missing = BTreeSet::from_iter(items.flat_map(|item| instrumented.map.counts(item)));
    missing.retain(|count| !played.contains_key(count));
    let mut candidates = Vec::new();
    for Explored { news, latest, .. } in explored {
        let cases = [&news[..], latest].concat();
        candidates.extend(covering(instrumented, &cases)?);
    }
    let baseline = Side::plain(&checker.platforms.built[0]);
    let mut changes = Vec::new();
    while let Some(best) = most_useful(&candidates, &missing) {
        let (mut script, own) = (Script::clone(&best.script), &best.counts & &missing);
        let deadline = Instant::now() + SHRINKING;
        shrink(&mut script, &mut |script| {
            if Instant::now() >= deadline {
                return Ok(None);
            }
            let case = Case::unsaved(String::new(), script.clone());
            let played = covering(instrumented, &[case])?;
            let runs_all = played.iter().any(|it| it.counts.is_superset(&own));
            Ok(runs_all.then_some(script.ticks))
        })?;
        let context = checker.context(&baseline, &script.simulation);
        let case = place(folder, Scenario::unsaved(String::new(), script), context);
        changes.extend(save(&case.scenario, context)?);
        missing = &missing - &own;
    }
    let note = if changes.is_empty() {
        "the search ran no code that the scenarios do not"
    } else {
        "run `cargo driftless bless` to pin the new scenarios"
    };
    Ok(Results::note(note).and(changes))
}

/// A case that is played to its end, and the regions that it runs.
struct Covering {
    script: Arc<Script>,
    counts: BTreeSet<Count>,
}

fn covering(instrumented: &Instrumented, cases: &[Case]) -> Result<Vec<Covering>> {
    let all = instrumented.each(ModeSpec::SPARSE, cases)?;
    let complete = all.into_iter().filter(|it| it.ended.end == End::Complete);
    let covering = complete.map(|it| Covering {
        script: it.case.script,
        counts: it.hits.sums.iter().map(|(count, _)| *count).collect(),
    });
    Ok(covering.collect())
}

/// The cheapest of the cases that run most of what is missing.
fn most_useful<'a>(all: &'a [Covering], missing: &BTreeSet<Count>) -> Option<&'a Covering> {
    let gain = |it: &Covering| it.counts.intersection(missing).count();
    let best = all
        .iter()
        .max_by_key(|it| (gain(it), Reverse(cost(&it.script))));
    best.filter(|it| gain(it) > 0)
}

//! Choosing cases to keep: for a file that other machines play, or as new scenarios.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::{Merit, Script};
use driftless_core::check::Checker;
use driftless_core::coverage::Instrumented;
use driftless_core::error::{Error, Result};
use driftless_core::language::coverage::Count;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::End;
use driftless_core::model::scenario::{Case, Scenario};
use driftless_core::run::{ModeSpec, Side};
use driftless_core::verdict::results::Results;

use super::brief::Briefing;
use super::budget::Seeding;
use super::corpus::{self, cost};
use super::explored::Explored;
use super::feed::{Feed, Surplus};
use super::guidance::Guidance;
use super::saving::{place, save};
use super::shrink::shrink;

/// Exploring has nothing more to show after so many finds without a new region.
const STALE_FINDS: usize = 1000;
/// Each case is played on every machine, in every mode.
const MAX_TICKS: u64 = 4096;
const RECENT_CASES: usize = 256;
const POLL: Duration = Duration::from_millis(50);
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
    let briefing = Briefing {
        checker,
        guidance,
        simulation,
        seeding,
        old: None,
        time: Some(time),
        max_ticks: MAX_TICKS,
    };
    let (began, brief) = (Instant::now(), briefing.whole()?.0);
    let mut feed = match guidance.explorer() {
        Some(adapter) => Feed::start(Some(Arc::clone(adapter)), brief, Surplus::Waits),
        None => Feed::start(None, briefing.blind(brief)?, Surplus::Waits),
    };
    let (mut first, mut rest, mut stale) = (Vec::new(), VecDeque::new(), 0);
    while began.elapsed() < time && !feed.has_ended && stale < STALE_FINDS.max(count) {
        let Some(find) = feed.next(POLL)?.filter(|it| it.merit != Merit::Heavy) else {
            continue;
        };
        stale = if find.merit == Merit::Region {
            0
        } else {
            stale + 1
        };
        match find.merit {
            // Those are for `fuzz` to report. Here they would stop every machine's run.
            Merit::Failure | Merit::Death => {}
            _ if checker
                .neighbours
                .iter()
                .any(|it| *it.script == find.script) => {}
            Merit::Region if first.len() < count.div_ceil(2) => first.push(find.script),
            // Later cases have grown further, so they go in front.
            _ => {
                // One game's descendants would otherwise push out every other seed.
                let mut recent = rest.iter().take(RECENT_CASES);
                let kin = recent.position(|it: &Script| it.seed == find.script.seed);
                kin.filter(|_| rest.len() == count)
                    .and_then(|at| rest.remove(at));
                rest.push_front(find.script);
            }
        }
        rest.truncate(count);
    }
    let kept = feed.stop();
    if let Some(file) = briefing.file().filter(|_| !kept.is_empty()) {
        corpus::save(&file, kept)?;
    }
    let scripts = Vec::from_iter(first.into_iter().chain(rest).take(count).map(Arc::new));
    let mut results: Results = briefing.notes().iter().map(Results::note).collect();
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
    let mut missing = BTreeSet::from_iter(0..instrumented.map.sums.len() as Count);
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

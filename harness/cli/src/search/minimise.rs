//! Shrinking a real fault: it must stay the same kind of fault, on the same pair of runs.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::Script;

use super::shrink::shrink;
use crate::check::digests::Played;
use crate::check::{NewCases, digests};
use crate::compare::{Divergence, How};
use crate::error::{Error, Result};
use crate::explain::{Context, Fault, Kind};
use crate::model::finding::Finding;
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Origin, Scenario, code};
use crate::os::{files, process};
use crate::plan::{Extras, Lab};
use crate::report::outcome::{FileChange, Outcome};
use crate::run::{Limits, ModeSpec, Side};
use crate::{check, explain};

/// How often a fault is played to measure how often it shows.
const SAMPLES: u32 = 10;
/// A hang is confirmed with the full time limit, but sought with this one.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

struct Target<'a> {
    baseline: &'a Side,
    /// None if it is the baseline that fails.
    side: Option<Side>,
    fault: &'a Fault,
    limits: Limits,
}

impl Target<'_> {
    /// The tick at which the script shows the fault, in one try.
    fn shows(&self, script: &Script) -> Result<Option<u64>> {
        let case = Case::unsaved(String::new(), script.clone());
        let played = digests::pair(self.baseline, self.side.as_slice(), &case, &self.limits)?;
        let own = Divergence {
            tick: played.ended.tick,
            how: How::Ending(played.ended.end.clone()),
        };
        let (side, divergence) = match (&self.side, played.divergences().next()) {
            (None, _) if played.ended.end.is_failure() => (self.baseline, &own),
            (Some(_), Some(parted)) if !played.ended.end.is_failure() => parted,
            _ => return Ok(None),
        };
        let found = explain::locate(self.baseline, side, divergence, &played, &self.limits)?;
        let same = found.signature().resembles(&self.fault.signature())
            // Drift that varies may have shown no fields either time.
            || matches!((&found.kind, &self.fault.kind), (Kind::Drift(Err(_)), Kind::Drift(_)) | (Kind::Drift(_), Kind::Drift(Err(_))));
        Ok(same.then_some(found.tick))
    }

    fn rate(&self, script: &Script, samples: u32) -> Result<u32> {
        (0..samples).try_fold(0, |shown, _| {
            Ok(shown + u32::from(self.shows(script)?.is_some()))
        })
    }
}

/// Shrinks the case of a fault, saves it in `folder`, and reports the finding that it shows.
/// After Ctrl-C it still saves the smallest so far.
pub fn minimise(
    lab: &Lab<'_>,
    (fault, played): (&Fault, &Played),
    (extras, new_cases): (&Extras, NewCases),
    folder: &Path,
    outcome: &mut Outcome,
) -> Result<()> {
    let baseline = Side::plain(&lab.baseline);
    let context = lab.context(&baseline, &played.case.script.simulation);
    let hangs = fault.is_hang();
    let side = match &fault.kind {
        Kind::Failure(_)
            if played.ended.end.is_failure() && fault.sides[0].run() == baseline.run() =>
        {
            None
        }
        _ if !fault.baseline_repeats => Some(baseline.with(ModeSpec::Repeated)),
        _ => Some(fault.sides[0].clone()),
    };
    let timeout = if hangs {
        lab.limits.timeout.min(SHORT_TIMEOUT)
    } else {
        lab.limits.timeout
    };
    let target = Target {
        baseline: &baseline,
        side,
        fault,
        limits: Limits {
            timeout,
            ..lab.limits.clone()
        },
    };
    let original = &played.case.script;
    lab.progress.say(&format!(
        "shrinking {} ticks and {} inputs",
        original.ticks,
        original.inputs.len()
    ));
    let mut best = original.clone();
    let mut search = || {
        let samples = if hangs || original.ticks > 10_000 && fault.baseline_repeats {
            1
        } else {
            SAMPLES
        };
        let shown = target.rate(original, samples)?;
        let steady = shown == samples && fault.baseline_repeats;
        let tries = if steady {
            1
        } else {
            (3 * samples / shown.max(1)).min(12)
        };
        shrink(&mut best, &mut |script| {
            (0..tries)
                .find_map(|_| target.shows(script).transpose())
                .transpose()
        })?;
        (!steady)
            .then(|| target.rate(&best, 2 * SAMPLES))
            .transpose()
    };
    let searched = search();
    let mut case = saved_as(folder, &best, context);
    let confirm = |case: &Case| confirm(lab, case, &target, (extras, new_cases), context);
    let found = match searched.clone().and_then(|_| confirm(&case)) {
        // Only the shorter time limit made it look like a hang.
        Ok(None) if hangs => {
            case = saved_as(folder, original, context);
            Ok(None)
        }
        found => found,
    };
    let mut finding = match &found {
        Ok(Some(finding)) => finding.clone(),
        _ => unconfirmed(fault, &case, context),
    };
    if let Ok(Some(shown)) = searched {
        finding.evidence.push(format!(
            "this scenario showed it in {shown} of {} tries",
            2 * SAMPLES
        ));
    }
    let is_twin =
        |other: &Finding| other.scenario == finding.scenario && other.runs == finding.runs;
    if !outcome
        .findings
        .iter()
        .any(|other| is_twin(other) || is_same_fault(other, &finding))
    {
        save(&case.scenario, context, outcome)?;
        finding.share_code = Some(code::encode(&case.scenario, context.rules));
        outcome.findings.push(finding);
    }
    found.and_then(|_| process::check_interrupt())
}

fn is_same_fault(a: &Finding, b: &Finding) -> bool {
    let paths = |finding: &Finding| -> Vec<_> {
        finding
            .fields
            .iter()
            .map(|field| field.path.replace(|c: char| c.is_ascii_digit(), ""))
            .collect()
    };
    let place = a.site.is_some() && a.site == b.site
        || !a.fields.is_empty() && paths(a) == paths(b) && a.runs == b.runs;
    (&a.simulation, a.cause) == (&b.simulation, b.cause) && place
}

/// Plays the result on every side, so that the finding is the one that `check` will give.
fn confirm(
    lab: &Lab<'_>,
    case: &Case,
    target: &Target<'_>,
    (extras, new_cases): (&Extras, NewCases),
    context: Context<'_>,
) -> Result<Option<Finding>> {
    let mut sides = lab.sides(case, extras)?;
    sides.extend(
        target
            .side
            .clone()
            .filter(|side| side.mode() == Mode::Reused),
    );
    let tries = if matches!(target.fault.kind, Kind::Failure(_)) {
        1
    } else {
        SAMPLES
    };
    for _ in 0..tries {
        let batch = check::batch(
            target.baseline,
            &sides,
            std::slice::from_ref(case),
            new_cases,
            &lab.limits,
        )?;
        let faults = batch.distinct();
        let shares_a_run = |fault: &Fault| {
            fault
                .runs()
                .iter()
                .any(|run| target.fault.runs().contains(run))
        };
        let same = faults
            .iter()
            .find(|(fault, _)| fault.resembles(target.fault));
        if let Some((fault, played)) = same.or(faults.iter().find(|(fault, _)| shares_a_run(fault)))
        {
            return explain::finding(fault, played, context).map(Some);
        }
    }
    Ok(None)
}

/// What is known without a further run.
fn unconfirmed(fault: &Fault, case: &Case, context: Context<'_>) -> Finding {
    let mut finding = explain::blank(
        case,
        fault.tick.min(case.script.ticks),
        fault.runs(),
        context,
    );
    match &fault.kind {
        Kind::Failure(failure) => {
            (finding.cause, finding.site) = (failure.cause, failure.site.clone());
            finding.evidence.push(failure.message.clone());
        }
        _ => finding.baseline = Some(context.baseline.run()),
    }
    finding
        .evidence
        .push("this is the smallest scenario so far; it was not played again in full".into());
    finding
}

/// Named after what it holds, so that it replaces no other scenario.
fn saved_as(folder: &Path, script: &Script, context: Context<'_>) -> Case {
    let mut scenario = Scenario::unsaved(String::new(), script.clone());
    let stem = format!("{}-{}", script.simulation, &scenario.hash()[..8]);
    let names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    let mut paths = names.map(|name| folder.join(format!("{name}.json")));
    let is_free = |path: &std::path::PathBuf| {
        !path.exists()
            || Scenario::load(context.root, path).is_ok_and(|other| other.hash() == scenario.hash())
    };
    let path = paths.find(is_free).expect("the names do not run out");
    (scenario.name, scenario.origin) = Scenario::place(context.root, &path);
    Arc::new(scenario)
        .cases()
        .next()
        .expect("it has one member")
}

fn save(scenario: &Scenario, context: Context<'_>, outcome: &mut Outcome) -> Result<(), Error> {
    let (Origin::Pinned(path) | Origin::File(path)) = &scenario.origin else {
        unreachable!("it has been given a place");
    };
    if !path.exists() {
        files::write(path, scenario.to_json())?;
        let (ticks, inputs) = (scenario.script.ticks, scenario.script.inputs.len());
        let what = format!("saved: {ticks} ticks, {inputs} inputs");
        outcome.changes.push(FileChange {
            file: files::relative(path, context.root),
            what,
        });
    }
    Ok(())
}

//! The explain stage: from divergences to faults, and from a fault to a finding with its cause.

mod backtrace;
mod clues;
mod draws;
mod experiments;
mod fault;
mod generator;
mod grouping;
mod judge;
mod resolver;
mod traced;

use driftless::state::State;
pub(crate) use fault::{Fault, Kind};
pub(crate) use grouping::{faults, locate};

use crate::check::digests::Played;
use crate::check::states::{NoFields, Pair};
use crate::compare;
use crate::compare::Difference;
use crate::error::Result;
use crate::model::finding::{Cause, Field, Finding};
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::model::scenario::{Case, Scenario, code, truncated};
use crate::os::files;
use crate::os::progress::Progress;
use crate::run::bundle::MAX_DIGEST_TICKS;
use crate::run::{Limits, Side};

const MAX_FIELDS: usize = 12;
/// A longer share code helps nobody in a log.
const MAX_SHOWN_CODE: usize = 2000;

/// What explaining needs besides the fault.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub baseline: &'a Side,
    pub root: &'a std::path::Path,
    pub rules: u32,
    pub limits: &'a Limits,
    pub progress: &'a dyn Progress,
}

/// A finding that says only where it is.
pub(crate) fn blank(case: &Case, tick: u64, runs: Vec<Run>, context: Context<'_>) -> Finding {
    let scenario = &case.scenario;
    let file = scenario
        .path()
        .map(|path| files::relative(path, context.root));
    let code = |script| code::encode(&Scenario::unsaved(String::new(), script), context.rules);
    // A save is made halfway, so a shorter scenario would be another test.
    // A rollback steps ahead with the inputs of later ticks.
    let whole = (runs.iter()).any(|run| [Mode::Resumed, Mode::Rollback].contains(&run.mode));
    let code = code(truncated(&case.script, if whole { u64::MAX } else { tick }));
    let argument = file
        .clone()
        .filter(|_| case.member.is_none())
        .unwrap_or(code.clone());
    let mut words = vec!["cargo", "driftless", "check", &argument];
    let other = runs
        .iter()
        .find(|run| run.platform != context.baseline.platform());
    if let Some(run) = other.or(runs.first()) {
        let saver = run.saved_on.as_ref().filter(|_| other.is_none());
        words.extend(["--platform", saver.unwrap_or(&run.platform)]);
        words.extend(
            run.revision
                .iter()
                .flat_map(|revision| ["--against", revision]),
        );
    }
    Finding {
        simulation: scenario.simulation().to_owned(),
        name: scenario.name.clone(),
        member: case.member.clone(),
        tick,
        earliest_tick: None,
        ticks: case.script.ticks,
        cause: Cause::Unknown,
        candidates: Vec::new(),
        baseline: None,
        also: Vec::new(),
        fields: Vec::new(),
        more_fields: 0,
        evidence: Vec::new(),
        site: None,
        help: None,
        repro: shlex::try_join(words).unwrap_or_default(),
        share_code: (code.len() <= MAX_SHOWN_CODE).then(|| code.clone()),
        scenario: file.unwrap_or(code),
        plot: None,
        runs,
    }
}

/// Diagnoses a fault, which may take more runs and a traced build.
pub(crate) fn finding(fault: &Fault, played: &Played, context: Context<'_>) -> Result<Finding> {
    let mut finding = blank(&played.case, fault.tick, fault.runs(), context);
    finding.also = fault.also.clone();
    let states = match &fault.kind {
        Kind::Failure(failure) => {
            finding.cause = failure.cause;
            finding.site = failure.site.clone();
            finding.evidence.push(failure.message.clone());
            if !failure.exact {
                let note = "it did not happen again in a run of its own, so it may have been a few ticks later";
                finding.evidence.push(note.to_owned());
            }
            finding.baseline =
                (!played.record.ended.end.is_failure()).then(|| context.baseline.run());
            finding.help = judge::failure_help(failure, &fault.sides).map(str::to_owned);
            return Ok(finding);
        }
        Kind::Interval { earliest } => {
            finding.evidence.push(format!(
                "a bundle keeps only checkpoints of a run past {MAX_DIGEST_TICKS} ticks; rerun it for the tick and the fields"
            ));
            let baseline = Some(context.baseline.run());
            return Ok(Finding {
                earliest_tick: Some(*earliest),
                baseline,
                ..finding
            });
        }
        Kind::Drift(states) => states.as_deref().map_err(|why| *why),
        Kind::Rejection(field) => {
            finding.fields.push(field.clone());
            Err(NoFields::NoStates)
        }
    };
    let clues = states.map(clues::of).unwrap_or_default();
    let diagnosis = judge::judge(&experiments::gather(fault, played, &clues, context)?);
    match states {
        Ok(pair) => list_fields(&mut finding, pair, &clues),
        Err(_) if !finding.fields.is_empty() => {}
        Err(NoFields::DidNotRecur) => {
            finding.evidence.push("it did not come back in further runs, so there are no fields".into());
        }
        Err(NoFields::NoStates) => finding.evidence.push(
            "there are no fields, since this tick's state is past the size that is kept or streamed".into(),
        ),
    }
    finding.evidence.extend(diagnosis.evidence);
    finding.baseline = Some(context.baseline.run());
    if fault.is_revision() {
        // What the old revision did is what is expected. Any further ones agree with it.
        let mut old =
            std::mem::replace(&mut finding.runs, vec![context.baseline.run()]).into_iter();
        finding.baseline = old.next();
        finding.also.extend(old.map(|run| (run, fault.tick)));
    }
    let (cause, candidates) = match diagnosis.causes[..] {
        [only] => (only, Vec::new()),
        _ => (Cause::Unknown, diagnosis.causes),
    };
    Ok(Finding {
        cause,
        candidates,
        site: diagnosis.site,
        help: Some(diagnosis.help),
        ..finding
    })
}

/// Fields with a clue come first, since the others are likely to follow from them.
fn list_fields(finding: &mut Finding, pair: &Pair, clues: &[clues::Clue]) {
    let mut order: Vec<usize> = (0..pair.differences.len()).collect();
    order.sort_by_key(|&index| clues[index].rank());
    let show = |state: &Option<State>| state.as_ref().map_or("absent".to_owned(), compare::show);
    let field = |index: usize| {
        let Difference {
            path,
            expected,
            actual,
        } = &pair.differences[index];
        match &clues[index] {
            clues::Clue::Generator(draws) => draws.field(),
            _ => Field {
                path: path.to_string(),
                expected: show(expected),
                actual: show(actual),
            },
        }
    };
    finding.fields = order
        .iter()
        .take(MAX_FIELDS)
        .map(|&index| field(index))
        .collect();
    finding.fields.dedup();
    finding.more_fields = order.len().saturating_sub(MAX_FIELDS);
    finding.plot = pair.plot.clone();
    let remark = order.first().and_then(|&index| clues[index].remark());
    finding
        .evidence
        .extend(remark.map(|remark| format!("{} {remark}", finding.fields[0].path)));
}

//! Holding what was played against the goldens.

use std::path::Path;
use std::sync::Arc;

use driftless::protocol::Offer;

use crate::check::{NewCases, Study};
use crate::error::{Error, Result};
use crate::explain::Context;
use crate::model::finding::{Field, Finding};
use crate::model::golden::Golden;
use crate::model::mode::Mode;
use crate::model::run::{End, Run};
use crate::model::scenario::{Origin, Scenario};
use crate::plan::{Lab, Selection};
use crate::project::git::Revision;
use crate::project::goldens;
use crate::report::outcome::{GapKind, Outcome};
use crate::run::revisions::Revisions;
use crate::run::{Adapter, Side};
use crate::{compare, explain};

const BLESS: &str = "run `cargo driftless bless`";

/// What a difference from a golden turns out to be.
pub enum Change {
    /// A revision that reproduces the golden has the same values in every field that it has.
    Layout,
    Behaviour(Vec<Finding>),
}

/// The scenario's golden, if it has one that it differs from. What is missing or stale is a gap.
pub fn differing(
    root: &Path,
    scenario: &Scenario,
    actual: &Golden,
    outcome: &mut Outcome,
) -> Option<Golden> {
    let Origin::Pinned(_) = scenario.origin else {
        return None;
    };
    let (title, flag) = (
        scenario.title(),
        if scenario.long { " with --long" } else { "" },
    );
    match Golden::read(root, &goldens::file(&scenario.name, actual.rules)) {
        Ok(Some(expected)) if expected.is_comparable(actual) => {
            return expected.contradicts(actual).then_some(expected);
        }
        Ok(Some(_)) => outcome.gap(
            GapKind::StaleGolden,
            format!("{title} was edited after its golden was written; {BLESS}{flag}"),
        ),
        Ok(None) => outcome.gap(
            GapKind::NoGolden,
            format!(
                "{title} has no golden for rules {}; {BLESS}{flag}",
                actual.rules
            ),
        ),
        Err(error) => outcome.error(error),
    }
    None
}

/// Compares each study with its golden, and explains what differs.
pub fn check(
    lab: &Lab<'_>,
    studies: &[Study],
    revisions: &Revisions,
    outcome: &mut Outcome,
) -> Result<()> {
    for study in studies
        .iter()
        .filter(|study| study.faults().all(|fault| fault.baseline_repeats))
    {
        let scenario = &study.scenario;
        let baseline = Side::plain(&lab.baseline);
        let context = lab.context(&baseline, scenario.simulation());
        let Some(actual) = study.golden(context.rules) else {
            outcome.findings.extend(newly_rejected(study, context));
            continue;
        };
        let Some(expected) = differing(&lab.workspace.root, scenario, &actual, outcome) else {
            continue;
        };
        let witnesses = revisions.witnesses(&goldens::file(&scenario.name, actual.rules))?;
        match explain(lab, scenario, (&expected, &actual), revisions, &witnesses)? {
            Change::Layout => {
                let message = format!(
                    "{} changed only in layout since its golden; {BLESS}",
                    scenario.title()
                );
                outcome.gap(GapKind::StaleGolden, message);
            }
            Change::Behaviour(findings) => outcome.add_findings(findings),
        }
    }
    Ok(())
}

/// A scenario that has a golden played once, so rejecting it is drift, and not only bad input.
pub fn newly_rejected(study: &Study, context: Context<'_>) -> Option<Finding> {
    let scenario = &study.scenario;
    let mut cases = scenario.cases().zip(&study.batch.cases);
    let (case, (tick, End::Rejected(_, message))) =
        cases.find_map(|(case, result)| Some((case, result.rejected.as_ref()?)))?
    else {
        return None;
    };
    let golden =
        Golden::read(context.root, &goldens::file(&scenario.name, context.rules)).ok()??;
    let run = context.baseline.run();
    let is_pinned =
        matches!(scenario.origin, Origin::Pinned(_)) && golden.scenario == scenario.hash();
    (is_pinned && study.batch.suspects.is_empty()).then(|| Finding {
        baseline: Some(Run {
            mode: Mode::Golden,
            ..run.clone()
        }),
        fields: vec![Field::rejection(
            "accepted".to_owned(),
            format!("rejected ({message})"),
        )],
        help: Some(
            "if the change is meant, edit the scenario; if these rules are released, raise RULES"
                .to_owned(),
        ),
        ..explain::blank(&case, *tick, vec![run], context)
    })
}

/// Plays the first of `witnesses` that reproduces the golden beside the current tree.
pub fn explain(
    lab: &Lab<'_>,
    scenario: &Arc<Scenario>,
    (expected, actual): (&Golden, &Golden),
    revisions: &Revisions,
    witnesses: &[Revision],
) -> Result<Change> {
    let baseline = Side::plain(&lab.baseline);
    let context = lab.context(&baseline, scenario.simulation());
    let mut reasons = Vec::new();
    for revision in witnesses {
        let label = &revision.label;
        match revisions
            .adapter(revision, lab)
            .and_then(|old| reproduces(lab, old, scenario, expected))
        {
            Ok(Some(old)) => {
                let study = Study::new(
                    scenario,
                    &baseline,
                    |_| Ok(vec![Side::plain(&old)]),
                    NewCases::Differ,
                    &lab.limits,
                )?;
                let findings = study.batch.findings(context)?;
                if study.revision_agrees() && study.changed_layout() {
                    return Ok(Change::Layout);
                } else if !findings.is_empty() {
                    return Ok(Change::Behaviour(findings));
                }
                reasons.push(format!("{label} shows no difference"));
            }
            Ok(None) => reasons.push(format!("{label} plays it differently too")),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(_) => reasons.push(format!("{label} cannot be built")),
        }
    }
    if reasons.is_empty() {
        reasons.push(revisions.why_no_witness().to_owned());
    }
    let why = format!(
        "there are no fields, since no revision at hand reproduces the golden: {}",
        reasons.join("; ")
    );
    Ok(Change::Behaviour(vec![by_checkpoints(
        scenario, expected, actual, why, context,
    )]))
}

fn reproduces(
    lab: &Lab<'_>,
    old: Arc<Adapter>,
    scenario: &Arc<Scenario>,
    golden: &Golden,
) -> Result<Option<Arc<Adapter>>> {
    let study = Study::new(
        scenario,
        &Side::plain(&old),
        |_| Ok(Vec::new()),
        NewCases::Differ,
        &lab.limits,
    )?;
    let theirs = study.golden(golden.rules);
    Ok(theirs
        .is_some_and(|theirs| theirs.summary.fingerprint == golden.summary.fingerprint)
        .then_some(old))
}

/// A finding from two summaries alone: an interval of ticks, or the members of a sweep.
pub fn by_checkpoints(
    scenario: &Arc<Scenario>,
    expected: &Golden,
    actual: &Golden,
    why: String,
    context: Context<'_>,
) -> Finding {
    let members = compare::members(expected, actual);
    let case = scenario
        .cases()
        .nth(members.first().copied().unwrap_or(0))
        .expect("a member");
    let (earliest, tick) = match compare::checkpoints(&expected.summary, &actual.summary) {
        Some(interval) if !scenario.sweep.is_family() => interval,
        _ => (0, actual.ticks),
    };
    let run = context.baseline.run();
    let mut finding = explain::blank(&case, tick, vec![run.clone()], context);
    if scenario.sweep.is_family() {
        finding.member = finding.member.filter(|_| !members.is_empty());
        finding.evidence.push(format!(
            "{} of {} members differ",
            members.len().max(1),
            actual.members.len()
        ));
    }
    finding.evidence.push(why);
    Finding {
        earliest_tick: Some(earliest),
        baseline: Some(Run {
            mode: Mode::Golden,
            ..run
        }),
        help: Some(format!(
            "if the change is meant, {BLESS}; if these rules are released, raise RULES first"
        )),
        repro: shlex::try_join(["cargo", "driftless", "check", &finding.scenario])
            .unwrap_or_default(),
        ..finding
    }
}

/// The goldens of current rules, or of no simulation, that no scenario uses.
pub fn unused(root: &Path, offers: &[Offer], selection: &Selection) -> Result<Vec<String>> {
    let is_unused = |file: &String| {
        let (name, rules) = goldens::name_and_rules(file).expect("listed for its name");
        let simulation = match selection
            .pinned
            .iter()
            .find(|scenario| scenario.name == name)
        {
            Some(_) => return false,
            None => Golden::read(root, file)
                .ok()
                .flatten()
                .map(|golden| golden.simulation),
        };
        !offers
            .iter()
            .any(|offer| Some(&offer.name) == simulation.as_ref() && offer.rules > rules)
    };
    Ok(goldens::files(root)?
        .into_iter()
        .filter(is_unused)
        .collect())
}

pub fn report_unused(
    root: &Path,
    offers: &[Offer],
    selection: &Selection,
    outcome: &mut Outcome,
) -> Result<()> {
    for file in unused(root, offers, selection)?
        .iter()
        .filter(|_| selection.is_everything())
    {
        outcome.gap(
            GapKind::UnusedGolden,
            format!("{file} has no scenario; restore the scenario, or {BLESS}"),
        );
    }
    Ok(())
}

//! From a fault to a small saved scenario, and the finding that it shows.

use std::path::Path;
use std::time::{Duration, Instant};

use driftless::protocol::Script;
use driftless_core::check::{Batch, Checker};
use driftless_core::error::Result;
use driftless_core::faults::{self, Context, Fault, Kind};
use driftless_core::model::finding::Finding;
use driftless_core::model::scenario::{Case, Scenario, code, session, truncated};
use driftless_core::os::process;
use driftless_core::passes::digests::{self, Played};
use driftless_core::passes::retry::Retry;
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::Comparison;
use driftless_core::run::Side;
use driftless_core::verdict::results::Results;

use super::reproduce::{SAMPLES, Target};
use super::saving::{place, save};

/// Drift that shows only sometimes gets this many chances to show at all.
const FIRST_TRIES: u64 = 3;
/// A session with more inputs is not shrunk, since shrinking holds a few unpacked copies.
const MAX_SESSION_INPUTS: usize = 1_000_000;

/// Shrinks the faults that some planned comparisons have shown.
pub(crate) struct Minimiser<'a> {
    pub checker: &'a Checker<'a>,
    pub planned: &'a [Comparison],
    /// Where the shrunk scenarios are saved.
    pub folder: &'a Path,
    /// From then on, a scenario is kept as small as it has got.
    pub deadline: Option<Instant>,
    /// A shorter time limit for the runs, once a hang has outlasted the full one.
    pub patience: Duration,
}

impl Minimiser<'_> {
    /// Plays the planned scenario, and shrinks each fault that it shows.
    pub(crate) fn scenario(&self) -> Result<Results> {
        self.checker.prepare(self.planned);
        let mut batch = Batch::default();
        Retry::times(FIRST_TRIES).until_shown(|_| {
            batch = self.checker.play(self.planned, Effort::among(1))?;
            Ok(batch.suspects.first().map(drop))
        })?;
        if batch.suspects.is_empty() {
            let results = self.checker.explain(self.planned, &batch)?;
            let note = if results.findings.is_empty() {
                "it shows no finding on these platforms, so there is nothing to shrink"
            } else {
                "a golden pins only the whole scenario; \
                 to shrink it, name a revision that reproduces the golden with --against"
            };
            return Ok(results.and(Results::note(note)));
        }
        let results = self.checker.conclude(self.planned, &batch)?;
        Ok(results.and(self.minimise_all(&batch)))
    }

    /// Saves a small scenario for each fault of a batch, and reports the finding that it shows.
    /// After an error or Ctrl-C it still saves the smallest so far.
    pub(crate) fn minimise_all(&self, batch: &Batch) -> Results {
        let mut results = Results::default();
        for (fault, played) in batch.distinct() {
            let more = self
                .minimise(fault, played, &results.findings)
                .unwrap_or_else(Results::from);
            results = results.and(more);
            if !results.errors.is_empty() {
                break;
            }
        }
        results
    }

    /// Two faults may shrink to one, so nothing is saved for one that is `known` by then.
    fn minimise(&self, fault: &Fault, played: &Played, known: &[Finding]) -> Result<Results> {
        let baseline = self.hurried(self.checker.baseline(&self.planned[0].baseline)?);
        let script = &played.case.script;
        let context = self.checker.context(&baseline, &script.simulation);
        let original = &match shrinkable(fault, script) {
            Ok(original) => original,
            Err(why) => {
                return Ok(Results {
                    findings: vec![driftless_explain::finding(fault, played, context)?],
                    ..Results::note(format!("it was not shrunk, since {why}"))
                });
            }
        };
        let target = Target::new(&baseline, fault, played);
        context.progress.say(&format!(
            "shrinking {} ticks and {} inputs",
            original.ticks,
            original.inputs.len()
        ));

        let mut best = original.clone();
        let shown = target.shrink(&mut best, self.deadline);
        let with_peers = |script: &Script| Scenario {
            peers: played.case.scenario.peers.clone(),
            ..Scenario::unsaved(String::new(), script.clone())
        };
        let mut case = place(self.folder, with_peers(&best), context);
        let confirmed = shown
            .clone()
            .and_then(|_| self.confirm(&case, &target, context));
        if fault.is_hang() && matches!(confirmed, Ok(None)) {
            // Only the shorter time limit made it look like a hang.
            case = place(self.folder, with_peers(original), context);
        }
        let error = confirmed.as_ref().err().cloned();
        let error = error.or(process::check_interrupt().err());
        let mut finding = confirmed
            .ok()
            .flatten()
            .unwrap_or_else(|| unconfirmed(fault, &case, context));
        if let Ok(Some(shown)) = shown {
            finding.evidence.push(format!(
                "this scenario showed it in {shown} of {} tries",
                2 * SAMPLES
            ));
        }

        let mut results = Results {
            errors: Vec::from_iter(error),
            ..Results::default()
        };
        let signature = finding.signature();
        let is_same = |other: &Finding| other.signature().is_same_fault(&signature);
        if !known.iter().any(is_same) {
            results.changes.extend(save(&case.scenario, context)?);
            finding.share_code = Some(code::encode(&case.scenario, context.rules));
            results.findings.push(finding);
        }
        Ok(results)
    }

    fn hurried(&self, side: Side) -> Side {
        side.with_timeout(|it| it.min(self.patience))
    }

    /// Plays the result on every side, so that the finding is the one that `check` will give.
    fn confirm(
        &self,
        case: &Case,
        target: &Target<'_>,
        context: Context<'_>,
    ) -> Result<Option<Finding>> {
        let cases = std::slice::from_ref(case);
        let played = digests::baseline(target.baseline, cases)?;
        let mut sides = Vec::new();
        for comparison in self.planned.iter().filter(|it| it.is_pending()) {
            let own = self.checker.sides(comparison, &played, Effort::Search);
            sides.extend(
                own.unwrap_or_default()
                    .into_iter()
                    .map(|it| self.hurried(it)),
            );
        }
        sides.extend(target.side.clone().filter(|side| side.spec.can_share()));
        let tries = if matches!(target.fault.kind, Kind::Failure(_)) {
            1
        } else {
            SAMPLES
        };
        let (signature, runs) = (target.fault.signature(), target.fault.runs());
        Retry::times(tries).until_shown(|_| {
            let batch = Batch::play(target.baseline, &sides, cases)?;
            let faults = batch.distinct();
            let same = faults
                .iter()
                .find(|(fault, _)| fault.signature().is_same_fault(&signature));
            let on_its_run = faults
                .iter()
                .find(|(fault, _)| fault.runs().iter().any(|run| runs.contains(run)));
            let finding =
                |&(fault, played): &(_, _)| driftless_explain::finding(fault, played, context);
            same.or(on_its_run).map(finding).transpose()
        })
    }
}

/// The script with its inputs unpacked, or why it cannot be shrunk.
fn shrinkable(fault: &Fault, script: &Script) -> std::result::Result<Script, String> {
    let side = &fault.sides[0];
    if side.witness().is_some() {
        return Err("only the player's machine shows it".to_owned());
    }
    let ticks = if script.packed.is_empty() || side.mode().row().needs_later_ticks {
        script.ticks
    } else {
        fault.tick
    };
    session::unpacked(&truncated(script, ticks), MAX_SESSION_INPUTS)
        .ok_or_else(|| format!("it takes more than {MAX_SESSION_INPUTS} inputs"))
}

/// What is known without a further run.
fn unconfirmed(fault: &Fault, case: &Case, context: Context<'_>) -> Finding {
    let tick = fault.tick.min(case.script.ticks);
    let mut finding = faults::bare_finding(case, tick, fault.runs(), context);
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

//! Playing generated scenarios until drift shows or the budget is spent.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless_core::check::{self, Batch, Checker};
use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::os::process;
use driftless_core::plan;
use driftless_core::plan::comparison::{Comparison, Conclusion, Reason};
use driftless_core::run::Adapter;
use driftless_core::verdict::results::Results;

use super::brief::{self, Briefing};
use super::budget::{Budget, Seeding};
use super::crashes::Crash;
use super::explored::Explored;
use super::rounds::{Rounds, Stop};
use super::{Guidance, Minimiser};

/// A fault that has been found is worth this long to shrink, however short the search was.
const LEAST_SHRINKING: Duration = Duration::from_secs(20);

pub(crate) struct Search<'a> {
    pub checker: &'a Checker<'a>,
    pub guidance: &'a Guidance,
    pub budget: Budget,
    pub seeding: Seeding,
    /// Where shrunk scenarios are saved.
    pub folder: PathBuf,
}

impl Search<'_> {
    /// Searches each simulation of a plan. An error in one blocks its comparisons, and the rest go
    /// on. After Ctrl-C, what was found so far is kept.
    pub(crate) fn carry_out(&self, plan: &[Comparison]) -> (Results, Vec<Explored>) {
        self.checker.prepare(plan);
        let mut results = self
            .checker
            .platforms
            .results()
            .and(self.guidance.results());
        let parts = Vec::from_iter(plan::by_subject(plan));
        let mut all = Vec::<Explored>::new();
        for (index, planned) in parts.iter().enumerate() {
            let spent = all.iter().map(|it| it.took).sum();
            let budget = self.budget.share(spent, parts.len() - index);
            match process::check_interrupt().and_then(|()| self.search(planned, budget, &all)) {
                Ok((more, explored)) => {
                    results = results.and(more);
                    all.push(explored);
                }
                Err(error) => results = results.and(plan::blocked(planned, &error)),
            }
        }
        (results, all)
    }

    fn search(
        &self,
        planned: &[Comparison],
        budget: Budget,
        earlier: &[Explored],
    ) -> Result<(Results, Explored)> {
        let simulation = planned[0].subject.simulation().unwrap_or_default();
        let old = self.old_revision(planned);
        tracing::debug!(simulation, ?budget, "searching");
        let briefing = Briefing {
            checker: self.checker,
            guidance: self.guidance,
            simulation,
            seeding: self.seeding,
            old,
            time: budget.scale(),
            max_ticks: match budget {
                // With no clock to ration them, long games are kept in proportion to the rest.
                Budget::Spend {
                    cases: Some(cases),
                    time: None,
                } => cases.saturating_mul(64).clamp(4096, brief::MAX_TICKS),
                _ => brief::MAX_TICKS,
            },
        };
        let mut rounds = Rounds::start(briefing, planned, budget)?;
        let stop = rounds.play(earlier);
        let saved = rounds.stop_exploring();
        tracing::debug!(simulation, "searched");

        let crashes = rounds.crashes.take_confirmed()?;
        let time = self.budget.time().map(|_| rounds.began.elapsed());
        let minimiser = Minimiser {
            checker: self.checker,
            planned,
            folder: &self.folder,
            deadline: time.map(|time| Instant::now() + time.max(LEAST_SHRINKING)),
            patience: Duration::MAX,
        };
        let crashes = minimise_crashes(&minimiser, crashes);
        let stop = match saved.and(stop) {
            Ok(stop) => stop,
            Err(error) => {
                return Ok((
                    crashes.and(plan::blocked(planned, &error)),
                    Explored::default(),
                ));
            }
        };
        let (generated, batch) = (&rounds.generated, &rounds.batch);
        let mut results = self.checker.conclude(planned, batch)?.and(crashes);
        let rejection = rounds.first_rejection.as_ref();
        if !batch.suspects.is_empty() {
            results = results.and(minimiser.minimise_all(batch));
        } else if !results.findings.is_empty() {
            // Sides that had nothing else to play have not been compared, and need not say so.
            for comparison in results.comparisons.iter_mut().filter(|it| it.is_pending()) {
                comparison.conclusion = Conclusion::NotRun(Reason::Unfinished);
            }
        } else if let Some(error) = check::too_few_accepted(generated, rejection) {
            results.comparisons = plan::blocked(planned, &error);
        } else {
            let compared = rounds.compared();
            let wanted = match budget {
                Budget::Compare {
                    cases, at_least, ..
                } if stop == Stop::OutOfTime && compared < cases => {
                    results.notes.push(format!(
                        "{simulation}: time ran out after {compared} of {cases} generated cases"
                    ));
                    at_least
                }
                Budget::Compare { cases, .. } => cases,
                Budget::Spend { .. } => 0,
            };
            for comparison in &mut results.comparisons {
                if let Some(reason) = shortfall(comparison, batch, wanted, generated.cases) {
                    comparison.conclusion = Conclusion::NotRun(reason);
                }
            }
        }
        let (more, explored) = rounds.finish(results.findings.is_empty());
        Ok((results.and(more), explored))
    }

    /// The first of the old revisions that the plan compares with.
    fn old_revision(&self, planned: &[Comparison]) -> Option<&Arc<Adapter>> {
        let pending = || planned.iter().filter(|it| it.is_pending());
        let is_planned = |label| pending().any(|it| it.other.revision.as_ref() == Some(label));
        let mut bases = self.checker.bases.iter();
        let base = bases.find(|base| is_planned(&base.revision.label))?;
        base.side.as_ref()?.adapter()
    }
}

/// Each gets an equal part of the time that is left.
fn minimise_crashes(minimiser: &Minimiser<'_>, crashes: Vec<Crash>) -> Results {
    let (mut results, count) = (Results::default(), crashes.len());
    for (index, crash) in crashes.into_iter().enumerate() {
        let part =
            |end: Instant| end.saturating_duration_since(Instant::now()) / (count - index) as u32;
        let own = Minimiser {
            deadline: minimiser.deadline.map(|end| Instant::now() + part(end)),
            patience: if crash.hang.is_some() {
                brief::PATIENCE
            } else {
                Duration::MAX
            },
            ..*minimiser
        };
        let mut more = own.minimise_all(&crash.batch);
        if let (Some(failure), Some(finding)) = (crash.hang, more.findings.first_mut()) {
            finding
                .evidence
                .splice(..finding.evidence.len().min(1), [failure.message]);
        }
        results = results.and(more);
    }
    results
}

/// Why a side that agreed wherever it played has still not been compared. A revision must have
/// played `wanted` of the cases that were `made`.
fn shortfall(comparison: &Comparison, batch: &Batch, wanted: u64, made: u64) -> Option<Reason> {
    let Comparison { subject, other, .. } = comparison;
    let tally = batch
        .tally(other)
        .filter(|tally| tally.error.is_none() && tally.unreached == 0)?;
    match &other.revision {
        Some(label) if tally.same() < wanted => Some(Reason::Blocked(Error::Unable(format!(
            "{}: only {} of {made} could be played by both {label} and this revision, and {wanted} must be; \
             give it more --time, strategies for what both accept, or a scenario to learn from",
            subject.title(),
            tally.same()
        )))),
        // Only a sample of the cases is resumed on another platform.
        _ if other.mode == Mode::Resumed && other.saved_by.is_none() && tally.same() == 0 => {
            Some(Reason::Excused(format!(
                "{}: too few for {other} to play one",
                subject.title()
            )))
        }
        _ => None,
    }
}

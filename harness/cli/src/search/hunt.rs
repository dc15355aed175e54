//! Playing generated scenarios until a fault shows or the budget is spent.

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

use super::budget::{Budget, Seeding};
use super::guide::Guide;
use super::rounds::{Explored, Rounds, Stop};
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
        let guide = Guide::new(self.checker, self.guidance, simulation, self.seeding, old)?;
        let mut rounds = Rounds::new(self, planned, budget, guide, old);
        let stop = rounds.play(earlier)?;

        let (generated, batch) = (&rounds.generated, &rounds.batch);
        let mut results = self.checker.conclude(planned, batch)?;
        let rejection = rounds.first_rejection.as_ref();
        if !batch.suspects.is_empty() {
            let time = self.budget.time();
            let deadline = time.map(|time| Instant::now() + time.max(LEAST_SHRINKING));
            let minimiser = Minimiser {
                checker: self.checker,
                planned,
                folder: &self.folder,
                deadline,
            };
            results = results.and(minimiser.minimise_all(batch));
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
        let (more, explored) = rounds.finish()?;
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

//! Playing generated scenarios until a fault shows or the budget is spent.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::guide::{Guide, Start};
use super::rounds::{Explored, Rounds};
use super::{Minimiser, Sight};
use crate::check::{self, Batch, Checker};
use crate::error::{Error, Result};
use crate::model::comparison::{Comparison, Conclusion, Reason};
use crate::model::mode::Mode;
use crate::model::results::Results;
use crate::os::process;

/// A fault that has been found is worth this long to shrink, however short the search was.
const LEAST_SHRINKING: Duration = Duration::from_secs(20);

/// When a search stops. Times are shared among the simulations.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Budget {
    /// After so many cases of each simulation or so much time, whichever comes first.
    Spend {
        cases: Option<u64>,
        time: Option<Duration>,
    },
    /// Once every old revision has played so many cases to their end, and exploring has nothing
    /// more to show or has had its time. At the latest after `time`.
    Compare {
        cases: u64,
        exploring: Duration,
        time: Duration,
    },
}

pub(crate) struct Search<'a> {
    pub checker: &'a Checker<'a>,
    pub sight: &'a Sight,
    pub budget: Budget,
    pub start: Start,
    /// Where shrunk scenarios are saved.
    pub folder: PathBuf,
}

impl Budget {
    pub(super) fn time(self) -> Option<Duration> {
        match self {
            Self::Spend { time, .. } => time,
            Self::Compare { time, .. } => Some(time),
        }
    }

    /// One simulation's part, once `spent` has gone and so many are left.
    fn share(self, spent: Duration, among: usize) -> Self {
        let share = |time: Duration| time.saturating_sub(spent) / among as u32;
        match self {
            Self::Spend { cases, time } => Self::Spend {
                cases,
                time: time.map(share),
            },
            Self::Compare {
                cases,
                exploring,
                time,
            } => Self::Compare {
                cases,
                exploring: share(exploring),
                time: share(time),
            },
        }
    }
}

impl Search<'_> {
    /// Searches each simulation of a plan. An error in one blocks its comparisons, and the rest go
    /// on. After Ctrl-C, what was found so far is kept.
    pub(crate) fn carry_out(&self, plan: &[Comparison]) -> (Results, Vec<Explored>) {
        self.checker.prepare(plan);
        let mut results = self.checker.platforms.results().and(self.sight.results());
        let (parts, mut all) = (
            Vec::from_iter(check::by_subject(plan)),
            Vec::<Explored>::new(),
        );
        for (index, planned) in parts.iter().enumerate() {
            let budget = self
                .budget
                .share(all.iter().map(|it| it.took).sum(), parts.len() - index);
            results = results.and(
                match process::check_interrupt().and_then(|()| self.search(planned, budget, &all)) {
                    Ok((results, explored)) => {
                        all.push(explored);
                        results
                    }
                    Err(error) => check::blocked(planned, &error).into(),
                },
            );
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
        let is_planned = |label: &String| {
            planned
                .iter()
                .any(|it| it.is_pending() && it.other.revision.as_ref() == Some(label))
        };
        let base = self
            .checker
            .bases
            .iter()
            .find(|base| is_planned(&base.revision.label));
        let old = base.and_then(|base| base.side.as_ref()?.adapter());
        tracing::debug!(simulation, ?budget, "searching");
        let guide = Guide::new(self.checker, self.sight, simulation, self.start, old)?;
        let mut rounds = Rounds::new(self, planned, budget, guide, old);
        let ran_out_of_time = rounds.play(earlier)?;

        let Rounds {
            generated,
            batch,
            first_rejection,
            ..
        } = &rounds;
        let mut results = self.checker.conclude(planned, batch)?;
        if !batch.suspects.is_empty() {
            let deadline = self
                .budget
                .time()
                .map(|time| Instant::now() + time.max(LEAST_SHRINKING));
            let minimiser = Minimiser {
                checker: self.checker,
                planned,
                folder: &self.folder,
                deadline,
            };
            results = results.and(minimiser.minimise_all(batch));
        } else if let Some(error) = check::too_few_accepted(generated, first_rejection.as_ref()) {
            results.comparisons = check::blocked(planned, &error);
        } else {
            let wanted = match budget {
                Budget::Compare { cases, .. } if ran_out_of_time && rounds.compared() < cases => {
                    results.notes.push(format!(
                        "{simulation}: time ran out after {} of {cases} generated cases",
                        rounds.compared()
                    ));
                    1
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
}

/// Why a side that agreed wherever it played has still not been compared. A revision must have
/// played `wanted` of the cases that were `made`.
fn shortfall(comparison: &Comparison, batch: &Batch, wanted: u64, made: u64) -> Option<Reason> {
    let Comparison { subject, other, .. } = comparison;
    let tally = batch
        .tally(other)
        .filter(|tally| tally.error.is_none() && tally.unreached == 0)?;
    match &other.revision {
        Some(label) if tally.same < wanted => Some(Reason::Blocked(Error::Unable(format!(
            "{}: only {} of {made} could be played by both {label} and this revision, and {wanted} must be; \
             give it strategies for what both accept, or a scenario to learn from",
            subject.title(),
            tally.same
        )))),
        // Only a sample of the cases is resumed on another platform.
        _ if other.mode == Mode::Resumed && other.saved_by.is_none() && tally.same == 0 => {
            Some(Reason::Excused(format!(
                "{}: too few for {other} to play one",
                subject.title()
            )))
        }
        _ => None,
    }
}

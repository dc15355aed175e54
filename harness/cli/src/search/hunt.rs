//! Playing generated scenarios until a fault shows or the budget is spent.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Generator, Minimiser};
use crate::build::BuildKind;
use crate::check::{self, Batch, Checker, MAX_TRIES_PER_CASE};
use crate::error::{Error, Result};
use crate::model::comparison::{Comparison, Conclusion, Reason};
use crate::model::mode::Mode;
use crate::model::results::{GeneratedCases, Results};
use crate::model::run::Ended;
use crate::model::scenario::{Case, Scenario};
use crate::os::process;
use crate::run::Adapter;

const SAMPLES: u32 = 8192;
/// Rounds start small, so that a common fault is reported at once.
const FIRST_ROUND: u64 = 32;
const LAST_ROUND: u64 = 4096;
/// How many members of a sweep a generator learns from.
const SWEEP_MODELS: usize = 16;

/// When the search of one simulation stops.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Budget {
    /// After so many cases or so much time, whichever comes first.
    Spend {
        cases: Option<u64>,
        time: Option<Duration>,
    },
    /// Once every old revision has played so many cases to their end.
    Compare { cases: u64 },
}

pub(crate) struct Search<'a> {
    pub checker: &'a Checker<'a>,
    pub budget: Budget,
    pub seed: u64,
    /// Where shrunk scenarios are saved.
    pub folder: &'a Path,
}

/// How far the search of one simulation has got.
struct Rounds {
    generated: GeneratedCases,
    /// The tallies of all rounds, and the suspects of the last.
    batch: Batch,
    first_rejection: Option<Ended>,
}

/// Learns from the checker's neighbours and from the strategies of these adapters.
pub(crate) fn generator(
    checker: &Checker<'_>,
    simulation: &str,
    seed: u64,
    adapters: &[&Arc<Adapter>],
) -> Result<Generator> {
    let mut samples = Vec::new();
    for adapter in adapters
        .iter()
        .filter(|adapter| adapter.workspace.has_strategies())
    {
        let sampler = adapter.built_as(BuildKind::Strategies, &checker.limits, checker.progress)?;
        samples.push(sampler.samples(
            &driftless::protocol::Request::Sample(simulation.to_owned(), seed, SAMPLES),
            &checker.limits,
        )?);
    }
    let members = |scenario: &Arc<Scenario>| {
        // Odd, so that it does not keep to one value of the last axis.
        let stride = (scenario.sweep.members() / SWEEP_MODELS) | 1;
        let indexes = (0..scenario.sweep.members()).step_by(stride);
        indexes
            .map(|index| {
                driftless::protocol::Script::clone(
                    &scenario.sweep.member(index, &scenario.script).1,
                )
            })
            .collect::<Vec<_>>()
    };
    let own = |long| {
        checker
            .neighbours
            .iter()
            .filter(move |each| each.simulation() == simulation && each.long == long)
    };
    let mut scripts: Vec<_> = own(false).flat_map(members).collect();
    if scripts.is_empty() {
        scripts.extend(own(true).flat_map(members));
    }
    Ok(Generator::new(simulation, seed, &scripts, samples))
}

impl Search<'_> {
    /// Searches each simulation of a plan. An error in one blocks its comparisons, and the rest go
    /// on. After Ctrl-C, what was found so far is kept.
    pub(crate) fn carry_out(&self, plan: &[Comparison]) -> Results {
        self.checker.prepare(plan);
        let one = |planned| match process::check_interrupt().and_then(|()| self.search(planned)) {
            Ok(results) => results,
            Err(error) => check::blocked(planned, &error).into(),
        };
        self.checker
            .platforms
            .results()
            .and(check::by_subject(plan).map(one).collect::<Results>())
    }

    fn search(&self, planned: &[Comparison]) -> Result<Results> {
        let Rounds {
            generated,
            batch,
            first_rejection,
        } = self.play_rounds(planned)?;
        let mut results = self.checker.conclude(planned, &batch)?;
        if !batch.suspects.is_empty() {
            let minimiser = Minimiser {
                checker: self.checker,
                planned,
                folder: self.folder,
            };
            results = results.and(minimiser.minimise_all(&batch));
        } else if let Some(error) = check::too_few_accepted(&generated, first_rejection.as_ref()) {
            results.comparisons = check::blocked(planned, &error);
        } else {
            for comparison in &mut results.comparisons {
                if let Some(reason) = self.shortfall(comparison, &batch, generated.cases) {
                    comparison.conclusion = Conclusion::NotRun(reason);
                }
            }
        }
        results.generated.push(generated);
        Ok(results)
    }

    /// Stops after the first round that shows a fault.
    fn play_rounds(&self, planned: &[Comparison]) -> Result<Rounds> {
        let subject = &planned[0].subject;
        let simulation = subject.simulation().unwrap_or_default();
        let mut generator =
            generator(self.checker, simulation, self.seed, &self.adapters(planned))?;
        let generated = GeneratedCases {
            seed: Some(self.seed.to_string()),
            strategies: generator.has_strategies,
            ..GeneratedCases::new(subject)
        };
        let mut rounds = Rounds {
            generated,
            batch: Batch::default(),
            first_rejection: None,
        };
        let began = Instant::now();
        let (mut size, mut shown) = (FIRST_ROUND, 0);
        self.checker
            .progress
            .begin(self.done_and_total(&rounds, began).1);
        while rounds.batch.suspects.is_empty() {
            let numbers = rounds.generated.cases
                ..rounds.generated.cases + self.round_size(size, &rounds, began.elapsed());
            if numbers.is_empty() {
                break;
            }
            let cases = numbers
                .map(|number| Case::unsaved(format!("generated-{number}"), generator.script()));
            for (cases, mut batch) in self.play(planned, cases.collect())? {
                batch.count(cases, &mut rounds.generated);
                rounds.first_rejection = rounds
                    .first_rejection
                    .or(batch.first_rejection().map(|it| it.1.clone()));
                batch.cases.clear();
                rounds.batch.absorb(batch);
            }
            let GeneratedCases {
                cases, rejected, ..
            } = rounds.generated;
            let done = self.done_and_total(&rounds, began).0.max(shown);
            self.checker.progress.advance(
                done - shown,
                &format!("{simulation}: {cases} cases, {rejected} rejected"),
            );
            (size, shown) = ((size * 2).min(LAST_ROUND), done);
        }
        Ok(rounds)
    }

    /// Those whose strategies the generator draws on: the baseline, and the nearest old revision.
    fn adapters(&self, planned: &[Comparison]) -> Vec<&Arc<Adapter>> {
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
        self.checker
            .platforms
            .built
            .first()
            .into_iter()
            .chain(old)
            .collect()
    }

    /// In cases if the budget has a number of them, and else in seconds.
    fn done_and_total(&self, rounds: &Rounds, began: Instant) -> (u64, u64) {
        match self.budget {
            Budget::Compare { cases } => (rounds.compared(), cases),
            Budget::Spend {
                cases: Some(cases), ..
            } => (rounds.generated.cases, cases),
            Budget::Spend { time, .. } => (
                began.elapsed().as_secs(),
                time.unwrap_or_default().as_secs(),
            ),
        }
    }

    fn round_size(&self, size: u64, rounds: &Rounds, elapsed: Duration) -> u64 {
        let made = rounds.generated.cases;
        match self.budget {
            Budget::Compare { cases } if made >= cases.saturating_mul(MAX_TRIES_PER_CASE) => 0,
            Budget::Compare { cases } => match cases.saturating_sub(rounds.compared()) {
                0 => 0,
                left => left.clamp(FIRST_ROUND, size),
            },
            Budget::Spend { cases, time } => {
                let by_time = time.filter(|_| made > 0).map(|time| {
                    (made as f64 * time.saturating_sub(elapsed).div_duration_f64(elapsed)) as u64
                });
                let by_cases = cases.map(|cases| cases.saturating_sub(made));
                [by_cases, by_time]
                    .into_iter()
                    .flatten()
                    .fold(size, u64::min)
            }
        }
    }

    /// In two batches at least, so that one's baseline does not leave a core idle.
    fn play(
        &self,
        planned: &[Comparison],
        mut cases: Vec<Case>,
    ) -> Result<Vec<(Vec<Case>, Batch)>> {
        let second = cases.split_off(cases.len() / 2);
        let batches: Vec<_> = check::batches(cases)
            .chain(check::batches(second))
            .collect();
        let play = |cases: Vec<Case>| {
            self.checker
                .play_batch(planned, &cases)
                .map(|batch| (cases, batch))
        };
        batches.into_par_iter().with_max_len(1).map(play).collect()
    }

    /// Why a side that agreed wherever it played has still not been compared.
    fn shortfall(&self, comparison: &Comparison, batch: &Batch, made: u64) -> Option<Reason> {
        let Comparison { subject, other, .. } = comparison;
        let tally = batch
            .tally(other)
            .filter(|tally| tally.error.is_none() && tally.unreached == 0)?;
        match (self.budget, &other.revision) {
            (Budget::Compare { cases }, Some(label)) if tally.same < cases => {
                Some(Reason::Blocked(Error::Unable(format!(
                    "{}: only {} of {made} could be played by both {label} and this revision, and {cases} must be; \
                 give it strategies for what both accept, or a scenario to learn from",
                    subject.title(),
                    tally.same
                ))))
            }
            // Only a sample of the cases is resumed on another platform.
            _ if other.mode == Mode::Resumed && tally.same == 0 => Some(Reason::Excused(format!(
                "{}: too few for {other} to play one",
                subject.title()
            ))),
            _ => None,
        }
    }
}

impl Rounds {
    /// The fewest cases that an old revision has played alike. One that cannot run does not count.
    fn compared(&self) -> u64 {
        let revisions = self
            .batch
            .tallies
            .iter()
            .filter(|it| it.run.revision.is_some() && it.error.is_none());
        revisions
            .map(|tally| tally.same)
            .min()
            .unwrap_or(self.generated.cases)
    }
}

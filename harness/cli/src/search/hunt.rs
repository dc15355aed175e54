//! Playing generated scenarios until a fault shows or the budget is spent.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Generator, minimise};
use crate::build::BuildKind;
use crate::check::{Batch, NewCases};
use crate::error::{Error, Result};
use crate::model::run::End;
use crate::model::scenario::{Case, Scenario};
use crate::plan::{Extras, Lab};
use crate::report::outcome::{Coverage, Outcome};
use crate::run::{Adapter, Side};
use crate::{check, plan};

const SAMPLES: u32 = 8192;
/// Rounds start small, so that a common fault is reported at once.
const FIRST_ROUND: u64 = 32;
const LAST_ROUND: u64 = 4096;
/// If fewer than one case in so many can be played, nothing has been searched.
const MAX_TRIES_PER_CASE: u64 = 20;
/// How many members of a sweep a generator learns from.
const SWEEP_MODELS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Cases to make, or with `NewCases::Pass` to be played by both revisions.
    pub cases: Option<u64>,
    pub time: Option<Duration>,
}

pub struct Hunt<'a> {
    pub lab: &'a Lab<'a>,
    pub extras: &'a Extras,
    pub new_cases: NewCases,
    pub seed: u64,
    /// Where shrunk scenarios are saved.
    pub folder: &'a Path,
}

/// Learns from the scenarios given and from the strategies of these adapters.
pub fn generator(
    lab: &Lab<'_>,
    simulation: &str,
    seed: u64,
    models: &[Arc<Scenario>],
    adapters: &[&Arc<Adapter>],
) -> Result<Generator> {
    let mut samples = Vec::new();
    for adapter in adapters
        .iter()
        .filter(|adapter| adapter.workspace.has_strategies())
    {
        let sampler = adapter.built_as(BuildKind::Strategies, &lab.limits, lab.progress)?;
        samples.push(sampler.sample(simulation, seed, SAMPLES, &lab.limits)?);
    }
    let members = |scenario: &Arc<Scenario>| {
        // Odd, so that it does not keep to one value of the last axis.
        let stride = (scenario.sweep.members() / SWEEP_MODELS) | 1;
        let indexes = (0..scenario.sweep.members()).step_by(stride);
        indexes
            .map(|index| scenario.sweep.member(index, &scenario.script).1)
            .collect::<Vec<_>>()
    };
    let own = |long| {
        models
            .iter()
            .filter(move |each| each.simulation() == simulation && each.long == long)
    };
    let mut scripts: Vec<_> = own(false).flat_map(members).collect();
    if scripts.is_empty() {
        scripts.extend(own(true).flat_map(members));
    }
    Ok(Generator::new(simulation, seed, &scripts, samples))
}

impl Hunt<'_> {
    /// Searches one simulation. If it cannot be searched, the outcome says so and the others can be.
    pub fn search(&self, simulation: &str, budget: Budget, outcome: &mut Outcome) -> Result<()> {
        if let Err(error) = self.run(simulation, budget, outcome) {
            outcome.error(error);
        }
        crate::os::process::check_interrupt()
    }

    /// Stops after the first round that shows a fault.
    fn run(&self, simulation: &str, budget: Budget, outcome: &mut Outcome) -> Result<()> {
        let Self { lab, extras, .. } = self;
        let revisions = extras.sides.iter().filter_map(Side::adapter);
        let adapters: Vec<_> = std::iter::once(&lab.baseline)
            .chain(revisions)
            .filter(|each| each.offer(simulation).is_some())
            .collect();
        let mut generator = generator(lab, simulation, self.seed, &extras.neighbours, &adapters)?;
        lab.probed()?;
        outcome.generated.push(Coverage {
            simulation: simulation.to_owned(),
            seed: Some(self.seed.to_string()),
            strategies: generator.has_strategies,
            ..Coverage::default()
        });
        lab.progress.begin(
            budget
                .cases
                .or(budget.time.map(|time| time.as_secs()))
                .unwrap_or(0),
        );
        let began = Instant::now();
        let (mut size, mut shown, mut reason) = (FIRST_ROUND, 0, None);
        loop {
            let coverage = outcome.generated.last_mut().expect("pushed above");
            let count = self.round_size(size, budget, coverage, began.elapsed());
            if count == 0 {
                return self.conclude(coverage, budget, reason);
            }
            let case = |number| Case::unsaved(format!("generated-{number}"), generator.script());
            let cases: Vec<_> = (coverage.cases..coverage.cases + count).map(case).collect();
            let mut all = Batch::default();
            for (cases, batch) in self.play(cases)? {
                batch.count(&cases, self.new_cases, coverage);
                reason = reason.or(batch.cases.iter().find_map(|case| case.rejected.clone()));
                all.absorb(batch);
            }
            let done = budget
                .cases
                .map_or(began.elapsed().as_secs(), |_| self.counted(coverage));
            let message = format!(
                "{simulation}: {} cases, {} rejected",
                coverage.cases, coverage.rejected
            );
            lab.progress.advance(done - shown, &message);
            all.report_scope(outcome);
            if !all.suspects.is_empty() {
                let shrink =
                    |found| minimise(lab, found, (extras, self.new_cases), self.folder, outcome);
                return all.distinct().into_iter().try_for_each(shrink);
            }
            (size, shown) = ((size * 2).min(LAST_ROUND), done);
        }
    }

    fn counted(&self, coverage: &Coverage) -> u64 {
        match self.new_cases {
            NewCases::Differ => coverage.cases,
            NewCases::Pass => coverage.cases - coverage.rejected,
        }
    }

    fn round_size(&self, size: u64, budget: Budget, coverage: &Coverage, elapsed: Duration) -> u64 {
        let by_cases =
            budget
                .cases
                .map(|cases| match cases.saturating_sub(self.counted(coverage)) {
                    _ if coverage.cases >= cases.saturating_mul(MAX_TRIES_PER_CASE) => 0,
                    left @ 1.. if self.new_cases == NewCases::Pass => left.max(FIRST_ROUND),
                    left => left,
                });
        let by_time = budget.time.filter(|_| coverage.cases > 0).map(|time| {
            (coverage.cases as f64 * time.saturating_sub(elapsed).div_duration_f64(elapsed)) as u64
        });
        [by_cases, by_time]
            .into_iter()
            .flatten()
            .fold(size, u64::min)
    }

    /// In two batches at least, so that one's baseline does not leave a core idle.
    fn play(&self, mut cases: Vec<Case>) -> Result<Vec<(Vec<Case>, Batch)>> {
        let second = cases.split_off(cases.len() / 2);
        let batches: Vec<_> = plan::batches(cases).chain(plan::batches(second)).collect();
        let baseline = Side::plain(&self.lab.baseline);
        let play = |cases: Vec<Case>| {
            let sides = self.lab.sides(&cases[0], self.extras)?;
            let batch = check::batch(&baseline, &sides, &cases, self.new_cases, &self.lab.limits)?;
            Ok((cases, batch))
        };
        batches.into_par_iter().with_max_len(1).map(play).collect()
    }

    fn conclude(
        &self,
        coverage: &Coverage,
        budget: Budget,
        reason: Option<(u64, End)>,
    ) -> Result<()> {
        let Coverage {
            simulation,
            cases,
            rejected,
            ..
        } = coverage;
        let short = self.new_cases == NewCases::Pass
            && budget
                .cases
                .is_some_and(|wanted| self.counted(coverage) < wanted);
        if !short && cases > rejected && (cases - rejected) * MAX_TRIES_PER_CASE >= *cases {
            return Ok(());
        }
        let reason = match reason {
            Some((_, End::Rejected(_, message))) => format!(" (first with: {message})"),
            _ => String::new(),
        };
        Err(Error::Unable(format!(
            "{simulation} rejected {rejected} of {cases} generated cases{reason}; \
             give it strategies for what it accepts, or a scenario to learn from"
        )))
    }
}

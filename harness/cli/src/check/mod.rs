//! The one comparison, from end to end: a scenario, played on every side and explained.

mod batch;
pub mod digests;
pub mod follow;
pub mod golden;
pub mod states;

use std::sync::Arc;

pub use batch::{Batch, CaseResult, NewCases, batch};
use rayon::prelude::*;

use crate::check::digests::Compared;
use crate::error::Result;
use crate::explain::{Context, Fault};
use crate::model::golden::Golden;
use crate::model::run::End;
use crate::model::scenario::{Case, Scenario};
use crate::plan;
use crate::plan::{Extras, Lab};
use crate::report::outcome::{Outcome, ScenarioEntry};
use crate::run::{Limits, Side};

/// A scenario, with all its cases played.
pub struct Study {
    pub scenario: Arc<Scenario>,
    pub batch: Batch,
}

impl Study {
    /// Each batch is played on the sides that `sides` gives for its first case.
    pub fn new(
        scenario: &Arc<Scenario>,
        baseline: &Side,
        sides: impl Fn(&Case) -> Result<Vec<Side>>,
        new_cases: NewCases,
        limits: &Limits,
    ) -> Result<Self> {
        let mut all = Batch::default();
        for cases in plan::batches(scenario.cases()) {
            all.absorb(batch(
                baseline,
                &sides(&cases[0])?,
                &cases,
                new_cases,
                limits,
            )?);
            if !all.suspects.is_empty() {
                break;
            }
        }
        Ok(Self {
            scenario: Arc::clone(scenario),
            batch: all,
        })
    }

    /// What the baseline did, as a golden. There is none unless every case reached its last tick.
    pub fn golden(&self, rules: u32) -> Option<Golden> {
        let summaries: Vec<_> = self
            .batch
            .cases
            .iter()
            .map_while(|case| case.summary.clone())
            .collect();
        (summaries.len() == self.scenario.sweep.members())
            .then(|| Golden::new(&self.scenario, rules, &summaries))
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.batch
            .suspects
            .iter()
            .flat_map(|suspect| &suspect.faults)
    }

    /// Whether the other revision played every case to the same effect.
    pub fn revision_agrees(&self) -> bool {
        let agrees =
            |case: &CaseResult| matches!(case.revision, Some(Compared::Same | Compared::Layout));
        self.batch.cases.len() == self.scenario.sweep.members()
            && self.batch.cases.iter().all(agrees)
    }

    /// Adds the scenario and its findings. One that every run rejects is bad input.
    pub fn report(&self, context: Context<'_>, outcome: &mut Outcome) -> Result<()> {
        let (scenario, cases) = (&self.scenario, &self.batch.cases);
        self.report_scope(context.rules, outcome);
        outcome.findings.extend(self.batch.findings(context)?);
        let rejected = cases
            .iter()
            .enumerate()
            .find_map(|(index, case)| Some((index, case.rejected.as_ref()?)));
        if let (Some((index, (tick, End::Rejected(path, message)))), []) =
            (rejected, &self.batch.suspects[..])
        {
            outcome.error(scenario.rejection(context.root, index, *tick, path, message));
        }
        Ok(())
    }

    pub fn changed_layout(&self) -> bool {
        self.batch
            .cases
            .iter()
            .any(|case| case.revision == Some(Compared::Layout))
    }

    /// Adds what was played, without the findings.
    pub fn report_scope(&self, rules: u32, outcome: &mut Outcome) {
        let (scenario, cases) = (&self.scenario, &self.batch.cases);
        self.batch.report_scope(outcome);
        if self.changed_layout() {
            let name = scenario.simulation();
            outcome.note(format!(
                "the state of {name} has changed its layout, with every old field kept"
            ));
        }
        let settled: Option<Vec<u64>> = cases
            .iter()
            .map(|case| case.summary.as_ref().and(case.settled_at))
            .collect();
        outcome.scenarios.push(ScenarioEntry {
            simulation: scenario.simulation().to_owned(),
            name: scenario.name.clone(),
            ticks: scenario.script.ticks,
            fingerprint: self.golden(rules).map(|golden| golden.summary.fingerprint),
            members: scenario.sweep.members(),
            settled_at: settled.and_then(|ticks| ticks.into_iter().max()),
            platforms: self.batch.platforms.clone(),
        });
    }
}

impl Lab<'_> {
    /// Plays scenarios on all cores.
    pub fn study(&self, scenarios: &[Arc<Scenario>], extras: &Extras) -> Result<Vec<Study>> {
        // Built here, so that no worker sits waiting for it.
        self.probed()?;
        self.study_on(scenarios, NewCases::Differ, |first| {
            self.sides(first, extras)
        })
    }

    /// As [`Self::study`], on the sides that `sides` gives for the first case of each batch.
    pub fn study_on(
        &self,
        scenarios: &[Arc<Scenario>],
        new_cases: NewCases,
        sides: impl Fn(&Case) -> Result<Vec<Side>> + Sync,
    ) -> Result<Vec<Study>> {
        self.progress.begin(scenarios.len() as u64);
        let baseline = Side::plain(&self.baseline);
        let study = |scenario: &Arc<Scenario>| {
            let study = Study::new(scenario, &baseline, &sides, new_cases, &self.limits)?;
            self.progress
                .advance(1, &format!("played {}", scenario.title()));
            Ok(study)
        };
        scenarios.par_iter().with_max_len(1).map(study).collect()
    }

    pub fn report(&self, studies: &[Study], outcome: &mut Outcome) -> Result<()> {
        let baseline = Side::plain(&self.baseline);
        let context = |study: &Study| self.context(&baseline, study.scenario.simulation());
        studies
            .iter()
            .try_for_each(|study| study.report(context(study), outcome))
    }
}

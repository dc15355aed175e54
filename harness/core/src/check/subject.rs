//! Carrying out the comparisons of one subject.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use driftless::protocol::Capability;

use super::batch::{Batch, batches};
use super::{Checker, blocked};
use crate::compare;
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::run::{End, Ended};
use crate::model::scenario::{Case, Scenario};
use crate::passes::states;
use crate::passes::tally::Tally;
use crate::passes::tries::Effort;
use crate::passes::{digests, observed};
use crate::plan::comparison::{Comparison, Conclusion, GapKind, Portion, Reason, Subject};
use crate::run::Side;
use crate::verdict::results::{GeneratedCases, PlayedScenario, Results};

/// If fewer than one generated case in so many is accepted, nothing has been searched.
pub const MAX_TRIES_PER_CASE: u64 = 20;

impl Checker<'_> {
    /// Plays the subject's cases on every side that is pending, until a batch shows a fault.
    pub fn play(&self, planned: &[Comparison], effort: Effort) -> Result<Batch> {
        let mut all = Batch::default();
        let mut rest = batches(planned[0].subject.cases()).peekable();
        while let Some(cases) = rest.next_if(|_| all.suspects.is_empty()) {
            all.absorb(self.play_batch(planned, &cases, effort)?);
        }
        if rest.peek().is_some() {
            all.tallies
                .iter_mut()
                .for_each(|tally| tally.unreached += 1);
        }
        Ok(all)
    }

    /// Plays these cases in place of the subject's own.
    pub fn play_batch(
        &self,
        planned: &[Comparison],
        cases: &[Case],
        effort: Effort,
    ) -> Result<Batch> {
        let baseline = self.baseline(&planned[0].baseline)?;
        let mut played = digests::baseline(&baseline, cases)?;
        // A runtime learns only from the shim's stand-ins whether there is a choice to vary.
        let is_runtime = baseline
            .adapter()
            .is_some_and(|it| it.has(Capability::Runtime));
        let observes =
            |mode: Mode| mode.row().needs_observing || is_runtime && mode == Mode::Varied;
        if (planned.iter()).any(|it| it.is_pending() && observes(it.other.mode)) {
            observed::add_uses(&baseline, &mut played)?;
        }
        if (planned.iter()).any(|it| it.is_pending() && it.other.mode == Mode::Environment) {
            observed::add_ways(&baseline, &mut played[0])?;
        }
        let (mut sides, mut unplayed) = (Vec::<Side>::new(), Vec::new());
        for comparison in planned.iter().filter(|it| it.is_pending()) {
            match self.sides(comparison, &played, effort) {
                Ok(none) if none.is_empty() && comparison.other.mode.is_self_check() => {
                    unplayed.push(Tally::unused(comparison.other.clone()))
                }
                Ok(_) if sides.iter().any(|side| side.run() == comparison.other) => {}
                Ok(more) => sides.extend(more),
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => unplayed.push(Tally::failed(comparison.other.clone(), error)),
            }
        }
        let environment = sides.iter().find(|it| it.mode() == Mode::Environment);
        let unvaried = environment.map(|it| self.unvaried(it.run(), &played));
        let mut batch = Batch::compare(&baseline, played, &sides, cases)?;
        if let Some(tally) = unvaried.transpose()? {
            batch.add_tally(tally, Tally::add_try);
        }
        batch.tallies.extend(unplayed);
        if batch.suspects.is_empty() && batch.cases.iter().all(|case| case.never_changed) {
            self.require_values(&baseline, &cases[0])?;
        }
        Ok(batch)
    }

    /// What the state does not show, apart from what is a dependency's own business.
    fn unshown<'b>(&self, batch: &'b Batch) -> BTreeSet<&'b str> {
        let foreign = LazyCell::new(|| {
            // If it is not known which packages are the user's, nothing is excused.
            let linked = self.workspace.language.linked();
            linked.map_or(Vec::new(), |it| it.foreign)
        });
        let is_foreign = |package: &String| {
            let mut names = foreign.iter().map(|it| it.replace('-', "_"));
            names.any(|it| it == *package)
        };
        let all = batch.unshown.iter();
        all.filter(|(_, package)| !package.as_ref().is_some_and(is_foreign))
            .map(|(message, _)| message.as_str())
            .collect()
    }

    /// Ends each comparison, and diagnoses those that diverged.
    pub fn explain(&self, planned: &[Comparison], batch: &Batch) -> Result<Results> {
        let subject = &planned[0].subject;
        let baseline = self.baseline(&planned[0].baseline)?;
        let context = self.context(&baseline, subject.simulation().unwrap_or_default());
        let mut results = self.conclude(planned, batch)?;
        results.findings = batch.findings(self.diagnose, context)?;
        let unshown = self.unshown(batch).into_iter().map(|message| {
            let message = format!("{}: {message}", subject.simulation().unwrap_or_default());
            Comparison::absent(Reason::gap(GapKind::UnshownState, message))
        });
        results.comparisons.extend(unshown);
        results.times.push((subject.title(), batch.took));
        let rejection = if let Subject::Scenario(scenario) = subject {
            results = self.compare_goldens(scenario, batch, results)?;
            self.rejection(scenario, batch)
        } else {
            let mut generated = GeneratedCases::new(subject);
            batch.count(subject.cases(), &mut generated);
            let rejection = too_few_accepted(&generated, batch.first_rejection().map(|it| it.1));
            results.generated.push(generated);
            rejection
        };
        let Some(error) = rejection.or_else(|| idle(subject, batch)) else {
            return Ok(results);
        };
        if let Subject::Listed {
            portion: Portion::Shard,
            ..
        } = subject
        {
            // A shard has only some of the cases, and the others may be accepted.
            for comparison in results.comparisons.iter_mut().filter(|it| it.is_pending()) {
                comparison.conclusion = Conclusion::NotRun(Reason::Excused(error.to_string()));
            }
        } else if batch.suspects.is_empty() {
            // Sides that agree only in rejecting the cases have shown nothing.
            for comparison in &mut results.comparisons {
                if comparison.agreement().is_some() {
                    comparison.conclusion = Conclusion::NotRun(Reason::Unfinished);
                }
            }
            results.comparisons = blocked(&results.comparisons, &error);
        }
        Ok(results)
    }

    /// The planned comparisons as the batch has ended them, with no diagnosis. Those with a golden
    /// stay pending.
    pub fn conclude(&self, planned: &[Comparison], batch: &Batch) -> Result<Results> {
        let mut results = conclusions(planned, batch);
        let simulation = planned[0].subject.simulation().unwrap_or_default();
        for tally in &batch.tallies {
            results.notes.extend(tally.refusal_note(simulation));
            results
                .comparisons
                .extend(self.missing_files(simulation, tally));
        }
        if let Subject::Scenario(scenario) = &planned[0].subject {
            let baseline = self.baseline(&planned[0].baseline)?;
            let settled: Option<Vec<u64>> = batch
                .cases
                .iter()
                .map(|case| case.summary.as_ref().and(case.settled_at))
                .collect();
            results.scenarios.push(PlayedScenario {
                scenario: Arc::clone(scenario),
                golden: batch.golden(
                    scenario,
                    self.context(&baseline, scenario.simulation()).rules,
                ),
                settled_at: settled.and_then(|ticks| ticks.into_iter().max()),
            });
        }
        Ok(results)
    }

    /// A scenario that every side rejects is bad input.
    fn rejection(&self, scenario: &Scenario, batch: &Batch) -> Option<Error> {
        let (member, ended) = batch.first_rejection()?;
        let End::Rejected(path, message) = &ended.end else {
            return None;
        };
        Some(scenario.rejection(&self.workspace.root, member, ended.tick, path, message))
    }

    /// Refuses a state that holds no value. Any two runs agree on a state such as `()`.
    fn require_values(&self, baseline: &Side, case: &Case) -> Result<()> {
        match states::at(baseline, case, 0)? {
            Some(state) if !compare::has_values(&state) => Err(Error::Unable(format!(
                "the state of {} holds no value, so there is nothing to compare; return the game's state from `state`",
                case.script.simulation
            ))),
            _ => Ok(()),
        }
    }
}

/// Sides that agree on a game that never began have shown nothing.
fn idle(subject: &Subject, batch: &Batch) -> Option<Error> {
    let why = batch.cases.first()?.idle.as_ref()?;
    let is_idle = batch.cases.iter().all(|case| case.idle.is_some());
    is_idle.then(|| Error::Unable(format!("nothing plays in {}: {why}", subject.title())))
}

fn conclusions(planned: &[Comparison], batch: &Batch) -> Results {
    let Comparison {
        subject, baseline, ..
    } = &planned[0];
    let title = subject.title();
    let mut comparisons = planned.to_vec();
    for comparison in comparisons.iter_mut().filter(|it| it.is_pending()) {
        if let Some(tally) = batch.tally(&comparison.other) {
            comparison.conclusion = tally.conclusion(&title);
        }
    }
    // Looking into a fault can move its tick, or show it on a run that had agreed by luck.
    let mut faults: Vec<_> = batch.faults().collect();
    faults.sort_by_key(|fault| std::cmp::Reverse(fault.tick));
    for fault in faults {
        let runs = fault.runs().into_iter().map(|run| (run, fault.tick));
        for (run, tick) in runs.chain(fault.also.iter().cloned()) {
            let diverged = Conclusion::Diverged { tick };
            match comparisons.iter_mut().find(|it| it.other == run) {
                Some(comparison) => comparison.conclusion = diverged,
                None => comparisons.push(Comparison::new(subject, baseline, run).ended(diverged)),
            }
        }
    }
    for it in comparisons
        .iter()
        .filter(|it| it.other.mode != Mode::Golden)
    {
        let (other, conclusion) = (&it.other, &it.conclusion);
        tracing::debug!(subject = title, %baseline, %other, ?conclusion, "compared");
    }
    let layout = batch
        .tallies
        .iter()
        .any(|tally| tally.changed_layout && tally.run.saved_by.is_none())
        .then(|| {
            let name = subject.simulation().unwrap_or_default();
            format!("the state of {name} has changed its layout, with every old field kept")
        });
    let partly_played = batch.tallies.iter().filter(|tally| tally.same() > 0);
    let unplayable = partly_played.flat_map(|tally| tally.unplayable_notes(&title));
    Results {
        notes: layout.into_iter().chain(unplayable).collect(),
        ..comparisons.into()
    }
}

/// The error for generated cases that were nearly all rejected.
pub fn too_few_accepted(generated: &GeneratedCases, first: Option<&Ended>) -> Option<Error> {
    let GeneratedCases {
        simulation,
        cases,
        rejected,
        ..
    } = generated;
    if cases > rejected && (cases - rejected) * MAX_TRIES_PER_CASE >= *cases {
        return None;
    }
    let reason = match first.map(|ended| &ended.end) {
        Some(End::Rejected(_, message)) => format!(" (first with: {message})"),
        _ => String::new(),
    };
    Some(Error::Unable(format!(
        "{simulation} rejected {rejected} of {cases} generated cases{reason}; \
         give it strategies for what it accepts, or a scenario to learn from"
    )))
}

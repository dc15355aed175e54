//! The plan stage: from what was asked for, and what is at hand, to a list of comparisons.
//! It starts no process and reads no file.

pub mod comparison;
mod self_checks;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;

use driftless::protocol::Offer;

pub use self::self_checks::SelfChecks;
use crate::error::Error;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::model::scenario::Origin;
use crate::plan::comparison::{Comparison, Conclusion, Reason, Subject};

/// All that decides which comparisons a command owes.
#[derive(Clone, Debug)]
pub struct Planner {
    /// What every other side is compared with.
    pub baseline: Run,
    /// The baseline's simulations.
    pub offers: Vec<Offer>,
    /// Whether the baseline is linked with system maths.
    pub calls_maths: bool,
    /// The modes that the baseline cannot be played in, for its system or its library.
    pub unsupported: Vec<Mode>,
    pub self_checks: SelfChecks,
    /// The other platforms, by name.
    pub platforms: Vec<(String, Presence)>,
    pub revisions: Vec<OldRevision>,
    /// Whether scenarios are compared with the working tree's goldens.
    pub goldens: bool,
}

/// Whether a side can take part.
#[derive(Clone, Debug)]
pub enum Presence {
    Built,
    /// Bundles hold its runs of the cases with these hashes.
    Recorded(Arc<HashSet<String>>),
    Absent(Reason),
}

#[derive(Clone, Debug)]
pub struct OldRevision {
    pub label: String,
    /// The simulations that it must play as the baseline does.
    pub simulations: Vec<String>,
    /// Why it cannot play, if it cannot.
    pub absence: Option<Reason>,
    /// The hashes of the scenarios that must also match its goldens.
    pub pinned: HashSet<String>,
    /// The simulations whose saves the baseline must continue as it does.
    pub savers: Vec<String>,
}

/// The other side of a comparison.
struct Other {
    run: Run,
    /// Why it has not run. [`Reason::Unfinished`] means that it is still to be played.
    reason: Reason,
}

impl Other {
    fn pending(run: Run) -> Self {
        Self::unless(run, None)
    }

    fn unless(run: Run, obstacle: Option<Reason>) -> Self {
        let reason = obstacle.unwrap_or(Reason::Unfinished);
        Self { run, reason }
    }
}

impl Planner {
    /// The comparisons of each subject stand together. One that cannot be made says why already.
    pub fn plan(&self, subjects: &[Subject]) -> Vec<Comparison> {
        let shortfalls: Vec<_> = (self.platforms.iter())
            .map(|(name, presence)| presence.shortfall(name, subjects))
            .collect();
        let mut plan = Vec::new();
        for subject in subjects {
            let platforms = self.platforms.iter().zip(&shortfalls);
            let platforms = platforms.filter_map(|((name, presence), shortfall)| {
                let obstacle = match presence {
                    Presence::Built => None,
                    Presence::Absent(reason) => Some(reason.clone()),
                    // A search makes its cases after the bundles were recorded.
                    Presence::Recorded(_) if matches!(subject, Subject::Search { .. }) => {
                        return None;
                    }
                    Presence::Recorded(_) => shortfall.clone().filter(|_| presence.lacks(subject)),
                };
                Some(Other::unless(Run::plain(name), obstacle))
            });
            let others = platforms
                .chain(self.self_checks(subject, subjects))
                .chain(self.revisions(subject))
                .chain(self.players(subject))
                .chain(self.golden(subject));
            plan.extend(others.map(|Other { run, reason }| {
                Comparison::new(subject, &self.baseline, run).ended(Conclusion::NotRun(reason))
            }));
        }
        plan
    }

    /// The same baseline, with nothing to compare it with yet.
    pub fn alone(&self) -> Self {
        Self {
            self_checks: SelfChecks::None,
            platforms: Vec::new(),
            revisions: Vec::new(),
            goldens: false,
            ..self.clone()
        }
    }

    fn revisions(&self, subject: &Subject) -> Vec<Other> {
        let is_in = |names: &[String]| names.iter().any(|it| Some(&**it) == subject.simulation());
        let mut others = Vec::new();
        for old in self.revisions.iter().filter(|it| is_in(&it.simulations)) {
            let run = Run::of_revision(&old.label);
            others.push(Other::unless(run.clone(), old.absence.clone()));
            if old.absence.is_none() && is_in(&old.savers) {
                others.push(Other::pending(self.baseline.resumed_from(&old.label)));
            }
            if matches!(subject, Subject::Scenario(it) if old.pinned.contains(&it.hash())) {
                others.push(Other::pending(run.in_mode(Mode::Golden)));
            }
        }
        others
    }

    /// The sessions that have digests, and were played under the baseline's rules.
    fn players(&self, subject: &Subject) -> Vec<Other> {
        let Subject::Scenario(scenario) = subject else {
            return Vec::new();
        };
        let has_our_rules = self
            .offers
            .iter()
            .any(|it| it.name == scenario.simulation() && Some(it.rules) == scenario.rules);
        let witnesses = scenario
            .witnesses
            .iter()
            .filter(|it| has_our_rules && !it.digests.0.is_empty());
        witnesses.map(|it| Other::pending(it.run())).collect()
    }

    fn golden(&self, subject: &Subject) -> Option<Other> {
        let has_golden =
            matches!(subject, Subject::Scenario(it) if matches!(it.origin, Origin::Pinned(_)));
        (self.goldens && has_golden).then(|| Other::pending(self.baseline.in_mode(Mode::Golden)))
    }
}

/// Each of `runs` with each later one, and their places. Players have no baseline, since any of them
/// may lack the ticks at which two others differ.
pub fn every_pair(subject: &Subject, runs: &[Run]) -> Vec<([usize; 2], Comparison)> {
    let pairs = (0..runs.len()).flat_map(|a| (a + 1..runs.len()).map(move |b| [a, b]));
    let planned = |[a, b]: [usize; 2]| Comparison::new(subject, &runs[a], runs[b].clone());
    pairs.map(|places| (places, planned(places))).collect()
}

impl OldRevision {
    /// A revision that can play, and whose goldens and saves are not compared.
    pub fn new(label: &str, simulations: Vec<String>) -> Self {
        Self {
            label: label.to_owned(),
            simulations,
            absence: None,
            pinned: HashSet::new(),
            savers: Vec::new(),
        }
    }
}

impl Presence {
    /// Whether this is a recorded platform whose bundles miss a case of the subject.
    pub fn lacks(&self, subject: &Subject) -> bool {
        let Self::Recorded(hashes) = self else {
            return false;
        };
        subject.cases().any(|case| !hashes.contains(&case.hash()))
    }

    /// One reason for all that a recorded platform lacks, so that it is reported once.
    pub fn shortfall(&self, name: &str, subjects: &[Subject]) -> Option<Reason> {
        let lacking = subjects.iter().filter(|subject| self.lacks(subject));
        let titles = Vec::from_iter(lacking.map(Subject::title)).join(", ");
        let message = format!("no bundle has {name}'s runs of {titles}; is a shard missing?");
        (!titles.is_empty()).then_some(Reason::Blocked(Error::Unable(message)))
    }
}

/// The parts of a plan that share a subject and a baseline.
pub fn by_subject(plan: &[Comparison]) -> impl Iterator<Item = &[Comparison]> {
    plan.chunk_by(|a, b| a.subject.id() == b.subject.id() && a.baseline == b.baseline)
}

/// The comparisons, with this error as the reason of those that are still pending.
pub fn blocked(planned: &[Comparison], error: &Error) -> Vec<Comparison> {
    let end = |comparison: &Comparison| match comparison.is_pending() {
        true => comparison
            .clone()
            .ended(Conclusion::NotRun(Reason::Blocked(error.clone()))),
        false => comparison.clone(),
    };
    planned.iter().map(end).collect()
}

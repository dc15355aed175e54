//! The comparisons by subject and platform. Every report takes its colours from here.

use std::collections::HashMap;
use std::fmt;

use driftless_core::model::finding::Finding;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;
use driftless_core::plan::comparison::{Comparison, Conclusion, Reason, Subject};
use driftless_core::verdict::Task;
use driftless_core::verdict::results::{PlatformEntry, Status};

use super::outcome::Outcome;

pub(super) struct Row {
    pub(super) simulation: String,
    pub(super) title: String,
    /// One for each of the outcome's platforms.
    pub(super) cells: Vec<Cell>,
    /// One for each of the outcome's other revisions.
    pub(super) revisions: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    /// Compared with the baseline at every tick, and equal. Only this is ever green.
    Same,
    /// It differs only as the settings accept.
    Accepted,
    /// What the other platforms were compared with.
    Baseline,
    /// Compared with no other platform yet.
    Recorded,
    /// With the finding that explains it, by its place among the outcome's.
    Diverged {
        finding: Option<usize>,
        tick: u64,
    },
    /// Played, but a fault elsewhere cut the comparison short or took its meaning.
    Undecided,
    NotPlayed(Status),
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => f.write_str("same"),
            Self::Accepted => f.write_str("accepted"),
            Self::Baseline => f.write_str("baseline"),
            Self::Recorded => f.write_str("recorded"),
            Self::Diverged { tick, .. } => write!(f, "tick {tick}"),
            Self::Undecided => f.write_str("undecided"),
            Self::NotPlayed(Status::Ran | Status::Ready) => f.write_str("not played"),
            Self::NotPlayed(status) => status.fmt(f),
        }
    }
}

/// Each run that a finding names, with the tick at which it diverges.
pub(super) fn divergences(finding: &Finding) -> impl Iterator<Item = (&Run, u64)> {
    let runs = finding.runs.iter().map(|run| (run, finding.tick));
    runs.chain(finding.also.iter().map(|(run, tick)| (run, *tick)))
}

/// A row for each scenario, and for each simulation's generated cases.
pub(super) fn rows(outcome: &Outcome<'_>) -> Vec<Row> {
    if !outcome.task.has_summary() {
        return Vec::new();
    }
    let (mut order, mut by_subject) = (Vec::new(), HashMap::<_, Vec<&Comparison>>::new());
    for comparison in outcome.comparisons {
        let own = by_subject.entry(comparison.subject.id()).or_default();
        order.extend(own.is_empty().then_some(&comparison.subject));
        own.push(comparison);
    }
    let row = |subject: &Subject| {
        let cell = |platform| cell(outcome, &by_subject[&subject.id()], platform);
        Some(Row {
            simulation: subject.simulation()?.to_owned(),
            title: subject.title(),
            cells: outcome.platforms.iter().map(cell).collect(),
            revisions: outcome
                .revisions
                .iter()
                .map(|it| revision_cell(outcome, &by_subject[&subject.id()], it))
                .collect(),
        })
    };
    order.into_iter().filter_map(row).collect()
}

/// From the comparisons of one subject.
fn cell(outcome: &Outcome<'_>, all: &[&Comparison], platform: &PlatformEntry) -> Cell {
    let own = || all.iter().filter(|it| it.other.platform == platform.name);
    let diverged = own().filter_map(|it| match it.conclusion {
        Conclusion::Diverged { tick } => Some((tick, it)),
        _ => None,
    });
    if let Some((tick, comparison)) = diverged.min_by_key(|(tick, _)| *tick) {
        return Cell::Diverged {
            finding: finding(&outcome.findings, comparison),
            tick,
        };
    }
    let mut as_baseline = all
        .iter()
        .filter(|it| it.baseline.platform == platform.name && !it.is_recorded)
        .peekable();
    if as_baseline.peek().is_some() {
        return match (as_baseline.any(|it| it.has_run()), outcome.task) {
            (false, _) => Cell::Undecided,
            (true, Task::Record) => Cell::Recorded,
            (true, _) => Cell::Baseline,
        };
    }
    // Agreeing with a baseline that fails or does not repeat means nothing.
    let is_shaky = all.iter().any(|it| {
        it.has_diverged()
            && [Mode::Plain, Mode::Repeated]
                .iter()
                .any(|&mode| it.other == it.baseline.in_mode(mode))
    });
    let plain: Vec<_> = own()
        .filter(|it| it.other == Run::plain(&platform.name) && !it.is_recorded)
        .collect();
    match plain.iter().find_map(|it| it.reason()) {
        Some(Reason::Failed(_)) => Cell::NotPlayed(Status::Failed),
        Some(Reason::Unfinished) => Cell::Undecided,
        None if !plain.is_empty() && is_shaky => Cell::Undecided,
        None if plain.iter().any(|it| it.agreement().is_none()) => Cell::Accepted,
        None if !plain.is_empty() => Cell::Same,
        _ => Cell::NotPlayed(platform.status),
    }
}

fn revision_cell(outcome: &Outcome<'_>, all: &[&Comparison], label: &str) -> Cell {
    let Some(comparison) = all.iter().find(|it| it.other == Run::of_revision(label)) else {
        return Cell::NotPlayed(Status::Ready);
    };
    match comparison.conclusion {
        Conclusion::Diverged { tick } => Cell::Diverged {
            finding: finding(&outcome.findings, comparison),
            tick,
        },
        Conclusion::NotRun(Reason::Unfinished) => Cell::Undecided,
        _ if comparison.agreement().is_some() => Cell::Same,
        _ if comparison.has_run() => Cell::Accepted,
        _ => Cell::NotPlayed(Status::Ready),
    }
}

/// The finding of that scenario and run, or else of that run: shrinking gives a case another name.
fn finding(findings: &[Finding], comparison: &Comparison) -> Option<usize> {
    let Comparison { subject, other, .. } = comparison;
    let fit = |finding: &Finding| {
        let has_name = matches!(subject, Subject::Scenario(scenario) if scenario.name == finding.name)
            || finding.also_in.iter().any(|it| it.0 == subject.title());
        let has_run = divergences(finding).any(|(run, _)| run == other)
            || finding.baseline.as_ref() == Some(other);
        (has_name, has_run)
    };
    let own = findings
        .iter()
        .enumerate()
        .filter(|(_, it)| subject.simulation() == Some(&it.simulation));
    own.rev()
        .max_by_key(|(_, finding)| fit(finding))
        .map(|(index, _)| index)
}

//! What is known of each scenario on each platform. Every report takes its colours from here.

use std::fmt;

use crate::model::finding::Finding;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::report::outcome::{Outcome, PlatformEntry, ScenarioEntry, Status, Task};

pub(super) struct Row {
    pub(super) simulation: String,
    pub(super) title: String,
    /// One for each of the outcome's platforms.
    pub(super) cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    /// Compared with the baseline at every tick, and equal. Only this is ever green.
    Same,
    /// What the other platforms were compared with.
    Baseline,
    /// Compared with no other platform yet.
    Recorded,
    /// The earliest finding, by its place among the outcome's.
    Parts {
        finding: usize,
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
            Self::Baseline => f.write_str("baseline"),
            Self::Recorded => f.write_str("recorded"),
            Self::Parts { tick, .. } => write!(f, "tick {tick}"),
            Self::Undecided => f.write_str("undecided"),
            Self::NotPlayed(Status::Ran | Status::Ready) => f.write_str("not played"),
            Self::NotPlayed(status) => status.fmt(f),
        }
    }
}

/// Each run that a finding names, with the tick at which it parts.
pub(super) fn divergences(finding: &Finding) -> impl Iterator<Item = (&Run, u64)> {
    let runs = finding.runs.iter().map(|run| (run, finding.tick));
    runs.chain(finding.also.iter().map(|(run, tick)| (run, *tick)))
}

/// A row for each scenario, and for each generated case that has a finding.
pub(super) fn rows(outcome: &Outcome) -> Vec<Row> {
    if !outcome.task.has_verdict() {
        return Vec::new();
    }
    let mut rows: Vec<_> = (outcome.scenarios.iter())
        .map(|entry| row(outcome, &entry.simulation, &entry.name, Some(entry)))
        .collect();
    for finding in &outcome.findings {
        let row = row(outcome, &finding.simulation, &finding.name, None);
        if !rows.iter().any(|other| other.title == row.title) {
            rows.push(row);
        }
    }
    rows
}

fn row(outcome: &Outcome, simulation: &str, name: &str, entry: Option<&ScenarioEntry>) -> Row {
    let findings = outcome.findings.iter().enumerate();
    let parted: Vec<_> = findings
        .filter(|(_, finding)| finding.simulation == simulation && finding.name == name)
        .flat_map(|(index, finding)| {
            divergences(finding).map(move |(run, tick)| (run, tick, index))
        })
        .collect();
    let played = entry.map_or(&[][..], |entry| &entry.platforms);
    let is_baseline = |platform: &String| played.first() == Some(platform);
    let shaky_baseline = parted.iter().any(|(run, ..)| {
        is_baseline(&run.platform) && matches!(run.mode, Mode::Plain | Mode::Repeated)
    });
    // A sweep lists each fault once, so it may also show on a platform that no finding names.
    let is_whole = |entry: &ScenarioEntry| {
        entry.fingerprint.is_some() && (entry.members == 1 || parted.is_empty())
    };
    // A finding under another name may have been shrunk from this scenario.
    let has_offspring = outcome.findings.iter().any(|finding| {
        finding.simulation == simulation
            && !outcome.scenarios.iter().any(|it| it.name == finding.name)
    });
    let is_decided = entry.is_some_and(is_whole) && !shaky_baseline && !has_offspring;
    let cell = |PlatformEntry { name, status, .. }: &PlatformEntry| {
        let own = parted.iter().filter(|(run, ..)| run.platform == *name);
        match own.min_by_key(|(_, tick, _)| tick) {
            Some(&(_, tick, finding)) => Cell::Parts { finding, tick },
            None if *status != Status::Ran => Cell::NotPlayed(*status),
            None if entry.is_some() && !played.contains(name) => Cell::NotPlayed(*status),
            None if !is_decided => Cell::Undecided,
            None if outcome.task == Task::Record => Cell::Recorded,
            None if is_baseline(name) => Cell::Baseline,
            None => Cell::Same,
        }
    };
    Row {
        simulation: simulation.to_owned(),
        title: crate::model::scenario::title(simulation, name),
        cells: outcome.platforms.iter().map(cell).collect(),
    }
}

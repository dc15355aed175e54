//! What a command returns: its comparisons as they ended, and what it learned on the way.
//! It holds no verdict. `report` works that out.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::error::Error;
use crate::model::display_as_json;
use crate::model::finding::Finding;
use crate::model::golden::Golden;
use crate::model::scenario::Scenario;
use crate::plan::comparison::{Comparison, Conclusion, Reason, Subject};

#[derive(Clone, Debug, Default)]
pub struct Results {
    pub comparisons: Vec<Comparison>,
    /// What the comparisons that diverged have shown.
    pub findings: Vec<Finding>,
    pub refusals: Vec<String>,
    /// Errors that belong to no one comparison.
    pub errors: Vec<Error>,
    pub notes: Vec<String>,
    pub platforms: Vec<PlatformEntry>,
    pub scenarios: Vec<PlayedScenario>,
    pub generated: Vec<GeneratedCases>,
    pub changes: Vec<FileChange>,
    pub release_notes: Vec<RulesChange>,
    /// The changes that are unproven, with the likeliest rules first.
    pub unreached: Vec<ChangedLine>,
    pub exercised: Vec<ChangedLine>,
    pub coverage: Vec<FileCoverage>,
    /// For each simulation, the paths of what play changes and keeps, and the state does not show.
    pub hidden: BTreeMap<String, Vec<String>>,
    /// How long each subject took to play on all its sides, by its title.
    pub times: Vec<(String, Duration)>,
    pub replay: Option<Replay>,
    /// What a command yields for a script to read: a share code, or a job matrix.
    pub output: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlatformEntry {
    pub name: String,
    pub status: Status,
    pub target: Option<String>,
    pub compiler: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It can play. Only a comparison that it took part in makes that `Ran`.
    Ready,
    Ran,
    Missing,
    Elsewhere,
    Failed,
}

display_as_json!(Status);

/// A scenario as the baseline played it.
#[derive(Clone, Debug)]
pub struct PlayedScenario {
    pub scenario: Arc<Scenario>,
    /// There is none unless every case reached its last tick.
    pub golden: Option<Golden>,
    /// The last tick at which the state changed, if that was early.
    pub settled_at: Option<u64>,
}

/// How many generated cases of one simulation were played.
#[derive(Clone, Debug, Serialize)]
pub struct GeneratedCases {
    #[serde(skip)]
    pub subject: Subject,
    pub simulation: String,
    /// A string, since JSON readers round large numbers. Cases from a file have none.
    pub seed: Option<String>,
    pub strategies: bool,
    /// How many were tried on `host` to choose `cases`, which every side played.
    pub explored: u64,
    pub cases: u64,
    pub rejected: u64,
    pub ticks: u64,
    pub inputs: u64,
    /// None for cases from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<Depth>,
}

/// How far a search got into the game.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Depth {
    /// How often the engine accepted a tick's inputs while exploring, and how often it refused them.
    pub accepted: u64,
    pub refused: u64,
    /// Of any one compared case.
    pub most_inputs: u64,
    pub most_ticks: u64,
    /// Both are 0 in a blind search.
    pub lines: u64,
    pub lines_reached: u64,
}

/// A change since the release, and what the compared cases have shown of it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ChangedLine {
    pub file: String,
    /// 0 for a file that is no code.
    pub line: u32,
    pub function: String,
    pub code: String,
    /// The release that has this code, if the working tree has lost it.
    pub removed_from: Option<String>,
    /// Stays the same for as long as the change does.
    pub id: String,
    /// At least so many ran it.
    pub cases: u64,
    /// Why it is unproven, if it is.
    pub lacks: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileCoverage {
    pub file: String,
    pub functions: Vec<FunctionCoverage>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionCoverage {
    pub name: String,
    pub line: u32,
    pub calls: u64,
    /// Each line of code, and how often it ran.
    pub lines: Vec<(u32, u64)>,
}

/// A file that was written or removed.
#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub file: String,
    pub what: String,
}

/// What a raised rules version changes.
#[derive(Clone, Debug, Serialize)]
pub struct RulesChange {
    pub simulation: String,
    pub base: String,
    pub from: u32,
    pub to: u32,
    pub changed: Vec<ChangedScenario>,
    pub unchanged: Vec<String>,
}

/// Where a scenario first differs under the new rules. In JSON it is an array of the three.
#[derive(Clone, Debug)]
pub struct ChangedScenario {
    pub title: String,
    pub tick: u64,
    pub fields: Vec<String>,
}

impl Serialize for ChangedScenario {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.title, self.tick, &self.fields).serialize(serializer)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Replay {
    pub rules: u32,
    /// The rules of a recording that was played on others.
    pub migrated_from: Option<u32>,
    pub tick: u64,
    pub state: serde_json::Value,
    /// Each change of a followed field: the tick, the path and the new value.
    pub followed: Vec<(u64, String, String)>,
}

impl Results {
    pub fn note(note: impl Into<String>) -> Self {
        Self {
            notes: vec![note.into()],
            ..Self::default()
        }
    }

    pub fn refusal(refusal: impl Into<String>) -> Self {
        Self {
            refusals: vec![refusal.into()],
            ..Self::default()
        }
    }

    /// Says that a file was written, and what there is to know about it.
    pub fn change(file: impl Display, what: impl Into<String>) -> Self {
        let (file, what) = (file.to_string(), what.into());
        vec![FileChange { file, what }].into()
    }

    pub fn output(output: String) -> Self {
        Self {
            output: Some(output),
            ..Self::default()
        }
    }

    /// Appends `later` to these results.
    #[must_use]
    pub fn and(mut self, later: impl Into<Self>) -> Self {
        let later = later.into();
        self.comparisons.extend(later.comparisons);
        self.findings.extend(later.findings);
        self.refusals.extend(later.refusals);
        self.errors.extend(later.errors);
        self.notes.extend(later.notes);

        self.platforms.extend(later.platforms);
        self.scenarios.extend(later.scenarios);
        self.generated.extend(later.generated);
        self.changes.extend(later.changes);
        self.release_notes.extend(later.release_notes);
        self.unreached.extend(later.unreached);
        self.exercised.extend(later.exercised);
        self.coverage.extend(later.coverage);
        self.hidden.extend(later.hidden);
        self.times.extend(later.times);
        self.replay = later.replay.or(self.replay);
        self.output = later.output.or(self.output);
        self
    }

    /// Gives another reason to the comparisons that an error stopped, where `reason` has one.
    #[must_use]
    pub fn reconsidered(mut self, reason: impl Fn(&Comparison, &Error) -> Option<Reason>) -> Self {
        for comparison in &mut self.comparisons {
            if let Some(Reason::Failed(error) | Reason::Blocked(error)) = comparison.reason()
                && let Some(reason) = reason(comparison, error)
            {
                comparison.conclusion = Conclusion::NotRun(reason);
            }
        }
        self
    }

    /// Adds a finding that came by another route, unless its scenario has that fault already.
    pub fn add_finding(&mut self, new: Finding) {
        let is_same = |old: &&mut Finding| {
            old.title() == new.title() && old.signature().is_same_fault(&new.signature())
        };
        match self.findings.iter_mut().find(is_same) {
            Some(old) => {
                let others = new.runs.iter().filter(|run| !old.runs.contains(run));
                let others = others.map(|run| (run.clone(), new.tick)).chain(new.also);
                let unlisted = Vec::from_iter(others.filter(|it| !old.also.contains(it)));
                old.also.extend(unlisted);
            }
            None => self.findings.push(new),
        }
    }
}

impl From<Error> for Results {
    fn from(error: Error) -> Self {
        Self {
            errors: vec![error],
            ..Self::default()
        }
    }
}

impl From<Vec<Comparison>> for Results {
    fn from(comparisons: Vec<Comparison>) -> Self {
        Self {
            comparisons,
            ..Self::default()
        }
    }
}

impl From<Vec<FileChange>> for Results {
    fn from(changes: Vec<FileChange>) -> Self {
        Self {
            changes,
            ..Self::default()
        }
    }
}

impl FromIterator<Self> for Results {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), Self::and)
    }
}

impl ChangedLine {
    /// As in `src/lib.rs:7 in step`.
    pub fn place(&self) -> String {
        match (self.line, self.function.as_str()) {
            (0, _) => self.file.clone(),
            (line, "") => format!("{}:{line}", self.file),
            (line, function) => format!("{}:{line} in {function}", self.file),
        }
    }

    /// Its code, and where that is if the working tree has lost it.
    pub fn quote(&self) -> String {
        match &self.removed_from {
            Some(label) => format!("{} (only in {label})", self.code),
            None => self.code.clone(),
        }
    }
}

impl PlatformEntry {
    pub fn new(name: &str, status: Status) -> Self {
        Self {
            name: name.to_owned(),
            status,
            target: None,
            compiler: None,
            notes: Vec::new(),
        }
    }
}

impl GeneratedCases {
    pub fn new(subject: &Subject) -> Self {
        Self {
            subject: subject.clone(),
            simulation: subject.simulation().unwrap_or_default().to_owned(),
            seed: None,
            strategies: false,
            explored: 0,
            cases: 0,
            rejected: 0,
            ticks: 0,
            inputs: 0,
            depth: None,
        }
    }
}

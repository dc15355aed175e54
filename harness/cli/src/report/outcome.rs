//! All that a command has to say. As JSON it is the documented format 1.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::model::display_as_json;
use crate::model::finding::Finding;
use crate::model::mode::Mode;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    pub platforms: Vec<PlatformEntry>,
    pub scenarios: Vec<ScenarioEntry>,
    pub findings: Vec<Finding>,
    pub refusals: Vec<String>,
    pub gaps: Vec<Gap>,
    #[serde(serialize_with = "messages")]
    pub errors: Vec<Error>,
    /// The self-checks that ran.
    pub modes: Vec<Mode>,
    /// The other revisions that were played.
    pub revisions: Vec<String>,
    pub generated: Vec<Coverage>,
    pub notes: Vec<String>,
    /// Files that were written or removed.
    pub changes: Vec<FileChange>,
    pub release_notes: Vec<RulesChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// What a command yields for a script to read: a share code, or a job matrix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Whether gaps fail the command, as they do in `gate` and in CI.
    #[serde(skip)]
    pub strict: bool,
    #[serde(skip)]
    pub task: Task,
}

/// What kind of command it was, which decides how a report ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Task {
    /// It owes a verdict and its scope.
    Compare,
    /// As `Compare`, but each platform is held only against itself.
    Record,
    /// It lists platforms.
    List,
    #[default]
    Other,
}

impl Task {
    pub fn has_verdict(self) -> bool {
        matches!(self, Self::Compare | Self::Record)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Conforms,
    Drift,
    Refused,
    Incomplete,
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
    Ran,
    Missing,
    Elsewhere,
    Failed,
    /// Only `platforms` says this, since it runs nothing.
    Ready,
}

#[derive(Clone, Debug, Serialize)]
pub struct ScenarioEntry {
    pub simulation: String,
    pub name: String,
    pub ticks: u64,
    /// There is none if the baseline did not reach the last tick.
    pub fingerprint: Option<String>,
    pub members: usize,
    /// The last tick at which the state changed, if that was early.
    pub settled_at: Option<u64>,
    /// The platforms that played it.
    pub platforms: Vec<String>,
}

/// Something that was not checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    MissingPlatform,
    NoGolden,
    StaleGolden,
    NoScenario,
    UnusedGolden,
}

/// What the generated scenarios of one simulation covered.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub simulation: String,
    /// A string, since JSON readers round large numbers. Cases from a bundle have none.
    pub seed: Option<String>,
    pub strategies: bool,
    pub cases: u64,
    pub rejected: u64,
    pub ticks: u64,
    pub inputs: u64,
}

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
    /// Each scenario's title, its first tick that differs, and the fields there.
    pub changed: Vec<(String, u64, Vec<String>)>,
    pub unchanged: Vec<String>,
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

display_as_json!(Verdict, Status);

fn messages<S: serde::Serializer>(errors: &[Error], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(errors.iter().map(Error::to_string))
}

impl Outcome {
    pub fn gap(&mut self, kind: GapKind, message: String) {
        let gap = Gap { kind, message };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Notes an error that does not stop the other runs. Each is told once.
    pub fn error(&mut self, error: Error) {
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    /// Leaves out a difference from an old revision that another route has found already.
    pub fn add_findings(&mut self, findings: Vec<Finding>) {
        let key = |each: &Finding| {
            (
                each.title(),
                each.tick,
                each.runs.clone(),
                each.fields.clone(),
            )
        };
        for finding in findings {
            if !self
                .findings
                .iter()
                .any(|other| key(other) == key(&finding))
            {
                self.findings.push(finding);
            }
        }
    }

    pub fn add_modes(&mut self, modes: &[Mode]) {
        for mode in modes {
            if !self.modes.contains(mode) {
                self.modes.push(*mode);
            }
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn verdict(&self) -> Verdict {
        if !self.findings.is_empty() {
            Verdict::Drift
        } else if !self.refusals.is_empty() {
            Verdict::Refused
        } else if !self.errors.is_empty() || (self.strict && !self.gaps.is_empty()) {
            Verdict::Incomplete
        } else {
            Verdict::Conforms
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.verdict() {
            Verdict::Conforms => 0,
            Verdict::Drift | Verdict::Refused => 1,
            _ if self.errors.contains(&Error::Interrupted) => 130,
            _ if self
                .errors
                .iter()
                .any(|error| matches!(error, Error::Input(_))) =>
            {
                2
            }
            Verdict::Incomplete => 3,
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

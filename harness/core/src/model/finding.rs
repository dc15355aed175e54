//! Findings, as every report gets them.

use std::fmt::{self, Display};

use driftless::protocol::Place;
use serde::{Deserialize, Serialize};

use super::display_as_json;
use super::mode::Mode;
use super::run::Run;
use super::scenario;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Float,
    Ordering,
    Rng,
    Portability,
    HiddenState,
    Environment,
    Presentation,
    Inputs,
    Rules,
    UndefinedBehaviour,
    Unknown,
    Crash,
    Timeout,
    Invariant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub path: String,
    /// In the baseline.
    pub expected: String,
    /// In the first of the finding's runs.
    pub actual: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// From the workspace root, if it is inside.
    pub file: String,
    pub line: u32,
    pub function: Option<String>,
}

impl From<Place> for Site {
    fn from(place: Place) -> Self {
        Self {
            file: place.file,
            line: place.line,
            function: place.function,
        }
    }
}

/// What a line of a trail does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It uses something whose result is not pinned down, such as the clock or a hash table's
    /// order.
    Source,
    /// The first random draw that differs.
    Draw,
    /// It ran, and it or a constant in it differs from the other revision.
    Change,
    /// From here one run goes where the other does not.
    Branch,
    /// It makes the first value that differs.
    Value,
    /// It reads a value that differed before this tick, or that code outside the workspace made.
    Read,
    /// A restore or a rewind made that value here.
    Restore,
    /// `present` made that value here.
    Present,
    /// A save or a checkpoint reads or changes that value here.
    Save,
    /// A step that was then rewound made that value here.
    Detour,
    /// It changes something from which a restore computes that value, and leaves the value as it was.
    Stale,
    /// Another simulation in the process made that value here.
    Earlier,
    /// `transmit` handles the part of an input that differs here.
    Wire,
    /// It frees the memory that is read later.
    Free,
    /// It is among the first of its tick that only one run gets to.
    Alone,
    /// The difference passes through it.
    Through,
    /// It is the stage of the tick, such as a system, after which the state first differs.
    Stage,
    /// It is a call on the way to the entry before it.
    Caller,
    /// It stores the value that the field ends up with.
    Write,
    /// It makes the call that panics inside std or a dependency.
    Call,
    Panic,
}

/// One line on the way from a fault's origin to its field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrailEntry {
    #[serde(flatten)]
    pub site: Site,
    pub role: Role,
    /// The tick in which it ran. What happens between two steps counts for the first.
    #[serde(default)]
    pub tick: Option<u64>,
    /// The path of the game's value that it is about, unless that is the finding's field.
    #[serde(default)]
    pub value: Option<String>,
    /// The function of std or of a dependency in which it happens.
    pub callee: Option<String>,
    /// The line's text, without its indentation.
    pub source: Option<String>,
}

impl Role {
    /// Whether it only adds to the lines around it, and is the first to be left out.
    pub fn is_aside(self) -> bool {
        matches!(self, Self::Caller | Self::Alone | Self::Through)
    }
}

impl TrailEntry {
    pub fn new(site: Site, role: Role) -> Self {
        Self {
            site,
            role,
            tick: None,
            value: None,
            callee: None,
            source: None,
        }
    }

    #[must_use]
    pub fn about(self, path: &str) -> Self {
        let value = Some(path.to_owned()).filter(|it| !it.is_empty());
        Self { value, ..self }
    }

    pub fn is_on(&self, site: &Site) -> bool {
        (&self.site.file, self.site.line) == (&site.file, site.line)
    }
}

/// A numeric field on both sides, around the first tick that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub path: String,
    /// Each is a tick, the expected value and the actual one. All are finite.
    pub points: Vec<(u64, f64, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub simulation: String,
    pub name: String,
    /// A file that shows the finding, or else a share code that does.
    pub scenario: String,
    /// Which member of a sweep.
    pub member: Option<String>,
    pub tick: u64,
    /// Set when only checkpoints were compared: the first difference is from here to `tick`.
    pub earliest_tick: Option<u64>,
    pub ticks: u64,
    pub cause: Cause,
    /// The causes that the evidence leaves open, if it names none.
    pub candidates: Vec<Cause>,
    pub baseline: Option<Run>,
    pub runs: Vec<Run>,
    /// Runs that differ at another tick or in other fields, for what may be the same reason.
    pub also: Vec<(Run, u64)>,
    /// The other scenarios that show this fault, each with its tick.
    #[serde(default)]
    pub also_in: Vec<(String, u64)>,
    /// The likely origin comes first.
    pub fields: Vec<Field>,
    pub more_fields: usize,
    pub evidence: Vec<String>,
    /// The first of `trail`.
    pub site: Option<Site>,
    /// The likeliest origin first.
    #[serde(default)]
    pub trail: Vec<TrailEntry>,
    /// The paths of the game's own values, outside its state, that differed first.
    #[serde(default)]
    pub hidden: Vec<String>,
    /// Whether an experiment has removed the cause and seen the drift go.
    #[serde(default)]
    pub confirmed: bool,
    /// The inputs given at `tick`.
    #[serde(default)]
    pub inputs: Vec<serde_json::Value>,
    pub help: Option<String>,
    pub repro: String,
    pub share_code: Option<String>,
    pub plot: Option<Plot>,
}

impl Field {
    /// Stands for the fields when only one of two runs rejects the scenario.
    pub fn rejection(expected: String, actual: String) -> Self {
        let path = "(scenario)".to_owned();
        Self {
            path,
            expected,
            actual,
        }
    }
}

impl Cause {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Crash | Self::Timeout | Self::Invariant)
    }
}

display_as_json!(Cause);

impl Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        match &self.function {
            Some(function) => write!(f, ", in {function}"),
            None => Ok(()),
        }
    }
}

impl Finding {
    /// The scenario's title, with the member of its sweep.
    pub fn title(&self) -> String {
        let title = scenario::title(&self.simulation, &self.name);
        match &self.member {
            Some(member) => format!("{title} [{member}]"),
            None => title,
        }
    }

    pub fn shows_in(&self, mode: Mode) -> bool {
        self.runs.iter().any(|run| run.mode == mode)
    }

    /// As in `drift[rng]`.
    pub fn label(&self) -> String {
        let kind = if self.cause.is_failure() {
            "failure"
        } else {
            "drift"
        };
        format!("{kind}[{}]", self.cause)
    }

    /// As in `dungeon/boss differs on i686, wasm at tick 412 of 1200`.
    pub fn headline(&self) -> String {
        let runs = Vec::from_iter(self.runs.iter().map(Run::to_string)).join(", ");
        let baseline = self.baseline.as_ref();
        let is_golden = baseline.is_some_and(|run| run.mode == Mode::Golden);
        let what = match (self.cause, baseline.and_then(|run| run.revision.as_ref())) {
            (Cause::Crash, _) => format!("crashed on {runs}"),
            (Cause::Timeout, _) => format!("hung on {runs}"),
            (Cause::Invariant, _) => format!("broke an invariant on {runs}"),
            (_, Some(revision)) if is_golden => format!("differs from its golden in {revision}"),
            (_, None) if is_golden => "differs from its golden".to_owned(),
            (_, Some(revision)) => format!("differs from {revision}"),
            _ => format!("differs on {runs}"),
        };
        let when = match self.earliest_tick {
            Some(earliest) if earliest < self.tick => {
                format!("in ticks {earliest} to {}", self.tick)
            }
            _ => format!("at tick {}", self.tick),
        };
        format!("{} {what} {when} of {}", self.title(), self.ticks)
    }
}

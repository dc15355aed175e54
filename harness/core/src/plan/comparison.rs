//! Comparisons: what a plan is a list of, and what every verdict follows from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compare::Agreement;
use crate::error::Error;
use crate::model::accept::Accept;
use crate::model::run::{HOST, Run};
use crate::model::scenario::{Case, Scenario};

/// Two sides that must play the same cases alike. It starts as not run.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub subject: Subject,
    pub baseline: Run,
    pub other: Run,
    pub conclusion: Conclusion,
    /// Whether another machine made it, and a bundle tells of it.
    pub is_recorded: bool,
}

/// The cases that a comparison is about.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A scenario, with every member of its sweep.
    Scenario(Arc<Scenario>),
    /// Cases of one simulation that `generate` made earlier. There is at least one. A shard has
    /// only some of them, which may all happen to be rejected.
    Listed {
        cases: Arc<[Case]>,
        portion: Portion,
    },
    /// Cases that a search makes as it goes.
    Search { simulation: String },
    /// Cases that are not at hand: those of a missing scenario, for one.
    Absent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conclusion {
    Same(Agreement),
    /// The sides differ, but only as these entries allow.
    Accepted(Vec<Accept>),
    /// An earlier release's bundle says that this self-check found nothing, but not on which cases.
    Attested,
    Diverged {
        tick: u64,
    },
    NotRun(Reason),
}

/// Why a comparison was not made. The first three always fail the command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// It has not been carried out, or a fault elsewhere cut it short.
    Unfinished,
    /// The other side could not be built or run.
    Failed(Error),
    /// Something that it needs is missing or wrong.
    Blocked(Error),
    /// It fails the command only in `gate` and in CI.
    Gap(Gap),
    /// It is not required, for the reason that this note gives.
    Excused(String),
    /// The platform is for other machines, and this command does not require it.
    Elsewhere,
    /// The engine lacks the ability that the mode needs, or was not seen to use what it varies.
    Unused,
    /// This system cannot make the mode, and the user did not name it.
    Unsupported,
}

/// Something unchecked that a contributor may live with, and a release may not.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    MissingPlatform,
    NoGolden,
    StaleGolden,
    NoScenario,
    UnusedGolden,
    UnusedAccept,
    UnshownState,
    MissingFile,
}

impl Comparison {
    pub fn new(subject: &Subject, baseline: &Run, other: Run) -> Self {
        Self {
            subject: subject.clone(),
            baseline: baseline.clone(),
            other,
            conclusion: Conclusion::NotRun(Reason::Unfinished),
            is_recorded: false,
        }
    }

    /// A comparison with no cases to play, which only carries `reason` into the report.
    pub fn absent(reason: Reason) -> Self {
        let host = Run::plain(HOST);
        Self::new(&Subject::Absent, &host, host.clone()).ended(Conclusion::NotRun(reason))
    }

    pub fn ended(self, conclusion: Conclusion) -> Self {
        Self { conclusion, ..self }
    }

    pub fn is_pending(&self) -> bool {
        self.reason() == Some(&Reason::Unfinished)
    }

    pub fn has_run(&self) -> bool {
        self.reason().is_none()
    }

    pub fn agreement(&self) -> Option<Agreement> {
        match self.conclusion {
            Conclusion::Same(agreement) => Some(agreement),
            _ => None,
        }
    }

    /// The entries of `accept` that it has needed.
    pub fn accepted(&self) -> &[Accept] {
        match &self.conclusion {
            Conclusion::Accepted(entries) => entries,
            _ => &[],
        }
    }

    pub fn has_diverged(&self) -> bool {
        matches!(self.conclusion, Conclusion::Diverged { .. })
    }

    pub fn reason(&self) -> Option<&Reason> {
        match &self.conclusion {
            Conclusion::NotRun(reason) => Some(reason),
            _ => None,
        }
    }
}

impl Reason {
    pub fn gap(kind: GapKind, message: String) -> Self {
        Self::Gap(Gap { kind, message })
    }
}

/// Tells subjects apart without reading their cases.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SubjectId {
    /// The address of the scenario or the list, which all clones of a subject share.
    Shared(usize),
    Search(String),
    Absent,
}

/// Whether listed cases are all of the list, or only one shard's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    Whole,
    Shard,
}

impl Subject {
    pub fn id(&self) -> SubjectId {
        match self {
            Self::Scenario(scenario) => SubjectId::Shared(Arc::as_ptr(scenario).addr()),
            Self::Listed { cases, .. } => SubjectId::Shared(Arc::as_ptr(cases).addr()),
            Self::Search { simulation } => SubjectId::Search(simulation.clone()),
            Self::Absent => SubjectId::Absent,
        }
    }

    pub fn simulation(&self) -> Option<&str> {
        match self {
            Self::Scenario(scenario) => Some(scenario.simulation()),
            Self::Listed { cases, .. } => Some(&cases[0].script.simulation),
            Self::Search { simulation } => Some(simulation),
            Self::Absent => None,
        }
    }

    /// The cases that are known before any is played.
    pub fn cases(&self) -> Box<dyn Iterator<Item = Case> + '_> {
        match self {
            Self::Scenario(scenario) => Box::new(scenario.cases()),
            Self::Listed { cases, .. } => Box::new(cases.iter().cloned()),
            Self::Search { .. } | Self::Absent => Box::new(std::iter::empty()),
        }
    }

    /// How reports name it.
    pub fn title(&self) -> String {
        match (self, self.simulation()) {
            (Self::Scenario(scenario), _) => scenario.title(),
            (Self::Listed { .. }, Some(simulation)) => {
                format!("{simulation}: generated cases from a file")
            }
            (_, Some(simulation)) => format!("{simulation}: generated cases"),
            (_, None) => "the workspace".to_owned(),
        }
    }

    pub fn scenarios(scenarios: &[Arc<Scenario>]) -> Vec<Self> {
        scenarios.iter().cloned().map(Self::Scenario).collect()
    }

    /// One subject for each stretch of consecutive cases of one simulation.
    pub fn listed(cases: &[Case], portion: Portion) -> Vec<Self> {
        let groups = cases.chunk_by(|a, b| a.script.simulation == b.script.simulation);
        groups
            .map(|group| Self::Listed {
                cases: group.into(),
                portion,
            })
            .collect()
    }
}

//! A run: what reports call it, what it yields, and how it ends.

use std::fmt::{self, Display};

use driftless::json::Step;
use driftless::protocol::{Call, Hits, Journal, Log, Remarks, Uses};
use driftless::state::State;
use serde::{Deserialize, Serialize};

use super::finding::{Cause, Site};
use super::mode::Mode;
use super::trajectory::Summary;

/// The name of the platform that is the baseline.
pub const HOST: &str = "host";

/// Names one side of a comparison: who played, and in which mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// For a session, the name of its file.
    pub platform: String,
    pub revision: Option<String>,
    pub mode: Mode,
    /// The platform whose save a resumed run continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_on: Option<String>,
    /// The release whose save a resumed run continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_by: Option<String>,
}

impl Run {
    pub fn plain(platform: &str) -> Self {
        Self {
            platform: platform.to_owned(),
            revision: None,
            mode: Mode::Plain,
            saved_on: None,
            saved_by: None,
        }
    }

    pub fn in_mode(&self, mode: Mode) -> Self {
        Self {
            mode,
            ..self.clone()
        }
    }

    /// This run, continued from a save of that release.
    pub fn resumed_from(&self, label: &str) -> Self {
        Self {
            saved_on: Some(HOST.to_owned()),
            saved_by: Some(label.to_owned()),
            ..self.in_mode(Mode::Resumed)
        }
    }

    /// A revision is always played by its own `host`.
    pub fn of_revision(label: &str) -> Self {
        Self {
            revision: Some(label.to_owned()),
            ..Self::plain(HOST)
        }
    }
}

impl Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { platform, mode, .. } = self;
        if let Some(release) = &self.saved_by {
            return write!(f, "{platform} (saved by {release})");
        }
        match (&self.revision, &self.saved_on, mode) {
            (Some(revision), _, Mode::Golden) => write!(f, "the golden of {revision}"),
            (None, _, Mode::Golden) => f.write_str("the golden"),
            (Some(revision), ..) => write!(f, "{platform}@{revision}"),
            (_, Some(other), _) if other != platform => write!(f, "{platform} (saved on {other})"),
            (_, _, Mode::Plain | Mode::Session) => f.write_str(platform),
            _ => write!(f, "{platform} ({mode})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    pub tick: u64,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Complete,
    /// With the part of the scenario that is to blame, if that is known.
    Rejected(#[serde(skip)] Vec<Step>, String),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub site: Option<Site>,
    /// False if the process died with digests unsent, so that it may have got further.
    pub exact: bool,
    /// Whether `restore` returned an error for a save from another process.
    #[serde(skip)]
    pub is_refused_save: bool,
}

impl Ended {
    pub fn complete(tick: u64) -> Self {
        let end = End::Complete;
        Self { tick, end }
    }
}

impl Failure {
    pub fn new(cause: Cause, message: String) -> Self {
        Self {
            cause,
            message,
            site: None,
            exact: true,
            is_refused_save: false,
        }
    }
}

impl End {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub fn is_failure(&self) -> bool {
        self.failure().is_some()
    }
}

/// What a run yields. Each run ends with [`Event::End`].
#[derive(Debug)]
pub enum Event {
    /// The first tick, and the digests of consecutive ticks from there.
    Digests(u64, Vec<u64>),
    /// In place of all the digests, from a golden or a long run in a bundle.
    Checkpoints(Summary),
    /// Of the latest tick. There is none for a state past the limits.
    State(Option<State>),
    Calls(Vec<Call>),
    /// From an instrumented build, just before the end.
    Hits(Hits),
    Remarks(Remarks),
    Journal(Journal),
    /// From an instrumented build: the log of the tick in focus.
    Log(Log),
    Saved(Vec<u8>),
    /// Just before the end. What the run wrote lasts as long as the folder.
    Uses(Uses),
    End(Ended),
}

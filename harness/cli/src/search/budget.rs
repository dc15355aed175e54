//! What a search starts from, and what it may spend.

use std::time::Duration;

/// What a search starts from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seeding {
    pub seed: u64,
    /// Whether it goes on from the corpus of earlier searches, and so cannot be repeated exactly.
    pub remembers: bool,
}

impl Seeding {
    /// A seed that the user gave must make the same cases again.
    pub(crate) fn new(given: Option<u64>, otherwise: u64) -> Self {
        Self {
            seed: given.unwrap_or(otherwise),
            remembers: given.is_none(),
        }
    }
}

/// When a search stops. Times are shared among the simulations.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Budget {
    /// After so many cases of each simulation or so much time, whichever comes first.
    Spend {
        cases: Option<u64>,
        time: Option<Duration>,
    },
    /// Once every old revision has played so many cases to their end, and exploring has nothing
    /// more to show or has had its time. At the latest after `time`.
    Compare {
        cases: u64,
        /// How many are enough once the time is up.
        at_least: u64,
        exploring: Duration,
        time: Duration,
    },
}

impl Budget {
    pub(super) fn time(self) -> Option<Duration> {
        match self {
            Self::Spend { time, .. } => time,
            Self::Compare { time, .. } => Some(time),
        }
    }

    /// The time that exploring has.
    pub(super) fn scale(self) -> Option<Duration> {
        match self {
            Self::Spend { time, .. } => time,
            Self::Compare { exploring, .. } => Some(exploring),
        }
    }

    /// One simulation's part, once `spent` has gone and so many are left.
    pub(super) fn share(self, spent: Duration, among: usize) -> Self {
        let share = |time: Duration| time.saturating_sub(spent) / among as u32;
        match self {
            Self::Spend { cases, time } => Self::Spend {
                cases,
                time: time.map(share),
            },
            Self::Compare {
                cases,
                at_least,
                exploring,
                time,
            } => Self::Compare {
                cases,
                at_least,
                exploring: share(exploring),
                time: share(time),
            },
        }
    }
}

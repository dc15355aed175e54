//! Modes: the plain run, and the self-checks that are compared with it.

use serde::{Deserialize, Serialize};

use crate::model::display_as_json;

/// How a run differs from the plain one on its platform. All but the first and the last are
/// self-checks: changes that must not move the state.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Plain,
    /// In a second process.
    Repeated,
    /// In a process that has played other scenarios.
    Reused,
    /// With another heap layout.
    Heap,
    /// With another number of threads.
    Threads,
    /// With another locale, time zone and variables.
    Environment,
    /// With system maths moved by one unit in the last place.
    Maths,
    /// Restored from its save at every tick.
    Restored,
    /// Saved halfway and continued in a new process.
    Resumed,
    /// Rewound after wrong inputs at every tick.
    Rollback,
    /// Skipping the ticks that have no inputs.
    FastForward,
    /// Not played: read from a golden snapshot.
    #[value(skip)]
    Golden,
}

display_as_json!(Mode);

impl Mode {
    pub fn is_self_check(self) -> bool {
        !matches!(self, Self::Plain | Self::Golden)
    }
}

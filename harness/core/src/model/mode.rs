//! Modes: the plain run, and the self-checks that are compared with it.

use serde::{Deserialize, Serialize};

use super::display_as_json;

/// How a run differs from the plain one on its platform. All but the first and the last two are
/// self-checks: changes that must not move the state.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Plain,
    /// In a second process.
    Repeated,
    /// In a process that has played other scenarios.
    Reused,
    /// With a second simulation in the process, stepped in turn.
    Interleaved,
    /// With another heap layout.
    Heap,
    /// With other bytes in fresh and freed memory.
    Memory,
    /// With another number of threads.
    Threads,
    /// With threads that are delayed and starved.
    Scheduling,
    /// With another locale, time zone and variables.
    Environment,
    /// With a clock that races, stands still, or shows another date.
    Clock,
    /// With folders that list their entries in another order.
    Listing,
    /// With the other line ending in text assets.
    LineEndings,
    /// With the files that a run leaves behind.
    Leftovers,
    /// With the float control word that a run leaves behind.
    FloatControl,
    /// With system maths moved by one unit in the last place.
    Maths,
    /// Restored from its save at every tick.
    Restored,
    /// Saved halfway and continued in a new process.
    Resumed,
    /// Rewound after predicted inputs at every tick.
    Rollback,
    /// Skipping the ticks that have no inputs.
    FastForward,
    /// With `present` called between ticks.
    Presented,
    /// With the changes that the adapter makes through `hooks`, such as another order of systems.
    Varied,
    /// With the setup of another of the scenario's `peers`.
    Peer,
    /// Not played: read from a golden snapshot.
    #[value(skip)]
    Golden,
    /// Not played: what a player's machine computed.
    #[value(skip)]
    Session,
}

display_as_json!(Mode);

impl Mode {
    /// Whether cutting a scenario short can change how its remaining ticks play. A save is made
    /// halfway, a rollback steps ahead, and what a run leaves behind may come from any tick.
    pub fn needs_later_ticks(self) -> bool {
        matches!(
            self,
            Self::Resumed | Self::Rollback | Self::Reused | Self::Leftovers | Self::FloatControl
        )
    }

    pub fn is_self_check(self) -> bool {
        !matches!(self, Self::Plain | Self::Golden | Self::Session)
    }
}

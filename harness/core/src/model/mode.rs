//! The table of modes: the plain run, and the self-checks that are compared with it.
//!
//! To add one, give it a row here and its tries in `passes/tries.rs`.

use driftless::protocol::{Capability, Offer};
use serde::{Deserialize, Serialize};

use super::display_as_json;

/// What planning and comparing need to know of a mode.
#[derive(Clone, Copy)]
pub struct Row {
    pub is_self_check: bool,
    /// Whether it leaves the way of playing alone, and so can share one run with other such modes.
    pub can_share: bool,
    /// Whether drift in it means that the state follows addresses or timing, which any other run may
    /// change too.
    pub is_arbitrary: bool,
    /// Whether cutting a scenario short can change how its remaining ticks play.
    pub needs_later_ticks: bool,
    /// Whether its tries depend on what the shim has seen the engine use.
    pub needs_observing: bool,
    /// What the adapter's library and system must be able to do.
    pub capability: Option<Capability>,
    /// The name of what the simulation must implement, and the test for it.
    pub ability: Option<(&'static str, HasAbility)>,
}

type HasAbility = fn(&Offer) -> bool;

const NO_CHECK: Row = Row {
    is_self_check: false,
    can_share: false,
    is_arbitrary: false,
    needs_later_ticks: false,
    needs_observing: false,
    capability: None,
    ability: None,
};
const ALONE: Row = Row {
    is_self_check: true,
    ..NO_CHECK
};
const SHARED: Row = Row {
    can_share: true,
    ..ALONE
};
const OBSERVED: Row = Row {
    needs_observing: true,
    capability: Some(Capability::Interposes),
    ..SHARED
};

const fn with_ability(name: &'static str, has_it: HasAbility) -> Row {
    Row {
        ability: Some((name, has_it)),
        ..ALONE
    }
}

macro_rules! modes {
    ($($(#[$attribute:meta])* $name:ident => $row:expr,)*) => {
        /// How a run differs from the plain one on its platform. Reports list them in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, clap::ValueEnum)]
        #[serde(rename_all = "kebab-case")]
        pub enum Mode {
            $($(#[$attribute])* $name,)*
        }

        impl Mode {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn row(self) -> Row {
                match self {
                    $(Self::$name => $row,)*
                }
            }
        }
    };
}

modes! {
    Plain => NO_CHECK,
    /// In a second process.
    Repeated => SHARED,
    /// In a process that has played other scenarios.
    Reused => Row { needs_later_ticks: true, ..SHARED },
    /// With a second simulation in the process, stepped in turn.
    Interleaved => Row { capability: Some(Capability::Variations), ..SHARED },
    /// With another heap layout.
    Heap => Row { is_arbitrary: true, ..SHARED },
    /// With other bytes in fresh and freed memory.
    Memory => Row { is_arbitrary: true, ..SHARED },
    /// With another number of threads.
    Threads => SHARED,
    /// With threads that are delayed and starved.
    Scheduling => Row { is_arbitrary: true, ..OBSERVED },
    /// With other variables, and other files where git does not give them.
    Environment => Row { capability: None, ..OBSERVED },
    /// With a clock that races, stands still, or shows another date.
    Clock => OBSERVED,
    /// With folders that list their entries in another order.
    Listing => OBSERVED,
    /// With the other line ending in text assets.
    LineEndings => Row { capability: None, ..OBSERVED },
    /// With the files that a run leaves behind.
    Leftovers => Row { needs_later_ticks: true, capability: None, ..OBSERVED },
    /// With the float control word that a run leaves behind.
    FloatControl => Row { needs_later_ticks: true, capability: Some(Capability::Variations), ..SHARED },
    /// With system maths moved by one unit in the last place.
    Maths => Row { capability: Some(Capability::Shim), ..ALONE },
    /// Saved at every tick, and played on with the original.
    Autosaved => Row { can_share: true, capability: Some(Capability::Autosave), ..with_ability("Save", |it| it.save) },
    /// Restored from its save at every tick.
    Restored => with_ability("Save", |it| it.save),
    /// Saved halfway and continued in a new process.
    Resumed => Row { needs_later_ticks: true, ..with_ability("Save", |it| it.save) },
    /// Rewound after predicted inputs at every tick.
    Rollback => Row { needs_later_ticks: true, ..with_ability("Rollback", |it| it.rollback) },
    /// Skipping the ticks that have no inputs.
    FastForward => with_ability("FastForward", |it| it.fast_forward),
    /// With `present` called between ticks.
    Presented => with_ability("Present", |it| it.present),
    /// With each input as it arrives over the wire.
    Transmitted => Row { can_share: true, capability: Some(Capability::Transmit), ..with_ability("Transmit", |it| it.transmit) },
    /// With the changes that the adapter makes through `hooks`, such as another order of systems.
    Varied => ALONE,
    /// With the setup of another of the scenario's `peers`.
    Peer => ALONE,
    /// Not played: read from a golden snapshot.
    #[value(skip)]
    Golden => NO_CHECK,
    /// Not played: what a player's machine computed.
    #[value(skip)]
    Session => NO_CHECK,
}

display_as_json!(Mode);

impl Mode {
    pub fn is_self_check(self) -> bool {
        self.row().is_self_check
    }
}

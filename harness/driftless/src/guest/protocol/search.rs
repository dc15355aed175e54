//! The messages of an explorer: an adapter that makes up cases and plays them itself.

use super::{Samples, Script};

wire_struct! {
    /// All that an explorer is told. Regions are indexes into `sums`.
    #[derive(Default)]
    pub struct Brief {
        pub simulation: String,
        pub seed: u64,
        /// As in [`Meter`](super::Meter).
        pub sums: Vec<Vec<(u32, u64)>>,
        /// The regions to aim at.
        pub aims: Vec<u32>,
        /// Cases to go on from, the first to be played first.
        pub models: Vec<Script>,
        /// Each source is as likely as the next, however many values it has.
        pub sources: Vec<Samples>,
        /// Whether it also makes up values from its own types.
        pub invents: bool,
        pub literals: Literals,
        pub changed_literals: Literals,
        /// The cases that earlier explorers did not survive.
        pub deaths: Vec<Script>,
        pub max_ticks: u64,
        /// The most that one case may cost, in estimated nanoseconds.
        pub max_cost: u64,
        /// Whether the clock may correct those estimates. If not, a seed always gives the same cases.
        pub is_timed: bool,
        /// How long a tick may take before it counts as a hang, unless earlier ones were slow too.
        pub patience_ms: u64,
        pub memory_mib: u64,
        /// Whether an earlier explorer has ended without naming its case. One that would do so too
        /// must then announce each call into the engine.
        pub announces: bool,
    }

    /// Numbers and words from the engine's source, which are likely to matter as values too.
    #[derive(Default)]
    pub struct Literals {
        pub integers: Vec<u64>,
        pub floats: Vec<String>,
        pub words: Vec<String>,
    }

    /// A case that is worth playing on the plain builds.
    pub struct Find {
        pub script: Script,
        pub merit: Merit,
        /// The regions that no earlier find ran.
        pub regions: Vec<u32>,
        /// What playing it is estimated to take, in nanoseconds.
        pub cost: u64,
    }

    /// How far an explorer has got.
    #[derive(Copy, Default)]
    pub struct Headway {
        pub cases: u64,
        /// Ticks with inputs that the engine accepted, and that it refused.
        pub accepted: u64,
        pub refused: u64,
        /// How many of its models it has yet to play.
        pub models_left: u64,
        /// Whether it has played as long a game as it will.
        pub has_played_long: bool,
    }
}

wire_enum! {
    #[derive(Copy, PartialOrd, Ord)]
    pub enum Merit {
        /// It ended in a panic or a broken invariant.
        0 => Failure,
        /// It crashed, hung or ran out of memory, and the explorer ends with it.
        1 => Death,
        /// It ran a region for the first time.
        2 => Region,
        /// It did something else that was new: a count, a state, or equal operands.
        3 => Novelty,
        4 => Long,
        /// It did nothing new, but ran a region that is aimed at.
        5 => Aimed,
        6 => Sample,
        /// It was not played, since its last input is likely to take long.
        7 => Heavy,
        /// It is about to be played.
        8 => Announced,
    }
}

impl Find {
    /// With no new region, and at no known cost.
    pub fn new(script: Script, merit: Merit) -> Self {
        Self {
            script,
            merit,
            regions: Vec::new(),
            cost: 0,
        }
    }
}

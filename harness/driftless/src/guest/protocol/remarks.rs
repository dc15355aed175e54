//! What an adapter says of one tick through [`hooks`](crate::hooks).

wire_struct! {
    #[derive(Default)]
    pub struct Remarks {
        /// The last change that [`Variations::limit`](super::Variations::limit) allowed.
        pub choice: Option<Choice>,
        pub stages: Vec<Stage>,
    } added {
        /// All that the run has reported so far.
        pub leftovers: Vec<Leftover>,
    }

    /// Something outside the state that a rewind or a frame leaves changed, and that the adapter can
    /// restore.
    pub struct Leftover {
        /// What it is asked for by.
        pub name: String,
        /// A sentence for the finding, if restoring it removes the drift.
        pub what: String,
        /// What to do then.
        pub help: String,
        /// Whether it is named only if restoring all the others is not enough.
        pub is_last_resort: bool,
    }

    pub struct Choice {
        pub blame: Blame,
        pub what: String,
        pub help: String,
    }

    /// A part of a tick, such as one system of an ECS.
    pub struct Stage {
        /// What a finding calls it, as in "the system `game::aim`".
        pub name: String,
        /// The path of its function, as in `game::aim`, by which a finding gets its line.
        pub function: String,
        /// The state's digest before it.
        pub before: u64,
        /// The state's digest after it.
        pub after: u64,
        /// A sentence for each thing that it uses, that a rewind has failed to take back, and
        /// that is no [`Leftover`].
        pub leftovers: Vec<String>,
        /// What to do if it differs after a rewind.
        pub help: String,
    }
}

wire_enum! {
    /// The cause that a finding gets if one change makes the difference.
    #[derive(Copy)]
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Blame {
        /// The same things happen in another order.
        0 => Ordering,
        /// Something outside the state differs, such as an allocator's.
        1 => HiddenState,
        /// What only one player sees differs.
        2 => Presentation,
        /// The machine gives something else, such as another random number.
        3 => Environment,
    }
}

//! What a run is asked to vary about its machine, and what it reports having used.

use super::{Clock, Listing};

/// Stands in [`Variations::restores`] for every name.
pub const ALL_LEFTOVERS: &str = "*";

wire_struct! {
    #[derive(Default)]
    pub struct Variations {
        /// A library of version 2 reports its [`Uses`] only if there is one. Later ones ignore it.
        pub sandbox: Option<String>,
        pub clock: Option<Clock>,
        pub listing: Option<Listing>,
        /// Only so many readings of the clock, listings and choices are varied. A traced build reports the
        /// last of them.
        pub limit: Option<u64>,
        /// The files that the CLI has replaced. A run whose calls are wanted reports each read of one.
        /// Only version 2 reads what stands beside each.
        pub files: Vec<(String, Option<String>)>,
        /// The seed of the delays that threads get.
        pub schedule: Option<u64>,
        pub float_control: Option<u64>,
        /// Whether a second simulation is stepped in turn with this one.
        pub interleaves: bool,
        /// What [`hooks::variation`](crate::hooks::variation) returns.
        pub choices: Option<u64>,
    } added {
        /// Functions of system maths that are linked into the binary, each with the offset from its
        /// header of a pointer through which it is called. The shim takes those pointers over.
        pub own_maths: Vec<(String, u64)>,
        /// Saves every so many ticks, and plays on with the original.
        pub autosave: Option<u64>,
        /// Whether `step` gets each input as it arrives over the wire.
        pub transmits: bool,
        /// The byte with which the shim overwrites what the allocator leaves of a freed block.
        pub fill: Option<u8>,
        /// The variables that the CLI has changed. Their reads are reported as those of `files` are.
        pub variables: Vec<String>,
        /// The names of the leftovers to restore. They are reported only if there is a list.
        pub restores: Option<Vec<String>>,
        /// In mode `rollback`, the only rewinds to make: each as its tick and its number of steps.
        pub rollbacks: Vec<(u64, u64)>,
        /// Whether those steps repeat that tick's inputs. If not, they have the right ones.
        pub mispredicts: bool,
    }

    #[derive(Default)]
    pub struct Uses {
        pub clock: bool,
        /// Whether the clock that it read was the calendar's.
        pub date: bool,
        pub listing: bool,
        pub threads: bool,
        /// What it opened or looked for.
        pub read: Vec<String>,
        /// Only a library of version 2 fills this in, and nothing reads it.
        pub written: Vec<(String, String)>,
        /// The first tick that left another float control word, and that word.
        pub float_control: Option<(u64, u64)>,
        /// Whether it has changes of its own to make, and stages to report.
        pub varies: bool,
        pub stages: bool,
        /// What it says that its state does not show.
        pub unshown: Vec<String>,
    } added {
        /// The names of the variables that it asked for, set or not.
        pub variables: Vec<String>,
        /// As `unshown`, each after a package. It counts only if that is the user's own.
        pub unshown_in: Vec<(String, String)>,
        /// Why nothing has played, if nothing has.
        pub idle: Option<String>,
    }
}

//! The messages of a build that logs what one tick reads, writes and calls.
//!
//! Code is named by its offset from the binary's header, and data by its address.

use super::{Access, Instruction};

wire_struct! {
    /// What to log.
    pub struct Focus {
        pub tick: u64,
        /// The start and the end of each of the user's own functions, in order.
        pub own_code: Vec<(u64, u64)>,
        /// The start and the end of the writable statics, as offsets from the header.
        pub statics: (u64, u64),
        /// Values that are logged even where an instruction has used up its share of the log.
        pub values: Vec<u64>,
    }

    #[derive(Default)]
    pub struct Log {
        pub instructions: Vec<Instruction>,
        /// In no order.
        pub accesses: Vec<Access>,
        /// The address of the binary's header.
        pub header: u64,
        /// The start and the end of each range of mapped memory, to tell pointers from numbers.
        pub mapped: Vec<(u64, u64)>,
        /// Whether some instructions found no room.
        pub is_partial: bool,
        /// The time by which the float control word had changed, if it did.
        pub float_control_changed: Option<u64>,
    }
}

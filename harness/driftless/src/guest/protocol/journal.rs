//! The messages of a runtime's journaled build, whose expressions report their own values.
//!
//! An expression is known by a key, which another revision of it has too.

use super::Place;

wire_struct! {
    /// What to note.
    #[derive(Default)]
    pub struct JournalQuery {
        pub tick: u64,
        /// An expression, and the values that it is to have in that tick in place of its own.
        pub gift: Option<(u32, Vec<String>)>,
        /// If there are any, only these are noted: once in every tick, with that for the time.
        pub watched: Vec<u32>,
        /// The names of the fields whose last writers are wanted.
        pub fields: Vec<String>,
    }

    #[derive(Default)]
    pub struct Journal {
        /// Those that have notes, or are the writer in one.
        pub expressions: Vec<Expression>,
        /// Of each field that was asked about, in steps alone and at all.
        pub last_in_steps: Vec<Written>,
        pub last_writers: Vec<Written>,
    }

    pub struct Expression {
        pub key: u32,
        pub place: Place,
        pub kind: ExpressionKind,
        /// What it reads, writes or calls.
        pub name: String,
        /// Whether that belongs to a module.
        pub is_shared: bool,
        pub notes: Vec<Note>,
    }

    /// One evaluation.
    pub struct Note {
        /// How many came before it in its tick.
        pub time: u32,
        /// `=` and a value that can be a gift, or `#` and a collection's size with its hashes in any order
        /// and in its own, or another text that is equal for equal values. Empty if nothing is known.
        pub value: String,
        /// Of what it has read.
        pub writer: Option<Written>,
        /// For a call, those that led to it, innermost first.
        pub callers: Vec<u32>,
    }

    pub struct Written {
        pub key: u32,
        pub tick: u64,
        pub during: During,
        pub callers: Vec<u32>,
        /// Where it got the value, or else the object.
        pub source: Option<u32>,
        /// Where a save or a checkpoint took that value, or kept that object.
        pub saver: Option<u32>,
        /// Where a restore made that object.
        pub maker: Option<u32>,
    }
}

wire_enum! {
    #[derive(Copy)]
    pub enum ExpressionKind {
        0 => Read,
        1 => Write,
        /// It reads and then writes, as `+=` does.
        2 => Update,
        3 => Call,
        4 => Test,
    }

    #[derive(Copy)]
    pub enum During {
        /// Also a start, and loading the modules.
        0 => Step,
        /// Also a rewind.
        1 => Restore,
        /// Also a checkpoint.
        2 => Save,
        3 => Present,
        /// A step that was then rewound.
        4 => Detour,
        /// A call for another game of this run.
        5 => Other,
        6 => EarlierRun,
    }
}

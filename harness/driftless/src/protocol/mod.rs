//! What the CLI and an adapter say to each other over standard input and output.
//!
//! The adapter begins with [`Reply::Hello`], then answers each [`Request`] in turn. A run's replies
//! end with [`Reply::End`].

mod frame;
mod wire;

pub use frame::{FrameReader, FrameWriter, MAX_MESSAGE_BYTES};
pub use wire::{decode, encode, Malformed, Wire};

use crate::json::{Json, Misfit, Step};
use crate::state::State;
use wire::{wire_enum, wire_struct};

/// Raised when a message changes. It leads the first message, whose first five bytes never change.
pub const VERSION: u32 = 1;
/// Raised when any state's digest changes.
pub const ENCODING: u32 = 1;

/// The functions of the system's maths library that no standard pins down.
pub const MATHS: &[&str] = WRAPPED.split_at(WRAPPED.len() - 7).0;
/// The symbols that the `probe` feature stands in for.
#[rustfmt::skip]
pub const WRAPPED: &[&str] = &[
    "sin", "sinf", "cos", "cosf", "sincos", "sincosf", "tan", "tanf",
    "asin", "asinf", "acos", "acosf", "atan", "atanf", "atan2", "atan2f",
    "sinh", "sinhf", "cosh", "coshf", "tanh", "tanhf",
    "asinh", "asinhf", "acosh", "acoshf", "atanh", "atanhf",
    "exp", "expf", "exp2", "exp2f", "exp10", "exp10f", "expm1", "expm1f",
    "log", "logf", "log2", "log2f", "log10", "log10f", "log1p", "log1pf",
    "pow", "powf", "cbrt", "cbrtf", "hypot", "hypotf", "tgamma", "tgammaf", "erf", "erff",
    "clock_gettime", "getrandom", "dlsym", "syscall", "open64", "sched_getaffinity", "pthread_create",
];

/// The most ticks that pass between two replies, unless the run is fast-forwarding.
pub const MAX_SILENT_TICKS: u64 = 256;

wire_struct! {
    pub struct Hello {
        pub version: u32,
        pub encoding: u32,
        pub build: Build,
        pub simulations: Vec<Offer>,
    }

    /// What the process really is.
    pub struct Build {
        pub target: String,
        pub compiler: String,
        pub debug_assertions: bool,
        pub target_features: Vec<String>,
    }

    /// A simulation and its abilities.
    pub struct Offer {
        pub name: String,
        pub rules: u32,
        pub save: bool,
        pub rollback: bool,
        pub fast_forward: bool,
        pub invariants: bool,
        pub strategies: bool,
    }

    /// All of a scenario that reaches the engine.
    pub struct Script {
        pub simulation: String,
        pub seed: u64,
        pub setup: Option<Json>,
        pub ticks: u64,
        pub inputs: Vec<Input>,
    }

    /// Given on every tick from `tick` to `until`.
    pub struct Input {
        pub tick: u64,
        pub until: u64,
        pub value: Json,
    }

    /// How to play a script, and what to report besides digests.
    pub struct PlayOptions {
        pub mode: PlayMode,
        /// The first and the last tick whose state is wanted.
        pub states: Option<(u64, u64)>,
        /// The tick whose calls are wanted.
        pub calls: Option<u64>,
        pub probe: Probe,
        /// Leaves no digest waiting, so that a crash or a hang has an exact tick.
        pub flush_every_tick: bool,
    }

    pub struct Call {
        pub callee: Callee,
        pub backtrace: String,
    }

    /// Values from a simulation's strategies.
    pub struct Samples {
        pub setups: Vec<Json>,
        pub inputs: Vec<Json>,
    }
}

wire_enum! {
    pub enum Request {
        0 => Play(script: Script, options: PlayOptions),
        1 => Sample(simulation: String, seed: u64, count: u32),
    }

    pub enum PlayMode {
        0 => Plain,
        /// After the heap has been stirred.
        1 => Heap,
        /// Replaces the simulation by its restored save, every so many ticks.
        2 => Restore(every: u64),
        /// Steps on with wrong inputs and rewinds, every so many ticks.
        3 => Rollback(every: u64),
        /// Skips ticks without inputs: at first at most so many, then half as many more each time.
        4 => FastForward(first: u64),
        /// Saves at the last tick.
        5 => Save,
        6 => Resume(tick: u64, save: Vec<u8>),
    }

    #[derive(Copy)]
    pub enum Probe {
        0 => Off,
        /// Moves so many results of system maths. A traced build reports the call of the last.
        1 => Nudge(up: bool, calls: u64),
        2 => PinAll,
        3 => PinAllBut(source: Ambient),
    }

    #[derive(Copy)]
    pub enum Ambient {
        0 => Clock,
        1 => HashKeys,
        2 => Entropy,
        /// These two are only noted, never pinned.
        3 => Cores,
        4 => Threads,
    }

    pub enum Callee {
        0 => Draw(bits: u32, value: u64),
        1 => Maths(function: String),
        2 => Ambient(source: Ambient),
    }

    pub enum Reply {
        0 => Hello(hello: Hello),
        /// Of consecutive ticks. A tick comes again if restoring or rewinding changed it.
        1 => Digests(first: u64, digests: Vec<u64>),
        /// Follows the digest of its tick. There is none for a state past the limits.
        2 => State(state: Option<State>),
        3 => Calls(calls: Vec<Call>),
        4 => Saved(save: Vec<u8>),
        /// It ends the run only if the process then dies.
        5 => Panic(message: String, file: String, line: u32),
        6 => End(tick: u64, ending: Ending),
        7 => Samples(samples: Samples),
    }

    pub enum Ending {
        0 => Complete,
        /// The setup or an input does not fit its type. The path starts at the scenario's root.
        1 => Misfit(path: Vec<Step>, message: String),
        2 => Rejected(message: String),
        3 => Invariant(message: String),
        /// Serializing, saving or restoring returned an error.
        4 => Failed(message: String),
    }
}

impl PlayOptions {
    pub fn new(mode: PlayMode) -> Self {
        Self {
            mode,
            states: None,
            calls: None,
            probe: Probe::Off,
            flush_every_tick: false,
        }
    }
}

impl Request {
    /// The encoding of [`Request::Play`], without a copy of the script.
    pub fn play(script: &Script, options: &PlayOptions) -> Vec<u8> {
        let mut bytes = vec![0];
        script.put(&mut bytes);
        options.put(&mut bytes);
        bytes
    }
}

impl Reply {
    /// Makes `message` the encoding of [`Reply::Digests`], without allocating.
    pub fn digests(first: u64, digests: &[u64], message: &mut Vec<u8>) {
        message.clear();
        message.push(1);
        first.put(message);
        (digests.len() as u32).put(message);
        u64::put_all(digests, message);
    }

    /// Tells a state that is past the limits from a malformed message.
    pub fn is_state(message: &[u8]) -> bool {
        message.first() == Some(&2)
    }

    /// The version in a first message, which can be read whatever that version is.
    pub fn version(message: &[u8]) -> Option<u32> {
        decode(message.strip_prefix(&[0])?.get(..4)?).ok()
    }
}

impl From<Misfit> for Ending {
    fn from(misfit: Misfit) -> Self {
        Self::Misfit(misfit.path, misfit.message)
    }
}

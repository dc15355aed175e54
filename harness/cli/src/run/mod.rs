//! The run stage: playing scripts in guest processes, or reading them back from a bundle.

pub mod bundle;
mod process;
pub mod revisions;
mod side;
mod stream;

use std::path::PathBuf;
use std::time::Duration;

use driftless::protocol::Call;
use driftless::state::State;
pub use process::Adapter;
pub use side::{ModeSpec, Player, Side, Tape, Variable};
pub use stream::{Stream, Watch};

use crate::model::run::Ended;

#[derive(Clone, Debug)]
pub struct Limits {
    /// How long a run may go without progress.
    pub timeout: Duration,
    /// How much a run may hold in memory. Enforced on Linux.
    pub memory_mib: u64,
    /// Where long trajectories are kept while they are compared.
    pub scratch: PathBuf,
}

/// What a run yields. Each run ends with [`Event::End`].
#[derive(Debug)]
pub enum Event {
    Digests(u64, Vec<u64>),
    /// Of the latest tick. There is none for a state past the limits.
    State(Option<State>),
    Calls(Vec<Call>),
    Saved(Vec<u8>),
    End(Ended),
}

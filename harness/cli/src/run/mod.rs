//! The run stage. A side is anything that yields a run's events: a process, a bundle or a golden.

pub(crate) mod bundle;
pub(crate) mod golden;
mod modes;
mod process;
pub(crate) mod revisions;
mod side;
mod stream;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use modes::ModeSpec;
pub(crate) use process::{Adapter, Debugger, Prints};
pub(crate) use side::Player;
pub use side::Side;
pub(crate) use stream::{Stream, Watch};

pub(crate) use crate::model::run::Event;

#[derive(Clone, Debug)]
pub struct Limits {
    /// How long a run may go without progress.
    pub timeout: Duration,
    /// How much a run may hold in memory. Enforced on Linux.
    pub memory_mib: u64,
    /// Where long trajectories are kept while they are compared.
    pub scratch: PathBuf,
    /// Whether a finding gets further builds and runs, for its cause and its line.
    pub diagnoses: bool,
}

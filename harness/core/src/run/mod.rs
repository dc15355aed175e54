//! The run stage. A side is anything that yields a run's events: a process, a bundle, a golden or
//! a session.

pub mod bundle;
pub mod environment;
mod modes;
mod process;
pub mod revisions;
#[cfg(test)]
pub(crate) mod scripted;
pub(crate) mod session;
mod side;
mod stream;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::modes::{Change, ModeSpec, disturbed_every};
pub use self::process::{Adapter, Debugger, Exploration, Prints};
pub use self::side::Player;
pub use self::side::Side;
pub use self::stream::{Stream, Watch};
use crate::model::accept::Accept;
pub use crate::model::run::Event;
pub use crate::os::sandbox::Overlay;

/// What holds for every run of one command.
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
    /// The differences that are no findings.
    pub accepted: Arc<[Accept]>,
}

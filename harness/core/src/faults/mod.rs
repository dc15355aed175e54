//! From a case's divergences to its faults, each with its tick and its fields.

mod fault;
mod finding;
mod grouping;
mod locate;
mod masking;

pub use self::fault::{Fault, Kind};
pub use self::finding::bare_finding;
pub use self::grouping::of;
pub use self::locate::locate;
use crate::error::Result;
use crate::language::Workspace;
use crate::model::finding::Finding;
use crate::passes::digests::Played;
use crate::progress::Progress;
use crate::run::Side;

/// Makes a fault's finding, with its cause and its line. It never changes a verdict.
pub type Diagnose = fn(&Fault, &Played, Context<'_>) -> Result<Finding>;

/// What a diagnosis needs besides the fault.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub baseline: &'a Side,
    /// The working tree.
    pub workspace: &'a Workspace,
    pub rules: u32,
    pub progress: &'a dyn Progress,
}

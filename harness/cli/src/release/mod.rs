//! What `gate` and `bless` may do, given the rules versions that have been released.

mod bases;
mod bless;
mod change_coverage;
mod gate;
mod new_golden;
mod notes;
mod promises;
mod recordings;

pub(crate) use bases::{Lineage, Unreleased};
pub(crate) use bless::{protect, remove_unused};
pub(crate) use change_coverage::{ChangeCoverage, Sources};
pub(crate) use gate::Gate;
pub(crate) use new_golden::{Destination, NewGolden};
pub(crate) use recordings::{play_on, release_with};

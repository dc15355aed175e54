//! What `gate` and `bless` may do, given the rules versions that have been released.

mod bases;
mod bless;
mod changes;
mod gate;
mod new_golden;
mod notes;
mod promises;
mod recordings;
pub(crate) mod renamed;

pub(crate) use bases::{Lineage, Unreleased};
pub(crate) use bless::{protect, remove_unused};
pub(crate) use changes::{Acceptance, Accepted, Record, Review};
pub(crate) use gate::Gate;
pub(crate) use new_golden::{Destination, NewGolden};
pub(crate) use recordings::{play_on, release_with};

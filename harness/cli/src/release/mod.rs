//! What `gate` and `bless` may do, given the rules versions that have been released.

mod bases;
mod bless;
mod gate;
mod new_golden;
mod notes;
mod promises;
mod reach;
mod recordings;

pub(crate) use bases::Lineage;
pub(crate) use bless::{protect, remove_unused};
pub(crate) use gate::Gate;
pub(crate) use new_golden::{Destination, NewGolden};
pub(crate) use reach::{Reach, Sources};
pub(crate) use recordings::{play_on, release_with};

//! What `gate` and `bless` may do, given the rules versions that have been released.

mod bases;
mod bless;
mod gate;
mod notes;
mod player;
mod promises;
mod reach;
mod snapshots;

pub(crate) use bases::Lineage;
pub(crate) use bless::{protect, remove_unused};
pub(crate) use gate::Gate;
pub(crate) use player::{play_on, release_with};
pub(crate) use reach::{Reach, Sources};
pub(crate) use snapshots::{Destination, NewGolden};

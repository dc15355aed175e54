//! What `gate` and `bless` may do, given the rules versions that have been released.

mod bases;
mod bless;
mod gate;
mod notes;
mod player;
mod promises;
mod snapshots;

pub use bases::Lineage;
pub use bless::{protect, remove_unused};
pub use gate::Gate;
pub use player::{play_on, release_with};
pub use snapshots::{Destination, NewGolden};

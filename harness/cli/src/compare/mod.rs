//! Comparing two runs. Everything here is a pure function over values.

mod fields;
mod layout;
mod path;
mod ticks;
mod values;

pub use fields::{Difference, differences};
pub use layout::{Renames, layout_differences};
pub use path::{Path, Segment};
pub use ticks::{Divergence, How, Record, checkpoints, endings, members, runs};
pub use values::{has_values, number, show, to_json};

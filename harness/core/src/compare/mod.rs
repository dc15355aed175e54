//! Comparing two runs. Everything here is a pure function over values.

mod fields;
mod large;
mod layout;
mod mask;
mod path;
mod ticks;
mod values;

pub use fields::differences;
pub use fields::{Difference, listed_differences, shared_start, without_shared_ends};
pub use large::{is_large, thin};
pub use layout::{Renames, layout_differences};
pub use mask::take_field;
pub use path::{Path, Segment};
pub use ticks::{Divergence, How, Record, endings, runs};
pub use ticks::{checkpoints, members};
pub use values::{has_values, number, show_apart};
pub use values::{show, to_json};

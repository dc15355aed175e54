//! Comparing two runs. Everything here is a pure function over values.

mod checkpoints;
mod fields;
mod large;
mod layout;
mod mask;
mod path;
mod reader;
mod renames;
mod runs;
mod values;

pub use checkpoints::{checkpoints, members};
pub use fields::differences;
pub use fields::{Difference, listed_differences, shared_start, without_shared_ends};
pub use large::{is_large, thin};
pub use layout::{Renames, layout_differences};
pub use mask::take_field;
pub use path::{Path, Segment};
pub use reader::{Reader, Record};
pub use renames::guess_renames;
pub use runs::{Agreement, Divergence, How, Match, runs, runs_excusing};
pub use values::{has_values, number, show_apart};
pub use values::{show, to_json};

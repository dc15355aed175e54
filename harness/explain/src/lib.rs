//! From a fault to a finding with its cause and its line. Any release may change this crate.
//!
//! `experiments` gathers `evidence`, `judge` names the cause, `trail` finds the line, and `finding`
//! puts these together.

mod backtrace;
mod clues;
pub mod desync;
mod draws;
mod evidence;
mod experiments;
mod finding;
mod floats;
mod freedoms;
mod generator;
mod judge;
mod leftovers;
mod machine;
mod memory;
mod names;
mod panics;
mod players;
mod random_crates;
mod remarks;
mod repetition;
mod resolver;
mod rollbacks;
mod traced;
mod trail;

pub use self::finding::finding;
pub use self::trail::hidden_values;

//! The explain stage: from divergences to faults, and from a fault to a finding with its cause.
//!
//! `grouping` sorts a case's divergences into faults. For each, `experiments` gathers `evidence`,
//! `judge` names the cause, `trail` finds the line, and `finding` puts these together.

mod backtrace;
mod bisect;
mod blank;
mod clues;
mod draws;
mod evidence;
mod experiments;
mod fault;
mod finding;
mod generator;
mod grouping;
mod judge;
mod locate;
mod machine;
mod masking;
pub(crate) mod players;
mod random_crates;
mod remarks;
mod repetition;
mod resolver;
mod traced;
mod trail;

use std::path::Path;

pub(crate) use self::bisect::Bisection;
pub(crate) use self::blank::blank;
pub(crate) use self::fault::{Fault, Kind};
pub(crate) use self::finding::finding;
pub(crate) use self::grouping::faults;
pub(crate) use self::locate::locate;
use crate::os::progress::Progress;
use crate::run::{Limits, Side};

/// What explaining needs besides the fault.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub baseline: &'a Side,
    pub root: &'a Path,
    pub rules: u32,
    pub limits: &'a Limits,
    pub progress: &'a dyn Progress,
}

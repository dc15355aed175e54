//! The part of the driftless CLI that knows no language and prints nothing. Any release may change it.
//!
//! A command makes a [`plan`], has [`check`] carry it out, and takes its [`verdict`] from the result.
//! Engines come through the one seam, [`language::Language`].

pub mod check;
pub mod compare;
pub mod coverage;
pub mod error;
pub mod faults;
pub mod language;
pub mod model;
pub mod os;
pub mod passes;
pub mod plan;
pub mod players;
pub mod program;
pub mod progress;
pub mod project;
pub mod run;
pub mod verdict;

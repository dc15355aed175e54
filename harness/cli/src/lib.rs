//! The workings of `cargo driftless`. The command line is the interface: this library exists for
//! the binary, its benchmarks and its fuzz targets, and may change in any release.

pub mod build;
pub mod check;
pub mod commands;
pub mod compare;
pub mod error;
pub mod explain;
pub mod model;
pub mod os;
pub mod plan;
pub mod project;
pub mod release;
pub mod report;
pub mod run;
pub mod search;
pub mod setup;

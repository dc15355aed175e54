//! Playing cases on a baseline and on other sides, and seeing where they part.
//!
//! The first pass (`digests`) streams 8 bytes a tick from every side. Only where two sides diverge
//! does the second (`states`) play them again, for the fields.

pub mod accepted;
pub mod digests;
mod exemptions;
pub mod observed;
pub mod retry;
pub mod runner;
pub mod session;
mod shared_runs;
pub mod states;
pub mod tally;
pub mod tolerated;
pub mod tries;
pub mod untracked;

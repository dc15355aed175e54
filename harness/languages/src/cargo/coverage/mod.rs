//! Which code a case runs, measured in an instrumented build of `host`. No verdict on a case comes
//! from that build: it guides the search, and shows which changed code the compared cases ran.

pub mod accepted;
pub mod changes;
mod edits;
mod instrumented;
pub mod lines;
pub mod map;
mod records;
pub mod source;
mod syntax;
pub mod unmeasured;
pub mod unreached;

pub use instrumented::{Instrumented, Measured, measure};

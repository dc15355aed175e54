//! Which code a case runs, measured in an instrumented build of `host`. No verdict on a case comes
//! from that build: it guides the search, and shows which changed code the compared cases ran.

pub(crate) mod accepted;
pub(crate) mod changes;
mod edits;
mod instrumented;
pub(crate) mod lines;
pub(crate) mod map;
mod records;
pub(crate) mod source;
mod syntax;
pub(crate) mod unmeasured;
pub(crate) mod unreached;

pub(crate) use instrumented::{Instrumented, Measured, measure};

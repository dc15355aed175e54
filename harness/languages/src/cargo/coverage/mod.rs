//! Which code a case runs, measured in an instrumented build of `host`. No verdict on a case comes
//! from that build: it guides the search, and shows which lines the scenarios play.

pub mod lines;
pub mod literals;
pub mod map;
mod records;
pub mod source;

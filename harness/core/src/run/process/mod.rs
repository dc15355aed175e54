//! Sides that are played now, by an adapter's process.

mod adapter;
mod debugger;
mod guest;
mod live;
mod prints;

pub use adapter::Adapter;
pub use debugger::Debugger;
pub(super) use live::Live;
pub use prints::Prints;

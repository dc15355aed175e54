//! Sides that are played now, by an adapter's process.

mod adapter;
mod debugger;
mod explorer;
mod guest;
mod live;
mod prints;

pub use adapter::Adapter;
pub use debugger::Debugger;
pub use explorer::Exploration;
pub(super) use live::Live;
pub use prints::Prints;

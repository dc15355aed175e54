//! Sides that are played now, by an adapter's process.

mod adapter;
mod guest;
mod live;

pub(crate) use adapter::Adapter;
pub(crate) use live::Live;

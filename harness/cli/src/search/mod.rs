//! Searching generated scenarios for a fault, and cutting one down.

mod corpus;
mod costs;
mod generate;
mod guide;
mod hunt;
mod literals;
mod minimise;
mod mutate;
mod pace;
mod rounds;
pub(crate) mod select;
mod shrink;
mod sight;
mod stopping;
mod values;

pub(crate) use corpus::Seen;
pub(crate) use guide::Start;
pub(crate) use hunt::{Budget, Search};
pub(crate) use literals::Literals;
pub(crate) use minimise::Minimiser;
pub(crate) use rounds::Explored;
pub(crate) use sight::Sight;

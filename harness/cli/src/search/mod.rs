//! Searching generated scenarios for a fault, and cutting one down.

mod generate;
mod hunt;
mod minimise;
mod shrink;

pub(crate) use generate::Generator;
pub(crate) use hunt::{Budget, Search, generator};
pub(crate) use minimise::Minimiser;

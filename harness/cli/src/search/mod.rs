//! Searching generated scenarios for a fault, and cutting one down.

mod generate;
mod hunt;
mod minimise;
mod shrink;

pub use generate::Generator;
pub use hunt::{Budget, Search, generator};
pub use minimise::Minimiser;

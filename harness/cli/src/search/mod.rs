//! Searching generated scenarios for a fault, and cutting one down.
//!
//! [`Search`] plays each simulation in `rounds`. In a round, the `guide` grows cases from its
//! `corpus` and tries them on the instrumented build, and some are then played on every side.
//! A fault goes to the [`Minimiser`].

mod budget;
mod corpus;
mod costs;
mod generate;
mod guidance;
mod guide;
mod hunt;
mod literals;
mod minimise;
mod mutate;
mod pace;
mod reproduce;
mod rounds;
mod saving;
pub(crate) mod select;
mod shrink;
mod stopping;
mod values;

pub(crate) use budget::{Budget, Seeding};
pub(crate) use corpus::CountedIn;
pub(crate) use guidance::Guidance;
pub(crate) use hunt::Search;
pub(crate) use literals::Literals;
pub(crate) use minimise::Minimiser;
pub(crate) use rounds::Explored;

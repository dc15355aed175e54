//! Searching generated scenarios for a fault, and cutting one down.
//!
//! The cases are made and tried by an explorer in the engine's own process, which gets a `brief`. The
//! `feed` keeps it alive and brings its finds into a `queue`. In `rounds`, those go through the
//! `stages`, which play them from tick 0 on the plain builds.
//! Failures go to `crashes`, and each fault in the end to the [`Minimiser`].

mod brief;
mod budget;
mod corpus;
mod crashes;
mod depth;
mod explored;
mod feed;
mod guidance;
mod hunt;
mod minimise;
mod pace;
mod queue;
mod reproduce;
mod rounds;
mod saving;
pub(crate) mod select;
mod shrink;
mod stages;
mod stopping;

pub(crate) use budget::{Budget, Seeding};
pub(crate) use explored::Explored;
pub(crate) use guidance::{Aim, Guidance};
pub(crate) use hunt::Search;
pub(crate) use minimise::Minimiser;

//! The user's project as it is on disk and in git.

pub mod generated;
pub(crate) mod cargo;
pub mod git;
pub mod goldens;
pub mod history;
pub mod identity;
mod locked_packages;
pub(crate) mod lockfile;
mod platforms;
mod scenarios;
pub mod selection;
mod tags;
pub mod workspace;

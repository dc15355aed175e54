//! The user's project as it is on disk and in git.

pub(crate) mod assets;
pub(crate) mod cargo;
pub(crate) mod generated;
pub(crate) mod git;
pub mod goldens;
pub(crate) mod history;
pub(crate) mod identity;
mod locked_packages;
pub(crate) mod lockfile;
mod platforms;
mod scenarios;
pub(crate) mod selection;
pub(crate) mod sessions;
mod tags;
pub(crate) mod workspace;

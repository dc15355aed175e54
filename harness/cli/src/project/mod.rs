//! The user's project as it is on disk and in git.

pub(crate) mod cargo;
pub mod git;
pub mod goldens;
pub mod identity;
mod locked_packages;
pub(crate) mod lockfile;
mod platforms;
mod scenarios;
pub mod workspace;

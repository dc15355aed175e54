//! The user's project as it is on disk and in git.

pub mod generated;
pub mod git;
pub mod goldens;
pub mod history;
pub mod identity;
mod platforms;
mod scenarios;
pub mod selection;
mod tags;
pub mod workspace;

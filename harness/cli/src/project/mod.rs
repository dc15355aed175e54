//! The user's project as it is on disk and in git.

pub mod git;
pub mod goldens;
pub mod identity;
mod platforms;
mod scenarios;
pub mod workspace;

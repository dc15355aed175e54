//! The user's project as it is on disk and in git.

pub mod assets;
pub mod checkout;
pub mod generated;
pub mod git;
pub mod goldens;
pub mod history;
pub mod identity;
mod scenarios;
pub mod selection;
pub mod sessions;
mod tags;

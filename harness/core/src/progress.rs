//! What the stages tell a user who is waiting. `report` decides how it looks.

use crate::model::finding::Finding;

pub trait Progress: Sync {
    /// A step that takes a while has begun.
    fn say(&self, message: &str);
    /// Begins counting work, of which there is `total`.
    fn begin(&self, total: u64);
    fn advance(&self, amount: u64, message: &str);
    /// A finding whose diagnosis, which may take some builds, is about to begin.
    fn found(&self, finding: &Finding);
    /// Lines that stay, such as those that the engine has printed.
    fn relay(&self, text: &str);
}

/// For benchmarks and tests.
pub struct Quiet;

impl Progress for Quiet {
    fn say(&self, _: &str) {}
    fn begin(&self, _: u64) {}
    fn advance(&self, _: u64, _: &str) {}
    fn found(&self, _: &Finding) {}
    fn relay(&self, _: &str) {}
}

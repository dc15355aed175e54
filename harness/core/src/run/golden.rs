//! A golden as a side. It has checkpoints in place of digests, and no states.

use super::Event;
use crate::error::Result;
use crate::model::golden::Golden;
use crate::model::run::Ended;

/// The run that was blessed. A sweep counts as one run, whose fingerprint covers every member.
pub fn events(golden: &Golden) -> impl Iterator<Item = Result<Event>> {
    let checkpoints = Event::Checkpoints(golden.summary.clone());
    let end = Event::End(Ended::complete(golden.ticks));
    [Ok(checkpoints), Ok(end)].into_iter()
}

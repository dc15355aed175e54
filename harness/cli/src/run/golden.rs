//! A golden as a side. It has checkpoints in place of digests, and no states.

use super::Event;
use crate::error::Result;
use crate::model::golden::Golden;
use crate::model::run::{End, Ended};

/// The run that was blessed. A sweep counts as one run, whose fingerprint covers every member.
pub(crate) fn events(golden: &Golden) -> impl Iterator<Item = Result<Event>> {
    let ended = Ended {
        tick: golden.ticks,
        end: End::Complete,
    };
    [
        Event::Checkpoints(golden.summary.clone()),
        Event::End(ended),
    ]
    .into_iter()
    .map(Ok)
}

//! The cases that a search keeps for what comes after it.

use std::collections::BTreeSet;
use std::time::Duration;

use driftless::protocol::{Find, Merit};
use driftless_core::language::coverage::Count;
use driftless_core::model::scenario::Case;

use super::brief::LONG_TICKS;

/// The inputs that the news may hold in all, and that one of the latest cases may.
const MAX_INPUTS: (usize, usize) = (400_000, 195);
const MAX_LATEST: usize = 256;

/// What a search leaves behind. The explorer goes on from saves and forks, so anything that a verdict
/// rests on must be measured by playing these cases.
#[derive(Default)]
pub(crate) struct Explored {
    /// The cases that did something new, and that the old revisions played alike or rejected alike.
    pub(crate) news: Vec<Case>,
    /// Those that did something new, and that no old revision can play.
    pub(crate) unshared: Vec<Case>,
    /// The latest of the other compared cases. Those that run an aim come first.
    pub(crate) latest: Vec<Case>,
    /// The regions that the explorer saw run.
    pub(super) regions: BTreeSet<Count>,
    /// Those of them that it saw in compared cases.
    pub(super) compared: BTreeSet<Count>,
    pub(super) took: Duration,
    news_size: usize,
}

impl Explored {
    /// `is_new` says that no old revision can play it.
    pub(super) fn add(&mut self, find: &Find, case: &Case, is_new: bool) {
        let inputs = case.script.inputs.len();
        (self.compared).extend(find.regions.iter().filter(|_| !is_new));
        let has_room = self.news_size < MAX_INPUTS.0;
        if find.merit == Merit::Region || find.merit == Merit::Novelty && has_room {
            self.news_size += inputs;
            match is_new {
                true => self.unshared.push(case.clone()),
                false => self.news.push(case.clone()),
            }
        } else if !is_new && case.script.ticks <= LONG_TICKS && inputs <= MAX_INPUTS.1 {
            let at = match find.merit {
                Merit::Aimed => 0,
                _ => self.latest.len().min(MAX_LATEST / 2),
            };
            self.latest.insert(at, case.clone());
            self.latest.truncate(MAX_LATEST);
        }
    }
}

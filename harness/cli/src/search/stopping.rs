//! How far the search of one simulation has got, and when it is over.

use driftless_core::check::MAX_TRIES_PER_CASE;

use super::budget::Budget;
use super::rounds::{Explored, Rounds};

/// Exploring is over after so many cases without news, or as many as led to the last, if more.
const STALE_CASES: u64 = 20_000;

impl Rounds<'_> {
    /// The fewest cases that an old revision has played alike. One that cannot run does not count.
    pub(super) fn compared(&self) -> u64 {
        let tallies = self.batch.tallies.iter();
        let revisions = tallies.filter(|it| it.run.revision.is_some() && it.error.is_none());
        let fewest = revisions.map(|tally| tally.same()).min();
        fewest.unwrap_or(self.generated.cases)
    }

    /// How many more cases are owed to every side.
    pub(super) fn owed(&self) -> u64 {
        match self.budget {
            Budget::Spend { cases, .. } => {
                cases.map_or(u64::MAX, |cases| cases.saturating_sub(self.generated.cases))
            }
            Budget::Compare { cases, .. }
                if self.generated.cases >= cases.saturating_mul(MAX_TRIES_PER_CASE) =>
            {
                0
            }
            Budget::Compare { cases, .. } => cases.saturating_sub(self.compared()),
        }
    }

    pub(super) fn is_done(&self, earlier: &[Explored]) -> bool {
        // An engine that fails on everything, as its release does, never gets a case compared.
        let is_hopeless = self.generated.cases == 0 && self.guide.explored >= STALE_CASES;
        let may_stop = || match self.budget {
            Budget::Spend { .. } => true,
            Budget::Compare { .. } => !self.is_guided() || self.is_explored(earlier),
        };
        is_hopeless || self.owed() == 0 && may_stop()
    }

    /// Whether news has dried up, and some search has run each of the changed regions.
    fn is_explored(&self, earlier: &[Explored]) -> bool {
        let guide = &self.guide;
        let corpora = || earlier.iter().map(|it| &it.corpus).chain([&guide.corpus]);
        let is_reached =
            |&(counted_in, count): &_| corpora().any(|it| it.has_run(counted_in, count));
        guide.explored - guide.last_news >= STALE_CASES.max(guide.last_news)
            && self.pace.is_at_full_size()
            && self.search.guidance.wanted.iter().all(is_reached)
    }

    /// In cases if the budget has a number of them, and else in seconds.
    pub(super) fn done_and_total(&self) -> (u64, u64) {
        match self.budget {
            Budget::Compare { cases, .. }
            | Budget::Spend {
                cases: Some(cases), ..
            } => (cases - self.owed(), cases),
            Budget::Spend { time, .. } => (
                self.pace.elapsed().as_secs(),
                time.unwrap_or_default().as_secs(),
            ),
        }
    }

    /// False once only the number of cases is left to make up.
    pub(super) fn is_guided(&self) -> bool {
        let is_late = match self.budget {
            Budget::Compare { exploring, .. } => self.pace.elapsed() >= exploring,
            Budget::Spend { .. } => false,
        };
        self.search.guidance.current.is_some() && !is_late
    }
}

//! How far the search of one simulation has got, and when it is over.

use std::time::Duration;

use driftless::protocol::Merit;
use driftless_core::check::MAX_TRIES_PER_CASE;

use super::budget::Budget;
use super::explored::Explored;
use super::rounds::Rounds;

/// Exploring is over after so many compared cases without a new region, or as many as led to the last, if more.
const STALE_CASES: u64 = 5_000;
/// A search may overrun by this much, rather than compare nothing or leave a crash unconfirmed.
pub(super) const GRACE: Duration = Duration::from_secs(2);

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
        let is_hopeless =
            self.is_blind && self.generated.cases == 0 && self.received >= STALE_CASES;
        let may_stop = || match self.budget {
            Budget::Spend { .. } => true,
            Budget::Compare { .. } => !self.is_exploring() || self.is_explored(earlier),
        };
        is_hopeless || self.owed() == 0 && may_stop()
    }

    /// Whether news has dried up and been compared, and some search has run each of the wanted regions.
    fn is_explored(&self, earlier: &[Explored]) -> bool {
        let all = || earlier.iter().chain([&self.explored]);
        let is_reached = |count| all().any(|it| it.compared.contains(count));
        // With a crash there is a finding, and what lies behind it may never run.
        let has_crashed = !self.crashes.found.is_empty();
        self.played - self.last_news >= STALE_CASES.max(self.last_news)
            && self
                .feeds
                .iter()
                .all(|it| it.has_ended || it.headway().has_played_long)
            && !self.for_revisions.queue.has(Merit::Long)
            && !self.for_every_side.queue.has(Merit::Novelty)
            && (has_crashed || self.briefing.guidance.wanted.iter().all(is_reached))
    }

    pub(super) fn left(&self) -> Option<Duration> {
        let grace = if self.generated.cases == 0 {
            GRACE
        } else {
            Duration::ZERO
        };
        Some(
            self.budget
                .time()?
                .saturating_add(grace)
                .saturating_sub(self.began.elapsed()),
        )
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.left() == Some(Duration::ZERO)
    }

    /// In cases if the budget has a number of them, and else in seconds.
    pub(super) fn done_and_total(&self) -> (u64, u64) {
        match self.budget {
            Budget::Compare { cases, .. }
            | Budget::Spend {
                cases: Some(cases), ..
            } => (cases - self.owed(), cases),
            Budget::Spend { time, .. } => (
                self.began.elapsed().as_secs(),
                time.unwrap_or_default().as_secs(),
            ),
        }
    }

    /// False once only the number of cases is left to make up.
    pub(super) fn is_exploring(&self) -> bool {
        let is_late = match self.budget {
            Budget::Compare { exploring, .. } => self.began.elapsed() >= exploring,
            Budget::Spend { .. } => false,
        };
        !self.is_blind && !is_late
    }
}

//! Keeping to a time limit with an engine whose ticks may take nanoseconds or seconds.

use std::time::{Duration, Instant};

/// In ticks. The longest case is half of the work.
const LEAST_WORK: u64 = 4;
const FIRST_UNTIMED_WORK: u64 = 4096;
const MOST_WORK: u64 = 1 << 18;

/// Sizes each round by how long the last one took. Without a limit, time has no say, so that one
/// seed gives the same cases on every machine.
pub(super) struct Pace {
    began: Instant,
    limit: Option<Duration>,
    /// What a round's time is measured against, if not the whole limit.
    pub(super) scale: Option<Duration>,
    round_began: Instant,
    work: Option<u64>,
}

impl Pace {
    pub(super) fn new(began: Instant, limit: Option<Duration>) -> Self {
        Self {
            began,
            limit,
            scale: limit,
            round_began: began,
            work: None,
        }
    }

    /// The work of the next round's generations, unless there is no time for one.
    pub(super) fn next_round(&mut self) -> Option<u64> {
        let took = std::mem::replace(&mut self.round_began, Instant::now()).elapsed();
        let work = match (self.work, self.limit) {
            (None, None) => FIRST_UNTIMED_WORK,
            (None, Some(_)) => LEAST_WORK,
            (Some(work), None) => work * 4,
            (Some(work), Some(limit)) => next_work(
                work,
                took,
                limit.checked_sub(self.elapsed())?,
                self.scale.unwrap_or(limit),
            )?,
        };
        Some(*self.work.insert(work.min(MOST_WORK)))
    }

    pub(super) fn is_round_long(&self) -> bool {
        self.scale
            .is_some_and(|scale| self.round_began.elapsed() > scale / 20)
    }

    /// When a generation that starts now is cut short, since its cases are slower than earlier ones.
    pub(super) fn deadline(&self) -> Option<Instant> {
        Some(Instant::now() + (self.scale? / 8).max(Duration::from_secs(1)))
    }

    /// Whether the longest cases can be made yet.
    pub(super) fn is_at_full_size(&self) -> bool {
        self.work == Some(MOST_WORK) || self.is_round_long()
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }
}

/// At most eight times the last work, and no more than takes half of what is left or of the limit.
fn next_work(last: u64, took: Duration, left: Duration, limit: Duration) -> Option<u64> {
    let room = (left / 2).min(limit / 2).div_duration_f64(took);
    let work = (last as f64 * room.min(8.0)) as u64;
    (work >= LEAST_WORK || left > took * 2).then_some(work.max(LEAST_WORK))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds and the most work of a search whose rounds cost so much a tick, and 20 ms each.
    fn spent(tick: Duration, limit: Duration) -> (f64, u64) {
        let (mut elapsed, mut most, mut next) = (Duration::ZERO, 0, Some(LEAST_WORK));
        while let Some(work) = next.map(|work| work.min(MOST_WORK)) {
            let took = tick * work as u32 + Duration::from_millis(20);
            (elapsed, most) = (elapsed + took, most.max(work));
            next = limit
                .checked_sub(elapsed)
                .and_then(|left| next_work(work, took, left, limit));
        }
        (elapsed.as_secs_f64(), most)
    }

    #[test]
    fn the_limit_is_used_and_kept_whatever_a_tick_takes() {
        for micros in [1, 100, 50_000] {
            let (seconds, _) = spent(Duration::from_micros(micros), Duration::from_secs(10));
            assert!((9.0..10.1).contains(&seconds), "{micros}: {seconds}");
        }
        assert_eq!(
            spent(Duration::from_micros(1), Duration::from_secs(10)).1,
            MOST_WORK
        );
    }
}

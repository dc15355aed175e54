//! Keeping to a time limit with an engine whose ticks may take nanoseconds or seconds.

use std::time::Duration;

/// The weight of the first batch, which is about 10 ms of an instrumented engine's time.
const FIRST_WEIGHT: u64 = 10_000_000;
/// A batch may weigh so many times the heaviest so far.
const GROWTH: u64 = 16;
/// A batch may always take this many times what starting its processes does.
const STARTS: u32 = 3;
/// If even the quickest batch took longer, its cases are to blame.
const SLOWEST_START: Duration = Duration::from_secs(5);

/// The weight that the next batch may have.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) batch: u64,
    /// For a case that is played alone.
    pub(super) case: u64,
    /// Whether a heavier case will never fit.
    pub(super) is_last_chance: bool,
}

impl Room {
    /// Without a time limit, time has no say, so that one seed gives the same cases on every machine.
    pub(super) const UNLIMITED: Self = Self {
        batch: u64::MAX,
        case: u64::MAX,
        is_last_chance: false,
    };
}

/// Sizes each batch by how long the earlier ones took.
#[derive(Default)]
pub(super) struct Pace {
    heaviest: u64,
    /// Of the latest batches, each counting half as much as the next.
    lately: (u64, Duration),
    /// The quickest batch, which is about what starting the processes takes.
    quickest: Option<Duration>,
    pub(super) spent: Duration,
}

impl Pace {
    /// Batches grow with the time that has gone, up to an eighth of `scale`.
    pub(super) fn room(&self, elapsed: Duration, left: Duration, scale: Duration) -> Room {
        let grown = (self.heaviest * GROWTH).max(FIRST_WEIGHT);
        let fitting = |time: Duration| match self.lately {
            (0, _) => u64::MAX,
            (weight, took) => (weight as f64 * time.div_duration_f64(took)) as u64,
        };
        let batch = (elapsed / 3)
            .min(scale / 8)
            .max(self.quickest.unwrap_or(left).min(SLOWEST_START) * STARTS)
            .min(left / 3);
        Room {
            batch: fitting(batch).min(grown),
            case: fitting(left / 3).min(grown),
            is_last_chance: fitting(left / 3) < grown,
        }
    }

    pub(super) fn note(&mut self, weight: u64, took: Duration) {
        self.heaviest = self.heaviest.max(weight);
        self.lately = (self.lately.0 / 2 + weight, self.lately.1 / 2 + took);
        self.quickest = Some(self.quickest.map_or(took, |it| it.min(took)));
        self.spent += took;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_kept_whatever_a_weight_takes() {
        let limit = Duration::from_secs(10);
        for nanoseconds in [1, 30, 1000] {
            let mut pace = Pace::default();
            while let Some(left) = limit.checked_sub(pace.spent) {
                let weight = pace.room(pace.spent, left, limit).case.max(1);
                let took = Duration::from_nanos(weight * nanoseconds) + Duration::from_millis(20);
                pace.note(weight, took);
            }
            assert!(
                pace.spent < limit + Duration::from_millis(100),
                "{nanoseconds}"
            );
            assert!(pace.heaviest * nanoseconds > 1_000_000_000, "{nanoseconds}");
        }
    }
}

//! Playing again for drift that comes and goes.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::run::{ModeSpec, Side};

/// How often something is tried.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    tries: u64,
    deadline: Option<Instant>,
}

impl Retry {
    /// For what depends on an address or a hash table's seed, and so shows in most runs.
    pub const FEW: Self = Self::times(6);
    /// For a race, which may take many runs to show again.
    pub const RACE: Self = Self::times(200);

    pub const fn times(tries: u64) -> Self {
        Self {
            tries,
            deadline: None,
        }
    }

    /// No try starts after this.
    #[must_use]
    pub fn until(self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self }
    }

    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        self.until(Some(Instant::now() + time))
    }

    /// The first thing that a try shows. `attempt` gets the try's number.
    pub fn until_shown<T>(
        self,
        mut attempt: impl FnMut(u64) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut numbers = self.numbers();
        numbers.find_map(|nth| attempt(nth).transpose()).transpose()
    }

    /// What every try shows, for telling how a run varies.
    pub fn all<T>(self, mut attempt: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        self.numbers().map(|_| attempt()).collect()
    }

    fn numbers(self) -> impl Iterator<Item = u64> {
        (0..self.tries).take_while(move |_| self.deadline.is_none_or(|end| Instant::now() < end))
    }
}

/// The side for one try at a race. The run that showed it may have done so by a rare chance, so every
/// second try has another schedule.
pub fn racing(side: &Side, nth: u64) -> Side {
    match nth.is_multiple_of(2) {
        true => side.clone(),
        false => side.with(ModeSpec::schedule(nth)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stops_at_the_first_try_that_shows_something() {
        let shows_on =
            |wanted| Retry::times(3).until_shown(|nth| Ok((nth >= wanted).then_some(nth)));
        assert_eq!([1, 3].map(shows_on), [Ok(Some(1)), Ok(None)]);
    }

    #[test]
    fn no_try_starts_once_the_time_is_up() {
        let tries = |time| Retry::times(3).within(time).all(|| Ok(())).unwrap().len();
        assert_eq!(
            [Duration::from_secs(3600), Duration::ZERO].map(tries),
            [3, 0]
        );
    }
}

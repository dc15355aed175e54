//! The runs that make up each self-check. Only what the baseline was seen to use is varied.

use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::{Clock, Listing, Script, Uses};

use super::digests::Played;
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Scenario, truncated};
use crate::run::{ModeSpec, environment};

/// How long each run is that `reused` plays first.
const PRELUDE_TICKS: u64 = 2000;
/// What `memory` gives the allocator. New bytes are odd and negative with one, and zero
/// with the other.
pub const FILLS: [u8; 2] = [0x2a, 0xff];
/// How many dates, or schedules of threads, are tried. The most is every day of a year.
const MIN_TRIES: usize = 3;
const MAX_TRIES: usize = 366;
/// Each try of `varied` changes nearly everything that it can, so more would add little.
const MAX_VARIED: usize = 12;
/// What a try costs beside its ticks.
const PROCESS: Duration = Duration::from_millis(4);

const DAY: u64 = 86_400;
/// Over a day, so that readings go through the dates and the hours.
const LONG_STRIDE: Duration = Duration::from_millis(90_061_001);
/// For an engine that gives up when it sees the long one.
const SHORT_STRIDE: Duration = Duration::from_millis(50);
/// The start of 2032. It and each fourth year after it are leap years.
const FIRST_YEAR: u64 = 1_956_528_000;
/// The days that games treat specially, from 0 in a leap year: Friday 13 February in 2032, Christmas,
/// Halloween, New Year, 29 February, April Fools', and then their eves and other holidays.
const SPECIAL_DAYS: [u64; 12] = [43, 359, 304, 0, 59, 91, 358, 365, 44, 185, 360, 76];

/// How much trying a batch is worth.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    /// A search has a time limit, and many batches.
    Search,
    /// So much time may go into further dates and schedules.
    Spare(Duration),
}

impl Effort {
    /// For one of so many scenarios of a simulation.
    pub fn among(scenarios: usize) -> Self {
        Self::Spare(Duration::from_secs(2).min(Duration::from_secs(10) / scenarios.max(1) as u32))
    }

    /// The numbers of the tries. Each batch of a search has others.
    fn tries(self, played: &[Played]) -> impl Iterator<Item = u64> + use<> {
        let cost = PROCESS + played.iter().map(|it| it.took).sum();
        let (first, count) = match self {
            Self::Search => (played[0].case.script.seed % MAX_TRIES as u64, MIN_TRIES),
            Self::Spare(time) => (
                0,
                (time.div_duration_f64(cost) as usize).clamp(MIN_TRIES, MAX_TRIES),
            ),
        };
        (first..).take(count)
    }
}

/// The tries of a mode. There are none if the baseline did not use what it varies, or if it needs
/// files or another platform.
pub fn of(
    mode: Mode,
    played: &[Played],
    neighbours: &[Arc<Scenario>],
    effort: Effort,
) -> Vec<ModeSpec> {
    let any = |is_used: fn(&Uses) -> bool| played.iter().any(|it| is_used(&it.uses));
    let first = &played[0].case;
    match mode {
        Mode::Plain => vec![ModeSpec::Plain],
        Mode::Repeated => vec![ModeSpec::Repeated],
        Mode::Reused => {
            let ticks = match effort {
                Effort::Search => played.iter().map(|it| it.case.script.ticks).sum(),
                Effort::Spare(_) => u64::MAX,
            };
            let earlier = prelude(first, neighbours, ticks.min(PRELUDE_TICKS));
            vec![ModeSpec::Reused(earlier)]
        }
        Mode::Interleaved => vec![ModeSpec::Interleaved],
        Mode::Heap => vec![ModeSpec::Heap],
        Mode::Memory => FILLS.map(ModeSpec::Memory).into(),
        Mode::Threads => {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            vec![ModeSpec::Threads(1), ModeSpec::Threads(cores + 3)]
        }
        Mode::Scheduling if any(|it| it.threads) => {
            effort.tries(played).map(ModeSpec::Scheduling).collect()
        }
        Mode::Environment => vec![ModeSpec::Environment(environment::foreign())],
        Mode::Clock if any(|it| it.clock) => {
            let racing = |stride: Duration| Clock::Racing(stride.as_nanos() as u64);
            let dates = effort.tries(played).map(date).filter(|_| any(|it| it.date));
            let paces = [racing(LONG_STRIDE), Clock::Still, racing(SHORT_STRIDE)];
            paces
                .into_iter()
                .chain(dates)
                .map(ModeSpec::Clock)
                .collect()
        }
        Mode::Listing if any(|it| it.listing) => [
            Listing::Descending,
            Listing::Ascending,
            Listing::Shuffled(first.script.seed),
        ]
        .map(ModeSpec::Listing)
        .into(),
        Mode::FloatControl => {
            let change = played.iter().find_map(|it| it.uses.float_control);
            Vec::from_iter(change.map(|(tick, word)| ModeSpec::FloatControl { tick, word }))
        }
        Mode::Maths => vec![ModeSpec::Maths { up: true }, ModeSpec::Maths { up: false }],
        Mode::Restored => vec![ModeSpec::Restored],
        Mode::Rollback => vec![ModeSpec::Rollback],
        Mode::FastForward => vec![ModeSpec::FastForward(u64::MAX), ModeSpec::FastForward(1)],
        Mode::Presented => vec![ModeSpec::Presented],
        Mode::Varied if any(|it| it.varies) => effort
            .tries(played)
            .take(MAX_VARIED)
            .map(ModeSpec::Varied)
            .collect(),
        Mode::Peer => {
            let peers = Arc::new(first.scenario.peers.clone());
            (1..peers.members())
                .map(|index| ModeSpec::Peer(Arc::clone(&peers), index))
                .collect()
        }
        Mode::Scheduling
        | Mode::Varied
        | Mode::Clock
        | Mode::Listing
        | Mode::LineEndings
        | Mode::Leftovers
        | Mode::Resumed
        | Mode::Golden
        | Mode::Session => Vec::new(),
    }
}

/// The special days come first. The steps are coprime to their ranges, so that a few tries are
/// spread over the year and the hours, and enough of them leave none out.
fn date(number: u64) -> Clock {
    let others = (0..366)
        .map(|step| step * 139 % 366)
        .filter(|day| !SPECIAL_DAYS.contains(day));
    let day = SPECIAL_DAYS
        .into_iter()
        .chain(others)
        .nth(number as usize % 366)
        .unwrap_or(0);
    let (years, hour, minute) = (number % 4, (12 + number * 7) % 24, number * 13 % 59);
    Clock::Date(FIRST_YEAR + (years * 1461 + day) * DAY + hour * 3600 + minute * 60)
}

/// What `reused` plays first. Another scenario leaves wrong entries in any static cache, and the
/// case itself advances any static counter that it uses.
fn prelude(case: &Case, neighbours: &[Arc<Scenario>], ticks: u64) -> Arc<[Script]> {
    let own = &case.script;
    let stranger = neighbours
        .iter()
        .filter(|other| other.simulation() == own.simulation)
        .filter_map(|other| other.cases().next())
        .map(|other| other.script)
        .find(|other| other.setup != own.setup);
    let mut stranger = truncated(stranger.as_deref().unwrap_or(own), ticks);
    stranger.seed = own.seed ^ 1;
    Arc::from([stranger, truncated(own, ticks)])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_dates_leave_out_no_day_and_no_hour() {
        let seconds = |number| match date(number) {
            Clock::Date(seconds) => seconds - FIRST_YEAR,
            other => panic!("{other:?}"),
        };
        assert_eq!(
            BTreeSet::from_iter((0..366).map(|it| seconds(it) / DAY % 1461)),
            (0..366).collect()
        );
        assert_eq!(
            BTreeSet::from_iter((0..24).map(|it| seconds(it) % DAY / 3600)).len(),
            24
        );
    }
}

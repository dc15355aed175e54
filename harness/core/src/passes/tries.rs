//! The runs that make up each self-check. Only what the baseline was seen to use is varied.

use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::{Clock, Listing, PlayMode, Probe, Script, Uses};

use super::digests::Played;
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Scenario, truncated};
use crate::run::{Change, ModeSpec, disturbed_every};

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
/// A slow machine, for what a leap over a whole day would hide.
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
    pub fn tries(self, played: &[Played]) -> impl Iterator<Item = u64> + use<> {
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
    let numbers = || effort.tries(played);
    let changes = match mode {
        Mode::Repeated => vec![Change::Play(PlayMode::Plain)],
        Mode::Reused => {
            let ticks = match effort {
                Effort::Search => played.iter().map(|it| it.case.script.ticks).sum(),
                Effort::Spare(_) => u64::MAX,
            };
            vec![Change::After(prelude(
                first,
                neighbours,
                ticks.min(PRELUDE_TICKS),
            ))]
        }
        Mode::Interleaved => vec![Change::vary(|it| it.interleaves = true)],
        Mode::Heap => vec![Change::Play(PlayMode::Heap)],
        Mode::Memory => FILLS.map(Change::Fill).into(),
        Mode::Threads => {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            vec![Change::Threads(1), Change::Threads(cores + 3)]
        }
        Mode::Scheduling if any(|it| it.threads) => {
            return numbers().map(ModeSpec::schedule).collect();
        }
        Mode::Clock if any(|it| it.clock) => {
            let racing = |stride: Duration| Clock::Racing(stride.as_nanos() as u64);
            let dates = numbers().map(date).filter(|_| any(|it| it.date));
            let paces = [racing(LONG_STRIDE), Clock::Still, racing(SHORT_STRIDE)];
            let change = |clock| Change::vary(|it| it.clock = Some(clock));
            paces.into_iter().chain(dates).map(change).collect()
        }
        Mode::Listing if any(|it| it.listing) => {
            let shuffled = Listing::Shuffled(first.script.seed);
            let change = |order| Change::vary(|it| it.listing = Some(order));
            [Listing::Descending, Listing::Ascending, shuffled]
                .map(change)
                .into()
        }
        Mode::FloatControl => {
            let left = played.iter().find_map(|it| it.uses.float_control);
            Vec::from_iter(left.map(|(_, word)| Change::vary(|it| it.float_control = Some(word))))
        }
        Mode::Maths => [true, false]
            .map(|up| Change::Probe(Probe::Nudge(up, u64::MAX)))
            .into(),
        Mode::Autosaved => {
            let ticks = played.iter().map(|it| it.case.script.ticks).max();
            vec![Change::vary(|it| it.autosave = ticks.map(disturbed_every))]
        }
        Mode::Transmitted => vec![Change::vary(|it| it.transmits = true)],
        Mode::Presented => vec![Change::Play(PlayMode::Present)],
        Mode::Varied if any(|it| it.varies) => {
            let change = |number| Change::vary(|it| it.choices = Some(number));
            numbers().take(MAX_VARIED).map(change).collect()
        }
        Mode::Peer => {
            let peers = Arc::new(first.scenario.peers.clone());
            let change = |index| Change::Peer(Arc::clone(&peers), index);
            (1..peers.members()).map(change).collect()
        }
        _ => return of_rules(mode),
    };
    changes.into_iter().map(|it| mode.by(it)).collect()
}

/// The tries of a mode that runs further rules of the engine, and is the same for all cases.
pub fn of_rules(mode: Mode) -> Vec<ModeSpec> {
    let skipping = |first| Change::Play(PlayMode::FastForward(first));
    let changes = match mode {
        Mode::Restored => vec![Change::Every(PlayMode::Restore)],
        Mode::Rollback => vec![Change::Every(PlayMode::Rollback)],
        Mode::FastForward => vec![skipping(u64::MAX), skipping(1)],
        _ => Vec::new(),
    };
    changes.into_iter().map(|it| mode.by(it)).collect()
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

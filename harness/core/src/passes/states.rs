//! The second pass: two runs side by side, with their states, so that the tick and the fields come
//! from the same pair.

use std::cell::Cell;
use std::time::Duration;

use driftless::protocol::Capability;
use driftless::state::State;

use super::digests::Played;
use super::observed::starts_threads;
use super::retry::{self, Retry};
use crate::compare::{self, Difference, Divergence, How, Match, Path, Reader, Renames};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::finding::Plot;
use crate::model::scenario::Case;
use crate::run::{Event, Side, Stream, Watch};

/// How many ticks around the divergence have their states streamed.
const MARGIN: u64 = 12;
/// How long a race is chased for its fields.
const RACE_TIME: Duration = Duration::from_secs(20);
/// Drift that varies is chased with the state of every tick, up to this tick.
const MAX_CHASED_TICK: u64 = 100_000;

/// Two runs at the tick where they diverge.
#[derive(Clone, Debug)]
pub struct Pair {
    pub tick: u64,
    /// The later tick that the states are of, if a session lacks that one's.
    pub shown_at: Option<u64>,
    /// The baseline's state a tick earlier.
    pub before: Option<State>,
    /// Another revision's state, or else the baseline's.
    pub expected: State,
    pub actual: State,
    pub differences: Vec<Difference>,
    /// How many more elements differ than `differences` lists.
    pub unlisted: usize,
    pub plot: Option<Plot>,
    /// If so, the three states have lost most of their long collections, and there is no plot.
    pub is_large: bool,
}

/// Why a second pass gives no fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoFields {
    DidNotRecur,
    NoStates,
    /// A session has no state of that tick or a later one.
    NotKept,
}

/// Plays one run, with the states of the ticks in `window`.
pub fn open(side: &Side, case: &Case, window: (u64, u64)) -> Result<Stream> {
    let watch = Watch {
        states: Some(window),
        ..Watch::default()
    };
    Stream::open(side, &[case], watch)
}

/// One run's state at one tick.
pub fn at(side: &Side, case: &Case, tick: u64) -> Result<Option<State>> {
    let window = (tick, tick);
    let mut run = Reader::new(open(side, case, window)?).with_states(window, 0);
    Ok(run.seek(tick)?.and_then(|_| run.take_state()))
}

/// Plays a pair that diverged at `tick` of `case` again. Drift that varies may diverge elsewhere.
pub fn fields(
    baseline: &Side,
    side: &Side,
    (case, played): (&Case, &Played),
    tick: u64,
) -> Result<Result<Pair, NoFields>> {
    if let Some(witness) = side.witness() {
        return super::session::fields(baseline, witness, case, tick);
    }
    let mut excuses = Excuses::of(baseline, side, case);
    let mut window = (tick.saturating_sub(MARGIN), tick + MARGIN);
    // The margin serves only the plot, which is not worth two dozen large states.
    let (mut has_margin, is_large) = (true, Cell::new(false));
    let mut attempt = |side: &Side| {
        let is_wanted = |event: &Result<Event>| {
            if let (Ok(Event::State(Some(state))), false) = (event, is_large.get()) {
                is_large.set(compare::is_large(state));
            }
            !is_large.get()
        };
        let stops = has_margin;
        let read = |side, window, history| {
            let events = open(side, case, window)?;
            let events = events.take_while(move |it| !stops || is_wanted(it));
            Ok(Reader::new(events).with_states(window, history))
        };
        // Only the baseline's state of the tick before is of use.
        let before = (window.0.saturating_sub(u64::from(!has_margin)), window.1);
        let mut ours = read(baseline, before, MARGIN as usize)?;
        let mut theirs = read(side, window, 0)?;
        let found = excuses.compare(&mut ours, &mut theirs, window.0, 2 * window.1 + 1000)?;
        if has_margin && is_large.get() {
            (has_margin, window) = (false, (tick, tick));
        } else if let Some(&Divergence {
            tick,
            how: How::Digest(_),
        }) = found.divergence()
        {
            if (window.0..=window.1).contains(&tick) {
                let pair = pair(&mut ours, &mut theirs, &mut excuses, !has_margin)?;
                return Ok(Some(pair.ok_or(NoFields::NoStates)));
            }
            window = match tick.max(window.1) {
                far @ ..MAX_CHASED_TICK => (0, 2 * far + 1000),
                _ => (tick.saturating_sub(1000), tick + 1000),
            };
        }
        Ok(None)
    };
    let mut found = Retry::FEW.until_shown(|_| attempt(side))?;
    if found.is_none() && side.spec.can_share() && starts_threads(baseline, played)? {
        let retry = Retry::RACE.within(RACE_TIME);
        found = retry.until_shown(|nth| attempt(&retry::racing(side, nth)))?;
    }
    Ok(found.unwrap_or(Err(NoFields::DidNotRecur)))
}

/// Plays two runs whose digests differ at `tick` again, and from there compares their states. It is
/// [`Match::Same`] if their digests agree this time.
pub(super) fn recheck(baseline: &Side, side: &Side, case: &Case, tick: u64) -> Result<Match> {
    let window = (tick, u64::MAX);
    let read = |side| Ok(Reader::new(open(side, case, window)?).with_states(window, 0));
    let mut excuses = Excuses::of(baseline, side, case);
    let found = excuses.compare(&mut read(baseline)?, &mut read(side)?, tick, u64::MAX)?;
    let needed = excuses.accepted.into_iter().filter(|it| it.1);
    let needed = Vec::from_iter(needed.map(|it| it.0));
    Ok(match found {
        Match::Same(_) | Match::Rejected if !needed.is_empty() => Match::Accepted(needed),
        Match::Same(agreement) if excuses.has_excused => Match::Layout(agreement),
        found => found,
    })
}

/// The renamed fields that the baseline's workspace declares for this case's simulation.
pub(super) fn renames(baseline: &Side, case: &Case) -> Renames {
    let declared = baseline
        .adapter()
        .and_then(|it| it.workspace.settings.renamed.get(&case.script.simulation));
    declared.cloned().unwrap_or_default()
}

/// The ways in which the states of two sides may differ.
struct Excuses {
    /// Set if the other side is another revision, whose layout may differ.
    renames: Option<Renames>,
    /// Whether a new field is a difference all the same, since the runtime's objects are tables too.
    is_exact: bool,
    /// The entries for the other side, and whether each has been needed.
    accepted: Vec<(Accept, bool)>,
    has_excused: bool,
}

impl Excuses {
    fn of(baseline: &Side, side: &Side, case: &Case) -> Self {
        let accepted = super::accepted::entries(side, case).into_iter();
        Self {
            renames: (side.revision() != baseline.revision()).then(|| renames(baseline, case)),
            is_exact: (baseline.adapter()).is_some_and(|it| it.has(Capability::Runtime)),
            accepted: accepted.map(|it| (it, false)).collect(),
            has_excused: false,
        }
    }

    /// Before tick `first` there are no states, and the first pass has excused what differs.
    fn compare(
        &mut self,
        ours: &mut Reader,
        theirs: &mut Reader,
        first: u64,
        until: u64,
    ) -> Result<Match> {
        let may_differ = self.renames.is_some() || !self.accepted.is_empty();
        compare::runs_excusing(ours, theirs, until, |ours, theirs| {
            if !may_differ || theirs.tick() < first {
                return may_differ;
            }
            let found = self.ordered(ours.state(), theirs.state());
            let found = found.and_then(|(expected, actual)| self.differences(expected, actual));
            self.has_excused = true;
            found.is_some_and(|(differences, _)| differences.is_empty())
        })
    }

    /// The expected one and the actual one.
    fn ordered<T>(&self, ours: Option<T>, theirs: Option<T>) -> Option<(T, T)> {
        match self.renames {
            Some(_) => theirs.zip(ours),
            None => ours.zip(theirs),
        }
    }

    /// Those that are listed, and how many more there are.
    fn differences(
        &mut self,
        expected: &State,
        actual: &State,
    ) -> Option<(Vec<Difference>, usize)> {
        if let Some(renames) = self.renames.as_ref().filter(|_| !self.is_exact) {
            return Some((compare::layout_differences(expected, actual, renames), 0));
        } else if self.accepted.is_empty() || self.renames.is_some() {
            return Some(compare::listed_differences(expected, actual));
        }
        let [mut expected, mut actual] = [expected, actual].map(State::clone);
        for (accept, is_needed) in &mut self.accepted {
            let field = accept.field.as_deref()?;
            *is_needed |= compare::take_field(&mut expected, field)
                != compare::take_field(&mut actual, field);
        }
        Some(compare::listed_differences(&expected, &actual))
    }
}

/// From two readers at the tick where they diverge.
fn pair(
    ours: &mut Reader,
    theirs: &mut Reader,
    excuses: &mut Excuses,
    is_large: bool,
) -> Result<Option<Pair>> {
    let Some((mut expected, mut actual)) = excuses.ordered(ours.take_state(), theirs.take_state())
    else {
        return Ok(None);
    };
    let Some((differences, unlisted)) = excuses.differences(&expected, &actual) else {
        return Ok(None);
    };
    if is_large {
        compare::thin(&mut expected);
        compare::thin(&mut actual);
    }
    let mut pair = Pair {
        tick: theirs.tick(),
        before: ours.earlier.back().map(|(_, state)| state.clone()),
        expected,
        actual,
        plot: None,
        shown_at: None,
        differences,
        unlisted,
        is_large,
    };
    let is_number = |state: &Option<State>| state.as_ref().and_then(compare::number).is_some();
    let numeric = (pair.differences.iter())
        .filter(|each| is_number(&each.expected) && is_number(&each.actual) && !is_large)
        .min_by_key(|each| each.path.general().ends_with(".state"));
    if let Some(Difference { path, .. }) = numeric {
        pair.plot = Some(plot(path, &pair, ours, theirs, excuses)?);
    }
    Ok(Some(pair))
}

fn plot(
    path: &Path,
    pair: &Pair,
    ours: &mut Reader,
    theirs: &mut Reader,
    excuses: &Excuses,
) -> Result<Plot> {
    let value = |state: &State| compare::number(path.find(state)?);
    let point = |tick, (expected, actual)| Some((tick, value(expected)?, value(actual)?));
    let agreed = ours
        .earlier
        .iter()
        .map(|(tick, both)| point(*tick, (both, both)));
    let first = point(pair.tick, (&pair.expected, &pair.actual));
    let mut points = Vec::from_iter(agreed.chain([first]).flatten());
    for tick in pair.tick + 1..=pair.tick + MARGIN {
        if theirs.seek(tick)? == Some(tick) && ours.seek(tick)? == Some(tick) {
            let values =
                excuses.ordered(ours.state().and_then(value), theirs.state().and_then(value));
            points.extend(values.map(|(expected, actual)| (tick, expected, actual)));
        }
    }
    Ok(Plot {
        path: path.to_string(),
        points,
    })
}

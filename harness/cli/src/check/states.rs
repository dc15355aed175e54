//! The second pass: two runs side by side, with their states, so that the tick and the fields come
//! from the same pair.

use std::collections::VecDeque;

use driftless::state::State;

use crate::compare;
use crate::compare::{Difference, Divergence, How, Path, Renames};
use crate::error::Result;
use crate::model::finding::Plot;
use crate::model::run::{End, Ended};
use crate::model::scenario::Case;
use crate::run::{Event, Limits, Prints, Side, Stream, Watch};

/// How many ticks around the divergence have their states streamed.
const MARGIN: u64 = 12;
const TRIES: usize = 5;
/// Drift that varies is chased with the state of every tick, up to this tick.
const MAX_CHASED_TICK: u64 = 100_000;

/// Two runs at the tick where they diverge.
#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub tick: u64,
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
pub(crate) enum NoFields {
    DidNotRecur,
    NoStates,
}

/// Plays a pair that diverged at `tick` again. Drift that varies may diverge elsewhere.
pub(crate) fn fields(
    baseline: &Side,
    side: &Side,
    case: &Case,
    tick: u64,
    limits: &Limits,
) -> Result<Result<Pair, NoFields>> {
    let mut window = (tick.saturating_sub(MARGIN), tick + MARGIN);
    for attempt in 0..TRIES {
        let mut walk = Walk::open(baseline, side, case, [window; 2], limits)?;
        let give_up = 2 * window.1 + 1000;
        // The margin serves only the plot, which is not worth two dozen large states.
        walk.stops_if_large = attempt == 0;
        let mut divergence = walk.until_diverged(give_up)?;
        if walk.stops_if_large && walk.is_large {
            window = (tick, tick);
            drop(walk);
            // Only the baseline's state of the tick before is of use.
            let windows = [(tick.saturating_sub(1), tick), window];
            walk = Walk::open(baseline, side, case, windows, limits)?;
            divergence = walk.until_diverged(give_up)?;
        }
        let Some(Divergence {
            tick,
            how: How::Digest(_),
        }) = divergence
        else {
            continue;
        };
        if (window.0..=window.1).contains(&tick) {
            return Ok(walk.pair()?.ok_or(NoFields::NoStates));
        }
        window = match tick.max(window.1) {
            far @ ..MAX_CHASED_TICK => (0, 2 * far + 1000),
            _ => (tick.saturating_sub(1000), tick + 1000),
        };
    }
    Ok(Err(NoFields::DidNotRecur))
}

/// Where another revision, whose digests first differ at `tick`, differs in more than layout.
pub(crate) fn beyond_layout(
    baseline: &Side,
    side: &Side,
    case: &Case,
    tick: u64,
    limits: &Limits,
) -> Result<Option<Divergence>> {
    let mut walk = Walk::open(baseline, side, case, [(tick, u64::MAX); 2], limits)?;
    let divergence = walk.until_diverged(u64::MAX)?;
    // If no layout explains the first pass, its drift stands, though it did not come back.
    Ok(divergence.or((!walk.layout_differs).then_some(Divergence {
        tick,
        how: How::Digest(0),
    })))
}

/// One tick of a run.
#[derive(Clone)]
pub(crate) struct Point {
    pub tick: u64,
    pub digest: u64,
    pub state: Option<State>,
}

/// A run, read tick by tick.
pub(crate) struct Points {
    stream: Stream,
    window: (u64, u64),
    digests: std::vec::IntoIter<u64>,
    tick: u64,
    pub ended: Option<Ended>,
}

impl Points {
    /// The ticks of `window` come with their states.
    pub(crate) fn open(
        side: &Side,
        case: &Case,
        window: (u64, u64),
        limits: &Limits,
    ) -> Result<Self> {
        Self::printing(side, case, window, None, limits)
    }

    pub(crate) fn printing(
        side: &Side,
        case: &Case,
        window: (u64, u64),
        prints: Option<&Prints>,
        limits: &Limits,
    ) -> Result<Self> {
        let watch = Watch {
            states: Some(window),
            prints,
            ..Watch::default()
        };
        Ok(Self {
            stream: Stream::open(side, &[case], watch, limits)?,
            window,
            digests: Vec::new().into_iter(),
            tick: 0,
            ended: None,
        })
    }

    pub(crate) fn read(&mut self) -> Result<Option<Point>> {
        while self.ended.is_none() {
            if let Some(digest) = self.digests.next() {
                let tick = self.tick;
                self.tick += 1;
                let mut state = None;
                if (self.window.0..=self.window.1).contains(&tick) {
                    match self.stream.event()? {
                        Event::State(given) => state = given,
                        Event::End(ended) => self.ended = Some(ended),
                        _ => {}
                    }
                }
                return Ok(Some(Point {
                    tick,
                    digest,
                    state,
                }));
            }
            match self.stream.event()? {
                Event::Digests(first, digests) => {
                    (self.tick, self.digests) = (first, digests.into_iter())
                }
                Event::End(ended) => self.ended = Some(ended),
                _ => {}
            }
        }
        Ok(None)
    }

    fn finish(&mut self) -> Result<Ended> {
        while self.read()?.is_some() {}
        Ok(self.ended.clone().expect("read to the end"))
    }
}

struct Walk {
    baseline: Points,
    other: Points,
    /// Set if the other side is another revision, whose layout may differ.
    renames: Option<Renames>,
    layout_differs: bool,
    /// Whether a large state has come.
    is_large: bool,
    stops_if_large: bool,
    /// The baseline's latest ticks, the newest last.
    ours: VecDeque<Point>,
    theirs: Option<Point>,
}

impl Walk {
    fn open(
        baseline: &Side,
        side: &Side,
        case: &Case,
        windows: [(u64, u64); 2],
        limits: &Limits,
    ) -> Result<Self> {
        let declared = |name| {
            baseline
                .adapter()?
                .workspace
                .settings
                .renamed
                .get(name)
                .cloned()
        };
        Ok(Self {
            baseline: Points::open(baseline, case, windows[0], limits)?,
            other: Points::open(side, case, windows[1], limits)?,
            renames: (side.revision() != baseline.revision())
                .then(|| declared(&case.script.simulation).unwrap_or_default()),
            layout_differs: false,
            is_large: false,
            stops_if_large: false,
            ours: VecDeque::new(),
            theirs: None,
        })
    }

    /// Passes over digests that are at hand on both sides and agree, up to the last of them.
    fn skip_agreed(&mut self) {
        let (ours, theirs) = (&mut self.baseline, &mut self.other);
        let without_states = ours.window.0.saturating_sub(ours.tick);
        let pairs = ours
            .digests
            .as_slice()
            .iter()
            .zip(theirs.digests.as_slice());
        let agreed = pairs
            .take(without_states as usize)
            .take_while(|(a, b)| a == b)
            .count();
        if ours.tick == theirs.tick && agreed > 1 {
            for points in [ours, theirs] {
                points.digests.nth(agreed - 2);
                points.tick += agreed as u64 - 1;
            }
        }
    }

    /// Moves both on to the other side's next tick. False if either has ended.
    fn advance(&mut self) -> Result<bool> {
        self.skip_agreed();
        // Dropped first, so that no more than two large states are held at once.
        self.theirs = None;
        self.theirs = self.other.read()?;
        let Some(theirs) = &self.theirs else {
            return Ok(false);
        };
        self.is_large = self.is_large || theirs.state.as_ref().is_some_and(compare::is_large);
        if self.is_large && self.stops_if_large {
            return Ok(false);
        }
        while self.ours.back().is_none_or(|ours| ours.tick < theirs.tick) {
            let latest = self.ours.back_mut().and_then(|point| point.state.as_mut());
            if let (Some(latest), true) = (latest, self.is_large) {
                compare::thin(latest);
            }
            let Some(point) = self.baseline.read()? else {
                return Ok(false);
            };
            if self.ours.len() as u64 > MARGIN {
                self.ours.pop_front();
            }
            self.ours.push_back(point);
        }
        Ok(true)
    }

    /// The expected state and the actual one.
    fn states(&self) -> Option<(&State, &State)> {
        let (ours, theirs) = (
            self.ours.back()?.state.as_ref()?,
            self.theirs.as_ref()?.state.as_ref()?,
        );
        Some(if self.renames.is_some() {
            (theirs, ours)
        } else {
            (ours, theirs)
        })
    }

    fn differences(&self) -> Option<(Vec<Difference>, usize)> {
        let (expected, actual) = self.states()?;
        Some(match &self.renames {
            Some(renames) => (compare::layout_differences(expected, actual, renames), 0),
            None => compare::listed_differences(expected, actual),
        })
    }

    fn until_diverged(&mut self, give_up: u64) -> Result<Option<Divergence>> {
        while self.advance()? {
            let (Some(ours), Some(&Point { tick, digest, .. })) =
                (self.ours.back(), self.theirs.as_ref())
            else {
                unreachable!("both have advanced");
            };
            if tick > give_up {
                return Ok(None);
            }
            if ours.digest == digest || (self.renames.is_some() && tick < self.baseline.window.0) {
                continue;
            }
            if self.renames.is_none() || self.differences().is_none_or(|found| !found.0.is_empty())
            {
                return Ok(Some(Divergence {
                    tick,
                    how: How::Digest(digest),
                }));
            }
            self.layout_differs = true;
        }
        if self.is_large && self.stops_if_large {
            return Ok(None);
        }
        let ours = self.baseline.finish()?;
        Ok(match self.theirs {
            Some(_) => Some(Divergence {
                tick: ours.tick,
                how: How::Ending(End::Complete),
            }),
            None => compare::endings(&ours, &self.other.finish()?),
        })
    }

    fn pair(mut self) -> Result<Option<Pair>> {
        let Some((differences, unlisted)) = self.differences() else {
            return Ok(None);
        };
        if self.is_large {
            let latest = self.ours.back_mut().into_iter().chain(&mut self.theirs);
            latest
                .flat_map(|point| &mut point.state)
                .for_each(compare::thin);
        }
        let (expected, actual) = self.states().expect("they have been compared");
        let mut earlier = self.ours.iter().rev();
        let pair = Pair {
            tick: earlier.next().expect("it has a state").tick,
            before: earlier.next().and_then(|point| point.state.clone()),
            expected: expected.clone(),
            actual: actual.clone(),
            plot: None,
            differences,
            unlisted,
            is_large: self.is_large,
        };
        let is_number = |state: &Option<State>| state.as_ref().and_then(compare::number).is_some();
        let is_generator = |path: &Path| path.general().ends_with(".state");
        let numeric = (pair.differences.iter())
            .filter(|each| is_number(&each.expected) && is_number(&each.actual))
            .min_by_key(|each| is_generator(&each.path));
        let plot = numeric
            .filter(|_| !pair.is_large)
            .map(|each| self.plot(&each.path, pair.tick))
            .transpose()?;
        Ok(Some(Pair { plot, ..pair }))
    }

    fn plot(&mut self, path: &Path, tick: u64) -> Result<Plot> {
        let value = |state: &State| compare::number(path.find(state)?);
        let agreed = self.ours.iter().filter(|point| point.tick < tick);
        let mut points: Vec<_> = agreed
            .filter_map(|point| value(point.state.as_ref()?).map(|both| (point.tick, both, both)))
            .collect();
        while let (Some(sides), Some(point)) = (self.states(), &self.theirs) {
            if let (Some(expected), Some(actual)) = (value(sides.0), value(sides.1)) {
                points.push((point.tick, expected, actual));
            }
            if point.tick >= tick + MARGIN || !self.advance()? {
                break;
            }
        }
        Ok(Plot {
            path: path.to_string(),
            points,
        })
    }
}

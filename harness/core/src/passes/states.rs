//! The second pass: two runs side by side, with their states, so that the tick and the fields come
//! from the same pair.

use std::collections::VecDeque;

use driftless::state::State;

use super::accepted;
use super::ticks::{Point, Points};
use crate::compare::{self, Difference, Divergence, How, Path, Renames};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::finding::Plot;
use crate::model::run::End;
use crate::model::scenario::Case;
use crate::run::{Limits, Side};

/// How many ticks around the divergence have their states streamed.
const MARGIN: u64 = 12;
/// How often a pair is played again before its drift counts as not recurring.
const TRIES: usize = 5;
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

/// Plays a pair that diverged at `tick` again. Drift that varies may diverge elsewhere.
pub fn fields(
    baseline: &Side,
    side: &Side,
    case: &Case,
    tick: u64,
    limits: &Limits,
) -> Result<Result<Pair, NoFields>> {
    if let Some(witness) = side.witness() {
        return super::session::fields(baseline, witness, case, tick, limits);
    }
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

/// What the states show of two runs whose digests differ.
pub(super) enum Recheck {
    /// They differ in more than layout and accepted fields.
    Diverged(Divergence),
    /// They differ only in layout, or only as these entries allow.
    Excused(Vec<Accept>),
    /// This time the digests agreed.
    Agreed,
}

/// Plays both sides again, and compares them by their states from `tick` on.
pub(super) fn recheck(
    baseline: &Side,
    side: &Side,
    case: &Case,
    tick: u64,
    limits: &Limits,
) -> Result<Recheck> {
    let mut walk = Walk::open(baseline, side, case, [(tick, u64::MAX); 2], limits)?;
    let divergence = walk.until_diverged(u64::MAX)?;
    let needed = walk.accepted.into_iter().filter(|it| it.1).map(|it| it.0);
    Ok(match divergence {
        Some(divergence) => Recheck::Diverged(divergence),
        None if walk.has_excused => Recheck::Excused(needed.collect()),
        None => Recheck::Agreed,
    })
}

/// The renamed fields that the baseline's workspace declares for this case's simulation.
pub(super) fn renames(baseline: &Side, case: &Case) -> Renames {
    let declared = baseline
        .adapter()
        .and_then(|it| it.workspace.settings.renamed.get(&case.script.simulation));
    declared.cloned().unwrap_or_default()
}

/// Two runs, read in step.
struct Walk {
    baseline: Points,
    other: Points,
    /// Set if the other side is another revision, whose layout may differ.
    renames: Option<Renames>,
    /// Whether the digests have differed where the states differ only in layout or accepted fields.
    has_excused: bool,
    /// The entries for the other side, and whether each has been needed.
    accepted: Vec<(Accept, bool)>,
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
        Ok(Self {
            baseline: Points::open(baseline, case, windows[0], limits)?,
            other: Points::open(side, case, windows[1], limits)?,
            renames: (side.revision() != baseline.revision()).then(|| renames(baseline, case)),
            has_excused: false,
            accepted: accepted::entries(side, case, limits)
                .into_iter()
                .map(|it| (it, false))
                .collect(),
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

    fn differences(&mut self) -> Option<(Vec<Difference>, usize)> {
        if !self.accepted.is_empty() {
            let (expected, actual) = self.states()?;
            let [mut expected, mut actual] = [expected, actual].map(State::clone);
            for (accept, is_needed) in &mut self.accepted {
                let field = accept.field.as_deref()?;
                *is_needed |= compare::take_field(&mut expected, field)
                    != compare::take_field(&mut actual, field);
            }
            return Some(compare::listed_differences(&expected, &actual));
        }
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
            let may_differ = self.renames.is_some() || !self.accepted.is_empty();
            if ours.digest == digest || (may_differ && tick < self.baseline.window.0) {
                continue;
            }
            if !may_differ || self.differences().is_none_or(|found| !found.0.is_empty()) {
                return Ok(Some(Divergence {
                    tick,
                    how: How::Digest(digest),
                }));
            }
            self.has_excused = true;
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
            shown_at: None,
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

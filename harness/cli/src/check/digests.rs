//! The first pass: the baseline's digests are kept, and every other side is held against them.

use rayon::prelude::*;

use super::states;
use crate::compare;
use crate::compare::{Divergence, How};
use crate::error::{Error, Result};
use crate::model::finding::Cause;
use crate::model::run::{End, Ended, Failure};
use crate::model::scenario::Case;
use crate::model::trajectory::Trajectory;
use crate::run::{Event, Limits, ModeSpec, Player, Side, Stream, Watch};

/// A side stops after so many faults in a batch. There is a finding by then.
const MAX_FAULTS: usize = 8;
/// Of a batch, every so many cases are continued on another platform from a save.
const RESUME_EVERY: usize = 16;

pub type SideError = (Side, Error);

/// A case as the baseline played it, and how the other sides compare.
pub struct Played {
    pub case: Case,
    pub trajectory: Trajectory,
    pub ended: Ended,
    pub sides: Vec<(Side, Compared)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compared {
    Same,
    /// Another revision has other digests, but only because the state's layout changed.
    Layout,
    Diverged(Divergence),
}

impl Played {
    pub fn divergences(&self) -> impl Iterator<Item = (&Side, &Divergence)> {
        self.sides
            .iter()
            .filter_map(|(side, compared)| Some((side, compared.divergence()?)))
    }
}

impl Compared {
    pub fn divergence(&self) -> Option<&Divergence> {
        match self {
            Self::Diverged(divergence) => Some(divergence),
            _ => None,
        }
    }
}

/// What following one run yields.
trait Followed {
    fn failure(&self) -> Option<&Failure>;
    fn is_fault(&self) -> bool;
    /// Whether the stream has reached the next case.
    fn goes_on(&self) -> bool;
}

impl Followed for Played {
    fn failure(&self) -> Option<&Failure> {
        self.ended.end.failure()
    }

    fn is_fault(&self) -> bool {
        self.failure().is_some()
    }

    fn goes_on(&self) -> bool {
        !self.is_fault()
    }
}

impl Followed for Compared {
    fn failure(&self) -> Option<&Failure> {
        match &self.divergence()?.how {
            How::Ending(end) => end.failure(),
            How::Digest(_) => None,
        }
    }

    fn is_fault(&self) -> bool {
        self.divergence().is_some()
    }

    fn goes_on(&self) -> bool {
        *self == Self::Same
    }
}

/// Plays a batch on every side. A side that cannot run gives an error, and the others go on.
/// The answer is shorter than the batch if the baseline fails again and again.
pub fn play(
    baseline: &Side,
    sides: &[Side],
    cases: &[Case],
    limits: &Limits,
) -> Result<(Vec<Played>, Vec<SideError>)> {
    let cases: Vec<&Case> = cases.iter().collect();
    let keep = |index: usize, stream: &mut Stream| keep(cases[index], stream, limits);
    let mut played = each_case(
        baseline,
        &cases,
        (Watch::default(), MAX_FAULTS),
        limits,
        keep,
    )?;
    let results: Vec<_> = (sides.par_iter().with_max_len(1))
        .map(|side| hold_all(baseline, side, &played, limits))
        .collect();
    let mut errors = Vec::new();
    for (side, result) in sides.iter().zip(results) {
        match result {
            Ok(all) => all
                .into_iter()
                .for_each(|(at, each)| played[at].sides.push((side.clone(), each))),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => errors.push((side.clone(), error)),
        }
    }
    Ok((played, errors))
}

/// Plays one case on a pair of sides.
pub fn pair(baseline: &Side, sides: &[Side], case: &Case, limits: &Limits) -> Result<Played> {
    let (mut played, errors) = play(baseline, sides, std::slice::from_ref(case), limits)?;
    match errors.into_iter().next() {
        Some((_, error)) => Err(error),
        None => Ok(played.remove(0)),
    }
}

/// Plays a case once more, as far as tick `until`, and holds it against the first pass's baseline.
pub fn again(
    side: &Side,
    played: &Played,
    watch: Watch,
    until: u64,
    limits: &Limits,
) -> Result<Option<Divergence>> {
    let mut stream = Stream::open(side, &[&played.case], watch, limits)?;
    Ok(hold(played, &mut stream, until)?.filter(|divergence| divergence.tick <= until))
}

fn applies(side: &Side, index: usize, played: &Played, baseline: &Side) -> bool {
    if let Player::Tape(tape) = &side.player {
        return tape.has(&played.case);
    }
    match (&side.spec, &played.ended.end) {
        (ModeSpec::Plain, _) => true,
        (_, End::Failed(_))
        | (ModeSpec::Resumed(_) | ModeSpec::FastForward(_), End::Rejected(..)) => false,
        (ModeSpec::Resumed(saver), _) => {
            let at_home = [side.platform(), &saver.engine.platform] == [baseline.platform(); 2];
            at_home || index.is_multiple_of(RESUME_EVERY)
        }
        _ => true,
    }
}

fn hold_all(
    baseline: &Side,
    side: &Side,
    all: &[Played],
    limits: &Limits,
) -> Result<Vec<(usize, Compared)>> {
    let chosen: Vec<usize> = (0..all.len())
        .filter(|&at| applies(side, at, &all[at], baseline))
        .collect();
    let cases: Vec<&Case> = chosen.iter().map(|&at| &all[at].case).collect();
    // Where the baseline has failed, this side is likely to, and need not wait for it twice.
    let flush_every_tick = matches!(all, [only] if only.is_fault());
    let watch = Watch {
        flush_every_tick,
        ..Watch::default()
    };
    let other_revision = side.revision() != baseline.revision();
    // An old revision may refuse any number of new cases without being at fault.
    let max_faults = if other_revision {
        usize::MAX
    } else {
        MAX_FAULTS
    };
    let compared = each_case(
        side,
        &cases,
        (watch, max_faults),
        limits,
        |index, stream| {
            Ok(match hold(&all[chosen[index]], stream, u64::MAX)? {
                None => Compared::Same,
                Some(Divergence {
                    tick,
                    how: How::Digest(_),
                }) if other_revision => {
                    let divergence =
                        states::beyond_layout(baseline, side, cases[index], tick, limits)?;
                    divergence.map_or(Compared::Layout, Compared::Diverged)
                }
                Some(divergence) => Compared::Diverged(divergence),
            })
        },
    )?;
    Ok(chosen.into_iter().zip(compared).collect())
}

/// Follows the cases in turn, in as few processes as their faults allow.
fn each_case<T: Followed>(
    side: &Side,
    cases: &[&Case],
    (watch, max_faults): (Watch, usize),
    limits: &Limits,
    follow: impl Fn(usize, &mut Stream) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut all, mut faults, mut open) = (Vec::new(), 0, None);
    let mut restarts = 0;
    for index in 0..cases.len() {
        let stream = match &mut open {
            Some((stream, end)) if index < *end => stream,
            _ => {
                // A side that stops often is not sent the whole batch each time.
                let end = cases
                    .len()
                    .min(index + (cases.len() >> restarts.min(16)).max(8));
                &mut open
                    .insert((Stream::open(side, &cases[index..end], watch, limits)?, end))
                    .0
            }
        };
        let mut followed = follow(index, stream)?;
        if !followed.goes_on() {
            (open, restarts) = (None, restarts + 1);
        }
        if let Some(Failure {
            exact: false,
            cause,
            ..
        }) = followed.failure()
        {
            let watch = Watch {
                flush_every_tick: true,
                ..watch
            };
            let mut alone = Stream::open(side, &cases[index..=index], watch, limits)?;
            let again = follow(index, &mut alone)?;
            let only_slow = *cause == Cause::Timeout && alone.slowest_batch() > limits.timeout / 2;
            if again.is_fault() || only_slow {
                followed = again;
            }
        }
        faults += usize::from(followed.is_fault());
        let hung = followed
            .failure()
            .is_some_and(|failure| failure.cause == Cause::Timeout);
        all.push(followed);
        if hung || faults >= max_faults {
            break;
        }
    }
    Ok(all)
}

fn keep(case: &Case, stream: &mut Stream, limits: &Limits) -> Result<Played> {
    let mut trajectory = Trajectory::new(case.script.ticks, &limits.scratch);
    loop {
        match stream.event()? {
            Event::Digests(_, digests) => (trajectory.extend(&digests))
                .map_err(|error| Error::io("keep a trajectory in", &limits.scratch, error))?,
            Event::End(ended) => {
                let (case, sides) = (case.clone(), Vec::new());
                return Ok(Played {
                    case,
                    trajectory,
                    ended,
                    sides,
                });
            }
            _ => {}
        }
    }
}

fn hold(played: &Played, stream: &mut Stream, until: u64) -> Result<Option<Divergence>> {
    loop {
        match stream.event()? {
            Event::Digests(first, digests) => {
                let baseline = (played.trajectory.read(first, digests.len())).map_err(|error| {
                    Error::Unable(format!("cannot read a trajectory back: {error}"))
                })?;
                let divergence = compare::digests(first, &baseline, &digests);
                if divergence.is_some() || first + digests.len() as u64 > until.saturating_add(1) {
                    return Ok(divergence);
                }
            }
            Event::End(ended) => return Ok(compare::endings(&played.ended, &ended)),
            _ => {}
        }
    }
}

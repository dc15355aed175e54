//! The one loop that compares two runs, whether each is a process, a bundle, a golden or a session.

use serde::{Deserialize, Serialize};

use super::{Reader, checkpoints};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::run::{End, Ended};

/// How one case on one side compares with the baseline. [`runs`] yields the first four, and the
/// others are what a divergence may come to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Match {
    Same(Agreement),
    /// Both reject the case at one tick.
    Rejected,
    /// They agree as far as they were read, but that was not to the end, or they share no tick.
    Unfinished,
    Diverged(Divergence),
    /// Another revision has other digests, but only because the state's layout changed.
    Layout(Agreement),
    /// It differs only as these entries allow.
    Accepted(Vec<Accept>),
    /// A release, or a run with a varied clock, ended so where the baseline went on. Or a session has
    /// the digests of another layout.
    Unplayable(End),
}

/// Proof that two sides played some cases to the end and were never seen to differ. Only [`runs`]
/// makes one, here or on the machine that wrote a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Agreement {
    cases: u64,
    ticks: u64,
}

/// How a run leaves its baseline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub tick: u64,
    pub how: How,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum How {
    /// With this other digest. Runs that have the same one differ in the same way.
    Digest(u64),
    /// One run fails or rejects the scenario, and the other does not. This is how the run ends,
    /// unless it goes on where the baseline has ended.
    Ending(End),
    /// One side has only checkpoints, so the first difference is somewhere from this tick on.
    Checkpoints { earliest: u64 },
}

impl Agreement {
    pub fn cases(self) -> u64 {
        self.cases
    }

    /// The ticks after tick 0 whose digests both sides had.
    pub fn ticks(self) -> u64 {
        self.ticks
    }

    /// With that of further cases.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            cases: self.cases + other.cases,
            ticks: self.ticks + other.ticks,
        }
    }
}

impl Match {
    /// Whether the side played as the baseline did, whatever its layout.
    pub fn is_alike(&self) -> bool {
        matches!(self, Self::Same(_) | Self::Rejected | Self::Layout(_))
    }

    pub fn divergence(&self) -> Option<&Divergence> {
        match self {
            Self::Diverged(divergence) => Some(divergence),
            _ => None,
        }
    }
}

/// Compares two runs on every tick that both have, as far as tick `until`. Both readers are left at
/// the tick of a divergence.
pub fn runs(ours: &mut Reader, theirs: &mut Reader, until: u64) -> Result<Match> {
    runs_excusing(ours, theirs, until, |_, _| false)
}

/// As [`runs`], but `is_excused` may let a tick pass whose digests differ, by looking at its states.
pub fn runs_excusing(
    ours: &mut Reader,
    theirs: &mut Reader,
    until: u64,
    mut is_excused: impl FnMut(&Reader, &Reader) -> bool,
) -> Result<Match> {
    let diverged = |tick, how| Ok(Match::Diverged(Divergence { tick, how }));
    // A restored run reports a tick twice, and it counts once.
    let (mut latest, mut ticks) = (None, 0);
    let mut wanted = 0;
    while let Some(tick) = theirs.seek(wanted)? {
        if tick > until {
            return Ok(Match::Unfinished);
        }
        match ours.seek(tick)? {
            Some(later) if later > tick => wanted = later,
            Some(_) => {
                let pairs = ours.digests().iter().zip(theirs.digests());
                let equal = pairs.take_while(|(a, b)| a == b).count() as u64;
                if equal == 0 && !is_excused(ours, theirs) {
                    return diverged(tick, How::Digest(theirs.digests()[0]));
                }
                let last = tick + equal.saturating_sub(1);
                ticks += last.saturating_sub(latest.unwrap_or(0).max(tick.saturating_sub(1)));
                latest = Some(last);
                if last > until {
                    return Ok(Match::Unfinished);
                }
                theirs.pass(last);
            }
            None => match &ours.ended {
                None => return Ok(Match::Unfinished),
                // It has no digests of its last ticks.
                Some(ended) if ended.end == End::Complete && tick <= ended.tick => {
                    wanted = ended.tick + 1;
                }
                Some(_) => return diverged(tick, How::Ending(End::Complete)),
            },
        }
    }
    let Some(their_end) = &theirs.ended else {
        return Ok(Match::Unfinished);
    };
    ours.seek(u64::MAX)?;
    let Some(our_end) = &ours.ended else {
        return Ok(Match::Unfinished);
    };
    // Only a run that completes has checkpoints, so the endings speak for any other.
    if let (Some(actual), Some(expected)) = (&ours.checkpoints, &theirs.checkpoints) {
        if let Some((earliest, tick)) = checkpoints(expected, actual) {
            return diverged(tick, How::Checkpoints { earliest });
        }
        (latest, ticks) = (Some(our_end.tick), our_end.tick * ours.cases);
    }
    Ok(match (endings(our_end, their_end), &our_end.end, latest) {
        (Some(divergence), ..) if divergence.tick <= until => Match::Diverged(divergence),
        (None, End::Rejected(..), _) => Match::Rejected,
        (None, _, Some(_)) => Match::Same(Agreement {
            cases: ours.cases,
            ticks,
        }),
        _ => Match::Unfinished,
    })
}

/// Compares how two runs end whose digests agree. A failure is a divergence even if both fail.
fn endings(baseline: &Ended, other: &Ended) -> Option<Divergence> {
    let agree = match (&baseline.end, &other.end) {
        (End::Complete, End::Complete) => true,
        (End::Rejected(..), End::Rejected(..)) => baseline.tick == other.tick,
        _ => false,
    };
    let (tick, end) = match &other.end {
        end if end.is_failure() || other.tick <= baseline.tick => (other.tick, end.clone()),
        // It goes on where the baseline has ended.
        _ => (baseline.tick, End::Complete),
    };
    let how = How::Ending(end);
    (!agree).then_some(Divergence { tick, how })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finding::Cause;
    use crate::model::run::{Event, Failure};
    use crate::model::trajectory::Trajectory;

    fn divergence(tick: u64, how: How) -> Option<Divergence> {
        Some(Divergence { tick, how })
    }

    /// A run that completes at `last`, with these stretches of digests.
    fn run(stretches: &[(u64, &[u64])], last: u64) -> Vec<Event> {
        let digests = |&(first, all): &(u64, &[u64])| Event::Digests(first, all.to_vec());
        let end = Event::End(Ended::complete(last));
        stretches.iter().map(digests).chain([end]).collect()
    }

    fn compared(ours: Vec<Event>, theirs: Vec<Event>) -> Match {
        let [mut ours, mut theirs] = [ours, theirs].map(|it| Reader::new(it.into_iter().map(Ok)));
        runs(&mut ours, &mut theirs, u64::MAX).unwrap()
    }

    fn same(ticks: u64) -> Match {
        Match::Same(Agreement { cases: 1, ticks })
    }

    #[test]
    fn runs_that_diverge_for_one_tick_have_drifted() {
        let ours = || run(&[(0, &[1, 2, 3])], 2);
        assert_eq!(
            compared(ours(), run(&[(0, &[1]), (1, &[9, 3])], 2)).divergence(),
            divergence(1, How::Digest(9)).as_ref()
        );
        assert_eq!(compared(ours(), ours()), same(2));
    }

    #[test]
    fn a_run_that_outlasts_its_baseline_diverges_where_that_ends() {
        assert_eq!(
            compared(run(&[(0, &[1])], 0), run(&[(0, &[1, 2])], 1)).divergence(),
            divergence(1, How::Ending(End::Complete)).as_ref()
        );
    }

    #[test]
    fn only_the_ticks_that_both_have_are_counted_and_each_once() {
        let sparse = || run(&[(0, &[0]), (2, &[2, 3]), (7, &[7])], 9);
        let repeating = || run(&[(1, &[1, 2]), (2, &[2, 3, 4]), (8, &[8, 9])], 9);
        assert_eq!(compared(sparse(), repeating()), same(2));
        assert_eq!(compared(repeating(), sparse()), same(2));
        let wrong_again = run(&[(2, &[2]), (2, &[5])], 9);
        assert_eq!(
            compared(sparse(), wrong_again).divergence(),
            divergence(2, How::Digest(5)).as_ref()
        );
    }

    #[test]
    fn runs_that_share_no_tick_or_have_no_end_do_not_agree() {
        let ours = || run(&[(0, &[1, 2])], 3);
        assert_eq!(compared(ours(), run(&[(3, &[4])], 3)), Match::Unfinished);
        let endless = || ours().into_iter().take(1).collect();
        assert_eq!(compared(ours(), endless()), Match::Unfinished);
        assert_eq!(compared(endless(), ours()), Match::Unfinished);
    }

    #[test]
    fn a_side_with_only_checkpoints_goes_through_the_same_loop() {
        let stored = |digests: &[u64]| {
            let mut trajectory = Trajectory::new(32, &std::env::temp_dir());
            trajectory.extend(digests).unwrap();
            let checkpoints = Event::Checkpoints(trajectory.summary().unwrap());
            vec![checkpoints, Event::End(Ended::complete(32))]
        };
        let mut other = [7; 33];
        assert_eq!(compared(stored(&[7; 33]), stored(&other)), same(32));
        other[21] = 8;
        assert_eq!(
            compared(stored(&[7; 33]), stored(&other)).divergence(),
            divergence(22, How::Checkpoints { earliest: 21 }).as_ref()
        );
    }

    #[test]
    fn rejections_agree_only_at_one_tick() {
        let end = End::Rejected(Vec::new(), "no".into());
        let rejects = |tick| Ended {
            tick,
            end: end.clone(),
        };
        let completes = Ended {
            tick: 9,
            end: End::Complete,
        };
        assert_eq!(endings(&completes, &completes), None);
        assert_eq!(endings(&rejects(4), &rejects(4)), None);
        assert_eq!(
            endings(&rejects(5), &rejects(4)),
            divergence(4, How::Ending(end.clone()))
        );
        assert_eq!(
            endings(&completes, &rejects(9)),
            divergence(9, How::Ending(end.clone()))
        );
        assert_eq!(
            endings(&rejects(4), &rejects(5)),
            divergence(4, How::Ending(End::Complete))
        );
    }

    #[test]
    fn two_runs_that_fail_alike_do_not_agree() {
        let end = End::Failed(Failure::new(Cause::Crash, "boom".into()));
        let fails = |tick| Ended {
            tick,
            end: end.clone(),
        };
        assert_eq!(
            endings(&fails(3), &fails(3)),
            divergence(3, How::Ending(end.clone()))
        );
        assert_eq!(
            endings(&fails(3), &fails(4)),
            divergence(4, How::Ending(end.clone()))
        );
    }
}

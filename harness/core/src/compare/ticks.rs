//! The one loop that compares two sides, whether each is a process, a bundle or a golden.

use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::run::{End, Ended, Event};
use crate::model::trajectory::{Summary, Trajectory};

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

/// What is kept of the baseline's run, for the other sides to be compared with.
pub struct Record {
    /// There is none if the side had only checkpoints.
    pub trajectory: Option<Trajectory>,
    /// There is none unless the run reached its last tick.
    pub summary: Option<Summary>,
    pub ended: Ended,
}

/// Reads one run's events, and says where it first leaves the baseline. It stops reading once it
/// is past tick `until`.
pub fn runs(
    baseline: &Record,
    events: impl Iterator<Item = Result<Event>>,
    until: u64,
) -> Result<Option<Divergence>> {
    for event in events {
        let divergence = match event? {
            Event::Digests(first, theirs) => {
                let ours = baseline.digests(first, theirs.len())?;
                let divergence = digests(first, &ours, &theirs);
                if first + theirs.len() as u64 > until.saturating_add(1) {
                    return Ok(divergence);
                }
                divergence
            }
            // Without a summary the baseline ended early, which the endings will show.
            Event::Checkpoints(theirs) => (baseline.summary.as_ref())
                .and_then(|ours| checkpoints(&theirs, ours))
                .map(|(earliest, tick)| Divergence {
                    tick,
                    how: How::Checkpoints { earliest },
                }),
            Event::End(ended) => return Ok(endings(&baseline.ended, &ended)),
            _ => None,
        };
        if divergence.is_some() {
            return Ok(divergence);
        }
    }
    Err(Error::Unable("a run stopped without an ending".to_owned()))
}

impl Record {
    /// From tick `first` on: `count` of them, or as many as there are.
    pub fn digests(&self, first: u64, count: usize) -> Result<Vec<u64>> {
        let read = self.trajectory.as_ref().map(|all| all.read(first, count));
        read.unwrap_or(Ok(Vec::new()))
            .map_err(|error| Error::Unable(format!("cannot read a trajectory back: {error}")))
    }
}

/// The first of `digests`, which start at tick `first`, that differs from the baseline's.
fn digests(first: u64, baseline: &[u64], digests: &[u64]) -> Option<Divergence> {
    if baseline == digests {
        return None;
    }
    let index = (0..digests.len()).find(|&index| baseline.get(index) != Some(&digests[index]))?;
    let how = match index < baseline.len() {
        true => How::Digest(digests[index]),
        false => How::Ending(End::Complete),
    };
    let tick = first + index as u64;
    Some(Divergence { tick, how })
}

/// Compares how two runs end whose digests agree. A failure is a divergence even if both fail.
pub fn endings(baseline: &Ended, other: &Ended) -> Option<Divergence> {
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

/// The first and last tick at which two trajectories of one scenario can have diverged.
pub fn checkpoints(expected: &Summary, actual: &Summary) -> Option<(u64, u64)> {
    if expected.fingerprint == actual.fingerprint {
        return None;
    }
    let mut earliest = 0;
    for point in &actual.checkpoints {
        if !expected.checkpoints.contains(point) {
            return Some((earliest, point.0));
        }
        earliest = point.0.saturating_add(1);
    }
    Some((0, earliest.saturating_sub(1)))
}

/// The members of a sweep that differ from its golden.
pub fn members(expected: &Golden, actual: &Golden) -> Vec<usize> {
    let differs = |index: &usize| expected.members.get(*index) != actual.members.get(*index);
    (0..actual.members.len()).filter(differs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finding::Cause;
    use crate::model::run::Failure;

    fn divergence(tick: u64, how: How) -> Option<Divergence> {
        Some(Divergence { tick, how })
    }

    #[test]
    fn runs_that_diverge_for_one_tick_have_drifted() {
        assert_eq!(
            digests(10, &[1, 2, 3], &[1, 9, 3]),
            divergence(11, How::Digest(9))
        );
        assert_eq!(digests(10, &[1, 2, 3], &[1, 2, 3]), None);
    }

    #[test]
    fn a_run_that_outlasts_its_baseline_diverges_where_that_ends() {
        assert_eq!(
            digests(10, &[1], &[1, 2]),
            divergence(11, How::Ending(End::Complete))
        );
    }

    #[test]
    fn a_side_with_only_checkpoints_goes_through_the_same_loop() {
        let record = |digests: &[u64]| {
            let mut trajectory = Trajectory::new(32, &std::env::temp_dir());
            trajectory.extend(digests).unwrap();
            let ended = Ended {
                tick: 32,
                end: End::Complete,
            };
            Record {
                summary: trajectory.summary(),
                trajectory: Some(trajectory),
                ended,
            }
        };
        let (baseline, mut other) = (record(&[7; 33]), [7; 33]);
        let stored = |record: Record| {
            [
                Event::Checkpoints(record.summary.unwrap()),
                Event::End(record.ended),
            ]
            .into_iter()
            .map(Ok)
        };
        assert_eq!(runs(&baseline, stored(record(&other)), u64::MAX), Ok(None));
        other[21] = 8;
        assert_eq!(
            runs(&baseline, stored(record(&other)), u64::MAX),
            Ok(divergence(22, How::Checkpoints { earliest: 21 }))
        );
        assert!(runs(&baseline, stored(record(&[7; 33])).take(1), u64::MAX).is_err());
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

    #[test]
    fn checkpoints_give_the_interval_of_the_first_difference() {
        let summary = |fingerprint: &str, hashes: [&str; 3]| Summary {
            fingerprint: fingerprint.into(),
            checkpoints: [0, 10, 20]
                .into_iter()
                .zip(hashes.map(String::from))
                .collect(),
        };
        let golden = summary("x", ["a", "b", "c"]);
        assert_eq!(checkpoints(&golden, &golden), None);
        assert_eq!(
            checkpoints(&golden, &summary("y", ["a", "b", "d"])),
            Some((11, 20))
        );
        assert_eq!(
            checkpoints(&golden, &summary("y", ["d", "e", "f"])),
            Some((0, 0))
        );
        assert_eq!(
            checkpoints(&golden, &summary("y", ["a", "b", "c"])),
            Some((0, 20))
        );
    }

    #[test]
    fn the_members_that_differ_from_a_sweeps_golden_are_listed() {
        let text = r#"{ "simulation": "game", "sweep": { "seed": [1, 2, 3] }, "ticks": 1 }"#;
        let sweep = crate::model::scenario::parse(text).unwrap();
        let summary = |fingerprint: &str| Summary {
            fingerprint: fingerprint.repeat(4),
            checkpoints: Vec::new(),
        };
        let golden = |members: [&str; 3]| Golden::new(&sweep, 1, &members.map(summary));
        assert_eq!(
            members(&golden(["a", "b", "c"]), &golden(["x", "b", "y"])),
            [0, 2]
        );
    }

    #[test]
    fn a_checkpoint_at_the_highest_tick_does_not_overflow() {
        let summary = |fingerprint: &str| Summary {
            fingerprint: fingerprint.into(),
            checkpoints: vec![(u64::MAX, "a".into())],
        };
        assert!(checkpoints(&summary("x"), &summary("y")).is_some());
    }
}

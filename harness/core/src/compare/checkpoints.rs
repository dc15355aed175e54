//! Where two runs part, if only hashes of them are known.

use crate::model::golden::Golden;
use crate::model::trajectory::Summary;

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

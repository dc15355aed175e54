//! One tick of both runs: what each did, compared with the other, and its memory around the tick.

use driftless::protocol::Leaf;
use driftless_core::error::Result;
use driftless_core::model::mode::Mode;

use super::align;
use super::history::History;
use super::runs::{Ask, Builds, Run};
use crate::memory::{Field, Snapshot};

pub(super) struct Tick<'a> {
    pub(super) number: u64,
    pub(super) runs: [History; 2],
    /// Just after the step.
    pub(super) digests: [Option<u64>; 2],
    /// Whether the runs take the same steps, so that their logs can be compared. A skip does not.
    pub(super) are_in_step: bool,
    leaves: [Vec<Leaf>; 2],
    pub(super) builds: &'a Builds<'a>,
}

impl<'a> Tick<'a> {
    /// Comparing the steps takes further runs, so it is left out unless `compares`.
    pub(super) fn new(
        builds: &'a Builds<'a>,
        ask: &Ask,
        mut runs: [Run; 2],
        compares: bool,
    ) -> Result<Self> {
        let are_in_step = builds.sides[1].mode() != Mode::FastForward;
        let noise = (are_in_step && compares).then(|| builds.noise(ask, &runs));
        let digests = runs.each_ref().map(|it| it.digest_after_step(ask.tick));
        let leaves = runs.each_mut().map(|it| std::mem::take(&mut it.log.leaves));
        let [ours, theirs] = runs;
        let mut runs = [(0, ours), (1, theirs)]
            .map(|(side, run)| History::new(run.log, &builds.programs[side], ask.tick));
        if let Some(noise) = noise.transpose()? {
            align::compare(&mut runs, &noise, builds.kinship);
        }
        Ok(Self {
            number: ask.tick,
            runs,
            digests,
            are_in_step,
            leaves,
            builds,
        })
    }

    pub(super) fn leaves(&self, side: usize) -> &[Leaf] {
        &self.leaves[side]
    }

    /// Where the two runs differ at this moment.
    pub(super) fn differing(&self, moment: u64) -> Vec<Field> {
        self.builds
            .differences([0, 1].map(|side| (side, moment, self.leaves(side))))
    }

    /// What one run changed from one moment to another.
    pub(super) fn changed(&self, side: usize, moments: [u64; 2]) -> Vec<Field> {
        self.builds
            .differences(moments.map(|moment| (side, moment, self.leaves(side))))
    }
}

impl Builds<'_> {
    /// Each of the two is a side, a moment, and the leaves of a run. Empty if one was not seen then.
    pub(super) fn differences(&self, both: [(usize, u64, &[Leaf]); 2]) -> Vec<Field> {
        match both
            .map(|(side, moment, leaves)| Snapshot::at(moment, leaves, &self.programs[side].layout))
        {
            [Some(one), Some(other)] => Snapshot::differences([&one, &other]),
            _ => Vec::new(),
        }
    }
}

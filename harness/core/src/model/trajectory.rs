//! A run's digests, and the summary of them that goldens keep.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::SpooledTempFile;

const CHECKPOINTS: u64 = 16;
/// Longer trajectories go to a file, so that memory does not grow with the ticks.
const MEMORY_BYTES: usize = 256 << 10;

/// Each checkpoint hashes all ticks up to its own, so a difference of one tick shows in the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub fingerprint: String,
    pub checkpoints: Vec<(u64, String)>,
}

/// A run's digest at every tick, with the running hash that its [`Summary`] is made of.
pub struct Trajectory {
    digests: Mutex<BufWriter<SpooledTempFile>>,
    /// How many ticks it has, counting tick 0.
    length: u64,
    ticks: u64,
    hasher: Sha256,
    checkpoints: Vec<(u64, String)>,
    latest: Option<u64>,
    /// The last tick whose digest differs from the one before.
    changed_at: u64,
}

impl Trajectory {
    /// For a scenario of so many ticks. A long one spills into `scratch`.
    pub fn new(ticks: u64, scratch: &Path) -> Self {
        let will_spill = ticks * 8 > MEMORY_BYTES as u64;
        let buffer = if will_spill { MEMORY_BYTES } else { 0 };
        let file = tempfile::spooled_tempfile_in(MEMORY_BYTES, scratch);
        Self {
            digests: Mutex::new(BufWriter::with_capacity(buffer, file)),
            length: 0,
            ticks,
            hasher: Sha256::new(),
            checkpoints: Vec::new(),
            latest: None,
            changed_at: 0,
        }
    }

    pub fn extend(&mut self, digests: &[u64]) -> io::Result<()> {
        let before = |index: usize| index.checked_sub(1).map(|at| digests[at]).or(self.latest);
        let is_change = |&index: &usize| before(index) != Some(digests[index]);
        if let Some(index) = (0..digests.len()).rfind(is_change) {
            self.changed_at = self.length + index as u64;
        }
        self.latest = digests.last().copied().or(self.latest);
        let bytes: Vec<[u8; 8]> = digests.iter().map(|digest| digest.to_le_bytes()).collect();
        self.hash(&bytes);
        let file = self.digests.get_mut().expect("never held over a panic");
        file.write_all(bytes.as_flattened())
    }

    /// Counts and hashes further digests, and keeps the hash at each checkpoint among them.
    fn hash(&mut self, mut rest: &[[u8; 8]]) {
        let spacing = self.ticks.div_ceil(CHECKPOINTS).max(1);
        while !rest.is_empty() {
            let next = self.length.next_multiple_of(spacing);
            let checkpoint = next.min(self.ticks).max(self.length);
            let count = (checkpoint - self.length + 1).min(rest.len() as u64);
            let (now, later) = rest.split_at(count as usize);
            self.hasher.update(now.as_flattened());
            self.length += now.len() as u64;
            if self.length == checkpoint + 1 {
                let hash = hex::encode(&self.hasher.clone().finalize()[..6]);
                self.checkpoints.push((checkpoint, hash));
            }
            rest = later;
        }
    }

    /// The digests from tick `first` on: `count` of them, or as many as there are.
    pub fn read(&self, first: u64, count: usize) -> io::Result<Vec<u64>> {
        let count = self.length.saturating_sub(first).min(count as u64);
        let mut bytes = vec![[0; 8]; count as usize];
        let mut file = self.digests.lock().expect("never held over a panic");
        file.seek(SeekFrom::Start(first * 8))?;
        file.get_mut().read_exact(bytes.as_flattened_mut())?;
        Ok(bytes.into_iter().map(u64::from_le_bytes).collect())
    }

    /// There is none unless it reaches the scenario's last tick.
    pub fn summary(&self) -> Option<Summary> {
        (self.length == self.ticks + 1).then(|| Summary {
            fingerprint: hex::encode(self.hasher.clone().finalize()),
            checkpoints: self.checkpoints.clone(),
        })
    }

    /// The last tick that changed the state, if a tenth of the scenario, and ten ticks, follow it.
    pub fn settled_at(&self) -> Option<u64> {
        let idle = self.length.saturating_sub(self.changed_at + 1);
        let never_moved = self.changed_at == 0 && idle > 0;
        (never_moved || idle >= (self.ticks / 10).max(10)).then_some(self.changed_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trajectory(digests: &[u64], piece: usize) -> Trajectory {
        let mut trajectory = Trajectory::new(digests.len() as u64 - 1, &std::env::temp_dir());
        digests
            .chunks(piece)
            .for_each(|piece| trajectory.extend(piece).unwrap());
        trajectory
    }

    #[test]
    fn the_summary_does_not_depend_on_how_digests_arrive() {
        let digests: Vec<u64> = (0..=100).collect();
        let summary = trajectory(&digests, 1).summary().unwrap();
        assert_eq!(Some(&summary), trajectory(&digests, 64).summary().as_ref());
        let bytes: Vec<u8> = digests
            .iter()
            .flat_map(|digest| digest.to_le_bytes())
            .collect();
        assert_eq!(summary.fingerprint, hex::encode(Sha256::digest(bytes)));
        let ticks: Vec<u64> = summary.checkpoints.iter().map(|point| point.0).collect();
        assert_eq!((&ticks[..2], &ticks[14..]), (&[0, 7][..], &[98, 100][..]));
    }

    #[test]
    fn a_trajectory_that_spilled_reads_back() {
        let digests: Vec<u64> = (0..50_000).collect();
        assert_eq!(
            trajectory(&digests, 256).read(49_998, 9).unwrap(),
            [49_998, 49_999]
        );
    }

    #[test]
    fn a_state_that_stops_changing_is_noticed() {
        let settled = |at: u64| {
            trajectory(&Vec::from_iter((0..=100).map(|tick| at.min(tick))), 7).settled_at()
        };
        assert_eq!((settled(40), settled(95)), (Some(40), None));
    }
}

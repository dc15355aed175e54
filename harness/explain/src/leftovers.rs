//! What rewinds or frames leave behind, found by having the adapter restore each candidate.

use driftless::protocol::{ALL_LEFTOVERS, Leftover};
use driftless_core::error::Result;
use driftless_core::model::finding::Finding;
use driftless_core::model::mode::Mode;
use driftless_core::run::Watch;

use super::experiments::Experiments;

/// The set must also hold for this long after the fault, or following the help would only delay it.
const LATER_TICKS: u64 = 600;

impl Experiments<'_> {
    /// The least set whose restoring removes the drift. It is empty if none does.
    pub(super) fn leftovers(&self) -> Result<Vec<Leftover>> {
        let fault = self.fault;
        let side = (fault.side_in(Mode::Rollback)).or(fault.side_in(Mode::Presented));
        let Some(side) = side.filter(|_| self.played.uses.stages && fault.baseline_repeats) else {
            return Ok(Vec::new());
        };
        let watch = |names| Watch {
            restores: Some(names),
            ..Watch::default()
        };
        let everything = [ALL_LEFTOVERS.to_owned()];
        let horizon = (fault.tick + LATER_TICKS).min(self.played.record.ended.tick);
        let until = match self.again(side, watch(&everything), horizon)? {
            None => horizon,
            // That is another fault.
            Some(later) if later.tick > fault.tick => later.tick - 1,
            Some(_) => return Ok(Vec::new()),
        };
        let is_enough = |set: &[Leftover]| {
            let names = Vec::from_iter(set.iter().map(|it| it.name.clone()));
            let watch = Watch {
                restores: Some(&names),
                ..Watch::default()
            };
            Ok(self.again(side, watch, until)?.is_none())
        };
        // The control: merely looking must not remove it.
        if is_enough(&[])? {
            return Ok(Vec::new());
        }
        let mut all = self.remarks(side, watch(&everything), until)?.leftovers;
        all.sort_by_key(|it| !it.is_last_resort);
        let usual = &all[all.partition_point(|it| it.is_last_resort)..];
        if is_enough(usual)? {
            least_set(usual.to_vec(), is_enough)
        } else if is_enough(&all)? {
            least_set(all, is_enough)
        } else {
            Ok(Vec::new())
        }
    }
}

/// Says what they are and what to do about each, if there are any.
pub(super) fn describe(finding: &mut Finding, leftovers: &[Leftover]) {
    let what = match leftovers.len() {
        0 => return,
        1 => "that".to_owned(),
        count => format!("these {count}, and no fewer,"),
    };
    let (evidence, mut helps) = (&mut finding.evidence, Vec::new());
    for leftover in leftovers {
        evidence.push(leftover.what.clone());
        if !helps.contains(&&*leftover.help) {
            helps.push(&*leftover.help);
        }
    }
    evidence.push(format!("restoring {what} removes the drift"));
    finding.help = Some(helps.join("; "));
    finding.confirmed = true;
}

/// Drops from a set that is enough, first by halves and from its start, until nothing more can go.
fn least_set<T: Clone>(
    mut set: Vec<T>,
    is_enough: impl Fn(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut size = set.len();
    loop {
        size = size.min(set.len()).div_ceil(2).max(1);
        let (before, mut start) = (set.len(), 0);
        while start < set.len() {
            let fewer = [&set[..start], &set[set.len().min(start + size)..]].concat();
            if !fewer.is_empty() && is_enough(&fewer)? {
                set = fewer;
            } else {
                start += size;
            }
        }
        // One that was needed may only have made up for another that has gone since.
        if size == 1 && set.len() == before {
            return Ok(set);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_needed_is_left() {
        for needed in [&[0][..], &[39], &[3, 4], &[0, 17, 18, 30, 39]] {
            let is_enough = |set: &[u32]| Ok(needed.iter().all(|it| set.contains(it)));
            assert_eq!(least_set((0..40).collect(), is_enough).unwrap(), needed);
        }
    }

    #[test]
    fn one_that_only_makes_up_for_another_goes_too() {
        // Restoring 2 without 0 is itself a fault.
        let is_enough =
            |set: &[u32]| Ok(set.contains(&1) && (set.contains(&0) || !set.contains(&2)));
        assert_eq!(least_set(vec![0, 1, 2], is_enough).unwrap(), [1]);
    }
}

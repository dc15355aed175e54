//! How often each region of the source has run.
//!
//! `-Cinstrument-coverage` gives the engine counters. Most source regions have none of their own:
//! their count is a sum of counters, and the CLI sends those sums from the binary's coverage map.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::guest::protocol::Hits;

extern "C" {
    fn __llvm_profile_begin_counters() -> *const AtomicU64;
    fn __llvm_profile_end_counters() -> *const AtomicU64;
}

pub(crate) struct Counters {
    sums: Vec<Vec<(u32, u64)>>,
    /// For each counter, the sums that add it. Most of a large engine does not run in a given tick.
    added_in: Vec<Vec<u32>>,
    is_listed: Vec<bool>,
}

impl Counters {
    pub(crate) fn new(sums: Vec<Vec<(u32, u64)>>) -> Self {
        let mut added_in = vec![Vec::new(); all().len()];
        for (region, terms) in (0..).zip(&sums) {
            for &(counter, _) in terms.iter().filter(|term| term.1 as i64 > 0) {
                if let Some(regions) = added_in.get_mut(counter as usize) {
                    regions.push(region);
                }
            }
        }
        Self {
            is_listed: vec![false; sums.len()],
            sums,
            added_in,
        }
    }

    pub(super) fn regions(&self) -> usize {
        self.sums.len()
    }

    pub(super) fn count(&self, region: u32) -> u64 {
        let counters = all();
        let term = |&(counter, factor): &(u32, u64)| {
            let counter = counters.get(counter as usize);
            counter.map_or(0, |it| it.load(Relaxed).wrapping_mul(factor))
        };
        let terms = self.sums.get(region as usize).into_iter().flatten();
        // A difference is negative if another thread is between two counters.
        (terms.map(term).fold(0, u64::wrapping_add) as i64).max(0) as u64
    }

    /// What has run since the last call.
    pub(crate) fn hits(&mut self) -> Hits {
        let mut sums = Vec::new();
        for (counter, regions) in all().iter().zip(&self.added_in) {
            if counter.load(Relaxed) == 0 {
                continue;
            }
            for &region in regions {
                if !std::mem::replace(&mut self.is_listed[region as usize], true) {
                    sums.push((region, self.count(region)));
                }
            }
        }
        sums.retain(|&(region, count)| {
            self.is_listed[region as usize] = false;
            count > 0
        });
        clear();
        Hits { sums }
    }
}

pub(super) fn clear() {
    all().iter().for_each(|counter| counter.store(0, Relaxed));
}

fn all() -> &'static [AtomicU64] {
    // SAFETY: the profiler's runtime returns the two ends of one array of 64-bit counters, which
    // lives as long as the process. An engine with threads updates it atomically.
    unsafe {
        let begin = __llvm_profile_begin_counters();
        std::slice::from_raw_parts(
            begin,
            __llvm_profile_end_counters().offset_from(begin) as usize,
        )
    }
}

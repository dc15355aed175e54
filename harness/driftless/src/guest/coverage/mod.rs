//! What a run executed, in the build that the CLI instruments to guide its search.
//!
//! `-Cinstrument-coverage` gives the engine counters. Most source regions have none of their own:
//! their count is a sum of counters, and the CLI sends those sums from the binary's coverage map.

// The compiler's instrumentation calls, and is reached through, C symbols.
#![allow(unsafe_code)]

mod compares;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use compares::listen;

use crate::guest::protocol::{Hits, Meter};

extern "C" {
    fn __llvm_profile_begin_counters() -> *const AtomicU64;
    fn __llvm_profile_end_counters() -> *const AtomicU64;
}

/// Reads the counters after each run.
pub(crate) struct Reader {
    meter: Meter,
    /// For each sum, one bit for each order of magnitude that a run in this process has had.
    seen: Vec<u32>,
}

impl Reader {
    pub(crate) fn new(meter: Meter) -> Self {
        Self {
            seen: vec![0; meter.sums.len()],
            meter,
        }
    }

    /// What has run since the last call.
    pub(crate) fn take(&mut self) -> Hits {
        let counters = counters();
        let mut sums = Vec::new();
        for ((index, terms), seen) in (0..).zip(&self.meter.sums).zip(&mut self.seen) {
            let term = |&(counter, factor): &(u32, u64)| {
                counters
                    .get(counter as usize)
                    .map_or(0, |it| it.load(Relaxed).wrapping_mul(factor))
            };
            // A difference is negative if another thread is between two counters.
            let count = (terms.iter().map(term).fold(0, u64::wrapping_add) as i64).max(0) as u64;
            let bit = 1 << Hits::magnitude(count);
            if count > 0 && !(self.meter.only_new && *seen & bit != 0) {
                *seen |= bit;
                sums.push((index, count));
            }
        }
        let work = counters
            .iter()
            .map(|counter| counter.load(Relaxed))
            .fold(0, u64::wrapping_add);
        counters
            .iter()
            .for_each(|counter| counter.store(0, Relaxed));
        Hits {
            work,
            sums,
            compares: compares::take(),
        }
    }
}

fn counters() -> &'static [AtomicU64] {
    // SAFETY: the profiler's runtime returns the two ends of one array of 64-bit counters, which
    // the engine's code updates atomically and which lives as long as the process.
    unsafe {
        let begin = __llvm_profile_begin_counters();
        std::slice::from_raw_parts(
            begin,
            __llvm_profile_end_counters().offset_from(begin) as usize,
        )
    }
}

//! The counters of a runtime's counted build. A native engine has none, and defines none of these.

// They are in another language.
#![allow(unsafe_code)]

use driftless::search::{Compare, Instruments};

use crate::engine;

#[cfg_attr(target_family = "wasm", link(wasm_import_module = "engine"))]
extern "C" {
    fn driftless_engine_explore();
    fn driftless_engine_regions() -> u32;
    fn driftless_engine_blocks() -> f64;
    fn driftless_engine_count(region: u32) -> u32;
    /// -1 for none.
    fn driftless_engine_listen(attempt: f64);
    /// Answers with doubles: each region and its count.
    fn driftless_engine_take_counts();
    /// Answers with doubles: the attempt, the slot and both operands of each.
    fn driftless_engine_take_compares(are_latest: u32);
}

pub(crate) struct Counters;

impl Counters {
    /// Tells the runtime that it gets no more turns.
    pub(crate) fn for_exploring() -> Self {
        // SAFETY: as all of these, it gets no pointer.
        unsafe { driftless_engine_explore() };
        Self
    }

    fn compares(are_latest: bool) -> Vec<(u32, Compare)> {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_take_compares(are_latest.into()) };
        let compare = |it: &[f64]| Compare {
            slot: it[1] as u32,
            bits: 64,
            left: it[2] as i64 as u64,
            right: it[3] as i64 as u64,
        };
        doubles()
            .chunks_exact(4)
            .map(|it| (it[0] as u32, compare(it)))
            .collect()
    }
}

fn doubles() -> Vec<f64> {
    let double = |bytes: &[u8]| f64::from_le_bytes(bytes.try_into().unwrap_or_default());
    engine::with_answer(|bytes| bytes.chunks_exact(8).map(double).collect())
}

impl Instruments for Counters {
    fn regions(&self) -> usize {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_regions() as usize }
    }

    fn blocks(&self) -> u64 {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_blocks() as u64 }
    }

    fn count(&self, region: u32) -> u64 {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_count(region).into() }
    }

    fn take_counts(&self) -> Vec<(u32, u64)> {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_take_counts() };
        doubles()
            .chunks_exact(2)
            .map(|it| (it[0] as u32, it[1] as u64))
            .collect()
    }

    fn clear_counts(&self) {
        self.take_counts();
    }

    fn listen(&self, attempt: Option<u32>) {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_listen(attempt.map_or(-1.0, f64::from)) }
    }

    fn take_closer(&self) -> Vec<(u32, Compare)> {
        Self::compares(false)
    }

    fn latest_compares(&self) -> Vec<Compare> {
        Self::compares(true).into_iter().map(|it| it.1).collect()
    }
}

//! When mode `rollback` steps ahead and rewinds, and with which inputs.
//!
//! It feeds only what rollback netcode does, since an engine may rightly assert on anything else.
//! Netcode predicts that the latest inputs repeat, and it also rewinds steps that had the right
//! inputs, when another player's were wrong.

use xxhash_rust::xxh3::xxh3_64;

use crate::guest::protocol::Script;

/// The most steps before a rewind.
const MAX_AHEAD: u64 = 3;
/// The most inputs that get rewinds of their own, in a script too long to rewind at every tick.
const MAX_CHOSEN_INPUTS: usize = 1000;

/// The steps before one rewind, each as the tick whose inputs it gets.
pub(super) type Detour = Vec<u64>;

pub(super) struct Schedule {
    every: u64,
    last: u64,
    /// Ticks just before and at the start of an input, which `every` alone would mostly miss.
    near_inputs: Vec<u64>,
}

impl Schedule {
    pub(super) fn new(script: &Script, every: u64) -> Self {
        let stride = script.inputs.len().div_ceil(MAX_CHOSEN_INPUTS).max(1);
        let chosen = script.inputs.iter().step_by(stride);
        let mut near_inputs =
            Vec::from_iter(chosen.flat_map(|input| [input.tick.saturating_sub(1), input.tick]));
        near_inputs.sort_unstable();
        Self {
            every,
            last: script.ticks,
            near_inputs,
        }
    }

    /// The detours to make from this tick, in order, given when the inputs next change.
    pub(super) fn detours(&self, tick: u64, change: u64) -> Vec<Detour> {
        if tick % self.every != 0 && self.near_inputs.binary_search(&tick).is_err() {
            return Vec::new();
        }
        let ahead = 1 + xxh3_64(&tick.to_le_bytes()) % MAX_AHEAD;
        // Tick 0 has no inputs to repeat, and an engine may need some on every step.
        let predicted = vec![tick.max(1); ahead as usize];
        if change > tick + MAX_AHEAD {
            return vec![predicted];
        }
        // Repeating an input often does nothing, so only the right inputs show what its first use
        // leaves behind. The single step goes last, for what each step overwrites, such as the
        // buttons of the previous tick.
        let right = |ahead| (tick + 1..=self.last.min(tick + ahead)).collect();
        vec![predicted, right(MAX_AHEAD), right(1)]
    }
}

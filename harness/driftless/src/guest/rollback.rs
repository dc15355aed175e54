//! When mode `rollback` steps ahead and rewinds, and with which inputs.
//!
//! It feeds only what rollback netcode does, since an engine may rightly assert on anything else.
//! Netcode predicts that the latest inputs repeat, and it also rewinds steps that had the right
//! inputs, when another player's were wrong.

use xxhash_rust::xxh3::xxh3_64;

use super::hooks;
use super::protocol::{Script, Variations};

/// The most steps before a rewind, unless the adapter says that its netcode goes further.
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
    /// A player's own rewinds, in order, which take the place of all others.
    recorded: Vec<(u64, u64)>,
    mispredicts: bool,
}

impl Schedule {
    pub(super) fn new(script: &Script, every: u64, variations: &Variations) -> Self {
        let stride = script.inputs.len().div_ceil(MAX_CHOSEN_INPUTS).max(1);
        let chosen = script.inputs.iter().step_by(stride);
        let mut near_inputs =
            Vec::from_iter(chosen.flat_map(|input| [input.tick.saturating_sub(1), input.tick]));
        near_inputs.sort_unstable();
        let mut recorded = variations.rollbacks.clone();
        recorded.sort_unstable();
        Self {
            every,
            last: script.ticks,
            near_inputs,
            recorded,
            mispredicts: variations.mispredicts,
        }
    }

    /// The detours to make from this tick, in order, given when the inputs next change.
    pub(super) fn detours(&self, tick: u64, change: u64) -> Vec<Detour> {
        // Tick 0 has no inputs to repeat, and an engine may need some on every step.
        let predicted = |ahead| vec![tick.max(1); ahead as usize];
        let right = |ahead| (tick + 1..=self.last.min(tick + ahead)).collect();
        if !self.recorded.is_empty() {
            let later = &self.recorded[self.recorded.partition_point(|it| it.0 < tick)..];
            let depths = later.iter().take_while(|it| it.0 == tick).map(|it| it.1);
            return match self.mispredicts {
                true => depths.map(predicted).collect(),
                false => depths.map(right).collect(),
            };
        }
        if tick % self.every != 0 && self.near_inputs.binary_search(&tick).is_err() {
            return Vec::new();
        }
        let chance = xxh3_64(&tick.to_le_bytes());
        // Deep ones are costly, so one in four is.
        let predicted = predicted(match hooks::rollback_window() {
            Some(window) if window > MAX_AHEAD && chance >> 62 == 0 => {
                window - chance % (window - MAX_AHEAD)
            }
            _ => 1 + chance % MAX_AHEAD,
        });
        if change > tick + MAX_AHEAD {
            return vec![predicted];
        }
        // Repeating an input often does nothing, so only the right inputs show what its first use
        // leaves behind. The single step goes last, for what each step overwrites, such as the
        // buttons of the previous tick.
        vec![predicted, right(MAX_AHEAD), right(1)]
    }
}

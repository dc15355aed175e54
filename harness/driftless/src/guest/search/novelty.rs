//! What has been seen so far: regions, how often they ran, and what each field of the state held.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::state::State;

/// A state that is all noise would otherwise be new for ever.
const MAX_FEATURES: usize = 1 << 16;
/// Up to here each number is a feature of its own: a room, a level, a square. Above, each power of two.
const EXACT: u128 = 16;
const MAX_LETTERS: usize = 256;

pub(super) struct Novelty {
    /// For each region, one bit for each order of magnitude of its count.
    counts: Vec<u16>,
    /// The regions that have run for a move that was refused or that failed.
    in_vain: Vec<bool>,
    features: BTreeSet<u64>,
    /// How many values the latest state had.
    pub(super) state_size: u64,
}

impl Novelty {
    pub(super) fn new(regions: usize) -> Self {
        Self {
            counts: vec![0; regions],
            in_vain: vec![false; regions],
            features: BTreeSet::new(),
            state_size: 0,
        }
    }

    /// Notes the counts of accepted moves, and adds the new regions to `regions`. Says whether any
    /// count was new: 1, 2, 3, and then each power of two up to 128.
    pub(super) fn note_counts(&mut self, counts: &[(u32, u64)], regions: &mut Vec<u32>) -> bool {
        let mut is_new = false;
        for &(region, count) in counts {
            let bit = 1
                << if count < 4 {
                    count as u32
                } else {
                    count.ilog2().min(7) + 2
                };
            let seen = &mut self.counts[region as usize];
            regions.extend((*seen == 0).then_some(region));
            is_new |= *seen & bit == 0;
            *seen |= bit;
        }
        is_new
    }

    pub(super) fn has_run(&self, region: u32) -> bool {
        self.counts[region as usize] != 0
    }

    /// Notes the counts of moves of which some were refused, and returns the regions that are new.
    pub(super) fn note_in_vain(&mut self, counts: &[(u32, u64)]) -> Vec<u32> {
        let is_new = |region: &u32| {
            !self.has_run(*region) && !std::mem::replace(&mut self.in_vain[*region as usize], true)
        };
        counts.iter().map(|it| it.0).filter(is_new).collect()
    }

    /// Says whether some field holds what it never has.
    pub(super) fn note_state(&mut self, state: &State) -> bool {
        let known = self.features.len();
        self.state_size = 0;
        self.walk(0, state);
        self.features.len() > known
    }

    /// The elements of a collection share a path, so that a large board has few features.
    fn walk(&mut self, path: u64, state: &State) {
        let under = |name: &[u8]| xxh3_64_with_seed(name, path);
        self.state_size += 1;
        let value = match state {
            State::Bool(flag) => u64::from(*flag),
            State::Unsigned(_, number) => bucket(*number),
            State::Signed(_, number) => bucket(number.unsigned_abs()) << 1 | u64::from(*number < 0),
            // The sign and most of the exponent.
            State::F32(bits) => u64::from(bits >> 24),
            State::F64(bits) => bits >> 53,
            State::Char(letter) => u64::from(*letter).min(128),
            State::Text(text) => {
                self.note_letters(path, text);
                bucket(text.len() as u128)
            }
            State::Bytes(bytes) => bucket(bytes.len() as u128),
            State::None | State::Unit | State::UnitStruct | State::Skipped => u64::MAX,
            State::Some(inner) | State::Newtype(inner) => return self.walk(path, inner),
            State::Variant(name, payload) => return self.walk(under(name.as_bytes()), payload),
            State::Seq(_, items) => {
                items.iter().for_each(|item| self.walk(under(b"[]"), item));
                bucket(items.len() as u128)
            }
            State::Map(_, entries) => {
                for (key, value) in entries {
                    self.walk(under(b"key"), key);
                    self.walk(under(b"[]"), value);
                }
                bucket(entries.len() as u128)
            }
            State::Tuple(items) | State::TupleStruct(items) => {
                // A long tuple is an array.
                let step = |index: usize| under(&[if items.len() > 8 { 0 } else { index as u8 }]);
                return (0..)
                    .zip(items)
                    .for_each(|(index, item)| self.walk(step(index), item));
            }
            State::Struct(fields) => {
                return (fields.iter())
                    .for_each(|(name, field)| self.walk(under(name.as_bytes()), field));
            }
        };
        self.note(under(&value.to_le_bytes()));
    }

    /// A text may be a whole board, and then its letters are the pieces.
    fn note_letters(&mut self, path: u64, text: &str) {
        let mut letters = Vec::from_iter(text.bytes().take(MAX_LETTERS));
        letters.sort_unstable();
        for same in letters.chunk_by(|a, b| a == b) {
            self.state_size += 1;
            let count = bucket(same.len() as u128) as u8;
            self.note(xxh3_64_with_seed(&[same[0], count], path));
        }
    }

    fn note(&mut self, feature: u64) {
        if self.features.len() < MAX_FEATURES {
            self.features.insert(feature);
        }
    }
}

fn bucket(number: u128) -> u64 {
    match number {
        ..=EXACT => number as u64,
        _ => EXACT as u64 + u64::from(number.ilog2()),
    }
}

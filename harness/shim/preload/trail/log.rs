//! The log of one tick, in a fixed amount of memory.
//!
//! Each instruction gets a share of it. Past that, its values only go into a hash, so that a loop
//! of any length still shows whether it differs.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::PHASES;
use crate::interface::{Access, Action, Instruction, Phase};

const MAX_INSTRUCTIONS: usize = 1 << 16;
/// For each phase.
const MAX_ACCESSES: usize = 1 << 16;
/// What an instruction may add for the values that the CLI asked about.
const WANTED_SHARE: u32 = 64;

pub(super) struct Recording {
    wanted: Vec<u64>,
    indexes: HashMap<(u64, u64, Phase), u32, BuildHasherDefault<Mixer>>,
    tallies: Vec<Tally>,
    accesses: Vec<Access>,
    used: [usize; PHASES.len()],
    pub(super) is_partial: bool,
}

struct Tally {
    instruction: Instruction,
    wanted: u32,
    /// Its latest execution, unless that is in the log.
    last: Option<Access>,
}

impl Recording {
    /// Takes all its memory now, so that logging leaves the engine's heap as it is.
    pub(super) fn new(wanted: Vec<u64>) -> Self {
        Self {
            wanted,
            indexes: HashMap::with_capacity_and_hasher(MAX_INSTRUCTIONS, Default::default()),
            tallies: Vec::with_capacity(MAX_INSTRUCTIONS),
            accesses: Vec::with_capacity(PHASES.len() * MAX_ACCESSES + MAX_INSTRUCTIONS),
            used: [0; PHASES.len()],
            is_partial: false,
        }
    }

    pub(super) fn add(&mut self, instruction: Instruction, mut access: Access) {
        let key = (instruction.place, instruction.code, instruction.phase);
        access.instruction = match self.indexes.get(&key) {
            Some(index) => *index,
            None if self.tallies.len() == MAX_INSTRUCTIONS => {
                self.is_partial = true;
                return;
            }
            None => {
                let index = self.tallies.len() as u32;
                self.indexes.insert(key, index);
                self.tallies.push(Tally {
                    instruction,
                    wanted: 0,
                    last: None,
                });
                index
            }
        };
        let tally = &mut self.tallies[access.instruction as usize];
        access.nth = tally.instruction.count;
        tally.instruction.count += 1;
        tally.instruction.hash = mix(tally.instruction.hash, access.value);
        let used = &mut self.used[instruction.phase as usize];
        // The second half of the room is for what is scarce: first executions and wanted values.
        let is_due = access.nth < share(&instruction) && *used < MAX_ACCESSES / 2;
        let is_wanted =
            !is_due && tally.wanted < WANTED_SHARE && self.wanted.contains(&access.value);
        tally.wanted += u32::from(is_wanted);
        if (is_due || is_wanted || access.nth == 0) && *used < MAX_ACCESSES {
            *used += 1;
            tally.last = None;
            self.accesses.push(access);
        } else {
            tally.last = Some(access);
        }
    }

    pub(super) fn finish(mut self) -> (Vec<Instruction>, Vec<Access>) {
        (self.accesses).extend(self.tallies.iter().filter_map(|tally| tally.last));
        let instructions = self.tallies.iter().map(|tally| tally.instruction);
        (instructions.collect(), self.accesses)
    }
}

fn share(instruction: &Instruction) -> u64 {
    match (instruction.phase, instruction.action) {
        (Phase::Start, _) | (_, Action::Block) => 1,
        // One instruction reads every field of a type.
        (Phase::Observe, _) => 4096,
        (_, Action::Call) if instruction.callee != 0 && instruction.callee != instruction.code => 1,
        _ => 256,
    }
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ value)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
}

/// std's own hasher is slow, and would use up keys that the engine's tables get otherwise.
#[derive(Default)]
pub(super) struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = mix(self.0, value);
    }

    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

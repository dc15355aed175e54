//! Growing a new case from one that was worth keeping.

use driftless::protocol::{Compare, Input, Script};
use fastrand::Rng;

use super::generate::{Generator, MAX_INPUTS};
use super::values::{integer, numbers};

impl Generator {
    /// A few random changes. Some take inputs from `other`.
    pub(super) fn mutate(&mut self, parent: &Script, other: &Script) -> Script {
        let mut script = parent.clone();
        for _ in 0..1 << self.rng.u8(..3) {
            self.change(&mut script, other);
        }
        self.fitted(script)
    }

    fn change(&mut self, script: &mut Script, other: &Script) {
        let (rng, values) = (&mut self.rng, &self.values);
        let (count, ticks) = (script.inputs.len(), script.ticks.max(1));
        // What comes last is most likely what made the case worth keeping.
        let index = (count > 0).then(|| {
            if rng.bool() {
                count - 1 - rng.usize(..count.min(3))
            } else {
                rng.usize(..count)
            }
        });
        match (rng.u8(..20), index) {
            (0, _) => {
                let literal = values.literal(rng);
                script.seed = literal.and_then(|it| it.try_into().ok()).unwrap_or(0);
            }
            (1, _) => script.seed = self.seed(),
            (2, _) => script.setup = self.setup(None),
            (3 | 4, _) => match &mut script.setup {
                Some(setup) => values.mutate("setup", setup, rng),
                None => script.setup = self.setup(None),
            },
            (5, _) => {
                let literal = values
                    .literal(rng)
                    .and_then(|it| u64::try_from(it).ok())
                    .filter(|it| *it < self.max_ticks && rng.u8(..4) == 0);
                script.ticks = rng.u64(literal.map_or(ticks / 2..=ticks * 2, |it| it..=it + 8));
            }
            (6, _) => {
                let (cut, shift) = (rng.u64(..=ticks), rng.u64(..=ticks));
                script.inputs.retain(|input| input.tick <= cut);
                let moved = other.inputs.iter().map(|input| shifted(input, shift));
                script.inputs.extend(moved.filter(|input| input.tick > cut));
                script.ticks = ticks.max(other.ticks + shift);
            }
            (7..=9, Some(index)) => values.mutate("input", &mut script.inputs[index].value, rng),
            (10, Some(index)) => {
                let end = count.min(index + rng.usize(1..=4));
                script.inputs.drain(index..end);
            }
            (11, Some(index)) => {
                let input = &mut script.inputs[index];
                let tick = if rng.bool() {
                    rng.u64(1..=ticks)
                } else {
                    input.tick.saturating_add_signed(rng.i64(-2..=2)).max(1)
                };
                (input.tick, input.until) = (tick, tick + input.until - input.tick);
            }
            (12, Some(index)) => {
                let longer = 1 << rng.u8(..8);
                script.inputs[index].until += longer;
                script.ticks = ticks.max(script.inputs[index].until);
            }
            (13 | 14, Some(index)) => repeat_inputs(script, index, rng),
            (15, Some(index)) => {
                if let Some(value) = self.varied_input() {
                    script.inputs[index].value = value;
                }
            }
            (_, index) => self.add_inputs(script, index),
        }
    }

    /// Adds a few inputs in a row: after the one at `index`, at the end, or anywhere.
    fn add_inputs(&mut self, script: &mut Script, index: Option<usize>) {
        let (rng, ticks) = (&mut self.rng, script.ticks.max(1));
        let mut tick = match index {
            Some(index) if rng.bool() => script.inputs[index].until,
            _ if rng.bool() => ticks,
            _ => rng.u64(..ticks),
        };
        for _ in 0..self.rng.usize(1..=3) {
            tick = (tick + u64::from(self.rng.u8(..4) != 0)).max(1);
            script.inputs.extend(self.varied_input().map(|value| Input {
                tick,
                until: tick,
                value,
            }));
        }
        script.ticks = ticks.max(tick + self.rng.u64(..3));
    }

    /// Tries to make a comparison that `parent` made come out as equal, or just past it.
    pub(super) fn steer(&mut self, parent: &Script, compare: Compare) -> Script {
        let mut script = parent.clone();
        let (mut left, mut right, bits) = (compare.left, compare.right, compare.bits);
        if self.rng.u8(..4) == 0 {
            (left, right) = (right, left);
        }
        let mask = u64::MAX >> (64 - u32::from(bits.clamp(1, 64)));
        let wanted = right.wrapping_add_signed([0, 0, 0, 0, 1, -1][self.rng.usize(..6)]) & mask;
        let mut distance = i128::from(Compare::difference(wanted, left, bits));

        let mut found = Vec::new();
        if let Some(setup) = &mut script.setup {
            numbers("setup".into(), setup, &mut found);
        }
        for input in &mut script.inputs {
            numbers("input".into(), &mut input.value, &mut found);
        }
        let is_operand = |number: i128| number as u64 & mask == left;
        let operands: Vec<_> = (0..found.len())
            .filter(|&at| integer(found[at].1).is_some_and(is_operand))
            .collect();
        if is_operand(script.seed.into()) && (operands.is_empty() || self.rng.bool()) {
            script.seed = script.seed & !mask | wanted;
            return self.fitted(script);
        }
        // With no number that is the operand itself, it may be a sum, a difference or the tick.
        let index = self.rng.choice(operands).or_else(|| {
            distance *= if self.rng.u8(..4) == 0 { -1 } else { 1 };
            self.rng
                .choice(0..found.len())
                .filter(|_| self.rng.u8(..4) != 0)
        });
        match index.map(|index| found.swap_remove(index)) {
            Some((path, json)) => {
                let moved = integer(json).unwrap_or(0) + distance;
                let candidates = [moved, wanted.into(), moved.clamp(-1, 1) * i128::from(mask)];
                let fitted = |number| self.values.fitted(&path, number, &mut self.rng);
                if let Some(number) = candidates.into_iter().find_map(fitted) {
                    *json = number;
                }
            }
            None if self.rng.u8(..4) == 0 => {
                script.seed = script.seed.wrapping_add(distance as u64)
            }
            None => {
                let ticks =
                    i128::from(script.ticks) + distance.abs() + i128::from(self.rng.u8(..3));
                if ticks <= i128::from(self.max_ticks) {
                    script.ticks = ticks as u64;
                }
            }
        }
        self.fitted(script)
    }
}

/// Plays the few inputs up to `index` again and again, which builds a total up.
fn repeat_inputs(script: &mut Script, index: usize, rng: &mut Rng) {
    let block = script.inputs[index.saturating_sub(rng.usize(..4))..=index].to_vec();
    let first = block.iter().map(|it| it.tick).min().unwrap_or(1);
    let last = block.iter().map(|it| it.until).max().unwrap_or(1);
    let after = if rng.bool() {
        last
    } else {
        script.ticks.max(last)
    };
    for round in 0..1 << rng.u8(..7) {
        let shift = after + 1 - first + round * (last + 1 - first);
        let copy = block.iter().map(|input| shifted(input, shift));
        script.inputs.extend(copy);
        script.ticks = script.ticks.max(last + shift);
    }
    script.inputs.truncate(MAX_INPUTS);
}

fn shifted(input: &Input, by: u64) -> Input {
    Input {
        tick: input.tick + by,
        until: input.until + by,
        value: input.value.clone(),
    }
}

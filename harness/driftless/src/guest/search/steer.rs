//! Changing a number of a case so that a comparison comes out as equal, or just past that.

use std::rc::Rc;

use super::instruments::Compare;
use super::moves::{Move, Moves};
use super::route::Start;
use super::values::{integer, Place};
use crate::json::{Dice, Json};

/// Fewer numbers than this are no program, map or packet.
const MANY_NUMBERS: usize = 8;

/// That one operand should have another value.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    now: u64,
    wanted: u64,
    mask: u64,
    distance: i64,
    /// Whether only a number that is the operand itself may be changed.
    is_literal: bool,
}

impl Wish {
    pub(super) fn new(
        Compare {
            left, right, bits, ..
        }: Compare,
        dice: &mut Dice,
    ) -> Self {
        let (now, other) = if dice.one_in(4) {
            (right, left)
        } else {
            (left, right)
        };
        let mask = u64::MAX >> (64 - u32::from(bits.clamp(1, 64)));
        let wanted = other.wrapping_add_signed([0, 0, 0, 0, 1, -1][dice.below(6)]) & mask;
        Self {
            now,
            wanted,
            mask,
            distance: Compare::difference(wanted, now, bits),
            is_literal: false,
        }
    }

    pub(super) fn distance(self) -> u64 {
        self.distance.unsigned_abs()
    }

    fn is_operand(self, number: i128) -> bool {
        number as u64 & self.mask == self.now
    }

    /// Changes a number that is the operand. With none, the operand may be a sum or a difference of any.
    fn apply<'a>(self, place: &'a Place, values: &'a mut [Json], dice: &mut Dice) -> Option<()> {
        let mut numbers = Vec::new();
        values
            .iter_mut()
            .for_each(|it| place.numbers(it, &mut numbers));
        let is_operand =
            |it: &(&Place, &mut Json)| integer(it.1).is_some_and(|it| self.is_operand(it));
        let mut distance = i128::from(self.distance);
        if self.is_literal || numbers.iter().any(is_operand) && !dice.one_in(8) {
            numbers.retain(is_operand);
        } else if self.apply_to_bytes(&mut numbers, dice).is_some() {
            return Some(());
        } else if dice.one_in(4) {
            distance = -distance;
        }
        let at = dice.below(numbers.len());
        let (place, json) = numbers.get_mut(at)?;
        let moved = integer(json)? + distance;
        let wrapped = moved & i128::from(self.mask);
        let candidates = [
            moved,
            wrapped,
            self.wanted.into(),
            moved.signum() * i128::from(self.mask),
        ];
        **json = (candidates.into_iter()).find_map(|number| place.fitted(number, dice))?;
        Some(())
    }

    /// The operand may be put together from bytes, as an address in a program is. This changes those that must differ.
    fn apply_to_bytes(self, numbers: &mut [(&Place, &mut Json)], dice: &mut Dice) -> Option<()> {
        let differing = self.now ^ self.wanted;
        if differing == 0 || numbers.len() < MANY_NUMBERS {
            return None;
        }
        let range = differing.trailing_zeros() as usize / 8..=differing.ilog2() as usize / 8;
        let (now, wanted) = (self.now.to_le_bytes(), self.wanted.to_le_bytes());
        let little = Vec::from_iter(range.map(|at| (now[at], wanted[at])));
        let big = Vec::from_iter(little.iter().rev().copied());
        let mut found = Vec::new();
        for bytes in [&little, &big] {
            for (start, window) in numbers.windows(bytes.len()).enumerate() {
                let mut pairs = window.iter().zip(bytes);
                if pairs.all(|(it, byte)| integer(it.1) == Some(byte.0.into())) {
                    found.push((start, bytes));
                }
            }
        }
        let &(start, bytes) = dice.pick(&found).filter(|_| !dice.one_in(4))?;
        for ((place, json), byte) in numbers[start..].iter_mut().zip(bytes) {
            **json = place.fitted(byte.1.into(), dice)?;
        }
        Some(())
    }
}

impl Moves<'_> {
    pub(super) fn steered(
        &mut self,
        original: &Move,
        wish: Wish,
        dice: &mut Dice,
    ) -> Option<Rc<Move>> {
        let mut inputs = original.inputs.clone();
        wish.apply(&self.input, &mut inputs, dice)?;
        self.make(inputs)
    }

    pub(super) fn steered_start(&mut self, original: &Start, wish: Wish, dice: &mut Dice) -> Start {
        let mut start = original.clone();
        let is_seed = wish.is_operand(start.seed.into()) || dice.one_in(2);
        if is_seed || (wish.apply(&self.setup, start.setup.as_mut_slice(), dice)).is_none() {
            let distance = if dice.one_in(8) {
                wish.distance.wrapping_neg()
            } else {
                wish.distance
            };
            let moved = start.seed.wrapping_add_signed(distance);
            start.seed = start.seed & !wish.mask | moved & wish.mask;
        }
        start
    }

    /// The move with a number replaced by what the engine has just compared it with.
    pub(super) fn hinted(
        &mut self,
        last: &Move,
        compares: &[Compare],
        dice: &mut Dice,
    ) -> Option<Rc<Move>> {
        let is_hint = |it: &&Compare| {
            it.left != it.right
                && (last.inputs.iter()).any(|input| holds(input, it.left) || holds(input, it.right))
        };
        let hint = **dice.pick(&Vec::from_iter(compares.iter().filter(is_hint)))?;
        let is_left = last.inputs.iter().any(|input| holds(input, hint.left));
        let (now, wanted) = if is_left {
            (hint.left, hint.right)
        } else {
            (hint.right, hint.left)
        };
        let wish = Wish {
            now,
            wanted,
            distance: Compare::difference(wanted, now, hint.bits),
            is_literal: true,
            ..Wish::new(hint, dice)
        };
        self.steered(last, wish, dice)
    }
}

fn holds(json: &Json, number: u64) -> bool {
    match json {
        Json::List(items) => items.iter().any(|item| holds(item, number)),
        Json::Object(entries) => entries.iter().any(|entry| holds(&entry.1, number)),
        _ => integer(json) == Some(number.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_is_found_in_a_list_of_bytes_in_either_order() {
        let program = |address: [i128; 2]| {
            let bytes = (100..200).chain(address).chain([255]);
            Json::List(bytes.map(Json::integer).collect())
        };
        let compare = Compare {
            slot: 0,
            bits: 16,
            left: 0x1234,
            right: 0x5621,
        };
        for (now, wanted) in [([0x34, 0x12], [0x21, 0x56]), ([0x12, 0x34], [0x56, 0x21])] {
            let (mut place, mut dice) = (Place::default(), Dice::new(1));
            place.learn(&program(now));
            let steered = |_| {
                let mut values = [program(now)];
                Wish::new(compare, &mut dice).apply(&place, &mut values, &mut dice);
                values == [program(wanted)]
            };
            assert!((0..100).map(steered).filter(|it| *it).count() > 20);
        }
    }
}

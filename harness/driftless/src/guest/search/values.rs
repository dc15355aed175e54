//! What setups and inputs look like, learnt from examples, and how to change a part of one.

use crate::guest::protocol::Literals;
use crate::json::{Dice, Json};

/// A number up to this is safe as a count of anything.
pub const SMALL: u64 = 256;
const MAX_SEEN: usize = 64;
const MAX_FIELDS: usize = 256;
/// Elements past these share a place, since only in a tuple do they differ in type.
const OWN_PLACES: usize = 4;
const MAX_ELEMENTS: usize = 1024;

/// What has been seen at one path into a value.
#[derive(Default)]
pub(super) struct Place {
    seen: Vec<Json>,
    least: i128,
    most: i128,
    fields: Vec<(String, Place)>,
    elements: Vec<Place>,
    /// Whether lists of different lengths were seen. If not, it is most likely a tuple.
    is_sequence: bool,
}

static UNKNOWN: Place = Place {
    seen: Vec::new(),
    least: 0,
    most: 0,
    fields: Vec::new(),
    elements: Vec::new(),
    is_sequence: false,
};

/// The literals of the whole source, and those of the code that has changed.
pub(super) struct Dictionary {
    pub(super) all: Literals,
    pub(super) changed: Literals,
}

impl Dictionary {
    fn pick<T>(&self, dice: &mut Dice, list: fn(&Literals) -> &Vec<T>) -> Option<&T> {
        let changed = dice.pick(list(&self.changed)).filter(|_| dice.one_in(2));
        changed.or_else(|| dice.pick(list(&self.all)))
    }

    /// A number from the source, or one beside it.
    pub(super) fn number(&self, dice: &mut Dice) -> Option<i128> {
        let number = *self.pick(dice, |it| &it.integers)?;
        Some(i128::from(number) + [0, 0, 0, 1, -1][dice.below(5)])
    }

    fn float(&self, now: f64, dice: &mut Dice) -> Option<Json> {
        let literal = self.pick(dice, |it| &it.floats);
        let literal = literal.and_then(|text| text.parse().ok());
        let base = literal.filter(|_| dice.one_in(2)).unwrap_or(now);
        let (factor, term) = *dice.pick(&[
            (1.0, 0.0),
            (-1.0, 0.0),
            (1.001, 0.0),
            (0.999, 0.0),
            (2.0, 0.0),
            (1.0, 1.0),
            (1.0, -1.0),
        ])?;
        Json::number(&format!("{:?}", (base * factor + term) as f32))
    }
}

impl Place {
    pub(super) fn learn(&mut self, json: &Json) {
        match json {
            Json::List(items) => {
                let differs = |it: &Json| matches!(it, Json::List(it) if it.len() != items.len());
                self.is_sequence = self.is_sequence || self.seen.iter().any(differs);
                for (index, item) in items.iter().enumerate() {
                    if self.elements.len() <= index.min(OWN_PLACES) {
                        self.elements.push(Self::default());
                    }
                    self.elements[index.min(OWN_PLACES)].learn(item);
                }
            }
            Json::Object(entries) => {
                for (key, part) in entries {
                    let index = self.fields.iter().position(|field| field.0 == *key);
                    let index = index.unwrap_or(self.fields.len());
                    if index == self.fields.len() && index < MAX_FIELDS {
                        self.fields.push((key.clone(), Self::default()));
                    }
                    if let Some((_, place)) = self.fields.get_mut(index) {
                        place.learn(part);
                    }
                }
            }
            _ => {}
        }
        if let Some(number) = integer(json) {
            (self.least, self.most) = (self.least.min(number), self.most.max(number));
        }
        if self.seen.len() < MAX_SEEN && !self.seen.contains(json) {
            self.seen.push(json.clone());
        }
    }

    pub(super) fn field(&self, key: &str) -> &Self {
        let field = self.fields.iter().find(|field| field.0 == key);
        field.map_or(&UNKNOWN, |field| &field.1)
    }

    fn element(&self, index: usize) -> &Self {
        let own = self.elements.get(index).filter(|_| !self.is_sequence);
        let shared = match self.is_sequence {
            true => self.elements.first(),
            false => self.elements.last(),
        };
        own.or(shared).unwrap_or(&UNKNOWN)
    }

    /// The number as this place could hold it, if it could. One that is beyond all that was seen
    /// here stays within 32 bits, or a `usize` would be refused on some platforms only.
    pub(super) fn fitted(&self, number: i128, dice: &mut Dice) -> Option<Json> {
        let is_seen = (self.least..=self.most).contains(&number);
        let may_fit =
            i32::try_from(number).is_ok() && (number >= 0 || self.least < 0 || dice.one_in(4));
        // The largest of an integer type, so that no larger number fits.
        let is_bound = |bits: &u32| self.most == (1 << bits) - 1;
        let is_full = [7, 8, 15, 16, 31, 32, 63, 64].iter().any(is_bound);
        (is_seen || may_fit && !is_full).then(|| Json::integer(number))
    }

    /// Adds each whole number in a value to `found`, with its place.
    pub(super) fn numbers<'a>(
        &'a self,
        json: &'a mut Json,
        found: &mut Vec<(&'a Self, &'a mut Json)>,
    ) {
        match json {
            Json::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.element(index).numbers(item, found);
                }
            }
            Json::Object(entries) => {
                for (key, part) in entries {
                    self.field(key).numbers(part, found);
                }
            }
            Json::Unsigned(_) | Json::Negative(_) => found.push((self, json)),
            _ => {}
        }
    }

    /// Changes one part of a value.
    pub(super) fn mutate(&self, json: &mut Json, words: &Dictionary, dice: &mut Dice) {
        let changed = match json {
            Json::List(items) if self.is_sequence && !dice.one_in(8 + items.len()) => {
                return self.mutate_sequence(items, words, dice);
            }
            Json::List(items) if !items.is_empty() && !dice.one_in(6) => {
                let index = dice.below(items.len());
                return self.element(index).mutate(&mut items[index], words, dice);
            }
            Json::Object(entries) if !entries.is_empty() && !dice.one_in(6) => {
                let index = dice.below(entries.len());
                let (key, part) = &mut entries[index];
                return self.field(key).mutate(part, words, dice);
            }
            _ if dice.one_in(4) => None,
            Json::List(items) if dice.one_in(4) => return self.mutate_sequence(items, words, dice),
            // A field that is left out takes its default. A lone key is more likely a variant.
            Json::Object(entries) if entries.len() > 1 && dice.one_in(2) => {
                return drop(entries.remove(dice.below(entries.len())));
            }
            Json::Bool(flag) => Some(Json::Bool(!*flag)),
            Json::Text(text) => self.other_text(text, words, dice).map(Json::Text),
            Json::Float(float) => words.float(f64::from_bits(float.f64_bits), dice),
            _ => integer(json).and_then(|now| self.other_number(now, words, dice)),
        };
        if let Some(changed) = changed.or_else(|| dice.pick(&self.seen).cloned()) {
            *json = changed;
        }
    }

    /// Makes all of a value anew, with long lists and evenly spread small numbers, as a program or a
    /// map has. Examples have neither, and changing one part at a time is too slow for a slow engine.
    pub(super) fn scramble(&self, json: &mut Json, may_grow: bool, dice: &mut Dice) {
        match json {
            Json::List(items) => {
                if self.is_sequence && may_grow {
                    let examples = &self.element(0).seen;
                    let made = (0..dice.scale(9)).filter_map(|_| dice.pick(examples).cloned());
                    *items = made.collect();
                }
                for (index, item) in items.iter_mut().enumerate() {
                    (self.element(index)).scramble(item, may_grow && !self.is_sequence, dice);
                }
            }
            Json::Object(entries) => {
                for (key, part) in entries {
                    self.field(key).scramble(part, may_grow, dice);
                }
            }
            Json::Unsigned(_) | Json::Negative(_) if self.most - self.least <= SMALL.into() => {
                let number = self.least + i128::from(dice.up_to((self.most - self.least) as u64));
                *json = Json::integer(number);
            }
            _ => {}
        }
    }

    fn mutate_sequence(&self, items: &mut Vec<Json>, words: &Dictionary, dice: &mut Dice) {
        let (place, at) = (self.element(0), dice.below(items.len()));
        let end = items.len().min(at + dice.scale(4) as usize);
        match dice.below(8) {
            0 => drop(items.drain(at..end)),
            1 => drop(items.splice(at..at, items[at..end].to_vec())),
            2..=4 => {
                let count = dice.scale(items.len().max(8).ilog2() as usize + 1);
                let made = (0..count).filter_map(|_| {
                    let mut item = dice.pick(&place.seen)?.clone();
                    place.mutate(&mut item, words, dice);
                    Some(item)
                });
                let made = Vec::from_iter(made);
                let at = dice.below(items.len() + 1);
                items.splice(at..at, made);
            }
            _ => (items[at..end].iter_mut()).for_each(|item| place.mutate(item, words, dice)),
        }
        items.truncate(MAX_ELEMENTS);
    }

    fn other_number(&self, now: i128, words: &Dictionary, dice: &mut Dice) -> Option<Json> {
        let number = match dice.below(12) {
            0..=3 => words.number(dice)? * if dice.one_in(8) { -1 } else { 1 },
            4 | 5 => now + dice.below(7) as i128 - 3,
            6 => [now * 2, now / 2, -now][dice.below(3)],
            7 => now ^ 1 << dice.below(self.most.max(1).ilog2() as usize + 1),
            8 => dice.scale(32).into(),
            _ => self.least + i128::from(dice.up_to((self.most - self.least) as u64)),
        };
        self.fitted(number, dice)
    }

    /// A word of the source, or this text with a character of another, as from `e2e4` to `e2e3`.
    fn other_text(&self, now: &str, words: &Dictionary, dice: &mut Dice) -> Option<String> {
        match dice.below(8) {
            0..=2 => words.pick(dice, |it| &it.words).cloned(),
            3 | 4 => {
                let mut letters = Vec::from_iter(now.chars());
                let at = dice.below(letters.len());
                let own = *letters.get(at)?;
                letters[at] = match dice.pick(&self.seen)? {
                    Json::Text(other) if dice.one_in(2) => other.chars().nth(at)?,
                    _ => char::from_u32(u32::from(own) ^ 1 << dice.below(3))?,
                };
                Some(String::from_iter(letters))
            }
            _ => None,
        }
    }
}

pub(super) fn integer(json: &Json) -> Option<i128> {
    match json {
        Json::Unsigned(number) => u64::try_from(*number).ok().map(i128::from),
        Json::Negative(number) => i64::try_from(*number).ok().map(i128::from),
        _ => None,
    }
}

/// The size of the largest whole number in a value.
pub fn magnitude(json: &Json) -> u64 {
    let largest = match json {
        Json::List(items) => items.iter().map(magnitude).max(),
        Json::Object(entries) => entries.iter().map(|entry| magnitude(&entry.1)).max(),
        _ => integer(json).map(|number| number.unsigned_abs() as u64),
    };
    largest.unwrap_or(0)
}

/// How many values a value is made of.
pub fn size(json: &Json) -> u64 {
    1 + match json {
        Json::List(items) => items.iter().map(size).sum(),
        Json::Object(entries) => entries.iter().map(|entry| 1 + size(&entry.1)).sum(),
        _ => 0,
    }
}

/// The names in a value near its top, which tell its variant however the enum is tagged.
pub fn kind(json: &Json) -> String {
    fn name(json: &Json) -> &str {
        match json {
            Json::Text(name) => name,
            Json::Object(entries) if entries.len() == 1 => &entries[0].0,
            _ => "",
        }
    }
    match json {
        Json::Object(entries) if entries.len() > 1 => {
            entries.iter().map(|entry| name(&entry.1)).collect()
        }
        _ => name(json).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_examples_scramble_into_long_lists_of_all_bytes() {
        let list =
            |numbers: &[i128]| Json::List(numbers.iter().map(|it| Json::integer(*it)).collect());
        let (mut place, mut dice) = (Place::default(), Dice::new(1));
        [list(&[0]), list(&[255, 1])]
            .iter()
            .for_each(|it| place.learn(it));
        let mut seen = std::collections::BTreeSet::new();
        for _ in 0..100 {
            let mut program = list(&[0]);
            place.scramble(&mut program, true, &mut dice);
            let Json::List(bytes) = program else {
                unreachable!()
            };
            seen.extend(bytes.iter().filter_map(integer));
        }
        assert_eq!(seen, (0..=255).collect());
    }
}

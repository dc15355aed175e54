//! What setups and inputs look like, learned from examples: the scenarios, the strategies, and
//! values that the adapter made up from its types.

use std::collections::{BTreeMap, BTreeSet};

use driftless::json::Json;
use driftless::protocol::Samples;
use fastrand::Rng;

use super::literals::Literals;

/// Limits that keep memory flat, however long a recording is.
const MAX_OF_A_KIND: usize = 1024;
const MAX_PLACES: usize = 4096;
const MAX_AT_A_PLACE: usize = 64;

#[derive(Default)]
pub(super) struct Values {
    /// Each source of examples is as likely as the next, however many it has.
    pub(super) sources: Vec<Examples>,
    places: BTreeMap<String, Place>,
    pub(super) literals: Literals,
    /// Those of the code that has changed.
    pub(super) changed_literals: Literals,
}

#[derive(Default)]
pub(super) struct Examples {
    pub(super) setups: Vec<Option<Json>>,
    /// By variant, so that a rare one is as likely as a common one.
    pub(super) inputs: Vec<Vec<Json>>,
}

/// What has been seen at one path into a value.
#[derive(Default)]
struct Place {
    seen: Vec<Json>,
    least: i128,
    most: i128,
}

impl Values {
    pub(super) fn learn<'a>(
        &mut self,
        setups: impl Iterator<Item = Option<&'a Json>>,
        inputs: impl Iterator<Item = &'a Json>,
    ) {
        let mut examples = Examples::default();
        let (mut kinds, mut texts) = (BTreeMap::<String, Vec<Json>>::new(), BTreeSet::new());
        for setup in setups
            .filter(|setup| texts.insert(setup.map(Json::to_string)))
            .take(MAX_OF_A_KIND)
        {
            if let Some(json) = setup {
                self.note("setup".into(), json);
            }
            examples.setups.push(setup.cloned());
        }
        texts.clear();
        for input in inputs {
            let is_full = kinds.len() >= MAX_OF_A_KIND;
            let kind = kinds
                .entry(if is_full { String::new() } else { kind(input) })
                .or_default();
            if kind.len() < MAX_OF_A_KIND && texts.insert(Some(input.to_string())) {
                self.note("input".into(), input);
                kind.push(input.clone());
            }
        }
        examples.inputs = kinds
            .into_values()
            .filter(|kind| !kind.is_empty())
            .collect();
        if !examples.setups.is_empty() || !examples.inputs.is_empty() {
            self.sources.push(examples);
        }
    }

    pub(super) fn learn_samples(&mut self, samples: &Samples) {
        self.learn(samples.setups.iter().map(Some), samples.inputs.iter());
    }

    fn note(&mut self, path: String, json: &Json) {
        if self.places.len() >= MAX_PLACES && !self.places.contains_key(&path) {
            return;
        }
        for (step, part) in parts(json) {
            self.note(format!("{path}/{step}"), part);
        }
        let place = self.places.entry(path).or_default();
        if let Some(number) = integer(json) {
            (place.least, place.most) = (place.least.min(number), place.most.max(number));
        }
        if place.seen.len() < MAX_AT_A_PLACE && !place.seen.contains(json) {
            place.seen.push(json.clone());
        }
    }

    /// One source's examples: those of the one asked for if it has any.
    pub(super) fn examples<T>(
        &self,
        source: Option<usize>,
        rng: &mut Rng,
        list: fn(&Examples) -> &Vec<T>,
    ) -> Option<&[T]> {
        let start = source.or_else(|| rng.choice(0..self.sources.len()))?;
        let from_there = self
            .sources
            .iter()
            .cycle()
            .skip(start)
            .take(self.sources.len());
        from_there.map(|it| &list(it)[..]).find(|it| !it.is_empty())
    }

    fn dictionary<T>(&self, rng: &mut Rng, list: fn(&Literals) -> &Vec<T>) -> Option<&T> {
        let (all, changed) = (list(&self.literals), list(&self.changed_literals));
        rng.choice(changed)
            .filter(|_| rng.bool())
            .or_else(|| rng.choice(all))
    }

    /// A number from the source, or one beside it.
    pub(super) fn literal(&self, rng: &mut Rng) -> Option<i128> {
        let number = *self.dictionary(rng, |it| &it.integers)?;
        Some(i128::from(number) + [0, 0, 0, 1, -1][rng.usize(..5)])
    }

    /// The number as the place could hold it, if it could. One that is beyond all that was seen
    /// there stays within 32 bits, or a `usize` would be refused on some platforms only.
    pub(super) fn fitted(&self, path: &str, number: i128, rng: &mut Rng) -> Option<Json> {
        let place = self.places.get(path)?;
        let is_seen = (place.least..=place.most).contains(&number);
        let may_fit =
            i32::try_from(number).is_ok() && (number >= 0 || place.least < 0 || rng.u8(..4) == 0);
        (is_seen || may_fit && !is_type_bound(place.most)).then(|| Json::integer(number))
    }

    /// Changes one part of a value, which is at `path`.
    pub(super) fn mutate(&self, path: &str, json: &mut Json, rng: &mut Rng) {
        let count = parts(json).len();
        if count > 0 && rng.u8(..6) != 0 {
            let (step, part) = parts_mut(json).swap_remove(rng.usize(..count));
            return self.mutate(&format!("{path}/{step}"), part, rng);
        }
        let changed = match &mut *json {
            _ if rng.u8(..4) == 0 => None,
            Json::Bool(flag) => Some(Json::Bool(!*flag)),
            Json::Text(_) => self
                .dictionary(rng, |it| &it.words)
                .cloned()
                .map(Json::Text),
            Json::Float(float) => self.float(f64::from_bits(float.f64_bits), rng),
            Json::List(items) if !items.is_empty() => {
                let index = rng.usize(..items.len());
                return if rng.bool() {
                    drop(items.remove(index))
                } else {
                    items.push(items[index].clone())
                };
            }
            // A field that is left out takes its default. A lone key is more likely a variant.
            Json::Object(entries) if entries.len() > 1 => {
                return drop(entries.remove(rng.usize(..entries.len())));
            }
            other => integer(other).and_then(|now| {
                let number = match rng.u8(..8) {
                    0..4 => self.literal(rng)? * if rng.u8(..8) == 0 { -1 } else { 1 },
                    4 | 5 => now + i128::from(rng.i8(-3..=3)),
                    6 => [now * 2, now / 2, -now][rng.usize(..3)],
                    _ => i128::from(rng.u64(..) >> rng.u32(32..64)),
                };
                self.fitted(path, number, rng)
            }),
        };
        let seen = || rng.choice(&self.places.get(path)?.seen).cloned();
        if let Some(changed) = changed.or_else(seen) {
            *json = changed;
        }
    }

    fn float(&self, now: f64, rng: &mut Rng) -> Option<Json> {
        let literal = self
            .dictionary(rng, |it| &it.floats)
            .and_then(|text| text.parse().ok());
        let base = literal.filter(|_| rng.bool()).unwrap_or(now);
        let nudged = [
            base,
            -base,
            base * 1.001,
            base * 0.999,
            base * 2.0,
            base + 1.0,
            base - 1.0,
        ][rng.usize(..7)];
        Json::number(&format!("{:?}", nudged as f32))
    }
}

/// Whether it has no number too large to be safe as a count of anything.
pub(super) fn is_small(json: &Json) -> bool {
    match json {
        Json::List(items) => items.iter().all(is_small),
        Json::Object(entries) => entries.iter().all(|entry| is_small(&entry.1)),
        _ => integer(json).is_none_or(|number| number.abs() <= 256),
    }
}

/// Whether the largest number seen is the largest of an integer type, so that no larger one fits.
fn is_type_bound(most: i128) -> bool {
    [7, 8, 15, 16, 31, 32, 63, 64]
        .iter()
        .any(|bits| most == (1 << bits) - 1)
}

pub(super) fn integer(json: &Json) -> Option<i128> {
    match json {
        Json::Unsigned(number) => u64::try_from(*number).ok().map(i128::from),
        Json::Negative(number) => i64::try_from(*number).ok().map(i128::from),
        _ => None,
    }
}

/// The names in a value near its top, which tell its variant however the enum is tagged.
pub(super) fn kind(json: &Json) -> String {
    let name = |json: &Json| match json {
        Json::Text(name) => name.clone(),
        Json::Object(entries) if entries.len() == 1 => entries[0].0.clone(),
        _ => String::new(),
    };
    match json {
        Json::Object(entries) if entries.len() > 1 => {
            entries.iter().map(|entry| name(&entry.1)).collect()
        }
        _ => name(json),
    }
}

/// Elements past the first few share a step, since only in a tuple do they differ in type.
fn step(index: usize) -> String {
    index.min(4).to_string()
}

fn parts(json: &Json) -> Vec<(String, &Json)> {
    match json {
        Json::List(items) => (0..).map(step).zip(items).collect(),
        Json::Object(entries) => entries
            .iter()
            .map(|(key, part)| (key.clone(), part))
            .collect(),
        _ => Vec::new(),
    }
}

fn parts_mut(json: &mut Json) -> Vec<(String, &mut Json)> {
    match json {
        Json::List(items) => (0..).map(step).zip(items).collect(),
        Json::Object(entries) => entries
            .iter_mut()
            .map(|(key, part)| (key.clone(), part))
            .collect(),
        _ => Vec::new(),
    }
}

/// Adds each whole number in a value to `found`, with its path.
pub(super) fn numbers<'a>(
    path: String,
    json: &'a mut Json,
    found: &mut Vec<(String, &'a mut Json)>,
) {
    if integer(json).is_some() {
        return found.push((path, json));
    }
    for (step, part) in parts_mut(json) {
        numbers(format!("{path}/{step}"), part, found);
    }
}

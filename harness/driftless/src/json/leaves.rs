//! Random numbers, strings and flags for made-up values. Most are small, and some are extreme.

use super::Json;

/// The library must not bring a generator crate into the engine's build.
pub struct Dice {
    seed: u64,
    count: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, count: 0 }
    }

    pub(crate) fn next(&mut self) -> u64 {
        self.count += 1;
        xxhash_rust::xxh3::xxh3_64_with_seed(&self.count.to_le_bytes(), self.seed)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound.max(1) as u64) as usize
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    /// From 0 to `most`.
    #[cfg(any(feature = "coverage", feature = "internals"))]
    pub fn up_to(&mut self, most: u64) -> u64 {
        self.next() % most.saturating_add(1)
    }

    /// From 1 to two to the power of `bits`, with each order of magnitude as likely as the next.
    #[cfg(any(feature = "coverage", feature = "internals"))]
    pub fn scale(&mut self, bits: usize) -> u64 {
        let most = (1 << self.below(bits + 1)) - 1;
        1 + self.up_to(most)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}

/// A value for what serde's visitors of the primitive types say that they expect.
pub fn of_kind(expected: &str, dice: &mut Dice) -> Option<Json> {
    const FLOATS: [&str; 10] = [
        "0.0", "1.0", "-1.0", "0.5", "0.1", "2.5", "-0.0", "100.0", "1e-6", "1e9",
    ];
    let kind = expected.trim_start_matches("a nonzero ");
    match kind {
        "a boolean" => Some(Json::Bool(dice.one_in(2))),
        "a string" => Some(Json::Text(word(dice))),
        "a character" => Some(Json::Text(char::from(b' ' + dice.below(95) as u8).into())),
        "f32" | "f64" if dice.one_in(2) => Json::number(dice.pick(&FLOATS)?),
        "f32" | "f64" => Json::number(&format!(
            "{}.{}",
            dice.below(40) as i32 - 10,
            dice.below(100)
        )),
        _ if kind.starts_with("unit") => Some(Json::Null),
        // A larger one would be refused on a 32-bit target alone, which is no drift.
        "usize" | "isize" => Some(integer(kind == "isize", 32, dice)),
        _ => {
            let bits = kind.strip_prefix(['u', 'i'])?.parse::<u32>().ok()?;
            Some(integer(kind.starts_with('i'), bits.clamp(8, 64), dice))
        }
    }
}

/// For a type that does not say what it expects.
pub(super) fn any(dice: &mut Dice) -> Json {
    let kind = ["a boolean", "a string", "u8", "i8", "f32", "unit"][dice.below(6)];
    of_kind(kind, dice).unwrap_or(Json::Null)
}

pub(super) fn word(dice: &mut Dice) -> String {
    ["", "a", "b", "word", "Two Words", "\u{e9}"][dice.below(6)].to_owned()
}

fn integer(is_signed: bool, bits: u32, dice: &mut Dice) -> Json {
    let most = (1_i128 << (bits - u32::from(is_signed))) - 1;
    let least = if is_signed { -most - 1 } else { 0 };
    let size = match dice.below(16) {
        0 => return Json::integer(least),
        1 => return Json::integer(most),
        2 => (1 << dice.below(bits as usize)) - dice.below(2) as i128,
        3..=5 => dice.below(101) as i128,
        _ => dice.below(9) as i128,
    };
    let sign = if is_signed && dice.one_in(3) { -1 } else { 1 };
    Json::integer((sign * size).clamp(least, most))
}

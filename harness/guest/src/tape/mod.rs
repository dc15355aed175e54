//! The tape, in which every value crosses the interface. The header has its format.

mod graph;
mod read;
#[cfg(test)]
mod tests;

use driftless::json::{Json, Step};
use driftless::state::State;
use driftless::{Error, Result};

pub use read::state;

const TAG: u32 = 0xfff9_0000;
pub const NULL: u32 = 0;
const UNDEFINED: u32 = 1;
const BOOL: u32 = 2;
const SIGNED: u32 = 3;
const UNSIGNED: u32 = 4;
const FLOAT: u32 = 5;
const DOUBLE: u32 = 6;
const UTF8: u32 = 7;
const UTF16: u32 = 8;
const BYTES: u32 = 9;
const LIST: u32 = 10;
const SET: u32 = 11;
const MAP: u32 = 12;
pub const RECORD: u32 = 13;
const VARIANT: u32 = 15;
const GRAPH: u32 = 16;
const LINK: u32 = 17;
const NONE: u32 = 24;
const UNORDERED_LIST: u32 = 25;
const UNORDERED_MAP: u32 = 26;
const PACKED: u32 = 32;

pub(crate) const UNDEFINED_TAPE: [u8; 8] = tag(UNDEFINED, 0);

pub const fn tag(kind: u32, n: usize) -> [u8; 8] {
    (((TAG + kind) as u64) << 32 | n as u32 as u64).to_le_bytes()
}

pub fn digest(tape: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(tape)
}

pub fn write(value: &Json) -> Vec<u8> {
    let mut tape = Vec::new();
    put(value, &mut tape);
    tape
}

pub(crate) fn write_list<'a>(
    items: impl IntoIterator<Item = &'a Json, IntoIter: ExactSizeIterator>,
) -> Vec<u8> {
    let items = items.into_iter();
    let mut tape = tag(LIST, items.len()).to_vec();
    items.for_each(|item| put(item, &mut tape));
    tape
}

fn put(value: &Json, tape: &mut Vec<u8>) {
    let double = |wide: f64, narrow: f32| {
        [tag(DOUBLE, narrow.to_bits() as usize), wide.to_le_bytes()].concat()
    };
    match value {
        Json::Null => tape.extend(tag(NULL, 0)),
        Json::Bool(value) => tape.extend(tag(BOOL, usize::from(*value))),
        Json::Unsigned(value) => tape.extend(match u64::try_from(*value) {
            Ok(value) => [tag(UNSIGNED, 0), value.to_le_bytes()].concat(),
            Err(_) => double(*value as f64, *value as f32),
        }),
        Json::Negative(value) => tape.extend(match i64::try_from(*value) {
            Ok(value) => [tag(SIGNED, 0), value.to_le_bytes()].concat(),
            Err(_) => double(*value as f64, *value as f32),
        }),
        Json::Float(it) => tape.extend(double(
            f64::from_bits(it.f64_bits),
            f32::from_bits(it.f32_bits),
        )),
        Json::Text(text) => put_text(text, tape),
        Json::List(items) => tape.extend(write_list(items)),
        Json::Object(entries) => {
            tape.extend(tag(RECORD, entries.len()));
            for (name, value) in entries {
                put_text(name, tape);
                put(value, tape);
            }
        }
    }
}

fn put_text(text: &str, tape: &mut Vec<u8>) {
    tape.extend(tag(UTF8, text.len()));
    tape.extend(text.as_bytes());
    tape.resize(tape.len().next_multiple_of(8), 0);
}

/// Reads a message of the engine's.
pub fn json(tape: &[u8]) -> Result<Json> {
    to_json(state(tape)?)
}

pub(crate) fn field<'a>(record: &'a Json, key: &str) -> Option<&'a Json> {
    record.get(&Step::Key(key.to_owned()))
}

pub(crate) fn text(record: &Json, key: &str) -> Option<String> {
    match field(record, key)? {
        Json::Text(text) => Some(text.clone()),
        _ => None,
    }
}

pub(crate) fn number(record: &Json, key: &str) -> Option<u32> {
    match field(record, key)? {
        Json::Unsigned(number) => u32::try_from(*number).ok(),
        _ => None,
    }
}

fn to_json(state: State) -> Result<Json> {
    Ok(match state {
        State::Bool(value) => Json::Bool(value),
        State::Unsigned(_, value) => Json::Unsigned(value),
        State::Signed(_, value) => Json::integer(value),
        State::F64(bits) => Json::number(&f64::from_bits(bits).to_string()).unwrap_or(Json::Null),
        State::Text(text) => Json::Text(text),
        State::Variant(..) => Json::Null,
        State::Seq(_, items) => Json::List(items.into_iter().map(to_json).collect::<Result<_>>()?),
        State::Struct(fields) => {
            let fields = fields.into_iter();
            let fields = fields.map(|(name, value)| Ok((name.into_owned(), to_json(value)?)));
            Json::object(fields.collect::<Result<_>>()?)
        }
        _ => return Err(Error::msg("it holds what JSON cannot")),
    })
}

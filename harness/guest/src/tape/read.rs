//! From a tape to the tree in which fields are compared. Tapes that differ give trees that differ.

use driftless::state::{Name, Order, State, Width, MAX_DEPTH};
use driftless::{Error, Result};

use super::graph::{self, link};
use super::{
    BOOL, BYTES, DOUBLE, FLOAT, GRAPH, LINK, LIST, MAP, NONE, NULL, PACKED, RECORD, SET, SIGNED,
    TAG, UNDEFINED, UNORDERED_LIST, UNORDERED_MAP, UNSIGNED, UTF16, UTF8, VARIANT,
};

pub fn state(tape: &[u8]) -> Result<State> {
    let mut reader = Reader(tape);
    let state = reader.value(0)?;
    match reader.0 {
        [] => Ok(state),
        _ => Err(Error::msg("the tape goes on after its value")),
    }
}

struct Reader<'a>(&'a [u8]);

fn word(name: &'static str) -> State {
    State::Variant(name.into(), Box::new(State::UnitStruct))
}

impl<'a> Reader<'a> {
    /// So many items of this size, without their padding.
    fn bytes(&mut self, count: u32, size: usize) -> Result<&'a [u8]> {
        let length = u64::from(count) * size as u64;
        let padded = usize::try_from(length.next_multiple_of(8)).ok();
        let split = padded.and_then(|it| self.0.split_at_checked(it));
        let (bytes, rest) = split.ok_or_else(|| Error::msg("the tape ends early"))?;
        self.0 = rest;
        Ok(&bytes[..length as usize])
    }

    fn word(&mut self) -> Result<u64> {
        self.bytes(1, 8).map(little_endian)
    }

    fn each<T>(&mut self, n: u32, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..n).map(|_| read(self)).collect()
    }

    fn name(&mut self, depth: usize) -> Result<Name> {
        match self.value(depth)? {
            State::Text(name) => Ok(name.into()),
            _ => Err(Error::msg("a name is no text")),
        }
    }

    fn value(&mut self, depth: usize) -> Result<State> {
        if depth > MAX_DEPTH {
            let message = format!("it nests deeper than the limit of {MAX_DEPTH} levels");
            return Err(Error::msg(message));
        }
        let first = self.word()?;
        let (kind, n) = (((first >> 32) as u32).wrapping_sub(TAG), first as u32);
        let inner = |reader: &mut Self| reader.value(depth + 1);
        Ok(match kind {
            0x1_0000.. => State::F64(first),
            NULL => word("null"),
            UNDEFINED => word("undefined"),
            NONE => State::None,
            BOOL => State::Bool(n != 0),
            SIGNED => State::Signed(Width::W64, (self.word()? as i64).into()),
            UNSIGNED => State::Unsigned(Width::W64, self.word()?.into()),
            FLOAT => State::F32(n),
            DOUBLE => State::F64(self.word()?),
            UTF8 => {
                let bytes = self.bytes(n, 1)?.to_vec();
                String::from_utf8(bytes)
                    .map_or_else(|it| State::Bytes(it.into_bytes()), State::Text)
            }
            UTF16 => State::Text(utf16(self.bytes(n, 2)?)),
            BYTES => State::Bytes(self.bytes(n, 1)?.to_vec()),
            LIST => State::Seq(Order::Counts, self.each(n, inner)?),
            // Paths pass through these wrappers, which only keep the kinds apart.
            SET => State::Newtype(Box::new(State::Seq(Order::Counts, self.each(n, inner)?))),
            PACKED.. => State::Some(Box::new(self.packed(kind - PACKED, n)?)),
            MAP => State::Map(
                Order::Counts,
                self.each(n, |it| Ok((inner(it)?, inner(it)?)))?,
            ),
            UNORDERED_LIST => State::Seq(Order::Ignored, sorted(self.each(n, inner)?)),
            UNORDERED_MAP => {
                let entries = self.each(n, |it| Ok((inner(it)?, inner(it)?)))?;
                State::Map(Order::Ignored, sorted(entries))
            }
            RECORD => State::Struct(self.each(n, |it| Ok((it.name(depth + 1)?, inner(it)?)))?),
            VARIANT => {
                let name = self.name(depth + 1)?;
                let payload = match n {
                    0 => State::UnitStruct,
                    _ => State::Newtype(Box::new(self.value(depth + 2)?)),
                };
                State::Variant(name, Box::new(payload))
            }
            GRAPH if depth == 0 => graph::unfold(self.each(n, inner)?)?,
            LINK => link(n),
            _ => return Err(Error::msg(format!("kind {kind} has no place here"))),
        })
    }

    fn packed(&mut self, number: u32, n: u32) -> Result<State> {
        let width = match number {
            0 | 1 => Width::W8,
            2 | 3 => Width::W16,
            4 | 5 | 8 => Width::W32,
            6 | 7 | 9 => Width::W64,
            _ => {
                return Err(Error::msg(format!(
                    "no packed numbers are of kind {number}"
                )))
            }
        };
        let (size, spare) = (width.bits() as usize / 8, 64 - width.bits());
        let items = self.bytes(n, size)?.chunks(size).map(little_endian);
        let item = |bits: u64| match number {
            8 => State::F32(bits as u32),
            9 => State::F64(bits),
            0 | 2 | 4 | 6 => State::Signed(width, (((bits << spare) as i64) >> spare).into()),
            _ => State::Unsigned(width, bits.into()),
        };
        Ok(State::Seq(Order::Counts, items.map(item).collect()))
    }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}

fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Half of a surrogate pair is no character, so it is spelled out after a replacement character.
fn utf16(bytes: &[u8]) -> String {
    let mut text = String::new();
    for unit in char::decode_utf16(bytes.chunks(2).map(|it| little_endian(it) as u16)) {
        match unit {
            Ok('\u{fffd}') => text += "\u{fffd}fffd",
            Ok(character) => text.push(character),
            Err(half) => text += &format!("\u{fffd}{:x}", half.unpaired_surrogate()),
        }
    }
    text
}

//! Reading an input back from its shape and its values, which are not trusted.

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor};

use super::shape::token;
use super::varint;
use crate::json::Misfit;

/// As in a scenario file.
const MAX_DEPTH: usize = 64;

type Outcome<T> = Result<T, Misfit>;

pub(super) fn read<T: DeserializeOwned>((shape, values): (&[u8], &[u8])) -> Outcome<T> {
    let mut reader = Reader {
        shape,
        values,
        depth: 0,
    };
    let value = T::deserialize(&mut reader)?;
    (reader.shape.is_empty() && reader.values.is_empty())
        .then_some(value)
        .ok_or_else(malformed)
}

fn malformed() -> Misfit {
    Misfit::custom("its bytes are malformed")
}

struct Reader<'a> {
    shape: &'a [u8],
    values: &'a [u8],
    depth: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn skips(&mut self, token: u8) -> bool {
        let rest = self.shape.strip_prefix(&[token]);
        self.shape = rest.unwrap_or(self.shape);
        rest.is_some()
    }

    fn array<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        let (array, rest) = self.values.split_first_chunk().ok_or_else(malformed)?;
        self.values = rest;
        Ok(*array)
    }

    fn bytes(&mut self) -> Outcome<&'a [u8]> {
        let length = varint::take(&mut self.shape);
        length
            .and_then(|it| varint::take_bytes(&mut self.values, it))
            .ok_or_else(malformed)
    }

    /// Not generic, so that it is compiled once for all of an input's types.
    fn part(&mut self) -> Outcome<Part<'a>> {
        let (&first, rest) = self.shape.split_first().ok_or_else(malformed)?;
        self.shape = rest;
        Ok(match first {
            token::NULL => Part::Null,
            token::BOOL => Part::Bool(self.array::<1>()? != [0]),
            token::UNSIGNED..token::SIGNED => {
                Part::unsigned(self.integer(first - token::UNSIGNED)?)
            }
            token::SIGNED..token::F32 => {
                let spare_bits = 128 - (8 << (first - token::SIGNED));
                let bits = self.integer(first - token::SIGNED)?;
                Part::signed((bits << spare_bits) as i128 >> spare_bits)
            }
            // No recorder writes a NaN, so a server need not expect one.
            token::F32 => match f32::from_le_bytes(self.array()?) {
                value if value.is_finite() => Part::F32(value),
                _ => return Err(malformed()),
            },
            token::F64 => match f64::from_le_bytes(self.array()?) {
                value if value.is_finite() => Part::F64(value),
                _ => return Err(malformed()),
            },
            token::TEXT => Part::Text(text(self.bytes()?)?),
            token::BYTES => Part::Bytes(self.bytes()?),
            token::NAME => Part::Text(text(
                varint::take_sized(&mut self.shape).ok_or_else(malformed)?,
            )?),
            token::LIST => Part::List,
            token::MAP => Part::Map,
            _ => return Err(malformed()),
        })
    }

    /// One of `1 << size` bytes.
    fn integer(&mut self, size: u8) -> Outcome<u128> {
        let bytes = varint::take_bytes(&mut self.values, 1 << size).ok_or_else(malformed)?;
        let append = |bits: u128, &byte| bits << 8 | u128::from(byte);
        Ok(bytes.iter().rev().fold(0, append))
    }

    /// Reads what lies before the next `END`, and that.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.enter()?;
        let value = read(self)?;
        self.leave().map(|()| value)
    }

    fn enter(&mut self) -> Outcome<()> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(Misfit::custom(format!(
                "it nests deeper than the limit of {MAX_DEPTH}"
            ))),
            false => Ok(()),
        }
    }

    fn leave(&mut self) -> Outcome<()> {
        self.depth -= 1;
        match self.skips(token::END) {
            true => Ok(()),
            false => Err(Misfit::custom("it has more parts than its type")),
        }
    }
}

/// A value, or the start of one. Integers are widened, as those of a scenario file are.
enum Part<'a> {
    Null,
    Bool(bool),
    U64(u64),
    U128(u128),
    I64(i64),
    I128(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List,
    Map,
}

impl Part<'_> {
    fn unsigned(value: u128) -> Self {
        value.try_into().map_or(Self::U128(value), Self::U64)
    }

    fn signed(value: i128) -> Self {
        value.try_into().map_or(Self::I128(value), Self::I64)
    }
}

fn text(bytes: &[u8]) -> Outcome<&str> {
    std::str::from_utf8(bytes).map_err(|_| malformed())
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.part()? {
            Part::Null => visitor.visit_unit(),
            Part::Bool(value) => visitor.visit_bool(value),
            Part::U64(value) => visitor.visit_u64(value),
            Part::U128(value) => visitor.visit_u128(value),
            Part::I64(value) => visitor.visit_i64(value),
            Part::I128(value) => visitor.visit_i128(value),
            Part::F32(value) => visitor.visit_f32(value),
            Part::F64(value) => visitor.visit_f64(value),
            Part::Text(text) => visitor.visit_borrowed_str(text),
            Part::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Part::List => self.nested(|reader| visitor.visit_seq(reader)),
            Part::Map => self.nested(|reader| visitor.visit_map(reader)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.skips(token::NULL) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        if self.skips(token::MAP) {
            return self.nested(|reader| {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(reader))
            });
        }
        visitor.visit_enum(de::value::BorrowedStrDeserializer::new(
            de::Deserialize::deserialize(self)?,
        ))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Outcome<V::Value> {
        Err(Misfit::custom("it has a field that its type lacks"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier
    }
}

impl<'de> de::SeqAccess<'de> for Reader<'de> {
    type Error = Misfit;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        (self.shape.first() != Some(&token::END))
            .then(|| seed.deserialize(self))
            .transpose()
    }
}

impl<'de> de::MapAccess<'de> for Reader<'de> {
    type Error = Misfit;

    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<T::Value> {
        seed.deserialize(self)
    }
}

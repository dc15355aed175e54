//! An input as a *shape* and its *values*. The shape has the names and the kinds, as JSON would show
//! them, and repeats from tick to tick. The values are the numbers and texts, side by side.

use std::fmt::Display;

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::varint;
use crate::error::SerializeError;
use crate::state::{Hint, Order};

/// The tokens of a shape. Sessions store them, so none ever changes.
pub(super) mod token {
    pub(in crate::session) const NULL: u8 = 0;
    pub(in crate::session) const BOOL: u8 = 1;
    /// The next four are for 16, 32, 64 and 128 bits.
    pub(in crate::session) const UNSIGNED: u8 = 2;
    pub(in crate::session) const SIGNED: u8 = 7;
    pub(in crate::session) const F32: u8 = 12;
    pub(in crate::session) const F64: u8 = 13;
    /// These two are followed by their length.
    pub(in crate::session) const TEXT: u8 = 14;
    pub(in crate::session) const BYTES: u8 = 15;
    /// Of a field or a variant. It is followed by its length and its text.
    pub(in crate::session) const NAME: u8 = 16;
    pub(in crate::session) const LIST: u8 = 17;
    pub(in crate::session) const MAP: u8 = 18;
    pub(in crate::session) const END: u8 = 19;
}

type Outcome<T = ()> = Result<T, SerializeError>;

/// The inputs of one tick.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shaped {
    shapes: Vec<u8>,
    values: Vec<u8>,
    /// Where each input ends in those two.
    ends: Vec<(usize, usize)>,
}

impl Shaped {
    /// Returns the input's shape.
    #[inline]
    pub(super) fn push(&mut self, input: &impl Serialize) -> crate::Result<&[u8]> {
        let start = self.shapes.len();
        input.serialize(&mut *self)?;
        self.ends.push((self.shapes.len(), self.values.len()));
        Ok(&self.shapes[start..])
    }

    pub(super) fn clear(&mut self) {
        self.shapes.clear();
        self.values.clear();
        self.ends.clear();
    }

    pub(super) fn bytes(&self) -> usize {
        self.shapes.len() + self.values.len()
    }

    /// The shape and the values of each.
    pub(super) fn inputs(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        let mut start = (0, 0);
        self.ends.iter().map(move |&end| {
            let start = std::mem::replace(&mut start, end);
            (&self.shapes[start.0..end.0], &self.values[start.1..end.1])
        })
    }

    #[inline(always)]
    fn scalar(&mut self, token: u8, bytes: &[u8]) -> Outcome {
        self.shapes.push(token);
        self.values.extend_from_slice(bytes);
        Ok(())
    }

    fn sized(&mut self, token: u8, bytes: &[u8]) -> Outcome {
        self.scalar(token, bytes)?;
        varint::put(&mut self.shapes, bytes.len() as u64);
        Ok(())
    }

    #[inline(always)]
    fn name(&mut self, name: &str) {
        match u8::try_from(name.len()) {
            // A constant for nearly every name, which is worth not calling for.
            Ok(length @ ..0x80) => self.shapes.extend([token::NAME, length]),
            _ => {
                self.shapes.push(token::NAME);
                varint::put(&mut self.shapes, name.len() as u64);
            }
        }
        self.shapes.extend_from_slice(name.as_bytes());
    }

    #[inline(always)]
    fn open(&mut self, variant: Option<&str>, token: u8) -> Outcome<Parts<'_>> {
        if let Some(variant) = variant {
            self.shapes.push(token::MAP);
            self.name(variant);
        }
        self.shapes.push(token);
        Ok(Parts {
            shaped: self,
            is_variant: variant.is_some(),
        })
    }
}

#[cold]
fn no_json(what: impl Display) -> Outcome {
    Err(SerializeError::custom(format_args!(
        "JSON cannot hold {what}"
    )))
}

macro_rules! integers {
    ($($method:ident: $number:ty => $first:ident,)+) => {$(
        #[inline(always)]
        fn $method(self, value: $number) -> Outcome {
            self.scalar(token::$first + size_of::<$number>().ilog2() as u8, &value.to_le_bytes())
        }
    )+};
}

impl<'a> Serializer for &'a mut Shaped {
    type Ok = ();
    type Error = SerializeError;
    type SerializeSeq = Parts<'a>;
    type SerializeTuple = Parts<'a>;
    type SerializeTupleStruct = Parts<'a>;
    type SerializeTupleVariant = Parts<'a>;
    type SerializeMap = Parts<'a>;
    type SerializeStruct = Parts<'a>;
    type SerializeStructVariant = Parts<'a>;

    integers! {
        serialize_u8: u8 => UNSIGNED,
        serialize_u16: u16 => UNSIGNED,
        serialize_u32: u32 => UNSIGNED,
        serialize_u64: u64 => UNSIGNED,
        serialize_u128: u128 => UNSIGNED,
        serialize_i8: i8 => SIGNED,
        serialize_i16: i16 => SIGNED,
        serialize_i32: i32 => SIGNED,
        serialize_i64: i64 => SIGNED,
        serialize_i128: i128 => SIGNED,
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Outcome {
        self.scalar(token::BOOL, &[value.into()])
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Outcome {
        if value.is_finite() {
            self.scalar(token::F32, &value.to_le_bytes())
        } else {
            no_json(value)
        }
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Outcome {
        if value.is_finite() {
            self.scalar(token::F64, &value.to_le_bytes())
        } else {
            no_json(value)
        }
    }

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Outcome {
        self.sized(token::TEXT, value.as_bytes())
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Outcome {
        self.serialize_str(&value.to_string())
    }

    fn serialize_bytes(self, value: &[u8]) -> Outcome {
        self.sized(token::BYTES, value)
    }

    #[inline]
    fn serialize_none(self) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        let start = self.shapes.len();
        value.serialize(&mut *self)?;
        if self.shapes[start..] == [token::NULL] {
            no_json("`Some` of nothing, which reads back as another value")
        } else {
            Ok(())
        }
    }

    #[inline]
    fn serialize_unit(self) -> Outcome {
        self.scalar(token::NULL, &[])
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome {
        self.name(variant);
        Ok(())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Outcome {
        let mut map = self.open(None, token::MAP)?;
        ser::SerializeStruct::serialize_field(&mut map, variant, value)?;
        map.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Parts<'a>> {
        self.open(None, token::LIST)
    }

    fn collect_seq<I: IntoIterator>(self, items: I) -> Outcome
    where
        I::Item: Serialize,
    {
        let list = self.open(None, token::LIST)?;
        if Hint::of::<I>().collected::<I>() == Order::Counts {
            items
                .into_iter()
                .try_for_each(|item| item.serialize(&mut *list.shaped))?;
            return list.close();
        }
        // Two players must record a hash set alike.
        let alone = |item: I::Item| {
            let mut alone = Shaped::default();
            item.serialize(&mut alone).map(|()| alone)
        };
        let mut items = items.into_iter().map(alone).collect::<Outcome<Vec<_>>>()?;
        items.sort_unstable();
        for item in items {
            list.shaped.shapes.extend(item.shapes);
            list.shaped.values.extend(item.values);
        }
        list.close()
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Outcome<Parts<'a>> {
        self.open(None, token::LIST)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Outcome<Parts<'a>> {
        self.open(None, token::LIST)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Parts<'a>> {
        self.open(Some(variant), token::LIST)
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<Parts<'a>> {
        self.open(None, token::MAP)
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Outcome<Parts<'a>> {
        self.open(None, token::MAP)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Parts<'a>> {
        self.open(Some(variant), token::MAP)
    }
}

pub(super) struct Parts<'a> {
    shaped: &'a mut Shaped,
    is_variant: bool,
}

impl Parts<'_> {
    #[inline(always)]
    fn close(self) -> Outcome {
        self.shaped.shapes.push(token::END);
        if self.is_variant {
            self.shaped.shapes.push(token::END);
        }
        Ok(())
    }
}

macro_rules! compounds {
    ($($kind:ident: $($method:ident($($name:ident)?)),+;)+) => {$(
        impl ser::$kind for Parts<'_> {
            type Ok = ();
            type Error = SerializeError;

            $(#[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Outcome {
                $(self.shaped.name($name);)?
                value.serialize(&mut *self.shaped)
            })+

            #[inline(always)]
            fn end(self) -> Outcome {
                self.close()
            }
        }
    )+};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}

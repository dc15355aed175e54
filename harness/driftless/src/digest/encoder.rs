//! The serializer behind a digest. The cursor and the shape travel by value, so that they stay in
//! registers. A full buffer is no error: the cursor empties, and the caller tries a larger one.

use std::fmt::{self, Display, Write};
use std::marker::PhantomData;
use std::mem::take;

use serde::ser::{Error as _, Serialize, Serializer};

use super::collection::Collection;
use super::fields::Fields;
use super::shape::{Kind, Shape};
use super::tuple::{StartTuple, WrappedTuple};
use crate::error::SerializeError;
use crate::state::{Hint, Order};

pub(super) type Outcome<T> = Result<T, SerializeError>;

/// Writes `value` at the start of `rest`.
#[inline(always)]
pub(super) fn encode<'a, T: Serialize + ?Sized>(
    value: &T,
    rest: &'a mut [u8],
) -> Outcome<Encoded<'a>> {
    value.serialize(Encoder::<Fields<'a>>::new(rest, Hint::of::<T>()))
}

/// `Tuple` writes tuples and arrays. As a type, it costs nothing outside an order wrapper.
struct Encoder<'a, Tuple> {
    rest: &'a mut [u8],
    hint: Hint,
    tuple: PhantomData<Tuple>,
}

/// A value that has been written.
pub(super) struct Encoded<'a> {
    pub(super) rest: &'a mut [u8],
    pub(super) shape: Shape,
}

#[inline(always)]
pub(super) fn put<const N: usize>(buffer: &mut [u8], bytes: [u8; N]) -> &mut [u8] {
    match buffer.split_first_chunk_mut() {
        Some((slot, rest)) => {
            *slot = bytes;
            rest
        }
        None => &mut [],
    }
}

#[inline]
fn put_slice<'a>(buffer: &'a mut [u8], bytes: &[u8]) -> &'a mut [u8] {
    match buffer.split_at_mut_checked(bytes.len()) {
        Some((slot, rest)) => {
            slot.copy_from_slice(bytes);
            rest
        }
        None => &mut [],
    }
}

impl Encoded<'_> {
    /// Appends the shape and returns the room that is left. None left means that it did not fit.
    #[inline(always)]
    pub(super) fn seal(self) -> usize {
        put(self.rest, self.shape.0.to_le_bytes()).len()
    }
}

impl<'a, Tuple: StartTuple<'a>> Encoder<'a, Tuple> {
    #[inline(always)]
    fn new(rest: &'a mut [u8], hint: Hint) -> Self {
        let tuple = PhantomData;
        Self { rest, hint, tuple }
    }

    #[inline(always)]
    fn empty(self, shape: Shape) -> Outcome<Encoded<'a>> {
        let rest = self.rest;
        Ok(Encoded { rest, shape })
    }

    #[inline(always)]
    fn scalar<const N: usize>(self, shape: Shape, bytes: [u8; N]) -> Outcome<Encoded<'a>> {
        let rest = put(self.rest, bytes);
        Ok(Encoded { rest, shape })
    }

    /// Lengths follow what they measure, since that of a sequence is not known before.
    #[inline(always)]
    fn sized(self, shape: Shape, bytes: &[u8]) -> Outcome<Encoded<'a>> {
        Self::new(put_slice(self.rest, bytes), self.hint)
            .scalar(shape, (bytes.len() as u64).to_le_bytes())
    }

    #[inline(always)]
    fn around<T: Serialize + ?Sized>(self, shape: Shape, value: &T) -> Outcome<Encoded<'a>> {
        let mut encoded = value.serialize(Self::new(self.rest, self.hint.inner::<T>()))?;
        encoded.shape = shape.with(encoded.shape.0);
        Ok(encoded)
    }
}

macro_rules! numbers {
    ($($method:ident: $number:ty => $kind:ident,)+) => {$(
        #[inline(always)]
        fn $method(self, value: $number) -> Outcome<Encoded<'a>> {
            self.scalar(const { Shape::of(Kind::$kind) }, value.to_le_bytes())
        }
    )+};
}

impl<'a, Tuple: StartTuple<'a>> Serializer for Encoder<'a, Tuple> {
    type Ok = Encoded<'a>;
    type Error = SerializeError;
    type SerializeSeq = Collection<'a>;
    type SerializeMap = Collection<'a>;
    type SerializeTuple = Tuple;
    type SerializeTupleStruct = Fields<'a>;
    type SerializeTupleVariant = Fields<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeStructVariant = Fields<'a>;

    numbers! {
        serialize_i8: i8 => I8,
        serialize_i16: i16 => I16,
        serialize_i32: i32 => I32,
        serialize_i64: i64 => I64,
        serialize_i128: i128 => I128,
        serialize_u8: u8 => U8,
        serialize_u16: u16 => U16,
        serialize_u32: u32 => U32,
        serialize_u64: u64 => U64,
        serialize_u128: u128 => U128,
        serialize_f32: f32 => F32,
        serialize_f64: f64 => F64,
    }

    #[inline(always)]
    fn serialize_bool(self, value: bool) -> Outcome<Encoded<'a>> {
        self.scalar(const { Shape::of(Kind::Bool) }, [u8::from(value)])
    }

    #[inline(always)]
    fn serialize_char(self, value: char) -> Outcome<Encoded<'a>> {
        self.scalar(
            const { Shape::of(Kind::Char) },
            u32::from(value).to_le_bytes(),
        )
    }

    #[inline(always)]
    fn serialize_str(self, value: &str) -> Outcome<Encoded<'a>> {
        self.sized(const { Shape::of(Kind::Text) }, value.as_bytes())
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Outcome<Encoded<'a>> {
        struct Text<'a>(&'a mut [u8], u64);
        impl Write for Text<'_> {
            fn write_str(&mut self, part: &str) -> fmt::Result {
                self.0 = put_slice(take(&mut self.0), part.as_bytes());
                self.1 += part.len() as u64;
                Ok(())
            }
        }
        let mut text = Text(self.rest, 0);
        write!(text, "{value}").map_err(SerializeError::custom)?;
        Self::new(text.0, self.hint).scalar(Shape::of(Kind::Text), text.1.to_le_bytes())
    }

    #[inline(always)]
    fn serialize_bytes(self, value: &[u8]) -> Outcome<Encoded<'a>> {
        self.sized(Shape::of(Kind::Bytes), value)
    }

    #[inline(always)]
    fn serialize_none(self) -> Outcome<Encoded<'a>> {
        self.empty(const { Shape::of(Kind::None) })
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<Encoded<'a>> {
        self.around(const { Shape::of(Kind::Some) }, value)
    }

    #[inline(always)]
    fn serialize_unit(self) -> Outcome<Encoded<'a>> {
        self.empty(Shape::of(Kind::Unit))
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: &str) -> Outcome<Encoded<'a>> {
        self.empty(Shape::of(Kind::UnitStruct))
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome<Encoded<'a>> {
        self.empty(Shape::variant(Kind::UnitStruct, variant))
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &str,
        value: &T,
    ) -> Outcome<Encoded<'a>> {
        match Order::of_wrapper(name) {
            None => self.around(const { Shape::of(Kind::Newtype) }, value),
            asked => {
                let hint = Hint::asking::<T>(asked);
                value.serialize(Encoder::<WrappedTuple<'a>>::new(self.rest, hint))
            }
        }
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Outcome<Encoded<'a>> {
        self.around(Shape::variant(Kind::Newtype, variant), value)
    }

    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Outcome<Collection<'a>> {
        Ok(Collection::seq(self.rest, self.hint.seq()))
    }

    #[inline(always)]
    fn serialize_map(self, length: Option<usize>) -> Outcome<Collection<'a>> {
        Ok(Collection::entries(self.rest, self.hint.map(length)))
    }

    #[inline]
    fn collect_seq<I>(self, items: I) -> Outcome<Encoded<'a>>
    where
        I: IntoIterator,
        I::Item: Serialize,
    {
        Collection::seq(self.rest, self.hint.collected::<I>()).collect(items)
    }

    #[inline]
    fn collect_map<K, V, I>(self, entries: I) -> Outcome<Encoded<'a>>
    where
        K: Serialize,
        V: Serialize,
        I: IntoIterator<Item = (K, V)>,
    {
        Collection::map(self.rest, self.hint.collected::<I>()).collect(entries)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Outcome<Tuple> {
        Ok(Tuple::start(self.rest, self.hint))
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Outcome<Fields<'a>> {
        Ok(Fields::new(self.rest, Shape::of(Kind::TupleStruct)))
    }

    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Fields<'a>> {
        Ok(Fields::new(
            self.rest,
            Shape::variant(Kind::TupleStruct, variant),
        ))
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Outcome<Fields<'a>> {
        Ok(Fields::new(self.rest, const { Shape::of(Kind::Struct) }))
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Fields<'a>> {
        Ok(Fields::new(
            self.rest,
            Shape::variant(Kind::Struct, variant),
        ))
    }
}

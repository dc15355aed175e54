//! The serializer that builds a [`State`].

use std::fmt::{Display, Write};

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::{Hint, MapOrder, Name, Order, State, Width, MAX_DEPTH};
use crate::error::SerializeError;

type Outcome<T = State> = Result<T, SerializeError>;

pub(super) fn root<T: Serialize + ?Sized>(value: &T) -> Outcome {
    let hint = Hint::of::<T>();
    value.serialize(Capture { depth: 0, hint })
}

#[derive(Clone, Copy)]
struct Capture {
    depth: usize,
    hint: Hint,
}

/// A compound value that is being filled.
struct Parts<T> {
    capture: Capture,
    /// None for a struct or a tuple, and for an open map until its first entry.
    order: Option<Order>,
    parts: Vec<T>,
    variant: Option<&'static str>,
}

impl Capture {
    fn inner<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        if self.depth >= MAX_DEPTH {
            return Err(too_deep());
        }
        value.serialize(Self {
            depth: self.depth + 1,
            hint: self.hint.inner::<T>(),
        })
    }

    fn part<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        let hint = Hint::of::<T>();
        Self { hint, ..self }.inner(value)
    }

    fn collection<T>(self, order: Order) -> Outcome<Parts<T>> {
        let order = Some(order);
        Ok(Parts {
            order,
            ..self.parts(None)?
        })
    }

    fn parts<T>(self, variant: Option<&'static str>) -> Outcome<Parts<T>> {
        Ok(Parts {
            capture: self,
            order: None,
            parts: Vec::new(),
            variant,
        })
    }
}

impl<T> Parts<T> {
    fn finish(self, kind: fn(Vec<T>) -> State) -> Outcome {
        Ok(in_variant(self.variant, kind(self.parts)))
    }
}

fn in_variant(variant: Option<&'static str>, state: State) -> State {
    match variant {
        Some(name) => State::Variant(name.into(), Box::new(state)),
        None => state,
    }
}

impl<T: Ord> Parts<T> {
    fn collection(mut self, kind: fn(Order, Vec<T>) -> State) -> State {
        let order = self.order.unwrap_or(Order::Ignored);
        if order == Order::Ignored {
            self.parts.sort_unstable();
        }
        kind(order, self.parts)
    }
}

impl Parts<State> {
    fn seq(self) -> Outcome {
        Ok(self.collection(State::Seq))
    }

    fn tuple(self) -> Outcome {
        match self.order {
            Some(_) => self.seq(),
            None => self.finish(State::Tuple),
        }
    }
}

impl Parts<(State, State)> {
    fn map(self) -> Outcome {
        Ok(self.collection(State::Map))
    }
}

#[cold]
fn too_deep() -> SerializeError {
    SerializeError::custom(format!(
        "it nests deeper than the limit of {MAX_DEPTH} levels"
    ))
}

macro_rules! scalars {
    ($($method:ident($value:ident: $scalar:ty) => $state:expr,)+) => {$(
        fn $method(self, $value: $scalar) -> Outcome {
            Ok($state)
        }
    )+};
}

impl Serializer for Capture {
    type Ok = State;
    type Error = SerializeError;
    type SerializeSeq = Parts<State>;
    type SerializeTuple = Parts<State>;
    type SerializeTupleStruct = Parts<State>;
    type SerializeTupleVariant = Parts<State>;
    type SerializeMap = Parts<(State, State)>;
    type SerializeStruct = Parts<(Name, State)>;
    type SerializeStructVariant = Parts<(Name, State)>;

    scalars! {
        serialize_bool(value: bool) => State::Bool(value),
        serialize_i8(value: i8) => State::Signed(Width::W8, value.into()),
        serialize_i16(value: i16) => State::Signed(Width::W16, value.into()),
        serialize_i32(value: i32) => State::Signed(Width::W32, value.into()),
        serialize_i64(value: i64) => State::Signed(Width::W64, value.into()),
        serialize_i128(value: i128) => State::Signed(Width::W128, value),
        serialize_u8(value: u8) => State::Unsigned(Width::W8, value.into()),
        serialize_u16(value: u16) => State::Unsigned(Width::W16, value.into()),
        serialize_u32(value: u32) => State::Unsigned(Width::W32, value.into()),
        serialize_u64(value: u64) => State::Unsigned(Width::W64, value.into()),
        serialize_u128(value: u128) => State::Unsigned(Width::W128, value),
        serialize_f32(value: f32) => State::F32(value.to_bits()),
        serialize_f64(value: f64) => State::F64(value.to_bits()),
        serialize_char(value: char) => State::Char(value),
        serialize_str(value: &str) => State::Text(value.to_owned()),
        serialize_bytes(value: &[u8]) => State::Bytes(value.to_owned()),
        serialize_unit_struct(_name: &'static str) => State::UnitStruct,
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Outcome {
        let mut text = String::new();
        write!(text, "{value}").map_err(SerializeError::custom)?;
        Ok(State::Text(text))
    }

    fn serialize_none(self) -> Outcome {
        Ok(State::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        Ok(State::Some(Box::new(self.inner(value)?)))
    }

    fn serialize_unit(self) -> Outcome {
        Ok(State::Unit)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Outcome {
        Ok(in_variant(Some(variant), State::UnitStruct))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Outcome {
        match Order::of_wrapper(name) {
            None => Ok(State::Newtype(Box::new(self.inner(value)?))),
            asked => {
                let hint = Hint::asking::<T>(asked);
                value.serialize(Self { hint, ..self })
            }
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Outcome {
        let payload = State::Newtype(Box::new(self.inner(value)?));
        Ok(in_variant(Some(variant), payload))
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Self::SerializeSeq> {
        self.collection(self.hint.seq())
    }

    fn serialize_map(self, length: Option<usize>) -> Outcome<Self::SerializeMap> {
        match self.hint.map(length) {
            MapOrder::Known(order) => self.collection(order),
            MapOrder::Open => self.parts(None),
        }
    }

    fn collect_seq<I>(self, items: I) -> Outcome
    where
        I: IntoIterator,
        I::Item: Serialize,
    {
        let mut seq = self.collection(self.hint.collected::<I>())?;
        for item in items {
            seq.parts.push(self.part(&item)?);
        }
        seq.seq()
    }

    fn collect_map<K, V, I>(self, entries: I) -> Outcome
    where
        K: Serialize,
        V: Serialize,
        I: IntoIterator<Item = (K, V)>,
    {
        let mut map = self.collection(self.hint.collected::<I>())?;
        for (key, value) in entries {
            map.parts.push((self.part(&key)?, self.part(&value)?));
        }
        map.map()
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Self::SerializeTuple> {
        match self.hint.is_unordered_array() {
            true => self.collection(Order::Ignored),
            false => self.parts(None),
        }
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Outcome<Self::SerializeTupleStruct> {
        self.parts(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Outcome<Self::SerializeTupleVariant> {
        self.parts(Some(variant))
    }

    fn serialize_struct(self, _: &str, _: usize) -> Outcome<Self::SerializeStruct> {
        self.parts(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Outcome<Self::SerializeStructVariant> {
        self.parts(Some(variant))
    }
}

macro_rules! compounds {
    ($($kind:ident::$method:ident($($name:ident)?) for $part:ty => $end:ident($($state:path)?),)+) => {$(
        impl ser::$kind for Parts<$part> {
            type Ok = State;
            type Error = SerializeError;

            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($name: &'static str,)?
                value: &T,
            ) -> Outcome<()> {
                let part = self.capture.part(value)?;
                $(let part = (Name::from($name), part);)?
                self.parts.push(part);
                Ok(())
            }

            $(fn skip_field(&mut self, $name: &'static str) -> Outcome<()> {
                self.parts.push(($name.into(), State::Skipped));
                Ok(())
            })?

            fn end(self) -> Outcome {
                self.$end($($state)?)
            }
        }
    )+};
}

compounds! {
    SerializeSeq::serialize_element() for State => seq(),
    SerializeTuple::serialize_element() for State => tuple(),
    SerializeTupleStruct::serialize_field() for State => finish(State::TupleStruct),
    SerializeTupleVariant::serialize_field() for State => finish(State::TupleStruct),
    SerializeStruct::serialize_field(name) for (Name, State) => finish(State::Struct),
    SerializeStructVariant::serialize_field(name) for (Name, State) => finish(State::Struct),
}

impl ser::SerializeMap for Parts<(State, State)> {
    type Ok = State;
    type Error = SerializeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        self.parts.push((self.capture.part(key)?, State::Unit));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        let Some((_, slot)) = self.parts.last_mut() else {
            return Err(SerializeError::custom("a map's value came before its key"));
        };
        *slot = self.capture.part(value)?;
        Ok(())
    }

    fn serialize_entry<K, V>(&mut self, key: &K, value: &V) -> Outcome<()>
    where
        K: Serialize + ?Sized,
        V: Serialize + ?Sized,
    {
        if self.order.is_none() && self.parts.is_empty() {
            self.order = Some(MapOrder::shown_by::<K, V>(value));
        }
        self.serialize_key(key)?;
        self.serialize_value(value)
    }

    fn end(self) -> Outcome {
        self.map()
    }
}

//! The deserializer that turns a [`Json`] into an engine's own type.

use std::cell::Cell;

use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde::forward_to_deserialize_any;

use super::{Json, Misfit};

type Outcome<T> = Result<T, Misfit>;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) json: &'a Json,
    /// Set when an object is read without its field names, so that an unknown key may get past.
    pub(super) unchecked: &'a Cell<bool>,
}

impl<'a> Reader<'a> {
    fn at(self, json: &'a Json) -> Self {
        Self { json, ..self }
    }

    fn entries(self, entries: &'a [(String, Json)]) -> Entries<'a> {
        Entries {
            reader: self,
            entries: entries.iter(),
            key: "",
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.json {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Unsigned(value) => match u64::try_from(*value) {
                Ok(narrow) => visitor.visit_u64(narrow),
                Err(_) => visitor.visit_u128(*value),
            },
            Json::Negative(value) => match i64::try_from(*value) {
                Ok(narrow) => visitor.visit_i64(narrow),
                Err(_) => visitor.visit_i128(*value),
            },
            Json::Float(value) => visitor.visit_f64(f64::from_bits(value.f64_bits)),
            Json::Text(text) => visitor.visit_str(text),
            Json::List(items) => {
                let mut rest = Items(self, items.iter().enumerate());
                let value = visitor.visit_seq(&mut rest)?;
                rest.end().map(|()| value)
            }
            Json::Object(entries) => {
                self.unchecked.set(true);
                visitor.visit_map(self.entries(entries))
            }
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let value = match self.json {
            Json::Float(value) => f32::from_bits(value.f32_bits),
            Json::Unsigned(value) => *value as f32,
            Json::Negative(value) => *value as f32,
            _ => return self.deserialize_any(visitor),
        };
        if value.is_infinite() {
            return Err(Misfit::custom(format!(
                "{} is too large for f32",
                self.json
            )));
        }
        visitor.visit_f32(value)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.json {
            Json::Unsigned(value) => visitor.visit_f64(*value as f64),
            Json::Negative(value) => visitor.visit_f64(*value as f64),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.json {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.json {
            Json::Object(entries) if entries.is_empty() => visitor.visit_unit(),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        let Json::Object(entries) = self.json else {
            return self.deserialize_any(visitor);
        };
        require_known(entries, fields)?;
        visitor.visit_map(self.entries(entries))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.json {
            Json::Text(name) => {
                visitor.visit_enum(de::IntoDeserializer::into_deserializer(name.as_str()))
            }
            Json::Object(entries) if entries.len() == 1 => {
                visitor.visit_enum(Payload(&entries[0].0, self.at(&entries[0].1)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf
        seq tuple tuple_struct map identifier ignored_any
    }
}

fn require_known(entries: &[(String, Json)], fields: &'static [&'static str]) -> Outcome<()> {
    match entries.iter().find(|(key, _)| !fields.contains(&&**key)) {
        Some((key, _)) => Err(Misfit::unknown_field(key, fields).under_key(key)),
        None => Ok(()),
    }
}

struct Items<'a>(Reader<'a>, std::iter::Enumerate<std::slice::Iter<'a, Json>>);

impl Items<'_> {
    fn end(mut self) -> Outcome<()> {
        match self.1.next() {
            None => Ok(()),
            Some((used, _)) => Err(Misfit::custom(format!("expected only {used} elements"))),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Misfit;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        let Some((index, item)) = self.1.next() else {
            return Ok(None);
        };
        let value = seed.deserialize(self.0.at(item));
        value.map(Some).map_err(|misfit| misfit.under_index(index))
    }
}

struct Entries<'a> {
    /// At the value of `key`, once a key has been read.
    reader: Reader<'a>,
    entries: std::slice::Iter<'a, (String, Json)>,
    key: &'a str,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Misfit;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Outcome<Option<K::Value>> {
        let Some((key, value)) = self.entries.next() else {
            return Ok(None);
        };
        (self.key, self.reader.json) = (key, value);
        within(key, seed.deserialize(Key(key))).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Outcome<V::Value> {
        within(self.key, seed.deserialize(self.reader))
    }
}

fn within<T>(key: &str, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|misfit| misfit.under_key(key))
}

struct Payload<'a>(&'a str, Reader<'a>);

impl<'de> de::EnumAccess<'de> for Payload<'_> {
    type Error = Misfit;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Outcome<(V::Value, Self)> {
        Ok((seed.deserialize(Key(self.0))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Payload<'_> {
    type Error = Misfit;

    fn unit_variant(self) -> Outcome<()> {
        within(self.0, de::Deserialize::deserialize(self.1))
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Outcome<T::Value> {
        within(self.0, seed.deserialize(self.1))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Outcome<V::Value> {
        within(self.0, self.1.deserialize_any(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        within(self.0, self.1.deserialize_struct("", fields, visitor))
    }
}

/// An object's key, which may spell a number.
struct Key<'a>(&'a str);

macro_rules! spelled {
    ($($method:ident => $visit:ident,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            match self.0.parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => visitor.visit_str(self.0),
            }
        }
    )+};
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_str(self.0)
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
        visitor.visit_enum(de::IntoDeserializer::into_deserializer(self.0))
    }

    spelled! {
        deserialize_bool => visit_bool,
        deserialize_i8 => visit_i8,
        deserialize_i16 => visit_i16,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
    }

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

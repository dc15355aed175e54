//! A setup or an input, as the recorder takes those of a Rust game.

use driftless::json::Json;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub struct Value(pub Json);

struct Borrowed<'a>(&'a Json);

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer).map(Self)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Borrowed(&self.0).serialize(out)
    }
}

impl Serialize for Borrowed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Null => out.serialize_unit(),
            Json::Bool(it) => out.serialize_bool(*it),
            Json::Unsigned(it) => match u64::try_from(*it) {
                Ok(it) => out.serialize_u64(it),
                Err(_) => out.serialize_f64(*it as f64),
            },
            Json::Negative(it) => match i64::try_from(*it) {
                Ok(it) => out.serialize_i64(it),
                Err(_) => out.serialize_f64(*it as f64),
            },
            Json::Float(it) => out.serialize_f64(f64::from_bits(it.f64_bits)),
            Json::Text(it) => out.serialize_str(it),
            Json::List(items) => out.collect_seq(items.iter().map(Borrowed)),
            Json::Object(entries) => {
                out.collect_map(entries.iter().map(|it| (it.0.as_str(), Borrowed(&it.1))))
            }
        }
    }
}

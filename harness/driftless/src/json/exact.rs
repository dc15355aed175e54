//! From an engine's value to JSON, where that loses nothing.

use serde::de::DeserializeOwned;
use serde::Serialize;

use super::{parse, Json};
use crate::state::State;
use crate::{Error, Result};

/// `value` as JSON, if reading that back gives the same value.
pub fn exactly<T: Serialize + DeserializeOwned>(value: &T) -> Result<Json> {
    let state = State::capture(value)?;
    let json = convert(&state)?;
    let back = parse::<T>(&json)
        .map_err(|misfit| Error::msg(format!("{json} does not read back: {misfit}")))?;
    if State::capture(&back)? != state {
        return Err(Error::msg(format!("{json} reads back as another value")));
    }
    Ok(json)
}

pub fn convert(state: &State) -> Result<Json> {
    let float = |literal: String| {
        Json::number(&literal).ok_or_else(|| Error::msg(format!("JSON cannot hold {literal}")))
    };
    Ok(match state {
        State::Bool(value) => Json::Bool(*value),
        State::Unsigned(_, value) => Json::Unsigned(*value),
        State::Signed(_, value) => Json::integer(*value),
        State::F32(bits) => float(format!("{:?}", f32::from_bits(*bits)))?,
        State::F64(bits) => float(format!("{:?}", f64::from_bits(*bits)))?,
        State::Char(value) => Json::Text(value.to_string()),
        State::Text(text) => Json::Text(text.clone()),
        State::Bytes(bytes) => {
            Json::List(bytes.iter().map(|&b| Json::Unsigned(b.into())).collect())
        }
        State::None | State::Unit | State::UnitStruct | State::Skipped => Json::Null,
        State::Some(inner) | State::Newtype(inner) => convert(inner)?,
        State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
            Json::List(items.iter().map(convert).collect::<Result<_>>()?)
        }
        State::Map(_, entries) => object(
            entries
                .iter()
                .map(|(name, value)| (convert(name).and_then(key), value)),
        )?,
        State::Struct(fields) => object(
            fields
                .iter()
                .filter(|(_, value)| *value != State::Skipped)
                .map(|(name, value)| (Ok(name.to_string()), value)),
        )?,
        State::Variant(name, payload) if **payload == State::UnitStruct => {
            Json::Text(name.to_string())
        }
        State::Variant(name, payload) => Json::Object(vec![(name.to_string(), convert(payload)?)]),
    })
}

fn object<'a>(entries: impl Iterator<Item = (Result<String>, &'a State)>) -> Result<Json> {
    let entries = entries.map(|(key, value)| Ok((key?, convert(value)?)));
    Ok(Json::object(entries.collect::<Result<_>>()?))
}

pub(super) fn key(json: Json) -> Result<String> {
    match json {
        Json::Text(text) => Ok(text),
        key @ (Json::Bool(_) | Json::Unsigned(_) | Json::Negative(_)) => Ok(key.to_string()),
        key => Err(Error::msg(format!("JSON cannot have {key} as a key"))),
    }
}

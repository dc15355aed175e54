//! Refusing unknown keys, also where serde hides them: under `flatten`, and in tagged and untagged
//! enums, it reads an object first and drops what no field wants.

use std::cell::Cell;

use serde::de::DeserializeOwned;
use serde::Serialize;

use super::exact::convert;
use super::read::Reader;
use super::{Json, Misfit, Step};
use crate::state::State;

/// Reads a value as some type, whatever keys it has to spare. None if that does not serialize.
pub(super) type Capture<'a> = &'a dyn Fn(&Json) -> Result<Option<State>, Misfit>;

/// Reads `json` as a `T`. Every key in it must matter.
pub fn parse<T: Serialize + DeserializeOwned>(json: &Json) -> Result<T, Misfit> {
    let unchecked = &Cell::new(false);
    let value = read(Reader { json, unchecked })?;
    if unchecked.get() {
        require_known_keys(json, state_of(&value), &capture::<T>)?;
    }
    Ok(value)
}

fn read<T: DeserializeOwned>(reader: Reader<'_>) -> Result<T, Misfit> {
    T::deserialize(reader)
}

pub(super) fn capture<T: Serialize + DeserializeOwned>(
    json: &Json,
) -> Result<Option<State>, Misfit> {
    let unchecked = &Cell::new(false);
    read::<T>(Reader { json, unchecked }).map(|value| state_of(&value))
}

fn state_of(value: &impl Serialize) -> Option<State> {
    State::capture(value).ok()
}

/// `state` is what `json` has been read as.
pub(super) fn require_known_keys(
    json: &Json,
    state: Option<State>,
    capture: Capture<'_>,
) -> Result<(), Misfit> {
    let Some(state) = state else {
        return Ok(());
    };
    let mut suspects = Vec::new();
    let echo = convert(&state).unwrap_or(Json::Null);
    missing_keys(json, &echo, &mut Vec::new(), &mut suspects);
    // An alias or a skipped default is missing from the echo too. But a key is unknown only if
    // nonsense under it changes nothing.
    let ignored = |path: &Vec<Step>| {
        capture(&spoil(json, path)).is_ok_and(|other| other.as_ref() == Some(&state))
    };
    match suspects.into_iter().find(ignored) {
        Some(path) => Err(Misfit::new(path, "unknown field".to_owned(), None)),
        None => Ok(()),
    }
}

/// `json` as its type writes it.
pub(super) fn echo(json: &Json, capture: Capture<'_>) -> Result<Json, Misfit> {
    let written = capture(json)?.and_then(|state| convert(&state).ok());
    Ok(written.unwrap_or_else(|| json.clone()))
}

fn missing_keys(given: &Json, echo: &Json, path: &mut Vec<Step>, found: &mut Vec<Vec<Step>>) {
    let parts: Vec<(Step, &Json)> = match given {
        Json::List(items) => (0..).map(Step::Index).zip(items).collect(),
        Json::Object(entries) => (entries.iter())
            .map(|(key, value)| (Step::Key(key.clone()), value))
            .collect(),
        _ => return,
    };
    for (step, part) in parts {
        let echoed = echo.get(&step);
        let missing = echoed.is_none() && matches!(step, Step::Key(_));
        path.push(step);
        if missing {
            found.push(path.clone());
        }
        missing_keys(part, echoed.unwrap_or(&Json::Null), path, found);
        path.pop();
    }
}

fn spoil(json: &Json, path: &[Step]) -> Json {
    let mut spoiled = json.clone();
    if let Some(part) = path.iter().try_fold(&mut spoiled, Json::get_mut) {
        *part = Json::List(vec![Json::Text("\0".into()), Json::List(Vec::new())]);
    }
    spoiled
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Move {
            #[serde(alias = "dx")]
            x: u8,
            #[serde(default, skip_serializing_if = "Option::is_none")]
            y: Option<u8>,
        },
    }

    fn tagged(extra: &[(&str, Json)]) -> Result<Tagged, Misfit> {
        let mut entries = vec![("kind".to_owned(), Json::Text("Move".into()))];
        entries.extend(
            extra
                .iter()
                .map(|(key, value)| (key.to_string(), value.clone())),
        );
        parse(&Json::object(entries))
    }

    #[test]
    fn an_unknown_key_in_a_tagged_enum_is_refused() {
        let misfit = tagged(&[("x", Json::Unsigned(1)), ("z", Json::Null)]).unwrap_err();
        assert_eq!(misfit.0.path, [Step::Key("z".into())]);
    }

    #[test]
    fn aliases_and_skipped_defaults_are_known_keys() {
        let value = tagged(&[("dx", Json::Unsigned(1)), ("y", Json::Null)]);
        assert_eq!(value, Ok(Tagged::Move { x: 1, y: None }));
    }

    #[test]
    fn an_f32_is_rounded_once() {
        let json = Json::number("7.038531e-26").unwrap();
        assert_ne!(7.038531e-26_f64 as f32, 7.038531e-26_f32);
        assert_eq!(parse::<f32>(&json), Ok(7.038531e-26_f32));
    }

    #[test]
    fn a_tuple_with_too_many_elements_is_refused() {
        let json = Json::List(vec![Json::Unsigned(1); 3]);
        assert!(parse::<(u8, u8)>(&json).is_err());
    }
}

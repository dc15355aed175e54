//! A field's value as text, as JSON and as a number.

use std::fmt::Write;

use driftless::state::{Order, State};
use serde_json::Value;

use super::fields::shared_start;
use super::path::unwrapped;

const MAX_SHOWN: usize = 160;

/// One line, cut short if it is long.
pub fn show(state: &State) -> String {
    let mut text = String::new();
    write(&mut text, state);
    match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Both values, so that they read differently: long lists lose the start that they share.
pub fn show_apart(expected: &State, actual: &State) -> [String; 2] {
    fn rest<T: Clone>(items: &[T], from: usize) -> Vec<T> {
        items[from..].iter().take(MAX_SHOWN).cloned().collect()
    }
    let whole = [expected, actual].map(show);
    let (from, rests) = match (unwrapped(expected), unwrapped(actual)) {
        _ if whole[0] != whole[1] => return whole,
        (State::Seq(_, a), State::Seq(_, b)) | (State::Tuple(a), State::Tuple(b)) => {
            let from = shared_start(a, b);
            (
                from,
                [a, b].map(|it| State::Seq(Order::Counts, rest(it, from))),
            )
        }
        (State::Map(_, a), State::Map(_, b)) => {
            let from = shared_start(a, b);
            (
                from,
                [a, b].map(|it| State::Map(Order::Counts, rest(it, from))),
            )
        }
        _ => return whole,
    };
    rests.map(|rest| format!("{} from index {from}", show(&rest)))
}

fn write(out: &mut String, state: &State) {
    fn list<T>(out: &mut String, ends: [&str; 2], items: &[T], item: impl Fn(&mut String, &T)) {
        out.push_str(ends[0]);
        for (index, each) in items.iter().enumerate() {
            if out.len() > 4 * MAX_SHOWN {
                break;
            }
            out.push_str(if index == 0 { "" } else { ", " });
            item(out, each);
        }
        out.push_str(ends[1]);
    }
    let text = match state {
        State::Bool(value) => value.to_string(),
        State::Unsigned(_, value) => value.to_string(),
        State::Signed(_, value) => value.to_string(),
        State::F32(bits) if f32::from_bits(*bits).is_nan() => format!("NaN({bits:#010x})"),
        State::F64(bits) if f64::from_bits(*bits).is_nan() => format!("NaN({bits:#018x})"),
        State::F32(bits) => format!("{:?}", f32::from_bits(*bits)),
        State::F64(bits) => format!("{:?}", f64::from_bits(*bits)),
        State::Char(value) => format!("{value:?}"),
        State::Text(text) => format!("{text:?}"),
        State::Bytes(bytes) => format!("0x{}", hex::encode(bytes)),
        State::None => "None".to_owned(),
        State::Skipped => "(skipped)".to_owned(),
        State::Unit | State::UnitStruct => "()".to_owned(),
        State::Some(inner) | State::Newtype(inner) => return write(out, inner),
        State::Seq(_, items) => return list(out, ["[", "]"], items, write),
        State::Tuple(items) | State::TupleStruct(items) => {
            return list(out, ["(", ")"], items, write);
        }
        State::Map(_, entries) => {
            return list(out, ["{", "}"], entries, |out, (key, value)| {
                write(out, key);
                out.push_str(": ");
                write(out, value);
            });
        }
        State::Struct(fields) => {
            return list(out, ["{", "}"], fields, |out, (name, value)| {
                write!(out, "{name}: ").ok();
                write(out, value);
            });
        }
        State::Variant(name, payload) => {
            out.push_str(name);
            return match &**payload {
                State::UnitStruct => {}
                State::Newtype(inner) => {
                    list(out, ["(", ")"], std::slice::from_ref(&**inner), write)
                }
                payload => write(out, payload),
            };
        }
    };
    out.push_str(&text);
}

/// The whole state. What JSON cannot hold, such as a NaN, becomes a string.
pub fn to_json(state: &State) -> Value {
    let key = |key: &State| match to_json(key) {
        Value::String(text) => text,
        other => other.to_string(),
    };
    match unwrapped(state) {
        State::None | State::Unit | State::UnitStruct | State::Skipped => Value::Null,
        State::Text(text) => text.clone().into(),
        State::Char(value) => value.to_string().into(),
        State::Bytes(bytes) => bytes.clone().into(),
        State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
            items.iter().map(to_json).collect()
        }
        State::Map(_, entries) => entries
            .iter()
            .map(|(k, value)| (key(k), to_json(value)))
            .collect(),
        State::Struct(fields) => fields
            .iter()
            .flat_map(|(name, value)| match value {
                State::Map(_, entries) if name.is_empty() => Vec::from_iter(
                    entries
                        .iter()
                        .map(|(key, value)| (show(key), to_json(value))),
                ),
                _ => vec![(name.to_string(), to_json(value))],
            })
            .collect(),
        State::Variant(name, payload) if **payload == State::UnitStruct => name.to_string().into(),
        State::Variant(name, payload) => Value::from_iter([(name.to_string(), to_json(payload))]),
        State::Bool(value) => (*value).into(),
        State::Unsigned(_, value) if u64::try_from(*value).is_ok() => (*value as u64).into(),
        State::Signed(_, value) if i64::try_from(*value).is_ok() => (*value as i64).into(),
        float @ (State::F32(_) | State::F64(_)) => {
            let finite = show(float)
                .parse()
                .ok()
                .and_then(serde_json::Number::from_f64);
            finite.map_or_else(|| show(float).into(), Value::Number)
        }
        other => show(other).into(),
    }
}

/// Whether a state of this shape could differ from another. `()` and `struct Empty {}` cannot.
pub fn has_values(state: &State) -> bool {
    match state {
        State::Unit | State::UnitStruct => false,
        State::Newtype(inner) => has_values(inner),
        State::Tuple(items) | State::TupleStruct(items) => items.iter().any(has_values),
        State::Struct(fields) => fields.iter().any(|field| has_values(&field.1)),
        _ => true,
    }
}

/// For plotting, so it may round.
pub fn number(state: &State) -> Option<f64> {
    let value = match unwrapped(state) {
        State::Unsigned(_, value) => *value as f64,
        State::Signed(_, value) => *value as f64,
        State::F32(bits) => f32::from_bits(*bits).into(),
        State::F64(bits) => f64::from_bits(*bits),
        _ => return None,
    };
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Serialize;
    use serde_json::json;

    use super::*;

    fn state(value: impl Serialize) -> State {
        State::capture(&value).unwrap()
    }

    #[derive(Serialize)]
    enum Task {
        Idle,
        Walk { x: i8 },
    }

    #[test]
    fn a_nan_is_shown_with_its_bits() {
        let nans = (f32::from_bits(0x7fc0_0001), f64::from_bits(0xfff8 << 48));
        assert_eq!(
            show(&state(nans)),
            "(NaN(0x7fc00001), NaN(0xfff8000000000000))"
        );
        assert_eq!(show(&state((0.1_f32, -0.0_f64))), "(0.1, -0.0)");
    }

    #[test]
    fn a_long_value_is_cut_after_so_many_characters_however_wide_they_are() {
        let texts = vec!["🎲".repeat(20); 100];
        let start: String = format!("{texts:?}").chars().take(MAX_SHOWN).collect();
        assert_eq!(show(&state(texts)), format!("{start}..."));
    }

    #[test]
    fn long_lists_that_start_alike_are_shown_from_where_they_differ() {
        let list = |end: [u8; 2]| state([&[0; 500][..], &end].concat());
        assert_eq!(
            show_apart(&list([1, 2]), &list([2, 1])),
            ["[1, 2] from index 500", "[2, 1] from index 500"]
        );
    }

    #[test]
    fn json_has_the_form_that_serde_json_would_give() {
        let tasks = [Task::Idle, Task::Walk { x: -1 }];
        let value = (
            tasks,
            BTreeMap::from([(1, 'a')]),
            u64::MAX,
            0.1,
            Some(true),
            (),
        );
        assert_eq!(to_json(&state(&value)), json!(value));
    }

    #[test]
    fn what_json_cannot_hold_becomes_a_string() {
        let value = (1_u128 << 64, -1_i128 << 64, f64::INFINITY);
        let texts = json!(["18446744073709551616", "-18446744073709551616", "inf"]);
        assert_eq!(to_json(&state(value)), texts);
    }

    #[test]
    fn only_finite_numbers_are_plotted() {
        let numbers = [state(2_u8), state(Some(-3)), state(0.5_f32), state(0.25)];
        assert_eq!(
            numbers.each_ref().map(number),
            [2.0, -3.0, 0.5, 0.25].map(Some)
        );
        assert_eq!(number(&state(f32::NAN)), None);
        assert_eq!(number(&state("1")), None);
    }
}

//! The way from a state to one of its fields, as in `enemies[2].x`.

use std::fmt::{self, Display};

use driftless::state::State;

use super::show;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// A field or a variant.
    Name(String),
    Index(usize),
    Key(State),
}

/// What is inside options and newtypes, which paths pass through.
pub(super) fn unwrapped(mut state: &State) -> &State {
    while let State::Some(inner) | State::Newtype(inner) = state {
        state = inner;
    }
    state
}

fn parts(state: &State) -> Vec<(Segment, &State)> {
    let name = |name: &str| Segment::Name(name.to_owned());
    match unwrapped(state) {
        State::Struct(fields) => fields
            .iter()
            .map(|(key, value)| (name(key), value))
            .collect(),
        State::Variant(key, payload) => vec![(name(key), payload)],
        State::Map(_, entries) => entries
            .iter()
            .map(|(key, value)| (Segment::Key(key.clone()), value))
            .collect(),
        State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
            (0..).map(Segment::Index).zip(items).collect()
        }
        _ => Vec::new(),
    }
}

impl Path {
    pub fn find<'a>(&self, state: &'a State) -> Option<&'a State> {
        let step = |state: &'a State, segment: &Segment| match (unwrapped(state), segment) {
            (State::Seq(_, items), Segment::Index(index)) => items.get(*index),
            _ => parts(state)
                .into_iter()
                .find(|part| part.0 == *segment)
                .map(|part| part.1),
        };
        self.0.iter().try_fold(state, step).map(unwrapped)
    }

    /// The part of `state` whose path reads as `text`.
    pub fn find_text<'a>(text: &str, state: &'a State) -> Option<&'a State> {
        fn descend<'a>(
            rest: &str,
            state: &'a State,
            before: Option<&Segment>,
        ) -> Option<&'a State> {
            if rest.is_empty() {
                return Some(state);
            }
            (parts(state).into_iter()).find_map(|(segment, part)| {
                descend(
                    rest.strip_prefix(&segment.after(before))?,
                    part,
                    Some(&segment),
                )
            })
        }
        let descend = |text: &str, state| descend(text, state, None);
        match text {
            "state" if descend(".state", state).is_none() => Some(state),
            _ => descend(text, state).or_else(|| descend(&format!(".{text}"), state)),
        }
    }

    /// Without indexes and keys, as in `enemies.x`: the same for every element.
    pub fn general(&self) -> String {
        let names = self.0.iter().filter_map(|segment| match segment {
            Segment::Name(name) if !name.is_empty() => Some(name.as_str()),
            _ => None,
        });
        names.collect::<Vec<_>>().join(".")
    }
}

impl Segment {
    /// How this segment reads after the one before. A field with no name is left out, and its keys
    /// read as fields, as in `Player(0).health`.
    fn after(&self, before: Option<&Self>) -> String {
        let is_word = |text: &str| {
            text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        match self {
            Self::Name(name) if name.is_empty() => String::new(),
            Self::Name(name) => format!(".{name}"),
            // `flatten` shows a struct's fields as such keys.
            Self::Key(State::Text(name)) if is_word(name) => format!(".{name}"),
            Self::Key(key) if before == Some(&Self::Name(String::new())) => {
                format!(".{}", show(key))
            }
            Self::Key(key) => format!("[{}]", show(key)),
            Self::Index(index) => format!("[{index}]"),
        }
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let earlier = [None].into_iter().chain(self.0.iter().map(Some));
        let text: String = self
            .0
            .iter()
            .zip(earlier)
            .map(|(it, before)| it.after(before))
            .collect();
        match text.as_str() {
            "" => f.write_str("state"),
            text => f.write_str(text.strip_prefix('.').unwrap_or(text)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Serialize;

    use super::*;
    use crate::compare::differences;

    #[derive(Serialize)]
    struct World {
        x: u8,
        xs: Option<Vec<(u8, Result<u8, ()>)>>,
        names: BTreeMap<&'static str, Option<u8>>,
    }

    fn world(value: u8) -> State {
        let names = ["1st", "a b", "old_2"].map(|name| (name, Some(value)));
        let world = World {
            x: value,
            xs: Some(vec![(0, Ok(0)), (0, Ok(value))]),
            names: names.into(),
        };
        State::capture(&world).unwrap()
    }

    fn paths() -> impl Iterator<Item = Path> {
        let found = differences(&world(1), &world(2));
        found.into_iter().map(|difference| difference.path)
    }

    #[test]
    fn a_key_reads_as_a_field_only_if_it_is_a_word() {
        let texts: Vec<_> = paths().map(|path| path.to_string()).collect();
        assert_eq!(
            texts,
            [
                "x",
                "xs[1][1].Ok",
                "names[\"1st\"]",
                "names[\"a b\"]",
                "names.old_2"
            ]
        );
    }

    #[test]
    fn a_path_and_its_text_lead_back_to_the_value() {
        let state = world(7);
        for path in paths() {
            assert_eq!(path.find(&state), State::capture(&7_u8).ok().as_ref());
            let by_text = Path::find_text(&path.to_string(), &state);
            assert_eq!(by_text.map(show).as_deref(), Some("7"), "{path}");
        }
        assert_eq!(Path::find_text("xs[2]", &state), None);
    }

    #[test]
    fn state_names_the_whole_unless_a_field_has_that_name() {
        assert_eq!(Path::find_text("state", &world(1)), Some(&world(1)));
        let outer = State::Struct(vec![("state".into(), State::Unit)]);
        assert_eq!(Path::find_text("state", &outer), Some(&State::Unit));
    }

    #[test]
    fn the_general_path_has_no_indexes_or_keys() {
        let general: Vec<_> = paths().map(|path| path.general()).collect();
        assert_eq!(general, ["x", "xs.Ok", "names", "names", "names"]);
    }
}

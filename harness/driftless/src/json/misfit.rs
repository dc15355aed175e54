//! The error of reading a value as an engine's type.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::Step;

/// Why a value does not fit its type, and where in the value. One word wide, since a result is
/// passed up through every level of an engine's types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit(pub(crate) Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Details {
    pub(crate) path: Vec<Step>,
    pub(crate) message: String,
    pub(super) wanted: Option<Wanted>,
}

/// What would have fitted, where serde says so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    /// `found` is the string that was given instead, if it was one.
    Type {
        found: Option<String>,
        expected: String,
    },
    Variant {
        found: String,
        names: &'static [&'static str],
    },
    /// `found` is a key that is none of these.
    Fields {
        found: String,
        names: &'static [&'static str],
    },
    /// One that is missing.
    Field(&'static str),
    /// One more, in a list that has so many.
    Element { after: usize },
}

impl Misfit {
    pub(super) fn new(path: Vec<Step>, message: String, wanted: Option<Wanted>) -> Self {
        Self(Box::new(Details {
            path,
            message,
            wanted,
        }))
    }

    pub fn at(path: Vec<Step>, message: String) -> Self {
        Self::new(path, message, None)
    }

    pub fn path(&self) -> &[Step] {
        &self.0.path
    }

    pub(crate) fn under_key(mut self, key: &str) -> Self {
        self.0.path.insert(0, Step::Key(key.to_owned()));
        self
    }

    pub(crate) fn under_index(mut self, index: usize) -> Self {
        self.0.path.insert(0, Step::Index(index as u64));
        self
    }
}

impl Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Misfit {}

impl de::Error for Misfit {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self::new(Vec::new(), message.to_string(), None)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Message::invalid_type(found, expected).wanting(Wanted::of_type(found, expected))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Message::invalid_value(found, expected).wanting(Wanted::of_type(found, expected))
    }

    fn invalid_length(after: usize, expected: &dyn Expected) -> Self {
        Message::invalid_length(after, expected).wanting(Wanted::Element { after })
    }

    fn unknown_variant(found: &str, names: &'static [&'static str]) -> Self {
        Message::unknown_variant(found, names).wanting(Wanted::Variant {
            found: found.to_owned(),
            names,
        })
    }

    fn unknown_field(found: &str, names: &'static [&'static str]) -> Self {
        Message::unknown_field(found, names).wanting(Wanted::Fields {
            found: found.to_owned(),
            names,
        })
    }

    fn missing_field(name: &'static str) -> Self {
        Message::missing_field(name).wanting(Wanted::Field(name))
    }
}

impl Wanted {
    fn of_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Str(text) => Some(text.to_owned()),
            _ => None,
        };
        Self::Type {
            found,
            expected: expected.to_string(),
        }
    }
}

/// An error that keeps serde's own wording, which [`Misfit`] would lose by overriding it.
#[derive(Debug)]
struct Message(String);

impl Message {
    fn wanting(self, wanted: Wanted) -> Misfit {
        Misfit::new(Vec::new(), self.0, Some(wanted))
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Message {}

impl de::Error for Message {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

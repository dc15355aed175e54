//! A scenario's setup or input, already parsed. The CLI reads the text, so that every platform
//! gets the same bits and the engine's own JSON library stays as it ships.

mod any;
mod exact;
#[cfg(feature = "adapter")]
mod invent;
#[cfg(feature = "adapter")]
mod leaves;
mod misfit;
mod read;
mod strict;
mod text;

#[cfg(feature = "internals")]
pub use exact::convert;
pub use exact::exactly;
#[cfg(feature = "adapter")]
pub(crate) use invent::{invent, Invented};
#[cfg(feature = "internals")]
pub use leaves::of_kind;
#[cfg(any(feature = "coverage", feature = "internals"))]
pub use leaves::Dice;
pub use misfit::Misfit;
pub use strict::parse;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    Null,
    Bool(bool),
    Unsigned(u128),
    Negative(i128),
    Float(Float),
    Text(String),
    List(Vec<Json>),
    /// Sorted by key, so that a file's key order cannot matter.
    Object(Vec<(String, Json)>),
}

/// A number rounded once to each width: rounding to `f64` and then to `f32` can be off by one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Float {
    pub literal: String,
    pub f64_bits: u64,
    pub f32_bits: u32,
}

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(u64),
}

fn sort_by_key(entries: &mut [(String, Json)]) {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
}

impl Json {
    /// Reads a JSON number. There is none for what an `f64` cannot hold.
    pub fn number(literal: &str) -> Option<Self> {
        if let Ok(value) = literal.parse() {
            return Some(Self::Unsigned(value));
        }
        if let Ok(value @ ..0) = literal.parse::<i128>() {
            return Some(Self::Negative(value));
        }
        let wide = literal.parse::<f64>().ok().filter(|x| x.is_finite())?;
        Some(Self::Float(Float {
            literal: literal.to_owned(),
            f64_bits: wide.to_bits(),
            f32_bits: literal.parse::<f32>().ok()?.to_bits(),
        }))
    }

    pub fn integer(value: i128) -> Self {
        u128::try_from(value).map_or(Self::Negative(value), Self::Unsigned)
    }

    pub fn object(mut entries: Vec<(String, Json)>) -> Self {
        sort_by_key(&mut entries);
        Self::Object(entries)
    }

    pub fn get(&self, step: &Step) -> Option<&Json> {
        let index = self.position(step)?;
        match self {
            Self::List(items) => items.get(index),
            Self::Object(entries) => Some(&entries[index].1),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, step: &Step) -> Option<&mut Json> {
        let index = self.position(step)?;
        match self {
            Self::List(items) => items.get_mut(index),
            Self::Object(entries) => Some(&mut entries[index].1),
            _ => None,
        }
    }

    fn position(&self, step: &Step) -> Option<usize> {
        match (self, step) {
            (Self::List(_), Step::Index(index)) => usize::try_from(*index).ok(),
            (Self::Object(entries), Step::Key(key)) => {
                entries.binary_search_by(|entry| entry.0.cmp(key)).ok()
            }
            _ => None,
        }
    }
}

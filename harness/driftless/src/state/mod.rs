//! A state as a tree, for naming the fields that differ. Two trees are equal exactly when the
//! states have one digest.

mod capture;
mod container;
mod hint;

use std::borrow::Cow;

use serde::Serialize;

pub(crate) use hint::{Hint, MapOrder};

/// How deep a state or a scenario's value may nest.
pub const MAX_DEPTH: usize = 128;

pub type Name = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Bool(bool),
    Unsigned(Width, u128),
    Signed(Width, i128),
    /// Floats are held by their bits.
    F32(u32),
    F64(u64),
    Char(char),
    Text(String),
    Bytes(Vec<u8>),
    None,
    Some(Box<State>),
    Unit,
    UnitStruct,
    Newtype(Box<State>),
    /// Sorted, if the order is ignored.
    Seq(Order, Vec<State>),
    Map(Order, Vec<(State, State)>),
    Tuple(Vec<State>),
    TupleStruct(Vec<State>),
    Struct(Vec<(Name, State)>),
    /// A field left out by `skip_serializing_if`. Without it, one that appears would pass for new.
    Skipped,
    /// The payload is a unit struct, a newtype, a tuple struct or a struct.
    Variant(Name, Box<State>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Order {
    Counts,
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    W8,
    W16,
    W32,
    W64,
    W128,
}

impl Width {
    pub fn bits(self) -> u32 {
        8 << self as u32
    }
}

impl State {
    pub fn capture(value: &(impl Serialize + ?Sized)) -> crate::Result<Self> {
        Ok(capture::root(value)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_is_captured_with_its_width() {
        let bits = |state| match state {
            Ok(State::Unsigned(width, _) | State::Signed(width, _)) => Some(width.bits()),
            _ => None,
        };
        assert_eq!(bits(State::capture(&1_u8)), Some(8));
        assert_eq!(bits(State::capture(&1_i128)), Some(128));
    }
}

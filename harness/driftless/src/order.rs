//! Whether the order of a collection's elements is part of the state.

use serde::{Serialize, Serializer};

use crate::state::Order;

const ORDERED: &str = "$driftless::Ordered";
const UNORDERED: &str = "$driftless::Unordered";

impl Order {
    /// The order that a newtype of this name asks for, if it is one of our wrappers.
    #[inline(always)]
    pub(crate) fn of_wrapper(name: &str) -> Option<Self> {
        match name {
            ORDERED => Some(Self::Counts),
            UNORDERED => Some(Self::Ignored),
            _ => None,
        }
    }
}

/// A sequence, array or map whose order does not count, such as the results of an ECS query, or a
/// hash set whose type is hidden behind `#[serde(transparent)]`.
#[derive(Clone, Copy, Debug)]
pub struct Unordered<T>(pub T);

/// A map whose order counts although its type is hidden, as it is in a struct with `flatten` or
/// behind a hand-written `Serialize`.
#[derive(Clone, Copy, Debug)]
pub struct Ordered<T>(pub T);

/// [`Unordered`] for a field: `#[serde(serialize_with = "driftless::unordered")]`.
///
/// # Errors
/// Only those of serializing `value`.
pub fn unordered<T: Serialize, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct(UNORDERED, value)
}

/// [`Ordered`] for a field: `#[serde(serialize_with = "driftless::ordered")]`.
///
/// # Errors
/// Only those of serializing `value`.
pub fn ordered<T: Serialize, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct(ORDERED, value)
}

impl<T: Serialize> Serialize for Unordered<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        unordered(&self.0, serializer)
    }
}

impl<T: Serialize> Serialize for Ordered<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ordered(&self.0, serializer)
    }
}

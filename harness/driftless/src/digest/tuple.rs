//! serde writes an array as a tuple, so under `Unordered` a tuple may have to become a set.

use serde::ser::{Serialize, SerializeSeq, SerializeTuple};

use super::collection::Collection;
use super::encoder::{Encoded, Outcome};
use super::fields::Fields;
use super::shape::{Kind, Shape};
use crate::error::SerializeError;
use crate::state::{Hint, Order};

pub(super) trait StartTuple<'a>:
    SerializeTuple<Ok = Encoded<'a>, Error = SerializeError>
{
    fn start(rest: &'a mut [u8], hint: Hint) -> Self;
}

impl<'a> StartTuple<'a> for Fields<'a> {
    #[inline(always)]
    fn start(rest: &'a mut [u8], _: Hint) -> Self {
        Self::new(rest, const { Shape::of(Kind::Tuple) })
    }
}

/// A tuple or an array inside `Ordered` or `Unordered`.
pub(super) enum WrappedTuple<'a> {
    Tuple(Fields<'a>),
    Set(Collection<'a>),
}

impl<'a> StartTuple<'a> for WrappedTuple<'a> {
    fn start(rest: &'a mut [u8], hint: Hint) -> Self {
        match hint.is_unordered_array() {
            true => Self::Set(Collection::seq(rest, Order::Ignored)),
            false => Self::Tuple(Fields::start(rest, hint)),
        }
    }
}

impl<'a> SerializeTuple for WrappedTuple<'a> {
    type Ok = Encoded<'a>;
    type Error = SerializeError;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        match self {
            Self::Tuple(fields) => fields.serialize_element(value),
            Self::Set(set) => set.serialize_element(value),
        }
    }

    fn end(self) -> Outcome<Encoded<'a>> {
        match self {
            Self::Tuple(fields) => fields.end(),
            Self::Set(set) => set.end(),
        }
    }
}

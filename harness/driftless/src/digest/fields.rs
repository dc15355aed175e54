//! Tuples and structs: the values lie side by side, and their places and names go into the shape.

use std::mem::take;

use serde::ser::{self, Serialize};

use super::encoder::{encode, Encoded, Outcome};
use super::shape::{Kind, Shape};
use crate::error::SerializeError;

pub(super) struct Fields<'a> {
    rest: &'a mut [u8],
    shape: Shape,
    count: u64,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn new(rest: &'a mut [u8], shape: Shape) -> Self {
        let count = 0;
        Self { rest, shape, count }
    }

    #[inline(always)]
    fn note(&mut self, name: Shape, value: Shape) {
        self.shape = self.shape.plus(name.0.wrapping_add(self.count), value);
        self.count += 1;
    }
}

macro_rules! compounds {
    ($($kind:ident::$method:ident($($name:ident)?),)+) => {$(
        impl<'a> ser::$kind for Fields<'a> {
            type Ok = Encoded<'a>;
            type Error = SerializeError;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($name: &'static str,)?
                value: &T,
            ) -> Outcome<()> {
                let value = encode(value, take(&mut self.rest))?;
                self.rest = value.rest;
                self.note(Shape(0)$(.named($name))?, value.shape);
                Ok(())
            }

            $(#[inline(always)]
            fn skip_field(&mut self, $name: &'static str) -> Outcome<()> {
                self.note(Shape(0).named($name), const { Shape::of(Kind::Skipped) });
                Ok(())
            })?

            #[inline(always)]
            fn end(self) -> Outcome<Encoded<'a>> {
                let Self { rest, shape, .. } = self;
                Ok(Encoded { rest, shape })
            }
        }
    )+};
}

compounds! {
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(name),
    SerializeStructVariant::serialize_field(name),
}

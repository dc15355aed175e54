//! Scenario values and states as bytes. They are the same in every version of the protocol and
//! cannot gain fields, because bundles store states in this form.

use super::{Malformed, Reader, Wire, Writer};
use crate::json::{Float, Json, Step};
use crate::state::{Order, State, Width};

impl Wire for Float {
    fn put(&self, out: &mut Writer<'_>) {
        self.literal.put(out);
        self.f64_bits.put(out);
        self.f32_bits.put(out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            literal: Wire::take(from)?,
            f64_bits: Wire::take(from)?,
            f32_bits: Wire::take(from)?,
        })
    }
}

/// A variant is its tag and then its parts, with no length.
macro_rules! value_enum {
    ($name:ident { $($tag:literal => $case:ident $(($($part:ident),+))?,)+ }) => {
        impl Wire for $name {
            fn put(&self, out: &mut Writer<'_>) {
                match self {$(
                    Self::$case $(($($part),+))? => {
                        u8::put(&$tag, out);
                        $($($part.put(out);)+)?
                    }
                )+}
            }

            fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
                match u8::take(from)? {
                    $($tag => {
                        $($(let $part = Wire::take(from)?;)+)?
                        Ok(Self::$case $(($($part),+))?)
                    })+
                    _ => Err(Malformed),
                }
            }
        }
    };
}

value_enum!(Step { 0 => Key(key), 1 => Index(index), });
value_enum!(Order { 0 => Counts, 1 => Ignored, });
value_enum!(Width { 0 => W8, 1 => W16, 2 => W32, 3 => W64, 4 => W128, });
value_enum!(Json {
    0 => Null,
    1 => Bool(value),
    2 => Unsigned(value),
    3 => Negative(value),
    4 => Float(value),
    5 => Text(text),
    6 => List(items),
    7 => Object(entries),
});
value_enum!(State {
    0 => Bool(value),
    1 => Unsigned(width, value),
    2 => Signed(width, value),
    3 => F32(bits),
    4 => F64(bits),
    5 => Char(value),
    6 => Text(text),
    7 => Bytes(bytes),
    8 => None,
    9 => Some(inner),
    10 => Unit,
    11 => UnitStruct,
    12 => Newtype(inner),
    13 => Seq(order, items),
    14 => Map(order, entries),
    15 => Tuple(items),
    16 => TupleStruct(items),
    17 => Struct(fields),
    18 => Variant(name, payload),
    19 => Skipped,
});

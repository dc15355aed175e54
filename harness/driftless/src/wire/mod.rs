//! Messages as bytes: fixed-width, little-endian, lengths first. Written by hand, because deriving
//! would switch on features of serde that the engine may not have.

#[macro_use]
mod record;
mod values;

use std::fmt;
use std::sync::Arc;

use crate::state::{Name, MAX_DEPTH};

/// The most elements in one message. Each takes far more memory than its bytes.
const MAX_ELEMENTS: usize = 1 << 23;

/// The versions of the protocol that have been released. A library speaks the latest, and the CLI
/// speaks them all. Sessions are written in the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// Records have no length, so they cannot gain fields.
    V1 = 1,
    V2 = 2,
    /// The same bytes. The CLI keeps an engine's writes out of the user's files, which it used to
    /// leave to the library, so an older one must not play this adapter.
    V3 = 3,
}

/// Bytes that are no message, or one past the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message is malformed or past the limits")
    }
}

impl std::error::Error for Malformed {}

/// Appends values to a message.
pub struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    version: Version,
}

/// Takes values from the front of a message.
pub struct Reader<'a> {
    bytes: &'a [u8],
    version: Version,
    depth: usize,
    /// How many more elements the message may hold.
    elements: usize,
}

/// A type that can be part of a message.
pub trait Wire: Sized {
    fn put(&self, out: &mut Writer<'_>);
    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed>;

    fn put_all(items: &[Self], out: &mut Writer<'_>) {
        items.iter().for_each(|item| item.put(out));
    }

    fn take_all(count: usize, from: &mut Reader<'_>) -> Result<Vec<Self>, Malformed> {
        from.elements = from.elements.checked_sub(count).ok_or(Malformed)?;
        from.nested(|from| {
            let mut items = Vec::with_capacity(count.min(from.bytes.len()).min(1024));
            for _ in 0..count {
                items.push(Self::take(from)?);
            }
            Ok(items)
        })
    }
}

/// Encodes in the latest version.
pub fn encode(message: &impl Wire) -> Vec<u8> {
    Version::LATEST.encode(message)
}

/// Decodes the latest version.
pub fn decode<T: Wire>(bytes: &[u8]) -> Result<T, Malformed> {
    Version::LATEST.decode(bytes)
}

impl Version {
    pub const LATEST: Self = Self::V3;

    pub fn encode(self, message: &impl Wire) -> Vec<u8> {
        let mut bytes = Vec::new();
        message.put(&mut Writer::new(&mut bytes, self));
        bytes
    }

    pub fn decode<T: Wire>(self, bytes: &[u8]) -> Result<T, Malformed> {
        let mut reader = Reader {
            bytes,
            version: self,
            depth: 0,
            elements: MAX_ELEMENTS,
        };
        let message = T::take(&mut reader)?;
        reader.bytes.is_empty().then_some(message).ok_or(Malformed)
    }
}

impl<'a> Writer<'a> {
    pub(crate) fn new(bytes: &'a mut Vec<u8>, version: Version) -> Self {
        Self { bytes, version }
    }

    /// Writes fields after their total length, so that a reader can skip those it does not know.
    pub(crate) fn record(&mut self, put_fields: impl FnOnce(&mut Self)) {
        let start = self.begin_record();
        put_fields(self);
        self.end_record(start);
    }

    fn begin_record(&mut self) -> usize {
        self.added(&0_u32);
        self.bytes.len()
    }

    fn end_record(&mut self, start: usize) {
        if self.version != Version::V1 {
            let length = (self.bytes.len() - start) as u32;
            self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
    }

    /// Writes a field that was added to its record later. Version 1 has no room for one.
    pub(crate) fn added(&mut self, field: &impl Wire) {
        if self.version != Version::V1 {
            field.put(self);
        }
    }
}

impl<'a> Reader<'a> {
    /// Reads the fields that this version of the library knows, and skips the rest.
    pub(crate) fn record<T>(
        &mut self,
        take_fields: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        let rest = self.begin_record()?;
        let record = take_fields(self);
        self.bytes = rest.unwrap_or(self.bytes);
        record
    }

    /// Returns what follows the record, if it has a length.
    fn begin_record(&mut self) -> Result<Option<&'a [u8]>, Malformed> {
        if self.version == Version::V1 {
            return Ok(None);
        }
        let length = u32::take(self)? as usize;
        let fields = self.bytes(length)?;
        Ok(Some(std::mem::replace(&mut self.bytes, fields)))
    }

    /// Reads a field that was added to its record later, or its default if the writer is older.
    pub(crate) fn added<T: Wire + Default>(&mut self) -> Result<T, Malformed> {
        if self.version == Version::V1 || self.bytes.is_empty() {
            return Ok(T::default());
        }
        T::take(self)
    }

    fn bytes(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        let (taken, rest) = self.bytes.split_at_checked(count).ok_or(Malformed)?;
        self.bytes = rest;
        Ok(taken)
    }

    fn nested<T>(
        &mut self,
        take: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        // A variant is two levels here, and the message around a value adds a few.
        if self.depth > 2 * MAX_DEPTH + 8 {
            return Err(Malformed);
        }
        self.depth += 1;
        let value = take(self);
        self.depth -= 1;
        value
    }
}

macro_rules! wire_numbers {
    ($($number:ty)+) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Writer<'_>) {
                out.bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
                let (bytes, rest) = from.bytes.split_first_chunk().ok_or(Malformed)?;
                from.bytes = rest;
                Ok(Self::from_le_bytes(*bytes))
            }

            fn put_all(items: &[Self], out: &mut Writer<'_>) {
                out.bytes.reserve(size_of_val(items));
                items.iter().for_each(|item| out.bytes.extend_from_slice(&item.to_le_bytes()));
            }

            fn take_all(count: usize, from: &mut Reader<'_>) -> Result<Vec<Self>, Malformed> {
                let bytes = from.bytes(count.saturating_mul(size_of::<Self>()))?;
                let number = |bytes: &[u8]| Self::from_le_bytes(bytes.try_into().expect("exact"));
                Ok(bytes.chunks_exact(size_of::<Self>()).map(number).collect())
            }
        }
    )+};
}

wire_numbers!(u32 u64 u128 i128);

impl Wire for u8 {
    fn put(&self, out: &mut Writer<'_>) {
        out.bytes.push(*self);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(from.bytes(1)?[0])
    }

    fn put_all(items: &[Self], out: &mut Writer<'_>) {
        out.bytes.extend_from_slice(items);
    }

    fn take_all(count: usize, from: &mut Reader<'_>) -> Result<Vec<Self>, Malformed> {
        Ok(from.bytes(count)?.to_vec())
    }
}

/// Types that travel as another type.
macro_rules! wire_as {
    ($($name:ty: |$value:ident| $put:expr, |$raw:ident: $kind:ty| $take:expr;)+) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Writer<'_>) {
                let $value = self;
                $put.put(out);
            }

            fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
                let $raw = <$kind>::take(from)?;
                $take.ok_or(Malformed)
            }
        }
    )+};
}

wire_as! {
    bool: |value| u8::from(*value), |raw: u8| (raw < 2).then_some(raw == 1);
    char: |value| u32::from(*value), |raw: u32| char::from_u32(raw);
    String: |value| Bytes(value.as_bytes()), |raw: Vec<u8>| String::from_utf8(raw).ok();
    Name: |value| Bytes(value.as_bytes()), |raw: String| Some(raw.into());
    Arc<[u8]>: |value| Bytes(value), |raw: Vec<u8>| Some(raw.into());
}

/// Is written as a `Vec<u8>` is.
struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn put(&self, out: &mut Writer<'_>) {
        (self.0.len() as u32).put(out);
        u8::put_all(self.0, out);
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Writer<'_>) {
        (self.len() as u32).put(out);
        T::put_all(self, out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        T::take_all(u32::take(from)? as usize, from)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Writer<'_>) {
        self.is_some().put(out);
        T::put_all(self.as_slice(), out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        bool::take(from)?.then(|| T::take(from)).transpose()
    }
}

impl<T: Wire> Wire for Box<T> {
    fn put(&self, out: &mut Writer<'_>) {
        T::put(self, out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        from.elements = from.elements.checked_sub(1).ok_or(Malformed)?;
        from.nested(T::take).map(Box::new)
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Writer<'_>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok((A::take(from)?, B::take(from)?))
    }
}

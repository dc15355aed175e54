//! Sequences and maps. Where order counts, the elements stay in the buffer. Where it does not,
//! each is hashed and only the sum of the hashes is kept, which needs no sorting and no memory.

use std::mem::take;

use serde::ser::{Error as _, Serialize, SerializeMap, SerializeSeq};
use xxhash_rust::xxh3::xxh3_64;

use super::encoder::{encode, put, Encoded, Outcome};
use super::shape::{Kind, Shape};
use crate::error::SerializeError;
use crate::state::{MapOrder, Order};

/// With less room than this before an element, the buffer counts as full. Knowing that, the
/// optimiser drops the checks of the element's fields and copies neighbours as one.
const HEADROOM_BYTES: usize = 1024;

/// Elements are hashed in batches, because reading what has only just been written stalls the CPU.
const BATCH_BYTES: usize = 1024;

pub(super) struct Collection<'a> {
    rest: &'a mut [u8],
    order: Order,
    /// Whether the first entry of this map may still change its order.
    is_open: bool,
    shape: Shape,
    /// The shape of the latest element. Only a change of shape is hashed.
    latest: Shape,
    count: u64,
    sum: u64,
    /// How much of `rest` holds elements that are not in the sum yet, each followed by its length.
    waiting: usize,
    /// A key that waits for its value: the room that it left, and its shape.
    key: Option<(usize, Shape)>,
}

impl<'a> Collection<'a> {
    #[inline(always)]
    pub(super) fn seq(rest: &'a mut [u8], order: Order) -> Self {
        match order {
            Order::Counts => Self::new(rest, order, const { Shape::of(Kind::Seq) }),
            Order::Ignored => Self::new(rest, order, const { Shape::of(Kind::Set) }),
        }
    }

    #[inline(always)]
    pub(super) fn map(rest: &'a mut [u8], order: Order) -> Self {
        match order {
            Order::Counts => Self::new(rest, order, const { Shape::of(Kind::OrderedMap) }),
            Order::Ignored => Self::new(rest, order, const { Shape::of(Kind::Map) }),
        }
    }

    /// A map that is written entry by entry.
    #[inline(always)]
    pub(super) fn entries(rest: &'a mut [u8], order: MapOrder) -> Self {
        match order {
            MapOrder::Known(order) => Self::map(rest, order),
            MapOrder::Open => Self {
                is_open: true,
                ..Self::map(rest, Order::Ignored)
            },
        }
    }

    #[inline(always)]
    fn new(rest: &'a mut [u8], order: Order, shape: Shape) -> Self {
        Self {
            rest,
            order,
            is_open: false,
            shape,
            latest: Shape(0),
            count: 0,
            sum: 0,
            waiting: 0,
            key: None,
        }
    }

    /// Takes a map's entries as pairs.
    #[inline(always)]
    pub(super) fn collect(
        mut self,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Outcome<Encoded<'a>> {
        for item in items {
            self.serialize_element(&item)?;
        }
        SerializeSeq::end(self)
    }

    #[inline(always)]
    fn overflow(&mut self) {
        (self.rest, self.waiting) = (&mut [], 0);
    }

    #[inline(always)]
    fn keep(&mut self, element: Encoded<'a>) {
        self.rest = element.rest;
        if element.shape != self.latest {
            self.latest = element.shape;
            self.shape = self.shape.plus(self.count, element.shape);
        }
    }

    /// Adds to the batch the sealed element that follows it, which has `left` bytes after it.
    #[inline(always)]
    fn add(&mut self, left: usize) {
        let end = self.rest.len() - left;
        let length = (end - self.waiting) as u32;
        match put(&mut self.rest[end..], length.to_le_bytes()).len() {
            0 => self.overflow(),
            left => self.waiting = self.rest.len() - left,
        }
        if self.waiting >= BATCH_BYTES {
            self.sum = add_hashes(self.sum, &self.rest[..take(&mut self.waiting)]);
        }
    }
}

fn add_hashes(mut sum: u64, mut batch: &[u8]) -> u64 {
    while let Some((rest, length)) = batch.split_last_chunk() {
        let (rest, element) = rest.split_at(rest.len() - u32::from_le_bytes(*length) as usize);
        sum = sum.wrapping_add(xxh3_64(element));
        batch = rest;
    }
    sum
}

#[cold]
fn unpaired() -> SerializeError {
    SerializeError::custom("a map's keys and values do not come in pairs")
}

impl<'a> SerializeSeq for Collection<'a> {
    type Ok = Encoded<'a>;
    type Error = SerializeError;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        if self.rest.len() - self.waiting < HEADROOM_BYTES {
            self.overflow();
            return Ok(());
        }
        match self.order {
            Order::Counts => {
                let element = encode(value, take(&mut self.rest))?;
                self.keep(element);
            }
            Order::Ignored => {
                let room = &mut self.rest[self.waiting..];
                let left = encode(value, room)?.seal();
                self.add(left);
            }
        }
        self.count += 1;
        Ok(())
    }

    #[inline(always)]
    fn end(self) -> Outcome<Encoded<'a>> {
        let rest = match self.order {
            Order::Counts => self.rest,
            Order::Ignored => {
                let sum = add_hashes(self.sum, &self.rest[..self.waiting]);
                put(self.rest, sum.to_le_bytes())
            }
        };
        Ok(Encoded {
            rest: put(rest, self.count.to_le_bytes()),
            shape: self.shape,
        })
    }
}

impl<'a> SerializeMap for Collection<'a> {
    type Ok = Encoded<'a>;
    type Error = SerializeError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        let key = encode(key, &mut self.rest[self.waiting..])?;
        match self.key.replace((key.rest.len(), key.shape)) {
            None => Ok(()),
            Some(_) => Err(unpaired()),
        }
    }

    /// Completes the pair that [`Collection::collect`] would have written.
    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        let (left, key) = self.key.take().ok_or_else(unpaired)?;
        let start = self.rest.len() - left;
        let value = encode(value, &mut self.rest[start..])?;
        let shape = Shape::of(Kind::Tuple).plus(0, key).plus(1, value.shape);
        match self.order {
            Order::Counts => {
                let left = value.rest.len();
                let all = take(&mut self.rest);
                let end = all.len() - left;
                let rest = &mut all[end..];
                self.keep(Encoded { rest, shape });
            }
            Order::Ignored => {
                let left = Encoded { shape, ..value }.seal();
                self.add(left);
            }
        }
        self.count += 1;
        Ok(())
    }

    #[inline]
    fn serialize_entry<K, V>(&mut self, key: &K, value: &V) -> Outcome<()>
    where
        K: Serialize + ?Sized,
        V: Serialize + ?Sized,
    {
        if self.is_open && self.count == 0 && self.key.is_none() {
            *self = Self::map(take(&mut self.rest), MapOrder::shown_by::<K, V>(value));
        }
        self.serialize_key(key)?;
        self.serialize_value(value)
    }

    #[inline(always)]
    fn end(self) -> Outcome<Encoded<'a>> {
        match self.key {
            None => SerializeSeq::end(self),
            Some(_) => Err(unpaired()),
        }
    }
}

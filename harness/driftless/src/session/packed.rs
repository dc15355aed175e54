//! The inputs of a stretch of ticks, packed. Inputs of one shape and one place in their tick, such as
//! the second player's stick, make a *stream*, whose values are stored as columns.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::{DeserializeOwned, Error as _};

use super::shape::Shaped;
use super::{columns, unshape, varint};
use crate::json::Misfit;

/// Later inputs of a tick share the last place.
const PLACES: usize = 16;
/// What one tick may hold, and one block.
pub(super) const MAX_TICK: Size = Size {
    inputs: 1 << 16,
    bytes: 1 << 20,
};
const MAX_BLOCK: Size = Size {
    inputs: 1 << 20,
    bytes: 16 << 20,
};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub(super) inputs: usize,
    /// Of shapes and values, once unpacked.
    pub(super) bytes: usize,
}

#[derive(Clone, Debug)]
struct Stream {
    shape: Vec<u8>,
    width: usize,
    rows: usize,
    values: Vec<u8>,
}

/// Ticks in a row that come so long after the one before, and have inputs from these streams.
#[derive(Clone, Debug)]
struct Stretch {
    gap: u64,
    repeats: u64,
    streams: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Packer {
    streams: Vec<Stream>,
    /// For each shape, its first stream and the stream of each place.
    by_shape: BTreeMap<Vec<u8>, (usize, [Option<usize>; PLACES])>,
    stretches: Vec<Stretch>,
    /// The streams of the tick that is being added.
    current: Vec<usize>,
    /// Counted from the tick before the block.
    latest: u64,
    size: Size,
}

impl Packer {
    pub(super) fn is_full(&self) -> bool {
        self.size.inputs + MAX_TICK.inputs > MAX_BLOCK.inputs
            || self.size.bytes + MAX_TICK.bytes > MAX_BLOCK.bytes
    }

    /// `offset` counts from the tick before the block.
    pub(super) fn add(&mut self, offset: u64, inputs: &Shaped) {
        self.current.clear();
        for (place, (shape, values)) in inputs.inputs().enumerate() {
            let as_before = self
                .stretches
                .last()
                .and_then(|it| it.streams.get(place).copied());
            let index = as_before.filter(|&it| self.streams[it].shape == shape);
            let index =
                index.unwrap_or_else(|| self.stream(place.min(PLACES - 1), shape, values.len()));
            self.streams[index].rows += 1;
            self.streams[index].values.extend_from_slice(values);
            self.current.push(index);
        }
        if self.current.is_empty() {
            return;
        }
        self.size.inputs += self.current.len();
        self.size.bytes += inputs.bytes();
        let gap = offset - std::mem::replace(&mut self.latest, offset);
        match self.stretches.last_mut() {
            Some(last) if last.gap == gap && last.streams == self.current => last.repeats += 1,
            _ => self.stretches.push(Stretch {
                gap,
                repeats: 1,
                streams: self.current.clone(),
            }),
        }
    }

    fn stream(&mut self, place: usize, shape: &[u8], width: usize) -> usize {
        let next = self.streams.len();
        let (_, places) = self
            .by_shape
            .entry(shape.to_vec())
            .or_insert((next, [None; PLACES]));
        *places[place].get_or_insert_with(|| {
            self.streams.push(Stream {
                shape: shape.to_vec(),
                width,
                rows: 0,
                values: Vec::new(),
            });
            next
        })
    }

    /// Writes nothing if there are no inputs.
    pub(super) fn finish(self, out: &mut Vec<u8>) {
        if self.streams.is_empty() {
            return;
        }
        for count in [self.size.bytes, self.streams.len()] {
            varint::put(out, count as u64);
        }
        for (
            index,
            Stream {
                shape,
                width,
                rows,
                values,
            },
        ) in self.streams.iter().enumerate()
        {
            let first = self.by_shape[shape].0;
            varint::put(out, (index - first) as u64);
            if first == index {
                varint::put_sized(out, shape);
            }
            varint::put(out, *width as u64);
            varint::put(out, *rows as u64);
            columns::put(out, values, *width);
        }
        for Stretch {
            gap,
            repeats,
            streams,
        } in &self.stretches
        {
            let numbers = [*gap, *repeats, streams.len() as u64]
                .into_iter()
                .chain(streams.iter().map(|&it| it as u64));
            numbers.for_each(|number| varint::put(out, number));
        }
    }
}

/// A block's inputs, ready to be read tick by tick.
#[derive(Default)]
pub struct Unpacked<'a> {
    /// Each one's shape, width and values.
    streams: Vec<(&'a [u8], usize, Vec<u8>)>,
    /// Each is a stream and a row.
    inputs: Vec<(u32, u32)>,
    /// Those that have inputs, in order.
    ticks: Vec<(u64, Range<usize>)>,
}

impl<'a> Unpacked<'a> {
    /// The block holds the ticks from `after + 1` to `last`. Inputs past that have been taken back.
    pub fn new(after: u64, last: u64, packed: &'a [u8]) -> Result<Self, Misfit> {
        let mut unpacked = Self::default();
        if !packed.is_empty() {
            unpacked
                .fill(after, packed)
                .ok_or_else(|| Misfit::custom("its inputs are malformed"))?;
        }
        unpacked.ticks.retain(|(tick, _)| *tick <= last);
        Ok(unpacked)
    }

    fn fill(&mut self, mut tick: u64, mut packed: &'a [u8]) -> Option<()> {
        let from = &mut packed;
        let mut room = varint::take_count(from, MAX_BLOCK.bytes)?;
        // For each stream, the rows that it has and those that ticks have used.
        let mut rows = Vec::new();
        for index in 0..varint::take_count(from, MAX_BLOCK.inputs)? {
            let shape = match varint::take_count(from, index)? {
                0 => varint::take_sized(from)?,
                back => self.streams[index - back].0,
            };
            let (width, count) = (
                varint::take_count(from, MAX_TICK.bytes)?,
                varint::take_count(from, MAX_BLOCK.inputs)?,
            );
            room = room.checked_sub(
                (shape.len().max(1) + width)
                    .checked_mul(count)
                    .filter(|it| *it > 0)?,
            )?;
            self.streams
                .push((shape, width, columns::take(from, count, width)?));
            rows.push((count, 0));
        }
        while !from.is_empty() {
            let (gap, repeats) = (
                varint::take(from).filter(|it| *it > 0)?,
                varint::take(from)?,
            );
            let count = varint::take_count(from, MAX_TICK.inputs).filter(|it| *it > 0)?;
            let streams = (0..count)
                .map(|_| varint::take_count(from, MAX_BLOCK.inputs))
                .collect::<Option<Vec<_>>>()?;
            let size = |&stream: &usize| self.streams.get(stream).map(|it| it.0.len() + it.1);
            let fits = |room: usize, stream| room.checked_sub(size(stream)?);
            streams.iter().try_fold(MAX_TICK.bytes, fits)?;
            for _ in 0..repeats {
                tick = tick
                    .checked_add(gap)
                    .filter(|_| self.inputs.len() + count <= MAX_BLOCK.inputs)?;
                self.ticks
                    .push((tick, self.inputs.len()..self.inputs.len() + count));
                for &stream in &streams {
                    let (_, used) = rows.get_mut(stream).filter(|(count, used)| used < count)?;
                    self.inputs.push((stream as u32, *used as u32));
                    *used += 1;
                }
            }
        }
        Some(())
    }

    /// The first tick from this one on that has inputs.
    pub fn next_tick(&self, from: u64) -> Option<u64> {
        self.ticks
            .get(self.ticks.partition_point(|it| it.0 < from))
            .map(|it| it.0)
    }

    pub fn ticks(&self) -> impl Iterator<Item = u64> + '_ {
        self.ticks.iter().map(|it| it.0)
    }

    /// The shape and the values of each input of a tick.
    pub(super) fn shaped(&self, tick: u64) -> impl Iterator<Item = (&[u8], &[u8])> {
        let range = self
            .ticks
            .binary_search_by_key(&tick, |it| it.0)
            .map_or(0..0, |at| self.ticks[at].1.clone());
        self.inputs[range].iter().map(|&(stream, row)| {
            let (shape, width, values) = &self.streams[stream as usize];
            (*shape, &values[row as usize * width..][..*width])
        })
    }

    /// Replaces `inputs` by those of a tick.
    pub fn read<T: DeserializeOwned>(&self, tick: u64, inputs: &mut Vec<T>) -> Result<(), Misfit> {
        inputs.clear();
        for shaped in self.shaped(tick) {
            inputs.push(unshape::read(shaped).map_err(|misfit| at_tick(tick, misfit))?);
        }
        Ok(())
    }
}

fn at_tick(tick: u64, misfit: Misfit) -> Misfit {
    Misfit::custom(format!("an input of tick {tick} does not fit: {misfit}"))
}

//! A session's inputs, unpacked a block at a time.

use serde::de::DeserializeOwned;

use crate::guest::protocol::PackedInputs;
use crate::json::Misfit;
use crate::session::Unpacked;

const READ_BEFORE: &str = "all were read once before";

pub(super) struct Packed<'a> {
    /// The first is `current`.
    blocks: &'a [PackedInputs],
    current: Unpacked<'a>,
}

fn unpack(block: Option<&PackedInputs>) -> Result<Unpacked<'_>, Misfit> {
    block.map_or(Ok(Unpacked::default()), |it| {
        Unpacked::new(it.after, it.last, &it.bytes)
    })
}

impl<'a> Packed<'a> {
    /// Reads them all now, so that a bad input is refused even if the run would end before it.
    pub(super) fn new<T: DeserializeOwned>(blocks: &'a [PackedInputs]) -> Result<Self, Misfit> {
        let mut inputs = Vec::<T>::new();
        for block in blocks {
            let unpacked = unpack(Some(block))?;
            unpacked
                .ticks()
                .try_for_each(|tick| unpacked.read(tick, &mut inputs))?;
        }
        Ok(Self {
            blocks,
            current: unpack(blocks.first())?,
        })
    }

    /// Replaces `inputs` by this tick's, and returns the next tick whose inputs may differ.
    pub(super) fn advance<T: DeserializeOwned>(&mut self, tick: u64, inputs: &mut Vec<T>) -> u64 {
        let passed = self.blocks.iter().take_while(|it| it.last < tick).count();
        if passed > 0 {
            self.blocks = &self.blocks[passed..];
            self.current = unpack(self.blocks.first()).expect(READ_BEFORE);
        }
        self.current.read(tick, inputs).expect(READ_BEFORE);
        let block_end = self.blocks.first().map_or(u64::MAX, |it| it.last + 1);
        self.current
            .next_tick(tick)
            .unwrap_or(block_end)
            .max(tick + 1)
    }

    /// The inputs of this tick or a later one.
    pub(super) fn peek<T: DeserializeOwned>(&self, tick: u64) -> Vec<T> {
        let mut inputs = Vec::new();
        let read = match self.blocks.iter().position(|it| it.last >= tick) {
            Some(0) | None => self.current.read(tick, &mut inputs),
            Some(later) => unpack(self.blocks.get(later)).and_then(|it| it.read(tick, &mut inputs)),
        };
        read.expect(READ_BEFORE);
        inputs
    }
}

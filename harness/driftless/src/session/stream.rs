//! Writing the ticks that are final, block by block.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use super::file::{self, kind, Ticks};
use super::packed::Packer;
use super::recorder::Tick;
use super::varint;
use crate::build::Build;
use crate::Error;

/// The ticks of the first block, and the most. A short game that crashes still leaves some.
const BLOCK_TICKS: (usize, usize) = (16, 128);
/// States may take this much of a session, and one more byte for each tick.
const STATE_ALLOWANCE: u64 = 256 << 10;
/// Of the states past that allowance, the latest so many, up to so many bytes, are written at the end.
const LATEST_STATES: (usize, usize) = (16, 2 << 20);

pub(super) enum Sink {
    Memory(Vec<u8>),
    /// The lock is never taken. It lets a recorder be shared between threads.
    Writer(Mutex<Box<dyn Write + Send>>),
    Failed(Error),
}

impl Sink {
    pub(super) fn failed(error: &io::Error) -> Self {
        Self::Failed(Error::msg(format!("cannot write the session: {error}")))
    }

    pub(super) fn write(&mut self, bytes: &[u8]) {
        match self {
            Self::Memory(all) => all.extend_from_slice(bytes),
            Self::Writer(writer) => {
                let writer = writer.get_mut().unwrap_or_else(PoisonError::into_inner);
                if let Err(error) = writer.write_all(bytes).and_then(|()| writer.flush()) {
                    *self = Self::failed(&error);
                }
            }
            Self::Failed(_) => {}
        }
    }
}

impl Clone for Sink {
    fn clone(&self) -> Self {
        match self {
            Self::Memory(bytes) => Self::Memory(bytes.clone()),
            Self::Writer(_) => Self::Failed(Error::msg(
                "a clone of a recorder does not have its file or writer",
            )),
            Self::Failed(error) => Self::Failed(error.clone()),
        }
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sink")
    }
}

#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub(super) sink: Sink,
    /// The last tick of the last block, and the last that it has been given.
    written: u64,
    pub(super) last: u64,
    /// The sink has ticks after `written`, which the next block must withdraw.
    is_taken_back: bool,
    block: Block,
    block_ticks: usize,
    state_bytes: u64,
    /// Each as its block's payload.
    latest_states: VecDeque<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
struct Block {
    ticks: usize,
    inputs: Packer,
    /// Runs of consecutive ticks, each with its first.
    digests: Vec<(u64, Vec<u8>)>,
    states: Vec<Vec<u8>>,
    /// For each, how far past the last block it played on from, and then its depth.
    rollbacks: Vec<u64>,
}

impl Stream {
    /// Writes `start`, after which the session has the ticks up to `written`.
    pub(super) fn new(mut sink: Sink, mut start: Vec<u8>, written: u64) -> Self {
        file::put_block(
            &mut start,
            kind::BUILD,
            &file::encode(&Build::ours(cfg!(debug_assertions))),
        );
        sink.write(&start);
        Self {
            sink,
            written,
            last: written,
            is_taken_back: false,
            block: Block::default(),
            block_ticks: BLOCK_TICKS.0,
            state_bytes: written,
            latest_states: VecDeque::new(),
        }
    }

    pub(super) fn add(&mut self, tick: &Tick) {
        let Block {
            ticks,
            inputs,
            digests,
            states,
            rollbacks,
        } = &mut self.block;
        // A tick that is witnessed after a flush has had its inputs written.
        if tick.number > self.last {
            inputs.add(tick.number - self.written, &tick.inputs);
            if tick.rollback > 0 {
                rollbacks.extend([tick.number - self.written, tick.rollback]);
            }
        }
        self.last = tick.number;
        *ticks += 1;
        match (tick.digest.map(u64::to_le_bytes), digests.last_mut()) {
            (Some(digest), Some((first, run))) if tick.number - *first == run.len() as u64 / 8 => {
                run.extend(digest)
            }
            (Some(digest), _) => digests.push((tick.number, digest.into())),
            (None, _) => {}
        }
        if let Some(state) = &tick.state {
            let mut payload = Vec::new();
            varint::put(&mut payload, tick.number);
            payload.extend_from_slice(state);
            if tick.needs_state || self.state_bytes <= STATE_ALLOWANCE.saturating_add(tick.number) {
                self.state_bytes += payload.len() as u64;
                states.push(payload);
            } else {
                let latest = &mut self.latest_states;
                latest.push_back(payload);
                while latest.len() > 1
                    && (latest.len() > LATEST_STATES.0
                        || latest.iter().map(Vec::len).sum::<usize>() > LATEST_STATES.1)
                {
                    latest.pop_front();
                }
            }
        }
        if *ticks >= self.block_ticks || inputs.is_full() {
            self.block_ticks = BLOCK_TICKS.1.min(self.block_ticks * 2);
            self.write_block();
        }
    }

    /// Withdraws the ticks after `last`. They must all be written, as after a flush.
    pub(super) fn take_back(&mut self, last: u64) {
        (self.written, self.last, self.is_taken_back) = (last, last, true);
        self.latest_states
            .retain(|payload| varint::take(&mut &payload[..]) <= Some(last));
    }

    pub(super) fn write_block(&mut self) {
        let block = std::mem::take(&mut self.block);
        if block.ticks == 0 && self.last == self.written && !self.is_taken_back {
            return;
        }
        let (mut digests, mut inputs, mut out) = (Vec::new(), Vec::new(), Vec::new());
        if std::mem::take(&mut self.is_taken_back) {
            file::put_numbers(&mut out, kind::TAKEN_BACK, &[self.written]);
        }
        for (first, run) in block.digests {
            varint::put(&mut digests, first - self.written);
            varint::put_sized(&mut digests, &run);
        }
        block.inputs.finish(&mut inputs);
        Ticks {
            after: self.written,
            last: self.last,
            digests: &digests,
            inputs: &inputs,
        }
        .put(&mut out);
        if !block.rollbacks.is_empty() {
            file::put_numbers(&mut out, kind::ROLLBACKS, &block.rollbacks);
        }
        block
            .states
            .iter()
            .for_each(|state| file::put_block(&mut out, kind::STATE, state));
        self.sink.write(&out);
        self.written = self.last;
    }

    /// Says that so many of the ticks that were written last were never confirmed, and how many of
    /// those are within reach of the game's rollbacks.
    pub(super) fn write_guesses(&mut self, unconfirmed: u64, within_reach: u64) {
        let mut out = Vec::new();
        file::put_numbers(&mut out, kind::GUESSES, &[unconfirmed, within_reach]);
        self.sink.write(&out);
    }

    /// Follows the last block.
    pub(super) fn write_end(&mut self, is_finished: bool) {
        let mut out = Vec::new();
        self.latest_states
            .drain(..)
            .for_each(|state| file::put_block(&mut out, kind::STATE, &state));
        if is_finished {
            file::put_block(&mut out, kind::END, &[]);
        }
        self.sink.write(&out);
    }
}

//! The flight recorder: the ticks that may still change, and when they become final.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::file::{self, Header};
use super::packed::MAX_TICK;
use super::shape::Shaped;
use super::stream::{Sink, Stream};
use crate::json::exactly;
use crate::state::State;
use crate::{Digester, Error, Result};

/// Unless ticks are confirmed, the latest so many wait for a rollback, or four times the deepest.
const HELD_TICKS: u64 = 32;
/// A whole state costs far more than its digest. Each is kept until they have taken this much, and
/// then one in so many ticks.
const STATES: (usize, u64) = (1 << 20, 512);

/// Records live play: the seed, the setup, the inputs, and what this machine computed from them.
///
/// ```no_run
/// # let (state, inputs) = (0, [5_u64]);
/// let mut recorder = driftless::Recorder::new("counter", 1, 7, &())?.stream_to("match.session")?;
/// recorder.witness(0, &state)?;
/// recorder.record(1, &inputs)?;
/// recorder.witness(1, &state)?;
/// recorder.finish()?;
/// # Ok::<(), driftless::Error>(())
/// ```
///
/// One that streams takes flat memory. If its writer fails, as on a full disk, the game goes on and
/// only [`flush`](Self::flush) and [`finish`](Self::finish) say so. One that does not stream keeps
/// everything for [`write`](Self::write).
#[derive(Clone, Debug)]
pub struct Recorder {
    pub(super) header: Header,
    pub(super) save: Option<Vec<u8>>,
    /// The latest tick.
    pub(super) ticks: u64,
    /// The ticks that have something and are not final, in order.
    pub(super) pending: VecDeque<Tick>,
    pub(super) stream: Option<Stream>,
    /// No tick up to this one can be recorded again. A flush may have written later ones.
    pub(super) settled: u64,
    confirmed: Option<u64>,
    deepest_rollback: u64,
    /// The tick that was recorded last, which is before `ticks` during a rollback.
    latest_recorded: u64,
    digester: Digester,
    state_bytes: usize,
    /// Hashes of shapes that are known to read back.
    checked: Box<[u64; 64]>,
    /// So that a tick allocates nothing.
    spare: Vec<Shaped>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tick {
    pub(super) number: u64,
    pub(super) inputs: Shaped,
    is_recorded: bool,
    /// The most ticks that a rollback has taken back, of those rollbacks that played on from this one.
    pub(super) rollback: u64,
    pub(super) digest: Option<u64>,
    pub(super) state: Option<Vec<u8>>,
    /// The game has asked for its state, which holds when it is played again too.
    pub(super) needs_state: bool,
    /// A flush has written it as it is now.
    is_flushed: bool,
}

impl Recorder {
    /// Begins a recording of the simulation with this `NAME` and `RULES`.
    ///
    /// # Errors
    /// If a scenario cannot hold `setup` exactly: a NaN, say, or `Some(None)`.
    pub fn new<S: Serialize + DeserializeOwned>(
        simulation: &str,
        rules: u32,
        seed: u64,
        setup: &S,
    ) -> Result<Self> {
        let setup = exactly(setup)
            .map_err(|error| Error::msg(format!("cannot record the setup: {error}")))?;
        Ok(Self {
            header: Header {
                simulation: simulation.to_owned(),
                rules: Some(rules),
                seed,
                setup,
            },
            save: None,
            ticks: 0,
            pending: VecDeque::new(),
            stream: None,
            settled: 0,
            confirmed: None,
            deepest_rollback: 0,
            latest_recorded: 0,
            digester: Digester::default(),
            state_bytes: 0,
            checked: Box::new([0; 64]),
            spare: Vec::new(),
        })
    }

    /// Makes it start from a save that the simulation's `restore` loads. Ticks count from there:
    /// the save is tick 0.
    ///
    /// # Errors
    /// If it streams already.
    pub fn from_save(mut self, save: impl Into<Vec<u8>>) -> Result<Self> {
        self.require_no_stream()?;
        self.save = Some(save.into());
        Ok(self)
    }

    /// Records the inputs of the step that produces `tick`, in place of any recorded for it before.
    /// The recording lasts until the latest tick recorded, with or without inputs.
    ///
    /// # Errors
    /// If `tick` is 0 or has been streamed, or a scenario cannot hold an input exactly. The
    /// recording is then unchanged.
    pub fn record<I: Serialize + DeserializeOwned>(
        &mut self,
        tick: u64,
        inputs: &[I],
    ) -> Result<()> {
        if tick == 0 {
            return Err(Error::msg(
                "cannot record tick 0: the first step produces tick 1",
            ));
        }
        let shaped = self
            .require_open(tick - 1)
            .and_then(|()| self.shape(inputs));
        let shaped =
            shaped.map_err(|error| Error::msg(format!("cannot record tick {tick}: {error}")))?;
        self.take_back(tick - 1);
        let is_new = tick > self.ticks;
        let previous = std::mem::replace(&mut self.latest_recorded, tick);
        if is_new && inputs.is_empty() {
            self.spare.push(shaped);
        } else {
            let depth = self.ticks.saturating_sub(tick) + 1;
            let entry = self.entry(tick);
            entry.inputs = shaped;
            if tick <= previous {
                entry.rollback = entry.rollback.max(previous - tick + 1);
            }
            if std::mem::replace(&mut entry.is_recorded, true) || depth > 1 {
                (entry.digest, entry.state) = (None, None);
                self.deepest_rollback = self.deepest_rollback.max(depth);
            }
        }
        if is_new {
            self.ticks = tick;
            self.settle(self.certain());
        }
        Ok(())
    }

    fn shape<I: Serialize + DeserializeOwned>(&mut self, inputs: &[I]) -> Result<Shaped> {
        let mut shaped = self.spare.pop().unwrap_or_default();
        shaped.clear();
        for input in inputs {
            let hash = xxh3_64(shaped.push(input)?);
            if inputs.len() > MAX_TICK.inputs || shaped.bytes() > MAX_TICK.bytes {
                return Err(Error::msg(format!(
                    "it has more than {} inputs or {} bytes",
                    MAX_TICK.inputs, MAX_TICK.bytes
                )));
            }
            let known = &mut self.checked[hash as usize % 64];
            // Reading an input back costs many times what the rest of a tick does.
            if *known != hash || self.stream.is_none() {
                exactly(input)?;
                *known = hash;
            }
        }
        Ok(shaped)
    }

    /// Records what this machine computed for `tick`: pass what `Simulation::state` returns. It
    /// takes the digest, and now and then the whole state.
    ///
    /// # Errors
    /// If the state fails to serialize, or `tick` has been streamed.
    pub fn witness(&mut self, tick: u64, state: &(impl Serialize + ?Sized)) -> Result<()> {
        self.witness_with(tick, state, false)
    }

    /// As [`witness`](Self::witness), and always with the whole state. Call it when your netcode
    /// reports a desync, so that `cargo driftless desync` can show the fields. Give it the current tick,
    /// and play on until that is confirmed.
    ///
    /// # Errors
    /// As there.
    pub fn witness_whole(&mut self, tick: u64, state: &(impl Serialize + ?Sized)) -> Result<()> {
        self.witness_with(tick, state, true)
    }

    #[inline]
    fn witness_with(
        &mut self,
        tick: u64,
        state: &(impl Serialize + ?Sized),
        needs_state: bool,
    ) -> Result<()> {
        let digest = self.digester.digest(state);
        self.keep(tick, digest, needs_state, || State::capture(state))
    }

    /// For a game in another language, which has a digest of its own.
    #[cfg(feature = "internals")]
    #[doc(hidden)]
    pub fn witness_digest(
        &mut self,
        tick: u64,
        digest: u64,
        needs_state: bool,
        capture: impl FnOnce() -> Result<State>,
    ) -> Result<()> {
        self.keep(tick, Ok(digest), needs_state, capture)
    }

    /// For such a game too: what it runs in. It must stream already.
    #[cfg(feature = "internals")]
    #[doc(hidden)]
    pub fn played_on(mut self, build: &crate::build::Build) -> Self {
        let mut block = Vec::new();
        file::put_block(&mut block, file::kind::BUILD, &file::encode(build));
        self.stream.iter_mut().for_each(|it| it.sink.write(&block));
        self
    }

    #[inline]
    fn keep(
        &mut self,
        tick: u64,
        digest: Result<u64>,
        needs_state: bool,
        capture: impl FnOnce() -> Result<State>,
    ) -> Result<()> {
        let digest = (self.require_open(tick).and(digest))
            .map_err(|error| Error::msg(format!("cannot witness tick {tick}: {error}")))?;
        self.take_back(tick);
        let is_due = self.state_bytes < STATES.0 || tick % STATES.1 == 0;
        let entry = self.entry(tick);
        entry.needs_state |= needs_state;
        entry.is_flushed = false;
        // A state that nests too deep has only its digest.
        let whole = (is_due || entry.needs_state)
            .then(|| capture().ok())
            .flatten()
            .map(|it| file::encode(&it));
        let bytes = whole.as_ref().map_or(0, Vec::len);
        (entry.digest, entry.state) = (Some(digest), whole);
        self.state_bytes = self.state_bytes.saturating_add(bytes);
        Ok(())
    }

    /// For a game that rolls back: the ticks up to this one will not be recorded again. From the
    /// first call on, no later tick is written.
    pub fn confirm(&mut self, tick: u64) {
        if self.confirmed.is_none() {
            self.take_back(tick.max(self.settled));
        }
        self.confirmed = self.confirmed.max(Some(tick));
    }

    fn require_open(&self, tick: u64) -> Result<()> {
        match tick < self.settled {
            true => Err(Error::msg(
                "it has been streamed; in a game that rolls back so far, call `confirm`",
            )),
            false => Ok(()),
        }
    }

    /// Withdraws the ticks after `last` that a flush has written, since they were predictions.
    fn take_back(&mut self, last: u64) {
        if let Some(stream) = self.stream.as_mut().filter(|it| last < it.last) {
            stream.take_back(last);
            let later = self.pending.iter_mut().filter(|it| it.number > last);
            later.for_each(|it| it.is_flushed = false);
        }
    }

    fn entry(&mut self, number: u64) -> &mut Tick {
        let index = match self.pending.back() {
            Some(last) if last.number > number => {
                self.pending.partition_point(|it| it.number < number)
            }
            Some(last) if last.number == number => self.pending.len() - 1,
            _ => self.pending.len(),
        };
        if self
            .pending
            .get(index)
            .map_or(true, |it| it.number != number)
        {
            self.pending.insert(
                index,
                Tick {
                    number,
                    ..Tick::default()
                },
            );
        }
        &mut self.pending[index]
    }

    fn held(&self) -> u64 {
        HELD_TICKS.max(self.deepest_rollback.saturating_mul(4))
    }

    /// The last tick that no rollback is expected to reach.
    fn certain(&self) -> u64 {
        (self.confirmed).unwrap_or(self.ticks.saturating_sub(self.held()))
    }

    /// Whether the game rolls back without saying which ticks are certain.
    fn may_guess(&self) -> bool {
        self.confirmed.is_none() && self.deepest_rollback > 0
    }

    /// The last tick that counts.
    pub(super) fn last(&self) -> u64 {
        let witnessed = self.pending.back().map_or(0, |it| it.number);
        self.ticks
            .max(witnessed)
            .min(self.confirmed.unwrap_or(u64::MAX))
    }

    /// Makes the ticks up to `last` final, if it streams.
    fn settle(&mut self, last: u64) {
        let (last, Some(stream)) = (last.min(self.last()), &mut self.stream) else {
            return;
        };
        while self.pending.front().is_some_and(|it| it.number <= last) {
            let tick = self.pending.pop_front().expect("it has just been seen");
            if !tick.is_flushed {
                stream.add(&tick);
            }
            self.spare
                .extend((tick.is_recorded && self.spare.len() < 2).then_some(tick.inputs));
        }
        stream.last = stream.last.max(last);
        self.settled = self.settled.max(last);
    }

    /// Writes all that is final now, so that a crash cannot lose it. In a game that has not rolled
    /// back, that is every tick, and a first rollback may still replace the latest.
    ///
    /// # Errors
    /// If the writer has failed, now or earlier.
    pub fn flush(&mut self) -> Result<()> {
        self.settle(self.certain());
        let (last, may_guess) = (self.last(), self.may_guess());
        if let Some(stream) = &mut self.stream {
            if !may_guess {
                let ticks = self.pending.iter_mut();
                for tick in ticks.filter(|it| it.number <= last && !it.is_flushed) {
                    stream.add(tick);
                    tick.is_flushed = true;
                }
                stream.last = stream.last.max(last);
            }
            stream.write_block();
        }
        match &self.stream {
            Some(Stream {
                sink: Sink::Failed(error),
                ..
            }) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Writes the rest, and marks the session as whole.
    ///
    /// # Errors
    /// If the writer has failed, now or earlier. The session then holds what came before that.
    pub fn finish(mut self) -> Result<()> {
        match self.close() {
            Some(Sink::Writer(_)) => Ok(()),
            Some(Sink::Failed(error)) => Err(error),
            _ => Err(Error::msg(
                "the recorder has no file or writer; call `write` or `to_session`",
            )),
        }
    }

    /// The whole session so far, from a recorder that has no file or writer.
    ///
    /// # Errors
    /// If it has one.
    pub fn to_session(&self) -> Result<Vec<u8>> {
        let mut copy = if self.stream.is_some() {
            self.clone()
        } else {
            self.clone().in_memory()?
        };
        match copy.close() {
            Some(Sink::Memory(bytes)) => Ok(bytes),
            _ => Err(Error::msg(
                "the recorder streams to a file or a writer; call `finish`",
            )),
        }
    }

    fn close(&mut self) -> Option<Sink> {
        self.settle(u64::MAX);
        let mut stream = self.stream.take()?;
        stream.write_block();
        if self.may_guess() {
            stream.write_guesses(self.held(), self.deepest_rollback.saturating_mul(2));
        }
        stream.write_end(true);
        Some(stream.sink)
    }
}

/// A game that panics still leaves its ticks, in a session that says that it is cut short.
impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some(Stream {
            sink: Sink::Writer(_),
            ..
        }) = self.stream
        {
            self.flush().ok();
            self.stream
                .iter_mut()
                .for_each(|stream| stream.write_end(false));
        }
    }
}

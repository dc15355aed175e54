//! Sessions: what a [`Recorder`] writes of live play, and reading it back.

mod columns;
#[cfg(feature = "internals")]
mod compare;
mod file;
mod packed;
mod recorder;
mod scenario;
mod shape;
mod sinks;
mod stream;
mod unshape;
mod validate;
mod varint;

use std::collections::BTreeMap;

#[cfg(feature = "internals")]
pub use compare::{first_other_inputs, Digests};
pub use file::{Header, Ticks};
pub use packed::Unpacked;
pub use recorder::Recorder;
pub use scenario::{MAX_SCENARIO_BYTES, MAX_SCENARIO_VALUES};
pub use validate::Refusal;

use crate::build::Build;
use crate::state::State;
use crate::wire::Version;
use file::kind;

/// A session's inputs may unpack to so many times its size, and so many bytes more. Inputs that
/// never change come near 200 times.
const MAX_UNPACKING: (u64, u64) = (1024, 64 << 20);

/// A deeper rollback is read as this deep, so that no session can ask for endless steps.
#[cfg(feature = "internals")]
const MAX_ROLLBACK: u64 = 256;

/// What a session may take. Each is checked before anything is played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionLimits {
    /// Its length in ticks.
    pub ticks: u64,
    /// Its size. Whatever this is, its inputs may unpack to 64 MiB and 1,024 times its own size.
    pub bytes: usize,
}

/// The end of a session whose game rolls back and never called `confirm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guesses {
    /// The inputs after this tick were never confirmed.
    pub possible_after: u64,
    /// Those after this one are within reach of the rollbacks that the game made.
    pub likely_after: u64,
}

/// A session that a player has uploaded. Nothing in it is trusted.
///
/// ```
/// # struct Counter(u64);
/// # impl driftless::Simulation for Counter {
/// #     const NAME: &'static str = "counter";
/// #     const RULES: u32 = 1;
/// #     type Setup = ();
/// #     type Input = u64;
/// #     fn start(seed: u64, _: ()) -> driftless::Result<Self> { Ok(Self(seed)) }
/// #     fn step(&mut self, inputs: &[u64]) -> driftless::Result<()> { self.0 += inputs.iter().sum::<u64>(); Ok(()) }
/// # }
/// use driftless::{Recorder, Session, SessionLimits};
///
/// let mut recorder = Recorder::new("counter", 1, 7, &())?;
/// recorder.record(1, &[5_u64])?;
/// let upload = recorder.to_session()?;
///
/// let session = Session::open(&upload, SessionLimits { ticks: 216_000, bytes: 8 << 20 })?;
/// let game: Counter = session.validate(|seed, _setup| seed == 7)?;
/// assert_eq!(game.0, 12);
/// # Ok::<(), driftless::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Session<'a> {
    header: Header,
    save: Option<&'a [u8]>,
    build: Option<Build>,
    /// Each with its offset.
    blocks: Vec<(usize, Ticks<'a>)>,
    states: BTreeMap<u64, &'a [u8]>,
    guesses: Option<Guesses>,
    /// Payloads of rollbacks, each with the tick after which its block of ticks begins.
    rollbacks: Vec<(u64, &'a [u8])>,
    /// Where the last whole block ends.
    intact: usize,
    is_finished: bool,
}

impl<'a> Session<'a> {
    /// Checks the session's frame, and plays nothing. One that was cut short gives what it has.
    ///
    /// # Errors
    /// If it is damaged, is no session, or is past the limits.
    pub fn open(bytes: &'a [u8], limits: SessionLimits) -> Result<Self, Refusal> {
        if bytes.len() > limits.bytes {
            return Err(Refusal::Oversized {
                limit: limits.bytes,
            });
        }
        let rest = &mut file::body(bytes)?;
        let mut next = || {
            let offset = bytes.len() - rest.len();
            let block = file::take_block(rest).map_err(|_| Refusal::Damaged { offset })?;
            Ok(block.map(|(kind, payload)| (offset, kind, payload, bytes.len() - rest.len())))
        };
        let (offset, first, payload, intact) = next()?.ok_or(Refusal::Empty)?;
        let header = file::decode_small(payload)
            .filter(|_| first == kind::HEADER)
            .ok_or(Refusal::Damaged { offset })?;
        let mut session = Self {
            header,
            save: None,
            build: None,
            blocks: Vec::new(),
            states: BTreeMap::new(),
            guesses: None,
            rollbacks: Vec::new(),
            intact,
            is_finished: false,
        };
        while let Some((offset, kind, payload, end)) = next()? {
            session
                .add(offset, kind, payload)
                .ok_or(Refusal::Damaged { offset })?;
            (session.intact, session.is_finished) = (end, kind == kind::END && end == bytes.len());
        }
        let unpacked = session
            .blocks
            .iter()
            .map(|(_, block)| block.unpacked_bytes())
            .fold(0, u64::saturating_add);
        if session.ticks() > limits.ticks {
            return Err(Refusal::TooLong {
                ticks: session.ticks(),
                limit: limits.ticks,
            });
        } else if unpacked.saturating_sub(MAX_UNPACKING.1) / MAX_UNPACKING.0 > bytes.len() as u64 {
            return Err(Refusal::Oversized {
                limit: limits.bytes,
            });
        }
        Ok(session)
    }

    fn add(&mut self, offset: usize, kind: u8, mut payload: &'a [u8]) -> Option<()> {
        match kind {
            kind::HEADER => return None,
            kind::SAVE => self.save = Some(self.blocks.is_empty().then_some(payload)?),
            kind::BUILD => self.build = Some(file::decode_small(payload)?),
            kind::TICKS => {
                let block = Ticks::take(payload).filter(|it| it.after == self.ticks())?;
                self.guesses = self.guesses.filter(|_| block.last == block.after);
                self.blocks.push((offset, block));
            }
            kind::STATE => drop(self.states.insert(varint::take(&mut payload)?, payload)),
            kind::GUESSES => {
                let unconfirmed = varint::take(&mut payload)?;
                // Earlier recorders wrote only the first, which was four times the deepest rollback or more.
                let within_reach = varint::take(&mut payload).unwrap_or(unconfirmed / 4);
                self.guesses = Some(Guesses {
                    possible_after: self.ticks().saturating_sub(unconfirmed),
                    likely_after: self.ticks().saturating_sub(within_reach),
                });
            }
            kind::ROLLBACKS => self.rollbacks.push((self.blocks.last()?.1.after, payload)),
            kind::TAKEN_BACK => {
                let last = varint::take(&mut payload).filter(|it| *it < self.ticks())?;
                // The block that holds `last` stays, since tick 0 too may have a digest.
                let kept = self.blocks.partition_point(|(_, it)| it.after <= last);
                self.blocks.truncate(kept);
                self.blocks.last_mut()?.1.last = last;
                self.states.split_off(&(last + 1));
            }
            _ => {}
        }
        Some(())
    }

    /// The seed that it claims.
    pub fn seed(&self) -> u64 {
        self.header.seed
    }

    /// Its last tick.
    pub fn ticks(&self) -> u64 {
        self.blocks.last().map_or(0, |(_, block)| block.last)
    }

    /// False if the recorder was not finished, as after a crash, or the end is missing.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The save that it claims to start from.
    pub fn save(&self) -> Option<&'a [u8]> {
        self.save
    }
}

/// What only the CLI reads of it.
#[cfg(feature = "internals")]
#[doc(hidden)]
impl<'a> Session<'a> {
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Which of its last ticks may have inputs that were only predicted.
    pub fn guesses(&self) -> Option<Guesses> {
        self.guesses
    }

    /// Each tick that its player rolled back to, with the number of ticks that this took back.
    pub fn rollbacks(&self) -> BTreeMap<u64, u64> {
        let all = self.rollbacks.iter().flat_map(|&(after, mut payload)| {
            std::iter::from_fn(move || {
                let replayed = after.checked_add(varint::take(&mut payload)?)?;
                Some((replayed.checked_sub(1)?, varint::take(&mut payload)?))
            })
        });
        all.filter(|it| it.0 < self.ticks() && it.1 > 0)
            .map(|(tick, depth)| (tick, depth.min(MAX_ROLLBACK)))
            .collect()
    }

    /// Of the machine that played its end.
    pub fn build(&self) -> Option<&Build> {
        self.build.as_ref()
    }

    pub fn blocks(&self) -> impl Iterator<Item = Ticks<'a>> + '_ {
        self.blocks.iter().map(|(_, block)| *block)
    }

    /// The states that it kept, by tick, for [`decode_state`].
    pub fn states(&self) -> impl Iterator<Item = (u64, &'a [u8])> + '_ {
        self.states
            .range(..=self.ticks())
            .map(|(tick, state)| (*tick, *state))
    }
}

/// None if it is past the limits.
pub fn decode_state(bytes: &[u8]) -> Option<State> {
    Version::V2.decode(bytes).ok()
}

/// A finished session that has only these inputs.
pub fn of_inputs<'a>(
    header: &Header,
    save: Option<&[u8]>,
    blocks: impl Iterator<Item = Ticks<'a>>,
) -> Vec<u8> {
    let mut out = Vec::new();
    file::put_start(&mut out, header, save);
    blocks.for_each(|block| block.put(&mut out));
    file::put_block(&mut out, kind::END, &[]);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(feature = "internals")]
    fn a_session_keeps_where_its_player_rolled_back_to_and_how_far() {
        let recorder = Recorder::new("game", 1, 7, &()).unwrap();
        let mut recorder = recorder.in_memory().unwrap();
        for tick in (1..=5).chain(3..=40).chain(40..=300).chain(293..=300) {
            recorder.record(tick, &[tick]).unwrap();
        }
        let bytes = recorder.to_session().unwrap();
        let limits = SessionLimits {
            ticks: 300,
            bytes: 10_000,
        };
        let rollbacks = Session::open(&bytes, limits).unwrap().rollbacks();
        assert_eq!(rollbacks, [(2, 3), (39, 1), (292, 8)].into());
    }

    #[test]
    fn an_earlier_recorders_guesses_bound_its_deepest_rollback() {
        let mut recorder = Recorder::new("game", 1, 7, &()).unwrap();
        recorder.record(100, &[1]).unwrap();
        let mut bytes = recorder.to_session().unwrap();
        file::put_numbers(&mut bytes, kind::GUESSES, &[32]);
        let limits = SessionLimits {
            ticks: 100,
            bytes: 1000,
        };
        let guesses = Session::open(&bytes, limits).unwrap().guesses().unwrap();
        assert_eq!((guesses.possible_after, guesses.likely_after), (68, 92));
    }
}

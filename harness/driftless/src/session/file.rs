//! A session's bytes: a mark, and then blocks that are only ever appended. `docs/sessions.md` has
//! the layout.

use xxhash_rust::xxh3::xxh3_64;

use super::varint;
use super::Refusal;
use crate::json::Json;
use crate::wire::{Malformed, Reader, Version, Wire, Writer};

/// The zero tells git that this is no text.
const MARK: &[u8] = b"driftless session\0";
const FORMAT: u8 = 1;
pub(super) const MAX_HEADER_BYTES: usize = 1 << 20;

/// The kinds of block. A reader skips one that it does not know.
pub(super) mod kind {
    pub(in crate::session) const HEADER: u8 = 1;
    pub(in crate::session) const SAVE: u8 = 2;
    pub(in crate::session) const BUILD: u8 = 3;
    pub(in crate::session) const TICKS: u8 = 4;
    pub(in crate::session) const STATE: u8 = 5;
    pub(in crate::session) const END: u8 = 6;
    pub(in crate::session) const GUESSES: u8 = 7;
    pub(in crate::session) const TAKEN_BACK: u8 = 8;
    pub(in crate::session) const ROLLBACKS: u8 = 9;
}

/// What every player of one game has in common, but for their seat in the setup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub simulation: String,
    /// None for inputs that were migrated, and play on any rules.
    pub rules: Option<u32>,
    pub seed: u64,
    pub setup: Json,
}

impl Wire for Header {
    fn put(&self, out: &mut Writer<'_>) {
        self.simulation.put(out);
        self.rules.put(out);
        self.seed.put(out);
        self.setup.put(out);
    }

    fn take(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            simulation: Wire::take(from)?,
            rules: Wire::take(from)?,
            seed: Wire::take(from)?,
            setup: Wire::take(from)?,
        })
    }
}

/// In the form that format 1 has, whatever the protocol becomes.
pub(super) fn encode(value: &impl Wire) -> Vec<u8> {
    Version::V2.encode(value)
}

/// A value takes far more memory than its bytes, so only small ones are read unasked.
pub(super) fn decode_small<T: Wire>(payload: &[u8]) -> Option<T> {
    (payload.len() <= MAX_HEADER_BYTES).then(|| Version::V2.decode(payload).ok())?
}

pub(super) fn put_start(out: &mut Vec<u8>, header: &Header, save: Option<&[u8]>) {
    out.extend_from_slice(MARK);
    out.push(FORMAT);
    put_block(out, kind::HEADER, &encode(header));
    save.into_iter()
        .for_each(|save| put_block(out, kind::SAVE, save));
}

fn check(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

/// The length has a check of its own, so that damage to it cannot pass for a session cut short.
pub(super) fn put_block(out: &mut Vec<u8>, kind: u8, payload: &[u8]) {
    let start = out.len();
    out.push(kind);
    out.extend((payload.len() as u32).to_le_bytes());
    out.extend(check(&out[start..]));
    out.extend_from_slice(payload);
    out.extend(check(payload));
}

pub(super) fn put_numbers(out: &mut Vec<u8>, kind: u8, numbers: &[u64]) {
    let mut payload = Vec::new();
    numbers.iter().for_each(|it| varint::put(&mut payload, *it));
    put_block(out, kind, &payload);
}

/// What follows the mark.
pub(super) fn body(bytes: &[u8]) -> Result<&[u8], Refusal> {
    match bytes.strip_prefix(MARK) {
        Some([FORMAT, body @ ..]) => Ok(body),
        Some([format, ..]) => Err(Refusal::UnknownFormat(*format)),
        _ if MARK.starts_with(bytes) => Err(Refusal::Empty),
        _ => Err(Refusal::NoSession),
    }
}

/// The next block's kind and payload. None at the end, or where the writer was cut short.
pub(super) fn take_block<'a>(from: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>, Malformed> {
    let mut rest = *from;
    let mut checked = |count| {
        let Some((bytes, (sum, after))) =
            varint::take_bytes(&mut rest, count).zip(rest.split_first_chunk())
        else {
            return Ok(None);
        };
        match *sum == check(bytes) {
            true => {
                rest = after;
                Ok(Some(bytes))
            }
            // After a power cut, a file may end in zeros.
            false if rest.iter().all(|byte| *byte == 0) => Ok(None),
            false => Err(Malformed),
        }
    };
    let Some(&[kind, a, b, c, d]) = checked(5)? else {
        return Ok(None);
    };
    let payload = checked(u32::from_le_bytes([a, b, c, d]).into())?;
    if payload.is_some() {
        *from = rest;
    }
    Ok(payload.map(|payload| (kind, payload)))
}

/// A block of ticks, from `after + 1` to `last`.
#[derive(Clone, Copy, Debug)]
pub struct Ticks<'a> {
    pub after: u64,
    pub last: u64,
    /// Runs of consecutive ticks: how far past `after` each begins, and then its digests.
    pub(super) digests: &'a [u8],
    pub inputs: &'a [u8],
}

impl<'a> Ticks<'a> {
    pub fn of_inputs(after: u64, last: u64, inputs: &'a [u8]) -> Self {
        Self {
            after,
            last,
            digests: &[],
            inputs,
        }
    }

    /// How many bytes its inputs say that they unpack to. Unpacking holds them to it.
    pub fn unpacked_bytes(&self) -> u64 {
        varint::take(&mut { self.inputs }).unwrap_or(0)
    }

    pub(super) fn put(&self, out: &mut Vec<u8>) {
        let mut payload = Vec::with_capacity(self.digests.len() + self.inputs.len() + 32);
        varint::put(&mut payload, self.after);
        varint::put(&mut payload, self.last - self.after);
        varint::put_sized(&mut payload, self.digests);
        payload.extend_from_slice(self.inputs);
        put_block(out, kind::TICKS, &payload);
    }

    pub(super) fn take(mut payload: &'a [u8]) -> Option<Self> {
        let after = varint::take(&mut payload)?;
        let last = after.checked_add(varint::take(&mut payload)?)?;
        Some(Self {
            after,
            last,
            digests: varint::take_sized(&mut payload)?,
            inputs: payload,
        })
    }

    /// Each run's first tick and its digests' bytes. They may reach past `last`, where a run was taken back.
    pub(super) fn digest_runs(&self) -> impl Iterator<Item = (u64, &'a [u8])> {
        let (after, mut rest) = (self.after, self.digests);
        std::iter::from_fn(move || {
            Some((
                after.checked_add(varint::take(&mut rest)?)?,
                varint::take_sized(&mut rest)?,
            ))
        })
    }
}

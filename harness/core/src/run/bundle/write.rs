//! Writing a bundle.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Mutex;

use driftless::protocol::encode;
use driftless::state::State;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use sha2::{Digest, Sha256};

use super::{Blob, MARK, MAX_DIGEST_TICKS, Manifest, StoredRun, xor};
use crate::compare::Record;
use crate::error::{Error, Result};
use crate::model::scenario::Case;
use crate::os::files;
use crate::run::Limits;

// A run keeps its states from tick 0 until it reaches one of these limits.
pub const MAX_STATE_TICKS: u64 = 100_000;
const MAX_STATE_BYTES: u64 = 512 << 20;
const MAX_DEFLATED_STATE_BYTES: u64 = 16 << 20;

/// The blobs so far, in a temporary file.
pub struct Writer<'a> {
    blobs: Mutex<File>,
    limits: &'a Limits,
}

impl<'a> Writer<'a> {
    pub fn new(limits: &'a Limits) -> Result<Self> {
        let blobs =
            tempfile::tempfile_in(&limits.scratch).map_err(|error| scratch_error(limits, error))?;
        Ok(Self {
            blobs: Mutex::new(blobs),
            limits,
        })
    }

    pub fn packer(&self) -> StatePacker<'a> {
        StatePacker {
            packed: DeflateEncoder::new(Vec::new(), Compression::fast()),
            earlier: Vec::new(),
            limits: self.limits,
        }
    }

    /// Adds one run. `states` are from `StatePacker::finish`.
    pub fn store(&self, case: &Case, record: &Record, states: &[u8]) -> Result<StoredRun> {
        let is_long = case.script.ticks > MAX_DIGEST_TICKS;
        let digests = || {
            let digests = record.digests(0, usize::MAX)?.into_iter();
            self.append(&Vec::from_iter(digests.flat_map(u64::to_le_bytes)))
        };
        Ok(StoredRun {
            ended: record.ended.clone(),
            summary: record.summary.clone().filter(|_| is_long),
            fingerprint: record.summary.as_ref().map(|it| it.fingerprint.clone()),
            digests: (!is_long).then(digests).transpose()?,
            states: self.append(states)?,
        })
    }

    fn append(&self, bytes: &[u8]) -> Result<Blob> {
        let mut file = self.blobs.lock().expect("never held over a panic");
        let full = |error| scratch_error(self.limits, error);
        let offset = MARK.len() as u64 + file.stream_position().map_err(full)?;
        file.write_all(bytes).map_err(full)?;
        Ok(Blob(offset, bytes.len() as u64))
    }
}

/// Deflates one run's states, each as its change from the one before.
pub struct StatePacker<'a> {
    packed: DeflateEncoder<Vec<u8>>,
    earlier: Vec<u8>,
    limits: &'a Limits,
}

impl StatePacker<'_> {
    pub fn has_room(&self) -> bool {
        self.packed.total_out() < MAX_DEFLATED_STATE_BYTES
            && self.packed.total_in() < MAX_STATE_BYTES
    }

    pub fn push(&mut self, state: &Option<State>) -> Result<()> {
        let bytes = encode(state);
        let mut change = bytes.clone();
        xor(&mut change, &self.earlier);
        let length = (bytes.len() as u32).to_le_bytes();
        self.earlier = bytes;
        self.packed
            .write_all(&length)
            .and_then(|()| self.packed.write_all(&change))
            .map_err(|error| scratch_error(self.limits, error))
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let full = |error| scratch_error(self.limits, error);
        self.packed.finish().map_err(full)
    }
}

fn scratch_error(limits: &Limits, error: io::Error) -> Error {
    Error::io("keep a bundle's runs in", &limits.scratch, error)
}

pub fn write(path: &Path, writer: Writer<'_>, manifest: &Manifest) -> Result<()> {
    let mut blobs = writer.blobs.into_inner().expect("never held over a panic");
    files::write_with(path, |file| {
        let manifest = serde_json::to_vec(manifest)?;
        file.write_all(MARK)?;
        blobs.rewind()?;
        io::copy(&mut blobs, file)?;
        file.write_all(&manifest)?;
        file.write_all(&(manifest.len() as u64).to_le_bytes())?;
        let mut hasher = Sha256::new();
        file.rewind()?;
        io::copy(file, &mut hasher)?;
        file.write_all(&hasher.finalize())
    })
}

//! Recording runs into a bundle.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use driftless::protocol::encode;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{Blob, MARK, MAX_DIGEST_TICKS, Manifest, PlatformRuns, StoredRun, xor};
use crate::check;
use crate::check::digests::{self, Played};
use crate::error::{Error, Result};
use crate::model::comparison::Subject;
use crate::model::scenario::Case;
use crate::os::files;
use crate::run::{Adapter, Event, Limits, Side, Stream, Watch};

// A run keeps its states from tick 0 until it reaches one of these limits.
const MAX_STATE_TICKS: u64 = 100_000;
const MAX_STATE_BYTES: u64 = 512 << 20;
const MAX_DEFLATED_STATE_BYTES: u64 = 16 << 20;

/// The blobs so far, in a temporary file.
pub(crate) struct Recorder<'a> {
    blobs: Mutex<File>,
    limits: &'a Limits,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(limits: &'a Limits) -> Result<Self> {
        let blobs =
            tempfile::tempfile_in(&limits.scratch).map_err(|error| scratch_error(limits, error))?;
        Ok(Self {
            blobs: Mutex::new(blobs),
            limits,
        })
    }

    /// Plays the subjects' cases on one platform, on all cores.
    pub(crate) fn platform(
        &self,
        adapter: &Arc<Adapter>,
        subjects: &[Subject],
    ) -> Result<PlatformRuns> {
        let (engine, side) = (&adapter.engine, Side::plain(adapter));
        let batches: Vec<_> = subjects
            .iter()
            .flat_map(|subject| check::batches(subject.cases()))
            .collect();
        let runs = batches
            .par_iter()
            .with_max_len(1)
            .map(|cases| self.record(&side, cases))
            .collect::<Result<Vec<_>>>()?;
        Ok(PlatformRuns {
            name: engine.platform.clone(),
            traits: engine.traits.clone(),
            notes: engine.notes.clone(),
            runs: runs.into_iter().flatten().collect(),
        })
    }

    /// Plays a batch twice: for its digests, and for its states.
    fn record(&self, side: &Side, cases: &[Case]) -> Result<BTreeMap<String, StoredRun>> {
        let mut runs = BTreeMap::new();
        let mut done = 0;
        while done < cases.len() {
            let (all, _) = digests::play(side, &[], &cases[done..], self.limits)?;
            let mut stream = None;
            for played in &all {
                let states = self.states(side, played, &cases[done..], &mut stream)?;
                let run = self.store(played, &states)?;
                runs.insert(played.case.hash(), run);
                done += 1;
            }
        }
        Ok(runs)
    }

    /// The deflated states of `played`, for as long as they fit and a second run repeats its
    /// digests. `rest` starts with its case. `open` keeps the stream for the next case, if that can
    /// go on.
    fn states(
        &self,
        side: &Side,
        played: &Played,
        rest: &[Case],
        open: &mut Option<Stream>,
    ) -> Result<Vec<u8>> {
        let mut stream = match open.take() {
            Some(stream) => stream,
            None => {
                let watch = Watch {
                    states: Some((0, MAX_STATE_TICKS)),
                    ..Watch::default()
                };
                Stream::open(side, &Vec::from_iter(rest), watch, self.limits)?
            }
        };
        let full = |error| scratch_error(self.limits, error);
        let mut packed = DeflateEncoder::new(Vec::new(), Compression::fast());
        let mut earlier = Vec::new();
        while packed.total_out() < MAX_DEFLATED_STATE_BYTES && packed.total_in() < MAX_STATE_BYTES {
            match stream.event()? {
                Event::Digests(tick, _) if tick > MAX_STATE_TICKS => break,
                Event::Digests(tick, digests)
                    if played.record.digests(tick, digests.len())? != digests =>
                {
                    break;
                }
                Event::State(state) => {
                    let bytes = encode(&state);
                    let mut change = bytes.clone();
                    xor(&mut change, &earlier);
                    let length = (bytes.len() as u32).to_le_bytes();
                    packed
                        .write_all(&length)
                        .and_then(|()| packed.write_all(&change))
                        .map_err(full)?;
                    earlier = bytes;
                }
                Event::End(ended) => {
                    *open = (!ended.end.is_failure()).then_some(stream);
                    break;
                }
                _ => {}
            }
        }
        packed.finish().map_err(full)
    }

    fn store(&self, played: &Played, states: &[u8]) -> Result<StoredRun> {
        let record = &played.record;
        let is_long = played.case.script.ticks > MAX_DIGEST_TICKS;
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

fn scratch_error(limits: &Limits, error: io::Error) -> Error {
    Error::io("keep a bundle's runs in", &limits.scratch, error)
}

pub(crate) fn write(path: &Path, recorder: Recorder<'_>, manifest: &Manifest) -> Result<()> {
    let mut blobs = recorder
        .blobs
        .into_inner()
        .expect("never held over a panic");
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

//! Reading a bundle back, as sides of the comparison.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::{ENCODING, MAX_MESSAGE_BYTES, decode};
use driftless::state::State;
use flate2::read::DeflateDecoder;
use sha2::{Digest, Sha256};

use super::{Blob, FORMAT, MARK, MAX_BYTES, MAX_DIGEST_TICKS, Manifest, StoredRun, xor};
use crate::build::Traits;
use crate::error::{Error, Result};
use crate::model::run::End;
use crate::model::scenario::Case;
use crate::run::Event;

const MAX_MANIFEST_BYTES: u64 = 256 << 20;
/// The manifest's length and the checksum.
const TRAILER_BYTES: u64 = 8 + 32;

#[derive(Debug)]
pub struct Bundle {
    pub path: PathBuf,
    pub manifest: Manifest,
}

/// One platform's runs, from all the bundles that have some.
#[derive(Debug)]
pub struct Recorded {
    pub name: String,
    pub traits: Traits,
    pub notes: Vec<String>,
    runs: HashMap<String, (Arc<Path>, StoredRun)>,
}

fn bad(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("{}: {cause}", path.display()))
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let manifest = File::open(path)
            .and_then(read_manifest)
            .map_err(|error| bad(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            manifest,
        })
    }
}

fn read_manifest(mut file: File) -> io::Result<Manifest> {
    let mut start = Vec::new();
    (&mut file)
        .take(MARK.len() as u64)
        .read_to_end(&mut start)?;
    if start.is_empty() || !MARK.starts_with(&start) {
        return Err(io::Error::other(
            "this is no bundle of `cargo driftless record`",
        ));
    }
    let size = file.metadata()?.len();
    if size > MAX_BYTES {
        return Err(io::Error::other(format!(
            "the bundle is larger than the limit of {MAX_BYTES} bytes"
        )));
    }
    let damaged =
        || io::Error::other("the bundle is cut short or damaged; record or download it again");
    let end = size.checked_sub(TRAILER_BYTES).ok_or_else(damaged)?;
    let mut hasher = Sha256::new();
    file.rewind()?;
    io::copy(&mut (&mut file).take(end), &mut hasher)?;
    let (mut length, mut sum) = ([0; 8], [0; 32]);
    file.read_exact(&mut length)
        .and_then(|()| file.read_exact(&mut sum))?;
    let is_whole = hasher.chain_update(length).finalize()[..] == sum;
    let length = u64::from_le_bytes(length);
    if !is_whole || length > end.min(MAX_MANIFEST_BYTES) {
        return Err(damaged());
    }
    let mut json = vec![0; length as usize];
    file.seek(SeekFrom::Start(end - length))?;
    file.read_exact(&mut json)?;
    #[derive(serde::Deserialize)]
    struct Versions {
        format: u32,
        encoding: u32,
    }
    let Versions { format, encoding } = serde_json::from_slice(&json)?;
    if (format, encoding) != (FORMAT, ENCODING) {
        let versions = format!("the bundle has format {format} and encoding {encoding}");
        return Err(io::Error::other(format!(
            "{versions}; upgrade cargo-driftless"
        )));
    }
    Ok(serde_json::from_slice(&json)?)
}

impl Recorded {
    /// Joins shards. Of two runs of one case on one platform, one would hide the other.
    pub fn all(bundles: &[Bundle]) -> Result<Vec<Arc<Self>>> {
        let mut all: Vec<Self> = Vec::new();
        for Bundle { path, manifest } in bundles {
            let shared: Arc<Path> = path.as_path().into();
            for platform in &manifest.platforms {
                let name = &platform.name;
                if !all.iter().any(|recorded| recorded.name == *name) {
                    let (traits, notes) = (platform.traits.clone(), platform.notes.clone());
                    all.push(Self {
                        name: name.clone(),
                        traits,
                        notes,
                        runs: HashMap::new(),
                    });
                }
                let recorded = all
                    .iter_mut()
                    .find(|recorded| recorded.name == *name)
                    .expect("just added");
                let (ours, theirs) = (&recorded.traits, &platform.traits);
                if (&ours.target, &ours.compiler) != (&theirs.target, &theirs.compiler) {
                    return Err(bad(
                        path,
                        format!(
                            "its {name} has another target or compiler than an earlier bundle's"
                        ),
                    ));
                }
                let clashes = |(hash, run): (&String, &StoredRun)| {
                    let earlier = recorded
                        .runs
                        .get(hash)
                        .map(|(_, run)| (&run.fingerprint, run.ended.tick));
                    earlier.is_some_and(|earlier| earlier != (&run.fingerprint, run.ended.tick))
                };
                if platform.runs.iter().any(clashes) {
                    return Err(bad(
                        path,
                        format!(
                            "an earlier bundle has another run of {name} for one of its scenarios; give only one"
                        ),
                    ));
                }
                recorded.runs.extend(
                    platform
                        .runs
                        .iter()
                        .map(|(hash, run)| (hash.clone(), (shared.clone(), run.clone()))),
                );
            }
        }
        Ok(all.into_iter().map(Arc::new).collect())
    }

    pub fn hashes(&self) -> HashSet<String> {
        self.runs.keys().cloned().collect()
    }

    pub fn has(&self, case: &Case) -> bool {
        self.runs.contains_key(&case.hash())
    }
}

fn open(path: &Path, Blob(offset, length): Blob) -> io::Result<io::Take<BufReader<File>>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(BufReader::new(file).take(length))
}

impl Recorded {
    /// What a live run would yield, given the ticks whose states are wanted.
    pub fn events(
        &self,
        case: &Case,
        states: Option<(u64, u64)>,
    ) -> Result<Box<dyn Iterator<Item = Result<Event>>>> {
        let lacking = || {
            Error::Unable(format!(
                "no bundle has {}'s run of {}",
                self.name,
                case.scenario.title()
            ))
        };
        let (path, run) = self.runs.get(&case.hash()).ok_or_else(lacking)?.clone();
        if case.script.ticks > MAX_DIGEST_TICKS {
            if run.summary.is_none() && run.ended.end == End::Complete {
                return Err(bad(&path, "a long run has no checkpoints"));
            }
            let events = run.summary.map(Event::Checkpoints).into_iter();
            return Ok(Box::new(events.chain([Event::End(run.ended)]).map(Ok)));
        }
        let read = || {
            let mut bytes = Vec::new();
            let blob = run.digests.unwrap_or(Blob(0, 0));
            open(&path, blob)?
                .take((MAX_DIGEST_TICKS + 2) * 8)
                .read_to_end(&mut bytes)?;
            let digests: Vec<u64> = bytes
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u64::from_le_bytes(*bytes))
                .collect();
            let (count, whole) = (digests.len() as u64, case.script.ticks + 1);
            if count > whole || (run.ended.end == End::Complete && count != whole) {
                return Err(io::Error::other("a run does not have its scenario's ticks"));
            }
            Ok((
                digests,
                states.map(|_| open(&path, run.states)).transpose()?,
            ))
        };
        let (digests, packed) = read().map_err(|error| bad(&path, error))?;
        let end = std::iter::once(Ok(Event::End(run.ended)));
        let (Some((first, last)), Some(packed)) = (states, packed) else {
            return Ok(Box::new(
                std::iter::once(Ok(Event::Digests(0, digests))).chain(end),
            ));
        };
        let mut states = States {
            packed: DeflateDecoder::new(packed),
            bytes: Vec::new(),
        };
        let ticks = (0..).zip(digests).flat_map(move |(tick, digest)| {
            let kept = tick <= last && states.advance().is_some();
            let state = (first..=last)
                .contains(&tick)
                .then(|| Event::State(kept.then(|| states.state()).flatten()));
            std::iter::once(Event::Digests(tick, vec![digest]))
                .chain(state)
                .map(Ok)
        });
        Ok(Box::new(ticks.chain(end)))
    }
}

/// A run's states, tick by tick, for as long as they were kept.
struct States<R> {
    packed: DeflateDecoder<R>,
    bytes: Vec<u8>,
}

impl<R: Read> States<R> {
    fn advance(&mut self) -> Option<()> {
        let mut length = [0; 4];
        self.packed.read_exact(&mut length).ok()?;
        let length = (u32::from_le_bytes(length) as usize).min(MAX_MESSAGE_BYTES);
        let mut change = Vec::new();
        (&mut self.packed)
            .take(length as u64)
            .read_to_end(&mut change)
            .ok()?;
        xor(&mut change, &self.bytes);
        self.bytes = change;
        Some(())
    }

    fn state(&self) -> Option<State> {
        decode(&self.bytes).ok()?
    }
}

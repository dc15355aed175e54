//! Reading a bundle back, as sides of the comparison.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::{ENCODING, MAX_MESSAGE_BYTES, decode};
use driftless::state::State;
use flate2::read::DeflateDecoder;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{
    Blob, FORMAT, MARK, MAX_BYTES, MAX_DIGEST_TICKS, Manifest, PlatformRuns, StoredRun, xor,
};
use crate::error::{Error, Result};
use crate::language::Traits;
use crate::model::run::End;
use crate::model::scenario::Case;
use crate::os::files::bad_input;
use crate::program::PROGRAM;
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

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let manifest = File::open(path)
            .and_then(read_manifest)
            .and_then(|json| parse_manifest(&json))
            .map_err(|error| bad_input(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            manifest,
        })
    }
}

/// The manifest's JSON, once the mark and the checksum show that the file is a whole bundle.
fn read_manifest(mut file: File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    (&mut file)
        .take(MARK.len() as u64)
        .read_to_end(&mut start)?;
    if start.is_empty() || !MARK.starts_with(&start) {
        return Err(io::Error::other(format!(
            "this is no bundle of `{PROGRAM} record`"
        )));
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
    Ok(json)
}

/// The versions are read first, since the rest may have another shape in a later format.
fn parse_manifest(json: &[u8]) -> io::Result<Manifest> {
    #[derive(Deserialize)]
    struct Versions {
        format: u32,
        encoding: u32,
    }
    let Versions { format, encoding } = serde_json::from_slice(json)?;
    if (format, encoding) != (FORMAT, ENCODING) {
        let versions = format!("the bundle has format {format} and encoding {encoding}");
        return Err(io::Error::other(format!(
            "{versions}; upgrade this program"
        )));
    }
    Ok(serde_json::from_slice(json)?)
}

impl Recorded {
    /// Joins shards. Two runs of one case on one platform must agree, since only one is kept.
    pub fn all(bundles: &[Bundle]) -> Result<Vec<Arc<Self>>> {
        let mut all: Vec<Self> = Vec::new();
        for Bundle { path, manifest } in bundles {
            for platform in &manifest.platforms {
                let known = all.iter().position(|it| it.name == platform.name);
                let index = known.unwrap_or_else(|| {
                    all.push(Self::without_runs(platform));
                    all.len() - 1
                });
                all[index].add(path, platform)?;
            }
        }
        Ok(all.into_iter().map(Arc::new).collect())
    }

    fn without_runs(platform: &PlatformRuns) -> Self {
        Self {
            name: platform.name.clone(),
            traits: platform.traits.clone(),
            notes: platform.notes.clone(),
            runs: HashMap::new(),
        }
    }

    fn add(&mut self, path: &Path, platform: &PlatformRuns) -> Result<()> {
        let (name, ours, theirs) = (&self.name, &self.traits, &platform.traits);
        if ours.target != theirs.target || ours.compiler != theirs.compiler {
            let cause =
                format!("its {name} has another target or compiler than an earlier bundle's");
            return Err(bad_input(path, cause));
        }
        let shared = Arc::<Path>::from(path);
        for (hash, run) in &platform.runs {
            let earlier = self
                .runs
                .insert(hash.clone(), (Arc::clone(&shared), run.clone()));
            if earlier.is_some_and(|(_, earlier)| earlier.contradicts(run)) {
                let cause = format!(
                    "an earlier bundle has another run of {name} for one of its scenarios; \
                     give only one"
                );
                return Err(bad_input(path, cause));
            }
        }
        Ok(())
    }

    pub fn hashes(&self) -> HashSet<String> {
        self.runs.keys().cloned().collect()
    }

    pub fn has(&self, case: &Case) -> bool {
        self.runs.contains_key(&case.hash())
    }

    /// What a live run would yield, given the ticks whose states are wanted.
    pub fn events(
        &self,
        case: &Case,
        states: Option<(u64, u64)>,
    ) -> Result<Box<dyn Iterator<Item = Result<Event>>>> {
        let Some((path, run)) = self.runs.get(&case.hash()).cloned() else {
            let (name, title) = (&self.name, case.scenario.title());
            return Err(Error::Unable(format!(
                "no bundle has {name}'s run of {title}"
            )));
        };
        if case.script.ticks > MAX_DIGEST_TICKS {
            if run.summary.is_none() && run.ended.end == End::Complete {
                return Err(bad_input(&path, "a long run has no checkpoints"));
            }
            let events = run.summary.map(Event::Checkpoints).into_iter();
            return Ok(Box::new(events.chain([Event::End(run.ended)]).map(Ok)));
        }
        let unreadable = |error| bad_input(&path, error);
        let digests = run
            .read_digests(&path, case.script.ticks)
            .map_err(unreadable)?;
        let end = once(Ok(Event::End(run.ended)));
        let Some((first, last)) = states else {
            return Ok(Box::new(once(Ok(Event::Digests(0, digests))).chain(end)));
        };
        let mut states = States {
            packed: DeflateDecoder::new(run.states.open(&path).map_err(unreadable)?),
            bytes: Vec::new(),
        };
        let ticks = (0..).zip(digests).flat_map(move |(tick, digest)| {
            let kept = tick <= last && states.advance().is_some();
            let state = (first..=last)
                .contains(&tick)
                .then(|| Event::State(kept.then(|| states.state()).flatten()));
            once(Event::Digests(tick, vec![digest]))
                .chain(state)
                .map(Ok)
        });
        Ok(Box::new(ticks.chain(end)))
    }
}

impl StoredRun {
    fn contradicts(&self, other: &Self) -> bool {
        self.fingerprint != other.fingerprint || self.ended.tick != other.ended.tick
    }

    /// From the bundle at `path`, for a scenario of so many ticks.
    fn read_digests(&self, path: &Path, ticks: u64) -> io::Result<Vec<u64>> {
        let blob = self.digests.unwrap_or(Blob(0, 0)).open(path)?;
        let mut bytes = Vec::new();
        blob.take((MAX_DIGEST_TICKS + 2) * 8)
            .read_to_end(&mut bytes)?;
        let (digests, _) = bytes.as_chunks();
        let (count, whole) = (digests.len() as u64, ticks + 1);
        if count > whole || (self.ended.end == End::Complete && count != whole) {
            return Err(io::Error::other("a run does not have its scenario's ticks"));
        }
        Ok(digests.iter().copied().map(u64::from_le_bytes).collect())
    }
}

impl Blob {
    fn open(self, path: &Path) -> io::Result<io::Take<BufReader<File>>> {
        let Self(offset, length) = self;
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::new(file).take(length))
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

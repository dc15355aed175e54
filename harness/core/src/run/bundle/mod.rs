//! Bundles: one machine's runs, for comparing after the machine is gone.
//!
//! A bundle is a mark, blobs, a JSON manifest, the manifest's length, and the SHA-256 of
//! all that. Each run has a blob of digests and a deflated blob of states.

mod comparisons;
mod read;
mod set;
mod write;

use std::collections::BTreeMap;

use driftless::protocol::{ENCODING, Offer};
use serde::{Deserialize, Serialize};

use self::comparisons::Checked;
pub use self::read::{Bundle, Recorded};
pub use self::set::Bundles;
pub use self::write::{MAX_STATE_TICKS, Writer, write};
use crate::language::Traits;
use crate::model::finding::Finding;
use crate::model::mode::Mode;
use crate::model::run::Ended;
use crate::model::trajectory::Summary;
use crate::project::identity::BUNDLE_MARK as MARK;
use crate::project::identity::SourceListing;
use crate::verdict::results::Results;

pub const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 2 << 30;
/// A longer run keeps only its checkpoints.
pub const MAX_DIGEST_TICKS: u64 = 2_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub encoding: u32,
    /// Identifies the source, the assets and the scenario files.
    pub source: String,
    /// The files behind `source`, to name those that differ. The first release did not write it.
    #[serde(default)]
    pub files: Option<SourceListing>,
    /// Each simulation and its rules version.
    pub simulations: Vec<(String, u32)>,
    /// The share codes of the generated scenarios, of all shards.
    pub generated: Vec<String>,
    pub long: bool,
    pub platforms: Vec<PlatformRuns>,
    /// What the platforms' self-checks found.
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub checked: Vec<Checked>,
    /// What earlier releases wrote in place of `checked`.
    pub modes: Vec<Mode>,
}

impl Manifest {
    /// With what the self-checks in `results` showed, and no runs yet.
    pub fn new(source: &SourceListing, offers: &[Offer], results: &Results) -> Self {
        let simulation = |offer: &Offer| (offer.name.clone(), offer.rules);
        Self {
            format: FORMAT,
            encoding: ENCODING,
            source: source.identity(),
            files: Some(source.clone()),
            simulations: offers.iter().map(simulation).collect(),
            generated: Vec::new(),
            long: false,
            platforms: Vec::new(),
            findings: results.findings.clone(),
            checked: Checked::all(&results.comparisons),
            modes: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlatformRuns {
    pub name: String,
    pub traits: Traits,
    pub notes: Vec<String>,
    /// By the hash of the case.
    pub runs: BTreeMap<String, StoredRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredRun {
    pub ended: Ended,
    /// Kept in place of the digests of a long run.
    pub summary: Option<Summary>,
    /// Tells whether two bundles that have one case agree on it.
    fingerprint: Option<String>,
    digests: Option<Blob>,
    states: Blob,
}

/// An offset and a length.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Blob(u64, u64);

/// Most of a state is as it was a tick before, so this leaves little but zeros to deflate.
fn xor(bytes: &mut [u8], earlier: &[u8]) {
    for (byte, earlier) in bytes.iter_mut().zip(earlier) {
        *byte ^= earlier;
    }
}

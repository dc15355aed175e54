//! What the targets share: inputs to start from, and the ways past checksums.

use std::fs;
use std::path::Path;

use driftless_core::model::scenario::Scenario;

/// The root of the repository, whose scenarios and goldens are seeds.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

pub fn scenarios() -> impl Iterator<Item = std::sync::Arc<Scenario>> {
    Scenario::load_all(root()).unwrap().into_iter()
}

/// Fills a target's corpus before libFuzzer reads it. Seeds that are made anew never go stale.
pub fn sow(target: &str, seeds: impl IntoIterator<Item: AsRef<[u8]>>) {
    let corpus = root().join("harness/fuzz/corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// A save or an old log, with its length and its checksum put right.
pub fn resealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let (head, payload) = bytes.split_last_chunk::<4>()?.0.split_at_checked(14)?;
    let length = (payload.len() as u64).to_le_bytes();
    let mut sealed = [&head[..6], &length, payload].concat();
    sealed.extend(crc32fast::hash(&sealed).to_le_bytes());
    Some(sealed)
}

/// A session with the checks of its blocks put right.
pub fn resealed_session(bytes: &[u8]) -> Vec<u8> {
    let (mut sealed, mut at) = (bytes.to_vec(), b"driftless session\0".len() + 1);
    let mut seal = |count: usize| {
        let (covered, check) = sealed.get_mut(at..at + count + 4)?.split_at_mut(count);
        check.copy_from_slice(&xxhash_rust::xxh3::xxh3_64(covered).to_le_bytes()[..4]);
        at += count + 4;
        Some(
            covered
                .last_chunk()
                .map_or(0, |length| u32::from_le_bytes(*length) as usize),
        )
    };
    while seal(5).and_then(&mut seal).is_some() {}
    sealed
}

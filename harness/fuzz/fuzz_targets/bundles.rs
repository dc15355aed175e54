//! The input is tried as a bundle, and as a manifest, a zero and blobs behind a sound checksum.
#![no_main]

use std::sync::{Arc, LazyLock};

use driftless::protocol::{ENCODING, encode};
use driftless::state::State;
use driftless_core::model::scenario::{Case, parse};
use driftless_core::run::bundle::{Bundle, FORMAT, Recorded};
use driftless_fuzz::sow;
use miniz_oxide::deflate::compress_to_vec;
use serde_json::json;
use sha2::{Digest, Sha256};

const MARK: &[u8] = b"driftless bundle\n";

static CASE: LazyLock<Case> = LazyLock::new(|| {
    let scenario = parse(r#"{ "simulation": "game", "seed": 1, "ticks": 1 }"#).unwrap();
    Arc::new(scenario).cases().next().unwrap()
});

fn sealed(parts: &[u8]) -> Vec<u8> {
    let mut parts = parts.splitn(2, |&byte| byte == 0);
    let (manifest, blobs) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let length = (manifest.len() as u64).to_le_bytes();
    let mut bundle = [MARK, blobs, manifest, &length].concat();
    bundle.extend(Sha256::digest(&bundle));
    bundle
}

fn seed() -> Vec<u8> {
    let state = encode(&Some(State::capture(&(1, "a", vec![0.5])).unwrap()));
    let states = compress_to_vec(
        &[&(state.len() as u32).to_le_bytes(), &state[..]].concat(),
        0,
    );
    let traits = json!({
        "target": "t", "compiler": "c", "profile": "p", "debug_assertions": false,
        "pointer_bits": 64, "big_endian": false, "target_features": [], "rustflags": [],
        "features": [], "env": {}, "runner": [],
    });
    let run = json!({
        "ended": { "tick": 1, "end": "Complete" },
        "digests": [MARK.len(), 16], "states": [MARK.len() + 16, states.len()],
    });
    let manifest = json!({
        "format": FORMAT, "encoding": ENCODING, "source": "s", "simulations": [["game", 1]],
        "generated": [], "long": false, "findings": [], "modes": [],
        "platforms": [{ "name": "host", "traits": traits, "notes": [], "runs": { CASE.hash(): run } }],
    });
    [manifest.to_string().as_bytes(), &[0], &[1; 16], &states].concat()
}

/// How many events the bundle's runs of the case yield.
fn read(bytes: &[u8]) -> Option<usize> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let platforms = Recorded::all(&[Bundle::open(file.path()).ok()?]).ok()?;
    let mut count = 0;
    for platform in platforms.iter().filter(|platform| platform.has(&CASE)) {
        for states in [None, Some((0, 1))] {
            count += platform.events(&CASE, states).ok()?.count();
        }
    }
    Some(count)
}

libfuzzer_sys::fuzz_target!(
    init: {
        assert!(read(&sealed(&seed())) > Some(0), "the seed is no longer a bundle");
        sow("bundles", [seed(), sealed(&seed())]);
    },
    |bytes: &[u8]| {
        read(bytes);
        read(&sealed(bytes));
    }
);

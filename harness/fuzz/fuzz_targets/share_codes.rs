//! The input is tried as a code, as the deflated part of one, and as the text in that.
#![no_main]

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use driftless_core::model::scenario::code;
use driftless_fuzz::{scenarios, sow};
use miniz_oxide::deflate::compress_to_vec;
use sha2::{Digest, Sha256};

fn sealed(packed: &[u8]) -> String {
    let bytes = [packed, &Sha256::digest(packed)[..4]].concat();
    format!("dl1-{}", URL_SAFE_NO_PAD.encode(bytes))
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    scenarios().flat_map(|scenario| {
        let text = scenario.to_json().into_bytes();
        let packed = compress_to_vec(&text, 6);
        code::decode(&sealed(&packed)).unwrap();
        [code::encode(&scenario, 1).into_bytes(), packed, text]
    })
}

libfuzzer_sys::fuzz_target!(init: sow("share_codes", seeds()), |bytes: &[u8]| {
    let raw = String::from_utf8_lossy(bytes).into_owned();
    for text in [raw, sealed(bytes), sealed(&compress_to_vec(bytes, 0))] {
        let Ok(scenario) = code::decode(&text) else { continue };
        let again = code::decode(&code::encode(&scenario, 1)).unwrap();
        assert_eq!((again.script, again.sweep), (scenario.script, scenario.sweep));
    }
});

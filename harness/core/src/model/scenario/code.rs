//! Share codes: `dl1-`, then the deflated scenario and four bytes of its SHA-256 in base64url.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use sha2::{Digest, Sha256};

use super::{MAX_BYTES, Scenario, parse};
use crate::error::{Error, Result};

const VERSION: &str = "1";

/// What chat programs, shells and sentences put around a code. None of it is base64url.
const WRAPPING: &str = "\"'`“”‘’„«»<>()*.,;";

/// The code alone, without its wrapping, spaces, or the invisible marks that allow a line break.
fn unwrapped(text: &str) -> String {
    let is_visible = |c: &char| !c.is_whitespace() && !"\u{ad}\u{200b}\u{feff}".contains(*c);
    let visible: String = text.chars().filter(is_visible).collect();
    visible.trim_matches(|c| WRAPPING.contains(c)).to_owned()
}

/// The format's version and the rest.
fn split(code: &str) -> Option<(&str, &str)> {
    let (version, rest) = code.strip_prefix("dl")?.split_once('-')?;
    version.parse::<u32>().is_ok().then_some((version, rest))
}

pub fn looks_like(text: &str) -> bool {
    split(&unwrapped(text)).is_some()
}

/// The code is a recording, so that it never plays silently on rules other than `rules`.
pub fn encode(scenario: &Scenario, rules: u32) -> String {
    let rules = scenario.rules.or(Some(rules));
    let text = Scenario {
        rules,
        ..scenario.clone()
    }
    .to_json();
    seal(String::from_iter(text.lines().map(str::trim_start)).as_bytes())
}

fn seal(text: &[u8]) -> String {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::best());
    let mut bytes = (encoder.write_all(text).and_then(|()| encoder.finish())).expect("in memory");
    bytes.extend_from_slice(&Sha256::digest(&bytes)[..4]);
    format!("dl{VERSION}-{}", URL_SAFE_NO_PAD.encode(bytes))
}

pub fn decode(code: &str) -> Result<Scenario> {
    let bad = |cause: &str| Error::Input(format!("share code: {cause}"));
    let code = unwrapped(code);
    let (version, body) = split(&code).ok_or_else(|| bad("it does not start with `dl1-`"))?;
    if version != VERSION {
        return Err(bad(&format!(
            "format {version} is unknown; upgrade this program"
        )));
    }
    let damaged = || bad("it is cut short or mistyped; copy all of it again");
    let bytes = URL_SAFE_NO_PAD.decode(body).map_err(|_| damaged())?;
    let (packed, sum) = bytes.split_last_chunk::<4>().ok_or_else(damaged)?;
    if Sha256::digest(packed)[..4] != *sum {
        return Err(damaged());
    }
    let mut text = String::new();
    let mut unpacked = DeflateDecoder::new(packed).take(MAX_BYTES + 1);
    unpacked.read_to_string(&mut text).map_err(|_| damaged())?;
    if text.len() as u64 > MAX_BYTES {
        return Err(bad(&format!(
            "it unpacks to more than the limit of {MAX_BYTES} bytes"
        )));
    }
    let scenario = parse(&text).map_err(|error| bad(&error.cause))?;
    let name = format!("code-{}", hex::encode(sum));
    Ok(Scenario { name, ..scenario })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scenario() -> Scenario {
        let text = r#"{ "simulation": "game", "seed": "18446744073709551615", "ticks": 9,
            "sweep": { "setup.a": [0.1, "  \n\"é"] },
            "inputs": [ { "tick": 2, "until": 4, "input": { "go": [-1, null] } } ] }"#;
        parse(text).unwrap()
    }

    #[test]
    fn a_code_decodes_to_its_scenario_and_rules_however_it_is_wrapped() {
        let code = encode(&scenario(), 3);
        let decoded = decode(&format!(" {}\r\n  {}\n", &code[..20], &code[20..])).unwrap();
        assert_eq!(
            (decoded.hash(), decoded.rules),
            (scenario().hash(), Some(3))
        );
    }

    #[test]
    fn a_code_that_is_cut_or_changed_anywhere_is_refused() {
        let code = encode(&scenario(), 3);
        for at in 0..code.len() {
            let other = if &code[at..=at] == "A" { "B" } else { "A" };
            assert!(decode(&code[..at]).is_err());
            assert!(decode(&format!("{}{other}{}", &code[..at], &code[at + 1..])).is_err());
        }
    }

    #[test]
    fn a_newer_format_asks_for_an_upgrade() {
        assert!(
            decode("dl2-AAAA")
                .unwrap_err()
                .to_string()
                .contains("upgrade")
        );
    }

    #[test]
    fn a_code_that_unpacks_past_the_limit_is_refused() {
        let error = decode(&seal(&vec![b' '; MAX_BYTES as usize + 1])).unwrap_err();
        assert!(error.to_string().contains("unpacks to more than"));
    }
}

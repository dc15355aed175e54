//! A message of either version survives being encoded again, a state has one spelling, and any
//! state in one can be shown and compared.
#![no_main]

use std::fmt::Debug;

use driftless::Unordered;
use driftless::protocol::{
    Ending, Hello, PlayMode, PlayOptions, Reply, Request, Version, Wire, decode, encode,
};
use driftless::state::State;
use driftless_core::compare::{Renames, differences, layout_differences, show, to_json};
use driftless_fuzz::{scenarios, sow};
use dungeon::{Game, Setup};

const VERSIONS: [Version; 2] = [Version::V1, Version::V2];

fn seeds() -> Vec<Vec<u8>> {
    let state = |seed| State::capture(&Game::new(seed, Setup::default())).unwrap();
    let map = |value| {
        State::capture(&(
            serde_json::json!({ "a": [value, 0.5] }),
            Unordered(vec![value]),
        ))
        .unwrap()
    };
    let mut seeds = vec![
        encode(&Reply::Digests(0, vec![1, 2])),
        encode(&Reply::State(Some(state(1)))),
        encode(&Reply::End(9, Ending::Rejected("no".into()))),
        encode(&(state(1), state(2))),
        encode(&(map(1), map(2))),
    ];
    let options = PlayOptions::new(PlayMode::Plain);
    for each in scenarios() {
        seeds.extend(VERSIONS.map(|version| Request::play(&each.script, &options, version)));
    }
    seeds
}

/// Its bytes may change, since fields that this reader does not know are dropped.
fn survives<T: Wire + PartialEq + Debug>(bytes: &[u8]) {
    for version in VERSIONS {
        if let Ok(message) = version.decode::<T>(bytes) {
            assert_eq!(version.decode(&version.encode(&message)), Ok(message));
        }
    }
}

libfuzzer_sys::fuzz_target!(init: sow("messages", seeds()), |bytes: &[u8]| {
    survives::<Request>(bytes);
    survives::<Reply>(bytes);
    if let Ok((_, hello)) = Hello::from_message(bytes) {
        assert_eq!(Hello::from_message(&hello.to_message()), Ok((Version::LATEST, hello)));
    }
    if let Ok(states) = decode::<(State, State)>(bytes) {
        assert_eq!(encode(&states), bytes);
        let (a, b) = states;
        show(&a);
        to_json(&a);
        layout_differences(&a, &b, &Renames::new());
        let found = differences(&a, &b);
        assert_eq!(found.is_empty(), a == b);
        for difference in found {
            difference.path.find(&a);
        }
    }
});

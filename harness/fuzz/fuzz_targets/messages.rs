//! A message has one spelling, and any state in one can be shown and compared.
#![no_main]

use cargo_driftless::compare::{Renames, differences, layout_differences, show, to_json};
use driftless::Unordered;
use driftless::protocol::{Ending, PlayOptions, Reply, Request, Style, Wire, decode, encode};
use driftless::state::State;
use driftless_fuzz::{scenarios, sow};
use dungeon::{Game, Setup};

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
    seeds.extend(
        scenarios().map(|each| Request::play(&each.script, &PlayOptions::new(Style::Plain))),
    );
    seeds
}

fn decoded<T: Wire>(bytes: &[u8]) -> Option<T> {
    let message = decode(bytes).ok()?;
    assert_eq!(encode(&message), bytes);
    Some(message)
}

libfuzzer_sys::fuzz_target!(init: sow("messages", seeds()), |bytes: &[u8]| {
    decoded::<Request>(bytes);
    decoded::<Reply>(bytes);
    if let Some((a, b)) = decoded::<(State, State)>(bytes) {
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

//! A scenario that parses can be written back unchanged, and its members can be made.
#![no_main]

use driftless_core::model::scenario::parse;
use driftless_fuzz::{scenarios, sow};

libfuzzer_sys::fuzz_target!(
    init: sow("scenarios", scenarios().map(|each| each.to_json())),
    |text: &str| {
        let Ok(scenario) = parse(text) else { return };
        assert_eq!(parse(&scenario.to_json()).as_ref(), Ok(&scenario));
        scenario.hash();
        for index in [0, scenario.sweep.members() - 1] {
            scenario.sweep.member(index, &scenario.script);
        }
    }
);

//! A session, even a forged one, is read or refused in bounded memory.
#![no_main]

use driftless::json::Json;
use driftless::{Recorder, Session, SessionLimits};
use driftless_fuzz::{resealed_session, sow};

fn seed() -> Vec<u8> {
    let mut recorder =
        Recorder::new("game", 1, 7, &[Some("map")].map(|it| it.map(String::from))).unwrap();
    for tick in 1..20_u16 {
        let inputs = [
            (tick, Ok(vec![0.5_f32])),
            (tick / 8, Err(dungeon::Input::Absence { ms: 9 })),
        ];
        recorder
            .record(tick.into(), &inputs[..usize::from(tick % 3)])
            .unwrap();
        recorder.witness(tick.into(), &tick).unwrap();
    }
    let bytes = recorder.to_session().unwrap();
    assert_eq!(resealed_session(&bytes), bytes);
    bytes
}

libfuzzer_sys::fuzz_target!(init: sow("sessions", [seed()]), |bytes: &[u8]| {
    for bytes in [bytes, &resealed_session(bytes)] {
        let Ok(session) = Session::open(bytes, SessionLimits { ticks: u64::MAX, bytes: 8192 }) else {
            continue;
        };
        let mut last = 0;
        let in_order = |tick, _: &[Json]| {
            assert!(std::mem::replace(&mut last, tick) < tick && tick <= session.ticks());
            Ok(())
        };
        session.for_each_input(in_order).ok();
        session.for_each_input(|_, _: &[(u16, Result<Vec<f32>, dungeon::Input>)]| Ok(())).ok();
        session.states().for_each(|(_, state)| drop(driftless::session::decode_state(state)));
        let digests = driftless::session::Digests::of(&session);
        assert!(digests.ticks().is_sorted_by(|a, b| a < b));
        driftless_core::model::scenario::session::read(bytes, String::new()).ok();
    }
});

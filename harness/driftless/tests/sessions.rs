//! Recording sessions, and validating them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use driftless::session::{decode_state, of_inputs, Digests, Guesses, Ticks};
use driftless::state::State;
use driftless::{Recorder, Refusal, Session, SessionLimits, Simulation};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde::{Deserialize, Serialize};

const LIMITS: SessionLimits = SessionLimits {
    ticks: 10_000_000,
    bytes: 100 << 20,
};
const HOUR: u64 = 216_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Input {
    Wait,
    Pad {
        player: u8,
        buttons: u16,
        sticks: [i16; 4],
    },
    Say(Option<String>, Vec<f32>),
    Trade(BTreeMap<u8, i64>),
}

/// Keeps every input that it is given.
#[derive(Debug, Default, PartialEq)]
struct Game(Vec<Vec<Input>>);

impl Simulation for Game {
    const NAME: &'static str = "game";
    const RULES: u32 = 3;
    type Setup = u8;
    type Input = Input;

    fn start(_: u64, _: u8) -> driftless::Result<Self> {
        Ok(Self::default())
    }

    fn step(&mut self, inputs: &[Input]) -> driftless::Result<()> {
        self.0.push(inputs.to_vec());
        match inputs.len() {
            9 => Err(driftless::Error::msg("too many")),
            _ => Ok(()),
        }
    }
}

/// A writer that takes so many bytes.
#[derive(Clone)]
struct Disk(Arc<Mutex<Vec<u8>>>, usize);

impl Disk {
    fn of(bytes: usize) -> Self {
        Self(Arc::default(), bytes)
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut all = self.0.lock().unwrap();
        let count = bytes.len().min(self.1 - all.len());
        all.extend(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn recorder() -> Recorder {
    Recorder::new("game", 3, 7, &2_u8).unwrap()
}

/// Four players whose sticks all move on every tick.
fn pads(tick: u64) -> [Input; 4] {
    [0, 1, 2, 3].map(|player| {
        let noise = xxhash_rust::xxh3::xxh3_64_with_seed(&[player], tick);
        let stick = |axis: u8| {
            let swing = (tick as f32 / f32::from(20 + 3 * axis + player)).sin() * 30_000.0;
            swing as i16 + i16::from((noise >> (8 * axis)) as i8)
        };
        Input::Pad {
            player,
            buttons: (tick / 17 % 64) as u16,
            sticks: [0, 1, 2, 3].map(stick),
        }
    })
}

fn play(recorder: &mut Recorder, ticks: std::ops::RangeInclusive<u64>) {
    for tick in ticks {
        recorder.record(tick, &pads(tick)).unwrap();
        recorder.witness(tick, &[tick; 30]).unwrap();
    }
}

fn session(ticks: u64) -> Vec<u8> {
    let mut recorder = recorder().in_memory().unwrap();
    play(&mut recorder, 1..=ticks);
    recorder.to_session().unwrap()
}

fn validate(bytes: &[u8]) -> Result<Game, Refusal> {
    Session::open(bytes, LIMITS)?.validate(|seed, players| (seed, *players) == (7, 2))
}

/// Checks that a session has the inputs and digests of `play`, and returns for how many ticks.
#[track_caller]
fn ticks_played(bytes: &[u8]) -> u64 {
    let Game(inputs) = validate(bytes).unwrap();
    assert!(inputs
        .iter()
        .zip(1..)
        .all(|(inputs, tick)| *inputs == pads(tick)));
    let ticks = inputs.len() as u64;
    let digests = |bytes: &[u8]| Digests::of(&Session::open(bytes, LIMITS).unwrap());
    assert_eq!(digests(bytes), digests(&session(ticks)));
    assert_eq!(digests(bytes).ticks().count() as u64, ticks);
    ticks
}

#[test]
fn validation_replays_exactly_the_inputs_that_were_recorded() {
    let input = prop_oneof![
        Just(Input::Wait),
        (0..3_u8, any::<u16>(), any::<[i16; 4]>()).prop_map(|(player, buttons, sticks)| {
            Input::Pad {
                player,
                buttons,
                sticks,
            }
        }),
        (
            proptest::option::of(".{0,3}"),
            proptest::collection::vec(-1e9..1e9_f32, 0..3)
        )
            .prop_map(|(text, at)| Input::Say(text, at)),
        proptest::collection::btree_map(any::<u8>(), any::<i64>(), 0..3).prop_map(Input::Trade),
    ];
    let ticks = proptest::collection::vec(proptest::collection::vec(input, 0..4), 1..300);
    let config = Config {
        cases: 40,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let holds = runner.run(&ticks, |ticks| {
        let mut recorder = recorder().in_memory().unwrap();
        (1..)
            .zip(&ticks)
            .for_each(|(tick, inputs)| recorder.record(tick, inputs).unwrap());
        prop_assert_eq!(validate(&recorder.to_session().unwrap()), Ok(Game(ticks)));
        Ok(())
    });
    holds.unwrap();
}

#[test]
fn an_hour_of_four_players_takes_under_8_mb_and_ten_take_no_more_memory() {
    assert!(session(HOUR).len() < 8_000_000, "{}", session(HOUR).len());
    let peak = |ticks| {
        let record = || play(&mut recorder().stream_into(io::sink()).unwrap(), 1..=ticks);
        allocation_counter::measure(record).bytes_max
    };
    assert!(peak(HOUR / 2) <= peak(HOUR / 20) * 11 / 10);
}

#[test]
fn only_confirmed_ticks_count() {
    let mut recorder = recorder().in_memory().unwrap();
    for burst in 0..10 {
        let ticks = burst * 100 + 1..=burst * 100 + 100;
        recorder.confirm(burst * 100);
        for tick in ticks.clone() {
            recorder.record(tick, &[Input::Wait]).unwrap();
            recorder.witness(tick, &"a guess").unwrap();
        }
        if burst < 9 {
            play(&mut recorder, ticks);
        }
    }
    assert_eq!(ticks_played(&recorder.to_session().unwrap()), 900);
    let error = recorder.record(5, &[Input::Wait]).unwrap_err();
    assert!(error.to_string().contains("has been streamed"), "{error}");
}

#[test]
fn a_short_rollback_needs_no_confirming() {
    let mut recorder = recorder().in_memory().unwrap();
    for tick in 1..=500 {
        play(&mut recorder, tick..=tick);
        (tick + 1..tick + 8)
            .filter(|it| *it <= 500)
            .for_each(|guess| recorder.record(guess, &[Input::Wait]).unwrap());
    }
    let bytes = recorder.to_session().unwrap();
    assert_eq!(ticks_played(&bytes), 500);
    let guesses = |bytes| Session::open(bytes, LIMITS).unwrap().guesses();
    let Guesses {
        possible_after,
        likely_after,
    } = guesses(&bytes).unwrap();
    assert_eq!((possible_after, likely_after), (500 - 32, 500 - 14));
    assert_eq!(guesses(&session(500)), None);
}

#[test]
fn a_first_rollback_replaces_predictions_that_were_flushed() {
    for (flushed, depth) in [(1, 1), (20, 20), (60, 1), (60, 9), (2000, 32)] {
        let disk = Disk::of(usize::MAX);
        let mut recorder = recorder().stream_into(disk.clone()).unwrap();
        play(&mut recorder, 1..=flushed - depth);
        for tick in flushed - depth + 1..=flushed {
            recorder.record(tick, &[Input::Wait]).unwrap();
            recorder.flush().unwrap();
            recorder.witness_whole(tick, &"a guess").unwrap();
        }
        recorder.flush().unwrap();
        assert_eq!(validate(&disk.bytes()).unwrap().0.len() as u64, flushed);
        play(&mut recorder, flushed - depth + 1..=flushed + 200);
        recorder.finish().unwrap();

        let bytes = disk.bytes();
        assert_eq!(ticks_played(&bytes), flushed + 200);
        for (tick, state) in Session::open(&bytes, LIMITS).unwrap().states() {
            assert_eq!(decode_state(state), State::capture(&[tick; 30]).ok());
        }
        let mut resumed = self::recorder().resume_in_memory(&bytes, flushed).unwrap();
        play(&mut resumed, flushed + 1..=flushed + 5);
        assert_eq!(ticks_played(&resumed.to_session().unwrap()), flushed + 5);
    }
}

#[test]
fn a_first_confirmation_withdraws_what_was_flushed_past_it() {
    let mut recorder = recorder().in_memory().unwrap();
    play(&mut recorder, 1..=50);
    recorder.flush().unwrap();
    recorder.confirm(45);
    assert_eq!(ticks_played(&recorder.to_session().unwrap()), 45);
}

#[test]
fn a_state_that_was_asked_for_outlives_rollbacks_and_the_allowance() {
    let disk = Disk::of(usize::MAX);
    let mut recorder = recorder().stream_into(disk.clone()).unwrap();
    play(&mut recorder, 1..=9001);
    recorder.witness_whole(9001, &"a guess").unwrap();
    play(&mut recorder, 9000..=9100);
    recorder.flush().unwrap();
    let bytes = disk.bytes();
    let (tick, state) = Session::open(&bytes, LIMITS)
        .unwrap()
        .states()
        .last()
        .unwrap();
    assert_eq!(
        (tick, decode_state(state)),
        (9001, State::capture(&[9001_u64; 30]).ok())
    );
}

#[test]
fn a_setup_too_large_to_open_again_is_refused_at_once() {
    let recorder = Recorder::new("game", 3, 7, &"x".repeat(1 << 20)).unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("kept.session");
    std::fs::write(&path, "an earlier match").unwrap();
    assert!(recorder.clone().stream_to(&path).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"an earlier match");
    assert!(recorder
        .in_memory()
        .unwrap_err()
        .to_string()
        .contains("a setup of more than"));
}

#[test]
fn a_small_upload_may_not_unpack_to_much() {
    let (header, claim) = (session(0), [0x80, 0x80, 0x80, 0x08]);
    let header = Session::open(&header, LIMITS).unwrap().header().clone();
    let open = |blocks| {
        let blocks = std::iter::repeat(Ticks::of_inputs(0, 0, &claim)).take(blocks);
        Session::open(&of_inputs(&header, None, blocks), LIMITS).err()
    };
    assert_eq!(
        [open(4), open(5)],
        [
            None,
            Some(Refusal::Oversized {
                limit: LIMITS.bytes
            })
        ]
    );
}

#[test]
fn a_crash_loses_nothing_that_was_flushed() {
    let disk = Disk::of(usize::MAX);
    let mut recorder = recorder().stream_into(disk.clone()).unwrap();
    play(&mut recorder, 1..=333);
    recorder.flush().unwrap();
    play(&mut recorder, 334..=340);
    assert_eq!(ticks_played(&disk.bytes()), 333);
    drop(recorder);
    assert_eq!(ticks_played(&disk.bytes()), 340);
    assert!(!Session::open(&disk.bytes(), LIMITS).unwrap().is_finished());
}

#[test]
fn a_full_disk_stops_only_the_recording() {
    let disk = Disk::of(30_000);
    let mut recorder = recorder().stream_into(disk.clone()).unwrap();
    play(&mut recorder, 1..=5000);
    assert!(recorder.finish().is_err());
    assert!((1..5000).contains(&ticks_played(&disk.bytes())));
}

#[test]
fn every_cut_gives_a_start_and_every_changed_byte_is_noticed() {
    let mut recorder = recorder().in_memory().unwrap();
    for tick in 1..=4 {
        play(&mut recorder, tick..=tick);
        recorder.flush().unwrap();
    }
    let whole = recorder.to_session().unwrap();
    assert!(Session::open(&whole, LIMITS).unwrap().is_finished());
    let mut longest = 0;
    for at in 0..whole.len() {
        match Session::open(&whole[..at], LIMITS) {
            Ok(cut) => {
                assert!(!cut.is_finished() && cut.ticks() >= longest);
                longest = ticks_played(&whole[..at]);
            }
            Err(refusal) => assert_eq!((refusal, longest), (Refusal::Empty, 0)),
        }
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        assert!(
            !Session::open(&damaged, LIMITS).is_ok_and(|it| it.is_finished()),
            "{at}"
        );
    }
    assert_eq!(longest, 4);
}

#[test]
fn a_game_resumes_from_the_tick_of_its_save() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("resumed.session");
    let mut first = recorder().stream_to(&path).unwrap();
    play(&mut first, 1..=200);
    (201..=260).for_each(|tick| first.record(tick, &[Input::Wait]).unwrap());
    first.finish().unwrap();
    let before = std::fs::read(&path).unwrap();
    let other = Recorder::new("game", 3, 8, &2_u8).unwrap();
    assert!(other.resume(&path, 200).is_err() && recorder().resume(&path, 261).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), before);

    let mut second = recorder().resume(&path, 200).unwrap();
    play(&mut second, 201..=400);
    second.finish().unwrap();
    assert_eq!(ticks_played(&std::fs::read(&path).unwrap()), 400);
}

#[test]
fn a_server_refuses_what_it_did_not_allow() {
    let refusal = |recorder: driftless::Result<Recorder>| {
        validate(&recorder.unwrap().to_session().unwrap()).unwrap_err()
    };
    assert_eq!(
        refusal(Recorder::new("game", 2, 7, &2_u8)),
        Refusal::OtherRules(Some(2))
    );
    assert_eq!(
        refusal(Recorder::new("chess", 3, 7, &2_u8)),
        Refusal::OtherSimulation("chess".into())
    );
    assert_eq!(
        refusal(Recorder::new("game", 3, 8, &2_u8)),
        Refusal::NotAllowed
    );
    assert_eq!(
        refusal(Recorder::new("game", 3, 7, &9_u8)),
        Refusal::NotAllowed
    );
    assert_eq!(refusal(recorder().from_save([1])), Refusal::FromSave);
    assert!(matches!(
        refusal(Recorder::new("game", 3, 7, &300)),
        Refusal::Misfit(_)
    ));
    let mut rejected = recorder();
    rejected.record(4, &vec![Input::Wait; 9]).unwrap();
    assert!(matches!(
        refusal(Ok(rejected)),
        Refusal::Rejected { tick: 4, .. }
    ));
    assert_eq!(validate(b"{ }"), Err(Refusal::NoSession));

    let open = |ticks, bytes| Session::open(&session(50), SessionLimits { ticks, bytes }).err();
    assert_eq!(
        open(49, 1 << 20),
        Some(Refusal::TooLong {
            ticks: 50,
            limit: 49
        })
    );
    assert_eq!(open(50, 100), Some(Refusal::Oversized { limit: 100 }));
}

#[test]
fn a_session_from_a_save_plays_on_from_what_the_server_trusts() {
    let mut recorder = recorder().from_save(*b"edited").unwrap();
    recorder.record(2, &[Input::Wait]).unwrap();
    let bytes = recorder.to_session().unwrap();
    let played = Session::open(&bytes, LIMITS)
        .unwrap()
        .validate_from(Game(vec![vec![]]));
    assert_eq!(played, Ok(Game(vec![vec![], vec![], vec![Input::Wait]])));
}

#[test]
fn a_session_holds_no_path() {
    let text = String::from_utf8_lossy(&session(1)).into_owned();
    assert!(text.contains(std::env::consts::ARCH));
    assert!(env!("CARGO_MANIFEST_DIR")
        .split(['/', '\\'])
        .all(|part| !text.contains(&format!("/{part}/"))));
}

//! Times recording and comparing sessions, beside tickwise's recorder with a whole hash on each tick.

#[expect(dead_code, reason = "the digest's benchmark has more states")]
#[path = "digest/states.rs"]
mod states;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use driftless::session::{Digests, first_other_inputs};
use driftless::{Recorder, Session, SessionLimits};
use serde::{Deserialize, Serialize};
use tickwise::RecorderConfig;
use tickwise::serde_probe::SerdeProbe;

const TICKS: u64 = 100_000;

#[derive(Serialize, Deserialize)]
struct Pad {
    player: u8,
    buttons: u16,
    sticks: [i16; 4],
}

/// Four players whose sticks all move on every tick.
fn pads() -> Vec<[Pad; 4]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pad = |tick: u64, player| Pad {
        player,
        buttons: (tick / 17 % 64) as u16,
        sticks: [(); 4].map(|()| rng.i16(..)),
    };
    (0..TICKS)
        .map(|tick| [0, 1, 2, 3].map(|player| pad(tick, player)))
        .collect()
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// The last tick's state has `odd` in it.
fn ours(name: &str, pads: &[[Pad; 4]], state: &impl Serialize, odd: bool) {
    let mut recorder = Recorder::new("game", 1, 7, &())
        .unwrap()
        .stream_to(file(name))
        .unwrap();
    for (tick, inputs) in (1..).zip(pads) {
        recorder.record(tick, inputs).unwrap();
        recorder
            .witness(tick, &(tick, odd && tick == TICKS, black_box(state)))
            .unwrap();
    }
    recorder.finish().unwrap();
}

fn theirs(name: &str, pads: &[[Pad; 4]], state: &impl Serialize, odd: bool) {
    let config = RecorderConfig {
        full_hash_interval: 1,
        ..RecorderConfig::default()
    };
    let mut recorder = tickwise::Recorder::create(file(name), config).unwrap();
    for (tick, inputs) in (1..).zip(pads) {
        let state = (tick, odd && tick == TICKS, black_box(state));
        recorder
            .record_tick_typed(tick - 1, inputs, &SerdeProbe::new(&state))
            .unwrap();
    }
    recorder.finish().unwrap();
}

/// Of inputs too, which tickwise leaves out.
fn compare() {
    let files = ["a.session", "b.session"].map(|name| std::fs::read(file(name)).unwrap());
    let limits = SessionLimits {
        ticks: TICKS,
        bytes: usize::MAX,
    };
    let [a, b] = files
        .each_ref()
        .map(|bytes| Session::open(bytes, limits).unwrap());
    // They differ only at the last tick, so every digest is compared.
    assert!(Digests::of(&a) != Digests::of(&b));
    let inputs = first_other_inputs(
        &Vec::from_iter(a.blocks()),
        &Vec::from_iter(b.blocks()),
        1..=TICKS,
    );
    assert!(inputs.unwrap().is_none());
}

/// Each time is the least of a few tries, taken in turn.
fn row(name: &str, ticks: usize, ours: impl Fn(), theirs: impl Fn()) {
    let mut least = [f64::MAX; 2];
    for _ in 0..7 {
        for (job, least) in [&ours as &dyn Fn(), &theirs].into_iter().zip(&mut least) {
            let began = Instant::now();
            job();
            *least = least.min(began.elapsed().as_secs_f64() * 1e9 / ticks as f64);
        }
    }
    println!(
        "| {name} | {:.0} | {:.0} | {:.1} |",
        least[0],
        least[1],
        least[1] / least[0]
    );
}

fn recording(name: &str, pads: &[[Pad; 4]], state: impl Serialize) {
    row(
        name,
        pads.len(),
        || ours("a.session", pads, &state, false),
        || theirs("a.rec", pads, &state, false),
    );
}

fn main() {
    println!("| What | driftless, ns a tick | tickwise | Times faster |\n|---|--:|--:|--:|");
    let (pads, small) = (pads(), states::units(6));
    recording(
        "Recording 1,000 integer units",
        &pads[..10_000],
        states::units(1000),
    );
    recording(
        "Recording 1,000 `f32` balls",
        &pads[..30_000],
        states::balls(1000),
    );
    recording("Recording 6 integer units", &pads, &small);
    ours("b.session", &pads, &&small, true);
    theirs("b.rec", &pads, &&small, true);
    let peer = || drop(tickwise::compare::first_divergence(file("a.rec"), file("b.rec")).unwrap());
    row(
        "Comparing two sessions of 100,000 ticks",
        pads.len(),
        compare,
        peer,
    );
}

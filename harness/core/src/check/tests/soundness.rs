//! Exit 0 implies that every pair agreed on every tick that the summary claims.
//!
//! The truth comes from asking the scripted engine for each state, and from no comparison.

use crate::run::scripted::Game;
use driftless::Recorder as SessionRecorder;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::scenario::session::{self, Witness};

const PLATFORMS: [&str; 3] = ["host", "dev", "arm"];
const MODES: [Mode; 4] = [
    Mode::Repeated,
    Mode::Heap,
    Mode::Rollback,
    Mode::FastForward,
];

fn flaw() -> impl Strategy<Value = Flaw> {
    use Effect::*;
    let effect = select(&[Drifts, Flickers, Hums, Crashes, Rejects, BreaksOff]);
    let platform = prop::option::weighted(0.8, select(&PLATFORMS));
    let (mode, seed) = (prop::option::of(select(&MODES)), prop::option::of(1..4_u64));
    // Some lie past the last tick, and some in a scenario that is not played.
    let all = (platform, mode, seed, 0..TICKS + 4, effect);
    all.prop_map(|(platform, mode, seed, tick, effect)| Flaw {
        platform,
        mode,
        seed,
        tick,
        effect,
    })
}

fn flaws() -> impl Strategy<Value = Vec<Flaw>> {
    prop::collection::vec(flaw(), 0..3)
}

/// A player of `s1`, who has a digest of each tick in `witnessed` and goes wrong at one tick.
#[derive(Clone, Debug)]
struct Player {
    witnessed: Vec<u64>,
    wrong_at: u64,
}

fn player() -> impl Strategy<Value = Player> {
    let witnessed = prop::sample::subsequence(Vec::from_iter(0..=TICKS), 0..=TICKS as usize + 1);
    (witnessed, 0..4 * TICKS).prop_map(|(witnessed, wrong_at)| Player {
        witnessed,
        wrong_at,
    })
}

impl Player {
    fn state(&self, tick: u64) -> Game {
        let flaws = vec![everywhere(self.wrong_at, Effect::Flickers)];
        let engine = Scripted {
            flaws,
            ..Scripted::default()
        };
        engine.state("", &[], 1, tick).unwrap()
    }

    fn witness(&self, number: usize) -> Arc<Witness> {
        let recorder = SessionRecorder::new("game", 1, 1, &());
        let mut recorder = recorder.unwrap().in_memory().unwrap();
        for tick in 0..=TICKS {
            if tick > 0 {
                recorder.record(tick, &[0_u8; 0]).unwrap();
            }
            if self.witnessed.contains(&tick) {
                recorder.witness(tick, &self.state(tick)).unwrap();
            }
        }
        let session = session::read(&recorder.to_session().unwrap(), format!("player{number}"));
        session.unwrap().witnesses.remove(0)
    }
}

/// Holds the summary of a command that has exited 0 against the engine itself.
fn assert_is_true(lab: &Lab, results: &Results, checked_platforms: &[&str]) {
    let scope = Scope::of(results);
    assert!(!scope.groups.is_empty());
    let claimed: u64 = scope.groups.iter().map(|it| it.ticks).sum();
    let mut agreed = 0;
    for scenario in &lab.scenarios {
        let platforms = scope.platforms_of(&Subject::Scenario(Arc::clone(scenario)));
        let state = |platform: &str, modes: &[Mode], tick| {
            lab.engine
                .state(platform, modes, scenario.script.seed, tick)
        };
        assert_eq!(platforms, lab.engine.platforms);
        for tick in 0..=TICKS {
            let expected = Ok(state("host", &[], tick).unwrap());
            assert!(platforms.iter().all(|it| state(it, &[], tick) == expected));
            // A fast-forward shows only the ticks where it lands.
            let shows = |mode: &&Mode| **mode != Mode::FastForward || tick % 3 == 0;
            for &mode in scope.modes.difference(&scope.partial_modes).filter(shows) {
                assert!(
                    checked_platforms
                        .iter()
                        .any(|it| state(it, &[mode], tick) == expected)
                );
            }
            agreed += u64::from(tick > 0);
        }
    }
    assert!(claimed <= agreed);
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn check_claims_only_what_agreed(
        flaws in flaws(),
        platforms in 1..=3_usize,
        players in prop::collection::vec(player(), 0..4),
    ) {
        let mut lab = Lab::new(&PLATFORMS[..platforms], flaws);
        let witnesses = players.iter().enumerate().map(|(number, it)| it.witness(number));
        lab.scenarios[0] = Arc::new(Scenario { rules: Some(1), witnesses: witnesses.collect(), ..scenario(1) });
        let results = lab.check();
        let is_right = |it: &Player| !it.witnessed.contains(&it.wrong_at);
        if exit(&results, Gaps::AreListed) == Exit::Success {
            assert_is_true(&lab, &results, &["host"]);
            for (number, player) in players.iter().enumerate() {
                let agrees = |&tick: &u64| lab.engine.state("host", &[], 1, tick) == Ok(player.state(tick));
                prop_assert!(player.witnessed.iter().all(agrees));
                let own = results.comparisons.iter().filter(|it| it.other.platform == format!("player{number}"));
                let claimed: u64 = own.filter_map(|it| Some(it.agreement()?.ticks())).sum();
                prop_assert_eq!(claimed, player.witnessed.iter().filter(|tick| **tick > 0).count() as u64);
            }
        } else {
            let is_sound = lab.engine.flaws.is_empty() && players.iter().all(is_right);
            prop_assert!(!is_sound, "a false alarm: {:?}", summary(&results));
        }
    }

    #[test]
    fn compare_claims_only_what_agreed(
        flaws in flaws(),
        // For each platform and shard: whether its bundle arrives, and the mode that it is recorded with.
        jobs in prop::collection::vec(prop::option::weighted(0.95, select(&MODES)), 4),
        required in prop::option::of(select(&MODES)),
    ) {
        let mut lab = Lab::new(&PLATFORMS[..2], flaws);
        let mut bundles = Vec::new();
        for (index, mode) in jobs.iter().enumerate() {
            lab.modes = Vec::from_iter(*mode);
            bundles.push(mode.and_then(|_| lab.record(PLATFORMS[index / 2], ["1/2", "2/2"][index % 2])));
        }
        lab.modes = Vec::from_iter(required);
        let results = lab.compare(bundles);
        if exit(&results, Gaps::AreListed) == Exit::Success {
            assert_is_true(&lab, &results, &PLATFORMS[..2]);
            let scope = Scope::of(&results);
            prop_assert!(required.is_none_or(|it| scope.modes.contains(&it) && !scope.partial_modes.contains(&it)));
        } else {
            let is_sound = lab.engine.flaws.is_empty() && required.is_none() && !jobs.contains(&None);
            prop_assert!(!is_sound, "a false alarm: {:?}", summary(&results));
        }
    }
}

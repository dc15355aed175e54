use std::collections::BTreeSet;

use driftless::Recorder;

use super::*;
use crate::model::scenario::session;
use crate::verdict::scope::Scope;
use crate::verdict::{self, Exit, Gaps, Task};

/// How one player's machine plays and records the match. Every tick is the match's.
#[derive(Clone, Copy, Debug)]
struct Seat {
    joins: u64,
    /// Whether it counts its ticks from a save of the tick at which it joins.
    has_save: bool,
    leaves: u64,
    witnesses_every: u64,
    /// Its state is wrong from this tick on.
    drifts: Option<u64>,
    loses_input: Option<u64>,
    /// It plays so many ticks again on each, and confirms none.
    rolls_back: u64,
}

const SEAT: Seat = Seat {
    joins: 0,
    has_save: false,
    leaves: 200,
    witnesses_every: 1,
    drifts: None,
    loses_input: None,
    rolls_back: 0,
};

impl Seat {
    fn inputs(&self, tick: u64) -> Vec<u8> {
        let input = fastrand::Rng::with_seed(tick).u8(1..4);
        Vec::from_iter((self.loses_input != Some(tick)).then_some(input))
    }

    fn state(&self, tick: u64) -> (u64, [bool; 2]) {
        let has_come = |fault: Option<u64>| fault.is_some_and(|it| it <= tick);
        (tick, [self.drifts, self.loses_input].map(has_come))
    }

    fn witnessed(&self) -> BTreeSet<u64> {
        let is_due = |tick: &u64| *tick == self.joins || tick.is_multiple_of(self.witnesses_every);
        (self.joins..=self.leaves).filter(is_due).collect()
    }

    fn session(&self, place: usize) -> Scenario {
        let mut recorder = Recorder::new("game", 1, 7, &()).unwrap();
        let mut zero = 0;
        if self.has_save {
            let save = format!("{:?}", self.state(self.joins));
            (recorder, zero) = (recorder.from_save(save).unwrap(), self.joins);
        }
        let (mut recorder, witnessed) = (recorder.in_memory().unwrap(), self.witnessed());
        for now in self.joins..=self.leaves {
            for tick in now.saturating_sub(self.rolls_back).max(self.joins)..=now {
                if tick > self.joins {
                    recorder.record(tick - zero, &self.inputs(tick)).unwrap();
                }
                if witnessed.contains(&tick) {
                    recorder.witness(tick - zero, &self.state(tick)).unwrap();
                }
            }
        }
        session::read(&recorder.to_session().unwrap(), place.to_string()).unwrap()
    }
}

fn compared(seats: &[Seat]) -> Players {
    let sessions = seats.iter().enumerate().map(|(at, seat)| seat.session(at));
    Players::compare(sessions.collect()).unwrap()
}

fn exit(results: &Results) -> Exit {
    let verdict = verdict::verdict(results, Task::Compare, Gaps::AreListed);
    verdict::exit(verdict, &verdict::errors(results, Task::Compare))
}

/// The exit code and the ticks of the findings, or else the ticks that the summary claims.
fn judged(seats: &[Seat]) -> (u8, Vec<u64>) {
    let players = compared(seats);
    let results = players.results();
    let ticks = match exit(&results) {
        Exit::Success => vec![Scope::of(&results).groups[0].ticks],
        _ => players.differences().iter().map(|it| it.1).collect(),
    };
    (exit(&results) as u8, ticks)
}

fn drifting(tick: u64, seat: Seat) -> Seat {
    let drifts = Some(tick);
    Seat { drifts, ..seat }
}

#[test]
fn a_longer_and_sparser_session_hides_no_desync() {
    let server = Seat {
        leaves: 205,
        witnesses_every: 60,
        ..SEAT
    };
    assert_eq!(judged(&[SEAT, SEAT, server]), (0, vec![3]));
    assert_eq!(judged(&[SEAT, drifting(190, SEAT), server]), (1, vec![190]));
    assert_eq!(judged(&[SEAT, drifting(50, SEAT), server]), (1, vec![50]));
}

#[test]
fn each_fault_is_one_difference_however_many_players_see_it() {
    let [early, late] = [50, 90].map(|tick| drifting(tick, SEAT));
    assert_eq!(judged(&[SEAT, early, SEAT, early]), (1, vec![50]));
    let other = Seat {
        loses_input: Some(90),
        ..SEAT
    };
    assert_eq!(judged(&[SEAT, early, other]), (1, vec![50, 90]));
    assert_eq!(judged(&[late, SEAT, SEAT]), (1, vec![90]));
}

#[test]
fn a_late_joiner_is_compared_from_the_tick_of_joining() {
    for has_save in [true, false] {
        let joiner = Seat {
            joins: 60,
            has_save,
            ..SEAT
        };
        assert_eq!(judged(&[joiner, SEAT]), (0, vec![141]));
        assert_eq!(judged(&[SEAT, drifting(150, joiner)]), (1, vec![150]));
        // What it was sent is wrong already, so no digest matches.
        assert_eq!(judged(&[SEAT, drifting(60, joiner)]), (1, vec![60]));

        let leaver = Seat { leaves: 40, ..SEAT };
        assert_eq!(judged(&[leaver, joiner, SEAT]), (0, vec![40]));
        assert_eq!(judged(&[leaver, joiner]), (3, vec![]));
    }
}

#[test]
fn players_who_load_other_saves_did_not_start_the_same_game() {
    let loaded = Seat {
        has_save: true,
        ..SEAT
    };
    let players = compared(&[loaded, drifting(0, loaded)]);
    assert!(matches!(
        players.differences()[..],
        [(_, 0, Difference::Start(_, field))] if field.path == "save"
    ));
}

#[test]
fn unconfirmed_inputs_are_predictions_only_within_reach_of_a_rollback() {
    let peer = Seat {
        rolls_back: 1,
        ..SEAT
    };
    let losing = |tick| {
        let loses_input = Some(tick);
        judged(&[
            peer,
            Seat {
                loses_input,
                ..peer
            },
        ])
    };
    assert_eq!(judged(&[peer, peer]), (0, vec![200]));
    assert_eq!(losing(199), (0, vec![198]));
    assert_eq!(losing(180), (3, vec![]));
    assert_eq!(losing(160), (1, vec![160]));
    assert_eq!(judged(&[peer, drifting(200, peer)]), (1, vec![200]));
}

#[test]
fn a_player_who_was_compared_on_no_tick_does_not_conform() {
    let crashed = Seat { leaves: 0, ..SEAT };
    assert_eq!(judged(&[SEAT, crashed]), (3, vec![]));
    assert_eq!(judged(&[SEAT, crashed, SEAT]), (3, vec![]));
}

fn any_seats(random: &mut fastrand::Rng) -> Vec<Seat> {
    let count = random.usize(2..6);
    let seat = |_| {
        let joins = random.u64(0..150).saturating_sub(100);
        Seat {
            joins,
            has_save: joins > 0 && random.bool(),
            leaves: random.u64(joins..200).min(70),
            witnesses_every: [1, 1, 1, 2, 3, 10][random.usize(..6)],
            ..SEAT
        }
    };
    let mut seats = Vec::from_iter((0..count).map(seat));
    let seat = &mut seats[random.usize(..count)];
    let tick = Some(random.u64(seat.joins..=seat.leaves));
    match random.u8(..3) {
        0 => seat.drifts = tick,
        1 => seat.loses_input = tick.filter(|it| *it > seat.joins),
        _ => {}
    }
    seats
}

#[test]
fn exit_0_means_that_every_pair_agreed_on_all_that_is_claimed() {
    let mut exits = [0; 4];
    for seed in 0..400 {
        let seats = any_seats(&mut fastrand::Rng::with_seed(seed));
        let results = compared(&seats).results();
        let exit = exit(&results);
        exits[exit as usize] += 1;
        let is_sound = |it: &Seat| it.drifts.or(it.loses_input).is_none();
        let is_false_alarm = exit == Exit::Finding && seats.iter().all(is_sound);
        assert!(!is_false_alarm, "{seed}: {seats:#?}");
        if exit != Exit::Success {
            continue;
        }
        let (count, claimed) = (seats.len(), Scope::of(&results).groups[0].ticks);
        assert_eq!(results.comparisons.len(), count * (count - 1) / 2);
        assert!(claimed > 0, "{seed}");
        // The timeline begins with the first save, if every player has one.
        let zero = |it: &Seat| if it.has_save { it.joins } else { 0 };
        let origin = seats.iter().map(zero).min().unwrap();
        for comparison in &results.comparisons {
            let runs = [&comparison.baseline, &comparison.other];
            let [a, b] = runs.map(|run| seats[run.platform.parse::<usize>().unwrap()]);
            let shared = &a.witnessed() & &b.witnessed();
            assert!(
                shared.iter().all(|&it| a.state(it) == b.state(it)),
                "{seed}"
            );
            let shared = shared.range(origin + 1..).count() as u64;
            let agreed = comparison.agreement().map_or(0, |it| it.ticks());
            assert_eq!(agreed, shared, "{seed}");
            assert!(agreed >= claimed || comparison.reason().is_some(), "{seed}");
        }
    }
    assert!([0, 1, 3].iter().all(|&it| exits[it] >= 20), "{exits:?}");
}

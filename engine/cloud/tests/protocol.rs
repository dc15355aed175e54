//! The protocol's rules, one interleaving each. Clients 0 and 1 share account 0.

use cloud::Action::{
    self, Close, Forge, Load, Progress, Register, StartCombat, StopCombat, Submit,
};
use cloud::Input::{self, Deliver, DeliverAll, Duplicate, Judge, Lose, Wait};
use cloud::{Cloud, Evidence, Forgery, MAX_IN_FLIGHT, Screen, Setup, SetupError, Verdict};

fn player(client: u8, action: Action) -> Input {
    Input::Player { client, action }
}

fn play(cloud: &mut Cloud, inputs: &[Input]) {
    inputs.iter().for_each(|&input| cloud.apply(input));
}

/// Client 0 plays slot 0, and then `inputs` happen.
fn after(inputs: &[Input]) -> Cloud {
    let mut cloud = Cloud::new(&Setup::default()).unwrap();
    play(&mut cloud, &[player(0, Load { slot: 0 }), DeliverAll]);
    play(&mut cloud, inputs);
    cloud
}

fn saved(cloud: &Cloud) -> [u64; 5] {
    cloud.server().accounts()[0]
        .slots
        .each_ref()
        .map(|it| it.save.signature)
}

fn playing(cloud: &Cloud) -> [bool; 3] {
    [0, 1, 2].map(|client| matches!(cloud.clients()[client].screen, Screen::Playing(_)))
}

/// Fights for so long, and waits 2 s for the autosave.
fn fight(cloud: &mut Cloud, client: u8, ms: u16) {
    let progress = player(client, Progress);
    play(
        cloud,
        &[
            progress,
            Wait { ms },
            progress,
            Wait { ms: 2000 },
            DeliverAll,
        ],
    );
}

/// By the stored save, which the server itself never reads.
fn experience(cloud: &Cloud, account: usize) -> u64 {
    cloud.server().accounts()[account].slots[0]
        .save
        .character
        .game()
        .unwrap()
        .hero()
        .experience
}

/// The leaderboard once this client has submitted, with a boast.
fn rank(cloud: &mut Cloud, client: u8, evidence: Evidence) -> Vec<(u8, u64)> {
    let (account, verdict) = (
        cloud.clients()[usize::from(client)].account,
        Some(Verdict::Valid { score: 9999 }),
    );
    play(
        cloud,
        &[
            player(client, Submit(evidence)),
            DeliverAll,
            Judge { account, verdict },
        ],
    );
    cloud
        .server()
        .leaderboard()
        .iter()
        .map(|it| (it.account, it.score))
        .collect()
}

/// The times at which client 0 writes in its first 40 s, if it makes progress at those given.
fn write_times_ms(mut cloud: Cloud, progress_at: impl Fn(u32) -> bool, fate: Input) -> Vec<u32> {
    let writes = (100..=40_000).step_by(100).filter(|&now_ms| {
        cloud.apply(Wait { ms: 100 });
        let wrote = !cloud.in_flight().is_empty();
        cloud.apply(fate);
        if progress_at(now_ms) {
            cloud.apply(player(0, Progress));
        }
        wrote
    });
    writes.collect()
}

#[test]
fn an_account_has_five_slots() {
    let mut cloud = after(&[player(0, Close)]);
    for slot in 0..=5 {
        play(&mut cloud, &[player(0, Load { slot }), DeliverAll]);
        assert_eq!(playing(&cloud)[0], slot < 5);
        play(
            &mut cloud,
            &[player(0, Progress), player(0, Close), DeliverAll],
        );
    }
    assert_eq!(saved(&cloud), [1; 5]);
}

#[test]
fn a_guest_upgrades_in_place_and_keeps_saves_and_sessions() {
    let mut cloud = after(&[player(0, Progress), Wait { ms: 2000 }, DeliverAll]);
    let guest = cloud.server().accounts()[0].clone();
    play(&mut cloud, &[player(1, Register), DeliverAll]);
    let upgraded = &cloud.server().accounts()[0];
    assert!(upgraded.registered && !guest.registered && playing(&cloud)[0]);
    assert_eq!((&upgraded.slots, saved(&cloud)[0]), (&guest.slots, 1));
}

#[test]
fn a_claim_ends_older_sessions_of_that_slot_only() {
    for (client, slot, expected) in [
        (1, 0, [false, true, false]),
        (1, 1, [true, true, false]),
        (2, 0, [true, false, true]),
    ] {
        let cloud = after(&[player(client, Load { slot }), DeliverAll]);
        assert_eq!(playing(&cloud), expected);
    }
}

#[test]
fn without_the_broadcast_a_write_is_superseded_and_its_session_ends() {
    let mut cloud = after(&[player(1, Load { slot: 0 }), Deliver(0), Deliver(0), Lose(0)]);
    play(
        &mut cloud,
        &[player(1, Progress), player(1, Close), DeliverAll],
    );
    assert!(playing(&cloud)[0]);

    play(&mut cloud, &[player(0, Progress); 2]);
    play(&mut cloud, &[Wait { ms: 2000 }, DeliverAll]);
    assert_eq!(cloud.clients()[0].screen, Screen::Menu);
    assert_eq!(saved(&cloud)[0], 1);
}

#[test]
fn a_late_broadcast_does_not_end_a_newer_session() {
    let mut cloud = after(&[player(1, Load { slot: 0 }), Deliver(0), Deliver(0)]);
    play(&mut cloud, &[player(0, Close), player(0, Load { slot: 0 })]);
    play(&mut cloud, &[Deliver(1), Deliver(1), DeliverAll]);
    assert_eq!(playing(&cloud), [true, false, false]);
}

#[test]
fn a_write_that_was_overtaken_does_not_undo_the_later_one() {
    let mut cloud = after(&[player(0, Progress), Wait { ms: 2000 }]);
    play(&mut cloud, &[player(0, Progress), player(0, Close)]);
    play(&mut cloud, &[Deliver(1), DeliverAll]);
    assert_eq!(saved(&cloud)[0], 2);
}

#[test]
fn the_answer_to_an_earlier_load_opens_no_session() {
    let mut cloud = after(&[player(1, Load { slot: 1 }), Deliver(0)]);
    play(&mut cloud, &[player(1, Load { slot: 2 }), Deliver(0)]);
    assert_eq!(cloud.clients()[1].screen, Screen::Loading { slot: 2 });
}

#[test]
fn autosave_writes_nothing_while_the_signature_is_unchanged() {
    for cloud in [after(&[]), after(&[player(0, StartCombat)])] {
        assert!(write_times_ms(cloud, |_| false, DeliverAll).is_empty());
    }
}

#[test]
fn autosave_writes_every_15_seconds_in_combat() {
    let cloud = after(&[player(0, StartCombat)]);
    assert_eq!(
        write_times_ms(cloud, |_| true, DeliverAll),
        [15_000, 30_000]
    );
}

#[test]
fn outside_combat_autosave_writes_on_the_first_whole_second_after_two_quiet_ones() {
    for (busy_until_ms, write_ms) in [(5000, 7000), (5100, 8000)] {
        let times = write_times_ms(after(&[]), |ms| ms <= busy_until_ms, DeliverAll);
        assert_eq!(times, [write_ms]);
    }
}

#[test]
fn a_lost_write_is_tried_again_at_the_same_pace() {
    let cloud = after(&[player(0, StartCombat), player(0, Progress)]);
    assert_eq!(write_times_ms(cloud, |_| false, Lose(0)), [15_000, 30_000]);
}

#[test]
fn closing_writes_once_more_if_anything_changed() {
    assert!(after(&[player(0, Close)]).in_flight().is_empty());
    let mut cloud = after(&[StartCombat, Progress, Close].map(|action| player(0, action)));
    cloud.apply(DeliverAll);
    assert_eq!(saved(&cloud)[0], 1);
}

#[test]
fn loading_catches_up_with_a_recap_unless_combat_was_stopped() {
    for (actions, fights_on) in [
        (&[Progress, Close][..], true),
        (&[Progress, StopCombat, Close], false),
    ] {
        let mut cloud = after(&Vec::from_iter(actions.iter().map(|&it| player(0, it))));
        cloud.apply(DeliverAll);
        play(&mut cloud, &[Wait { ms: 60_000 }; 6]);
        play(&mut cloud, &[player(1, Load { slot: 0 }), DeliverAll]);
        let Screen::Playing(session) = &cloud.clients()[1].screen else {
            panic!("the slot did not load");
        };
        let gained = session.recap.as_ref().map(|it| it.experience);
        assert_eq!(gained.is_some(), fights_on);

        play(&mut cloud, &[player(1, Close), DeliverAll]);
        assert_eq!(experience(&cloud, 0), gained.unwrap_or(0));
        assert_eq!(
            rank(&mut cloud, 1, Evidence::Log),
            [(0, gained.unwrap_or(0))]
        );
    }
}

#[test]
fn the_leaderboard_ranks_the_best_validated_result_of_each_account() {
    let mut cloud = after(&[player(2, Load { slot: 0 }), DeliverAll]);
    fight(&mut cloud, 0, 20_000);
    assert_eq!(rank(&mut cloud, 0, Evidence::Save), []);
    assert_eq!(rank(&mut cloud, 0, Evidence::ShareCode), []);
    let first = experience(&cloud, 0);
    assert!(first > 0);
    assert_eq!(rank(&mut cloud, 0, Evidence::Log), [(0, first)]);

    fight(&mut cloud, 2, 60_000);
    let second = experience(&cloud, 1);
    assert_eq!(
        rank(&mut cloud, 2, Evidence::Log),
        [(1, second), (0, first)]
    );
    fight(&mut cloud, 0, 60_000);
    let board = rank(&mut cloud, 0, Evidence::Log);
    assert!(
        board.len() == 2
            && board.contains(&(0, experience(&cloud, 0)))
            && experience(&cloud, 0) > first
    );
}

#[test]
fn a_forgery_gains_nothing() {
    for (forgery, ranked) in [
        (Forgery::Save, &[(0, 0)][..]),
        (Forgery::Time, &[]),
        (Forgery::Seed, &[]),
    ] {
        let mut cloud = after(&[player(0, Forge(forgery)), player(0, Close), DeliverAll]);
        assert_eq!(saved(&cloud)[0], 1);
        assert_eq!(experience(&cloud, 0) > 0, forgery != Forgery::Seed);
        assert_eq!(rank(&mut cloud, 0, Evidence::Log), ranked);
    }
}

#[test]
fn a_log_ranks_until_the_deadline_and_brings_in_no_more_gold_than_the_cap() {
    for (deadline_ms, gold) in [(22_000, Some(31)), (21_999, None)] {
        let mut cloud = Cloud::new(&Setup {
            deadline_ms,
            gold_cap: 31,
            ..Setup::default()
        })
        .unwrap();
        play(&mut cloud, &[player(0, Load { slot: 0 }), DeliverAll]);
        fight(&mut cloud, 0, 20_000);
        rank(&mut cloud, 0, Evidence::Log);
        assert_eq!(cloud.server().leaderboard().first().map(|it| it.gold), gold);
    }
}

#[test]
fn inputs_that_do_not_apply_are_ignored() {
    let (account, verdict) = (9, None);
    let mut cloud = after(&[
        Deliver(0),
        Lose(7),
        Duplicate(0),
        Judge { account, verdict },
    ]);
    play(&mut cloud, &[player(9, Close), player(1, Progress)]);
    assert_eq!(cloud, after(&[]));
}

#[test]
fn the_network_and_the_setup_have_limits() {
    let flooded = after(&[player(0, Register); MAX_IN_FLIGHT + 1]);
    assert_eq!(flooded.in_flight().len(), MAX_IN_FLIGHT);
    for (clients, error) in [
        (vec![7; 8], None),
        (vec![0; 9], Some(SetupError::Clients(9))),
        (vec![], Some(SetupError::Clients(0))),
        (vec![8], Some(SetupError::Account(8))),
    ] {
        assert_eq!(
            Cloud::new(&Setup {
                clients,
                ..Setup::default()
            })
            .err(),
            error
        );
    }
}

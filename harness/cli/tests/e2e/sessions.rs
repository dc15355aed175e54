//! Players' sessions as scenarios, `desync` and `migrate`.

use driftless::{Recorder, Simulation};

use crate::support::Project;

tests![
    a_session_is_a_scenario_for_every_command,
    a_replay_is_held_against_what_the_player_computed,
    a_player_who_leaves_the_replay_is_shown_with_the_fields_and_the_cause,
    a_field_that_only_a_later_element_gains_is_a_change_of_layout,
    a_late_joiner_who_desyncs_is_held_against_the_replay,
    players_of_another_game_are_told_so,
    a_session_that_is_cut_short_plays_and_a_damaged_one_is_refused,
    a_session_may_start_from_a_save,
    digests_that_stop_early_vouch_for_nothing_later,
    inputs_that_may_be_guesses_are_no_desync,
    old_recordings_are_migrated_or_said_not_to_play,
];

include!("support/prelude.rs");
include!("fixtures/duel.rs");

pub(crate) const DUEL: &str = include_str!("fixtures/duel.rs");

pub(crate) fn duel() -> Project {
    let project = Project::new("include!(\"duel.rs\");\ndriftless::main!(Duel);");
    project.write("golden/src/duel.rs", DUEL);
    project
}

fn recorder(rules: u32, seed: u64) -> Recorder {
    Recorder::new("duel", rules, seed, &Some(0)).unwrap()
}

/// Plays 80 ticks. Before each, `meddle` may change the game, and the inputs that are recorded.
fn record(
    project: &Project,
    file: &str,
    mut recorder: Recorder,
    meddle: impl Fn(&mut Duel, &mut Vec<u32>),
) {
    let mut game = Duel::start(7, Some(0)).unwrap();
    for tick in 0..=80 {
        let inputs = [tick as u32 % 5, 2];
        let mut recorded = inputs.to_vec();
        meddle(&mut game, &mut recorded);
        if tick > 0 {
            game.step(&inputs).unwrap();
            recorder.record(tick, &recorded).unwrap();
        }
        recorder.witness(tick, &game.state()).unwrap();
    }
    let path = project.root.join(file);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    recorder.write(path).unwrap();
}

fn faithfully(_: &mut Duel, _: &mut Vec<u32>) {}

fn a_session_is_a_scenario_for_every_command() {
    let project = duel();
    record(
        &project,
        "golden/scenarios/match.session",
        recorder(1, 7),
        faithfully,
    );
    record(&project, "match.json", recorder(1, 7), faithfully);
    project.run("bless").exits(0).says("match@rules-1.snap");
    let fingerprint = |name| {
        project.json(&format!("check {name}")).exits(0).json()["scenarios"][0]["fingerprint"]
            .clone()
    };
    assert_eq!(fingerprint("match"), fingerprint("match.json"));
    project.run("replay match --tick 2").exits(0).says("371");

    project.platforms(&["host", "dev"]).edit(
        "golden/src/duel.rs",
        "score * 7",
        "score * 7 + u64::from(cfg!(debug_assertions) && score > 9999)",
    );
    let shrunk = project.json("shrink match --no-diagnosis").exits(1).json();
    assert!(
        shrunk["findings"][0]["ticks"].as_u64().unwrap() < 9,
        "{shrunk}"
    );
}

fn a_replay_is_held_against_what_the_player_computed() {
    let project = duel();
    record(&project, "lossy.session", recorder(1, 7), |game, inputs| {
        inputs.retain(|_| game.tick != 30)
    });
    let ran = project
        .json("check lossy.session")
        .exits(1)
        .says("an input that was applied but not recorded");
    assert_eq!(ran.findings(), ["duel unknown@31 score session"]);
}

fn a_player_who_leaves_the_replay_is_shown_with_the_fields_and_the_cause() {
    let project = duel();
    record(&project, "ada.session", recorder(1, 7), faithfully);
    record(&project, "bob.session", recorder(1, 7), faithfully);
    record(&project, "eve.session", recorder(1, 7), |game, _| {
        game.score += u64::from(game.tick == 40)
    });
    project
        .run("desync ada.session bob.session")
        .exits(0)
        .says("conforms: 1 scenario, 80 ticks");
    // Whoever comes first is not thereby right.
    let ran = project
        .json("desync eve.session ada.session bob.session")
        .exits(1)
        .says("eve.session left the replay")
        .says("something outside the inputs changed");
    assert_eq!(ran.findings(), ["duel unknown@41 score session"]);

    // Now `dev` plays as Eve did. That is accepted, and is still a desync.
    let bonus = "game.score += u64::from(cfg!(debug_assertions) && game.tick == 41);\nfor input";
    let accept = "[[package.metadata.driftless.accept]]\n\
                  simulation = 'duel'\nplatform = 'dev'\nreason = 'a cheat for testers'";
    let ran = project
        .platforms(&["host", "dev"])
        .edit("golden/src/duel.rs", "for input", bonus)
        .edit("golden/Cargo.toml", "[features]", accept)
        .json("desync eve.session ada.session")
        .exits(1)
        .says("dev has that target and leaves the replay too")
        .says("a difference that is accepted still changes a player's digests");
    assert_eq!(ran.findings(), ["duel unknown@41 score session"]);
    assert!(!ran.stdout.contains("outside the inputs"), "{}", ran.stdout);
}

fn a_late_joiner_who_desyncs_is_held_against_the_replay() {
    let project = duel();
    record(&project, "ada.session", recorder(1, 7), faithfully);
    let mut game = Duel::start(7, Some(0)).unwrap();
    let mut joiner = recorder(1, 0).from_save("the host's").unwrap();
    for tick in 1..=80 {
        let inputs = [tick as u32 % 5, 2];
        game.step(&inputs).unwrap();
        game.score += u64::from(tick == 55);
        if tick > 30 {
            joiner.record(tick - 30, &inputs).unwrap();
        }
        if tick >= 30 {
            joiner.witness(tick - 30, &game.state()).unwrap();
        }
    }
    joiner.write(project.root.join("bob.session")).unwrap();
    let ran = project
        .json("desync bob.session ada.session")
        .exits(1)
        .says("bob.session joined at tick 30")
        .says("bob.session left the replay");
    assert_eq!(ran.findings(), ["duel unknown@55 score session"]);
}

fn a_field_that_only_a_later_element_gains_is_a_change_of_layout() {
    #[derive(serde::Serialize)]
    struct Camp {
        tick: u64,
        units: Vec<Unit>,
    }
    #[derive(serde::Serialize)]
    struct Unit {
        tick: u64,
    }

    let project = Project::new(
        r#"game!(Unit "unit" rules 1 { armour: u64 } |_unit, _| {});
game!(Camp "camp" rules 1 { units: Vec<Unit> } |game, _| {
    if game.tick == 5 { game.units.push(Unit::default()) }
});
driftless::main!(Camp);"#,
    );
    // The player's units had no armour, and the digests agree until the first one comes.
    let check = |unit_tick| {
        let mut recorder = Recorder::new("camp", 1, 7, &Some(0)).unwrap();
        for tick in 0..10 {
            if tick > 0 {
                recorder.record(tick, &[0]).unwrap();
            }
            let units = Vec::from_iter((tick >= 5).then_some(Unit { tick: unit_tick }));
            recorder.witness(tick, &Camp { tick, units }).unwrap();
        }
        recorder.write(project.root.join("ada.session")).unwrap();
        project.json("check ada.session --mode repeated --no-diagnosis")
    };
    check(0)
        .exits(0)
        .says("layout has changed since ada.session was played");
    assert_eq!(check(1).exits(1).json()["findings"][0]["tick"], 5);
}

fn players_of_another_game_are_told_so() {
    let project = duel();
    record(&project, "ada.session", recorder(1, 7), faithfully);
    let against = |recorder| {
        record(&project, "bob.session", recorder, faithfully);
        project.json("desync ada.session bob.session")
    };
    assert_eq!(
        against(recorder(2, 7)).exits(1).findings(),
        ["duel rules@0 rules session"]
    );
    assert_eq!(
        against(recorder(1, 8)).exits(1).findings(),
        ["duel inputs@0 seed session"]
    );
    against(Recorder::new("chess", 1, 7, &()).unwrap())
        .exits(2)
        .says("another simulation, `chess`");
    project.run("check bob.session").exits(2).says("chess");

    let mut blind = recorder(1, 7);
    blind.record(1, &[1, 2]).unwrap();
    blind.write(project.root.join("bob.session")).unwrap();
    project
        .run("desync ada.session bob.session")
        .exits(3)
        .says("call `witness`");
}

fn a_session_that_is_cut_short_plays_and_a_damaged_one_is_refused() {
    let project = duel();
    record(&project, "ada.session", recorder(1, 7), faithfully);
    let path = project.root.join("ada.session");
    let mut bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 40]).unwrap();
    project
        .run("check ada.session")
        .exits(0)
        .says("ada.session is cut short");
    bytes[400] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    project
        .run("check ada.session")
        .exits(2)
        .says("ada.session: the session is damaged");
}

fn digests_that_stop_early_vouch_for_nothing_later() {
    let project = duel();
    for file in ["ada.session", "bob.session"] {
        let mut recorder = recorder(1, 7);
        recorder
            .witness(0, &Duel::start(7, Some(0)).unwrap().state())
            .unwrap();
        recorder.record(50, &[1]).unwrap();
        recorder.write(project.root.join(file)).unwrap();
    }
    project
        .run("desync ada.session bob.session")
        .exits(3)
        .says("from tick 1 on, no tick has a digest");
    project
        .run("check ada.session")
        .exits(0)
        .says("no digests from tick 1 on")
        .says("digests compared: 0 ticks of ada.session");
}

fn inputs_that_may_be_guesses_are_no_desync() {
    let project = duel();
    let rolled_back = || {
        let mut recorder = recorder(1, 7);
        recorder.record(1, &[0]).unwrap();
        recorder.record(2, &[0]).unwrap();
        recorder
    };
    record(&project, "ada.session", recorder(1, 7), faithfully);
    let with_another_input = |tick| {
        record(&project, "bob.session", rolled_back(), |game, inputs| {
            inputs.extend((game.tick == tick).then_some(0))
        });
        project.run("desync ada.session bob.session")
    };
    with_another_input(77)
        .exits(0)
        .says("after tick 48 may be guesses");
    with_another_input(20).exits(1).says("drift[inputs]");
}

fn a_session_may_start_from_a_save() {
    let project = duel();
    let from_save = recorder(1, 7).from_save([9]).unwrap();
    record(&project, "ada.session", from_save, |game, _| {
        game.score = game.score.max(9)
    });
    project.run("check ada.session").exits(2).says("save");
    let save = "impl driftless::Save for Duel {
    fn save(&self) -> driftless::Result<Vec<u8>> { Ok(Vec::new()) }
    fn restore(save: &[u8]) -> driftless::Result<Self> { Ok(Self { score: save[0].into(), ..Self::default() }) }
}\ndriftless::main!";
    project.edit("golden/src/main.rs", "driftless::main!", save);
    project.run("check ada.session --mode repeated").exits(0);
}

fn old_recordings_are_migrated_or_said_not_to_play() {
    let project = duel();
    record(
        &project,
        "golden/scenarios/fine.session",
        recorder(1, 7),
        faithfully,
    );
    record(
        &project,
        "golden/scenarios/gone.json",
        recorder(1, 7),
        |game, inputs| inputs.extend((game.tick == 8).then_some(1000)),
    );
    project
        .edit("golden/src/duel.rs", "rules 1", "rules 2")
        .edit("golden/src/duel.rs", "score * 7", "score * 8");
    project
        .run("migrate")
        .exits(0)
        .says("migrated/fine-from-rules-1.json")
        .says("gone no longer plays")
        .says("at tick 9, that move is gone")
        .says("no replay");
    project
        .run("bless")
        .exits(0)
        .says("fine-from-rules-1@rules-2.snap");
    project.run("migrate").exits(0).says("migrated already");

    record(&project, "ada/match.session", recorder(1, 7), faithfully);
    record(&project, "bob/match.session", recorder(1, 8), faithfully);
    project
        .run("migrate ada/match.session bob/match.session")
        .exits(0);
    let migrated = std::fs::read_dir(project.root.join("golden/scenarios/migrated"));
    assert_eq!(migrated.unwrap().count(), 3);
}

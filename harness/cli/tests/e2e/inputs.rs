//! What reaches an engine beside its scenario: a player's files and variables, a slow clock behind a
//! watchdog, freed memory, saving, and the wire.

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran};

tests![
    each_input_is_named_with_its_tick_cause_and_line,
    an_input_that_does_not_reach_the_state_is_no_finding,
    a_missing_file_of_the_players_is_a_gap_until_its_folder_is_accepted,
];

const SECRET: &str = "hunter2";

/// The simulation, the tick, the cause, the mode, and words of the evidence.
#[rustfmt::skip]
const FAULTS: [(&str, u64, &str, &str, &str); 16] = [
    ("settings", 3, "environment", "environment", "without config/game/settings.cfg"),
    ("defaults", 4, "environment", "environment", "other contents in config/game/defaults.cfg"),
    ("ignored", 5, "environment", "environment", "without local.cfg"),
    ("unset", 6, "environment", "environment", "the variable GAME_MOOD"),
    ("set", 7, "environment", "environment", "the variable GAME_NAME"),
    ("walk", 8, "environment", "environment", "it follows any variable"),
    ("watchdog", 9, "environment", "clock", "the clock runs ahead"),
    ("freed", 10, "hidden-state", "memory", "after it is freed"),
    ("autosave", 11, "hidden-state", "autosaved", "saved and played on"),
    ("wire", 12, "inputs", "transmitted", "encoded and decoded"),
    ("modded", 13, "environment", "environment", "without assets/local.cfg"),
    ("translated", 14, "environment", "environment", "the variable LC_MESSAGES"),
    ("abroad", 15, "crash", "environment", "assertion failed"),
    ("debugged", 16, "environment", "environment", "the variable GAME_DEBUG"),
    ("emigrant", 10, "environment", "environment", "the variable LC_NUMERIC"),
    ("fancy", 17, "environment", "environment", "the variable GAME_SPARKS"),
];

fn project(setup: u32) -> Project {
    let project = Project::new(include_str!("fixtures/inputs.rs"));
    for (name, ..) in FAULTS {
        let inputs = r#"[{ "tick": 2, "input": 9 }, { "tick": 12, "input": 70000 }]"#;
        let keys = format!(
            r#""simulation": "{name}", "seed": 1, "ticks": 20, "setup": {setup}, "inputs": {inputs}"#
        );
        project.scenario(name, &keys);
    }
    project
        .scenarios(&["tidy"], 3)
        .write("assets/map", "#.#")
        .write(".gitignore", "built\nconfig\nlocal.cfg\nlog\n")
        .write("built/level.txt", "3\n")
        .write("assets/local.cfg", "")
        .write("local.cfg", "view=2\n")
        .write(
            "config/game/settings.cfg",
            &format!("key={SECRET}\nview=5\n"),
        )
        .write("config/game/defaults.cfg", "version=1\nview=4\n");
    project.git("init --quiet");
    project.git("add --all");
    project
}

fn as_player(project: &Project, arguments: &str) -> Command {
    let mut command = project.command(arguments);
    command.env("XDG_CONFIG_HOME", project.root.join("config"));
    command.envs([("GAME_NAME", SECRET), ("GAME_LICENCE", SECRET)]);
    command
}

fn each_input_is_named_with_its_tick_cause_and_line() {
    let project = project(0);
    let check = "check --no-goldens --format json --log log";
    let ran = Ran::of(&mut as_player(&project, check)).exits(1);
    let report = ran.json();
    let findings = report["findings"].as_array().unwrap();
    for (name, tick, cause, mode, words) in FAULTS {
        let own = Vec::from_iter(findings.iter().filter(|it| it["simulation"] == name));
        let [finding] = own[..] else {
            panic!("{name}: {own:#?}")
        };
        let is_marked = |entry: &Value| {
            let mark = entry["source"].as_str().unwrap().split_once("// fault: ");
            mark.is_some_and(|it| it.1.contains(name))
        };
        assert!(
            finding["tick"] == tick
                && finding["cause"] == cause
                && finding["runs"].to_string().contains(mode)
                && finding.to_string().contains(words)
                && finding["trail"].as_array().unwrap().iter().any(is_marked),
            "{finding:#}"
        );
    }
    assert_eq!(findings.len(), FAULTS.len());
    assert!(!(ran.stdout + &ran.stderr + &project.read("log")).contains(SECRET));
}

fn an_input_that_does_not_reach_the_state_is_no_finding() {
    Ran::of(&mut as_player(&project(1), "check --no-goldens"))
        .exits(0)
        .says("ignored does not play without built/level.txt")
        .says("set does not play without the variable GAME_LICENCE")
        .says("watchdog does not play with a clock that gains over 5")
        .says("autosaved, restored, resumed, presented, transmitted");
}

fn a_missing_file_of_the_players_is_a_gap_until_its_folder_is_accepted() {
    let project = project(1);
    let check = || Ran::of(as_player(&project, "check --no-goldens tidy").env("CI", "1"));
    let ran = check().exits(3).says("looks for ~/.config/game/keys.cfg");
    assert!(!ran.stdout.contains("no-such-mod"));
    let entry = "[[package.metadata.driftless.accept]]\n\
                 simulation = 'tidy'\nfolder = '~/.config/game'\nreason = 'only keys'\n[features]";
    project.edit("golden/Cargo.toml", "[features]", entry);
    check()
        .exits(0)
        .says("accepted: tidy: missing files in ~/.config/game (only keys)");
}

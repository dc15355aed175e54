//! How deep the search gets: long games, legal games, and games past a crash.

use crate::support::{Project, Ran};

tests![
    the_gate_shows_a_rule_at_tick_two_million_and_one_behind_a_hundred_legal_moves,
    every_crash_is_reported_and_a_known_one_can_be_accepted,
    an_engine_that_ends_its_process_is_searched_on,
    an_engine_from_elsewhere_guides_the_search,
    a_shallow_search_says_so,
];

const MAIN: &str = "golden/src/main.rs";

/// Each finding's cause and line.
fn failures(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let findings = report["findings"].as_array().unwrap().iter();
    let mut all =
        Vec::from_iter(findings.map(|it| format!("{} {}", it["cause"], it["site"]["line"])));
    all.sort();
    all
}

fn the_gate_shows_a_rule_at_tick_two_million_and_one_behind_a_hundred_legal_moves() {
    // One move in 64 is legal, and another in each position.
    let project = Project::new(
        r#"game! { Maze "maze" rules 1 { room: u32, gold: u64 } |game, inputs| {
            for input in inputs {
                if input % 64 != game.room.wrapping_mul(0x9E37_79B9) >> 26 { return Err(driftless::Error::msg("a wall")); }
                game.room += 1;
                if game.room == 100 { game.gold += 70; }
            }
            if game.tick == 2_000_000 { game.gold += 80; }
        } }
        driftless::main!(Maze);"#,
    );
    project
        .edit(
            "Cargo.toml",
            "[profile.dev]",
            "[profile.release.package.golden]\nopt-level = 1\n[profile.dev]",
        )
        .scenarios(&["maze"], 3)
        .release("v1.0.0");
    // A tick may hold several moves.
    for (rule, ticks) in [("+= 70", 7..=100), ("+= 80", 2_000_000..=2_000_000)] {
        project.git("checkout .");
        // The time is only for a busy machine. The search ends with its finding.
        let ran = (project.edit(MAIN, rule, "+= 1"))
            .json("gate --mode repeated --no-diagnosis --seed 1 --time 5m");
        let findings = ran.exits(1).findings();
        let is_at = |tick| findings == [format!("maze unknown@{tick} gold v1.0.0")];
        assert!(ticks.into_iter().any(is_at), "{findings:?}");
    }
}

fn every_crash_is_reported_and_a_known_one_can_be_accepted() {
    let project = Project::new(
        r#"game! { Mine "mine" rules 1 { depth: u32 } |game, inputs| { for input in inputs {
            assert!(input % 4 != 1, "a cave-in at {input}");
            game.depth += u32::from(input % 4 == 2);
            assert!(game.depth < 40, "lava");
        } } }
        driftless::main!(Mine);"#,
    );
    let fuzz = || project.json("fuzz --mode repeated --no-diagnosis --seed 1 --cases 400");
    let accept = |crash: &str| {
        let entry = format!(
            "[[package.metadata.driftless.accept]]\nsimulation = 'mine'\ncrash = '{crash}'\nreason = 'known'\n[features]"
        );
        project.edit("golden/Cargo.toml", "[features]", &entry);
        std::fs::remove_dir_all(project.root.join("golden/scenarios/found")).unwrap();
    };
    project.scenarios(&["mine"], 3);
    assert_eq!(failures(&fuzz().exits(1)), [r#""crash" 3"#, r#""crash" 5"#]);
    accept("src/main.rs:3");
    assert_eq!(failures(&fuzz().exits(1)), [r#""crash" 5"#]);
    accept("lava");
    fuzz().exits(0).says("accepted: mine").says("(known)");
}

fn an_engine_that_ends_its_process_is_searched_on() {
    let project = Project::new(
        r#"game! { Mine "mine" rules 1 { depth: u32 } |game, inputs| { for input in inputs {
            if *input == 7 { std::process::abort(); }
            game.depth += u32::from(*input == 9);
            assert!(game.depth < 20);
        } } }
        driftless::main!(Mine);"#,
    );
    project.scenarios(&["mine"], 3);
    let ran = project.json("fuzz --mode repeated --no-diagnosis --seed 1 --cases 1000");
    assert_eq!(failures(&ran.exits(1)), [r#""crash" 5"#, r#""crash" null"#]);
}

fn an_engine_from_elsewhere_guides_the_search() {
    let project = Project::new(
        r#"game! { Safe "safe" rules 1 { } |_game, inputs| { inputs.iter().for_each(|it| lock::turn(*it)) } }
        driftless::main!(Safe);"#,
    );
    // Only the comparison gives the number away, since this source is no part of the workspace.
    let lock = "#[inline(never)] pub fn turn(code: u32) { assert!(code != 1_804_289_383); }";
    project.git_dependency("lock", lock);
    let fuzz = "fuzz --mode repeated --no-diagnosis --seed 1 --cases 400";
    let report = project.scenarios(&["safe"], 3).json(fuzz).exits(1).json();
    assert_eq!(report["findings"][0]["inputs"][0], 1_804_289_383);
}

fn a_shallow_search_says_so() {
    // After two moves, only a number that no search guesses is legal.
    let project = Project::new(
        r#"game! { Vault "vault" rules 1 { doors: u32 } |game, inputs| { for input in inputs {
            let hash = u64::from(*input).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            if game.doors >= 2 && hash != 1 { return Err(driftless::Error::msg("locked")); }
            game.doors += 1;
        } } }
        driftless::main!(Vault);"#,
    );
    let ran = (project.scenarios(&["vault"], 3)).run("fuzz --mode repeated --seed 1 --cases 100");
    ran.exits(0)
        .says("vault: the search was shallow")
        .says("% of inputs were refused; it reached")
        .says("add a scenario of legal play");
}

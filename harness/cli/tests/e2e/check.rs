//! `check`.

use crate::support::{Project, Ran, copy, driftless, repository};

tests![
    planted_faults_are_found_at_their_first_tick_with_their_field,
    a_sin_call_is_found_where_plain_runs_of_the_platforms_part needs "wasm",
    corrected_twins_conform_on_other_targets_and_compilers needs "i686" "wasm" "rust-1.80",
    a_finding_reads_as_designed,
    the_users_flags_and_the_platforms_both_reach_the_compiler,
    engines_that_fail_are_findings_and_the_others_go_on,
    a_failed_build_or_runner_could_not_check,
    bad_files_are_refused_with_their_line,
    a_rejected_scenario_is_bad_input_unless_only_some_runs_reject_it,
    gaps_are_listed_and_fail_only_in_ci,
    a_sweep_names_the_member_that_differs,
    faults_planted_in_the_reference_games_are_found_at_their_tick,
];

const FAULTS: &str = r#"
use std::collections::HashMap;
game! { Wave "wave" rules 1 { height: f64 } |game, _| {
    if game.tick >= 7 { game.height = (game.tick as f64).sin(); }
} }
game! { Turns "turns" rules 1 { order: Vec<u32> } |game, _| {
    if game.tick == 5 { game.order = (0..40).map(|id| (id, ())).collect::<HashMap<_, _>>().into_keys().collect(); }
} }
game! { Dice "dice" rules 1 { rng: u32, roll: u32 } |game, _| {
    if game.tick == 12 { debug_assert!(next(&mut game.rng) != 1); }
    game.roll = next(&mut game.rng) >> 8;
} }
fn next(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(1664525).wrapping_add(1013904223);
    driftless::drawn(*state)
}
game! { Blink "blink" rules 1 { lit: bool } |game, _| {
    game.lit = game.tick == 777 && cfg!(debug_assertions);
} }
driftless::main!(Wave, Turns, Dice, Blink);"#;

fn planted_faults_are_found_at_their_first_tick_with_their_field() {
    let project = Project::new(FAULTS);
    project
        .scenarios(&["wave", "turns", "dice", "blink"], 1000)
        .platforms(&["dev"]);
    project.write(
        "platforms/dev-too.toml",
        "profile = \"dev\"\n[env]\nA = \"b\"",
    );
    let ran = project.json("check").exits(1);
    let findings = ran.findings();
    assert_eq!(
        findings[..2],
        [
            "blink unknown@777 lit dev,dev-too",
            "dice rng@12 rng dev,dev-too"
        ]
    );
    assert!(
        findings[2].starts_with("turns ordering@5 order repeated"),
        "{findings:?}"
    );
    assert_eq!(findings[3..], ["wave float@7 height maths"]);
    let report = ran.json();
    assert_eq!(
        (&report["format"], &report["verdict"]),
        (&1.into(), &"drift".into())
    );
    let line = |index: usize| {
        let line = report["findings"][index]["site"]["line"].as_u64().unwrap() as usize;
        project
            .read("golden/src/main.rs")
            .lines()
            .nth(line - 1)
            .unwrap()
            .to_owned()
    };
    assert!(line(1).contains("debug_assert") && line(3).contains(".sin()"));
}

fn a_sin_call_is_found_where_plain_runs_of_the_platforms_part() {
    let project = Project::new(FAULTS);
    project.scenarios(&["wave"], 2000).platforms(&["wasm"]);
    let heights = |platform| {
        project
            .json(&format!(
                "replay wave --follow height --platform {platform}"
            ))
            .json()
    };
    let (host, wasm) = (heights("host"), heights("wasm"));
    let changes =
        |report: &serde_json::Value| report["replay"]["followed"].as_array().unwrap().clone();
    let (first, _) = changes(&host)
        .into_iter()
        .zip(changes(&wasm))
        .find(|(a, b)| a != b)
        .unwrap();
    let findings = project.json("check --mode repeated").exits(1).findings();
    assert_eq!(findings, [format!("wave float@{} height wasm", first[0])]);
}

fn corrected_twins_conform_on_other_targets_and_compilers() {
    let project = Project::new(
        r#"
        use std::collections::{HashMap, HashSet};
        game! { Twin "twin" rules 1 { height: f64, owners: HashMap<u32, HashSet<usize>>, order: Vec<u32> } |game, _| {
            println!("tick {} shows {}", game.tick, (game.tick as f64).sin());
            print!("\u{fe}drift and no line end");
            game.height = (game.tick as f64).sqrt();
            game.owners.entry(game.tick as u32 % 16).or_default().insert(game.tick as usize);
            game.order = game.owners.keys().copied().collect();
            game.order.sort();
        } }
        driftless::main!(Twin);"#,
    );
    project
        .scenarios(&["twin"], 200)
        .platforms(&["dev", "i686", "wasm", "rust-1.80"]);
    project
        .run("check")
        .exits(0)
        .says("200 ticks on host, dev, i686, rust-1.80, wasm")
        .says("maths");
}

fn a_finding_reads_as_designed() {
    let project = Project::new(FAULTS);
    project.scenarios(&["dice"], 100).platforms(&["dev"]);
    let ran = project.run("check dice --mode repeated").exits(1);
    let lines: Vec<_> = ran
        .stdout
        .lines()
        .filter(|line| !line.contains("share code: dl1-"))
        .collect();
    insta::assert_snapshot!(lines.join("\n"), @r#"
    drift[rng]: dice/dice differs on dev at tick 12 of 100
      rng    3167820124 on host, 2636375307 on dev
      roll   12374297 on host, 10298341 on dev
      only the builds with other debug assertions differ
      traced in this tick: 1 draw against 2
      first draw that differs: golden/src/main.rs:11, in step
        11 | if game.tick == 12 { debug_assert!(next(&mut game.rng) != 1); }
           | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ the draws diverge here
      and golden/src/main.rs:15, in next
        15 | *state = state.wrapping_mul(1664525).wrapping_add(1013904223);
           | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ the field's value is written here
      help: only some builds make this draw; make it in all, or from another generator
      rerun: cargo driftless check golden/scenarios/dice.json --platform dev

    gap: dice/dice has no golden for rules 1; run `cargo driftless bless`
    drift: 1 finding in 1 scenario, 100 ticks on host, dev
      self-checks: repeated
    "#);
    let rerun = lines
        .iter()
        .find_map(|line| line.strip_prefix("  rerun: cargo driftless "))
        .unwrap();
    project.run(rerun).exits(1).says("at tick 12 of 100");
}

fn the_users_flags_and_the_platforms_both_reach_the_compiler() {
    let project = Project::new(
        r#"game! { Flags "flags" rules 1 { user: bool, platform: bool } |game, _| {
            (game.user, game.platform) = (cfg!(user), cfg!(platform));
        } }
        driftless::main!(Flags);"#,
    );
    project.scenarios(&["flags"], 1).write(
        "platforms/flagged.toml",
        r#"rustflags = ["--cfg", "platform"]"#,
    );
    let flags = r#"rustflags = ["--cfg", "user"]"#;
    for (config, variable) in [
        (format!("[build]\n{flags}"), None),
        (format!("[target.'cfg(all())']\n{flags}"), None),
        (String::new(), Some(("RUSTFLAGS", "--cfg user"))),
    ] {
        project.write(".cargo/config.toml", &config);
        let mut replay = project.command("replay flags --platform flagged --format json");
        let state = &Ran::of(replay.envs(variable)).exits(0).json()["replay"]["state"];
        assert_eq!(
            (&state["user"], &state["platform"]),
            (&true.into(), &true.into()),
            "{config}"
        );
    }
}

fn engines_that_fail_are_findings_and_the_others_go_on() {
    let project = Project::new(
        r#"
        game! { Panics "panics" rules 1 {} |game, _| { assert!(game.tick != 1234, "boom"); } }
        game! { Aborts "aborts" rules 1 {} |game, _| { if game.tick == 777 { std::process::abort() } } }
        game! { Hangs "hangs" rules 1 {} |game, _| { while game.tick == 901 { std::thread::park() } } }
        game! { Wraps "wraps" rules 1 { small: u8 } |game, _| { game.small += 1; } }
        game! { Works "works" rules 1 {} |game, _| {} }
        driftless::main!(Panics, Aborts, Hangs, Wraps, Works);"#,
    );
    project
        .scenarios(&["panics", "aborts", "hangs", "wraps", "works"], 2000)
        .platforms(&["dev"]);
    let ran = project
        .json("check --timeout 2")
        .exits(1)
        .says("it panicked: boom");
    let expected = [
        "aborts crash@777 - host,dev",
        "hangs timeout@901 - host,dev",
        "panics crash@1234 - host,dev",
        "wraps crash@256 - dev",
    ];
    assert_eq!(ran.findings(), expected);
    let report = ran.json();
    assert_eq!(report["findings"][2]["site"]["file"], "golden/src/main.rs");
    assert!(
        report["scenarios"][3]["fingerprint"].is_string()
            && report["scenarios"][0]["fingerprint"].is_null()
    );
}

pub(crate) const COUNTER: &str = r#"
game! { Counter "counter" rules 1 { sum: u64 } |game, inputs| {
    if inputs.contains(&13) || (inputs.contains(&14) && cfg!(debug_assertions)) {
        return Err(driftless::Error::msg("unlucky"));
    }
    game.sum += game.seed % 1000 + game.hidden + inputs.iter().map(|input| u64::from(*input)).sum::<u64>();
} }
driftless::main!(Counter);"#;

fn a_failed_build_or_runner_could_not_check() {
    let project = Project::new(COUNTER);
    project
        .scenarios(&["counter"], 9)
        .write("platforms/broken.toml", r#"runner = ["false"]"#);
    let report = project
        .json("check")
        .exits(3)
        .says("broken: the adapter did not answer")
        .json();
    assert_eq!(
        (&report["verdict"], &report["platforms"][1]["status"]),
        (&"incomplete".into(), &"failed".into())
    );
    project.edit("golden/src/main.rs", "game.sum +=", "game.total +=");
    project
        .json("check")
        .exits(3)
        .says("no field `total`")
        .json();
}

fn bad_files_are_refused_with_their_line() {
    let project = Project::empty();
    let check = |text: &str| {
        let file = project.write("bad.json", text).root.join("bad.json");
        let mut command = driftless(&repository(), "check --platform host --format json");
        let ran = Ran::of(command.arg(file).env_remove("CARGO_TARGET_DIR")).exits(2);
        assert_eq!(ran.json()["verdict"], "incomplete");
        ran
    };
    let start = "{ \"simulation\": \"dungeon\", \"seed\": 1, \"ticks\": 5,\n";
    check(&format!("{start}\n,}}")).says("bad.json:3: key must be a string at column 1");
    check(&format!("{start}\"setup\": {{\n\"mood\": 1 }} }}"))
        .says("bad.json:3: setup.mood: unknown field `mood`");
    check(&format!(
        "{start}\"inputs\": [\n\n{{ \"tick\": 1, \"input\": \"dance\" }}] }}"
    ))
    .says("bad.json:4: inputs[0].input: unknown variant `dance`");
    check(&start.replace("dungeon", "dragon").replace(",\n", "}"))
        .says("bad.json:1: simulation: golden/ has no simulation `dragon`");

    let project = Project::new(COUNTER);
    project
        .write("platforms/odd.toml", "\ntaget = \"x\"")
        .run("check")
        .exits(2)
        .says("odd.toml:2")
        .says("taget");
    project
        .remove("platforms/odd.toml")
        .run("check --platform odd")
        .exits(2)
        .says("there is no platforms/odd.toml");
    assert_eq!(
        project.json("check --no-such-flag").exits(2).json()["verdict"],
        "incomplete"
    );
}

fn a_rejected_scenario_is_bad_input_unless_only_some_runs_reject_it() {
    let project = Project::new(COUNTER);
    let with = |input| {
        format!(
            "\"simulation\": \"counter\", \"seed\": 1, \"ticks\": 9,\n\"inputs\": [{{ \"tick\": 4, \"input\": {input} }}]"
        )
    };
    project
        .platforms(&["dev"])
        .scenario("all", &with(13))
        .scenario("some", &with(14));
    project
        .run("check all")
        .exits(2)
        .says("all.json:2: inputs[0]: counter rejects it at tick 4: unlucky");
    assert_eq!(
        project.json("check some").exits(1).findings(),
        ["counter unknown@4 (scenario) dev"]
    );
}

fn gaps_are_listed_and_fail_only_in_ci() {
    let project = Project::new(COUNTER);
    project
        .run("check")
        .exits(3)
        .says("counter has no scenario")
        .says("nothing was compared");
    project
        .scenarios(&["counter"], 9)
        .platforms(&["macos", "windows"]);
    let in_ci = |value| Ran::of(project.command("check").env("CI", value));
    in_ci("false")
        .exits(0)
        .says("has no golden")
        .says("elsewhere:");
    in_ci("true").exits(3);
    project.run("bless").exits(0);
    in_ci("true").exits(0);
    project.write("platforms/old.toml", "toolchain = \"1.81.0\"");
    in_ci("0")
        .exits(0)
        .says("run `cargo driftless platforms install old`");
    in_ci("1").exits(3);
    project.run("check --platform old").exits(3);
    project
        .remove("platforms/old.toml")
        .scenarios(&["counter"], 10);
    in_ci("true")
        .exits(3)
        .says("was edited after its golden was written");
    project.remove("golden/scenarios/counter.json").scenario(
        "other",
        r#""simulation": "counter", "seed": 0, "ticks": 50"#,
    );
    in_ci("")
        .exits(0)
        .says("counter@rules-1.snap has no scenario");
}

fn a_sweep_names_the_member_that_differs() {
    let project = Project::new(COUNTER);
    let sweep = r#""simulation": "counter", "ticks": 3, "sweep": { "seed": { "from": 10, "count": 50 }, "setup": [1, 2] }"#;
    project
        .scenario("family", sweep)
        .platforms(&["dev"])
        .run("bless")
        .exits(0);
    let fault = |when| {
        format!(
            "if (game.seed, game.hidden, game.tick) == (41, 2, 2) && {when} {{ game.sum += 1 }} game.sum +="
        )
    };
    project.edit(
        "golden/src/main.rs",
        "game.sum +=",
        &fault("!cfg!(debug_assertions)"),
    );
    project
        .run("check")
        .exits(1)
        .says("counter/family [seed=41 setup=2] differs on dev at tick 2 of 3")
        .says("counter/family [seed=41 setup=2] differs from its golden")
        .says("1 of 100 members differ");
}

fn faults_planted_in_the_reference_games_are_found_at_their_tick() {
    let project = Project::empty();
    for folder in ["engine", "golden", "harness/driftless"] {
        copy(&repository().join(folder), &project.root.join(folder));
    }
    for file in ["Cargo.toml", "Cargo.lock"] {
        std::fs::copy(repository().join(file), project.root.join(file)).unwrap();
    }
    let faulty = "impl Game {
        pub fn unsaved(self) -> Self { Self { crafting: None, ..self } }
        pub fn rewind(&mut self, to: Self) { *self = Self { totals: self.totals, ..to } }";
    let estimate =
        "let ticks = if ticks > 100 { ticks / 10 * 10 } else { ticks }; self.fast_forward_until(";
    let manifest = project.read("Cargo.toml");
    let is_kept = |line: &&str| !line.starts_with("    \"harness/") || line.contains("driftless");
    let manifest = Vec::from_iter(manifest.lines().filter(is_kept)).join("\n");
    project
        .write("Cargo.toml", &manifest)
        .edit(
            "Cargo.toml",
            "[profile.dev]",
            "[profile.release]\nopt-level = 0\n[profile.dev]",
        )
        .edit("engine/dungeon/src/game.rs", "impl Game {", faulty)
        .edit(
            "golden/src/dungeon.rs",
            "Game::load(save)?",
            "Game::load(save)?.unsaved()",
        )
        .edit(
            "golden/src/dungeon.rs",
            "self.game = to",
            "self.game.rewind(to)",
        )
        .edit(
            "engine/dungeon/src/game.rs",
            "self.fast_forward_until(",
            estimate,
        )
        .edit(
            "engine/cloud/src/server.rs",
            "claim != stored.claim",
            "false",
        );
    let inputs = r#"[{ "tick": 1, "input": "start_combat" }, { "tick": 237, "input": { "craft": "weapon" } }]"#;
    project.scenario(
        "forge",
        &format!(r#""simulation": "dungeon", "seed": 1, "ticks": 300, "inputs": {inputs}"#),
    );

    let kills = project.json("replay forge --follow totals.kills").json();
    let first_kill = kills["replay"]["followed"][1][0].as_u64().unwrap();
    let findings = project
        .json("check forge cloud/takeover --no-goldens")
        .exits(1)
        .findings();
    // The wrong steps of a rollback run one to three ticks ahead.
    let rewound = |ahead| {
        findings[0]
            == format!(
                "dungeon hidden-state@{} totals.kills rollback",
                first_kill - ahead
            )
    };
    assert!((1..=3).any(rewound), "{findings:?}");
    assert!(
        findings[1].starts_with("dungeon hidden-state@102 ")
            && findings[1].ends_with(" fast-forward"),
        "{findings:?}"
    );
    // The superseded session's write arrives at tick 15.
    assert_eq!(
        findings[2..],
        [
            "dungeon hidden-state@237 crafting restored",
            "cloud invariant@15 - host"
        ]
    );
}

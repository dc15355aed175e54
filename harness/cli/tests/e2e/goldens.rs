//! Goldens as tests. The reference games' own are in `golden/tests/goldens.rs`.

use std::path::Path;

use crate::support::{Project, Ran, as_user, driftless, repository};

tests![cargo_test_has_a_test_for_each_golden needs "cargo-nextest", the_long_scenarios_match_their_goldens];

fn cargo_test_has_a_test_for_each_golden() {
    let project = Project::new(
        "game!(Game \"game\" rules 1 { x: u64 } |game, _| { game.x += game.tick / 10 });\ndriftless::main!(Game);",
    );
    project
        .write(
            "golden/tests/goldens.rs",
            "driftless::golden_tests!(\"golden\");",
        )
        .edit(
            "golden/Cargo.toml",
            "[features]",
            "[[test]]\nname = 'goldens'\nharness = false",
        );
    for (name, ticks) in [("short", 5), ("deep/longer", 20)] {
        project.scenario(
            name,
            &format!(r#""simulation": "game", "seed": 1, "ticks": {ticks}"#),
        );
    }
    let cli = Path::new(env!("CARGO_BIN_EXE_cargo-driftless")).with_file_name("");
    let others = Vec::from_iter(
        std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .filter(|it| which::which_in("cargo-driftless", Some(it), it).is_err()),
    );
    let command = |has_cli: bool, arguments| {
        let path = std::env::join_paths(others.iter().chain(has_cli.then_some(&cli))).unwrap();
        let mut cargo = as_user("cargo", &project.root, arguments);
        std::env::vars()
            .filter(|it| it.0.starts_with("NEXTEST"))
            .for_each(|it| {
                cargo.env_remove(it.0);
            });
        cargo.env("PATH", path);
        cargo
    };
    let cargo = |has_cli, arguments| Ran::of(&mut command(has_cli, arguments));
    let in_ci = |has_cli, arguments| Ran::of(command(has_cli, arguments).env("CI", "true"));
    cargo(true, "test --test goldens")
        .exits(0)
        .says("short is ignored: it has no golden")
        .says("0 passed; 0 failed; 2 ignored");
    in_ci(true, "test --test goldens")
        .exits(1)
        .says("0 passed; 2 failed");
    project.run("bless").exits(0);
    in_ci(true, "test --test goldens").exits(0);
    in_ci(false, "nextest run --test goldens")
        .exits(100)
        .says("cannot start cargo-driftless");
    cargo(true, "test --test goldens")
        .exits(0)
        .says("deep/longer")
        .says("2 passed");
    cargo(false, "nextest run").exits(0).says("1 skipped");
    project.edit("golden/src/main.rs", "/ 10", "/ 11");
    cargo(true, "nextest run --test goldens --no-fail-fast")
        .exits(100)
        .says("1 passed, 1 failed")
        .says("cargo driftless check deep/longer");
    // The tests play with the host's variables, as `check` does.
    project
        .edit(
            "golden/src/main.rs",
            "/ 11",
            "/ std::env::var(\"STEP\").unwrap().parse::<u64>().unwrap()",
        )
        .write("platforms/host.toml", "env.STEP = '10'");
    cargo(true, "test --test goldens").exits(0).says("2 passed");
    project.write("golden/scenarios/short.json", &" ".repeat(65 << 20));
    cargo(true, "test --test goldens")
        .exits(1)
        .says("1 passed; 1 failed")
        .says("short.json");
}

/// They take too long in a test's own build.
fn the_long_scenarios_match_their_goldens() {
    let check = "check dungeon/sixteen-hours dungeon/nineteen-days --platform host --mode repeated";
    Ran::of(
        driftless(&repository(), check)
            .env_remove("CARGO_TARGET_DIR")
            .env("CI", "true"),
    )
    .exits(0)
    .says("2 scenarios");
}

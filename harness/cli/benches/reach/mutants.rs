//! The gate on cargo-mutants' mutants of the reference games, with no strategies.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::scratch::{Scratch, repository};

const GAMES: [(&str, &str); 3] = [
    ("career", "Career"),
    ("cloud", "Cloud"),
    ("dungeon", "Dungeon"),
];
/// Of those that compile.
const MUTANTS: usize = 100;
const SEED: u64 = 2;
/// Ten seconds are each game's share of a default gate.
const GATE: &str = "gate --time 10 --timeout 2 --seed 1 --no-diagnosis";

pub(crate) fn run() {
    let games = BTreeMap::from(GAMES.map(|(name, kind)| (name, game(name, kind))));
    let list = |(name, scratch): (&&str, &Scratch)| {
        let output = scratch.run(&format!("cargo mutants --list --json --package {name}"));
        serde_json::from_slice::<Vec<Value>>(&output.stdout).unwrap()
    };
    let mut mutants: Vec<_> = games.iter().flat_map(list).collect();
    println!("{} mutants", mutants.len());
    fastrand::Rng::with_seed(SEED).shuffle(&mut mutants);

    let mut counts = BTreeMap::<_, usize>::new();
    let judge = |mutant: &Value| {
        let outcome = outcome(&games[mutant["package"].as_str().unwrap()], mutant)?;
        println!(
            "{outcome}: {}:{} {}",
            mutant["file"], mutant["span"]["start"]["line"], mutant["replacement"]
        );
        Some(outcome)
    };
    for outcome in mutants.iter().filter_map(judge).take(MUTANTS) {
        *counts.entry(outcome).or_default() += 1;
    }
    println!("{counts:#?}");
}

/// One game with its short scenarios.
fn game(name: &str, kind: &str) -> Scratch {
    let scratch = Scratch::new(name, &format!("{name} = {{ path = '../engine/{name}' }}"));
    for path in [
        format!("engine/{name}"),
        format!("golden/src/{name}.rs"),
        format!("golden/scenarios/{name}"),
    ] {
        scratch.copy(&path, &path);
    }
    for scenario in driftless_core::model::scenario::Scenario::load_all(&repository())
        .unwrap()
        .iter()
        .filter(|it| it.long)
    {
        std::fs::remove_file(
            scratch
                .0
                .join(scenario.path().unwrap().strip_prefix(repository()).unwrap()),
        )
        .ok();
    }
    scratch.write(
        "golden/src/main.rs",
        &format!("mod {name};\ndriftless::main!({name}::{kind});\n"),
    );
    let (manifest, library) = (
        format!("engine/{name}/Cargo.toml"),
        repository().join("harness"),
    );
    scratch.write(
        &manifest,
        &scratch
            .read(&manifest)
            .replace("../../harness", library.to_str().unwrap()),
    );
    scratch.release();
    scratch
}

/// `None` if the mutant does not compile.
fn outcome(scratch: &Scratch, mutant: &Value) -> Option<String> {
    scratch.run("git checkout .");
    let file = mutant["file"].as_str().unwrap();
    let mut text = scratch.read(file);
    let [start, end] = ["start", "end"].map(|end| {
        let [line, column] =
            ["line", "column"].map(|key| mutant["span"][end][key].as_u64().unwrap() as usize - 1);
        let before: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        before
            + text[before..]
                .chars()
                .take(column)
                .map(char::len_utf8)
                .sum::<usize>()
    });
    text.replace_range(start..end, mutant["replacement"].as_str().unwrap());
    scratch.write(file, &text);

    let (guided, report) = scratch.report(GATE, false);
    let is_empty = |key: &str| report[key].as_array().unwrap().is_empty();
    match (guided, is_empty("generated")) {
        (1, true) => return Some("found by a scenario".to_owned()),
        (_, true) => return None,
        _ => {}
    }
    // Blind, the gate lists every changed line as unreached, so only what it finds counts.
    let is_found_blind = scratch.report(GATE, true).0 == 1;
    let changes_play = guided == 1 || is_found_blind || {
        let manifest =
            scratch.read("golden/Cargo.toml") + "strategies = ['driftless/strategies']\n";
        scratch.write("golden/Cargo.toml", &manifest);
        scratch.run("cargo update --workspace");
        scratch
            .report(
                "fuzz --against v1.0.0 --timeout 2 --time 5s --no-diagnosis",
                false,
            )
            .0
            == 1
    };
    let guided = match guided {
        0 => "passed",
        1 => "found",
        _ if is_empty("unreached") => "not checked",
        _ => "listed as unreached",
    };
    let blind = if is_found_blind { "found" } else { "missed" };
    Some(if changes_play {
        format!("changes play; {guided}; blind {blind}")
    } else {
        format!("no change seen; {guided}")
    })
}

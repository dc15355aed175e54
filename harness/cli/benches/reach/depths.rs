//! The time to each of nine rules that no scenario plays, and the gate's memory.

use std::time::Instant;

use crate::scratch::Scratch;

const FIXTURE: &str = "harness/cli/tests/e2e/fixtures/caravan";
const RULES: &str = "golden/src/rules.rs";
/// Each with the fame that it gives.
const DEPTHS: [(u32, &str); 9] = [
    (11, "a variant"),
    (12, "a setup flag"),
    (13, "a threshold"),
    (14, "a 16-bit id"),
    (15, "a 32-bit seed"),
    (16, "a word"),
    (17, "three inputs in order"),
    (18, "a total"),
    (19, "tick 50,000"),
];
const SEEDS: [u32; 5] = [1, 2, 3, 4, 5];
const LIMIT_SECONDS: u32 = 10;

const FUZZ_MANIFEST: &str = "[package]\nname = 'fuzz'\nversion = '0.0.0'\nedition = '2024'\n[package.metadata]\ncargo-fuzz = true\n[workspace]
[dependencies]\nlibfuzzer-sys = '0.4'\narbitrary = { version = '1', features = ['derive'] }\nserde = { version = '1', features = ['derive'] }
[[bin]]\nname = 'play'\npath = 'play.rs'\n";
/// Stops at the first tick that gives the fame in `FAME`, so one build serves for all nine.
const FUZZ_TARGET: &str = r#"#![no_main]
mod rules;
static FAME: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| std::env::var("FAME").unwrap().parse().unwrap());
fn reach(fame: u64) -> u64 { assert!(std::hint::black_box(fame) != *FAME); fame }
libfuzzer_sys::fuzz_target!(|case: (u64, rules::Setup, Vec<(u8, rules::Input)>)| {
    let mut game = rules::Caravan::new(case.0, case.1);
    for (wait, input) in case.2 {
        (0..wait).for_each(|_| game.step(&[]));
        game.step(&[input]);
    }
});"#;

fn caravan() -> Scratch {
    let scratch = Scratch::new("caravan");
    for (file, folder) in [
        ("main.rs", "src"),
        ("rules.rs", "src"),
        ("trip.json", "scenarios"),
    ] {
        scratch.copy(
            &format!("{FIXTURE}/{file}"),
            &format!("golden/{folder}/{file}"),
        );
    }
    scratch
}

pub(crate) fn times() {
    let scratch = caravan();
    let rules = scratch.read(RULES);
    let watched = DEPTHS.iter().fold(
        rules.replace("Deserialize)]", "Deserialize, arbitrary::Arbitrary)]"),
        |text, (fame, _)| {
            text.replace(
                &format!("fame += {fame}"),
                &format!("fame += crate::reach({fame})"),
            )
        },
    );
    for (file, text) in [
        ("Cargo.toml", FUZZ_MANIFEST),
        ("play.rs", FUZZ_TARGET),
        ("rules.rs", &watched),
    ] {
        scratch.write(&format!("fuzz/{file}"), text);
    }
    // The same first case as cargo-fuzz has: no setup and no inputs.
    scratch.write(
        "golden/scenarios/trip.json",
        r#"{ "simulation": "caravan", "seed": 0, "ticks": 1 }"#,
    );
    scratch.release();
    scratch.run("cargo fuzz build --fuzz-dir fuzz --sanitizer none -O --target-dir fuzz/target");
    let fuzzer = walkdir::WalkDir::new(scratch.0.join("fuzz/target"))
        .max_depth(3)
        .into_iter()
        .flatten()
        .find(|it| it.file_name() == "play")
        .unwrap();

    println!("| Rule behind | `gate` | cargo-fuzz |");
    for (fame, name) in DEPTHS {
        scratch.write(
            RULES,
            &rules.replace(&format!("fame += {fame}"), "fame += 1000"),
        );
        let fuzz = |seed| {
            let line = format!(
                "{:?} -seed={seed} -max_total_time={LIMIT_SECONDS} -use_value_profile=1",
                fuzzer.path()
            );
            let began = Instant::now();
            let output = scratch
                .command(&line)
                .env("FAME", fame.to_string())
                .output()
                .unwrap();
            String::from_utf8_lossy(&output.stderr)
                .contains("panicked")
                .then(|| began.elapsed().as_secs_f64())
        };
        let gate = median(|seed| search(&scratch, seed));
        println!("| {name} | {gate} | {} |", median(fuzz));
    }
}

/// The seconds from the start of the search until the plain builds of both revisions have shown the difference.
fn search(scratch: &Scratch, seed: u32) -> Option<f64> {
    let arguments = format!(
        "DRIFTLESS gate --mode repeated --no-diagnosis --seed {seed} --time {LIMIT_SECONDS} --cases 100000000 --log log"
    );
    let status = scratch.command(&arguments).output().unwrap().status;
    (status.code() == Some(1)).then(|| {
        let log = scratch.read("log");
        let times = log
            .lines()
            .filter(|line| line.contains("::search::hunt"))
            .map(|line| line.trim().split('s').next().unwrap().parse().unwrap());
        let times: Vec<f64> = times.collect();
        times[times.len() - 1] - times[0]
    })
}

fn median(seconds: impl Fn(u32) -> Option<f64>) -> String {
    let mut all = SEEDS.map(|seed| seconds(seed).unwrap_or(f64::INFINITY));
    all.sort_by(f64::total_cmp);
    match all[all.len() / 2] {
        f64::INFINITY => format!("not in {LIMIT_SECONDS} s"),
        seconds => format!("{seconds:.2} s"),
    }
}

pub(crate) fn memory() {
    let scratch = caravan();
    let input = |tick| {
        format!(
            r#"{{ "tick": {tick}, "input": {{ "Trade": {{ "item": {}, "count": {tick} }} }} }}"#,
            tick % 999
        )
    };
    let inputs = Vec::from_iter((1..=100_000).map(input)).join(",\n");
    scratch.write("golden/scenarios/recording.json", &format!(r#"{{ "simulation": "caravan", "rules": 1, "seed": 1, "ticks": 100000, "inputs": [{inputs}] }}"#));
    scratch.release();
    scratch.write(
        RULES,
        &scratch
            .read(RULES)
            .replace("self.day += 1", "self.day = 1 + self.day"),
    );
    // The second time, no compiler runs.
    scratch.run("DRIFTLESS gate");
    let output = scratch.run("/usr/bin/time --format %M DRIFTLESS gate");
    println!(
        "peak KiB of a gate with 100,000 inputs: {}",
        String::from_utf8_lossy(&output.stderr)
            .lines()
            .last()
            .unwrap()
    );
}

//! Each command's time and memory at a usual size and at ten times that, with nothing to build.
//! Linux only, with GNU `time`. An argument picks the rows whose name contains it.

#[path = "engines/field.rs"]
mod field;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use driftless::{Recorder, Simulation};
use driftless_core::os::files;

use field::{Field, Pad, Setup};

const ENGINE: &str = include_str!("engines/field.rs");
const HOUR: u64 = 216_000;

struct Workspace(PathBuf);

struct Cost {
    seconds: f64,
    processor_seconds: f64,
    /// Of the largest process.
    megabytes: f64,
}

impl Workspace {
    fn new() -> Self {
        let workspace = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join("field"));
        let library =
            dunce::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../driftless")).unwrap();
        workspace.write(
            "Cargo.toml",
            "[workspace]\nresolver = '2'\nmembers = ['golden']",
        );
        workspace.write(
            ".gitignore",
            "/*\n!/golden\n!/platforms\n!/Cargo.*\n!/.gitignore",
        );
        workspace.write("golden/Cargo.toml", &format!("[package]\nname = 'golden'\nedition = '2021'\n[dependencies]\nserde = {{ version = '1', features = ['derive'] }}\ndriftless.path = {library:?}"));
        workspace.write(
            "golden/src/main.rs",
            "mod field;\ndriftless::main!(field::Field);",
        );
        workspace.write("golden/src/field.rs", ENGINE);
        workspace
    }

    fn write(&self, file: &str, text: &str) {
        files::write(&self.0.join(file), text).unwrap();
    }

    fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.invalid",
        ])
        .args(arguments.split(' '));
        assert!(git.current_dir(&self.0).output().unwrap().status.success());
    }

    /// The better of two tries, since the first may build.
    fn cost(&self, arguments: &str, code: i32) -> Cost {
        let once = |_| {
            std::fs::remove_dir_all(self.0.join("golden/scenarios/migrated")).ok();
            let mut time = Command::new("time");
            time.args([
                "-q",
                "-o",
                "cost",
                "-f",
                "%e %U %S %M",
                env!("CARGO_BIN_EXE_cargo-driftless"),
            ])
            .args(arguments.split(' '));
            time.current_dir(&self.0)
                .env_remove("CARGO_TARGET_DIR")
                .env_remove("TZ")
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            assert_eq!(time.status().unwrap().code(), Some(code), "{arguments}");
            let text = std::fs::read_to_string(self.0.join("cost")).unwrap();
            let numbers =
                Vec::from_iter(text.split_whitespace().map(|it| it.parse::<f64>().unwrap()));
            Cost {
                seconds: numbers[0],
                processor_seconds: numbers[1] + numbers[2],
                megabytes: numbers[3] * 1024.0 / 1e6,
            }
        };
        (0..2)
            .map(once)
            .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
            .unwrap()
    }

    /// So many scenarios of 600 ticks, blessed and released.
    fn with_scenarios(&self, count: u64) {
        for folder in [".git", "golden/scenarios", "golden/snapshots"] {
            std::fs::remove_dir_all(self.0.join(folder)).ok();
        }
        self.write("platforms/host.toml", "env.IGNORE_SETUP = '1'");
        for seed in 0..count {
            self.write(
                &format!("golden/scenarios/{seed}.json"),
                &scenario(seed, "{}", 600, 20),
            );
        }
        self.git("init");
        self.cost("bless --mode repeated", 0);
        for line in [
            "add .",
            "commit -m release",
            "tag v1.0.0",
            "commit --allow-empty -m next",
        ] {
            self.git(line);
        }
    }

    /// So many commits after the release, of which the one a third of the way along changes play.
    fn with_commits(&self, count: u64) {
        self.with_scenarios(1);
        for number in 0..count {
            if number == count / 3 {
                let other = ENGINE.replace("self.tick += 1", "self.tick += 2");
                assert_ne!(other, ENGINE);
                self.write("golden/src/field.rs", &other);
            }
            self.write("golden/notes.txt", &number.to_string());
            self.git("add .");
            self.git("commit -m change");
        }
        self.write("golden/src/field.rs", ENGINE);
    }

    fn with_old_recordings(&self, count: u64) {
        self.with_scenarios(1);
        for seed in 0..count {
            let recording = scenario(seed, "{}", 600, 20).replacen('{', r#"{ "rules": 0,"#, 1);
            self.write(&format!("golden/scenarios/old/{seed}.json"), &recording);
        }
    }

    fn session(&self, file: &str, ticks: u64, lost: u64) {
        let (setup, mut rng) = (Setup::default(), fastrand::Rng::with_seed(1));
        let mut recorder = Recorder::new("field", 1, 7, &setup)
            .unwrap()
            .stream_to(self.0.join(file))
            .unwrap();
        let mut game = Field::start(7, setup).unwrap();
        for tick in 1..=ticks {
            let pads = [0, 1, 2, 3].map(|player| Pad {
                player,
                stick: [rng.i16(..), rng.i16(..)],
            });
            let pads = &pads[usize::from(tick == lost)..];
            game.step(pads).unwrap();
            recorder.record(tick, pads).unwrap();
            recorder.witness(tick, &game).unwrap();
        }
        recorder.finish().unwrap();
    }
}

fn scenario(seed: u64, setup: &str, ticks: u64, inputs: u64) -> String {
    let input = |at| {
        format!(
            r#"{{ "tick": {}, "input": {{ "player": {}, "stick": [{}, 1] }} }}"#,
            1 + at * ticks / inputs,
            at % 4,
            at % 999
        )
    };
    let inputs = Vec::from_iter((0..inputs).map(input)).join(",\n");
    format!(
        r#"{{ "simulation": "field", "seed": {seed}, "setup": {setup}, "ticks": {ticks}, "inputs": [{inputs}] }}"#
    )
}

/// What is large, how to make it so many times the usual size, and the commands with their exit codes.
type Group = (
    &'static str,
    fn(&Workspace, u64),
    &'static [(&'static str, i32)],
);

const GROUPS: [Group; 8] = [
    (
        "200 scenarios",
        |it, times| it.with_scenarios(200 * times),
        &[
            ("check", 0),
            ("bless", 0),
            ("coverage", 0),
            ("record --out a.bundle", 0),
            ("compare a.bundle", 0),
            ("gate --time 1s --cases 1", 0),
        ],
    ),
    (
        "200 old recordings",
        |it, times| it.with_old_recordings(200 * times),
        &[("migrate", 0)],
    ),
    (
        "20 commits",
        |it, times| it.with_commits(20 * times),
        &[("bisect 0", 0)],
    ),
    (
        "1,000 cases",
        |it, _| it.with_scenarios(1),
        &[
            ("fuzz --seed 1 --cases {}000", 0),
            ("generate --seed 1 --out cases --cases {}000", 0),
        ],
    ),
    (
        "10,000 inputs",
        |it, times| {
            it.write(
                "long.json",
                &scenario(
                    1,
                    &format!(r#"{{ "fault": {} }}"#, 9000 * times),
                    10_000 * times,
                    10_000 * times,
                ),
            )
        },
        &[
            ("replay long.json", 0),
            ("share long.json", 0),
            ("shrink long.json", 1),
        ],
    ),
    (
        "an hour's session",
        |it, times| {
            [("a.session", 0), ("b.session", HOUR * times)]
                .iter()
                .for_each(|(file, lost)| it.session(file, HOUR * times, *lost))
        },
        &[("check a.session", 0), ("desync a.session b.session", 1)],
    ),
    (
        "a list of 100,000",
        |it, times| {
            it.write(
                "list.json",
                &scenario(
                    1,
                    &format!(r#"{{ "fault": 5, "list": {times}00000 }}"#),
                    9,
                    0,
                ),
            )
        },
        &[
            ("check list.json --no-diagnosis", 1),
            ("check list.json", 1),
        ],
    ),
    (
        "a map of 100,000",
        |it, times| {
            it.write(
                "map.json",
                &scenario(
                    1,
                    &format!(r#"{{ "fault": 5, "map": {times}00000 }}"#),
                    9,
                    0,
                ),
            )
        },
        &[("check map.json --no-diagnosis", 1), ("check map.json", 1)],
    ),
];

/// The variable is pinned, or `environment` would vary it.
const HOST: &str = "[env]\nIGNORE_SETUP = '0'";

/// `--mode repeated` is two plain runs, and a scenario of one tick shows what is not running.
fn self_checks(workspace: &Workspace) {
    workspace.with_scenarios(1);
    workspace.write("platforms/host.toml", HOST);
    let seconds = |ticks, flags| {
        workspace.write("idle.json", &scenario(1, r#"{ "list": 1000 }"#, ticks, 0));
        workspace
            .cost(&format!("check idle.json{flags}"), 0)
            .processor_seconds
    };
    let (idle, two, all) = (
        seconds(1, ""),
        seconds(2_000_000, " --mode repeated"),
        seconds(2_000_000, ""),
    );
    println!(
        "all self-checks cost {:.1} plain runs",
        2.0 * (all - idle) / (two - idle)
    );
}

/// A fault at tick 5 that shows 100,000 ticks later. The baseline is given no `TZ`.
fn origin(workspace: &Workspace) {
    workspace.write("platforms/host.toml", HOST);
    let cost = |ticks, flags, code| {
        let setup = r#"{ "list": 1000, "fault": 5, "delay": 100000 }"#;
        workspace.write("late.json", &scenario(1, setup, ticks, 0));
        workspace.cost(&format!("check late.json{flags}"), code)
    };
    let idle = cost(1, " --mode repeated", 0).processor_seconds;
    let plain = (cost(100_005, " --mode repeated", 0).processor_seconds - idle) / 2.0;
    let [bare, whole] = [" --no-diagnosis", ""].map(|flags| cost(100_005, flags, 1));
    println!(
        "an origin 100,000 ticks back costs {:.1} plain runs of {plain:.2} s, and {:.0} MB",
        (whole.processor_seconds - bare.processor_seconds) / plain,
        whole.megabytes
    );
}

fn main() {
    let wanted = std::env::args()
        .skip(1)
        .find(|it| !it.starts_with('-'))
        .unwrap_or_default();
    let workspace = Workspace::new();
    workspace.with_scenarios(1);
    println!(
        "| Usual size | Command | Seconds | At ten times | MB | At ten times |\n|---|---|--:|--:|--:|--:|"
    );
    for (name, prepare, commands) in GROUPS.iter().filter(|it| it.0.contains(&wanted)) {
        let [usual, large] =
            [1, 10].map(|times| {
                workspace.write("platforms/host.toml", HOST);
                prepare(&workspace, times);
                Vec::from_iter(commands.iter().map(|(line, code)| {
                    workspace.cost(&line.replace("{}", &times.to_string()), *code)
                }))
            });
        for ((line, _), (usual, large)) in commands.iter().zip(usual.iter().zip(large)) {
            println!(
                "| {name} | `{line}` | {:.1} | {:.1} | {:.0} | {:.0} |",
                usual.seconds, large.seconds, usual.megabytes, large.megabytes
            );
        }
    }
    if "origin".contains(&wanted) {
        origin(&workspace);
    }
    if "self-checks".contains(&wanted) {
        self_checks(&workspace);
    }
}

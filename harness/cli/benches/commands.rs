//! What whole commands cost, each as a ratio of two measurements in this run. Linux only.
//! An argument picks the rows whose name contains it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::json::parse;
use driftless::protocol::Script;
use driftless_core::check::{Options, Platforms};
use driftless_core::model::scenario::{Case, Scenario, truncated};
use driftless_core::passes::digests::pair;
use driftless_core::progress::Quiet;
use driftless_core::run::Side;
use driftless_languages::cargo::CargoWorkspace;

const EIGHT: &str = "host,dev,native,no-fma,rust-1.85,arm64,i686,wasm";

fn root() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

fn nineteen_days(ticks: u64) -> Script {
    let file = root().join("golden/scenarios/dungeon/nineteen-days.json");
    truncated(&Scenario::load(&root(), &file).unwrap().script, ticks)
}

fn saved(name: &str, script: Script) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.json"));
    driftless_core::os::files::write(&path, Scenario::unsaved(String::new(), script).to_json())
        .unwrap();
    shlex::try_quote(path.to_str().unwrap())
        .unwrap()
        .into_owned()
}

/// The least of a few tries, which is the one least disturbed.
fn seconds(tries: usize, mut job: impl FnMut()) -> f64 {
    let time = |_| {
        let began = Instant::now();
        job();
        began.elapsed().as_secs_f64()
    };
    (0..tries).map(time).fold(f64::MAX, f64::min)
}

fn command(cores: &str, arguments: &str) -> Command {
    let mut command = Command::new("taskset");
    // Its scratch workspace has no lock file, which CI would refuse.
    command.env_remove("CI");
    command
        .args(["-c", cores, env!("CARGO_BIN_EXE_cargo-driftless")])
        .args(shlex::split(arguments).unwrap());
    command
        .current_dir(root())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

fn timed(tries: usize, cores: &str, arguments: &str) -> f64 {
    seconds(tries, || {
        assert!(
            command(cores, arguments).status().unwrap().success(),
            "{arguments}"
        )
    })
}

/// The built `host` of a workspace.
fn host(folder: &Path) -> Side {
    let options = Options {
        platforms: vec!["host".to_owned()],
        modes: Vec::new(),
        timeout: Duration::from_secs(60),
        memory_mib: 4096,
        diagnoses: true,
    };
    let workspace = Arc::new(CargoWorkspace::find(folder).unwrap().into());
    let platforms = Platforms::build(
        &workspace,
        &options.named(&workspace).unwrap(),
        &options,
        &Quiet,
    )
    .unwrap();
    Side::plain(&platforms.built[0])
}

fn one_run() -> String {
    let script = nineteen_days(10_000_000);
    let inputs: Vec<(u64, dungeon::Input)> = script
        .inputs
        .iter()
        .map(|input| (input.tick, parse(&input.value).unwrap()))
        .collect();
    let bare = |invariants: bool| {
        let mut game =
            dungeon::Game::new(script.seed, parse(script.setup.as_ref().unwrap()).unwrap());
        let (mut digester, mut rest, mut now) =
            (driftless::Digester::default(), &inputs[..], Vec::new());
        for tick in 1..=script.ticks {
            now.clear();
            while let [(at, input), later @ ..] = rest
                && *at == tick
            {
                now.push(*input);
                rest = later;
            }
            game.step(&now);
            std::hint::black_box(digester.digest(&game).unwrap());
            assert!(!invariants || game.check_invariants().is_ok());
        }
    };
    let ours = run_seconds(&root(), script.clone(), 5);
    let (bare, checked) = (seconds(5, || bare(false)), seconds(5, || bare(true)));
    format!(
        "{:.2}x a bare loop, {:.2}x one with invariants ({ours:.3} s, {bare:.3} s, {checked:.3} s)",
        ours / bare,
        ours / checked
    )
}

fn two_cores() -> String {
    let scenario = |seed| {
        saved(
            &format!("many-{seed}"),
            Script {
                seed,
                ..nineteen_days(3_000_000)
            },
        )
    };
    let files: Vec<_> = (0..24).map(scenario).collect();
    let check = format!("check --platform host --mode repeated {}", files.join(" "));
    let (one, two) = (timed(2, "0", &check), timed(2, "0,1", &check));
    format!("{:.2}x one core ({one:.2} s, {two:.2} s)", one / two)
}

/// The most that the CLI and the engines that it runs hold at once, in MB.
fn peak_megabytes(arguments: &str) -> f64 {
    let resident = |id: &str| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let is_tool = ["cargo", "rustc", "rustup", "git"]
            .iter()
            .any(|tool| status.starts_with(&format!("Name:\t{tool}\n")));
        let kib: f64 = status
            .split_once("VmRSS:")?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        (!is_tool).then_some(kib * 1024.0 / 1e6)
    };
    let (mut child, mut peak) = (command("0,1", arguments).spawn().unwrap(), 0.0_f64);
    // Until the builds are known to be fresh, a child may be a tool that has not taken its name.
    std::thread::sleep(Duration::from_millis(500));
    while child.try_wait().unwrap().is_none() {
        let id = child.id().to_string();
        let children = Command::new("pgrep")
            .args(["-P", &id, "golden"])
            .output()
            .unwrap()
            .stdout;
        let ids = String::from_utf8(children).unwrap() + &id;
        peak = peak.max(ids.lines().filter_map(resident).sum());
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(child.wait().unwrap().success());
    peak
}

fn memory() -> String {
    // With the same inputs, so that only the ticks differ.
    let peak = |ticks| {
        peak_megabytes(&format!(
            "check --platform host {}",
            saved(
                "memory",
                Script {
                    ticks,
                    ..nineteen_days(3_283_200)
                }
            )
        ))
    };
    let (tenth, whole) = (peak(3_283_200), peak(32_832_000));
    let real = peak_megabytes("check --platform host dungeon/nineteen-days");
    format!(
        "{:.2}x for ten times the ticks ({tenth:.1} MB, {whole:.1} MB); {real:.1} MB for nineteen-days",
        whole / tenth
    )
}

include!("../tests/e2e/support/prelude.rs");
include!("engines/late.rs");

/// A workspace with that engine, and a platform on which it drifts.
fn late_workspace() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("late");
    let library = serde_json::Value::from(root().join("harness/driftless").to_str());
    let manifest = format!(
        "[package]\nname = \"golden\"\nedition = \"2021\"\n[dependencies]\nserde = \"1\"\ndriftless = {{ path = {library} }}"
    );
    let source = [
        include_str!("../tests/e2e/support/prelude.rs"),
        include_str!("engines/late.rs"),
        "driftless::main!(Late);",
    ];
    for (file, text) in [
        (
            "Cargo.toml",
            "[workspace]\nresolver = \"2\"\nmembers = [\"golden\"]",
        ),
        ("golden/Cargo.toml", &manifest),
        ("golden/src/main.rs", &source.concat()),
        (
            "platforms/drift.toml",
            "rustflags = [\"-Cdebug-assertions\"]",
        ),
    ] {
        driftless_core::os::files::write(&folder.join(file), text).unwrap();
    }
    folder
}

fn late(seed: u64, ticks: u64) -> Script {
    Script {
        simulation: "late".into(),
        seed,
        ticks,
        ..Script::default()
    }
}

/// One plain run on `host`, from the start of its process to its fingerprint.
fn run_seconds(folder: &Path, script: Script, tries: usize) -> f64 {
    let (side, case) = (host(folder), Case::unsaved(String::new(), script));
    seconds(tries, || drop(pair(&side, &[], &case).unwrap()))
}

fn busier_run() -> String {
    use driftless::Simulation;
    let ticks = 5_000_000;
    let ours = run_seconds(&late_workspace(), late(0, ticks), 3);
    let bare = seconds(3, || {
        let (mut game, mut digester) = (
            Late::start(0, None).unwrap(),
            driftless::Digester::default(),
        );
        for _ in 0..ticks {
            game.step(&[]).unwrap();
            std::hint::black_box(digester.digest(&game.state()).unwrap());
        }
    });
    format!(
        "{:.2}x a bare loop of {:.0} ns a tick",
        ours / bare,
        bare * 1e9 / ticks as f64
    )
}

fn locating() -> String {
    let (folder, ticks) = (late_workspace(), 20_000_000);
    let check = |seed, code| {
        let mut command = command(
            "0,1",
            &format!("check --mode repeated {}", saved("late", late(seed, ticks))),
        );
        seconds(2, || {
            assert_eq!(
                command.current_dir(&folder).status().unwrap().code(),
                Some(code)
            )
        })
    };
    let run = run_seconds(&folder, late(0, ticks), 2);
    let (conforms, drifts) = (check(0, 0), check(ticks, 1));
    format!(
        "{:.2} more runs ({drifts:.2} s against {conforms:.2} s; a run is {run:.2} s)",
        (drifts - conforms) / run
    )
}

fn overhead() -> String {
    let check = |platforms| {
        timed(
            5,
            "0,1",
            &format!(
                "check --platform {platforms} {}",
                saved("idle", nineteen_days(1))
            ),
        )
    };
    format!(
        "{:.2} s for a scenario of one tick on eight platforms, {:.2} s on host",
        check(EIGHT),
        check("host")
    )
}

fn fuzzing() -> String {
    let rate = |platforms, cases: u32| {
        let fuzz = |cases| {
            format!("fuzz --simulation career --seed 1 --platform {platforms} --cases {cases}")
        };
        timed(1, "0,1", &fuzz(1));
        f64::from(cases) / timed(1, "0,1", &fuzz(cases))
    };
    format!(
        "{:.0} career cases a second with dev, {:.0} with arm64 too",
        rate("dev", 40_000),
        rate("dev,arm64", 20_000)
    )
}

type Row = (&'static str, fn() -> String);

fn main() {
    let wanted = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .unwrap_or_default();
    let rows: [Row; 7] = [
        ("one run", one_run),
        ("busier run", busier_run),
        ("two cores", two_cores),
        ("memory", memory),
        ("locating", locating),
        ("overhead", overhead),
        ("fuzzing", fuzzing),
    ];
    for (name, measure) in rows.iter().filter(|row| row.0.contains(&wanted)) {
        println!("{name:10} {}", measure());
    }
}

//! What builds cost, in processor time against one plain release build of an engine that uses
//! serde_json and thiserror. Linux only.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use driftless_core::os::files;
use driftless_languages::platform::known;

const PLATFORMS: [(&str, &str); 4] = [
    ("host", "--target x86_64-unknown-linux-gnu"),
    (
        "native",
        "--target x86_64-unknown-linux-gnu --config build.rustflags=['-Ctarget-cpu=native'] --target-dir target/native",
    ),
    (
        "arm64",
        "--target aarch64-unknown-linux-gnu --config target.aarch64-unknown-linux-gnu.linker='aarch64-linux-gnu-gcc'",
    ),
    (
        "i686",
        "--target i686-unknown-linux-gnu --config target.i686-unknown-linux-gnu.linker='i686-linux-gnu-gcc'",
    ),
];

const ADAPTER: &str = r#"struct Game(engine::Market);

impl driftless::Simulation for Game {
    const NAME: &'static str = "market";
    const RULES: u32 = 1;
    type Setup = ();
    type Input = engine::Order;

    fn start(seed: u64, (): ()) -> driftless::Result<Self> { Ok(Self(engine::Market::new(seed)?)) }
    fn step(&mut self, orders: &[engine::Order]) -> driftless::Result<()> { Ok(self.0.step(orders)?) }
    fn state(&self) -> impl serde::Serialize { &self.0 }
}

driftless::main!(Game);
"#;

struct Workspace(PathBuf);

impl Workspace {
    fn new() -> Self {
        let workspace = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join("market"));
        std::fs::remove_dir_all(&workspace.0).ok();
        let library =
            dunce::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../driftless")).unwrap();
        let package = |name, rest| {
            format!(
                "[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\nserde = {{ version = '1', features = ['derive'] }}\n{rest}"
            )
        };
        workspace.write(
            "Cargo.toml",
            "[workspace]\nresolver = '2'\nmembers = ['golden', 'engine']",
        );
        workspace.write(".gitignore", "target");
        workspace.write(
            "engine/Cargo.toml",
            &package("engine", "serde_json = '1'\nthiserror = '2'".into()),
        );
        workspace.write("engine/src/lib.rs", include_str!("engines/market.rs"));
        workspace.write("engine/src/main.rs", "fn main() { let mut market = engine::Market::new(1).unwrap(); market.step(&[]).unwrap(); println!(\"{}\", serde_json::to_string(&market).unwrap()); }");
        workspace.write(
            "golden/Cargo.toml",
            &package(
                "golden",
                format!("engine.path = '../engine'\ndriftless.path = {library:?}"),
            ),
        );
        workspace.write("golden/src/main.rs", ADAPTER);
        workspace.write(
            "golden/scenarios/day.json",
            r#"{ "simulation": "market", "seed": 1, "ticks": 500 }"#,
        );
        for (name, text) in known()
            .iter()
            .filter(|it| PLATFORMS.iter().any(|ours| ours.0 == it.0))
        {
            workspace.write(&format!("platforms/{name}.toml"), text);
        }
        for line in [
            "cargo fetch",
            "git init",
            "git add .",
            "git -c user.name=bench -c user.email=bench@example.invalid commit -m first",
        ] {
            workspace.seconds(line, 0);
        }
        workspace
    }

    fn write(&self, file: &str, text: &str) {
        files::write(&self.0.join(file), text).unwrap();
    }

    fn edit(&self, from: &str, to: &str) {
        let source = std::fs::read_to_string(self.0.join("engine/src/lib.rs")).unwrap();
        self.write("engine/src/lib.rs", &source.replace(from, to));
    }

    fn seconds(&self, line: &str, code: i32) -> f64 {
        let words = Vec::from_iter(line.split(' '));
        let program = if words[0] == "driftless" {
            env!("CARGO_BIN_EXE_cargo-driftless")
        } else {
            words[0]
        };
        let mut command = Command::new(program);
        command
            .args(&words[1..])
            .current_dir(&self.0)
            .env_remove("CARGO_TARGET_DIR")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let before = children_seconds();
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
        children_seconds() - before
    }
}

/// The processor time of all the processes that have ended under this one.
fn children_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat
        .rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(13)
        .take(2);
    ticks.map(|it| it.parse::<f64>().unwrap() / 100.0).sum()
}

fn main() {
    let workspace = Workspace::new();
    let plain = workspace.seconds(
        "cargo build --release -p engine --target-dir target/plain",
        0,
    );
    println!("a plain release build takes {plain:.1} s");
    let row = |what, line, code| {
        println!(
            "{what}: {:.2} builds",
            workspace.seconds(line, code) / plain
        )
    };
    row("four platforms, cold", "driftless check", 0);
    row(
        "an old revision",
        "driftless check --platform host --against HEAD",
        0,
    );

    let by_cargo = || {
        PLATFORMS
            .iter()
            .map(|it| workspace.seconds(&format!("cargo build --release -p golden {}", it.1), 0))
            .sum::<f64>()
    };
    by_cargo();
    let (mut cargo, mut check) = (0.0, 0.0);
    for (from, to) in [("% 7", "% 9"), ("% 9", "% 11"), ("% 11", "% 13")] {
        workspace.edit(from, to);
        cargo += by_cargo();
        check += workspace.seconds("driftless check", 0);
    }
    println!(
        "after an edit: {:.2} times what cargo needs (three took {check:.1} s and {cargo:.1} s)",
        check / cargo
    );

    workspace.edit("BTreeMap", "HashMap");
    workspace.seconds("driftless check --platform host --no-diagnosis", 1);
    row(
        "the first finding, with its line",
        "driftless check --platform host",
        1,
    );
}

//! The workflow that `init` writes, played from its own text. Each machine is a clone, and only
//! artifacts pass between them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::{Project, Ran, as_user, copy, driftless, git};

tests![bundles_from_separate_machines_name_a_fault_and_miss_none needs "arm64" "wine",
 a_project_with_large_files_a_new_compiler_and_a_maintenance_branch_is_gated needs "git-lfs",
];

const GAME: &str = r#"include!("prelude.rs");
game!(Game "game" rules 1 { hp: i64, gold: u64 } |game, _| {
    game.hp += i64::from((game.tick * 10) as u8 as i8);
    game.gold += std::mem::size_of::<u64>() as u64 * (game.tick / 20);
});
driftless::main!(Game);
"#;

struct Actions {
    origin: Project,
    workflow: Yaml,
    /// Holds the machines and the artifacts.
    cloud: Project,
    /// For every step.
    variables: BTreeMap<String, String>,
}

impl Actions {
    fn artifacts(&self) -> PathBuf {
        self.cloud.root.join("artifacts")
    }

    /// Plays `plan` and every `record` job.
    fn record(&self) {
        fs::remove_dir_all(self.artifacts()).ok();
        self.job("plan", &Value::Null).exits(0);
        let output = self.cloud.read("builder/temp/output");
        let matrix: Value = serde_json::from_str(
            output
                .lines()
                .next()
                .unwrap()
                .strip_prefix("matrix=")
                .unwrap(),
        )
        .unwrap();
        assert!(output.contains("\nrust=1."), "{output}");
        for entry in matrix["include"].as_array().unwrap() {
            self.job("record", entry).exits(0);
        }
    }

    /// Returns the command that failed, or else the last one.
    fn job(&self, name: &str, matrix: &Value) -> Ran {
        let job = &self.workflow["jobs"][name];
        // Builds are kept by the workspace's path, so the jobs that make them take turns in one folder.
        let folder = if name == "compare" { name } else { "builder" };
        let machine = self.cloud.root.join(folder);
        let temp = machine.join("temp");
        fs::remove_dir_all(&temp).ok();
        fs::create_dir_all(&temp).unwrap();
        let expand = |yaml: &Yaml| {
            let number = || yaml.as_i64().unwrap().to_string();
            (yaml.as_str().map_or_else(number, str::to_owned))
                .replace("${{ runner.temp }}", temp.to_str().unwrap())
                .replace("${{ github.job }}", name)
                .replace("${{ env.PLATFORM }}${{ env.SHARD }}", "")
                // All these machines have one compiler.
                .replace("${{ needs.plan.outputs.rust }}", "")
                .replace("${{ matrix.shard }}", &matrix["shard"].to_string())
                .replace(
                    "${{ matrix.platform }}",
                    matrix["platform"].as_str().unwrap_or(""),
                )
        };
        let tables = [&self.workflow["env"], &job["env"]].map(Yaml::as_hash);
        let variables: BTreeMap<_, _> = (tables.into_iter().flatten().flatten())
            .map(|(name, value)| (expand(name), expand(value)))
            .chain(self.variables.clone())
            .collect();
        let mut last: Option<Ran> = None;
        for step in job["steps"].as_vec().unwrap() {
            let has_failed = last.as_ref().is_some_and(|ran| ran.code != Some(0));
            if has_failed && step["if"].as_str() != Some("${{ !cancelled() }}") {
                continue;
            }
            let with = &step["with"];
            match step["uses"].as_str().and_then(|it| it.split('@').next()) {
                Some("actions/checkout") => self.checkout(&machine, with),
                Some("actions/upload-artifact") => {
                    let artifact = self.artifacts().join(expand(&with["name"]));
                    copy(expand(&with["path"]).as_ref(), &artifact);
                }
                Some("actions/download-artifact") => {
                    let wanted = with["name"].as_str().or(with["pattern"].as_str());
                    self.download(wanted.unwrap(), expand(&with["path"]).as_ref());
                }
                // These machines keep their builds, and come with every tool.
                Some(other) => assert!(other.starts_with("actions/cache"), "{other}"),
                None if expand(&step["name"]).starts_with("Install") => {}
                None => {
                    let mut variables = variables.clone();
                    // Only a step that has the token can fetch large files.
                    if step["env"]["GH_TOKEN"].is_badvalue() {
                        variables.insert(
                            "GIT_CONFIG_PARAMETERS".into(),
                            "'lfs.url=file:///nowhere'".into(),
                        );
                    }
                    last = Some(self.shell(&machine, &step["run"], &variables));
                }
            }
        }
        last.unwrap()
    }

    fn checkout(&self, machine: &Path, with: &Yaml) {
        fs::remove_dir_all(machine.join("clone")).ok();
        let depth = match with["fetch-depth"].as_i64() {
            Some(0) => "",
            _ => "--depth 1 --no-tags",
        };
        let origin = self.origin.root.display();
        let no_large_files =
            "-c filter.lfs.process= -c filter.lfs.smudge= -c filter.lfs.required=false";
        git(
            machine,
            &format!("{no_large_files} clone --quiet {depth} 'file://{origin}' clone"),
        );
        if with["lfs"].as_bool() == Some(true) && self.origin.root.join(".git/lfs").exists() {
            git(&machine.join("clone"), "lfs install --local");
            git(&machine.join("clone"), "lfs pull");
        }
    }

    fn download(&self, pattern: &str, to: &Path) {
        for artifact in self.artifacts().read_dir().unwrap().map(Result::unwrap) {
            let name = artifact.file_name().into_string().unwrap();
            if name.starts_with(pattern.trim_end_matches('*')) {
                copy(&artifact.path(), to);
            }
        }
    }

    fn shell(&self, machine: &Path, script: &Yaml, variables: &BTreeMap<String, String>) -> Ran {
        let script = script.as_str().unwrap();
        assert!(!script.contains("${{"), "spliced into a shell: {script}");
        let folder = self.workflow["defaults"]["run"]["working-directory"].as_str();
        let folder = machine.join("clone").join(folder.unwrap());
        let bin = Path::new(env!("CARGO_BIN_EXE_cargo-driftless")).with_file_name("");
        let path = format!(
            "{}:{}",
            bin.display(),
            variables
                .get("PATH")
                .cloned()
                .unwrap_or(env::var("PATH").unwrap())
        );
        Ran::of(
            as_user("bash", &folder, "-eo pipefail -c")
                .arg(script)
                .envs(variables)
                .envs([("CI", "true"), ("GITHUB_ACTIONS", "true"), ("PATH", &path)])
                .env("RUNNER_TEMP", machine.join("temp"))
                .env("GITHUB_OUTPUT", machine.join("temp/output"))
                .env("GITHUB_STEP_SUMMARY", machine.join("temp/summary")),
        )
    }
}

/// A game in a subfolder of its repository, blessed and committed, with two shards.
fn adopted(platforms: &str) -> Actions {
    let origin = Project::empty();
    let quick = "[profile.release]\nopt-level = 0\n";
    origin
        .package("sim", "game", "lib.rs", quick)
        .git("init --quiet");
    let run =
        |arguments: &str| Ran::of(&mut driftless(&origin.root.join("sim"), arguments)).exits(0);
    run("init");
    fs::remove_dir_all(origin.root.join("sim/platforms")).unwrap();
    run(&format!("platforms add {platforms}"));
    for (name, ticks) in [("first", 30), ("second", 5)] {
        let scenario = format!(r#"{{ "simulation": "game", "seed": 1, "ticks": {ticks} }}"#);
        origin.write(&format!("sim/golden/scenarios/{name}.json"), &scenario);
    }
    let file = ".github/workflows/driftless-sim.yml";
    origin
        .edit(file, "SHARDS: 1", "SHARDS: 2")
        .edit("sim/golden/Cargo.toml", r#", features = ["derive"]"#, "")
        .write(
            "sim/golden/src/prelude.rs",
            include_str!("support/prelude.rs"),
        )
        .write("sim/golden/src/main.rs", GAME);
    run("bless --platform host");
    origin.commit();
    Actions {
        workflow: YamlLoader::load_from_str(&origin.read(file))
            .unwrap()
            .remove(0),
        cloud: Project::empty(),
        variables: BTreeMap::new(),
        origin,
    }
}

fn bundles_from_separate_machines_name_a_fault_and_miss_none() {
    let actions = adopted("host arm64 wine");
    let job = |name| actions.job(name, &Value::Null);
    actions.record();
    job("compare")
        .exits(0)
        .says("100 generated cases on host, arm64, wine");
    job("gate").exits(0).says("no earlier release");

    let drop_bundle = |name| fs::remove_dir_all(actions.artifacts().join(name)).unwrap();
    drop_bundle("bundle-wine-2");
    job("compare").exits(3).says("is a shard missing?");
    let summary = actions.cloud.read("compare/temp/summary");
    assert!(
        summary.contains("| game/second | baseline | ✅ same | not played |"),
        "{summary}"
    );
    drop_bundle("bundle-wine-1");
    job("compare").exits(3).says("no bundle has wine");

    // `c_char` is unsigned on ARM, and `c_ulong` is narrower on Windows.
    let adapter = "sim/golden/src/main.rs";
    (actions.origin)
        .edit(adapter, "as i8", "as std::ffi::c_char")
        .edit(adapter, "<u64>", "<std::ffi::c_ulong>")
        .commit();
    actions.record();
    job("compare")
        .exits(1)
        .says("game/first differs on arm64 at tick 13 of 30\n  hp   654 on host, 910 on arm64")
        .says("game/first differs on wine at tick 20 of 30\n  gold   8 on host, 4 on wine")
        .says("::error file=sim/golden/scenarios/first.json,line=1,");
    let page = actions.cloud.read("artifacts/reports-compare/compare.html");
    assert!(page.contains(">tick 13</a>"));
}

/// Machines whose rustup has no toolchains, and installs the default compiler under any name.
fn without_old_compilers(actions: &mut Actions) {
    let cloud = &actions.cloud;
    let sysroot = Ran::of(&mut as_user("rustc", &cloud.root, "--print sysroot")).stdout;
    let (sysroot, home) = (
        sysroot.trim(),
        cloud.root.join("rustup").display().to_string(),
    );
    cloud.write("bin/rustup", &format!("#!/bin/sh\nmkdir -p '{home}/toolchains' && ln -s '{sysroot}' '{home}/toolchains/'\"$3\""));
    Ran::of(&mut as_user("chmod", &cloud.root, "+x bin/rustup")).exits(0);
    let path = format!(
        "{}/bin:{sysroot}/bin:{}",
        cloud.root.display(),
        env::var("PATH").unwrap()
    );
    let cache = cloud.root.join("cache").display().to_string();
    actions.variables.extend(
        [
            ("PATH", path),
            ("RUSTUP_HOME", home),
            ("XDG_CACHE_HOME", cache),
        ]
        .map(|(name, value)| (name.to_owned(), value)),
    );
}

fn a_project_with_large_files_a_new_compiler_and_a_maintenance_branch_is_gated() {
    let mut actions = adopted("host");
    without_old_compilers(&mut actions);
    let origin = &actions.origin;
    let release = |tag: &str| {
        Ran::of(&mut driftless(
            &origin.root.join("sim"),
            "bless --mode repeated",
        ))
        .exits(0);
        origin
            .write("sim/rust-toolchain", "old-compiler")
            .commit()
            .git(&format!("tag {tag}"));
        origin.remove("sim/rust-toolchain");
    };
    let adapter = "sim/golden/src/main.rs";
    origin.git("lfs install --local");
    origin.git("lfs track *.bin");
    origin.write("sim/level.bin", "lava").edit(
        adapter,
        "game.gold +=",
        "game.gold += std::fs::read(\"level.bin\")?.len() as u64 +",
    );
    fs::remove_dir_all(origin.root.join("sim/golden/snapshots")).unwrap();
    release("game-v1.2.0");
    origin
        .edit(adapter, "rules 1", "rules 2")
        .write("sim/level.bin", "more lava");
    release("game-v2.0.0");
    origin
        .commit()
        .git("switch --quiet --create maintenance game-v1.2.0");
    // The same length, so that it plays alike and the release's file must be fetched. No case can
    // vouch for a changed file, so the job accepts it.
    origin
        .remove("sim/rust-toolchain")
        .write("sim/level.bin", "snow")
        .edit(
            ".github/workflows/driftless-sim.yml",
            "driftless gate",
            "driftless gate --cases 20 --accept-unreached",
        )
        .edit(
            ".github/workflows/driftless-sim.yml",
            "--time 20m",
            "--cases 20",
        )
        .commit();
    actions.workflow =
        YamlLoader::load_from_str(&origin.read(".github/workflows/driftless-sim.yml"))
            .unwrap()
            .remove(0);

    actions.record();
    actions
        .job("gate", &Value::Null)
        .exits(0)
        .says("against game-v1.2.0")
        .says("accepts changed code that is unproven");
    let entry = serde_json::json!({ "platform": "host", "shard": 1 });
    actions.job("search", &entry).exits(0);
    assert!(
        actions
            .artifacts()
            .join("reports-search/fuzz.html")
            .exists()
    );
}

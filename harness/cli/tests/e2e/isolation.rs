//! What an engine writes reaches no real file, whatever the platform and whatever the system allows.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::system::{System, refuse};
use crate::support::{Project, Ran, as_user};

#[cfg(target_os = "linux")]
tests![
    no_way_changes_a_real_file_on_host,
    no_way_changes_a_real_file_on_arm64 needs "arm64",
    no_way_changes_a_real_file_on_wasm needs "wasm",
    no_way_changes_a_real_file_on_wine needs "wine",
    edits_of_an_embedded_text_reuse_one_build,
];
#[cfg(not(target_os = "linux"))]
tests![edits_of_an_embedded_text_reuse_one_build];

/// A workspace with a home and a temporary folder beside it, all made by the test.
struct Victim(Project);

impl Victim {
    fn new(platform: &str) -> Self {
        let project = Project::new(include_str!("fixtures/vandal.rs"));
        for way in 0..40 {
            let at = project.root.join(format!("saves/{way}"));
            project
                .write(&format!("saves/{way}/file"), "old")
                .write(&format!("saves/{way}/folder/inner"), "inner");
            fs::create_dir(at.join("empty")).unwrap();
            crate::files::link("file", &at.join("link"));
        }
        project.write("../home/.config/settings", "old");
        project.write("../temp/save", "old");
        let [home, temp] = ["home", "temp"].map(|it| project.root.with_file_name(it));
        let file = format!("platforms/{platform}.toml");
        let text = project.platforms(&["host", platform]).read(&file);
        project.write(
            &file,
            &format!("{text}\nenv = {{ HOME = {home:?}, TMPDIR = {temp:?} }}\n"),
        );
        Self(project)
    }

    /// All that can be told of the real files.
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let folders = ["saves", "../home", "../temp"].map(|it| self.0.root.join(it));
        let describe = |entry: walkdir::DirEntry| {
            let (path, file) = (entry.path(), entry.path().symlink_metadata().unwrap());
            let facts = (
                fs::read(path).ok(),
                file.modified().ok(),
                file.permissions(),
            );
            (path.to_owned(), format!("{facts:?}"))
        };
        let entries = folders.into_iter().flat_map(walkdir::WalkDir::new);
        entries.map(Result::unwrap).map(describe).collect()
    }

    fn run(&self, seed: usize, arguments: &str, system: System, as_root: bool) -> Ran {
        let scenario = format!(r#""simulation": "vandal", "seed": {seed}, "ticks": 60"#);
        let mut command = self.0.scenario("vandal", &scenario).command(arguments);
        if !as_root {
            // Root's own files become those of a user without privileges, so nothing is built again.
            let user = format!(
                "--user --map-user=1000 --map-group=1000 {:?} {arguments}",
                command.get_program()
            );
            command = as_user("unshare", &self.0.root, &user);
        }
        // Only this thread's children are refused anything.
        std::thread::scope(|scope| {
            let run = || {
                refuse(system);
                Ran::of(&mut command)
            };
            scope.spawn(run).join().unwrap()
        })
    }
}

fn succeeds(line: &str) -> bool {
    let output = Command::new("sh").args(["-c", line]).output();
    output.is_ok_and(|it| it.status.success())
}

/// Tries the ways as each user and on each system that this machine can show. Returns how many there are.
fn try_every_way(victim: &Victim, platform: &str) -> usize {
    let has_namespaces = succeeds("unshare --map-root-user --mount true");
    let can_step_down = has_namespaces && succeeds("test $(id -u) = 0");
    let (before, mut count) = (victim.files(), 0);
    let replay = format!("replay vandal --platform {platform} --format json");
    for as_root in [true, false].into_iter().filter(|it| *it || can_step_down) {
        for system in [System::Whole, System::NoNamespaces] {
            for seed in [1, 2] {
                let ran = victim.run(seed, &replay, system, as_root);
                let case = format!("seed {seed}, {system:?}, as root: {as_root}");
                assert!(victim.files() == before, "{case}");
                // Node's folders and Wine's drive Z lead an absolute path into the copy.
                if seed == 1
                    || system == System::Whole && has_namespaces
                    || ["wasm", "wine"].contains(&platform)
                {
                    let state = &ran.exits(0).json()["replay"]["state"];
                    assert_eq!(state["failed"], serde_json::json!([]), "{case}");
                    count = state["tried"].as_u64().unwrap() as usize;
                    assert!(count >= 20, "{case}");
                } else {
                    ran.exits(3).says("my game/saves/0/file");
                }
            }
        }
    }
    count
}

fn no_way_changes_a_real_file_on_host() {
    let victim = Victim::new("host");
    let (before, count) = (victim.files(), try_every_way(&victim, "host"));
    for way in 0..count {
        // It ignores its errors, and still no refusal passes for a run.
        let ran = victim.run(100 + way, "replay vandal", System::NoNamespaces, true);
        ran.exits(3).says(&format!("my game/saves/{way}/"));
    }
    for system in [System::Whole, System::NoNamespaces] {
        victim
            .run(1, "check --no-goldens --mode repeated", system, true)
            .exits(0);
        victim
            .run(1, "record --mode repeated --out ../a.bundle", system, true)
            .exits(0);
    }
    for system in [System::Whole, System::NoNamespaces, System::Bare] {
        let check = "check --no-goldens --no-diagnosis --mode leftovers";
        let ran = victim.run(1, check, system, true).exits(1);
        // What one process made and what it removed both reach the next.
        ran.says("create: Err").says("remove: Err");
    }
    let debugged = victim.run(1, "isolated rm saves/0/file", System::Whole, true);
    debugged.exits(0);
    victim.run(1, "replay vandal", System::Bare, true).exits(0);
    assert!(victim.files() == before);

    let unguarded = victim.run(
        100,
        "check --no-goldens --mode repeated",
        System::Bare,
        true,
    );
    unguarded.exits(3).says("my game/saves/0/file changed");
    assert_eq!(victim.0.read("saves/0/file"), "new");
}

fn no_way_changes_a_real_file_on_arm64() {
    try_every_way(&Victim::new("arm64"), "arm64");
}

fn no_way_changes_a_real_file_on_wasm() {
    try_every_way(&Victim::new("wasm"), "wasm");
}

fn no_way_changes_a_real_file_on_wine() {
    try_every_way(&Victim::new("wine"), "wine");
}

fn edits_of_an_embedded_text_reuse_one_build() {
    let project = Project::new(
        r#"game!(Maze "maze" rules 1 { size: usize } |game, _| {
    let text = include_str!("maze.txt");
    game.size = if text.starts_with("bytes") { text.len() } else { text.lines().count() };
});
driftless::main!(Maze);"#,
    );
    let check = |text, code| {
        let project = project
            .write("golden/src/maze.txt", text)
            .scenarios(&["maze"], 1);
        project
            .run("check --no-goldens --no-diagnosis --mode line-endings --log ../log")
            .exits(code);
        let log = project.read("../log");
        let numbers = log
            .split("driftless_mirror_")
            .skip(1)
            .map(|it| it.split('"').next().unwrap().to_owned());
        std::collections::BTreeSet::from_iter(numbers)
    };
    let first = check("lines\n", 0);
    assert_eq!((first.len(), check("bytes\n", 1)), (1, first));
}

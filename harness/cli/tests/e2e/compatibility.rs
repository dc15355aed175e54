//! What each release wrote, and adapters that link its library, must keep working.
//!
//! In a release's folder under `fixtures/`, its own CLI wrote the goldens (`bless --platform dev`),
//! the bundles (`record --platform NAME`), the share code (`share dig`) and all else beside
//! `project/`. The example `client` wrote the sessions, with that release's library. Never write
//! them again with a later one. The bundles hold a hash of `project/`, so that cannot change either.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran, as_user, copy, git, repository};

tests![
    first_goldens_and_share_codes_hold_with_either_library needs "tar",
    second_goldens_and_share_codes_hold_with_either_library needs "tar",
    old_bundles_are_compared_down_to_their_fields needs "tar",
    gate_and_replay_work_across_an_upgrade_from_the_first_library needs "tar",
    gate_and_replay_work_across_an_upgrade_from_the_second_library needs "tar",
    a_client_a_server_and_their_sessions_outlive_an_upgrade needs "tar",
    old_lists_of_cases_and_accepted_lines_are_read_and_reports_keep_their_keys needs "tar",
];

const GATE: &str = "gate --time 3s";

/// Each release's project has the simulation `mine`, its scenario `dig`, and the platform `odd`,
/// on which that drifts.
pub(crate) struct Release {
    folder: &'static str,
    commit: &'static str,
    /// Of `dig`, as that release printed it.
    fingerprint: &'static str,
    /// The file with the rules of `mine`, and the line at which it draws.
    rules: (&'static str, u32),
    /// What the summary of `check` lists, if the adapter's abilities are all found.
    self_checks: &'static str,
}

pub(crate) const FIRST: Release = Release {
    folder: "first-release",
    commit: "99602216cabb817f1dc20c89c6e4c1d1d3e7dfec",
    fingerprint: "eff6cd2a6e54f405a201249c8c0ff91ed2ef017324825f9c98db5666aaeef90c",
    rules: ("golden/src/main.rs", 29),
    self_checks: "restored, resumed, rollback",
};

/// Its project uses every name of the library that its docs show.
const SECOND: Release = Release {
    folder: "second-release",
    commit: "c20bd722af6ba3f8dbdbe2c72433ffe2cb9547c3",
    fingerprint: "8d8f4573bd0a1d95d9b624279ac5808d5dcdc85d44bad837196ff51ed24299d0",
    rules: ("mine/src/lib.rs", 45),
    self_checks: "restored, resumed, rollback, fast-forward, presented, varied, peer",
};

impl Release {
    fn fixture(&self, name: &str) -> PathBuf {
        let fixtures = repository().join("harness/cli/tests/e2e/fixtures");
        fixtures.join(self.folder).join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.fixture(name)).unwrap()
    }

    /// Copies fixtures to the top of a project.
    fn add<'a>(&self, project: &Project, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            fs::copy(self.fixture(name), project.root.join(name)).unwrap();
        }
    }

    /// The fixture's workspace, committed, with this release's library under `vendor/`.
    pub(crate) fn project(&self) -> Project {
        let project = Project::empty();
        let root = &project.root;
        copy(&self.fixture("project"), root);
        // Under its real name, CI would take the fixture for a workspace to lint.
        fs::rename(root.join("Cargo.lock.txt"), root.join("Cargo.lock")).unwrap();
        let archive = root.with_file_name("library.tar");
        let output = shlex::try_quote(archive.to_str().unwrap()).unwrap();
        let files = format!("{} Cargo.toml harness/driftless", self.commit);
        git(
            &repository(),
            &format!("archive --prefix=vendor/ -o {output} {files}"),
        );
        Ran::of(
            Command::new("tar")
                .current_dir(root)
                .args(["-xmf", "../library.tar"]),
        )
        .exits(0);
        project.git("init --quiet");
        project.commit();
        project
    }

    /// That workspace with only `host`, tagged `v1.0.0`.
    fn tagged_project(&self) -> Project {
        let project = self.project();
        project
            .remove("platforms/dev.toml")
            .remove("platforms/odd.toml")
            .commit()
            .git("tag v1.0.0");
        project
    }

    fn replay_share_code(&self, project: &Project) {
        let code = self.read("share-code.txt");
        let report = project.json(&format!("replay {code}")).exits(0).json();
        assert_eq!(report["scenarios"][0]["fingerprint"], self.fingerprint);
        assert_eq!(report["replay"]["state"][0]["gold"], 135);
    }

    fn goldens_and_share_codes_hold_with_either_library(&self) {
        let project = self.project();
        let holds = || {
            // In CI, a golden that is missing or stale does not pass.
            Ran::of(project.command("check --platform host").env("CI", "true"))
                .exits(0)
                .says(self.self_checks);
            self.replay_share_code(&project);
        };
        holds();
        upgrade(&project);
        holds();
    }

    fn gate_and_replay_work_across_an_upgrade(&self) {
        let (project, (rules, line)) = (self.tagged_project(), self.rules);
        upgrade(&project);
        let gate = || project.commit().json(GATE);
        assert_eq!(gate().exits(0).json()["revisions"][0], "v1.0.0");

        let twice = "(0..2).map(|_| roll(&mut self.dice)).sum::<u64>()";
        project.edit(rules, "roll(&mut self.dice)", twice);
        let finding = gate().exits(1).json()["findings"][0].take();
        assert_eq!(finding["baseline"]["revision"], "v1.0.0");
        assert_eq!(finding["tick"], 3);
        assert_eq!(finding["site"]["line"], line);

        project.edit(rules, "RULES: u32 = 1", "RULES: u32 = 2");
        project.run("bless").exits(0);
        gate().exits(0);
        self.replay_share_code(&project);
    }
}

/// Replaces the vendored library by this repository's.
pub(crate) fn upgrade(project: &Project) {
    let vendor = project.root.join("vendor");
    fs::remove_dir_all(&vendor).unwrap();
    let library = "harness/driftless";
    copy(&repository().join(library), &vendor.join(library));
    fs::copy(repository().join("Cargo.toml"), vendor.join("Cargo.toml")).unwrap();
    Ran::of(&mut as_user("cargo", &project.root, "update --workspace")).exits(0);
}

fn first_goldens_and_share_codes_hold_with_either_library() {
    FIRST.goldens_and_share_codes_hold_with_either_library();
}

fn second_goldens_and_share_codes_hold_with_either_library() {
    SECOND.goldens_and_share_codes_hold_with_either_library();
}

fn old_bundles_are_compared_down_to_their_fields() {
    for release in [FIRST, SECOND] {
        let project = release.project();
        release.add(&project, ["host.bundle", "dev.bundle", "odd.bundle"]);
        project
            .run("compare host.bundle dev.bundle --platform dev")
            .exits(0)
            .says("on host, dev");
        project
            .run("compare host.bundle odd.bundle --platform odd")
            .exits(1)
            .says("mine/dig differs on odd at tick 3")
            .says("108 on host, 109 on odd");
    }
}

fn gate_and_replay_work_across_an_upgrade_from_the_first_library() {
    FIRST.gate_and_replay_work_across_an_upgrade();
}

fn gate_and_replay_work_across_an_upgrade_from_the_second_library() {
    SECOND.gate_and_replay_work_across_an_upgrade();
}

fn a_client_a_server_and_their_sessions_outlive_an_upgrade() {
    let project = SECOND.project();
    upgrade(&project);
    let cargo = |arguments: &str| {
        let cli = PathBuf::from(env!("CARGO_BIN_EXE_cargo-driftless"));
        let path = std::env::var_os("PATH").unwrap();
        let path = std::iter::once(cli.with_file_name("")).chain(std::env::split_paths(&path));
        let mut cargo = as_user("cargo", &project.root, arguments);
        Ran::of(cargo.env("PATH", std::env::join_paths(path).unwrap())).exits(0)
    };
    cargo("test --test goldens").says("3 passed");

    let sessions = [
        "plain.session",
        "confirmed.session",
        "unconfirmed.session",
        "resumed.session",
        "loaded.session",
        "cheat.session",
    ];
    SECOND.add(&project, sessions.into_iter().chain(["playtest.json"]));
    project.write("new/.keep", "");
    cargo("run --example client new");
    let quickly = "--platform host --mode repeated";
    for folder in [".", "new"] {
        let files = |names: &str| {
            let file = |name| format!("{folder}/{name}.session ");
            String::from_iter(names.split(' ').map(file))
        };
        let honest = files("plain confirmed unconfirmed resumed loaded");
        let check = format!("check --no-goldens {quickly} {folder}/playtest.json {honest}");
        project.run(&check).exits(0).says("6 scenarios");
        let others = files("confirmed resumed");
        project
            .run(&format!("desync {quickly} plain.session {others}"))
            .exits(0);
        project
            .run(&format!(
                "desync {quickly} plain.session {}",
                files("cheat")
            ))
            .exits(1)
            .says("cheat.session at tick 11")
            .says("115 on host, 1115 on");

        // The cheat changed the state, and no input.
        let uploads = files("plain confirmed resumed cheat loaded");
        assert_eq!(
            cargo(&format!("run --example server {uploads}")).stdout,
            "4 inputs, 135 gold\n".repeat(4) + "from a save\n"
        );
    }
}

fn old_lists_of_cases_and_accepted_lines_are_read_and_reports_keep_their_keys() {
    let project = SECOND.project();
    project.git("tag v1.0.0");
    SECOND.add(&project, ["cases.txt"]);
    project
        .run("record --platform host --generated cases.txt --out host.bundle")
        .exits(0)
        .says("6 generated cases");

    let report = project
        .json("check dig --platform odd --mode repeated --mode resumed")
        .exits(1)
        .json();
    let mut old: Value = serde_json::from_str(&SECOND.read("report.json")).unwrap();
    // It could always be null. This one only said to shrink the scenario.
    let help = old["findings"][0]["help"].take();
    assert!(help.as_str().unwrap().contains("shrink"), "{help}");
    assert_has_keys_of(&old, &report, "report");

    let unreachable = "if efforts.len() > 1 << 20 {\nself.gold += 1;\n}\nfor effort in";
    project
        .edit(SECOND.rules.0, "for effort in", unreachable)
        .write("golden/unreached.toml", &SECOND.read("unreached.toml"))
        .run(&format!("{GATE} --platform host --mode repeated"))
        .exits(0)
        .says("golden/unreached.toml accepts changed code");
}

/// A script that read `old` finds each key in `new`, with a value of the same kind.
fn assert_has_keys_of(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Null => {}
        Value::Object(keys) => keys.iter().for_each(|(key, old)| {
            let path = format!("{path}.{key}");
            let new = new.get(key).unwrap_or_else(|| panic!("{path} is gone"));
            assert_has_keys_of(old, new, &path);
        }),
        Value::Array(items) if !items.is_empty() => {
            assert_has_keys_of(&items[0], &new[0], &format!("{path}[0]"));
        }
        _ => assert_eq!(
            std::mem::discriminant(old),
            std::mem::discriminant(new),
            "{path} was {old} and is {new}"
        ),
    }
}

//! What the first release wrote, and adapters that link its library, must keep working.
//!
//! In `fixtures/first-release`, the CLI of that release wrote the goldens (`bless --platform dev`),
//! the bundles (`record --platform NAME`) and the share code (`share dig`). Never write them again
//! with a later CLI. The bundles hold a hash of `project/`, so that cannot change either.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Project, Ran, as_user, copy, git, repository};

tests![
    old_goldens_and_share_codes_hold_with_either_library needs "tar",
    old_bundles_are_compared_down_to_their_fields needs "tar",
    gate_and_replay_work_across_an_upgrade_of_the_library needs "tar",
];

const FIRST_RELEASE: &str = "99602216cabb817f1dc20c89c6e4c1d1d3e7dfec";
/// Of the scenario `dig`, as the first release printed it.
const FINGERPRINT: &str = "eff6cd2a6e54f405a201249c8c0ff91ed2ef017324825f9c98db5666aaeef90c";
const MAIN: &str = "golden/src/main.rs";

fn fixture(name: &str) -> PathBuf {
    repository()
        .join("harness/cli/tests/e2e/fixtures/first-release")
        .join(name)
}

/// The fixture's workspace, committed, with the first release's library under `vendor/`.
pub(crate) fn old_project() -> Project {
    let project = Project::empty();
    let root = &project.root;
    copy(&fixture("project"), root);
    // Under its real name, CI would take the fixture for a workspace to lint.
    fs::rename(root.join("Cargo.lock.txt"), root.join("Cargo.lock")).unwrap();
    let archive = root.with_file_name("library.tar");
    let output = shlex::try_quote(archive.to_str().unwrap()).unwrap();
    git(
        &repository(),
        &format!(
            "archive --prefix=vendor/ -o {output} {FIRST_RELEASE} Cargo.toml harness/driftless"
        ),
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

/// Replaces the vendored library by this repository's.
pub(crate) fn upgrade(project: &Project) {
    let vendor = project.root.join("vendor");
    fs::remove_dir_all(&vendor).unwrap();
    let library = "harness/driftless";
    copy(&repository().join(library), &vendor.join(library));
    fs::copy(repository().join("Cargo.toml"), vendor.join("Cargo.toml")).unwrap();
    Ran::of(&mut as_user("cargo", &project.root, "update --workspace")).exits(0);
}

fn replay_old_share_code(project: &Project) {
    let code = fs::read_to_string(fixture("share-code.txt")).unwrap();
    let report = project.json(&format!("replay {code}")).exits(0).json();
    assert_eq!(report["scenarios"][0]["fingerprint"], FINGERPRINT);
    assert_eq!(report["replay"]["state"][0]["gold"], 135);
}

fn old_goldens_and_share_codes_hold_with_either_library() {
    let project = old_project();
    let holds = || {
        // In CI, a golden that is missing or stale does not pass.
        Ran::of(project.command("check --platform host").env("CI", "true"))
            .exits(0)
            .says("restored, resumed, rollback");
        replay_old_share_code(&project);
    };
    holds();
    upgrade(&project);
    holds();
}

fn old_bundles_are_compared_down_to_their_fields() {
    let project = old_project();
    for name in ["host.bundle", "dev.bundle", "odd.bundle"] {
        fs::copy(fixture(name), project.root.join(name)).unwrap();
    }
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

fn gate_and_replay_work_across_an_upgrade_of_the_library() {
    let project = old_project();
    project
        .remove("platforms/dev.toml")
        .remove("platforms/odd.toml")
        .commit()
        .git("tag v1.0.0");
    upgrade(&project);
    let gate = || project.commit().json("gate");
    gate().exits(0);

    // Only the new side can say where it drew.
    let twice = "(0..2).map(|_| roll(&mut self.dice)).sum::<u64>()";
    project.edit(MAIN, "roll(&mut self.dice)", twice);
    let finding = gate().exits(1).json()["findings"][0].take();
    assert_eq!(finding["baseline"]["revision"], "v1.0.0");
    assert_eq!(finding["tick"], 3);
    assert_eq!(finding["site"]["line"], 29);

    project.edit(MAIN, "RULES: u32 = 1", "RULES: u32 = 2");
    project.run("bless").exits(0);
    gate().exits(0);
    replay_old_share_code(&project);
}

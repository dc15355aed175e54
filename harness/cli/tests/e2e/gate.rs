//! `gate` and `check --against`, on real git repositories.

use std::fs;

use crate::support::{Project, Ran, driftless, git};

tests![
    harmless_changes_pass_and_changed_rules_fail,
    a_change_outside_the_source_fails_when_it_changes_play,
    a_changed_toolchain_file_fails_when_it_changes_play needs "rust-1.80",
    a_raised_version_passes_and_its_old_recordings_still_replay,
    what_a_release_promised_cannot_be_removed,
    without_a_base_it_says_the_way_forward,
    submodules_and_a_workspace_in_a_subfolder_work,
];

const MAIN: &str = "golden/src/main.rs";
/// Where the search is not what is tested, and would use up the default time.
const BRIEF: &str = "gate --time 3s";
const GAME: &str = r#"
game! { Mine "mine" rules 1 { gold: u64, depth: u32 } |game, inputs| {
    let rate: u64 = std::fs::read_to_string("assets/rate.txt")?.trim().parse()?;
    game.depth += inputs.len() as u32;
    if game.tick % 10 == 0 { game.gold += rate + game.seed % 7; }
    if inputs.contains(&99) { game.gold *= 2; }
    if cfg!(turbo) && game.tick == 3 { game.depth += 1; }
    let mut seams: Vec<(u32, u32)> = (0..40).map(|id| (id * 7 % 3, id)).collect();
    if game.tick == 4 { seams.sort_unstable_by_key(|seam| seam.0); game.depth += seams.iter().zip(0..).map(|(seam, at)| seam.1 * at).sum::<u32>(); }
} }
driftless::main!(Mine);"#;

pub(crate) fn project() -> Project {
    let project = Project::new(GAME);
    project
        .write("assets/rate.txt", "3\n")
        .write(".gitattributes", "assets export-ignore\n");
    let jackpot =
        r#""simulation": "mine", "seed": 2, "ticks": 30, "inputs": [{ "tick": 25, "input": 99 }]"#;
    project
        .scenarios(&["mine"], 30)
        .scenario("jackpot", jackpot);
    project.scenario(
        "played",
        r#""simulation": "mine", "rules": 1, "seed": 5, "ticks": 12"#,
    );
    project
}

fn released() -> Project {
    let project = project();
    project.release("v1.0.0").commit();
    project
}

fn undo(project: &Project) {
    project.git("reset --quiet --hard");
    project.git("clean --quiet -d --force");
}

/// Blesses as someone would who first hides the release from `bless`.
fn force_bless(project: &Project) {
    project.git("tag hidden v1.0.0");
    project.git("tag --delete v1.0.0");
    project.run("bless").exits(0);
    project.git("tag v1.0.0 hidden");
    project.git("tag --delete hidden");
}

fn harmless_changes_pass_and_changed_rules_fail() {
    let project = released();
    project.edit(MAIN, "game.gold *= 2", "game.gold += game.gold");
    project.write("notes.txt", "staged").git("add notes.txt");
    let state = || {
        (
            fs::read(project.root.join(".git/index")).unwrap(),
            project.git("for-each-ref"),
            project.git("worktree list"),
        )
    };
    let before = state();
    // This game opens a file on every tick, so a thousand cases in every self-check take minutes.
    let report = project.json("gate --mode repeated").exits(0).json();
    assert_eq!(state(), before);
    assert!(report["generated"][0]["cases"].as_u64().unwrap() >= 1000);
    let commit = u64::from_str_radix(&project.git("rev-parse HEAD")[..8], 16).unwrap();
    assert_eq!(report["generated"][0]["seed"], commit.to_string());

    // A field is added, and another moved, widened and renamed.
    project.write(
        MAIN,
        &project
            .read(MAIN)
            .replace("gold: u64, depth: u32", "luck: u8, depth: u32, coins: u64")
            .replace("game.gold", "game.coins"),
    );
    project
        .run("gate")
        .exits(3)
        .says("[package.metadata.driftless.renamed.mine]")
        .says(r#""gold" = "coins""#);
    project.edit(
        "golden/Cargo.toml",
        "[features]",
        "[package.metadata.driftless.renamed.mine]\ngold = \"coins\"",
    );
    project.run(BRIEF).exits(3).says("changed only in layout");
    project.run("bless").exits(0);
    project.run(BRIEF).exits(0);
    project.run("replay jackpot --rev v1.0.0").exits(0);
    project.edit(MAIN, "game.coins += game.coins", "game.coins += 1");
    assert_eq!(
        project
            .json("check jackpot --against v1.0.0 --no-goldens")
            .exits(1)
            .findings(),
        ["mine rules@25 gold v1.0.0"]
    );

    undo(&project);
    project.edit(MAIN, "game.gold *= 2", "game.gold *= 3");
    let changed = ["mine rules@25 gold v1.0.0"];
    assert_eq!(project.json("gate").exits(1).findings(), changed);
    project
        .run("bless")
        .exits(1)
        .says("were released in v1.0.0; undo the change, or raise RULES");
    project
        .edit("golden/scenarios/jackpot.json", "30", "31")
        .run("bless")
        .exits(1)
        .says("were released in v1.0.0");
    project.edit("golden/scenarios/jackpot.json", "31", "30");
    force_bless(&project);
    project.run("check").exits(0);
    assert_eq!(project.json("gate").exits(1).findings(), changed);
    project
        .remove("golden/scenarios/jackpot.json")
        .remove("golden/snapshots/jackpot@rules-1.snap");
    assert_eq!(
        project
            .json("gate")
            .exits(1)
            .says("jackpot@rules-1.snap of v1.0.0 was removed")
            .findings(),
        changed
    );

    undo(&project);
    project.edit(
        MAIN,
        "game.depth += inputs",
        "if game.seed % 50 == 17 && game.tick == 9 { game.gold += 1 } game.depth += inputs",
    );
    project.run("check").exits(0);
    let status = project.git("status --porcelain");
    assert_eq!(
        project.json("gate").exits(1).findings(),
        ["mine rules@9 gold v1.0.0"]
    );
    assert_eq!(project.git("status --porcelain"), status);

    undo(&project);
    project.edit(MAIN, "game.depth += inputs", "if inputs.len() > 1 { return Err(driftless::Error::msg(\"too many\")) } game.depth += inputs");
    project
        .run("gate")
        .exits(1)
        .says("accepted on host@v1.0.0, rejected (too many) on host");
}

fn a_change_outside_the_source_fails_when_it_changes_play() {
    let project = released();
    let first = || project.json("gate").exits(1).findings().remove(0);
    project.write("assets/rate.txt", "4\n");
    force_bless(&project);
    assert_eq!(first(), "mine rules@10 gold v1.0.0");
    undo(&project);
    project.write(
        ".cargo/config.toml",
        "[build]\nrustflags = [\"--cfg\", \"turbo\"]",
    );
    force_bless(&project);
    assert_eq!(first(), "mine unknown@3 depth v1.0.0");
}

fn a_changed_toolchain_file_fails_when_it_changes_play() {
    let project = released();
    project.write("rust-toolchain.toml", "[toolchain]\nchannel = \"1.80.1\"");
    force_bless(&project);
    assert_eq!(
        project.json("gate").exits(1).findings()[0],
        "mine unknown@4 depth v1.0.0"
    );
}

fn a_raised_version_passes_and_its_old_recordings_still_replay() {
    let project = released();
    let fingerprint = |ran: Ran| ran.exits(0).json()["scenarios"][0]["fingerprint"].clone();
    let original = fingerprint(project.json("replay played"));
    let code = project.run("share jackpot").exits(0).stdout;
    let jackpot = fingerprint(project.json("replay jackpot"));
    project.edit(MAIN, "rules 1", "rules 2").edit(
        MAIN,
        "rate + game.seed % 7",
        "rate + game.seed % 2",
    );
    project
        .run("gate")
        .exits(3)
        .says("has no golden for rules 2");
    project.run("bless").exits(0);
    project
        .run("gate")
        .exits(0)
        .says("mine, from rules 1 in v1.0.0 to 2")
        .says("mine/jackpot changes from tick 10: gold")
        .says("unchanged: mine/mine");
    project.run("check").exits(0).says("mine/played is retired");

    assert_eq!(fingerprint(project.json("replay played")), original);
    assert_eq!(
        fingerprint(project.json(&format!("replay {code}"))),
        jackpot
    );
    assert_ne!(
        fingerprint(project.json("replay played --migrate")),
        original
    );
    project
        .run("replay played --migrate")
        .says("migration: recorded on rules 1, played on rules 2");
    project.commit().git("tag v2.0.0");
    let raised = project
        .run("gate")
        .exits(0)
        .says("from rules 1 in v1.0.0 to 2");
    assert!(!raised.stdout.contains("against v1.0.0"), "{raised:?}");
    project
        .run("replay played --rev v2.0.0")
        .exits(1)
        .says("that revision has rules 2");
    project.git("tag --delete v1.0.0");
    project
        .run("replay played")
        .exits(1)
        .says("which no release has");
    project
        .edit(MAIN, "rules 2", "rules 1")
        .run("gate")
        .exits(1)
        .says("went down, from 2 in v2.0.0 to 1");
}

fn what_a_release_promised_cannot_be_removed() {
    let project = released();
    project
        .remove("golden/scenarios/played.json")
        .run("gate")
        .exits(1)
        .says("the recording mine/played of v1.0.0 was removed");
    project
        .run("bless")
        .exits(0)
        .says("was released in v1.0.0; restore the scenario");
    undo(&project);
    let report = project
        .edit(MAIN, "\"mine\"", "\"quarry\"")
        .json("gate")
        .exits(1)
        .says("the simulation mine of v1.0.0 was removed")
        .json();
    assert_eq!(report["verdict"], "refused");
    project
        .run("fuzz --simulation quarry --against v1.0.0")
        .exits(3)
        .says("v1.0.0 has none of the simulations");
}

fn without_a_base_it_says_the_way_forward() {
    let project = project();
    project.git("init --quiet");
    project.git("commit --quiet --allow-empty --message start");
    project.run("bless").exits(0);
    project
        .commit()
        .run("gate")
        .exits(3)
        .says("there is no earlier release tag");
    project
        .run("gate --allow-unreleased")
        .exits(0)
        .says("no revision was compared");
    project.git("tag v0.1.0 HEAD~1");
    project
        .run("gate")
        .exits(3)
        .says("v0.1.0, is from before the harness was added");
    project.run("gate --base nonsense").exits(2);
    project.run("check --against=--output=x").exits(2);

    project
        .edit(MAIN, "let rate", "let rate rate")
        .commit()
        .git("tag v0.2.0");
    project.edit(MAIN, "let rate rate", "let rate").commit();
    project.run("gate").exits(3).says("cannot build v0.2.0");

    let clone = Project::empty();
    git(
        &clone.root,
        &format!(
            "clone --quiet --depth 1 --no-tags 'file://{}' .",
            project.root.display()
        ),
    );
    for command in ["gate --allow-unreleased", "gate --base v0.2.0"] {
        clone
            .run(command)
            .exits(3)
            .says("git fetch --unshallow --tags");
    }
}

fn submodules_and_a_workspace_in_a_subfolder_work() {
    let assets = Project::empty();
    assets.write("rate.txt", "3").git("init --quiet");
    assets.commit();
    let project = project();
    let top = project.root.parent().unwrap();
    fs::remove_dir_all(project.root.join("assets")).unwrap();
    git(top, "init --quiet");
    project.git(&format!(
        "submodule --quiet add '{}' assets",
        assets.root.display()
    ));
    project.release("v1.0.0").commit();
    Ran::of(&mut driftless(&project.root.join("golden/src"), "gate")).exits(0);
    project.write("assets/rate.txt", "5");
    assert_eq!(
        project.json("gate").exits(1).findings()[0],
        "mine rules@10 gold v1.0.0"
    );

    // Neither a higher tag without the harness nor a move may hide the release.
    let empty = git(
        top,
        "commit-tree -m old 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    );
    git(top, &format!("tag 2023.1 {empty}"));
    project
        .run("gate --allow-unreleased")
        .exits(1)
        .says("differs from v1.0.0");
    fs::remove_file(project.root.join("assets/.git")).unwrap();
    fs::rename(&project.root, top.join("moved")).unwrap();
    Ran::of(&mut driftless(
        &top.join("moved"),
        "gate --allow-unreleased",
    ))
    .exits(3)
    .says("v1.0.0 has the harness in my game/golden/");
}

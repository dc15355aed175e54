//! Which releases `gate` and `bless` keep faith with, and what they do when one cannot be rebuilt.

use crate::support::{Project, Ran, git};

tests![
    a_rules_number_is_held_against_every_branch_that_released_it,
    a_higher_tag_hides_no_release_and_a_maintenance_branch_gets_its_own_base,
    a_release_that_raised_its_rules_without_blessing_still_counts,
    tags_of_other_forms_are_releases_or_are_named,
    a_git_error_or_a_missing_tag_is_not_taken_for_no_releases,
    the_base_may_not_be_the_revision_under_test,
    a_file_that_git_does_not_hold_is_named_and_is_no_drift,
    a_base_that_no_longer_reproduces_its_goldens_could_not_check,
    a_platform_that_runs_elsewhere_needs_a_bundle,
    the_summary_claims_a_long_scenario_only_where_it_was_played,
    fixing_a_released_hang_is_no_difference_and_has_a_note,
    the_gate_passes_no_less_than_it_was_asked_to_compare,
];

const MAIN: &str = "golden/src/main.rs";
/// The scenario has seed 1, so only generated cases reach the bonus.
const GAME: &str = r#"
game! { Mine "mine" rules 1 { gold: u64 } |game, _| {
    game.gold += 1;
    if game.seed % 8 == 0 { game.gold += 100; }
} }
driftless::main!(Mine);"#;
const GATE: &str = "gate --mode repeated --no-diagnosis";
const BONUS: (&str, &str) = ("+= 100", "+= 999");

fn released(game: &str) -> Project {
    let project = Project::new(game);
    project.scenarios(&["mine"], 20).release("v1.0.0");
    project
}

fn raise(project: &Project, bonus: &str) {
    project
        .edit(MAIN, "rules 1", "rules 2")
        .edit(MAIN, BONUS.0, bonus);
}

fn a_rules_number_is_held_against_every_branch_that_released_it() {
    let project = released(GAME);
    project.commit().git("tag v1.1.0");
    raise(&project, "+= 2");
    project.run("bless").exits(0);
    project.commit().run(GATE).exits(0);

    project.git("checkout --quiet -b hotfix v1.0.0");
    raise(&project, "+= 5");
    project.release("v1.0.1").run(GATE).exits(0);
    project.git("checkout --quiet main");
    for base in ["", " --base v1.1.0"] {
        assert_eq!(
            project
                .json(&format!("gate --mode repeated{base}"))
                .exits(1)
                .findings(),
            ["mine rules@1 gold v1.0.1"]
        );
    }
}

fn a_higher_tag_hides_no_release_and_a_maintenance_branch_gets_its_own_base() {
    let project = released(GAME);
    project.git("branch maintenance");
    project.edit(MAIN, BONUS.0, BONUS.1).release("v9.0.0");
    project
        .commit()
        .run(GATE)
        .exits(1)
        .says("differs from v1.0.0");

    project.git("tag --delete v9.0.0");
    project.edit(MAIN, "rules 1", "rules 2").release("v2.0.0");
    project.git("checkout --quiet maintenance");
    let report = project.commit().json(GATE).exits(0).json();
    assert_eq!(report["revisions"], serde_json::json!(["v1.0.0"]));
}

fn a_release_that_raised_its_rules_without_blessing_still_counts() {
    let project = released(GAME);
    project.git("checkout --quiet -b hotfix");
    raise(&project, "+= 5");
    project.commit().git("tag v1.0.1");
    project.git("checkout --quiet main");
    raise(&project, "+= 2");
    project.run("bless").exits(0);
    project.run(GATE).exits(1).says("differs from v1.0.1");
}

fn tags_of_other_forms_are_releases_or_are_named() {
    let project = released(GAME);
    project.edit(MAIN, "+= 1;", "+= 2;");
    let mut old = "v1.0.0";
    for tag in ["game-v1.0.0", "v1.1.0b", "shipped"] {
        project.git(&format!("tag {tag} {old}"));
        project.git(&format!("tag --delete {old}"));
        old = tag;
        if tag != "shipped" {
            project
                .run("bless")
                .exits(1)
                .says(&format!("were released in {tag}"));
            project
                .run("gate --allow-unreleased")
                .exits(1)
                .says(&format!("differs from {tag}"));
        }
    }
    let named = "tags such as shipped are not taken for releases";
    project.run("bless").exits(0).says(named);
    project.run("gate --allow-unreleased").exits(3).says(named);
    let setting = "[package.metadata.driftless]\nrelease-tags = \"ship*\"\n[features]";
    project.edit("golden/Cargo.toml", "[features]", setting);
    project.run(GATE).exits(1).says("differs from shipped");
}

fn a_git_error_or_a_missing_tag_is_not_taken_for_no_releases() {
    let origin = released(GAME);
    origin.commit();
    let clone = Project::empty();
    git(
        &clone.root,
        &format!(
            "clone --quiet --no-tags 'file://{}' .",
            origin.root.display()
        ),
    );
    clone.edit(MAIN, "+= 1;", "+= 2;");
    let commands = ["gate --allow-unreleased", "bless"];
    for command in commands {
        clone
            .run(command)
            .exits(3)
            .says("lacks the release v1.0.0; run `git fetch --tags`");
    }
    clone.git("remote set-url origin nowhere");
    clone.run(commands[0]).exits(3).says("without its tags");

    origin.edit(MAIN, "+= 1;", "+= 2;");
    for command in [commands[0], commands[1], "record"] {
        // Git's own switch for a repository that another user owns, as in a container.
        let other_owner = [
            ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        Ran::of(origin.command(command).envs(other_owner))
            .exits(3)
            .says("dubious ownership");
    }
}

fn the_base_may_not_be_the_revision_under_test() {
    let project = released(GAME);
    project
        .edit(MAIN, BONUS.0, BONUS.1)
        .commit()
        .git("tag v1.0.1");
    let gate = || {
        project
            .run(&format!("{GATE} --base v1.0.1"))
            .says("is the revision under test")
    };
    gate().exits(1).says("differs from v1.0.0");
    project.git("tag --delete v1.0.0");
    project.write("report.xml", "");
    gate().exits(2);
}

fn a_file_that_git_does_not_hold_is_named_and_is_no_drift() {
    let reads = r#"+= std::fs::read_to_string("baked/bonus.txt").map_or(100, |text| text.parse().unwrap())"#;
    let project = Project::new(&GAME.replace(BONUS.0, reads));
    project
        .write(".gitignore", "baked\nlogs\n")
        .write("baked/bonus.txt", "150")
        .write("logs/a.log", "");
    project.scenarios(&["mine"], 20).release("v1.0.0").commit();
    project
        .run(GATE)
        .exits(3)
        .says("v1.0.0 cannot be rebuilt as it was released: it reads baked, which");
    project.edit(MAIN, "+= 1;", "+= 2;").run(GATE).exits(1);

    // Through a link, both revisions would read today's file.
    #[cfg(unix)]
    {
        project.git("checkout --quiet -- .");
        project.git("tag --delete v1.0.0");
        let outside = project.root.with_file_name("outside");
        std::fs::rename(project.root.join("baked"), &outside).unwrap();
        std::os::unix::fs::symlink(&outside, project.root.join("baked")).unwrap();
        project.write(".gitignore", "").release("v1.0.1").commit();
        project
            .write("baked/bonus.txt", "151")
            .run(GATE)
            .exits(3)
            .says("it reads baked");
    }
}

fn a_base_that_no_longer_reproduces_its_goldens_could_not_check() {
    let reads =
        r#"+= std::fs::read_to_string("rate.txt").map_or(1, |text| text.parse().unwrap());"#;
    let project = Project::new(&GAME.replace("+= 1;", reads));
    project
        .write(".gitignore", "rate.txt\n")
        .write("rate.txt", "3");
    // With all its self-checks, `bless` would name the file before the release.
    project.scenarios(&["mine"], 20).git("init --quiet");
    project.run("bless --mode repeated").exits(0);
    project.commit().git("tag v1.0.0");
    project
        .commit()
        .run(GATE)
        .exits(3)
        .says("mine/mine differs from its golden in v1.0.0")
        .says("git does not hold: rate.txt");

    project.git("checkout --quiet -b rebuilt v1.0.0");
    project.write(".gitignore", "").commit().git("branch next");
    project.git("checkout --quiet next");
    project
        .commit()
        .run(&format!("{GATE} --base rebuilt"))
        .exits(0)
        .says("--base stands in for v1.0.0");
}

fn a_platform_that_runs_elsewhere_needs_a_bundle() {
    let project = released(GAME);
    project.platforms(&["windows", "macos"]).commit();
    project
        .run(GATE)
        .exits(3)
        .says("cannot run on this system; pass what `cargo driftless record` wrote");
    project.run(&format!("{GATE} --platform host")).exits(0);
}

fn the_summary_claims_a_long_scenario_only_where_it_was_played() {
    let project = Project::new(GAME);
    project.scenario(
        "long",
        r#""simulation": "mine", "seed": 1, "ticks": 500, "long": true"#,
    );
    project
        .platforms(&["dev"])
        .scenarios(&["mine"], 20)
        .release("v1.0.0")
        .commit();
    // Nothing has changed, so only naming the cases gets a search.
    project
        .run(&format!("{GATE} --cases 1000"))
        .exits(0)
        .says("conforms: 1 scenario, 20 ticks and 1,0")
        .says("generated cases on host, dev\n  and 1 scenario, 500 ticks on host\n");
}

fn fixing_a_released_hang_is_no_difference_and_has_a_note() {
    let hang = "while game.seed % 64 == 3 { std::thread::park() }";
    let project = released(&GAME.replace("game.gold += 1;", &format!("game.gold += 1; {hang}")));
    project.edit(MAIN, hang, "").commit();
    let gate = format!("{GATE} --timeout 3 --seed 1");
    // No compared case can run the loop that was removed, so that is left to accept.
    let ran = project.json(&format!("{gate} --accept-unreached")).exits(0);
    let report = ran.says("v1.0.0 hangs on ").json();
    let count = |key: &str| report["generated"][0][key].as_u64().unwrap();
    assert!(count("cases") - count("rejected") >= 1000);
    project.edit(MAIN, BONUS.0, BONUS.1).run(&gate).exits(1);
}

fn the_gate_passes_no_less_than_it_was_asked_to_compare() {
    let save = "impl driftless::Save for Mine {
        fn save(&self) -> driftless::Result<Vec<u8>> { Ok([self.seed, self.tick, self.gold].map(u64::to_le_bytes).concat()) }
        fn restore(save: &[u8]) -> driftless::Result<Self> {
            let [seed, tick, gold] = [0, 8, 16].map(|at| u64::from_le_bytes(save[at..at + 8].try_into().unwrap()));
            Ok(Self { seed, tick, gold, hidden: 0 })
        }
    }";
    let project = released(&format!("{GAME}\n{save}"));
    project
        .commit()
        .run(&format!("{GATE} --cases 1000000000 --time 2s"))
        .exits(3)
        .says("and 1000000000 must be");
    project
        .edit(MAIN, save, "")
        .run(&format!("{GATE} --time 1s"))
        .exits(1)
        .says("mine no longer has `Save`, so the saves from v1.0.0 cannot be checked");
}

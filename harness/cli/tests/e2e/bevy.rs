//! `driftless-bevy`, on the example and on faults planted in it.

use crate::support::{Project, Ran, as_user, copy, repository};

tests![the_example_conforms_and_each_planted_fault_is_named needs "web"];

/// Each fault's one finding, and what that says.
const FAULTS: [(&str, &[&str]); 11] = [
    (
        "ambiguous ordering@1 Pot varied",
        &[
            "`golden::double` runs before `golden::add_one`",
            "(add_one, double).chain()",
        ],
    ),
    (
        "component hidden-state@1 Player(0).Score rollback",
        &[
            "`golden::pay_combo<5>`",
            "the component `Combo` is not rolled back, and `golden::count_combo`",
        ],
    ),
    (
        "events hidden-state@2 Pot rollback",
        &[
            "`golden::pay_bonus`",
            "`Messages<Bonus>` is not rolled back",
        ],
    ),
    (
        "index hidden-state@1 Pot varied",
        &["`golden::number_players<false>`", "unrelated entities"],
    ),
    (
        "late hidden-state@124 Player(0).Score rollback",
        &[
            "`golden::pay_combo<400>`",
            "the component `Combo` is not rolled back",
        ],
    ),
    (
        "local hidden-state@1 Pot rollback",
        &["`golden::count_locally`", "`Local`"],
    ),
    (
        "marker presentation@1 Player(0).Score varied",
        &["`golden::pay_first<false>`", "the local player is 1"],
    ),
    (
        "query ordering@2 Pot varied",
        &[
            "`golden::mix_bullets<false>`",
            "queries meet the entities in another order",
        ],
    ),
    (
        "resource hidden-state@1 Pot rollback",
        &[
            "`golden::pay_wind`",
            "the resource `Wind` is not rolled back",
        ],
    ),
    (
        "status presentation@1 Pot varied",
        &["`golden::pay_confirmed<false>`", "`InputStatus::Predicted`"],
    ),
    ("update presentation@0 Dice presented", &["`golden::shake`"]),
];

/// One test, so that Bevy is compiled once.
fn the_example_conforms_and_each_planted_fault_is_named() {
    let (project, example) = (Project::empty(), repository().join("harness/examples/bevy"));
    for folder in ["skirmish", "golden"] {
        copy(&example.join(folder), &project.root.join(folder));
    }
    std::fs::copy(example.join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
    let harness = format!("{}/", repository().join("harness").display()).replace('\\', "/");
    let workspace = "[workspace]\nresolver = '3'\nmembers = ['skirmish', 'golden']\n[profile.release]\nopt-level = 0\n";
    project.write("Cargo.toml", workspace).write(
        "golden/Cargo.toml",
        &project
            .read("golden/Cargo.toml")
            .replace("../../../", &harness),
    );
    assert!(project.read("golden/src/main.rs").lines().count() <= 20);
    assert_eq!(
        project.json("check").exits(0).json()["gaps"].to_string(),
        "[]"
    );
    project
        .platforms(&["web"])
        .run("platforms install")
        .exits(0);
    project
        .run("check --mode repeated")
        .exits(0)
        .says("on host, web");
    let clash = project.read("golden/scenarios/clash.json");

    init_writes_an_adapter_that_conforms(&project);
    project
        .remove("golden/scenarios/first.json")
        .write("golden/src/main.rs", include_str!("fixtures/bevy.rs"));
    for (folder, is_fixed) in [("faults", false), ("twins", true)] {
        for name in FAULTS.map(|it| it.0.split(' ').next().unwrap()) {
            let ticks = format!(
                "\"setup\": {is_fixed}, \"ticks\": {}",
                if name == "late" { 420 } else { 90 }
            );
            let scenario = clash
                .replace("skirmish", name)
                .replace("\"ticks\": 120", &ticks);
            project.write(&format!("golden/scenarios/{folder}/{name}.json"), &scenario);
        }
        project.scenario(
            &format!("{folder}/orchard"),
            &format!(r#""simulation": "orchard", "seed": 1, "setup": {is_fixed}, "ticks": 60"#),
        );
    }
    assert_eq!(
        project.json("check twins --no-goldens").exits(0).json()["gaps"].to_string(),
        "[]"
    );

    let ran = project.json("check faults --no-goldens").exits(1).says(
        "`golden::blow` changes `Wind`, which the state does not show; call `app.show::<Wind>()`", ).says("`Level` is rolled back, but the state does not show it");
    let (findings, report) = (ran.findings(), ran.json());
    assert_eq!(findings.len(), FAULTS.len(), "{findings:#?}");
    for (summary, sentences) in FAULTS {
        let index = findings
            .iter()
            .position(|it| it == summary)
            .unwrap_or_else(|| panic!("no {summary} in {findings:#?}"));
        let finding = &report["findings"][index];
        assert!(
            sentences.iter().all(|it| finding.to_string().contains(it)),
            "{finding:#}"
        );
        assert_eq!(finding["site"]["file"], "golden/src/main.rs", "{finding:#}");
    }

    // Under the CLI, what the game writes would be thrown away.
    let ran = project.run("replay twins/query --platform host").exits(0);
    let binary = ran.stderr.lines().find_map(|it| it.split_once("binary: "));
    let mut live = as_user(binary.unwrap().1, &project.root, "");
    Ran::of(live.env("LIVE_SESSION", "live.session")).exits(0);
    project
        .run("check live.session --platform host")
        .exits(0)
        .says("84 ticks on host")
        .says("players: live.session");
}

fn init_writes_an_adapter_that_conforms(project: &Project) {
    std::fs::remove_dir_all(project.root.join("golden")).unwrap();
    // A game that was never built for the browser.
    let manifest = project.read("skirmish/Cargo.toml");
    project.write(
        "skirmish/Cargo.toml",
        manifest.split("[target").next().unwrap(),
    );
    project
        .edit("Cargo.toml", ", 'golden'", "")
        .run("init")
        .exits(0);
    assert!(project.read("golden/src/main.rs").contains("GgrsGame"));
    project
        .run("check --platform web --mode repeated")
        .exits(0)
        .says("on host, web");
    std::fs::remove_dir_all(project.root.join("platforms")).unwrap();
    project.run("check").exits(0).says("rollback");
    let without_ggrs =
        include_str!("../../../languages/templates/init/bevy.rs").replace("@NAME@", "skirmish");
    project
        .write("golden/src/main.rs", &without_ggrs)
        .run("check")
        .exits(0)
        .says("varied");
    project.edit("golden/Cargo.toml", "2021", "2024");
}

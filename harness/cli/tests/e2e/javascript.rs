//! JavaScript games, in real runtimes.

use crate::support::Project;

tests![
    a_new_project_goes_from_init_to_a_golden needs "node",
    sound_games_conform_in_every_runtime needs "chromium" "firefox" "bun" "node-22" "node-24",
];

pub(crate) fn project(adapter: &str) -> Project {
    let project = Project::empty();
    project
        .write(
            "package.json",
            r#"{ "name": "@studio/game", "type": "module" }"#,
        )
        .write(".gitignore", "node_modules\n")
        .write("golden/main.ts", adapter);
    project
}

fn a_new_project_goes_from_init_to_a_golden() {
    let project = Project::empty();
    project.write("package.json", r#"{ "name": "@studio/game" }"#);
    project.run("check").exits(2).says("has no golden/main.ts");
    project.run("init").exits(0);
    project
        .run("check --platform host")
        .exits(0)
        .says("has no golden");
    project.run("bless --platform host").exits(0);
    project
        .run("check --platform host")
        .exits(0)
        .says("conforms: 1 scenario");
    project.edit("golden/main.ts", "? 1 : -1", "? 2 : -1");
    project
        .run("check --platform host")
        .exits(1)
        .says("raise `rules`");
    project.edit("golden/main.ts", "step(game", "step(game game");
    project
        .run("check --platform host")
        .exits(3)
        .says("golden/main.ts:16");
}

fn sound_games_conform_in_every_runtime() {
    let project = project(include_str!("fixtures/javascript/sound.ts"));
    project
        .run("platforms add chromium firefox bun node-22 node-24")
        .exits(0);
    project.scenarios(&["linked", "frozen"], 20).scenario(
        "shop",
        r#""simulation": "shop", "seed": 1, "ticks": 20, "setup": { "gold": 5 },
           "inputs": [{ "tick": 2, "until": 6, "input": "buy" }, { "tick": 9, "input": "sell" }]"#,
    );
    let checked = project.run("check").exits(0).says("conforms: 3 scenarios");
    for platform in ["chromium", "firefox", "bun", "node-22", "node-24"] {
        assert!(checked.stdout.contains(platform), "{checked:?}");
    }
}

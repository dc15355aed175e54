//! `bisect`.

use crate::support::Project;

tests![it_follows_a_merge_and_skips_what_does_not_build];

const MAIN: &str = "golden/src/main.rs";

fn it_follows_a_merge_and_skips_what_does_not_build() {
    let project = Project::new(
        r#"game!(Mint "mint" rules 1 { gold: u64 } |game, _| { game.gold += 2 }); driftless::main!(Mint);"#,
    );
    project
        .platforms(&["host"])
        .scenarios(&["mint"], 5)
        .release("v1.0.0");
    project
        .run("bisect mint")
        .exits(2)
        .says("HEAD reproduces the golden");

    let head = || project.git("rev-parse HEAD").trim().to_owned();
    project.git("switch --quiet --create side");
    project.edit(MAIN, "+= 2", "+= two").commit();
    let unbuildable = head();
    project.edit(MAIN, "+= two", "+= 2").commit();
    project.edit(MAIN, "+= 2", "+= 3").commit();
    let culprit = head();
    project.git("switch --quiet main");
    project.write("notes.txt", "one").commit();
    project.git("merge --quiet --no-edit side");
    project.write("notes.txt", "not committed");
    let before = (head(), project.git("status --porcelain"));

    let ran = project.run("bisect mint").exits(0);
    assert!(
        ran.stdout.starts_with(&format!("{culprit} change\n")),
        "{ran:?}"
    );
    ran.says(&format!(
        "skipped {}: it does not build",
        &unbuildable[..10]
    ));
    assert_eq!((head(), project.git("status --porcelain")), before);
    project
        .run("bisect mint --good side")
        .exits(2)
        .says("side does not reproduce the golden");
}

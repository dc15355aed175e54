//! "Conforms" claims only what was compared, in every command.

use crate::check::COUNTER;
use crate::support::{Project, Ran};

tests![
    generated_cases_count_only_if_a_second_run_played_them,
    a_state_that_holds_no_value_could_not_check,
    a_mode_that_was_asked_for_runs_or_is_an_error,
    shrink_compares_with_the_golden,
    commands_that_compare_nothing_do_not_say_conforms,
    output_that_cannot_be_written_could_not_check,
    the_log_shows_each_run_and_each_comparison,
];

const MAIN: &str = "golden/src/main.rs";

fn blessed(game: &str) -> Project {
    let project = Project::new(game);
    project.scenarios(&["counter"], 9).run("bless").exits(0);
    project
}

fn generated_cases_count_only_if_a_second_run_played_them() {
    let project = blessed(COUNTER);
    project
        .run("generate --cases 40 --seed 1 --out cases.txt")
        .exits(0);
    let record = "record --mode repeated --generated cases.txt";
    project.run(record).exits(0);
    project
        .run("compare driftless.bundle")
        .exits(0)
        .says("conforms: 1 scenario, 9 ticks on host\n")
        .says("were not compared, since only one platform has them");

    let varies = "if game.seed % 8 == 0 { game.sum += u64::from(std::process::id()) } game.sum +=";
    project
        .edit(MAIN, "game.sum +=", varies)
        .run(record)
        .exits(1);
    project
        .run("compare driftless.bundle")
        .exits(1)
        .says("differs on host (repeated)");

    project
        .platforms(&["dev"])
        .edit(
            "golden/scenarios/counter.json",
            r#""seed": 1"#,
            r#""seed": 7777777"#,
        )
        .edit(MAIN, "inputs.contains(&13)", "game.seed != 7777777");
    project.run(&format!("{record} --shard 1/1")).exits(0);
    project
        .run("compare driftless.bundle")
        .exits(3)
        .says("rejected 40 of 40 generated cases");
}

fn a_state_that_holds_no_value_could_not_check() {
    let project = Project::new(COUNTER);
    let prelude = "golden/src/prelude.rs";
    let original = project.scenarios(&["counter"], 9).read(prelude);
    let (before, after) = original
        .split_once("fn state(&self) -> impl serde::Serialize {")
        .unwrap();
    let with_state = |state: &str| {
        project.write(
            prelude,
            &format!(
                "{before}fn state(&self) -> impl serde::Serialize {{{}",
                after.replacen("self", state, 1)
            ),
        )
    };
    for empty in ["()", "((), std::marker::PhantomData::<u8>)"] {
        for command in ["check", "bless", "fuzz --cases 10"] {
            with_state(empty)
                .run(command)
                .exits(3)
                .says("the state of counter holds no value");
        }
    }
    with_state("Vec::<u8>::new()")
        .run("check")
        .exits(0)
        .says("stopped changing");
}

fn a_mode_that_was_asked_for_runs_or_is_an_error() {
    let project = blessed(COUNTER);
    for command in [
        "check",
        "bless",
        "fuzz --cases 10",
        "record",
        "shrink counter",
        "replay counter",
    ] {
        project
            .run(&format!("{command} --mode rollback"))
            .exits(3)
            .says("--mode rollback cannot run, since counter does not implement `Rollback`");
    }
    #[cfg(target_os = "linux")]
    project
        .run("check --mode maths")
        .exits(0)
        .says("self-checks: repeated, maths");
    project.run("record --mode repeated").exits(0);
    project
        .run("compare driftless.bundle --mode heap")
        .exits(3)
        .says("no bundle was recorded with --mode heap");
}

fn shrink_compares_with_the_golden() {
    let project = blessed(COUNTER);
    project
        .run("shrink counter")
        .exits(0)
        .says("nothing to shrink");
    project
        .edit(MAIN, "game.sum +=", "game.sum += 1 +")
        .run("shrink counter")
        .exits(1)
        .says("differs from its golden");
}

fn commands_that_compare_nothing_do_not_say_conforms() {
    let project = blessed(COUNTER);
    for command in [
        "share counter",
        "generate --out cases.txt",
        "platforms",
        "platforms matrix",
    ] {
        assert_eq!(
            project.json(command).exits(0).json()["verdict"],
            "done",
            "{command}"
        );
    }
    let new = Project::empty();
    assert_eq!(
        new.package(".", "game", "lib.rs", "")
            .json("init")
            .exits(0)
            .json()["verdict"],
        "done"
    );
}

fn output_that_cannot_be_written_could_not_check() {
    let project = blessed(COUNTER);
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    Ran::of(project.command("check --format json").stdout(full))
        .exits(3)
        .says("cannot write to standard output");
}

fn the_log_shows_each_run_and_each_comparison() {
    let project = blessed(COUNTER);
    project.platforms(&["dev"]).edit(
        MAIN,
        "game.sum +=",
        "game.sum += u64::from(cfg!(debug_assertions)) +",
    );
    project
        .run("check --mode repeated --log debug.log")
        .exits(1);
    let log = project.read("debug.log");
    for line in [
        "playing run=dev",
        "other=dev conclusion=Diverged { tick: 1 }",
        "other=the golden conclusion=Same",
    ] {
        assert!(log.contains(line), "no `{line}` in:\n{log}");
    }
}

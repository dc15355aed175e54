//! `record` and `compare`. Whole workflows are in their own tests.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use crate::support::Project;

tests![
    bundles_give_the_findings_of_check,
    bundles_that_are_damaged_foreign_or_too_few_do_not_conform,
    a_long_run_is_compared_by_its_checkpoints,
    what_one_recording_saw_is_not_lost needs "sh",
];

const GAME: &str = r#"
game! { Race "race" rules 1 { speed: f64 } |game, _| {
    game.speed = game.tick as f64 / 3.0;
    if cfg!(debug_assertions) && game.hidden > 0 && game.tick == game.hidden { game.speed = game.speed.next_up(); }
    assert!(!cfg!(debug_assertions) || game.seed != 666 || game.tick < 17);
} }
driftless::main!(Race);"#;

fn project() -> Project {
    let project = Project::new(GAME);
    project
        .platforms(&["dev"])
        .scenarios(&["race"], 50)
        .scenario("other", r#""simulation": "race", "seed": 2, "ticks": 9"#);
    project
}

fn bundles_give_the_findings_of_check() {
    let project = project();
    project.scenario(
        "drifts",
        r#""simulation": "race", "seed": 1, "setup": 33, "ticks": 50"#,
    );
    project.scenario(
        "crashes",
        r#""simulation": "race", "seed": 666, "ticks": 50"#,
    );
    project
        .run("record --platform host --out bundles/host.bundle")
        .exits(0);
    project
        .run("record --platform dev --out bundles/dev.bundle")
        .exits(1);
    let (compared, checked) = (
        project.json("compare bundles").exits(1),
        project.json("check").exits(1),
    );
    assert_eq!(
        compared.findings(),
        ["race crash@17 - dev", "race float@33 speed dev"]
    );
    assert_eq!(
        project.json("compare bundles --platform dev").findings(),
        compared.findings()
    );
    // Only a run that can be played again has a trail, and the help that follows from one.
    let [compared, checked] = [compared, checked].map(|ran| {
        let mut report = ran.json();
        let drift = report["findings"][1].as_object_mut().unwrap();
        drift.retain(|key, _| !["trail", "site", "help"].contains(&key.as_str()));
        drift["evidence"]
            .as_array_mut()
            .unwrap()
            .retain(|it| !it.as_str().unwrap().contains("no line"));
        report
    });
    for key in ["findings", "scenarios"] {
        assert_eq!(compared[key], checked[key]);
    }
}

fn bundles_that_are_damaged_foreign_or_too_few_do_not_conform() {
    let project = project();
    // The search would find the planted faults.
    let sound = project
        .read("golden/src/main.rs")
        .replace("cfg!(debug_assertions)", "false");
    project
        .write("golden/src/main.rs", &sound)
        .release("v1.0.0")
        .commit()
        .run("generate --cases 20 --seed 1 --out generated.txt")
        .exits(0);
    for (name, options) in [
        ("host", "host"),
        ("dev-1", "dev --shard 1/2"),
        ("dev-2", "dev --shard 2/2"),
    ] {
        project
            .run(&format!(
                "record --generated generated.txt --out {name}.bundle --platform {options}"
            ))
            .exits(0);
    }
    let all = "host.bundle dev-1.bundle dev-2.bundle";
    project
        .run(&format!("compare {all}"))
        .exits(0)
        .says("2 scenarios, 59 ticks and 20 generated cases on host, dev");
    project
        .run(&format!("gate --platform host --bundle {all}"))
        .exits(0)
        .says("on host, dev");
    project
        .run("compare host.bundle dev-1.bundle")
        .exits(3)
        .says("is a shard missing?");
    project
        .run("gate --platform host --bundle dev-1.bundle")
        .exits(3)
        .says("is a shard missing?");
    project
        .run("compare host.bundle")
        .exits(3)
        .says("no bundle has dev");

    let whole = fs::read(project.root.join("host.bundle")).unwrap();
    let mut flipped = whole.clone();
    flipped[30] ^= 1;
    for bytes in [
        &whole[..whole.len() - 1],
        &whole[..20],
        &flipped,
        b"PK\x03\x04 a zip file, as GitHub serves",
    ] {
        fs::write(project.root.join("bad.bundle"), bytes).unwrap();
        project
            .run(&format!("compare {all} bad.bundle"))
            .exits(2)
            .says("bad.bundle: ");
    }
    project
        .run("record --platform dev --out plain.bundle")
        .exits(0);
    project
        .run("compare host.bundle plain.bundle")
        .exits(2)
        .says("plain.bundle: the bundle has other");
    project
        .write("assets/map.txt", "new")
        .run(&format!("compare {all}"))
        .exits(2)
        .says("other sources, assets or scenarios")
        .says("assets/map.txt differs");
}

fn a_long_run_is_compared_by_its_checkpoints() {
    let project = project();
    project.scenario(
        "long",
        r#""simulation": "race", "seed": 1, "setup": 300000, "ticks": 2080000, "long": true"#,
    );
    project.scenario(
        "late",
        r#""simulation": "race", "seed": 1, "setup": 100500, "ticks": 101000"#,
    );
    project.run("record --long --mode repeated").exits(0);
    project
        .run("compare driftless.bundle")
        .exits(1)
        .says("race/long differs on dev in ticks 260001 to 390000")
        .says("keeps only checkpoints")
        .says("race/late differs on dev at tick 100500")
        .says("there are no fields");
}

fn what_one_recording_saw_is_not_lost() {
    let project = Project::new(
        r#"game! { Moody "moody" rules 1 { mood: String } |game, _| {
            game.mood = std::fs::read_to_string("mood.txt")?;
            // What the engine writes never reaches the tree, so it asks the test to.
            let shell = |line: &str| {
                let mut test = std::net::TcpStream::connect(std::fs::read_to_string("../test")?)?;
                std::io::Write::write_all(&mut test, format!("{line}\n").as_bytes())?;
                std::io::read_to_string(test)
            };
            if game.mood == "restless" { shell("touch golden/notes.rs")?; }
            // Twice, since a crash is played again for its tick.
            if game.mood.len() < 2 { shell("printf ! >> mood.txt")?; panic!("now and then"); }
        } }
        driftless::main!(Moody);"#,
    );
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.write("../test", &listener.local_addr().unwrap().to_string());
    let root = project.root.clone();
    std::thread::spawn(move || {
        for engine in listener.incoming().flatten() {
            let line = BufReader::new(&engine).lines().next().unwrap().unwrap();
            Command::new("sh")
                .args(["-c", &line])
                .current_dir(&root)
                .status()
                .unwrap();
        }
    });
    project.scenarios(&["moody"], 3);
    let record = |mood: &str| {
        project
            .write("mood.txt", mood)
            .run(&format!("record --mode repeated --out x{mood}.bundle"))
    };
    record("").exits(1);
    project
        .run("compare x.bundle")
        .exits(1)
        .says("now and then");
    record("calm").exits(0);
    record("cross").exits(0);
    project
        .run("compare xcalm.bundle xcross.bundle")
        .exits(2)
        .says("xcross.bundle: an earlier bundle has another run");
    record("restless")
        .exits(3)
        .says("changed while it was being recorded");
}

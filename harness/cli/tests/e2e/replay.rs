//! `replay` and `share`. Old rules are in the tests of `gate`.

use crate::check::COUNTER;
use crate::support::{Project, Ran};

tests![
    it_shows_a_state_follows_fields_and_takes_a_code,
    it_passes_prints_on_and_shows_bytes_in_rows,
    the_debugger_stops_before_the_tick needs "gdb",
];

const TALKER: &str = r#"
game!(Talker "talker" rules 1 { bytes: Vec<u8> } |game, _| {
    game.bytes.push(game.tick as u8);
    println!("out {}", game.tick);
    eprintln!("err \x1b[2J{}", game.tick);
});
driftless::main!(Talker);
"#;

fn it_passes_prints_on_and_shows_bytes_in_rows() {
    let project = Project::new(TALKER);
    project.scenarios(&["talker"], 5);
    let ran = project
        .run("replay talker --tick 3")
        .exits(0)
        .says("1, 2, 3\n");
    let said = |start| Vec::from_iter(ran.stderr.lines().filter(|line| line.starts_with(start)));
    assert_eq!(said("out"), ["out 1", "out 2", "out 3"]);
    assert_eq!(said("err")[2], "err \\u{1b}[2J3");
}

fn the_debugger_stops_before_the_tick() {
    let project = Project::new(TALKER);
    project.scenarios(&["talker"], 5);
    let command = project
        .run("replay talker --tick 3 --debugger gdb")
        .exits(0)
        .stdout;
    let batch = command.replace("gdb -ex", "gdb -nx -batch -ex");
    let ran = Ran::of(std::process::Command::new("sh").args(["-c", &batch]));
    assert!(
        ran.stderr.contains("[2J2") && !ran.stderr.contains("[2J3"),
        "{ran:?}"
    );
    ran.says("Breakpoint 1, ");
}

fn it_shows_a_state_follows_fields_and_takes_a_code() {
    let project = Project::new(COUNTER);
    let inputs = r#"[{ "tick": 2, "until": 3, "input": 10 }, { "tick": 5, "input": 1 }]"#;
    project.scenario(
        "held",
        &format!(r#""simulation": "counter", "seed": 0, "ticks": 6, "inputs": {inputs}"#),
    );
    let whole = project.json("replay held").exits(0).json();
    assert_eq!(
        whole["replay"]["state"],
        serde_json::json!({ "tick": 6, "sum": 21 })
    );
    assert_eq!(
        project.json("replay held --tick 2").json()["replay"]["state"]["sum"],
        10
    );
    project
        .run("replay held --follow sum")
        .exits(0)
        .says("tick 0: sum = 0\ntick 2: sum = 10\ntick 3: sum = 20\ntick 5: sum = 21\n");
    project
        .run("replay held --follow some")
        .exits(2)
        .says("no state has a field `some`");
    project.run("replay held --tick 7").exits(2);

    let code = project.run("share held").exits(0).stdout;
    for command in ["replay", "check"] {
        let report = project.json(&format!("{command} {code}")).exits(0).json();
        assert_eq!(
            report["scenarios"][0]["fingerprint"],
            whole["scenarios"][0]["fingerprint"]
        );
    }
    project
        .run(&format!("replay {}", &code[..40]))
        .exits(2)
        .says("cut short or mistyped");
}

//! Real players' processes, on different platforms.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::sessions::{DUEL, duel};
use crate::support::{Project, Ran, as_user, repository};

tests![
    a_desync_of_two_ggrs_players_is_traced_to_its_line needs "i686",
    a_dungeon_log_from_another_platform_is_validated needs "i686",
];

/// With arguments it is another program. The CLI builds it, since i686 may have no prebuilt std.
const MAIN: &str = r#"include!("prelude.rs");
include!("duel.rs");
mod program;
mod adapter {
    driftless::main!(super::Duel);
    pub fn run() -> std::process::ExitCode { main() }
}
fn main() -> std::process::ExitCode {
    if std::env::args().len() > 1 {
        return std::process::Termination::report(program::main());
    }
    eprintln!("binary: {}", std::env::args().next().unwrap());
    adapter::run()
}"#;

/// A project for `duel` that has built this program for the host and for i686.
fn with_program(source: &str, dependencies: &str) -> Project {
    let project = duel();
    project
        .platforms(&["host", "i686"])
        .scenarios(&["duel"], 1)
        .edit(
            "golden/Cargo.toml",
            "[dependencies]",
            &format!("[dependencies]\n{dependencies}"),
        )
        .write("golden/src/main.rs", MAIN)
        .write(
            "golden/src/program.rs",
            &source.replace("fn main", "pub fn main"),
        );
    for platform in ["host", "i686"] {
        let ran = project.run(&format!("replay duel --platform {platform}"));
        let said = ran.exits(0).says("binary: ").stderr;
        let binary = said.lines().find_map(|it| it.split_once("binary: "));
        std::fs::copy(binary.unwrap().1, project.root.join(platform)).unwrap();
    }
    project
}

/// It is killed after two minutes, so that a player who waits for one that has died fails the test.
fn program(project: &Project, is_narrow: bool, arguments: &str) -> Command {
    let program = match is_narrow {
        true => "qemu-i386 -L /usr/i686-linux-gnu -E LD_LIBRARY_PATH=/usr/i686-linux-gnu/lib i686",
        false => "./host",
    };
    let line = format!("--foreground --signal=KILL 120 {program} {arguments}");
    as_user("timeout", &project.root, &line)
}

/// Writes `ada.session` on the host and `bob.session` on i686. Bob's netcode loses an input at `lost_tick`.
fn play(project: &Project, setup: u32, lost_tick: u64) {
    let mut players = [("ada", 0, 0), ("bob", 1, lost_tick)].map(|(name, seat, lost_tick)| {
        let arguments = format!("{name}.session {seat} {setup} {lost_tick}");
        let mut command = program(project, seat == 1, &arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        (lines.next().unwrap(), child, lines)
    });
    for seat in 0..2 {
        writeln!(
            players[seat].1.stdin.as_ref().unwrap(),
            "{}",
            players[1 - seat].0
        )
        .unwrap();
    }
    let rollbacks = players
        .iter_mut()
        .map(|it| it.2.next().expect("a player has died or run out of time"))
        .map(|line| line.parse::<u32>().unwrap());
    assert!(rollbacks.sum::<u32>() > 0);
    for (_, child, _) in &mut players {
        assert!(child.wait().unwrap().success());
    }
}

fn a_desync_of_two_ggrs_players_is_traced_to_its_line() {
    let project = with_program(
        include_str!("fixtures/player.rs"),
        "ggrs = '0.13'\nbincode = '1'",
    );
    let desync = || project.json("desync ada.session bob.session");

    play(&project, 0, 0);
    assert_eq!(desync().exits(0).json()["verdict"], "conforms");

    play(&project, 0, 60);
    let ran = desync().exits(1).says("bob.session has lost");
    assert_eq!(ran.findings(), ["duel inputs@60 inputs session"]);

    play(&project, 1, 0);
    let ran = desync()
        .exits(1)
        .says("bob.session left the replay")
        .says("i686 reproduces it");
    assert_eq!(ran.findings(), ["duel portability@100 luck i686,session"]);
    let line = DUEL
        .lines()
        .position(|line| line.ends_with("// the fault"))
        .unwrap()
        + 1;
    assert_eq!(ran.json()["findings"][0]["site"]["line"], line);
}

fn a_dungeon_log_from_another_platform_is_validated() {
    let dungeon = repository().join("engine/dungeon");
    let project = with_program(
        &std::fs::read_to_string(dungeon.join("examples/validate.rs")).unwrap(),
        &format!(
            "dungeon.path = {}",
            serde_json::Value::from(dungeon.to_str())
        ),
    );
    let example = |is_narrow, arguments| Ran::of(&mut program(&project, is_narrow, arguments));
    let client = example(true, "play ada.log ada").exits(0);
    let server = example(false, "check ada.log ada 3600").exits(0);
    assert!(server.stdout.contains("gold") && client.stdout.ends_with(&server.stdout));
    example(false, "check ada.log bob 3600")
        .exits(2)
        .says("seed");
    example(false, "check ada.log ada 3000")
        .exits(2)
        .says("claims 3600000 ms");
}

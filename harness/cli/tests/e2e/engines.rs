//! Engines with habits that are no fault, and engines that the harness must still catch or stop.

use std::io::{BufRead, BufReader, read_to_string};
use std::net::TcpListener;

use crate::compatibility;
use crate::support::{Project, Running};

tests![
    an_engine_may_hold_the_lock_on_standard_output,
    an_engine_may_read_standard_input,
    an_engine_may_read_standard_input_on_wasm needs "wasm",
    a_start_may_load_for_longer_than_the_timeout_but_not_for_ever,
    rollback_feeds_only_what_netcode_would,
    rollback_tries_the_only_input_of_a_long_scenario,
    rollback_finds_a_button_that_is_not_rewound_from_one_tap,
    a_hung_engine_dies_when_the_cli_is_killed needs "mkfifo" "sh" "tar",
    a_draw_gets_its_line_on_i686 needs "i686",
    a_draw_gets_its_line_on_arm64 needs "arm64",
];

fn an_engine_may_hold_the_lock_on_standard_output() {
    Project::new(
        r#"game! { Logs "logs" rules 1 {} |game, _| { if game.tick == 1 {
            let (locked, wait) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                let mut log = std::io::stdout().lock();
                locked.send(()).unwrap();
                for _ in 0..10_000 { std::io::Write::write_all(&mut log, b"a line\n").unwrap(); }
                loop { std::thread::park(); }
            });
            wait.recv()?;
        } } }
        driftless::main!(Logs);"#,
    )
    .scenarios(&["logs"], 50_000)
    .run("check --mode repeated --timeout 5")
    .exits(0);
}

/// Its cases share a process, so it could swallow the requests for the later ones.
fn console() -> Project {
    let project = Project::new(
        r#"game! { Console "console" rules 1 {} |game, _| {
            assert_eq!(std::io::stdin().read_line(&mut String::new())?, 0);
        } }
        driftless::main!(Console);"#,
    );
    project.scenario(
        "console",
        r#""simulation": "console", "ticks": 2, "sweep": { "seed": { "from": 0, "count": 2000 } }"#,
    );
    project
}

fn an_engine_may_read_standard_input() {
    console().run("check --mode repeated --timeout 5").exits(0);
}

fn an_engine_may_read_standard_input_on_wasm() {
    console()
        .platforms(&["wasm"])
        .run("check --mode repeated --timeout 5")
        .exits(0)
        .says("on host, wasm");
}

fn a_start_may_load_for_longer_than_the_timeout_but_not_for_ever() {
    let project = Project::new(
        r#"struct Loads;
        impl driftless::Simulation for Loads {
            const NAME: &'static str = "loads";
            const RULES: u32 = 1;
            type Setup = ();
            type Input = ();
            fn start(seconds: u64, _: ()) -> driftless::Result<Self> {
                std::thread::sleep(std::time::Duration::from_secs(seconds));
                Ok(Self)
            }
            fn step(&mut self, _: &[()]) -> driftless::Result<()> { Ok(()) }
            fn state(&self) -> impl serde::Serialize { 1 }
        }
        driftless::main!(Loads);"#,
    );
    let check = |seconds: u64| {
        let keys = format!(r#""simulation": "loads", "seed": {seconds}, "ticks": 5"#);
        project
            .scenario("loads", &keys)
            .json("check --mode repeated --timeout 1")
    };
    check(2).exits(0);
    let hung = check(1000).exits(1).says("it did not start within 10 s");
    assert_eq!(hung.findings(), ["loads timeout@0 - host"]);
}

/// A simulation `Net` whose rewind leaves `kept` and `hidden` as they are.
fn rewinding(step: &str) -> Project {
    Project::new(&format!(
        r#"game! {{ Net "net" rules 1 {{ phase: u32, kept: bool }} |game, inputs| {{ {step} }} }}
        impl driftless::Rollback for Net {{
            type Checkpoint = Self;
            fn checkpoint(&self) -> Self {{ self.clone() }}
            fn rewind(&mut self, to: Self) {{ *self = Self {{ kept: self.kept, hidden: self.hidden, ..to }} }}
        }}
        driftless::main!(Net);"#
    ))
}

fn rollback_feeds_only_what_netcode_would() {
    rewinding(
        "assert!(inputs == [game.phase] || inputs == [game.phase + 1]); game.phase = inputs[0];",
    )
    .scenario(
        "net",
        r#""simulation": "net", "seed": 1, "ticks": 30, "inputs": [
            { "tick": 1, "until": 10, "input": 1 },
            { "tick": 11, "until": 11, "input": 2 },
            { "tick": 12, "until": 30, "input": 3 }
        ]"#,
    )
    .run("check --mode rollback")
    .exits(0)
    .says("rollback");
}

/// Repeating the input shows nothing here, and it falls between the ticks that are rewound anyway.
fn rollback_tries_the_only_input_of_a_long_scenario() {
    let project = rewinding("game.kept |= !inputs.is_empty();");
    project.scenario(
        "net",
        r#""simulation": "net", "seed": 1, "ticks": 100000, "inputs": [{ "tick": 50003, "input": 1 }]"#,
    );
    let ran = project.json("check --mode rollback").exits(1);
    assert_eq!(ran.findings(), ["net hidden-state@50002 kept rollback"]);
    let code = ran.json()["findings"][0]["share_code"].take();
    let rerun = format!("check --mode rollback {}", code.as_str().unwrap());
    project.run(&rerun).exits(1);
}

fn rollback_finds_a_button_that_is_not_rewound_from_one_tap() {
    let ran = rewinding(
        "let down = inputs.len() as u64; game.phase += u32::from(down > game.hidden); game.hidden = down;",
    )
    .scenario(
        "net",
        r#""simulation": "net", "seed": 1, "ticks": 30, "inputs": [{ "tick": 9, "input": 1 }]"#,
    )
    .json("check --mode rollback")
    .exits(1);
    assert_eq!(ran.findings(), ["net hidden-state@9 phase rollback"]);
}

fn a_hung_engine_dies_when_the_cli_is_killed() {
    let project = compatibility::FIRST.project();
    // The engine and its child hold a connection to the test open, and write to it only if they live on.
    let hang = r#"if self.dice == 666 {
            let mut pipe = std::net::TcpStream::connect(std::fs::read_to_string("../alive")?)?;
            let mut child = std::process::Command::new("sh");
            child.args(["-c", "echo hung; sleep 60; echo child"]).stdout(std::os::fd::OwnedFd::from(pipe.try_clone()?)).status()?;
            std::io::Write::write_all(&mut pipe, b"engine")?;
        }
        for effort in"#;
    project
        .edit("golden/src/main.rs", "for effort in", hang)
        .scenario("hangs", r#""simulation": "mine", "seed": 666, "ticks": 1"#);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    project.write("../alive", &listener.local_addr().unwrap().to_string());
    let survivors = || {
        // If the build fails, nothing would ever connect.
        project
            .run("check dig --platform host --mode repeated")
            .exits(0);
        let mut command = project.command("check hangs --platform host --timeout 100");
        let cli = Running::start(&mut command);
        let mut pipe = BufReader::new(listener.accept().unwrap().0);
        pipe.read_line(&mut String::new()).unwrap();
        drop(cli);
        read_to_string(pipe).unwrap()
    };
    assert_eq!(survivors(), "", "with the first release's library");
    compatibility::upgrade(&project);
    assert_eq!(survivors(), "");
}

/// The extra draw is made only on the other platform, so its line comes from that binary.
fn a_draw_gets_its_line_on(platform: &str, architecture: &str) {
    let project = Project::new(&format!(
        r#"#[derive(Clone, Default)]
        struct Dice(u64);
        impl Dice {{ fn roll(&mut self) -> u64 {{ self.0 += 1; driftless::drawn(self.0) }} }}
        fn sparkle(dice: &mut Dice) {{
            if cfg!(target_arch = "{architecture}") {{
                dice.roll();
            }}
        }}
        game! {{ Loot "loot" rules 1 {{ gold: u64 }} |game, _| {{
            let mut dice = Dice(game.gold);
            sparkle(&mut dice);
            game.gold = dice.roll();
        }} }}
        driftless::main!(Loot);"#
    ));
    project
        .edit(
            "Cargo.toml",
            "opt-level = 0",
            "opt-level = 0\npackage.golden.opt-level = 2",
        )
        .platforms(&[platform])
        .scenarios(&["loot"], 3)
        .run("check --mode repeated")
        .exits(1)
        .says("golden/src/main.rs:7, in sparkle");
}

fn a_draw_gets_its_line_on_i686() {
    a_draw_gets_its_line_on("i686", "x86");
}

fn a_draw_gets_its_line_on_arm64() {
    a_draw_gets_its_line_on("arm64", "aarch64");
}

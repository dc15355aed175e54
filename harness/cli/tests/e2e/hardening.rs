//! Bad days. None may give a false "conforms", an orphan process or a half-written golden.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::check::COUNTER;
use crate::support::{Project, Ran, Running};

tests![
    engines_that_misbehave_are_survived_or_caught needs "pgrep",
    an_engine_whose_ticks_turn_slow_has_not_hung,
    a_runner_may_print_a_banner_but_not_garble_or_cut_the_output needs "sh",
    a_newer_library_asks_for_an_upgrade,
    a_full_disk_could_not_check_and_leaves_the_goldens_whole needs "sh",
    two_checks_at_once_each_get_their_own_verdict,
    ctrl_c_leaves_no_process_behind needs "pgrep",
    ctrl_c_keeps_the_smallest_case_so_far needs "pgrep",
    files_saved_in_other_ways_match_the_same_goldens,
    input_past_the_limits_is_refused,
];

fn is_running(pattern: &str) -> bool {
    Command::new("pgrep")
        .args(["-f", pattern])
        .output()
        .unwrap()
        .status
        .success()
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("never saw {what}");
}

fn start(project: &Project, arguments: &str) -> Running {
    Running::start(&mut project.command(arguments))
}

fn interrupt(mut cli: Running) -> Ran {
    Ran::of(Command::new("kill").args(["-INT", &cli.child().id().to_string()])).exits(0);
    cli.wait()
}

fn engines_that_misbehave_are_survived_or_caught() {
    let project = Project::new(
        r#"
        extern "C" { fn close(descriptor: i32) -> i32; fn fork() -> i32; fn raise(signal: i32) -> i32; }
        fn deeper(depth: u64) -> u64 { std::hint::black_box(deeper(depth + 1)) + 1 }
        fn sleeper() { std::process::Command::new("sleep").arg("987.123").spawn().unwrap(); }
        struct Broken(bool);
        impl Default for Broken { fn default() -> Self { Self(false) } }
        impl Clone for Broken { fn clone(&self) -> Self { Self(self.0) } }
        impl serde::Serialize for Broken {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if self.0 { Err(serde::ser::Error::custom("poisoned")) } else { serializer.serialize_unit() }
            }
        }
        game! { Bad "bad" rules 1 { broken: Broken } |game, _| { if game.tick == 300 { unsafe { match game.hidden {
            1 => for _ in 0..20_000 { let line = "x".repeat(999); println!("{line}"); eprintln!("{line}"); },
            2 => loop { println!("still here"); },
            3 => { close(1); }
            4 => for descriptor in 1..64 { close(descriptor); },
            5 => sleeper(),
            6 => { sleeper(); std::process::exit(0) }
            7 => { deeper(0); }
            8 => { raise(9); }
            9 => loop { std::mem::forget(vec![1_u8; 1 << 20]); std::thread::sleep(std::time::Duration::from_micros(100)); },
            10 => game.broken = Broken(true),
            _ => { fork(); }
        } } } } }
        driftless::main!(Bad);"#,
    );
    let check = |setup: u32| {
        project.scenario(
            "bad",
            &format!(r#""simulation": "bad", "seed": 1, "setup": {setup}, "ticks": 100000"#),
        );
        project.json("check --mode repeated --timeout 4 --memory 200")
    };
    for survived in [1, 3, 5] {
        check(survived).exits(0);
    }
    assert_eq!(check(2).exits(1).findings(), ["bad timeout@300 - host"]);
    for (setup, message) in [
        (4, "it "),
        (6, "exit status: 0"),
        (7, "overflowed its stack"),
        (8, "SIGKILL"),
        (9, "more than 200 MiB"),
        (10, "poisoned"),
    ] {
        assert_eq!(
            check(setup).exits(1).says(message).findings(),
            ["bad crash@300 - host"],
            "{setup}"
        );
    }
    // Two processes answer for one run. Whichever gets through, it is the whole run or no verdict.
    assert!(matches!(check(11).code, Some(0 | 3)));
    wait_until("the children end", || !is_running("sleep 987.123"));
}

fn an_engine_whose_ticks_turn_slow_has_not_hung() {
    let project = Project::new(
        r#"game! { Slow "slow" rules 1 {} |game, _| {
            if game.tick > 1030 { std::thread::sleep(std::time::Duration::from_millis(20)); }
        } }
        driftless::main!(Slow);"#,
    );
    project
        .scenarios(&["slow"], 1200)
        .run("check --mode repeated --timeout 2")
        .exits(0);
}

fn a_runner_may_print_a_banner_but_not_garble_or_cut_the_output() {
    let project = Project::new(COUNTER);
    project.scenarios(&["counter"], 5000);
    let check = |script: &str| {
        project.write(
            "platforms/wrapped.toml",
            &format!("runner = ['sh', '-c', '''{script}''']"),
        );
        project.run("check --mode repeated --timeout 5")
    };
    check(r#"echo Welcome; printf "no line end"; exec "$0""#)
        .exits(0)
        .says("on host, wrapped");
    check(r#""$0" | tr a b"#).exits(3);
    check(r#""$0" | head -c 9000"#)
        .exits(1)
        .says("crashed on wrapped");
    check("exit 0").exits(3).says("the adapter did not answer");
}

fn a_newer_library_asks_for_an_upgrade() {
    let project = Project::new(
        r#"fn main() {
            let mut writer = driftless::protocol::FrameWriter::new(std::io::stdout());
            let version = (driftless::protocol::VERSION + 1).to_le_bytes();
            writer.send(&[&[0][..], &version, b"whatever the future holds"].concat()).unwrap();
            writer.flush().unwrap();
        }"#,
    );
    project
        .edit(
            "golden/Cargo.toml",
            "{ path =",
            "{ features = ['internals'], path =",
        )
        .run("check")
        .exits(3)
        .says("newer than this program; install the CLI");
}

fn a_full_disk_could_not_check_and_leaves_the_goldens_whole() {
    let project = Project::new(COUNTER);
    let sweep = |count| {
        format!(
            r#""simulation": "counter", "ticks": 1, "sweep": {{ "seed": {{ "from": 0, "count": {count} }} }}"#
        )
    };
    project.scenario("family", &sweep(2)).run("bless").exits(0);
    let golden = project.read("golden/snapshots/family@rules-1.snap");
    // No file may grow past 64 KiB, and a write that would fails as it does on a full disk.
    let cramped = |arguments: &str| {
        let ours = project.command(arguments);
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"trap "" XFSZ; ulimit -f 128; exec "$@""#, "sh"])
            .arg(ours.get_program())
            .args(ours.get_args());
        Ran::of(
            command.current_dir(&project.root).envs(
                ours.get_envs()
                    .map(|(name, value)| (name, value.unwrap_or_default())),
            ),
        )
    };
    project.scenario("family", &sweep(16_000));
    cramped("bless --mode repeated")
        .exits(3)
        .says("cannot write");
    assert_eq!(project.read("golden/snapshots/family@rules-1.snap"), golden);
    assert_eq!(
        fs::read_dir(project.root.join("golden/snapshots"))
            .unwrap()
            .count(),
        1
    );
    project.scenarios(&["counter"], 100_000);
    cramped("check counter")
        .exits(3)
        .says("cannot keep a trajectory");
}

fn two_checks_at_once_each_get_their_own_verdict() {
    let project = Project::new(&COUNTER.replace(
        "game.sum +=",
        "game.sum += u64::from(cfg!(feature = \"odd\")) +",
    ));
    project.scenarios(&["counter"], 2000).edit(
        "golden/Cargo.toml",
        "[features]",
        "[features]\nodd = []",
    );
    project
        .write("platforms/odd.toml", "features = [\"odd\"]")
        .platforms(&["dev"]);
    let commands = [
        ("check --platform odd", 1),
        ("bless --platform dev", 0),
        ("check --platform odd", 1),
        ("check --platform dev", 0),
    ];
    for (child, code) in commands.map(|(arguments, code)| (start(&project, arguments), code)) {
        child.wait().exits(code);
    }
}

fn ctrl_c_leaves_no_process_behind() {
    let project = Project::new(
        r#"game! { Stuck "stuck" rules 1 {} |game, _| {
            std::process::Command::new("sleep").arg("654.321").status()?;
        } }
        driftless::main!(Stuck);"#,
    );
    let build =
        r#"fn main() { std::process::Command::new("sleep").arg("654.321").status().unwrap(); }"#;
    project
        .scenarios(&["stuck"], 5)
        .write("golden/build.rs", build);
    for during in ["a build", "a run"] {
        let child = start(&project, "bless --format json");
        wait_until(during, || is_running("sleep 654.321"));
        assert_eq!(interrupt(child).exits(130).json()["verdict"], "incomplete");
        wait_until("its processes end", || !is_running("sleep 654.321"));
        project.write("golden/build.rs", "fn main() {}");
    }
    assert!(!project.root.join("golden/snapshots").exists());
}

fn ctrl_c_keeps_the_smallest_case_so_far() {
    let project = Project::new(
        r#"game! { Late "late" rules 1 {} |game, inputs| {
            // Only shrinking makes this seed, and only after it has removed inputs.
            if game.seed == 0 { std::process::Command::new("sleep").arg("321.654").status()?; }
            assert!(!inputs.contains(&2));
        } }
        driftless::main!(Late);"#,
    );
    let inputs = r#"[{ "tick": 5, "input": 1 }, { "tick": 8, "input": 2 }]"#;
    project.scenario(
        "late",
        &format!(r#""simulation": "late", "seed": 9, "ticks": 20, "inputs": {inputs}"#),
    );
    let child = start(&project, "shrink late --format json");
    wait_until("the shrinker reach the seed", || {
        is_running("sleep 321.654")
    });
    let report = interrupt(child).exits(1).json();
    let kept: serde_json::Value =
        serde_json::from_str(&project.read(report["findings"][0]["scenario"].as_str().unwrap()))
            .unwrap();
    assert_eq!(
        kept["inputs"],
        serde_json::json!([{ "tick": 1, "input": 2 }])
    );
}

fn files_saved_in_other_ways_match_the_same_goldens() {
    let project = Project::new(COUNTER);
    project.scenario(
        "counter",
        r#""simulation": "counter", "seed": 1, "ticks": 9, "inputs": [{ "tick": 2, "input": 5 }]"#,
    );
    project.platforms(&["dev"]).run("bless").exits(0);
    let retyped = "\u{feff}\r\n{\r\n\t\"inputs\":[{\"input\":5,\"tick\":2}] ,\r\n\r\n\"ticks\" : 9,\"seed\":\"1\",\"simulation\":\"counter\"}  \r\n";
    project
        .write("golden/scenarios/counter.json", retyped)
        .write("platforms/dev.toml", "\u{feff}\r\n  profile=\"dev\"  \r\n");
    let golden = "golden/snapshots/counter@rules-1.snap";
    project.write(golden, &project.read(golden).replace('\n', "\r\n"));
    Ran::of(project.command("check").env("CI", "true"))
        .exits(0)
        .says("on host, dev");
}

fn input_past_the_limits_is_refused() {
    let project = Project::new(
        r#"#[derive(Clone, Default)]
        struct Huge(usize);
        impl serde::Serialize for Huge {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&vec![0; self.0])
            }
        }
        game! { Grows "grows" rules 1 { huge: Huge } |game, _| { game.huge.0 = 257 << 20; } }
        driftless::main!(Grows);"#,
    );
    project
        .scenarios(&["grows"], 1)
        .run("check")
        .exits(1)
        .says("larger than the limit of 256 MiB");
    project
        .scenarios(&["grows"], 1 << 33)
        .run("check")
        .exits(2)
        .says("from 0 to 4294967296");
    project.scenario(
        "grows",
        &format!(
            r#""simulation": "grows", "seed": 1, "ticks": 1, "setup": {}"#,
            "[".repeat(100_000) + &"]".repeat(100_000)
        ),
    );
    project
        .run("check")
        .exits(2)
        .says("nested deeper than the limit");
    fs::File::create(project.root.join("golden/scenarios/grows.json"))
        .unwrap()
        .set_len(8 << 30)
        .unwrap();
    project.run("check").exits(2).says("larger than the limit");
}

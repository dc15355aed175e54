//! What differs between two players' machines: time, files, memory, threads, and the seat.

use serde_json::Value;

use crate::support::Project;

tests![
    each_difference_is_caught_with_its_tick_cause_and_line,
    what_does_not_reach_the_state_is_no_finding,
    line_endings_that_git_pins_are_left_alone,
    a_text_is_varied_however_it_is_loaded,
    a_file_is_found_whichever_scenario_wrote_it_and_whenever,
    a_tracked_file_that_another_scenario_overwrites_is_found,
    a_file_that_only_a_later_case_of_a_sweep_reads_is_found,
    what_an_engine_does_once_or_only_on_its_seed_is_no_finding,
    writes_stay_out_of_the_tree_and_out_of_other_processes needs "wasm" "i686",
    only_what_is_used_is_varied_and_in_few_runs,
    what_cannot_be_varied_is_stated,
    peers_share_one_golden_and_combine_with_a_sweep,
    an_engine_that_needs_mut_self_and_its_setup_is_checked,
];

const SOURCE: &str = include_str!("fixtures/machine.rs");
const CHECK: &str = "check --no-goldens";

/// The simulation, the tick, the cause, the mode, and words of the evidence or the help.
#[rustfmt::skip]
const FAULTS: [(&str, u64, &str, &str, &str); 12] = [
    ("budget", 7, "environment", "clock", "count ticks"),
    ("date", 8, "environment", "clock", "2032-02-29"),
    ("listing", 9, "ordering", "listing", "sort the listing"),
    ("line-endings", 10, "environment", "line-endings", "line ending in level.txt"),
    ("embedded", 11, "environment", "line-endings", "line ending in intro.txt"),
    ("leftover", 12, "hidden-state", "leftovers", "has written saves/won"),
    ("memory", 13, "hidden-state", "memory", "before it is written"),
    ("race", 14, "ordering", "scheduling", "threads race"),
    ("generator", 15, "hidden-state", "interleaved", "the static `DICE`"),
    ("rounding", 16, "float", "float-control", "tick 30 leaves the float control word"),
    ("peer", 17, "presentation", "peer", "setup=1 differs from the one with setup=0"),
    ("query", 18, "presentation", "presented", "`present` is called"),
];

fn project() -> Project {
    let project = Project::new(SOURCE);
    project.edit(
        "golden/Cargo.toml",
        "[features]",
        "[features]\ndefault = []\nfixed = []",
    );
    for file in [
        "mods/a.txt",
        "mods/b.txt",
        "mods/c.txt",
        "level.txt",
        "intro.txt",
    ] {
        project.write(file, &format!("{file}\n#..#\n"));
    }
    project
        .scenarios(&FAULTS.map(|it| it.0), 40)
        .scenarios(&["waits"], 9);
    project.scenario(
        "peer",
        r#""simulation": "peer", "seed": 1, "ticks": 40, "peers": { "setup": [0, null, 1] }"#,
    );
    project
}

fn each_difference_is_caught_with_its_tick_cause_and_line() {
    let project = project();
    let report = project.json(CHECK).exits(1).json();
    let findings = report["findings"].as_array().unwrap();
    for (name, tick, cause, mode, words) in FAULTS {
        let own = Vec::from_iter(findings.iter().filter(|it| it["simulation"] == name));
        let [finding] = own[..] else {
            panic!("{name}: {own:#?}")
        };
        let is_marked = |entry: &Value| {
            entry["source"]
                .as_str()
                .unwrap()
                .ends_with(&format!("// fault: {name}"))
        };
        assert!(
            finding["tick"] == tick
                && finding["cause"] == cause
                && finding["runs"].to_string().contains(mode)
                && finding.to_string().contains(words)
                && finding["trail"].as_array().unwrap().iter().any(is_marked),
            "{finding:#}"
        );
    }
    assert_eq!(findings.len(), FAULTS.len());
    // Its share code must hold the peers, and the tick that leaves the file.
    for finding in findings
        .iter()
        .filter(|it| ["peer", "leftover"].contains(&it["simulation"].as_str().unwrap()))
    {
        project
            .run(&format!("check --no-diagnosis {}", finding["share_code"]))
            .exits(1);
    }
}

fn what_does_not_reach_the_state_is_no_finding() {
    let project = project();
    project.edit("golden/Cargo.toml", "default = []", "default = ['fixed']");
    project
        .run(CHECK)
        .exits(0)
        .says("scheduling, environment, clock, listing, line-endings, leftovers, presented, peer");
}

fn line_endings_that_git_pins_are_left_alone() {
    let project = project();
    let check = format!("{CHECK} --no-diagnosis line-endings embedded");
    project.git("init --quiet");
    project.write(".gitattributes", "* text=auto\n");
    assert_eq!(project.json(&check).findings().len(), 2);
    project.write(".gitattributes", "level.txt eol=lf\nintro.txt -text\n");
    project.run(&check).exits(0);
}

fn a_file_is_found_whichever_scenario_wrote_it_and_whenever() {
    let project = project();
    project.scenario(
        "short",
        r#""simulation": "leftover", "seed": 1, "ticks": 20"#,
    );
    let findings = |name| {
        project
            .json(&format!("{CHECK} --no-diagnosis {name}"))
            .findings()
    };
    assert_eq!(findings("short"), ["leftover unknown@12 open leftovers"]);
    assert!(!project.root.join("saves").exists());
    project.write("saves/won", "in real play");
    assert_eq!(findings("leftover"), ["leftover unknown@12 open leftovers"]);
    assert_eq!(project.read("saves/won"), "in real play");
}

fn a_text_is_varied_however_it_is_loaded() {
    let project = Project::new(
        r#"static ONCE: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| std::fs::read("once.txt").unwrap().len());
game!(Once "once" rules 1 { size: usize } |game, _| { game.size = *ONCE; });
game!(Linked "linked" rules 1 { size: usize } |game, _| { game.size = std::fs::read("assets/map.txt")?.len(); });
game!(Folded "folded" rules 1 { size: usize } |game, _| { game.size = const { include_str!("folded.txt").len() }; });
driftless::main!(Once, Linked, Folded);"#,
    );
    for file in ["once.txt", "art/map.txt", "golden/src/folded.txt"] {
        project.write(file, &format!("{file}\n#..#\n"));
    }
    crate::files::link("art", &project.root.join("assets"));
    let names = ["folded", "linked", "once"];
    project.scenarios(&names, 3).git("init --quiet");
    assert_eq!(
        project.json(&format!("{CHECK} --no-diagnosis")).findings(),
        names.map(|name| format!("{name} unknown@1 size line-endings"))
    );
}

fn a_tracked_file_that_another_scenario_overwrites_is_found() {
    let project = Project::new(
        r#"game!(Menu "menu" rules 1 { volume: usize } |game, _| {
    match game.seed {
        1 => std::fs::write("volume", "loud")?,
        2 => game.volume = std::fs::read("volume")?.len(),
        _ => game.volume = std::io::read_to_string(std::fs::File::options().read(true).write(true).open("volume")?)?.len(),
    }
});
driftless::main!(Menu);"#,
    );
    for (name, seed) in [("writes", 1), ("reads", 2), ("updates", 4)] {
        project.scenario(
            name,
            &format!(r#""simulation": "menu", "seed": {seed}, "ticks": 2"#),
        );
    }
    project.write("volume", "low").git("init --quiet");
    project.git("add volume");
    for name in ["reads", "updates"] {
        let ran = project.json(&format!("{CHECK} --no-diagnosis --mode leftovers {name}"));
        assert_eq!(ran.findings(), ["menu unknown@1 volume leftovers"]);
    }
}

fn a_file_that_only_a_later_case_of_a_sweep_reads_is_found() {
    let project = Project::new(
        r#"game!(Ghost "ghost" rules 1 { haunted: bool } |game, _| {
    game.haunted = game.seed == 3 && std::fs::metadata("grave").is_ok();
    std::fs::write("grave", "")?;
});
driftless::main!(Ghost);"#,
    );
    let sweep = r#""simulation": "ghost", "ticks": 1, "sweep": { "seed": [1, 2, 3] }"#;
    let ran = project
        .scenario("ghost", sweep)
        .json(&format!("{CHECK} --no-diagnosis --mode leftovers"));
    assert_eq!(ran.findings(), ["ghost unknown@1 haunted leftovers"]);
}

fn what_an_engine_does_once_or_only_on_its_seed_is_no_finding() {
    let project = Project::new(
        r#"static LOGS: std::sync::Once = std::sync::Once::new();
game!(Strict "strict" rules 1 { moves: u64 } |game, _| {
    LOGS.call_once(|| std::fs::create_dir_all("logs/new").unwrap());
    std::fs::write("logs/new/last", "moved")?;
    assert_eq!(game.seed, 1);
    game.moves += 1;
});
driftless::main!(Strict);"#,
    );
    project
        .scenarios(&["strict"], 3)
        .write("platforms/host.toml", "rustflags = ['-Cpanic=abort']");
    project.run(CHECK).exits(0).says("reused, interleaved");
}

fn writes_stay_out_of_the_tree_and_out_of_other_processes() {
    let project = Project::new(
        r#"use std::fs;
game!(Clerk "clerk" rules 1 { seen: Vec<String> } |game, _| {
    // Not every system has a place for a write by the path that the compiler saw.
    let compiled = concat!(env!("CARGO_MANIFEST_DIR"), "/../data").to_owned();
    let data = fs::canonicalize("data").map_or(compiled, |it| it.display().to_string());
    fs::create_dir_all("data/new/deep")?;
    fs::write("data/new/deep/x.tmp", "x")?;
    fs::rename("data/new/deep/x.tmp", "data/x")?;
    fs::write(format!("{data}/kept"), fs::read_to_string("data/kept")? + "!")?;
    fs::remove_dir_all("data/old")?;
    for entry in fs::read_dir(data)?.flatten() {
        let text = fs::read_to_string(entry.path()).unwrap_or_default();
        game.seen.push(format!("{:?} {} {text}", entry.file_name(), entry.file_type()?.is_dir()));
    }
    game.seen.sort();
});
driftless::main!(Clerk);"#,
    );
    project
        .write("data/kept", "old")
        .write("data/old/a", "a")
        .write("data/sub/b", "b");
    project
        .platforms(&["host", "wasm", "i686"])
        .scenarios(&["clerk"], 1);
    project
        .run(&format!("{CHECK} --mode repeated,listing"))
        .exits(0);
    let seen = &project.json("replay clerk").exits(0).json()["replay"]["state"]["seen"];
    assert_eq!(
        *seen,
        serde_json::json!([
            r#""kept" false old!"#,
            r#""new" true "#,
            r#""sub" true "#,
            r#""x" false x"#
        ])
    );
    assert_eq!(
        [project.read("data/kept"), project.read("data/old/a")],
        ["old", "a"]
    );
    assert_eq!(project.root.join("data").read_dir().unwrap().count(), 3);
}

const PLAIN: &str = r#"game!(Plain "plain" rules 1 { sum: u64 } |game, _| { game.sum += game.hidden + game.tick; });
driftless::main!(Plain);"#;

fn only_what_is_used_is_varied_and_in_few_runs() {
    let project = Project::new(PLAIN);
    project
        .scenarios(&["plain"], 50)
        .run(&format!("{CHECK} --log log"))
        .exits(0)
        .says("self-checks: repeated, reused, interleaved, heap, memory, threads, environment\n");
    assert_eq!(project.read("log").matches("live: playing").count(), 4);
}

fn what_cannot_be_varied_is_stated() {
    let project = Project::new(PLAIN);
    project.scenarios(&["plain"], 5).write(
        "platforms/host.toml",
        "rustflags = ['-Ctarget-feature=+crt-static']",
    );
    project
        .run(CHECK)
        .exits(0)
        .says("cannot vary here: scheduling, clock, listing");
    project
        .run(&format!("{CHECK} --mode clock"))
        .exits(3)
        .says("--mode clock cannot run");
}

fn peers_share_one_golden_and_combine_with_a_sweep() {
    let project =
        Project::new(&PLAIN.replace("game.hidden", "game.hidden * u64::from(game.seed == 3)"));
    let scenario = |seeds| {
        format!(
            r#""simulation": "plain", "ticks": 5, "sweep": {{ "seed": {seeds} }}, "peers": {{ "setup": [0, 1] }}"#
        )
    };
    project
        .scenario("seats", &scenario("[1, 2]"))
        .run("bless")
        .exits(0);
    project
        .edit("golden/scenarios/seats.json", "[0, 1]", "[0, 1, 2]")
        .run("check")
        .exits(0)
        .says(", peer\n");
    project
        .scenario("seats", &scenario("[1, 3]"))
        .run("bless --no-diagnosis --mode heap")
        .exits(1)
        .says("[seed=3] differs on host (peer) at tick 1");
}

fn an_engine_that_needs_mut_self_and_its_setup_is_checked() {
    let project = Project::new(
        r#"use driftless::Result;
struct Console { cartridge: u64, ram: u64, reads: u64 }
impl driftless::Simulation for Console {
    const NAME: &'static str = "console";
    const RULES: u32 = 1;
    type Setup = u64;
    type Input = ();
    fn start(_: u64, cartridge: u64) -> Result<Self> { Ok(Self { cartridge, ram: 0, reads: 0 }) }
    fn step(&mut self, _: &[()]) -> Result<()> { self.ram += self.cartridge; Ok(()) }
    fn state_mut(&mut self) -> impl serde::Serialize { self.reads += 1; &self.ram }
}
impl driftless::SaveMut for Console {
    fn save(&mut self) -> Result<Vec<u8>> { Ok(self.ram.to_le_bytes().into()) }
    fn restore(cartridge: u64, save: &[u8]) -> Result<Self> {
        Ok(Self { cartridge, ram: u64::from_le_bytes(save.try_into()?), reads: 0 })
    }
}
impl driftless::RollbackMut for Console {
    type Checkpoint = u64;
    fn checkpoint(&mut self) -> u64 { self.ram }
    fn rewind(&mut self, to: u64) { self.ram = to; }
}
driftless::main!(Console);"#,
    );
    project.scenario(
        "a",
        r#""simulation": "console", "seed": 1, "setup": 7, "ticks": 5"#,
    );
    project
        .run(CHECK)
        .exits(0)
        .says("restored, resumed, rollback");
    project.edit("golden/src/main.rs", "self.ram = to;", "self.ram = to + 1;");
    assert_eq!(
        project.json(&format!("{CHECK} --no-diagnosis")).findings(),
        ["console unknown@0 state rollback"]
    );
}

//! `fuzz` and `shrink`.

use serde_json::{Value, json};

use crate::check::COUNTER;
use crate::support::{Project, Ran};

tests![
    three_inputs_that_matter_only_on_i686_are_found_for_ten_seeds needs "i686",
    a_long_recording_shrinks_to_the_two_inputs_that_matter,
    crashes_and_hangs_are_shrunk_and_each_reported_once,
    shrinking_does_not_slide_into_another_fault,
    drift_that_shows_only_sometimes_says_how_often,
    a_fault_that_needs_an_earlier_run_is_reported_as_such,
    a_seed_repeats_and_an_engine_that_rejects_all_is_no_pass,
];

/// The scenario that a command's first finding was saved as. The file is removed.
fn take_found(project: &Project, ran: &Ran) -> Value {
    let file = ran.json()["findings"][0]["scenario"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(file.starts_with("golden/scenarios/found/"), "{file}");
    let scenario = serde_json::from_str(&project.read(&file)).unwrap();
    project.remove(&file);
    scenario
}

fn inputs(scenario: &Value) -> Vec<u64> {
    let inputs = scenario["inputs"].as_array().into_iter().flatten();
    inputs
        .map(|input| input["input"].as_u64().unwrap())
        .collect()
}

/// A lock that opens on these inputs in this order, and then does `opened`.
fn lock(combination: &str, opened: &str) -> String {
    format!(
        r#"game! {{ Lock "lock" rules 1 {{ prize: u64 }} |game, inputs| {{
            for input in inputs {{
                if {combination}.get((game.hidden >> 32) as usize) == Some(input) {{ game.hidden += 1 << 32; }}
            }}
            if game.hidden >> 32 == {combination}.len() as u64 {{ {opened} }}
        }} }}
        driftless::main!(Lock);"#
    )
}

fn three_inputs_that_matter_only_on_i686_are_found_for_ten_seeds() {
    let strategies = r#"
        #[cfg(feature = "strategies")]
        impl driftless::Strategies for Lock {
            fn setup() -> impl driftless::proptest::strategy::Strategy<Value = Option<u32>> { driftless::proptest::strategy::Just(None) }
            fn input() -> impl driftless::proptest::strategy::Strategy<Value = u32> { 0..100_u32 }
        }"#;
    let project =
        Project::new(&(lock("[71, 12, 48]", "game.prize = usize::MAX as u64;") + strategies));
    project.platforms(&["i686"]).edit(
        "golden/Cargo.toml",
        "[features]",
        "[features]\nstrategies = [\"driftless/strategies\"]",
    );
    for seed in 1..=10 {
        let ran = project
            .json(&format!("fuzz --seed {seed} --cases 100000"))
            .exits(1);
        assert!(
            matches!(&ran.findings()[..], [only] if only.starts_with("lock portability@") && only.ends_with("prize i686"))
        );
        if seed == 1 {
            project.run("check").exits(1).says("lock/found/lock-");
        }
        assert_eq!(
            inputs(&take_found(&project, &ran)),
            [71, 12, 48],
            "seed {seed}"
        );
    }
}

fn a_long_recording_shrinks_to_the_two_inputs_that_matter() {
    let project = Project::new(&lock(
        "[2345, 8765]",
        "game.prize = cfg!(debug_assertions).into();",
    ));
    let given: Vec<_> = (0..10_000)
        .map(|index| json!({ "tick": index * 10 + 3, "input": index }))
        .collect();
    let recording =
        json!({ "simulation": "lock", "rules": 1, "seed": 99, "ticks": 100_000, "inputs": given })
            .to_string();
    project.platforms(&["dev"]).write("report.json", &recording);
    let ran = project.json("shrink report.json").exits(1);
    let code = ran.json()["findings"][0]["share_code"]
        .as_str()
        .unwrap()
        .to_owned();
    let shrunk = take_found(&project, &ran);
    assert_eq!(
        (inputs(&shrunk), &shrunk["ticks"], &shrunk["seed"]),
        (vec![2345, 8765], &2.into(), &0.into())
    );
    assert_eq!(project.read("report.json"), recording);
    project
        .run(&format!("check {code}"))
        .exits(1)
        .says("differs on dev at tick 2 of 2");
}

fn with_inputs(project: &Project, simulation: &str, inputs: &[u32]) {
    let inputs: Vec<_> = (1..)
        .zip(inputs)
        .map(|(at, input)| json!({ "tick": at * 5, "input": input }))
        .collect();
    project.scenario(
        simulation,
        &format!(
            r#""simulation": "{simulation}", "seed": 1, "ticks": 40, "inputs": {}"#,
            Value::from(inputs)
        ),
    );
}

fn crashes_and_hangs_are_shrunk_and_each_reported_once() {
    for (opened, cause) in [
        ("panic!(\"opened at {}\", game.tick)", "crash"),
        ("loop { std::thread::park() }", "timeout"),
    ] {
        let project = Project::new(&lock("[3, 1]", opened));
        with_inputs(&project, "lock", &[1, 2, 3]);
        let ran = project
            .json("fuzz --seed 1 --cases 500 --timeout 1")
            .exits(1);
        assert!(
            matches!(&ran.findings()[..], [only] if only.starts_with(&format!("lock {cause}@"))),
            "{ran:#?}"
        );
        assert_eq!(inputs(&take_found(&project, &ran)), [3, 1]);
    }
}

fn shrinking_does_not_slide_into_another_fault() {
    let project = Project::new(
        r#"game! { Two "two" rules 1 { early: bool, late: bool } |game, inputs| {
            game.hidden += inputs.len() as u64;
            game.early = cfg!(debug_assertions) && game.hidden == 0 && game.tick == 7;
            game.late = cfg!(debug_assertions) && game.hidden == 3;
        } }
        driftless::main!(Two);"#,
    );
    with_inputs(project.platforms(&["dev"]), "two", &[7, 8, 9, 10]);
    let ran = project.json("shrink two").exits(1);
    assert_eq!(ran.findings(), ["two unknown@3 late dev"]);
    assert_eq!(inputs(&take_found(&project, &ran)), [0, 0, 0]);
}

fn drift_that_shows_only_sometimes_says_how_often() {
    let pick = "if game.prize == 0 { game.prize = *std::collections::HashSet::from([1, 2, 3, 4, 5]).iter().next().unwrap(); }";
    let project = Project::new(&lock("[3]", pick));
    with_inputs(&project, "lock", &[1, 2, 3, 4]);
    let ran = project.json("shrink lock").exits(1).says(" of 20 tries");
    assert_eq!(ran.json()["findings"][0]["cause"], "ordering");
    assert_eq!(inputs(&take_found(&project, &ran)), [3]);
}

fn a_fault_that_needs_an_earlier_run_is_reported_as_such() {
    let project = Project::new(
        r#"static RUNS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        game! { Leak "leak" rules 1 { tired: bool } |game, _| {
            if game.tick == 1 { game.tired = RUNS.fetch_add(1, std::sync::atomic::Ordering::Relaxed) >= 12; }
        } }
        driftless::main!(Leak);"#,
    );
    project.scenarios(&["leak"], 5).run("check").exits(0);
    let ran = project
        .json("fuzz --seed 1 --cases 100")
        .exits(1)
        .says("after an earlier run in the same process");
    assert_eq!(ran.findings(), ["leak hidden-state@1 tired reused"]);
}

fn a_seed_repeats_and_an_engine_that_rejects_all_is_no_pass() {
    let project = Project::new(COUNTER);
    with_inputs(&project, "counter", &[1, 2, 3]);
    let covered = |seed| {
        project
            .json(&format!("fuzz --cases 200 --seed {seed}"))
            .exits(0)
            .json()["generated"][0]
            .clone()
    };
    assert_eq!(
        (&covered(1)["cases"], covered(1)),
        (&200.into(), covered(1))
    );
    assert_ne!(covered(1)["ticks"], covered(2)["ticks"]);
    project.edit(
        "golden/src/main.rs",
        "inputs.contains(&13)",
        "game.tick > 0",
    );
    project
        .run("fuzz --cases 200")
        .exits(3)
        .says("rejected 200 of 200 generated cases (first with: unlucky)");
}

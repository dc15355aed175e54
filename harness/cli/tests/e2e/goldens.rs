//! Each golden of the reference games is a test of its own.

use cargo_driftless::internals::{Scenario, goldens};

use crate::support::{Ran, Test, driftless, repository};

pub(crate) fn tests() -> Vec<Test> {
    let test = |scenario: std::sync::Arc<Scenario>| Test {
        name: format!("goldens::{}", scenario.name),
        needs: &[],
        body: Box::new(move || matches(&scenario)),
    };
    Scenario::load_all(&repository())
        .unwrap()
        .into_iter()
        .map(test)
        .collect()
}

fn matches(scenario: &Scenario) {
    let (root, name) = (repository(), &scenario.name);
    // `replay` finds the rules of a recording. Under CI, `check` fails without a golden.
    let mut command = match scenario.rules {
        Some(_) => driftless(&root, &format!("replay {name} --format json")),
        None => driftless(
            &root,
            &format!("check {name} --platform host --mode repeated --format json"),
        ),
    };
    let report = Ran::of(command.env_remove("CARGO_TARGET_DIR").env("CI", "true"))
        .exits(0)
        .json();
    let fingerprint = report["scenarios"][0]["fingerprint"].as_str().unwrap();
    let files = goldens::files(&root).unwrap();
    let own = files
        .iter()
        .filter(|file| goldens::name_and_rules(file).unwrap().0 == name);
    assert!(
        own.map(|file| std::fs::read_to_string(root.join(file)).unwrap())
            .any(|text| text.contains(fingerprint))
    );
}

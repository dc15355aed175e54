//! Scenarios beside their goldens.

use super::*;
use crate::os::process;
use crate::project::git::git;

#[test]
fn a_changed_rule_differs_from_the_golden() {
    let mut lab = Lab::new(&["host"], []);
    assert_ends(
        &lab.check_with(true),
        Exit::Success,
        "game/s1 has no golden for rules 1",
    );
    lab.bless();
    assert_eq!(
        summary(&lab.check_with(true)),
        (Exit::Success, String::new())
    );
    lab.engine.flaws.push(everywhere(4, Effect::Flickers));
    assert_ends(
        &lab.check_with(true),
        Exit::Finding,
        "differs from its golden at tick 4",
    );
}

#[test]
fn an_edited_scenario_does_not_hide_a_changed_rule() {
    let mut lab = Lab::new(&["host"], []);
    let root = lab.workspace().root;
    let origin = Origin::Pinned(root.join("golden/scenarios/s1.json"));
    let named = |seed| Scenario {
        name: "s1".into(),
        origin: origin.clone(),
        ..scenario(seed)
    };
    files::write(named(1).path().unwrap(), named(1).to_json()).unwrap();
    files::write(&root.join("golden/settings"), "").unwrap();
    lab.scenarios = vec![Arc::new(named(1))];
    lab.bless();

    lab.scenarios = vec![Arc::new(named(5))];
    assert_ends(
        &lab.check_with(true),
        Exit::CouldNotCheck,
        "cannot be played as it was",
    );
    let commit = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -m blessed";
    for command in ["init", "add --all", commit] {
        process::text(git(&root, &Vec::from_iter(command.split(' ')))).unwrap();
    }
    files::write(named(5).path().unwrap(), named(5).to_json()).unwrap();
    assert_ends(
        &lab.check_with(true),
        Exit::Success,
        "was edited after its golden",
    );
    lab.engine.flaws.push(everywhere(4, Effect::Drifts));
    assert_ends(
        &lab.check_with(true),
        Exit::Finding,
        "differs from its golden at tick 4",
    );
}

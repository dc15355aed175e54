//! What bundles carry from one machine to another.

use super::*;

#[test]
fn one_shards_self_check_is_not_credited_to_another() {
    let flaw = Flaw {
        seed: Some(2),
        ..in_mode(Mode::Rollback, 3, Effect::Drifts)
    };
    let mut lab = Lab::new(&["host", "dev"], [flaw]);
    lab.modes = vec![Mode::Rollback];
    let first = lab.record("host", "1/2");
    lab.modes = vec![Mode::Repeated];
    let all = [first, lab.record("host", "2/2"), lab.record("dev", "")];
    let scope = Scope::of(&lab.compare(all.clone()));
    assert_eq!(scope.partial_modes, [Mode::Rollback].into());
    lab.modes = vec![Mode::Rollback];
    assert_ends(
        &lab.compare(all),
        Exit::CouldNotCheck,
        "with --mode rollback for game/s2,",
    );
}

#[test]
fn the_findings_and_gaps_of_a_recording_are_kept() {
    let mut lab = Lab::new(
        &["host", "dev"],
        [in_mode(Mode::Rollback, 3, Effect::Drifts)],
    );
    let results = lab.compare([lab.record("host", ""), lab.record("dev", "")]);
    assert_ends(
        &results,
        Exit::Finding,
        "differs on host (rollback) at tick 3",
    );

    let played = std::mem::take(&mut lab.scenarios);
    let empty = lab.record("host", "1/1");
    (lab.scenarios, lab.engine.flaws) = (played, Vec::new());
    let results = lab.compare([empty, lab.record("host", ""), lab.record("dev", "")]);
    assert_ends(&results, Exit::Success, "game has no scenario");
}

#[test]
fn a_machines_own_self_checks_are_no_comparison_of_machines() {
    let lab = Lab::new(&["host"], []);
    let results = lab.compare([lab.record("host", "")]);
    assert_ends(&results, Exit::CouldNotCheck, "nothing was compared");
}

#[test]
fn a_missing_shard_is_named() {
    let lab = Lab::new(&["host", "dev"], []);
    let results = lab.compare([lab.record("host", ""), lab.record("dev", "1/2")]);
    assert_ends(
        &results,
        Exit::CouldNotCheck,
        "no bundle has dev's runs of game/s2",
    );
}

//! Differences that the settings accept.

use super::*;
use crate::model::accept::Accept;

fn lab(flaws: impl Into<Vec<Flaw>>, field: Option<&str>, mode: Option<Mode>) -> Lab {
    let mut lab = Lab::new(&["host", "dev"], flaws);
    lab.settings.accept.push(Accept {
        simulation: "game".into(),
        field: field.map(Into::into),
        platform: mode.is_none().then(|| "dev".into()),
        mode,
        folder: None,
        crash: None,
        reason: "only heard".into(),
    });
    lab
}

#[test]
fn an_accepted_field_passes_and_its_platform_is_not_claimed() {
    let results = lab([on("dev", 2, Effect::Hums)], Some("noise"), None).check();
    assert_eq!(summary(&results), (Exit::Success, String::new()));
    assert_eq!(verdict::accepted(&results).len(), 1);
    assert_eq!(Scope::of(&results).groups[0].platforms, ["host"]);
}

#[test]
fn a_difference_that_spreads_from_an_accepted_field_is_a_finding() {
    for effect in [Effect::Flickers, Effect::Crashes] {
        let flaws = [on("dev", 2, Effect::Hums), on("dev", 9, effect)];
        assert_ends(
            &lab(flaws, Some("noise"), None).check(),
            Exit::Finding,
            "on dev at tick 9",
        );
    }
}

#[test]
fn a_platform_that_crashes_under_an_accept_is_not_claimed() {
    let results = lab([on("dev", 0, Effect::Crashes)], None, None).check();
    assert_eq!(summary(&results).0, Exit::Success);
    assert_eq!(Scope::of(&results).groups[0].platforms, ["host"]);
}

#[test]
fn an_accepted_mode_hides_no_other_that_would_share_its_run() {
    let flaws = [
        in_mode(Mode::Heap, 1, Effect::Hums),
        in_mode(Mode::Threads, 4, Effect::Drifts),
    ];
    let results = lab(flaws, None, Some(Mode::Heap)).check();
    assert_ends(
        &results,
        Exit::Finding,
        "differs on host (threads) at tick 4",
    );
}

#[test]
fn an_entry_that_matches_nothing_is_a_gap_once_its_mode_was_played() {
    let mut lab = lab([], Some("noise"), Some(Mode::Rollback));
    assert_ends(
        &lab.check(),
        Exit::Success,
        "what no run shows (game: noise in mode rollback)",
    );
    lab.modes = vec![Mode::Heap];
    assert_eq!(summary(&lab.check()), (Exit::Success, String::new()));
}

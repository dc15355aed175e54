use super::*;
use crate::model::scenario::{Scenario, parse};

fn scenario(simulation: &str) -> Subject {
    let text = format!(r#"{{ "simulation": "{simulation}", "seed": 1, "ticks": 1 }}"#);
    let origin = Origin::Pinned("a.json".into());
    Subject::Scenario(Arc::new(Scenario {
        name: "a".into(),
        origin,
        ..parse(&text).unwrap()
    }))
}

/// `plain` has no abilities, and `saves` has `Save`.
fn planner(self_checks: SelfChecks) -> Planner {
    let offer = |name: &str, save| Offer {
        name: name.into(),
        rules: 1,
        save,
        ..Offer::default()
    };
    Planner {
        baseline: Run::plain("host"),
        offers: vec![offer("plain", false), offer("saves", true)],
        calls_maths: false,
        unsupported: Vec::new(),
        self_checks,
        platforms: vec![("dev".into(), Presence::Built)],
        revisions: Vec::new(),
        goldens: true,
    }
}

/// Each other side that applies, marked unless it waits to be run.
fn sides(planner: &Planner, subjects: &[Subject]) -> String {
    let side = |comparison: &Comparison| {
        let mark = match comparison.reason().expect("planning runs nothing") {
            Reason::Unfinished => "",
            Reason::Blocked(_) => " BLOCKED",
            Reason::Excused(_) => " EXCUSED",
            other => panic!("{other:?}"),
        };
        format!("{}{mark}", comparison.other)
    };
    let plan = planner.plan(subjects);
    Vec::from_iter(
        plan.iter()
            .filter(|it| it.reason() != Some(&Reason::Unused))
            .map(side),
    )
    .join(", ")
}

#[test]
fn self_checks_follow_the_abilities_of_the_simulation() {
    let all = planner(SelfChecks::All);
    let everywhere = "dev, host (repeated), host (reused), host (interleaved), host (heap), host (memory), host (threads), \
        host (scheduling), host (environment), host (clock), host (listing), host (line-endings), \
        host (leftovers), host (float-control)";
    assert_eq!(
        sides(&all, &[scenario("plain")]),
        format!("{everywhere}, host (varied), the golden")
    );
    assert_eq!(
        sides(&all, &[scenario("saves")]),
        format!(
            "{everywhere}, host (autosaved), host (restored), host (resumed), dev (saved on host), host (saved on dev), host (varied), the golden"
        )
    );
}

#[test]
fn a_named_mode_must_run_on_at_least_one_simulation() {
    let only = Planner {
        self_checks: SelfChecks::Only(vec![Mode::Restored]),
        ..planner(SelfChecks::All).alone()
    };
    assert_eq!(
        sides(&only, &[scenario("plain")]),
        "host (repeated), host (restored) BLOCKED"
    );
    assert_eq!(
        sides(&only, &[scenario("plain"), scenario("saves")]),
        "host (repeated), host (restored) EXCUSED, host (repeated), host (restored)"
    );
}

#[test]
fn a_bundle_is_blocked_for_just_the_scenarios_that_it_lacks() {
    let subjects = [scenario("plain"), scenario("saves")];
    let hashes = subjects[0].cases().map(|case| case.hash()).collect();
    let recorded = Planner {
        platforms: vec![("macos".into(), Presence::Recorded(Arc::new(hashes)))],
        ..planner(SelfChecks::All).alone()
    };
    assert_eq!(sides(&recorded, &subjects), "macos, macos BLOCKED");
}

#[test]
fn a_revision_is_compared_only_on_its_simulations_and_with_the_goldens_that_it_has() {
    let subjects = [scenario("plain"), scenario("saves")];
    let old = |label: &str, pinned| OldRevision {
        pinned,
        ..OldRevision::new(label, vec!["plain".into()])
    };
    let hashes = subjects
        .iter()
        .flat_map(Subject::cases)
        .map(|case| case.hash())
        .collect();
    let revisions = vec![old("v1", hashes), old("v2", HashSet::new())];
    let gate = Planner {
        revisions,
        ..planner(SelfChecks::All).alone()
    };
    assert_eq!(
        sides(&gate, &subjects),
        "host@v1, the golden of v1, host@v2"
    );
}

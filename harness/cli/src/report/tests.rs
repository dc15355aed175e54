//! What holds for every report.

use std::sync::Arc;

use driftless_core::compare::{self, Match, Reader};
use driftless_core::model::finding::{Cause, Field, Finding, Plot, Role, Site, TrailEntry};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::{Ended, Event, Run};
use driftless_core::model::scenario::{Scenario, parse};
use driftless_core::plan::comparison::{Comparison, Conclusion, GapKind, Reason, Subject};
use driftless_core::verdict::Verdict;
use driftless_core::verdict::results::{ChangedScenario, PlatformEntry, RulesChange, Status};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::grid::Cell;
use super::*;

const HOSTILE: &str =
    "<img src=x>]]>|[a](b)\n```\n::add-mask::x\r##[group]\x1b[2J\u{9b}\u{202e}\u{ffff}";

fn run(platform: &str, mode: Mode) -> Run {
    Run::plain(platform).in_mode(mode)
}

/// A finding on `run` in which every text is `text`.
fn finding(text: &str, run: Run) -> Finding {
    let text = || text.to_owned();
    let site = || Site {
        file: text(),
        line: 1,
        function: Some(text()),
    };
    Finding {
        simulation: text(),
        name: text(),
        scenario: text(),
        member: None,
        tick: 4,
        earliest_tick: None,
        ticks: 9,
        cause: Cause::Float,
        candidates: Vec::new(),
        baseline: Some(run.clone()),
        runs: vec![run],
        also: Vec::new(),
        also_in: Vec::new(),
        fields: vec![Field {
            path: text(),
            expected: text(),
            actual: text(),
        }],
        more_fields: 0,
        evidence: vec![text()],
        site: Some(site()),
        trail: vec![TrailEntry {
            value: Some(text()),
            callee: Some(text()),
            source: Some(text()),
            ..TrailEntry::new(site(), Role::Value)
        }],
        hidden: vec![text()],
        confirmed: false,
        inputs: vec![text().into()],
        help: Some(text()),
        repro: text(),
        share_code: None,
        plot: Some(Plot {
            path: text(),
            points: vec![(3, 1.0, 1.0), (4, 1.0, 2.0)],
        }),
    }
}

fn subject(name: &str) -> Subject {
    let mut scenario = parse(r#"{ "simulation": "game", "seed": 1, "ticks": 9 }"#).unwrap();
    Arc::make_mut(&mut scenario.script).simulation = name.into();
    Subject::Scenario(Arc::new(Scenario {
        name: name.into(),
        ..scenario
    }))
}

/// Of two runs of nine ticks.
fn same() -> Conclusion {
    let run = || {
        Reader::new(
            [
                Event::Digests(0, vec![0; 10]),
                Event::End(Ended::complete(9)),
            ]
            .into_iter()
            .map(Ok),
        )
    };
    match compare::runs(&mut run(), &mut run(), u64::MAX) {
        Ok(Match::Same(agreement)) => Conclusion::Same(agreement),
        other => panic!("{other:?}"),
    }
}

/// One scenario, which `host`, `dev` and `wasm` have played, and `arm64` has not.
fn played(name: &str) -> Results {
    let (subject, host) = (subject(name), Run::plain("host"));
    let others = [
        Run::plain("dev"),
        Run::plain("wasm"),
        run("host", Mode::Repeated),
    ];
    Results {
        platforms: ["host", "dev", "wasm", "arm64"]
            .map(|name| PlatformEntry::new(name, Status::Ready))
            .into(),
        comparisons: others
            .map(|other| Comparison::new(&subject, &host, other).ended(same()))
            .into(),
        ..Results::default()
    }
}

fn outcome(results: &Results) -> Outcome<'_> {
    Outcome::of(results, Task::Compare, Gaps::AreListed)
}

fn hostile() -> Results {
    let text = || HOSTILE.to_owned();
    let mut results = played(HOSTILE);
    results.platforms[0].name = text();
    results.platforms[0].compiler = Some(text());
    results.findings = vec![finding(HOSTILE, run(HOSTILE, Mode::Plain))];
    results.release_notes = vec![RulesChange {
        simulation: text(),
        base: text(),
        from: 1,
        to: 2,
        changed: vec![ChangedScenario {
            title: text(),
            tick: 4,
            fields: vec![text()],
        }],
        unchanged: vec![text()],
    }];
    let gap = vec![Comparison::absent(Reason::gap(GapKind::NoGolden, text()))];
    results
        .and(Results::refusal(text()))
        .and(Results::note(text()))
        .and(gap)
        .and(Error::Unable(text()))
}

#[test]
fn many_scenarios_without_a_golden_take_two_lines() {
    let gap = |nth| Comparison::absent(Reason::gap(GapKind::NoGolden, format!("s{nth} has none")));
    let results = Results::default().and(Vec::from_iter((0..9).map(gap)));
    let page = super::terminal::report(&Outcome::of(&results, Task::Compare, Gaps::AreListed));
    assert!(
        page.contains(" s0 has none\n  8 more scenarios have none either\n"),
        "{page}"
    );
}

fn cells_of(task: Task, change: impl FnOnce(&mut Results)) -> String {
    let mut results = played("a");
    change(&mut results);
    let rows = grid::rows(&Outcome::of(&results, task, Gaps::AreListed));
    text::join(&rows[0].cells)
}

fn cells(change: impl FnOnce(&mut Results)) -> String {
    cells_of(Task::Compare, change)
}

/// Makes the comparison with this run diverge, with a finding under `name`.
fn diverge(results: &mut Results, run: Run, name: &str) {
    let comparison = results
        .comparisons
        .iter_mut()
        .find(|it| it.other == run)
        .unwrap();
    comparison.conclusion = Conclusion::Diverged { tick: 4 };
    results.findings.push(Finding {
        name: name.into(),
        ..finding("a", run)
    });
}

#[test]
fn only_a_whole_comparison_with_a_sound_baseline_is_green() {
    let found = |name, mode| move |it: &mut Results| diverge(it, run(name, mode), "a");
    assert_eq!(cells(|_| ()), "baseline, same, same, not played");
    assert_eq!(
        cells(found("dev", Mode::Plain)),
        "baseline, tick 4, same, not played"
    );
    assert_eq!(
        cells(found("host", Mode::Repeated)),
        "tick 4, undecided, undecided, not played"
    );
    assert_eq!(
        cells(|it| it
            .comparisons
            .iter_mut()
            .for_each(|it| it.conclusion = Conclusion::NotRun(Reason::Unfinished))),
        "undecided, undecided, undecided, not played"
    );
    assert_eq!(
        cells(|it| it.comparisons[0].conclusion =
            Conclusion::NotRun(Reason::Failed(Error::Interrupted))),
        "baseline, failed, same, not played"
    );
    assert_eq!(
        cells_of(Task::Record, |it| for comparison in &mut it.comparisons {
            comparison.baseline = Run::plain(&comparison.other.platform);
            comparison.other.mode = Mode::Repeated;
        }),
        "recorded, recorded, recorded, not played"
    );
}

#[test]
fn a_scenario_is_not_green_beside_the_finding_that_was_shrunk_from_it() {
    let shrunk = |it: &mut Results| {
        ["dev", "wasm"]
            .into_iter()
            .for_each(|name| diverge(it, Run::plain(name), "found/a"))
    };
    assert!(!cells(shrunk).contains("same"));
}

#[test]
fn a_command_that_compares_nothing_never_says_conforms() {
    let results = played("a");
    let outcome = Outcome::of(&results, Task::Other, Gaps::AreListed);
    assert!(json::report(&outcome).contains(r#""verdict": "done""#));
    assert!(html::report(&outcome).contains("<title>driftless: nothing compared<"));
    assert!(markdown::report(&outcome, 999).starts_with("## driftless: nothing compared\n"));
    assert!(!junit::report(&outcome).contains("<testcase"));
}

#[test]
fn no_report_holds_a_control_character_or_a_foreign_workflow_command() {
    let results = hostile();
    let outcome = outcome(&results);
    let annotations = github::annotations(&outcome, None);
    assert_eq!(annotations.lines().count(), 4, "{annotations}");
    for report in [
        anstream::adapter::strip_str(&terminal::report(&outcome)).to_string(),
        json::report(&outcome),
        junit::report(&outcome),
        html::report(&outcome),
        markdown::report(&outcome, usize::MAX),
        annotations,
    ] {
        let is_raw = |c: char| c != '\n' && (c.is_control() || "\u{202e}\u{ffff}".contains(c));
        let is_command = |line: &str| line.trim_start().starts_with("::add-mask");
        assert!(report.contains("add-mask"), "{report}");
        assert!(!report.contains(is_raw), "{report}");
        assert!(!report.contains("##["), "{report}");
        assert!(!report.lines().any(is_command), "{report}");
    }
}

#[test]
fn each_class_of_the_page_has_a_style() {
    let page = html::report(&outcome(&hostile()));
    assert!(page.contains("timeline"));
    for rest in page.split(" class=\"").skip(1) {
        for class in rest.split('"').next().unwrap().split_whitespace() {
            assert!(
                include_str!("page.css").contains(&format!(".{class}")),
                "{class}"
            );
        }
    }
}

#[test]
fn markup_stays_text() {
    let results = hostile();
    let outcome = outcome(&results);
    for report in [junit::report(&outcome), html::report(&outcome)] {
        assert!(!report.contains("<img") && !report.contains("]]>"));
    }
    let summary = markdown::report(&outcome, usize::MAX);
    let prose: String = summary.split("````").step_by(2).collect();
    assert!(prose.contains(r"\<img src=x\>\]\]\>\|\[a\](b)"), "{prose}");
    assert!(!prose.contains("<img src=x>") && !prose.contains("``"));
}

#[test]
fn a_summary_that_is_too_long_keeps_its_verdict_and_says_that_it_was_cut() {
    let summary = markdown::report(&outcome(&hostile()), 400);
    assert!(summary.len() <= 400 && summary.starts_with("## driftless: drift\n"));
    assert!(summary.contains("The rest does not fit"));
}

#[test]
fn the_summary_drafts_release_notes() {
    let mut results = played("a");
    results.release_notes.push(RulesChange {
        simulation: "dungeon".into(),
        base: "v1.0.0".into(),
        from: 1,
        to: 2,
        changed: vec![ChangedScenario {
            title: "dungeon/boss".into(),
            tick: 412,
            fields: vec!["hero.hp".into()],
        }],
        unchanged: vec!["dungeon/away".into()],
    });
    let draft = "### Release notes: dungeon, from rules 1 in v1.0.0 to 2\n\n\
        - dungeon/boss changes from tick 412: hero.hp\n- unchanged: dungeon/away\n";
    assert!(markdown::report(&outcome(&results), usize::MAX).contains(draft));
}

#[test]
fn annotations_past_githubs_ten_are_counted() {
    let results = Results {
        findings: Vec::from_iter(
            (0..25).map(|it| finding(&it.to_string(), run("host", Mode::Heap))),
        ),
        ..played("a")
    };
    let annotations = github::annotations(&outcome(&results), None);
    assert_eq!(annotations.matches("::error ").count(), 10);
    assert!(annotations.contains("::16 more"), "{annotations}");
}

#[test]
fn junit_shares_a_scenarios_time_among_the_platforms_that_played() {
    let mut results = played("a");
    results.times.push((
        results.comparisons[0].subject.title(),
        std::time::Duration::from_secs(6),
    ));
    let report = junit::report(&outcome(&results));
    assert_eq!(
        [r#"time="2.000""#, r#"time="6.000""#].map(|it| report.matches(it).count()),
        [3, 2],
        "{report}"
    );
}

#[test]
fn junit_fails_for_every_finding_even_when_two_share_a_platform() {
    let mut results = played("a");
    results.findings = [Mode::Heap, Mode::Restored]
        .map(|mode| finding("a", run("host", mode)))
        .into();
    assert_eq!(
        junit::report(&outcome(&results))
            .matches("<failure")
            .count(),
        2
    );
}

#[test]
fn the_scope_tells_apart_what_fewer_platforms_played() {
    let (long, host) = (subject("long"), Run::plain("host"));
    let alone = Comparison::new(&long, &host, run("host", Mode::Repeated)).ended(same());
    let results = played("a").and(vec![alone]);
    assert_eq!(
        text::scope(&outcome(&results))[..2],
        [
            "1 scenario, 9 ticks on host, dev, wasm",
            "and 1 scenario, 9 ticks on host"
        ]
    );
}

const SELF_CHECKS: [Mode; 3] = [Mode::Heap, Mode::Restored, Mode::Rollback];

/// Some of: three platforms, three self-checks, two revisions and the golden, on two scenarios.
fn any_results() -> impl Strategy<Value = Results> {
    let error = || Error::Unable("no".into());
    let reasons = [
        Reason::Unfinished,
        Reason::Failed(error()),
        Reason::Blocked(error()),
        Reason::gap(GapKind::MissingPlatform, "no".into()),
        Reason::Excused("no".into()),
        Reason::Elsewhere,
    ];
    let conclusion = prop_oneof![
        12 => Just(same()),
        1 => Just(Conclusion::Diverged { tick: 1 }),
        4 => prop::sample::select(reasons.map(Conclusion::NotRun).to_vec()),
    ];
    prop::collection::vec(prop::option::weighted(0.3, conclusion), 18).prop_map(|conclusions| {
        let host = Run::plain("host");
        let others = (["dev", "wasm", "arm64"].map(Run::plain).into_iter())
            .chain(SELF_CHECKS.map(|mode| host.in_mode(mode)))
            .chain(["v1", "v2"].map(Run::of_revision))
            .chain([host.in_mode(Mode::Golden)]);
        let subjects = [subject("a"), subject("b")];
        let plan = subjects.iter().flat_map(|subject| {
            others
                .clone()
                .map(|other| Comparison::new(subject, &host, other))
        });
        let comparisons = plan
            .zip(conclusions)
            .filter_map(|(comparison, conclusion)| Some(comparison.ended(conclusion?)));
        Results {
            comparisons: comparisons.collect(),
            ..played("")
        }
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn exit_0_takes_a_comparison_and_every_required_one(results in any_results(), gaps_fail: bool) {
        let is_met = |comparison: &Comparison| match &comparison.conclusion {
            Conclusion::Same(_) | Conclusion::NotRun(Reason::Excused(_) | Reason::Elsewhere) => true,
            Conclusion::NotRun(Reason::Gap(_)) => !gaps_fail,
            _ => false,
        };
        let all = &results.comparisons;
        let has_same = all.iter().any(|it| it.agreement().is_some());
        let is_earned = has_same && all.iter().all(is_met);
        let gaps = if gaps_fail { Gaps::Fail } else { Gaps::AreListed };
        let outcome = Outcome::of(&results, Task::Compare, gaps);
        prop_assert_eq!(outcome.exit() == Exit::Success, is_earned);
        prop_assert_eq!(outcome.verdict == Verdict::Conforms, is_earned);
        let junit = junit::report(&outcome);
        prop_assert_eq!(!junit.contains("<failure") && !junit.contains("<error"), is_earned);
    }

    #[test]
    fn the_scope_and_the_grid_name_only_what_ran(results in any_results()) {
        let outcome = outcome(&results);
        // The titles of the subjects that were compared with a run.
        let ran = |other: Run| -> Vec<String> {
            let own = results.comparisons.iter().filter(|it| it.has_run() && it.other == other);
            own.map(|it| it.subject.title()).collect()
        };
        let scope = text::scope(&outcome).join("\n");
        for name in ["dev", "wasm", "arm64"] {
            let own = outcome.scope.groups.iter().filter(|it| it.platforms.contains(&name.into()));
            let claimed: u64 = own.map(|group| group.scenarios).sum();
            prop_assert_eq!(claimed, ran(Run::plain(name)).len() as u64);
        }
        for mode in SELF_CHECKS {
            prop_assert_eq!(scope.contains(&mode.to_string()), !ran(run("host", mode)).is_empty());
        }
        for label in ["v1", "v2"] {
            prop_assert_eq!(scope.contains(label), !ran(Run::of_revision(label)).is_empty());
        }
        for row in grid::rows(&outcome) {
            for (cell, platform) in row.cells.iter().zip(&outcome.platforms) {
                let has_run = ran(Run::plain(&platform.name)).contains(&row.title);
                prop_assert!(*cell != Cell::Same || has_run);
            }
        }
    }
}

//! What holds for every report.

use super::grid::Cell;
use super::*;
use crate::error::Error;
use crate::model::finding::{Cause, Field, Finding, Plot, Site};
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::report::outcome::{GapKind, PlatformEntry, RulesChange, ScenarioEntry, Status, Task};

const HOSTILE: &str =
    "<img src=x>]]>|[a](b)\n```\n::add-mask::x\r##[group]\x1b[2J\u{9b}\u{202e}\u{ffff}";

fn run(platform: &str, mode: Mode) -> Run {
    Run {
        platform: platform.into(),
        revision: None,
        mode,
        saved_on: None,
    }
}

/// A finding on `run` in which every text is `text`.
fn finding(text: &str, run: Run) -> Finding {
    let text = || text.to_owned();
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
        fields: vec![Field {
            path: text(),
            expected: text(),
            actual: text(),
        }],
        more_fields: 0,
        evidence: vec![text()],
        site: Some(Site {
            file: text(),
            line: 1,
            function: Some(text()),
        }),
        help: Some(text()),
        repro: text(),
        share_code: None,
        plot: Some(Plot {
            path: text(),
            points: vec![(3, 1.0, 1.0), (4, 1.0, 2.0)],
        }),
    }
}

/// One scenario, which `host`, `dev` and `wasm` have played, and `arm64` has not.
fn played(name: &str) -> Outcome {
    let ran = ["host", "dev", "wasm"];
    let platforms = ran.iter().chain(&["arm64"]);
    Outcome {
        task: Task::Compare,
        platforms: platforms
            .map(|name| PlatformEntry::new(name, Status::Ran))
            .collect(),
        scenarios: vec![ScenarioEntry {
            simulation: name.into(),
            name: name.into(),
            ticks: 9,
            fingerprint: Some("f00d".into()),
            members: 1,
            settled_at: None,
            platforms: ran.map(Into::into).into(),
        }],
        ..Outcome::default()
    }
}

fn hostile() -> Outcome {
    let text = || HOSTILE.to_owned();
    let mut outcome = played(HOSTILE);
    outcome.platforms[0].name = text();
    outcome.platforms[0].compiler = Some(text());
    outcome.findings = vec![finding(HOSTILE, run(HOSTILE, Mode::Plain))];
    outcome.release_notes = vec![RulesChange {
        simulation: text(),
        base: text(),
        from: 1,
        to: 2,
        changed: vec![(text(), 4, vec![text()])],
        unchanged: vec![text()],
    }];
    outcome.refusals.push(text());
    outcome.note(text());
    outcome.gap(GapKind::NoGolden, text());
    outcome.error(Error::Unable(text()));
    outcome
}

fn cells(change: impl FnOnce(&mut Outcome)) -> String {
    let mut outcome = played("a");
    change(&mut outcome);
    text::join(grid::rows(&outcome)[0].cells.iter().map(Cell::to_string))
}

#[test]
fn only_a_whole_comparison_with_a_sound_baseline_is_green() {
    let found =
        |name, mode| move |it: &mut Outcome| it.findings.push(finding("a", run(name, mode)));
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
        cells(|it| it.scenarios[0].fingerprint = None),
        "undecided, undecided, undecided, not played"
    );
    assert_eq!(
        cells(|it| it.platforms[1].status = Status::Failed),
        "baseline, failed, same, not played"
    );
    assert_eq!(
        cells(|it| it.task = Task::Record),
        "recorded, recorded, recorded, not played"
    );
}

#[test]
fn a_scenario_is_not_green_beside_the_finding_that_was_shrunk_from_it() {
    let shrunk = Finding {
        name: "found/a".into(),
        ..finding("a", run("dev", Mode::Plain))
    };
    assert!(!cells(|it| it.findings.push(shrunk)).contains("same"));
}

#[test]
fn a_command_that_compares_nothing_never_says_conforms() {
    let outcome = Outcome {
        task: Task::Other,
        ..played("a")
    };
    assert!(html::report(&outcome).contains("<title>driftless: nothing compared<"));
    assert!(markdown::report(&outcome, 999).starts_with("## driftless: nothing compared\n"));
    assert!(!junit::report(&outcome).contains("<testcase"));
}

#[test]
fn no_report_holds_a_control_character_or_a_foreign_workflow_command() {
    let outcome = hostile();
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
fn markup_stays_text() {
    let outcome = hostile();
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
    let summary = markdown::report(&hostile(), 400);
    assert!(summary.len() <= 400 && summary.starts_with("## driftless: drift\n"));
    assert!(summary.contains("The rest does not fit"));
}

#[test]
fn the_summary_drafts_release_notes() {
    let mut outcome = played("a");
    outcome.release_notes.push(RulesChange {
        simulation: "dungeon".into(),
        base: "v1.0.0".into(),
        from: 1,
        to: 2,
        changed: vec![("dungeon/boss".into(), 412, vec!["hero.hp".into()])],
        unchanged: vec!["dungeon/away".into()],
    });
    let draft = "### Release notes: dungeon, from rules 1 in v1.0.0 to 2\n\n\
        - dungeon/boss changes from tick 412: hero.hp\n- unchanged: dungeon/away\n";
    assert!(markdown::report(&outcome, usize::MAX).contains(draft));
}

#[test]
fn junit_fails_for_every_finding_even_when_two_share_a_platform() {
    let mut outcome = played("a");
    outcome.findings = [Mode::Heap, Mode::Restored]
        .map(|mode| finding("a", run("host", mode)))
        .into();
    assert_eq!(junit::report(&outcome).matches("<failure").count(), 2);
}

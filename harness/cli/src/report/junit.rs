//! The outcome as JUnit XML: a test for each scenario on each platform.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use driftless_core::model::finding::Finding;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::escape::{plain, plain_lines};
use super::grid::{self, Cell};
use super::outcome::Outcome;
use super::text::{self, Problem};

/// The suite of what belongs to no simulation.
const GENERAL: &str = "driftless";

/// Suites by name.
#[derive(Default)]
struct Suites(BTreeMap<String, TestSuite>);

impl Suites {
    fn add(&mut self, suite: &str, name: &str, status: TestCaseStatus, time: Duration) {
        let suite = plain(suite);
        let mut case = TestCase::new(plain(name), status);
        case.set_classname(&suite).set_time(time);
        let suite = self
            .0
            .entry(suite.clone())
            .or_insert_with(|| TestSuite::new(suite));
        suite
            .set_time(suite.time.unwrap_or_default() + time)
            .add_test_case(case);
    }
}

pub(super) fn report(outcome: &Outcome) -> String {
    let mut suites = Suites::default();
    // The findings that no cell stands for, which get a test of their own.
    let mut untold: Vec<_> = outcome.findings.iter().map(Some).collect();
    let times = HashMap::<_, _>::from_iter(outcome.times.iter().cloned());
    for row in grid::rows(outcome) {
        // The platforms play side by side, so they share the time.
        let has_played = |cell: &Cell| !matches!(cell, Cell::NotPlayed(_));
        let players = row.cells.iter().filter(|it| has_played(it)).count().max(1);
        let share = times.get(&row.title).copied().unwrap_or_default() / players as u32;
        for (cell, platform) in row.cells.iter().zip(&outcome.platforms) {
            let status = match *cell {
                Cell::Diverged {
                    finding: Some(index),
                    ..
                } => {
                    untold[index] = None;
                    failure(&outcome.findings[index])
                }
                Cell::Diverged { .. } => described(failed(), &cell.to_string()),
                Cell::Same | Cell::Accepted | Cell::Baseline | Cell::Recorded => {
                    TestCaseStatus::success()
                }
                _ => described(TestCaseStatus::skipped(), &cell.to_string()),
            };
            let name = format!("{} on {}", row.title, platform.name);
            let time = share * u32::from(has_played(cell));
            suites.add(&row.simulation, &name, status, time);
        }
    }
    for finding in untold.into_iter().flatten() {
        let name = finding.headline();
        suites.add(&finding.simulation, &name, failure(finding), Duration::ZERO);
    }
    let mut problems = Vec::from_iter(text::problems(outcome));
    problems.sort_by_key(|(problem, _)| *problem == Problem::Error);
    for (problem, message) in problems {
        let status = match problem {
            Problem::Refusal => failed(),
            Problem::Gap if !outcome.gaps_fail => TestCaseStatus::skipped(),
            Problem::Gap | Problem::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let first_line = message.lines().next().unwrap_or_default();
        let name = format!("{}: {first_line}", problem.label());
        suites.add(GENERAL, &name, described(status, &message), Duration::ZERO);
    }
    let mut report = Report::new(GENERAL);
    report.set_time(suites.0.values().filter_map(|it| it.time).sum());
    report.add_test_suites(suites.0.into_values());
    report.to_string().expect("written to memory")
}

fn failed() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

fn failure(finding: &Finding) -> TestCaseStatus {
    let mut status = failed();
    status.set_type(finding.label());
    status.set_message(plain(&finding.headline()));
    status.set_description(text::body(finding));
    status
}

fn described(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(plain(message.lines().next().unwrap_or_default()));
    status.set_description(plain_lines(message));
    status
}

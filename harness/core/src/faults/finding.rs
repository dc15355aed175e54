//! A finding before its diagnosis: where it is, and how to see it again.

use driftless::json::Json;

use super::Context;
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::model::scenario::{Case, Scenario, code, session, truncated};
use crate::os::files;
use crate::program::PROGRAM;

/// A longer share code helps nobody in a log.
const MAX_SHOWN_CODE: usize = 2000;
const MAX_CODED_INPUTS: usize = 2000;

/// A finding that says only where it is.
pub fn bare_finding(case: &Case, tick: u64, runs: Vec<Run>, context: Context<'_>) -> Finding {
    let scenario = &case.scenario;
    let file = scenario
        .path()
        .map(|path| files::relative(path, &context.workspace.root));
    let code = share_code(case, tick, &runs, context.rules);
    // A file would play every member of its sweep.
    let own_file = file.as_deref().filter(|_| case.member.is_none());
    let argument = own_file.or(code.as_deref()).unwrap_or_default();
    Finding {
        simulation: scenario.simulation().to_owned(),
        name: scenario.name.clone(),
        member: case.member.clone(),
        tick,
        earliest_tick: None,
        ticks: case.script.ticks,
        cause: Cause::Unknown,
        candidates: Vec::new(),
        baseline: None,
        also: Vec::new(),
        also_in: Vec::new(),
        fields: Vec::new(),
        more_fields: 0,
        evidence: Vec::new(),
        site: None,
        trail: Vec::new(),
        hidden: Vec::new(),
        confirmed: false,
        inputs: session::inputs_at(&case.script, tick)
            .iter()
            .map(Json::to_string)
            .map(|text| serde_json::from_str(&text).unwrap_or(text.into()))
            .collect(),
        help: None,
        repro: repro(argument, &runs, context.baseline.platform()),
        share_code: code.clone().filter(|code| code.len() <= MAX_SHOWN_CODE),
        scenario: file.or(code).unwrap_or_default(),
        plot: None,
        runs,
    }
}

/// The case as far as `tick`. A code cannot hold what a player computed, nor a long session.
fn share_code(case: &Case, tick: u64, runs: &[Run], rules: u32) -> Option<String> {
    if runs.iter().all(|run| run.mode == Mode::Session) {
        return None;
    }
    let is_whole = runs.iter().any(|run| run.mode.row().needs_later_ticks);
    let script = truncated(&case.script, if is_whole { u64::MAX } else { tick });
    let scenario = Scenario {
        peers: case.scenario.peers.clone(),
        ..Scenario::unsaved(String::new(), session::unpacked(&script, MAX_CODED_INPUTS)?)
    };
    Some(code::encode(&scenario, rules))
}

/// The command that shows the finding again, on another platform than `home` if one has it.
fn repro(scenario: &str, runs: &[Run], home: &str) -> String {
    let mut words = vec!["check", scenario];
    let mut played = runs.iter().filter(|run| run.mode != Mode::Session);
    let other = played.clone().find(|run| run.platform != home);
    if let Some(run) = other.or(played.next()) {
        let saver = run.saved_on.as_ref().filter(|_| other.is_none());
        words.extend(["--platform", saver.unwrap_or(&run.platform)]);
        if let Some(revision) = &run.revision {
            words.extend(["--against", revision]);
        }
    }
    PROGRAM.line(words)
}

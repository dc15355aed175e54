//! Comparing the sessions of one game's players, with each other and with a replay.

use std::sync::Arc;

use driftless_core::error::Result;
use driftless_core::faults::Context;
use driftless_core::language::Workspace;
use driftless_core::model::finding::{Cause, Finding};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;
use driftless_core::model::scenario::session::Witness;
use driftless_core::model::scenario::{Scenario, Sweep, truncated};
use driftless_core::plan::comparison::{Comparison, Subject};
use driftless_core::progress::Progress;
use driftless_core::run::{Limits, Side};
use driftless_core::verdict::results::Results;

use crate::players;

const OTHER_SETUPS: &str = "the players were given different setups; if those differ only in the \
    local player, the game must not depend on that, and a scenario with `peers` checks it";

fn is_player(run: &Run) -> bool {
    run.mode == Mode::Session
}

pub fn has_player(finding: &Finding) -> bool {
    finding.runs.iter().any(is_player) || finding.also.iter().any(|(run, _)| is_player(run))
}

/// Whether a finding of the replay is about a player at that tick.
fn explains(finding: &Finding, tick: u64) -> bool {
    let is_player_there = |(run, at): &(Run, u64)| is_player(run) && *at == tick;
    (finding.tick == tick && has_player(finding)) || finding.also.iter().any(is_player_there)
}

fn witness(session: &Scenario) -> &Arc<Witness> {
    &session.witnesses[0]
}

/// The first of the longest.
fn longest(sessions: &[Arc<Scenario>]) -> &Arc<Scenario> {
    let longest = sessions.iter().rev().max_by_key(|it| it.script.ticks);
    longest.expect("clap asks for two")
}

/// Compares each player with the longest session, which builds nothing.
pub fn between_players(
    sessions: &[Arc<Scenario>],
    workspace: &Workspace,
    limits: &Limits,
    progress: &dyn Progress,
) -> Result<Results> {
    let longest = longest(sessions);
    let baseline = Side::session(witness(longest));
    let context = Context {
        baseline: &baseline,
        workspace,
        rules: longest.rules.unwrap_or_default(),
        limits,
        progress,
    };
    let case = longest.cases().next().expect("a session has one member");
    // The verdict covers the ticks that every player is sure of.
    let certain = |it: &Arc<Scenario>| witness(it).guesses_after.unwrap_or(it.script.ticks);
    let ticks = sessions.iter().map(certain).min().unwrap_or(0);
    let shared = Scenario::unsaved(longest.name.clone(), truncated(&case.script, ticks));
    let subject = Subject::Scenario(Arc::new(shared));

    let mut results = Results {
        notes: sessions.iter().flat_map(|it| it.shortcomings()).collect(),
        ..Results::default()
    };
    for other in sessions.iter().filter(|it| !Arc::ptr_eq(it, longest)) {
        let (conclusion, finding) = players::compare(&case, other, context)?;
        let player = witness(other);
        let comparison = Comparison::new(&subject, &baseline.run(), player.run());
        results.comparisons.push(comparison.ended(conclusion));
        results.findings.extend(finding);
        if other.script.setup != longest.script.setup {
            let note = format!("{} has another setup than {}", player.name, baseline.run());
            results.notes.push(note);
        }
    }
    Ok(results)
}

fn is_open(finding: &Finding) -> bool {
    finding.cause == Cause::Unknown
}

/// The tick of the last finding that has no cause yet.
pub fn last_open_tick(results: &Results) -> Option<u64> {
    let open = results.findings.iter().filter(|it| is_open(it));
    open.map(|it| it.tick).max()
}

/// Adds what the replay found. Its finding for a tick says more, so it replaces an open one.
pub fn with_replay(mut results: Results, mut replayed: Results) -> Results {
    replayed.findings.sort_by_key(|it| !has_player(it));
    let is_explained = |tick| replayed.findings.iter().any(|it| explains(it, tick));
    results
        .findings
        .retain(|it| !is_open(it) || !is_explained(it.tick));
    replayed.and(results)
}

/// The longest session, with the witnesses and setups of all that share its rules and seed. It ends
/// once it has reached each player's first kept state from `tick` on.
pub fn merged(sessions: &[Arc<Scenario>], tick: u64) -> Scenario {
    let longest = longest(sessions);
    let (mut witnesses, mut last) = (Vec::new(), tick);
    let mut setups = Vec::from_iter(longest.script.setup.clone());
    for session in sessions {
        if session.rules != longest.rules || session.script.seed != longest.script.seed {
            continue;
        }
        witnesses.push(Arc::clone(witness(session)));
        last = last.max(witness(session).state_ticks(tick).next().unwrap_or(tick));
        let setup = session.script.setup.clone();
        setups.extend(setup.filter(|setup| !setups.contains(setup)));
    }
    Scenario {
        script: Arc::new(truncated(&longest.script, last)),
        peers: match setups.len() {
            0 | 1 => Sweep::default(),
            _ => Sweep::of_setups(setups),
        },
        witnesses,
        ..Scenario::clone(longest)
    }
}

/// Setups that play differently are different inputs, unless one of `pinned` declares them peers.
pub fn blame_setups(results: &mut Results, played: &Scenario, pinned: &[Arc<Scenario>]) {
    if pinned.iter().any(|it| declares_peers(it, played)) {
        return;
    }
    for finding in &mut results.findings {
        if finding.runs.iter().any(|run| run.mode == Mode::Peer) {
            finding.cause = Cause::Inputs;
            finding.help = Some(OTHER_SETUPS.to_owned());
        }
    }
}

/// Whether the players' setups differ only in fields that the `peers` of `pinned` vary.
fn declares_peers(pinned: &Scenario, played: &Scenario) -> bool {
    // A player's setup, with those fields overwritten by the first peer's values.
    let levelled = |player| {
        let own = played.peers.member(player, &played.script).script;
        pinned.peers.member(0, &own).script.setup.clone()
    };
    pinned.simulation() == played.simulation()
        && (1..played.peers.members()).all(|player| levelled(player) == levelled(0))
}

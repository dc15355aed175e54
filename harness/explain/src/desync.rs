//! Why the players of one game differ: what their sessions show, and what a replay adds.

use std::sync::Arc;

use driftless_core::error::Result;
use driftless_core::faults::Context;
use driftless_core::language::Workspace;
use driftless_core::model::finding::{Cause, Finding};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;
use driftless_core::model::scenario::{Scenario, Sweep, truncated};
use driftless_core::players::{Difference, Outcome, Players};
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

/// The players' comparisons with each other, and a finding for each difference.
pub fn between_players(
    players: &Players,
    workspace: &Workspace,
    limits: &Arc<Limits>,
    progress: &dyn Progress,
) -> Result<Results> {
    let mut results = players.results();
    for (places, tick, difference) in players.differences() {
        let both = places.map(|at| &players.all[at]);
        let context = Context {
            baseline: &Side::session(both[0].witness(), limits),
            workspace,
            rules: both[0].session.rules.unwrap_or_default(),
            progress,
        };
        let finding = players::finding(both, tick, difference, context)?;
        results.findings.push(finding);
    }
    Ok(results)
}

/// The game to replay, if the same inputs led to other states at a tick that the first player's
/// session has. That session gets the witnesses and setups of all who had its inputs, and ends at
/// their first kept states from that tick on.
pub fn to_replay(players: &Players) -> Option<Scenario> {
    let first = &players.all[0];
    let is_open = |([one, _], tick, difference): &([usize; 2], u64, &Difference)| {
        matches!(difference, Difference::State { .. })
            && players.all[*one].timeline == first.timeline
            && *tick <= first.last()
    };
    let (_, tick, _) = players.differences().into_iter().rfind(is_open)?;
    let (mut witnesses, mut setups) = (Vec::new(), Vec::new());
    let (mut last, mut same_inputs_until) = (tick, u64::MAX);
    for (place, player) in players.all.iter().enumerate() {
        let pair = players.pair(0, place);
        let other_inputs = pair.and_then(|it| it.other_inputs).unwrap_or(u64::MAX);
        let is_other_game =
            pair.is_some_and(|it| matches!(it.outcome, Outcome::Differs(_, Difference::Start(..))));
        if is_other_game || player.timeline != first.timeline || other_inputs <= tick {
            continue;
        }
        witnesses.push(Arc::clone(player.witness()));
        last = last.max(player.witness().state_ticks(tick).next().unwrap_or(tick));
        same_inputs_until = same_inputs_until.min(other_inputs - 1);
        let setup = player.session.script.setup.clone();
        setups.extend(setup.filter(|setup| player.offset == 0 && !setups.contains(setup)));
    }
    let script = truncated(&first.session.script, last.min(same_inputs_until));
    Some(Scenario {
        script: Arc::new(script),
        peers: match setups.len() {
            0 | 1 => Sweep::default(),
            _ => Sweep::of_setups(setups),
        },
        witnesses,
        ..Scenario::clone(&first.session)
    })
}

/// Adds what the replay found. It says more, so it replaces a finding with no cause once one of its
/// two players has left the replay.
pub fn with_replay(mut results: Results, mut replayed: Results) -> Results {
    replayed.findings.sort_by_key(|it| !has_player(it));
    let left = replayed.findings.iter().flat_map(|it| {
        let also = it.also.iter().map(|(run, tick)| (run, *tick));
        it.runs.iter().map(|run| (run, it.tick)).chain(also)
    });
    results.findings.retain(|it| {
        let is_in = |run| it.runs.contains(run) || it.baseline.as_ref() == Some(run);
        it.cause != Cause::Unknown
            || !left
                .clone()
                .any(|(run, tick)| is_in(run) && tick <= it.tick)
    });
    replayed.and(results)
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

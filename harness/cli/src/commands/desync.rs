//! `cargo driftless desync`.

use std::path::PathBuf;
use std::sync::Arc;

use super::Invocation;
use super::options::PlayArgs;
use crate::check::{Options, Platforms};
use crate::error::{Error, Result};
use crate::explain::{Context, players};
use crate::model::comparison::{Comparison, Subject};
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::results::Results;
use crate::model::run::Run;
use crate::model::scenario::session::Witness;
use crate::model::scenario::{Scenario, Sweep, truncated};
use crate::plan::SelfChecks;
use crate::project::selection::{self, Selection};
use crate::project::sessions;
use crate::release;
use crate::run::Side;

const OTHER_SETUPS: &str = "the players were given different setups; if those differ only in the \
    local player, the game must not depend on that, and a scenario with `peers` checks it";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The sessions of one game, one from each player
    #[arg(value_name = "SESSION", num_args = 2.., required = true)]
    sessions: Vec<PathBuf>,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (options, sessions) = (self.play.options(), sessions::read(&self.sessions)?);
        let mut results = between_players(invocation, &sessions, &options)?;

        // Only a difference that the sessions do not explain needs a build and a replay.
        let is_open = |finding: &Finding| finding.cause == Cause::Unknown;
        let open = results.findings.iter().filter(|it| is_open(it));
        if let Some(tick) = open.map(|it| it.tick).max() {
            let replayed = replay(invocation, &sessions, tick, &options);
            let mut replayed = replayed.unwrap_or_else(Results::from);
            replayed.findings.sort_by_key(|it| !has_player(it));
            // The replay's finding for a tick says more, so it replaces the open one.
            let is_explained = |tick| replayed.findings.iter().any(|it| explains(it, tick));
            results
                .findings
                .retain(|it| !is_open(it) || !is_explained(it.tick));
            results = replayed.and(results);
        }

        for finding in results.findings.iter_mut().filter(|it| has_player(it)) {
            finding.repro = self.command_line();
        }
        Ok(results)
    }

    fn command_line(&self) -> String {
        let paths = Vec::from_iter(self.sessions.iter().map(|path| path.to_string_lossy()));
        let command = ["cargo", "driftless", "desync"].into_iter();
        shlex::try_join(command.chain(paths.iter().map(AsRef::as_ref))).unwrap_or_default()
    }
}

fn is_player(run: &Run) -> bool {
    run.mode == Mode::Session
}

fn has_player(finding: &Finding) -> bool {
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
fn between_players(
    invocation: &Invocation<'_>,
    sessions: &[Arc<Scenario>],
    options: &Options,
) -> Result<Results> {
    let longest = longest(sessions);
    let baseline = Side::session(witness(longest));
    let context = Context {
        baseline: &baseline,
        root: &invocation.workspace.root,
        rules: longest.rules.unwrap_or_default(),
        limits: &options.limits(&invocation.workspace)?,
        progress: invocation.progress,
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

/// Plays the game here, a little past `tick`, and compares each player with that.
fn replay(
    invocation: &Invocation<'_>,
    sessions: &[Arc<Scenario>],
    tick: u64,
    options: &Options,
) -> Result<Results> {
    let root = &invocation.workspace.root;
    let scenario = Arc::new(merged(sessions, tick));
    let selection = Selection::with(root, vec![Arc::clone(&scenario)])?;
    let mut checker = invocation.build(options, &selection)?;
    let rules = selection::offer(root, &scenario, checker.offers())?.rules;
    let planner = match scenario.rules.filter(|recorded| *recorded != rules) {
        None => checker.platforms.planner(options.self_checks()),
        Some(recorded) => {
            let release = release::release_with(&checker, scenario.simulation(), recorded)?;
            let release = release.ok_or_else(|| {
                Error::Unable(format!(
                    "the sessions cannot be replayed, since this is rules {rules} \
                     and no release has rules {recorded}"
                ))
            })?;
            Platforms::planner_for(&release::play_on(&mut checker, release)?, SelfChecks::None)
        }
    };
    let plan = planner.plan(&[Subject::Scenario(Arc::clone(&scenario))]);
    let mut results = checker.carry_out(&plan)?;

    // Setups that play differently are different inputs, unless a scenario declares them peers.
    if !checker
        .neighbours
        .iter()
        .any(|it| declares_peers(it, &scenario))
    {
        for finding in &mut results.findings {
            if finding.runs.iter().any(|run| run.mode == Mode::Peer) {
                finding.cause = Cause::Inputs;
                finding.help = Some(OTHER_SETUPS.to_owned());
            }
        }
    }
    Ok(results)
}

/// The longest session, with the witnesses and setups of all that share its rules and seed. It ends
/// once it has reached each player's first kept state from `tick` on.
fn merged(sessions: &[Arc<Scenario>], tick: u64) -> Scenario {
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

/// Whether the players' setups differ only in fields that the `peers` of `pinned` vary.
fn declares_peers(pinned: &Scenario, played: &Scenario) -> bool {
    // A player's setup, with those fields overwritten by the first peer's values.
    let levelled = |player| {
        let (_, own) = played.peers.member(player, &played.script);
        let (_, levelled) = pinned.peers.member(0, &own);
        levelled.setup.clone()
    };
    pinned.simulation() == played.simulation()
        && (1..played.peers.members()).all(|player| levelled(player) == levelled(0))
}

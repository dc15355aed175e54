//! Findings that players' sessions take part in.

use driftless::json::Json;
use driftless::protocol::Script;
use driftless::session::{first_other_digest, first_other_inputs};
use driftless_core::compare::{self, Match, Reader};
use driftless_core::error::{Error, Result};
use driftless_core::faults::{Context, Fault, bare_finding};
use driftless_core::model::finding::{Cause, Field, Finding};
use driftless_core::model::run::{Ended, Event};
use driftless_core::model::scenario::session::{self, Witness};
use driftless_core::model::scenario::{Case, Scenario};
use driftless_core::passes::digests::Played;
use driftless_core::passes::session::fields;
use driftless_core::plan::comparison::{Conclusion, Reason};
use driftless_core::run::Side;

use super::clues;
use super::finding::{list_fields, why_no_fields};

const ACCEPTED: &str = "a difference that is accepted still changes a player's digests; leave its fields out of `state`, or fix it";
const NOT_REPRODUCED: &str = "no platform or self-check here reproduces it, so something outside the inputs changed that player's state";
const OUTSIDE: &str = "look for code that changes the state outside `step`, and for an input that was applied but not recorded";

/// Says who left the replay, and which run here does the same.
pub(super) fn describe(
    finding: &mut Finding,
    fault: &Fault,
    played: &Played,
    context: Context<'_>,
) {
    let divergence = |side: &Side| played.divergence_of(side);
    let here = || fault.sides.iter().filter(|side| side.witness().is_none());
    for side in &fault.sides {
        let Some(witness) = side.witness() else {
            continue;
        };
        let (name, build) = (&witness.name, side.traits());
        let alike = here().find(|other| divergence(other) == divergence(side));
        finding.evidence.push(format!(
            "{name} left the replay; it was played on {} with {}",
            build.target, build.compiler
        ));
        finding
            .evidence
            .extend(alike.map(|other| format!("{} reproduces it", other.run())));
        if here().next().is_some() {
            continue;
        }
        let is_accepted = |(side, compared): &&(Side, Match)| {
            matches!(compared, Match::Accepted(_)) && side.traits().target == build.target
        };
        if let Some((accepted, _)) = played.sides.iter().find(is_accepted) {
            finding.evidence.push(format!(
                "{} has that target and leaves the replay too, as golden/Cargo.toml accepts",
                accepted.run()
            ));
            finding.help = Some(ACCEPTED.into());
            continue;
        }
        finding.earliest_tick = Some(witness.gap_start(fault.tick)).filter(|it| *it < fault.tick);
        finding.evidence.push(NOT_REPRODUCED.into());
        let mut targets = played
            .sides
            .iter()
            .map(|it| &it.0)
            .chain([context.baseline])
            .filter(|it| it.witness().is_none());
        finding.help = Some(match targets.any(|it| it.traits().target == build.target) {
            true => OUTSIDE.to_owned(),
            false => format!(
                "no platform here has the target {}, so try one first; then {OUTSIDE}",
                build.target
            ),
        });
    }
}

/// How a second player's session compares with the first's, with no replay.
pub fn compare(
    first: &Case,
    second: &Scenario,
    context: Context<'_>,
) -> Result<(Conclusion, Option<Finding>)> {
    let (ours, theirs) = (&first.scenario.witnesses[0], &second.witnesses[0]);
    let (a, b) = (&*first.script, &*second.script);
    let finding = |tick| Finding {
        baseline: Some(ours.run()),
        ..bare_finding(first, tick, vec![theirs.run()], context)
    };
    let digests = first_other_digest(&ours.digests, &theirs.digests);
    let until = digests.unwrap_or(u64::MAX);
    let inputs = first_other_inputs(
        &Vec::from_iter(session::blocks(a)),
        &Vec::from_iter(session::blocks(b)),
        until,
    );
    let inputs = inputs
        .map_err(|misfit| Error::Input(format!("{} or {}: {misfit}", ours.name, theirs.name)))?;

    let is_guess = |tick: u64| {
        [ours, theirs]
            .iter()
            .any(|it| it.guesses_after.is_some_and(|last| tick > last))
    };

    let finding = if let Some((cause, field)) = other_start(&first.scenario, second) {
        let help = "the players did not start the same game; compare these when they connect";
        Finding {
            cause,
            fields: vec![field],
            help: Some(help.into()),
            ..finding(0)
        }
    } else if let Some((tick, inputs)) = inputs {
        if is_guess(tick) {
            return Ok((unless_blind([ours, theirs], tick - 1), None));
        }
        let [expected, actual] = inputs.clone().map(|it| Json::List(it).to_string());
        let help = "the players were given different inputs; look in the netcode for one that is lost, late or out of order";
        Finding {
            cause: Cause::Inputs,
            fields: vec![Field {
                path: "inputs".into(),
                expected,
                actual,
            }],
            evidence: lost([ours, theirs], &inputs),
            help: Some(help.into()),
            ..finding(tick)
        }
    } else {
        match digests {
            Ok(tick) => {
                let mut finding = finding(tick);
                match fields(context.baseline, theirs, first, tick, context.limits)? {
                    Ok(pair) => list_fields(&mut finding, &pair, &clues::of(&pair)),
                    Err(why) => finding.evidence.push(why_no_fields(why).into()),
                }
                finding
            }
            Err(_) => return Ok((unless_blind([ours, theirs], a.ticks.min(b.ticks)), None)),
        }
    };
    Ok((Conclusion::Diverged { tick: finding.tick }, Some(finding)))
}

/// Two players agree wherever both have a digest, up to `last`. That counts only if they share
/// enough digests.
fn unless_blind([ours, theirs]: [&Witness; 2], last: u64) -> Conclusion {
    let mut other = theirs.digests.ticks().peekable();
    let is_shared = |tick: &u64| {
        while other.next_if(|it| it < tick).is_some() {}
        other.peek() == Some(tick)
    };
    let Some(tick) = session::blind_from(ours.digests.ticks().filter(is_shared), last) else {
        let run = |witness: &Witness| {
            let cut = |(first, all): &(u64, Vec<u64>)| {
                let count = (last + 1).saturating_sub(*first) as usize;
                Event::Digests(*first, all[..count.min(all.len())].to_vec())
            };
            let events = Vec::from_iter(witness.digests.0.iter().map(cut));
            Reader::new(
                events
                    .into_iter()
                    .chain([Event::End(Ended::complete(last))])
                    .map(Ok),
            )
        };
        return match compare::runs(&mut run(ours), &mut run(theirs), u64::MAX) {
            Ok(Match::Same(agreement)) => Conclusion::Same(agreement),
            _ => Conclusion::NotRun(Reason::Unfinished),
        };
    };
    Conclusion::NotRun(Reason::Blocked(Error::Unable(format!(
        "from tick {tick} on, no tick has a digest in both {} and {}; call `witness` on every tick",
        ours.name, theirs.name
    ))))
}

/// Setups may differ in the local player, so they count only if the replay shows that they matter.
fn other_start(ours: &Scenario, theirs: &Scenario) -> Option<(Cause, Field)> {
    let save = |script: &Script| {
        script
            .save
            .as_ref()
            .map_or("none".into(), |it| format!("{} bytes", it.len()))
    };
    let rules = |it: &Scenario| it.rules.map_or("none".into(), |it| it.to_string());
    let (a, b) = (&ours.script, &theirs.script);
    let field = |path: &str, expected, actual| Field {
        path: path.into(),
        expected,
        actual,
    };
    if ours.rules != theirs.rules {
        Some((Cause::Rules, field("rules", rules(ours), rules(theirs))))
    } else if a.seed != b.seed {
        let [expected, actual] = [a, b].map(|it| it.seed.to_string());
        Some((Cause::Inputs, field("seed", expected, actual)))
    } else if a.save != b.save
        && first_other_digest(&ours.witnesses[0].digests, &theirs.witnesses[0].digests).is_ok()
    {
        let other = format!("another of {}", save(b));
        Some((Cause::Inputs, field("save", save(a), other)))
    } else {
        None
    }
}

/// A sentence for each input that only one player has.
fn lost(players: [&Witness; 2], inputs: &[Vec<Json>; 2]) -> Vec<String> {
    let count = |side: usize, input: &Json| inputs[side].iter().filter(|it| *it == input).count();
    let lacks = |side: usize| {
        let input = inputs[1 - side]
            .iter()
            .find(|it| count(side, it) < count(1 - side, it))?;
        Some(format!(
            "{} has lost, or was never given, the input {input}",
            players[side].name
        ))
    };
    let lacking = Vec::from_iter([0, 1].into_iter().filter_map(lacks));
    if lacking.is_empty() {
        vec!["they have the same inputs in another order".into()]
    } else {
        lacking
    }
}

//! Findings that players' sessions take part in.

use driftless::json::Json;
use driftless_core::compare::Match;
use driftless_core::error::Result;
use driftless_core::faults::{Context, Fault, bare_finding};
use driftless_core::model::finding::{Cause, Field, Finding};
use driftless_core::model::scenario::session::Witness;
use driftless_core::passes::digests::Played;
use driftless_core::passes::session::fields;
use driftless_core::players::{Difference, Player};
use driftless_core::run::Side;

use super::clues;
use super::finding::{list_fields, why_no_fields};

const ACCEPTED: &str = "a difference that is accepted still changes a player's digests; leave its fields out of `state`, or fix it";
pub(super) const NOT_REPRODUCED: &str = "no platform or self-check here reproduces it, so something outside the inputs changed that player's state";
const OTHER_START: &str =
    "the players did not start the same game; compare these when they connect";
const OTHER_INPUTS: &str = "the players were given different inputs; look in the netcode for one that is lost, late or out of order";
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
        // A session of JavaScript has the runtime's name for its target.
        let is_runtime = |it: &Side| it.traits().compiler.split(' ').next() == Some(&build.target);
        finding.help = Some(
            match targets.any(|it| it.traits().target == build.target || is_runtime(it)) {
                true => OUTSIDE.to_owned(),
                false => format!(
                    "no platform here has the target {}, so try one first; then {OUTSIDE}",
                    build.target
                ),
            },
        );
    }
}

/// What two players' sessions show of a difference, with no replay. The first is the baseline.
pub(super) fn finding(
    both @ [ours, theirs]: [&Player; 2],
    tick: u64,
    difference: &Difference,
    context: Context<'_>,
) -> Result<Finding> {
    let case = ours.session.cases().next().expect("a session has a member");
    let mut finding = Finding {
        baseline: Some(ours.witness().run()),
        ..bare_finding(&case, tick, vec![theirs.witness().run()], context)
    };
    match difference {
        Difference::Start(cause, field) => {
            (finding.cause, finding.fields) = (*cause, vec![field.clone()]);
            finding.help = Some(OTHER_START.into());
        }
        Difference::Inputs(inputs) => {
            let [expected, actual] = inputs.clone().map(|it| Json::List(it).to_string());
            finding.cause = Cause::Inputs;
            finding.fields = vec![Field {
                path: "inputs".into(),
                expected,
                actual,
            }];
            finding.evidence = lost(both.map(|it| &**it.witness()), inputs);
            finding.help = Some(OTHER_INPUTS.into());
        }
        Difference::State { earliest } => {
            finding.earliest_tick = Some(*earliest).filter(|it| *it < tick);
            match fields(context.baseline, theirs.witness(), &case, tick)? {
                Ok(pair) => list_fields(&mut finding, &pair, &clues::of(&pair)),
                Err(why) => finding.evidence.push(why_no_fields(why).into()),
            }
        }
    }
    Ok(finding)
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

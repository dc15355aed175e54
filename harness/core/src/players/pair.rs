//! Comparing two players, on the ticks that both have.

use std::sync::Arc;

use driftless::json::Json;
use driftless::session::{Guesses, first_other_inputs};

use super::Player;
use crate::compare::{self, Agreement, Match, Reader};
use crate::error::{Error, Result};
use crate::model::finding::{Cause, Field};
use crate::model::scenario::session;
use crate::run;

#[derive(Clone, Debug)]
pub struct Pair {
    pub outcome: Outcome,
    /// The first tick at which their inputs differ, even if only as predictions.
    pub other_inputs: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// They agree on the ticks that both witnessed, which may be none.
    Alike {
        agreement: Option<Agreement>,
        /// The last tick at which both were in the game, with the same inputs.
        last: u64,
        /// From here to `last`, their shared digests stop for longer than they paused before.
        blind_from: Option<u64>,
    },
    Differs(u64, Difference),
    /// They played no tick together.
    Apart,
    /// The sessions cannot tell, for this reason.
    Undecided(String),
}

#[derive(Clone, Debug)]
pub enum Difference {
    /// They did not start the same game.
    Start(Cause, Field),
    Inputs([Vec<Json>; 2]),
    /// The same inputs led to other states, from this tick on at the earliest.
    State {
        earliest: u64,
    },
}

impl Pair {
    pub(super) fn compare(both @ [ours, theirs]: [&Player; 2]) -> Result<Self> {
        let names = both.map(|it| it.witness().name.as_str()).join(" and ");
        let (first, last) = (
            ours.joined.max(theirs.joined),
            ours.last().min(theirs.last()),
        );
        let without_inputs = |outcome| {
            Ok(Self {
                outcome,
                other_inputs: None,
            })
        };
        if let Some(difference) = other_game(both) {
            return without_inputs(Outcome::Differs(0, difference));
        } else if ours.timeline != theirs.timeline {
            return without_inputs(Outcome::Undecided(format!(
                "{names} do not start alike, and no state or inputs show which of their ticks \
                 belong together; witness every tick, or give a late joiner the match's tick numbers"
            )));
        } else if first > last {
            return without_inputs(Outcome::Apart);
        }

        let [a, b] = both.map(|it| Vec::from_iter(session::blocks(&it.session.script)));
        let inputs = first_other_inputs(&a, &b, first + 1..=last)
            .map_err(|misfit| Error::Input(format!("{names}: {misfit}")))?;
        let other_inputs = inputs.as_ref().map(|(tick, _)| *tick);
        let is_after = |tick, limit: fn(Guesses) -> u64| {
            let mut guesses = both.iter().filter_map(|it| it.witness().guesses);
            guesses.any(|it| tick > limit(it))
        };
        let states = states(both, first, other_inputs.map_or(last, |tick| tick - 1))?;
        let outcome = match (states, inputs) {
            (states @ Outcome::Differs(..), _) | (states, None) => states,
            (states, Some((tick, _))) if is_after(tick, |it| it.likely_after) => states,
            (_, Some((tick, _))) if is_after(tick, |it| it.possible_after) => {
                Outcome::Undecided(format!(
                    "{names} have other inputs at tick {tick}, which was never confirmed; no rollback \
                     reached so far back, so an input may have been lost; call `confirm`, or play on \
                     after a desync"
                ))
            }
            (_, Some((tick, inputs))) => Outcome::Differs(tick, Difference::Inputs(inputs)),
        };
        Ok(Self {
            outcome,
            other_inputs,
        })
    }
}

/// What the digests show, from tick `first` to `last`.
fn states(both @ [ours, theirs]: [&Player; 2], first: u64, last: u64) -> Result<Outcome> {
    let [mut a, mut b] = both
        .map(|it| Reader::new(run::session::events(Arc::clone(it.witness()), last, None).map(Ok)));
    let agreement = match compare::runs(&mut a, &mut b, u64::MAX)? {
        Match::Diverged(divergence) => {
            let (tick, saves) = (divergence.tick, both.map(|it| &it.session.script.save));
            let agreed = shared_ticks(both).take_while(|it| *it < tick).last();
            let earliest = agreed.map_or(first, |tick| tick + 1);
            let is_other_save = ours.offset == theirs.offset && saves[0] != saves[1];
            return Ok(match agreed {
                None if is_other_save => Outcome::Differs(ours.offset, other_save(both)),
                _ => Outcome::Differs(tick, Difference::State { earliest }),
            });
        }
        // The state that both start from shows nothing of their play.
        Match::Same(agreement) => Some(agreement).filter(|it| it.ticks() > 0),
        _ => None,
    };
    if agreement.is_none() && last <= first {
        return Ok(Outcome::Apart);
    }
    let blind_from = session::blind_from(shared_ticks(both), last).map(|tick| tick.max(first));
    Ok(Outcome::Alike {
        agreement,
        last,
        blind_from: blind_from.or(agreement.is_none().then_some(first + 1)),
    })
}

fn shared_ticks([ours, theirs]: [&Player; 2]) -> impl Iterator<Item = u64> {
    let mut other = theirs.witness().digests.ticks().peekable();
    ours.witness().digests.ticks().filter(move |tick| {
        while other.next_if(|it| it < tick).is_some() {}
        other.peek() == Some(tick)
    })
}

fn start(cause: Cause, path: &str, [expected, actual]: [String; 2]) -> Difference {
    let field = Field {
        path: path.into(),
        expected,
        actual,
    };
    Difference::Start(cause, field)
}

/// Setups may differ in the local player, so they count only if the replay shows that they matter.
/// Nor need a player know the seed who has joined from a save.
fn other_game(both @ [ours, theirs]: [&Player; 2]) -> Option<Difference> {
    let [a, b] = both.map(|it| &it.session);
    let has_joined = ours.timeline == theirs.timeline && a.script.save != b.script.save;
    if a.rules != b.rules {
        let rules = [a, b].map(|it| it.rules.map_or("none".into(), |it| it.to_string()));
        Some(start(Cause::Rules, "rules", rules))
    } else if a.script.seed != b.script.seed && !has_joined {
        let seeds = [a, b].map(|it| it.script.seed.to_string());
        Some(start(Cause::Inputs, "seed", seeds))
    } else {
        None
    }
}

fn other_save(both: [&Player; 2]) -> Difference {
    let [ours, theirs] = both.map(|it| match &it.session.script.save {
        Some(save) => format!("{} bytes", save.len()),
        None => "none".into(),
    });
    let saves = [ours, format!("another of {theirs}")];
    start(Cause::Inputs, "save", saves)
}

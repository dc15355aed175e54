//! Putting the sessions of one game on one timeline. A session that starts from a save counts its
//! ticks from there, and does not say which tick of the match that was.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use driftless::session::first_other_inputs;

use crate::model::scenario::Scenario;
use crate::model::scenario::session::{self, Witness};

/// A mark that a session has more often than this says little about the time, and costs much.
const MAX_REPEATS: usize = 64;
const MAX_VOTERS: usize = 4096;
/// So many consecutive inputs make a mark, since a game may have only a few kinds.
const INPUTS_IN_A_MARK: usize = 16;

/// One player's session, with the ticks of its timeline.
#[derive(Clone, Debug)]
pub struct Player {
    pub session: Arc<Scenario>,
    /// Only players with the same number could be aligned with each other.
    pub timeline: usize,
    /// The tick at which its own tick 0 lies.
    pub offset: u64,
    /// It has no digest before this tick, and no input up to it.
    pub joined: u64,
    /// Whether the game was under way by then, so that its own inputs cannot replay it.
    pub is_late: bool,
}

impl Player {
    pub fn witness(&self) -> &Arc<Witness> {
        &self.session.witnesses[0]
    }

    pub fn last(&self) -> u64 {
        self.session.script.ticks
    }
}

/// Something that every player who was there has seen: its hash, and its tick.
type Mark = (u64, i64);

/// Each session must have one witness.
pub(super) fn align(mut sessions: Vec<Scenario>) -> Vec<Player> {
    sessions.sort_by_key(|it| it.script.save.is_some());
    let mut players = Vec::new();
    while !sessions.is_empty() {
        let mut placed = vec![(sessions.remove(0), 0)];
        while let Some((index, offset)) = place_one(&placed, &sessions) {
            placed.push((sessions.remove(index), offset));
        }
        let origin = placed.iter().map(|it| it.1).min().unwrap_or(0);
        let first_input = |(session, offset): &(Scenario, i64)| {
            let input = session::inputs(&session.script, 0).next()?;
            Some(input.tick + offset.abs_diff(origin))
        };
        let first_inputs = Vec::from_iter(placed.iter().map(first_input));
        let timeline = players.len();
        for ((session, offset), first_input) in placed.into_iter().zip(&first_inputs) {
            let offset = offset.abs_diff(origin);
            let session = Arc::new(session::delayed(session, offset));
            let first_digest = session.witnesses[0].digests.ticks().next();
            let firsts = [first_digest, first_input.map(|tick| tick - 1)];
            let joined = firsts.into_iter().flatten().min().unwrap_or(offset);
            players.push(Player {
                is_late: offset > 0 || first_inputs.iter().flatten().any(|it| *it <= joined),
                session,
                timeline,
                offset,
                joined,
            });
        }
    }
    players
}

/// One of `rest` and its offset, by the best evidence that any of them has.
fn place_one(placed: &[(Scenario, i64)], rest: &[Scenario]) -> Option<(usize, i64)> {
    let ways: [fn(&Scenario, &Scenario) -> Option<i64>; 4] = [
        |ours, theirs| (ours.script.save == theirs.script.save).then_some(0),
        |ours, theirs| vote(digest_marks(ours), digest_marks(theirs)),
        |ours, theirs| have_loaded_together(ours, theirs).then_some(0),
        // A save that does not restore the state leaves only the inputs to go by.
        |ours, theirs| vote(input_marks(ours), input_marks(theirs)),
    ];
    ways.iter().find_map(|way| {
        rest.iter().enumerate().find_map(|(index, theirs)| {
            let beside = |(ours, offset): &(Scenario, i64)| Some(offset + way(ours, theirs)?);
            Some((index, placed.iter().find_map(beside)?))
        })
    })
}

/// Whether both start from a save, and have the same inputs from there.
fn have_loaded_together(ours: &Scenario, theirs: &Scenario) -> bool {
    let [a, b] = [ours, theirs].map(|it| Vec::from_iter(session::blocks(&it.script)));
    (ours.script.save.is_some() && theirs.script.save.is_some())
        && matches!(first_other_inputs(&a, &b, 1..=u64::MAX), Ok(None))
}

fn digest_marks(session: &Scenario) -> Vec<Mark> {
    let digests = &session.witnesses[0].digests;
    let all = digests.0.iter().flat_map(|(_, stretch)| stretch).copied();
    all.zip(digests.ticks().map(|tick| tick as i64)).collect()
}

fn input_marks(session: &Scenario) -> Vec<Mark> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let inputs = session::inputs(&session.script, 0);
    let inputs = Vec::from_iter(inputs.map(|it| (hasher.hash_one(it.value.to_string()), it.tick)));
    let mark = |window: &[(u64, u64)]| {
        let first = window[0].1;
        let relative = Vec::from_iter(window.iter().map(|(hash, tick)| (hash, tick - first)));
        (hasher.hash_one(relative), first as i64)
    };
    inputs.windows(INPUTS_IN_A_MARK).map(mark).collect()
}

/// How much later `ours` has the same marks, by the most of them. There is none on a tie.
fn vote(mut ours: Vec<Mark>, theirs: Vec<Mark>) -> Option<i64> {
    ours.sort_unstable();
    let alike = |(hash, tick): Mark| {
        let rest = &ours[ours.partition_point(|it| it.0 < hash)..];
        let alike = &rest[..rest.partition_point(|it| it.0 == hash)];
        (1..=MAX_REPEATS)
            .contains(&alike.len())
            .then_some((alike, tick))
    };
    let mut votes = HashMap::<i64, usize>::new();
    for (alike, tick) in theirs.into_iter().filter_map(alike).take(MAX_VOTERS) {
        for (_, own) in alike {
            *votes.entry(own - tick).or_default() += 1;
        }
    }
    let most = votes.values().max()?;
    let mut winners = votes.iter().filter(|(_, count)| *count == most);
    let (offset, _) = winners.next()?;
    winners.next().is_none().then_some(*offset)
}

//! A player's session as a scenario, with what that player's machine computed.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftless::json::Json;
use driftless::protocol::{Build, Input, PackedInputs, Script};
use driftless::session::{self, Digests, Guesses, Header, Ticks, Unpacked};
use driftless::state::State;
use driftless::{Session, SessionLimits};

use super::{MAX_TICKS, Scenario};
use crate::model::mode::Mode;
use crate::model::run::Run;

pub const EXTENSION: &str = "session";
/// Its inputs must fit one message to an adapter.
pub const MAX_BYTES: u64 = 250 << 20;
/// Limits the inputs that are turned into values, which take up to 32 times as much memory.
const MAX_UNPACKED_BYTES: u64 = 32 << 20;

/// What one player's machine computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub name: String,
    pub build: Option<Build>,
    pub digests: Digests,
    states: BTreeMap<u64, Vec<u8>>,
    pub is_finished: bool,
    pub guesses: Option<Guesses>,
    /// Each tick that the player rolled back to, with the number of ticks that this took back.
    pub rollbacks: BTreeMap<u64, u64>,
}

impl Witness {
    pub fn run(&self) -> Run {
        Run::plain(&self.name).in_mode(Mode::Session)
    }

    pub fn state(&self, tick: u64) -> Option<State> {
        session::decode_state(self.states.get(&tick)?)
    }

    /// The earliest tick at which it may have diverged if its digest differs at `tick`, since not
    /// every tick need have a digest.
    pub fn gap_start(&self, tick: u64) -> u64 {
        self.digests.before(tick).map_or(0, |it| it + 1)
    }

    /// The ticks from this one on whose states it has kept.
    pub fn state_ticks(&self, first: u64) -> impl Iterator<Item = u64> {
        self.states.range(first..).map(|(tick, _)| *tick)
    }
}

/// The first tick of the stretch before `last` that has no digests, given the ticks that have one,
/// in order. A game may take digests only now and then, so a stretch no longer than an earlier
/// pause does not count.
pub fn blind_from(ticks: impl Iterator<Item = u64>, last: u64) -> Option<u64> {
    let (mut latest, mut longest_pause) = (None, 1);
    for tick in ticks.take_while(|tick| *tick <= last) {
        longest_pause = longest_pause.max(tick - latest.replace(tick).unwrap_or(tick));
    }
    latest.map_or(Some(0), |tick| {
        (last - tick > longest_pause).then_some(tick + 1)
    })
}

impl Scenario {
    /// What a session lacks, as notes.
    pub fn shortcomings(&self) -> impl Iterator<Item = String> {
        let last = self.script.ticks;
        self.witnesses.iter().flat_map(move |witness| {
            let name = &witness.name;
            let cut = (!witness.is_finished)
                .then(|| format!("{name} is cut short, and has the ticks up to {last}"));
            let blind = blind_from(witness.digests.ticks(), last).filter(|_| self.rules.is_some());
            let blind = blind.map(|tick| {
                let why = "so nothing shows that its inputs are all that the player had";
                format!("{name} has no digests from tick {tick} on, {why}")
            });
            let guessed = witness.guesses.map(|guesses| {
                let tick = guesses.possible_after;
                format!(
                    "{name} never called `confirm`, so its inputs after tick {tick} may be guesses"
                )
            });
            [cut, blind, guessed].into_iter().flatten()
        })
    }
}

/// `name` is what reports call the player. An error names the cause.
pub fn read(bytes: &[u8], name: String) -> Result<Scenario, String> {
    let limits = SessionLimits {
        ticks: MAX_TICKS,
        bytes: MAX_BYTES as usize,
    };
    let session = Session::open(bytes, limits).map_err(|refusal| refusal.to_string())?;
    let Header {
        simulation,
        rules,
        seed,
        setup,
    } = session.header().clone();
    let pack = |block: Ticks<'_>| {
        let (after, last) = (block.after, block.last);
        Unpacked::new(after, last, block.inputs)
            .map_err(|misfit| format!("the session is damaged after tick {after}: {misfit}"))?;
        let bytes = block.inputs.into();
        Ok(PackedInputs { after, last, bytes })
    };
    let script = Script {
        simulation,
        seed,
        setup: Some(setup),
        ticks: session.ticks(),
        inputs: Vec::new(),
        save: session.save().map(Arc::from),
        packed: session.blocks().map(pack).collect::<Result<_, String>>()?,
    };
    let witness = Witness {
        name,
        build: session.build().cloned(),
        digests: Digests::of(&session),
        states: session
            .states()
            .map(|(tick, state)| (tick, state.to_vec()))
            .collect(),
        is_finished: session.is_finished(),
        guesses: session.guesses(),
        rollbacks: session.rollbacks(),
    };
    Ok(Scenario {
        rules,
        witnesses: vec![Arc::new(witness)],
        ..Scenario::unsaved(String::new(), script)
    })
}

/// The session with each tick so much later. It can then be compared, but no longer played.
pub(crate) fn delayed(mut session: Scenario, ticks: u64) -> Scenario {
    let script = Arc::make_mut(&mut session.script);
    script.ticks += ticks;
    for block in &mut script.packed {
        (block.after, block.last) = (block.after + ticks, block.last + ticks);
    }
    for witness in session.witnesses.iter_mut().map(Arc::make_mut) {
        witness.digests.0.iter_mut().for_each(|it| it.0 += ticks);
        let states = std::mem::take(&mut witness.states).into_iter();
        witness.states = states.map(|(tick, it)| (tick + ticks, it)).collect();
        let rollbacks = std::mem::take(&mut witness.rollbacks).into_iter();
        witness.rollbacks = rollbacks.map(|(tick, it)| (tick + ticks, it)).collect();
        if let Some(guesses) = &mut witness.guesses {
            guesses.possible_after += ticks;
            guesses.likely_after += ticks;
        }
    }
    session
}

/// The script as a session that has no digests, and plays on any rules.
pub fn write(script: &Script) -> Vec<u8> {
    let header = Header {
        simulation: script.simulation.clone(),
        rules: None,
        seed: script.seed,
        setup: script.setup.clone().unwrap_or(Json::Null),
    };
    session::of_inputs(&header, script.save.as_deref(), blocks(script))
}

pub fn blocks(script: &Script) -> impl Iterator<Item = Ticks<'_>> {
    script
        .packed
        .iter()
        .map(|it| Ticks::of_inputs(it.after, it.last, &it.bytes))
}

/// A script's inputs as values, without those that end before tick `first`. A packed one that
/// cannot be read is left out: playing the script reports it.
pub fn inputs<'a>(script: &'a Script, first: u64) -> impl Iterator<Item = Input> {
    let unpack = |block: Ticks<'a>| {
        let unpacked = Unpacked::new(block.after, block.last, block.inputs).unwrap_or_default();
        Vec::from_iter(unpacked.ticks())
            .into_iter()
            .flat_map(move |tick| {
                let mut values = Vec::new();
                unpacked.read(tick, &mut values).ok();
                values.into_iter().map(move |value| Input {
                    tick,
                    until: tick,
                    value,
                })
            })
    };
    let blocks = blocks(script).filter(move |block| block.last >= first);
    let packed = blocks.flat_map(unpack).filter(move |it| it.tick >= first);
    let listed = script.inputs.iter().filter(move |it| it.until >= first);
    listed.cloned().chain(packed)
}

pub fn inputs_at(script: &Script, tick: u64) -> Vec<Json> {
    let so_far = super::truncated(script, tick);
    inputs(&so_far, tick).map(|input| input.value).collect()
}

/// The same script with its inputs as values, unless a session has more than `most`, or huge ones.
pub fn unpacked(script: &Script, most: usize) -> Option<Script> {
    if script.packed.is_empty() {
        return Some(script.clone());
    }
    if blocks(script).map(|it| it.unpacked_bytes()).sum::<u64>() > MAX_UNPACKED_BYTES {
        return None;
    }
    let inputs = Vec::from_iter(inputs(script, 0).take(most + 1));
    (inputs.len() <= most).then(|| Script {
        inputs,
        packed: Vec::new(),
        ..script.clone()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_that_stop_early_leave_the_rest_blind() {
        let blind = |ticks: &[u64], last| blind_from(ticks.iter().copied(), last);
        assert_eq!(blind(&[], 9), Some(0));
        assert_eq!(blind(&[0], 9), Some(1));
        assert_eq!(blind(&[0, 1, 2, 30], 9), Some(3));
        assert_eq!(blind(&[0, 60, 120], 181), Some(121));
        assert_eq!(
            [blind(&[0, 60, 120], 179), blind(&[9], 9), blind(&[7, 8], 9)],
            [None; 3]
        );
    }
}

//! The explorer: it makes up cases and plays them in the engine's own process, and passes on those
//! that are worth comparing. Nothing that it sees is a verdict.
//!
//! Each turn, `tactics` picks a spot from the `corpus` and a plan. The `player` gets the game there,
//! `attempts` plays on with `moves` made from `values`, and `harvest` keeps what `novelty` calls new.
//! It knows the engine only as an [`Explorable`], and its process only as [`Instruments`].

mod attempts;
mod corpus;
mod harvest;
mod instruments;
mod moves;
mod novelty;
mod player;
mod route;
mod serve;
mod steer;
mod tactics;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, VecDeque};

pub use instruments::{Blind, Compare, Instruments};
pub use serve::serve;
#[cfg(feature = "coverage")]
pub(super) use serve::{send, send_finds};
pub use values::{kind, magnitude, size, SMALL};

pub use super::game::{Explorable, Position};
use super::protocol::{Brief, Find, Headway, Input, Merit, Script};
use crate::json::{Dice, Json};
use attempts::TakeBacks;
use corpus::Corpus;
use harvest::Rations;
use moves::Moves;
use novelty::Novelty;
use player::Player;
use tactics::Schedule;

/// After so many failures in a row, a panic has most likely poisoned the process.
const MAX_FAILURES_IN_A_ROW: u32 = 512;

pub struct Explorer<'a> {
    simulation: String,
    instruments: &'a dyn Instruments,
    player: Player<'a>,
    dice: Dice,
    moves: Moves<'a>,
    corpus: Corpus,
    novelty: Novelty,
    schedule: Schedule,
    take_backs: TakeBacks,
    rations: Rations,
    /// Those that have yet to be played.
    models: VecDeque<Script>,
    max_ticks: u64,
    max_cost: u64,
    /// How often each panic or broken invariant has been met.
    failures: BTreeMap<String, u64>,
    failures_in_a_row: u32,
    finds: Vec<Find>,
    headway: Headway,
}

impl<'a> Explorer<'a> {
    pub fn new(engine: &'a dyn Explorable, instruments: &'a dyn Instruments, brief: Brief) -> Self {
        // An engine that dies at some tick with no input to blame is kept short of it.
        let is_idle =
            |it: &&Script| it.ticks > 0 && it.inputs.iter().all(|input| input.until < it.ticks);
        let idle_deaths = Vec::from_iter(brief.deaths.iter().filter(is_idle).map(|it| it.ticks));
        let last_safe_tick = match idle_deaths[..] {
            [.., a, b, c] => a.max(b).max(c).saturating_sub(1).max(1),
            _ => u64::MAX,
        };
        let moves = Moves::new(engine, &brief);
        let misfit = |value: &Json| {
            let script = Script {
                simulation: brief.simulation.clone(),
                setup: brief.models.first().and_then(|it| it.setup.clone()),
                ticks: 1,
                inputs: vec![Input {
                    tick: 1,
                    until: 1,
                    value: value.clone(),
                }],
                ..Script::default()
            };
            Find::new(script, Merit::Novelty)
        };
        Self {
            finds: moves.misfits(&brief).into_iter().map(misfit).collect(),
            instruments,
            player: Player::new(engine, instruments, &brief),
            dice: Dice::new(brief.seed),
            moves,
            corpus: Corpus::new(&brief.aims),
            novelty: Novelty::new(instruments.regions()),
            schedule: Schedule::default(),
            take_backs: TakeBacks::default(),
            rations: Rations::default(),
            max_ticks: brief.max_ticks.min(last_safe_tick),
            max_cost: brief.max_cost,
            simulation: brief.simulation,
            models: brief.models.into(),
            failures: BTreeMap::new(),
            failures_in_a_row: 0,
            headway: Headway::default(),
        }
    }

    /// Plays a few cases, and returns those to compare. None once it cannot go on.
    pub fn turn(&mut self) -> Option<Vec<Find>> {
        (self.failures_in_a_row < MAX_FAILURES_IN_A_ROW).then(|| {
            self.follow_a_tactic();
            std::mem::take(&mut self.finds)
        })
    }

    pub fn headway(&self) -> Headway {
        Headway {
            models_left: self.models.len() as u64,
            ..self.headway
        }
    }
}

//! All that the play loop and the search know of an engine, whatever language that is written in.

use std::any::Any;
use std::task::Poll;

use super::protocol::shim::Root;
use super::protocol::{
    Brief, Call, Ending, Hits, Offer, Phase, PlayOptions, Samples, Script, Uses,
};
use super::rollback::Detour;
use crate::json::{Json, Misfit};
use crate::state::State;
use crate::{Digester, Result};

/// One of an adapter's simulations.
pub trait Hosted {
    fn offer(&self) -> Offer;

    /// Reads the script's setup and inputs, calls `ready`, and only then lets the engine start.
    /// The inner error is the engine's.
    fn begin<'a>(
        &'a self,
        script: &'a Script,
        origin: Origin<'_>,
        ready: &dyn Fn(),
    ) -> Result<Result<Box<dyn Game + 'a>>, Misfit>;

    /// Setups and inputs that are made up from their types.
    fn invent(&self, seed: u64, count: u32) -> Samples;

    /// Setups and inputs from its strategies, if it has any.
    fn sample(&self, seed: u64, count: u32) -> Samples;

    /// What has run since this was last asked, if a runtime counts that.
    fn hits(&self) -> Option<Hits> {
        None
    }

    /// Whether a step that fails takes the process with it.
    fn aborts(&self) -> bool {
        cfg!(panic = "abort")
    }

    /// For an engine whose runtime stands in for the shim: what the next run varies.
    fn begin_run(&self, _: &PlayOptions) {}

    /// Lets such an engine add what it knows of the run.
    fn end_run(&self, _: &mut Ending, _: &mut Uses, _: &mut Vec<Call>) {}

    /// Plays itself as an [`Explorable`]. It is asked only if its adapter lists that capability.
    fn explore(&self, _: Brief) {}
}

/// A simulation as a search plays it: with no script, since each input depends on the last outcome.
pub trait Explorable {
    fn offer(&self) -> Offer;
    fn invent(&self, seed: u64, count: u32) -> Samples;
    /// One tick's inputs as [`Position::step`] takes them. None if one does not fit its type.
    fn read(&self, inputs: &[Json]) -> Option<Box<dyn Any>>;
    /// An error is the engine's, or says that the setup does not fit.
    fn open(&self, setup: Option<&Json>, origin: Origin<'_>) -> Result<Box<dyn Position + '_>>;
    /// If the last error was a failure and no refusal, what tells it from other failures. An engine
    /// that fails by unwinding has none.
    fn take_failure(&self) -> Option<String> {
        None
    }
}

/// A game that a search plays. It is asked only for the abilities in its [`Offer`].
pub trait Position {
    fn step(&mut self, inputs: &dyn Any) -> Result<()>;
    fn invariants(&mut self) -> Result<()>;
    fn capture(&mut self) -> Result<State>;
    fn save(&mut self) -> Result<Vec<u8>>;
    fn checkpoint(&mut self) -> Box<dyn Any> {
        Box::new(())
    }
    /// Takes any checkpoint of this same game.
    fn rewind(&mut self, _checkpoint: Box<dyn Any>) {}
}

/// What a game begins from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Seed(u64),
    Save(&'a [u8]),
}

/// A simulation that has begun, with its script's inputs. It is asked only for the abilities in its
/// [`Offer`].
pub trait Game {
    /// Takes up the inputs of this tick. Ticks come in rising order.
    fn seek(&mut self, tick: u64) -> Stretch;
    /// Replaces them, for the next step, by what the other players would get.
    fn transmit(&mut self) -> Result<()>;
    /// Steps with the inputs that it has taken up.
    fn step(&mut self) -> Result<()>;
    /// How its latest start or step has ended. While that is pending, its runtime gets a turn.
    fn poll(&mut self) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn digest(&mut self, digester: &mut Digester) -> Result<u64>;
    fn capture(&mut self) -> Result<State>;
    /// Asks the engine for its state as `digest` does, which may change it, and reads none of it.
    fn glance(&mut self);
    /// Reads the state for the trail to watch. The digester must live in this call's frame, since the
    /// trail takes all that outlasts the call for the game's.
    fn reread(&mut self) {
        self.digest(&mut Digester::default()).ok();
    }
    /// Where it is in memory, if debug information can describe it.
    fn root(&self) -> Option<Root> {
        None
    }

    fn save(&mut self) -> Result<Vec<u8>>;
    /// Replaces the simulation by the one in this save.
    fn restore(&mut self, save: &[u8]) -> Result<()>;
    /// Takes a checkpoint, steps as the detour says, and rewinds. It announces the last two.
    fn roll_back(&mut self, detour: &Detour, begins: &dyn Fn(Phase));
    fn fast_forward(&mut self, ticks: u64) -> Result<()>;
    fn present(&mut self) -> Result<()>;
    fn invariants(&mut self) -> Result<()>;
}

/// Ticks that all have the same inputs.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    /// Whether they have none.
    pub is_quiet: bool,
    /// The first tick whose inputs may differ.
    pub end: u64,
}

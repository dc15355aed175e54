//! A [`Simulation`] as the search sees it.

use std::any::Any;

use super::{offered, Abilities};
use crate::guest::game::{Explorable, Hosted, Origin, Position};
use crate::guest::inputs;
use crate::guest::protocol::{Offer, Samples};
use crate::json::{parse, Json};
use crate::state::State;
use crate::{Error, Result, Simulation};

impl<S: Simulation + 'static> Explorable for Abilities<S> {
    fn offer(&self) -> Offer {
        Hosted::offer(self)
    }

    fn invent(&self, seed: u64, count: u32) -> Samples {
        Hosted::invent(self, seed, count)
    }

    fn read(&self, inputs: &[Json]) -> Option<Box<dyn Any>> {
        let read: Result<Vec<S::Input>, _> = inputs.iter().map(parse).collect();
        Some(Box::new(read.ok()?))
    }

    fn open(&self, setup: Option<&Json>, origin: Origin<'_>) -> Result<Box<dyn Position + '_>> {
        let simulation = match origin {
            Origin::Seed(seed) => S::start(seed, inputs::setup::<S>(setup).map_err(Error::msg)?),
            Origin::Save(save) => (offered(self.save.as_ref()).restore)(setup, save),
        }?;
        Ok(Box::new(Open {
            simulation,
            abilities: self,
        }))
    }
}

struct Open<'a, S: Simulation> {
    simulation: S,
    abilities: &'a Abilities<S>,
}

impl<S: Simulation + 'static> Position for Open<'_, S> {
    fn step(&mut self, inputs: &dyn Any) -> Result<()> {
        let inputs: &Vec<S::Input> = inputs.downcast_ref().expect("`read` made them");
        self.simulation.step(inputs)
    }

    fn invariants(&mut self) -> Result<()> {
        offered(self.abilities.invariants)(&self.simulation)
    }

    fn capture(&mut self) -> Result<State> {
        State::capture(&self.simulation.state_mut())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        (offered(self.abilities.save.as_ref()).save)(&mut self.simulation)
    }

    fn checkpoint(&mut self) -> Box<dyn Any> {
        (offered(self.abilities.rollback.as_ref()).checkpoint)(&mut self.simulation)
    }

    fn rewind(&mut self, checkpoint: Box<dyn Any>) {
        (offered(self.abilities.rollback.as_ref()).rewind)(&mut self.simulation, checkpoint);
    }
}

//! An engine behind the C interface, as the search sees it.

use std::any::Any;
use std::cell::Cell;

use driftless::hosting::{Hosted, Origin};
use driftless::json::Json;
use driftless::protocol::{Offer, Samples};
use driftless::search::{Explorable, Position};
use driftless::state::State;
use driftless::{Error, Result};

use crate::engine::{self, Call, Outcome};
use crate::{tape, types};

pub(crate) struct Explored<'a> {
    hosted: &'a dyn Hosted,
    index: u32,
    /// How many it has begun.
    games: Cell<u32>,
    failure: Cell<Option<String>>,
}

impl<'a> Explored<'a> {
    pub(crate) fn new(hosted: &'a dyn Hosted, index: u32) -> Self {
        Self {
            hosted,
            index,
            games: Cell::new(0),
            failure: Cell::new(None),
        }
    }
}

impl Explorable for Explored<'_> {
    fn offer(&self) -> Offer {
        // An explorer nests checkpoints, and a game here has only one.
        Offer {
            rollback: false,
            ..self.hosted.offer()
        }
    }

    fn invent(&self, seed: u64, count: u32) -> Samples {
        self.hosted.invent(seed, count)
    }

    fn read(&self, inputs: &[Json]) -> Option<Box<dyn Any>> {
        let fits = |input| types::check(self.index, true, input, &[]).is_ok();
        (inputs.iter().all(fits)).then(|| Box::new(tape::write_list(inputs)) as _)
    }

    fn open(&self, setup: Option<&Json>, origin: Origin<'_>) -> Result<Box<dyn Position + '_>> {
        types::check(self.index, false, setup.unwrap_or(&Json::Null), &[]).map_err(Error::msg)?;
        let game = Open {
            simulation: self,
            number: self.games.replace(self.games.get().wrapping_add(1)),
        };
        let (of, setup) = (
            self.index,
            &setup.map_or(tape::UNDEFINED_TAPE.to_vec(), tape::write),
        );
        game.tell(match origin {
            Origin::Seed(seed) => Call::Start { of, seed, setup },
            Origin::Save(save) => Call::Restore { of, save, setup },
        })?;
        Ok(Box::new(game))
    }

    fn take_failure(&self) -> Option<String> {
        self.failure.take()
    }
}

struct Open<'a> {
    simulation: &'a Explored<'a>,
    number: u32,
}

impl Open<'_> {
    fn ask<T>(&self, call: Call<'_>, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        match engine::call(self.number, call, read) {
            Outcome::Done(answer) => Ok(answer),
            // The CLI then makes up the cases itself.
            Outcome::Waiting => engine::abort("an engine that waits cannot be explored"),
            Outcome::Refused(message) => Err(Error::msg(message)),
            Outcome::Failed(message, place) => {
                let how = place.map(|it| format!("{}:{}", it.file, it.line));
                let how = how.unwrap_or_else(|| message.replace(char::is_numeric, ""));
                self.simulation.failure.set(Some(how));
                Err(Error::msg(message))
            }
        }
    }

    fn tell(&self, call: Call<'_>) -> Result<()> {
        self.ask(call, |_| ())
    }
}

impl Position for Open<'_> {
    fn step(&mut self, inputs: &dyn Any) -> Result<()> {
        let tape: &Vec<u8> = inputs.downcast_ref().expect("`read` made it");
        self.tell(Call::Step(tape))
    }

    fn invariants(&mut self) -> Result<()> {
        self.tell(Call::Invariants)
    }

    fn capture(&mut self) -> Result<State> {
        self.ask(Call::State { named: true }, tape::state)?
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.ask(Call::Save, <[u8]>::to_vec)
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        engine::drop_game(self.number);
    }
}

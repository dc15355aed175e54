//! An engine behind the C interface, as the play loop sees it.

use std::cell::{Cell, RefCell};
use std::task::Poll;

use driftless::hosting::{Game, Hosted, Inputs, Origin, Stretch};
use driftless::json::{Json, Misfit};
use driftless::protocol::{
    self, Brief, Ending, Hits, Offer, Phase, PlayOptions, Samples, Script, Uses,
};
use driftless::search::Instruments;
use driftless::state::State;
use driftless::{Digester, Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::counters::Counters;
use crate::engine::{self, number, text, texts, Call, Outcome};
use crate::explorable::Explored;
use crate::{machine, tape, types};

pub(crate) struct Foreign {
    index: u32,
    offer: Offer,
    /// How many games this run has begun. The first is the one that it is about.
    games: Cell<u32>,
    /// How that one has failed. The loop would take an error of a step for a refusal.
    failure: RefCell<Option<Ending>>,
}

impl Foreign {
    pub(crate) fn new(index: u32, listed: &Json) -> Self {
        let abilities = texts(listed, "abilities");
        let has = |name| abilities.iter().any(|it| it == name);
        let offer = Offer {
            name: text(listed, "name").unwrap_or_default(),
            rules: number(listed, "rules").unwrap_or_default(),
            save: has("save"),
            save_version: has("save").then(|| number(listed, "save_version").unwrap_or(1)),
            rollback: has("rollback"),
            fast_forward: has("fast_forward"),
            invariants: has("invariants"),
            present: has("present"),
            transmit: has("transmit"),
            ..Offer::default()
        };
        Self {
            index,
            offer,
            games: Cell::new(0),
            failure: RefCell::new(None),
        }
    }
}

impl Hosted for Foreign {
    fn offer(&self) -> Offer {
        self.offer.clone()
    }

    fn begin<'a>(
        &'a self,
        script: &'a Script,
        origin: Origin<'_>,
        ready: &dyn Fn(),
    ) -> Result<Result<Box<dyn Game + 'a>>, Misfit> {
        types::check_script(self.index, script)?;
        let setup = script.setup.as_ref().map(tape::write);
        let setup = &setup.unwrap_or(tape::UNDEFINED_TAPE.to_vec());
        let mut game = Running {
            inputs: Inputs::new(script)?,
            simulation: self,
            number: self.games.replace(self.games.get() + 1),
            setup: setup.clone(),
            held: tape::write_list([]),
            is_transmitted: false,
            is_waiting: false,
        };
        ready();
        let of = self.index;
        let begun = match origin {
            Origin::Seed(seed) => game.advance(Call::Start { of, seed, setup }),
            Origin::Save(save) if self.offer.save => game.restore(save),
            Origin::Save(_) => Err(Error::msg(
                "it starts from a save, so the simulation needs `save` and `restore`",
            )),
        };
        Ok(begun.map(|()| Box::new(game) as _))
    }

    fn invent(&self, seed: u64, count: u32) -> Samples {
        types::invent(self.index, seed, count)
    }

    fn sample(&self, _: u64, _: u32) -> Samples {
        Samples::default()
    }

    fn explore(&self, brief: Brief) {
        let explored = Explored::new(self, self.index);
        match types::IS_NATIVE {
            #[cfg(feature = "coverage")]
            true => driftless::explore(&explored, brief),
            #[cfg(not(feature = "coverage"))]
            true => driftless::search::serve(&explored, &(), brief),
            false => driftless::search::serve(&explored, &Counters::for_exploring(), brief),
        }
    }

    fn hits(&self) -> Option<Hits> {
        if types::IS_NATIVE {
            return None;
        }
        let sums = Counters.take_counts();
        Some(Hits { sums })
    }

    fn aborts(&self) -> bool {
        types::IS_NATIVE
    }

    fn begin_run(&self, options: &PlayOptions) {
        self.games.set(0);
        machine::begin_run(options);
    }

    fn end_run(&self, ending: &mut Ending, uses: &mut Uses, calls: &mut Vec<protocol::Call>) {
        machine::end_run(uses, calls);
        // Whatever `invariants` throws is a broken invariant, and an old save may be refused so.
        let is_meant = matches!(ending, Ending::Invariant(_) | Ending::SaveRefused(_));
        if let Some(failure) = self.failure.take().filter(|_| !is_meant) {
            *ending = failure;
        }
    }
}

/// An input, which only the engine knows the type of.
struct Untyped(Json);

impl<'de> Deserialize<'de> for Untyped {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer).map(Self)
    }
}

impl Serialize for Untyped {
    /// Inputs are written back only to look for keys that their type has dropped. This drops none.
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("it has no type"))
    }
}

fn tape_of(inputs: &[Untyped]) -> Vec<u8> {
    tape::write_list(inputs.iter().map(|it| &it.0))
}

struct Running<'a> {
    simulation: &'a Foreign,
    number: u32,
    inputs: Inputs<'a, Untyped>,
    setup: Vec<u8>,
    /// The tape of the inputs that it has taken up.
    held: Vec<u8>,
    is_transmitted: bool,
    is_waiting: bool,
}

impl Running<'_> {
    /// None while it waits.
    fn call<T>(&self, call: Call<'_>, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        // A rewind has no way to report its failure, so the next call does.
        if self.number == 0 && self.simulation.failure.borrow().is_some() {
            return Err(Error::msg("it has failed"));
        }
        match engine::call(self.number, call, read) {
            Outcome::Done(answer) => Ok(Some(answer)),
            Outcome::Waiting => Ok(None),
            Outcome::Refused(message) => Err(Error::msg(message)),
            Outcome::Failed(message, place) => {
                let error = Error::msg(&message);
                if self.number == 0 {
                    (self.simulation.failure).replace(Some(Ending::Threw(message, place)));
                }
                Err(error)
            }
        }
    }

    fn ask<T>(&self, call: Call<'_>, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let answer = self.call(call, read)?;
        answer.ok_or_else(|| Error::msg("only a start or a step may wait"))
    }

    fn tell(&self, call: Call<'_>) -> Result<()> {
        self.ask(call, |_| ())
    }

    /// For a call that may wait.
    fn advance(&mut self, call: Call<'_>) -> Result<()> {
        self.is_waiting = self.call(call, |_| ())?.is_none();
        Ok(())
    }
}

impl Game for Running<'_> {
    fn seek(&mut self, tick: u64) -> Stretch {
        let stretch = self.inputs.seek(tick);
        self.held = tape_of(self.inputs.held());
        stretch
    }

    fn transmit(&mut self) -> Result<()> {
        self.is_transmitted = true;
        self.tell(Call::Transmit(&self.held))
    }

    fn step(&mut self) -> Result<()> {
        let inputs = match std::mem::take(&mut self.is_transmitted) {
            true => &[][..],
            false => &self.held,
        };
        self.is_waiting = self.call(Call::Step(inputs), |_| ())?.is_none();
        Ok(())
    }

    fn poll(&mut self) -> Poll<Result<()>> {
        match self.is_waiting.then(|| self.advance(Call::Poll)) {
            Some(Ok(())) if self.is_waiting => Poll::Pending,
            polled => Poll::Ready(polled.unwrap_or(Ok(()))),
        }
    }

    fn digest(&mut self, _: &mut Digester) -> Result<u64> {
        self.ask(Call::State { named: false }, tape::digest)
    }

    fn capture(&mut self) -> Result<State> {
        self.ask(Call::State { named: true }, tape::state)?
    }

    fn glance(&mut self) {
        self.tell(Call::State { named: false }).ok();
    }

    fn root(&self) -> Option<protocol::shim::Root> {
        types::root(self.number)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.ask(Call::Save, <[u8]>::to_vec)
    }

    fn restore(&mut self, save: &[u8]) -> Result<()> {
        let (of, setup) = (self.simulation.index, &self.setup);
        self.tell(Call::Restore { of, save, setup })
    }

    fn roll_back(&mut self, detour: &Vec<u64>, begins: &dyn Fn(Phase)) {
        let step = |&tick| self.call(Call::Step(&tape_of(&self.inputs.peek(tick))), |_| ());
        let rolled_back = self.tell(Call::Checkpoint).and_then(|()| {
            begins(Phase::Detour);
            // A prediction may well be an input that the engine refuses here.
            detour.iter().try_for_each(|it| step(it).map(drop)).ok();
            begins(Phase::Restore);
            self.tell(Call::Rewind)
        });
        if let Err(error) = rolled_back {
            let refused = Ending::Failed(format!("rewinding failed: {error}"));
            self.simulation.failure.borrow_mut().get_or_insert(refused);
        }
    }

    fn fast_forward(&mut self, ticks: u64) -> Result<()> {
        self.advance(Call::FastForward(u32::try_from(ticks)?))
    }

    fn present(&mut self) -> Result<()> {
        self.tell(Call::Present)
    }

    fn invariants(&mut self) -> Result<()> {
        self.tell(Call::Invariants)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        engine::drop_game(self.number);
    }
}

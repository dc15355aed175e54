//! Playing one script.

use super::abilities::Saves;
use super::companion::Companion;
use super::inputs::{setup, Inputs};
use super::rollback::Detour;
use super::run::Run;
use super::Abilities;
use crate::protocol::{Ending, Phase, PlayMode, MAX_SILENT_TICKS};
use crate::state::State;
use crate::{interpose, Digester, Error, Simulation};

/// The most ticks in one skip. A skip reports no progress, so a longer one could look like a hang.
const MAX_SKIP: u64 = 1 << 21;

pub(super) struct Player<'a, 'run, S: Simulation> {
    pub(super) abilities: &'a Abilities<S>,
    pub(super) run: &'a mut Run<'run>,
}

fn rejected(error: Error) -> Ending {
    Ending::Rejected(error.to_string())
}

fn failed(what: &str, error: Error) -> Ending {
    Ending::Failed(format!("{what} failed: {error}"))
}

fn lacking() -> Ending {
    Ending::Failed("this build lacks an ability that the host has".into())
}

#[inline(never)]
fn digest(digester: &mut Digester, simulation: &mut impl Simulation) -> crate::Result<u64> {
    loop {
        if let Some(digest) = digester.attempt(&simulation.state_mut())? {
            return Ok(digest);
        }
    }
}

impl<S: Simulation> Player<'_, '_, S> {
    pub(super) fn play(&mut self) -> Result<(), Ending> {
        let (script, options) = (self.run.script, self.run.options);
        let setup = setup::<S>(script)?;
        let mut inputs = Inputs::new(script)?;
        let mut simulation = self.start(setup)?;
        self.run.float_control.look(self.run.tick);
        let mut companion = match options.variations.interleaves {
            true => Companion::<S>::start(script, script.seed ^ 1),
            false => None,
        };

        let mut reach = match options.mode {
            PlayMode::FastForward(first) => first.min(MAX_SKIP),
            _ => 0,
        };
        let is_sparse = matches!(options.mode, PlayMode::Sparse);
        loop {
            let tick = self.run.tick;
            // Ticks 0, 1, 3, 7 and so on come often enough at first for slow ticks not to look hung.
            let is_due = || tick == script.ticks || (tick % MAX_SILENT_TICKS + 1).is_power_of_two();
            if !is_sparse || is_due() {
                self.observe(&mut simulation, &inputs)?;
            }
            self.run.send_remarks();
            if tick >= script.ticks {
                break;
            }
            let skip = match reach {
                0 => 0,
                _ => inputs.quiet(tick + 1).min(script.ticks - tick).min(reach),
            };
            let tick = tick + skip.max(1);
            self.run.tick = tick;
            if let Some(other) = companion.take() {
                companion = other.step();
            }
            interpose::begin_tick(tick);
            let outcome = if skip == 0 {
                let inputs = inputs.at(tick);
                self.run.stepping(|| simulation.step(inputs))
            } else {
                let fast_forward = self.abilities.fast_forward.ok_or_else(lacking)?;
                self.run.digests.pace();
                reach = (reach + reach.div_ceil(2)).min(MAX_SKIP);
                self.run.stepping(|| fast_forward(&mut simulation, skip))
            };
            outcome.map_err(rejected)?;
            self.run.float_control.look(tick);
        }
        if options.focus.is_some() {
            // Once more, to see from where the state's values are read.
            let again = || digest(&mut Digester::default(), &mut simulation).ok();
            self.run.logged(Phase::Observe, again);
        }
        if matches!(options.mode, PlayMode::Save) {
            self.run.send_save(self.save(&mut simulation)?);
        }
        Ok(())
    }

    fn start(&mut self, setup: S::Setup) -> Result<S, Ending> {
        let script = self.run.script;
        if let PlayMode::Resume(tick, save) = &self.run.options.mode {
            self.run.tick = *tick;
            let restore = self.saves()?.restore;
            let restored = self.run.logged(Phase::Restore, || restore(script, save));
            return restored.map_err(|error| Ending::SaveRefused(error.to_string()));
        }
        let started = match (&script.save, &self.abilities.save) {
            (None, _) => self.run.stepping(|| S::start(script.seed, setup)),
            (Some(save), Some(saves)) => self.run.stepping(|| (saves.restore)(script, save)),
            (Some(_), None) => Err(Error::msg(
                "it starts from a save, so the simulation needs `Save`",
            )),
        };
        started.map_err(rejected)
    }

    #[inline]
    fn digest(&mut self, simulation: &mut S) -> Result<u64, Ending> {
        if self.run.skips_digest() {
            drop(simulation.state_mut());
            return Ok(0);
        }
        digest(&mut self.run.digester, simulation)
            .map_err(|error| failed("serializing the state", error))
    }

    /// Reports this tick. If the mode then changes the state, reports it again.
    #[inline]
    fn observe(&mut self, simulation: &mut S, inputs: &Inputs<S::Input>) -> Result<(), Ending> {
        let first = self.digest(simulation)?;
        let state = self.state(simulation);
        let disturbed = match self.disturb(simulation, inputs)? {
            true => self.digest(simulation)?,
            false => first,
        };
        // Before the digest leaves, so that a panic in here counts for this tick.
        let invariants = self.abilities.invariants.map(|check| check(simulation));
        self.report(first, state);
        if disturbed != first {
            self.report(disturbed, self.state(simulation));
        }
        match invariants {
            Some(Err(broken)) => Err(Ending::Invariant(broken.to_string())),
            _ => Ok(()),
        }
    }

    /// Restores, presents or rewinds, if the mode asks for that at this tick, and says whether it did.
    #[inline]
    fn disturb(&self, simulation: &mut S, inputs: &Inputs<S::Input>) -> Result<bool, Ending> {
        let run = &*self.run;
        match (&run.options.mode, &run.rollbacks) {
            (PlayMode::Restore(every), _) if run.tick % every == 0 => {
                let save = self.save(simulation)?;
                let restore = self.saves()?.restore;
                let restored = run.logged(Phase::Restore, || restore(run.script, &save));
                *simulation = restored.map_err(|error| failed("restoring", error))?;
                Ok(true)
            }
            (PlayMode::Present, _) => {
                let present = self.abilities.present.ok_or_else(lacking)?;
                // A game draws any number of frames in a tick, and the plain run has none.
                for _ in 0..=run.tick % 3 {
                    run.logged(Phase::Restore, || present(simulation))
                        .map_err(|error| failed("presenting", error))?;
                }
                Ok(true)
            }
            (_, Some(rollbacks)) => {
                let roll_back = self.abilities.rollback.ok_or_else(lacking)?;
                let detours = rollbacks.detours(run.tick, inputs.next_change());
                for detour in &detours {
                    run.logged(Phase::Restore, || roll_back(simulation, detour, inputs));
                }
                Ok(!detours.is_empty())
            }
            _ => Ok(false),
        }
    }

    fn saves(&self) -> Result<&Saves<S>, Ending> {
        self.abilities.save.as_ref().ok_or_else(lacking)
    }

    fn save(&self, simulation: &mut S) -> Result<Vec<u8>, Ending> {
        (self.saves()?.save)(simulation).map_err(|error| failed("saving", error))
    }

    /// None if the state is not wanted. One that is too large or too deep is sent as missing.
    #[inline]
    fn state(&self, simulation: &mut S) -> Option<crate::Result<State>> {
        self.run.wants_state().then(|| capture(simulation))
    }

    #[inline]
    fn report(&mut self, digest: u64, state: Option<crate::Result<State>>) {
        self.run.digests.push(self.run.tick, digest);
        if let Some(state) = state {
            self.run.send_state(state);
        }
    }
}

#[cold]
fn capture(simulation: &mut impl Simulation) -> crate::Result<State> {
    State::capture(&simulation.state_mut())
}

/// Steps ahead, between a checkpoint and a rewind.
pub(super) fn make_detour<S: Simulation>(
    simulation: &mut S,
    detour: &Detour,
    inputs: &Inputs<S::Input>,
) {
    for &tick in detour {
        // A prediction may well be an input that the engine refuses here.
        if simulation.step(&inputs.peek(tick)).is_err() {
            break;
        }
    }
}

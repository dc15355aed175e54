//! A [`Simulation`] as the play loop sees it, with the optional traits that it turns out at compile
//! time to implement.

#[cfg(feature = "coverage")]
use std::any::Any;
use std::marker::PhantomData;

#[cfg(feature = "coverage")]
mod explorable;

use super::game::{Game, Hosted, Origin, Stretch};
use super::inputs::{setup, Inputs};
use super::protocol::shim::Root;
use super::protocol::{Offer, Phase, Samples, Script};
use super::rollback::Detour;
use crate::json::{self, Json, Misfit};
use crate::state::State;
use crate::{
    Digester, Error, FastForward, Invariants, Present, Result, Rollback, RollbackMut, Save,
    SaveMut, Simulation, Transmit,
};

pub struct Saves<S> {
    version: u32,
    save: fn(&mut S) -> Result<Vec<u8>>,
    restore: fn(Option<&Json>, &[u8]) -> Result<S>,
}

pub struct Rollbacks<S: Simulation> {
    detour: DetourFn<S>,
    #[cfg(feature = "coverage")]
    checkpoint: fn(&mut S) -> Box<dyn Any>,
    #[cfg(feature = "coverage")]
    rewind: fn(&mut S, Box<dyn Any>),
}

/// Takes a checkpoint, makes the detour that it is given, and rewinds.
type DetourFn<S> = fn(&mut S, &Detour, &Inputs<<S as Simulation>::Input>, &dyn Fn(Phase));
type FastForwardFn<S> = fn(&mut S, u64) -> Result<()>;
type PresentFn<S> = fn(&mut S) -> Result<()>;
type TransmitFn<I> = fn(&I) -> Result<I>;
type InvariantsFn<S> = fn(&S) -> Result<()>;
type StrategiesFn = fn(u64, u32) -> Samples;

pub struct Abilities<S: Simulation> {
    pub save: Option<Saves<S>>,
    pub rollback: Option<Rollbacks<S>>,
    pub fast_forward: Option<FastForwardFn<S>>,
    pub present: Option<PresentFn<S>>,
    pub transmit: Option<TransmitFn<S::Input>>,
    pub invariants: Option<InvariantsFn<S>>,
    pub strategies: Option<StrategiesFn>,
}

/// `Detect::<S>::SAVE` is `Some` if `S` implements [`Save`], and likewise for the rest. Rust prefers
/// an inherent constant whose bound holds, and otherwise falls back to the `None` in [`Absent`].
/// That works only for a concrete `S`, which is why `main!` is a macro.
pub struct Detect<S>(PhantomData<S>);

pub trait Absent<S: Simulation> {
    const SAVE: Option<Saves<S>> = None;
    const SAVE_MUT: Option<Saves<S>> = None;
    const ROLLBACK: Option<Rollbacks<S>> = None;
    const ROLLBACK_MUT: Option<Rollbacks<S>> = None;
    const PRESENT: Option<PresentFn<S>> = None;
    const TRANSMIT: Option<TransmitFn<S::Input>> = None;
    const FAST_FORWARD: Option<FastForwardFn<S>> = None;
    const INVARIANTS: Option<InvariantsFn<S>> = None;
    const STRATEGIES: Option<StrategiesFn> = None;
}

impl<S: Simulation> Absent<S> for Detect<S> {}

impl<S: Save> Detect<S> {
    pub const SAVE: Option<Saves<S>> = Some(Saves {
        version: S::SAVE_VERSION,
        save: |simulation| simulation.save(),
        restore: |_, save| S::restore(save),
    });
}

impl<S: SaveMut> Detect<S> {
    pub const SAVE_MUT: Option<Saves<S>> = Some(Saves {
        version: S::SAVE_VERSION,
        save: S::save,
        restore: |json, save| S::restore(setup::<S>(json).map_err(Error::msg)?, save),
    });
}

macro_rules! rollbacks {
    ($($ability:ident => $name:ident),+) => {$(
        impl<S: $ability + 'static> Detect<S> {
            pub const $name: Option<Rollbacks<S>> = Some(Rollbacks {
                detour: |simulation, detour, inputs, begins| {
                    let checkpoint = simulation.checkpoint();
                    make_detour(simulation, detour, inputs, begins);
                    simulation.rewind(checkpoint);
                },
                #[cfg(feature = "coverage")]
                checkpoint: |simulation| Box::new(simulation.checkpoint()),
                #[cfg(feature = "coverage")]
                rewind: |simulation, to| {
                    simulation.rewind(*to.downcast().expect("`checkpoint` made it"))
                },
            });
        }
    )+};
}

rollbacks!(Rollback => ROLLBACK, RollbackMut => ROLLBACK_MUT);

impl<S: Present> Detect<S> {
    pub const PRESENT: Option<PresentFn<S>> = Some(S::present);
}

impl<S: Transmit> Detect<S> {
    pub const TRANSMIT: Option<TransmitFn<S::Input>> = Some(S::transmit);
}

impl<S: FastForward> Detect<S> {
    pub const FAST_FORWARD: Option<FastForwardFn<S>> = Some(S::fast_forward);
}

impl<S: Invariants> Detect<S> {
    pub const INVARIANTS: Option<InvariantsFn<S>> = Some(S::invariants);
}

#[cfg(feature = "strategies")]
impl<S: crate::Strategies> Detect<S> {
    pub const STRATEGIES: Option<StrategiesFn> = Some(|seed, count| Samples {
        setups: sample(S::setup(), seed, count),
        inputs: sample(S::input(), !seed, count),
        unexplored: Vec::new(),
    });
}

/// Leaves out values that a scenario cannot hold exactly, since no file could show their finding.
#[cfg(feature = "strategies")]
fn sample<T: serde::Serialize + serde::de::DeserializeOwned>(
    strategy: impl proptest::strategy::Strategy<Value = T>,
    seed: u64,
    count: u32,
) -> Vec<crate::json::Json> {
    use proptest::strategy::ValueTree;
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let config = Config {
        max_local_rejects: count.saturating_mul(1000),
        ..Config::default()
    };
    let mut runner = TestRunner::new_with_rng(config, rng);
    (0..count)
        .filter_map(|_| strategy.new_tree(&mut runner).ok())
        .filter_map(|tree| crate::json::exactly(&tree.current()).ok())
        .collect()
}

impl<S: Simulation + 'static> Hosted for Abilities<S> {
    fn offer(&self) -> Offer {
        Offer {
            name: S::NAME.to_owned(),
            rules: S::RULES,
            save: self.save.is_some(),
            rollback: self.rollback.is_some(),
            fast_forward: self.fast_forward.is_some(),
            invariants: self.invariants.is_some(),
            strategies: self.strategies.is_some(),
            save_version: self.save.as_ref().map(|it| it.version),
            present: self.present.is_some(),
            transmit: self.transmit.is_some(),
        }
    }

    fn begin<'a>(
        &'a self,
        script: &'a Script,
        origin: Origin<'_>,
        ready: &dyn Fn(),
    ) -> Result<Result<Box<dyn Game + 'a>>, Misfit> {
        let (setup, inputs) = (setup::<S>(script.setup.as_ref())?, Inputs::new(script)?);
        ready();
        let begun = match (origin, &self.save) {
            (Origin::Seed(seed), _) => S::start(seed, setup),
            (Origin::Save(save), Some(saves)) => (saves.restore)(script.setup.as_ref(), save),
            (Origin::Save(_), None) => Err(Error::msg(
                "it starts from a save, so the simulation needs `Save`",
            )),
        };
        Ok(begun.map(|simulation| -> Box<dyn Game> {
            Box::new(Running {
                simulation,
                inputs,
                received: None,
                script,
                abilities: self,
            })
        }))
    }

    fn invent(&self, seed: u64, count: u32) -> Samples {
        samples(
            json::invent::<S::Setup>(seed, count),
            json::invent::<S::Input>(!seed, count),
        )
    }

    fn sample(&self, seed: u64, count: u32) -> Samples {
        self.strategies
            .map_or_else(Samples::default, |sample| sample(seed, count))
    }

    #[cfg(feature = "coverage")]
    fn explore(&self, brief: super::protocol::Brief) {
        super::coverage::explore(self, brief);
    }
}

struct Running<'a, S: Simulation> {
    simulation: S,
    inputs: Inputs<'a, S::Input>,
    /// In place of the held inputs, once they have been transmitted.
    received: Option<Vec<S::Input>>,
    script: &'a Script,
    abilities: &'a Abilities<S>,
}

fn offered<T>(ability: Option<T>) -> T {
    ability.expect("the play loop asks only for what is offered")
}

impl<S: Simulation> Game for Running<'_, S> {
    fn seek(&mut self, tick: u64) -> Stretch {
        self.inputs.seek(tick)
    }

    fn transmit(&mut self) -> Result<()> {
        let transmit = offered(self.abilities.transmit);
        let received: Result<_> = self.inputs.held().iter().map(transmit).collect();
        self.received = Some(received?);
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let inputs = self.received.as_deref().unwrap_or(self.inputs.held());
        self.simulation.step(inputs)
    }

    fn digest(&mut self, digester: &mut Digester) -> Result<u64> {
        loop {
            if let Some(digest) = digester.attempt(&self.simulation.state_mut())? {
                return Ok(digest);
            }
        }
    }

    fn capture(&mut self) -> Result<State> {
        State::capture(&self.simulation.state_mut())
    }

    fn glance(&mut self) {
        drop(self.simulation.state_mut());
    }

    fn root(&self) -> Option<Root> {
        Some(driftless_root(&self.simulation))
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        (offered(self.abilities.save.as_ref()).save)(&mut self.simulation)
    }

    fn restore(&mut self, save: &[u8]) -> Result<()> {
        let restore = offered(self.abilities.save.as_ref()).restore;
        self.simulation = restore(self.script.setup.as_ref(), save)?;
        Ok(())
    }

    fn roll_back(&mut self, detour: &Detour, begins: &dyn Fn(Phase)) {
        let rollbacks = offered(self.abilities.rollback.as_ref());
        (rollbacks.detour)(&mut self.simulation, detour, &self.inputs, begins);
    }

    fn fast_forward(&mut self, ticks: u64) -> Result<()> {
        offered(self.abilities.fast_forward)(&mut self.simulation, ticks)
    }

    fn present(&mut self) -> Result<()> {
        offered(self.abilities.present)(&mut self.simulation)
    }

    fn invariants(&mut self) -> Result<()> {
        offered(self.abilities.invariants)(&self.simulation)
    }
}

/// The CLI finds this function by its name in the debug information, and so the simulation's type.
#[inline(never)]
fn driftless_root<S: Simulation>(simulation: &S) -> Root {
    // Else the optimiser makes one function of those for all types.
    std::hint::black_box(S::NAME);
    Root {
        code: driftless_root::<S> as fn(&S) -> Root as usize,
        address: std::ptr::from_ref(simulation) as usize,
    }
}

/// Steps ahead, between a checkpoint and a rewind.
fn make_detour<S: Simulation>(
    simulation: &mut S,
    detour: &Detour,
    inputs: &Inputs<S::Input>,
    begins: &dyn Fn(Phase),
) {
    begins(Phase::Detour);
    for &tick in detour {
        // A prediction may well be an input that the engine refuses here.
        if simulation.step(&inputs.peek(tick)).is_err() {
            break;
        }
    }
    begins(Phase::Restore);
}

fn samples(setups: json::Invented, inputs: json::Invented) -> Samples {
    let partial = [("Setup", setups.is_partial), ("Input", inputs.is_partial)];
    let unexplored = partial.iter().filter(|it| it.1).map(|it| it.0.to_owned());
    Samples {
        setups: setups.values,
        inputs: inputs.values,
        unexplored: unexplored.collect(),
    }
}

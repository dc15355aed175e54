//! Finding out at compile time which optional traits a simulation implements.

use std::marker::PhantomData;

use super::inputs::{setup, Inputs};
use super::play::{make_detour, Player};
use super::rollback::Detour;
use super::run;
use crate::protocol::{Offer, PlayOptions, Reply, Samples, Script};
use crate::{
    json, Error, FastForward, Invariants, Present, Result, Rollback, RollbackMut, Save, SaveMut,
    Simulation,
};

pub struct Saves<S> {
    pub(super) version: u32,
    pub(super) save: fn(&mut S) -> Result<Vec<u8>>,
    pub(super) restore: fn(&Script, &[u8]) -> Result<S>,
}

/// Takes a checkpoint, makes the detour that it is given, and rewinds.
type RollbackFn<S> = fn(&mut S, &Detour, &Inputs<<S as Simulation>::Input>);
type FastForwardFn<S> = fn(&mut S, u64) -> Result<()>;
type PresentFn<S> = fn(&mut S) -> Result<()>;
type InvariantsFn<S> = fn(&S) -> Result<()>;
type StrategiesFn = fn(u64, u32) -> Samples;

pub struct Abilities<S: Simulation> {
    pub save: Option<Saves<S>>,

    pub rollback: Option<RollbackFn<S>>,
    pub fast_forward: Option<FastForwardFn<S>>,
    pub present: Option<PresentFn<S>>,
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
    const ROLLBACK: Option<RollbackFn<S>> = None;
    const ROLLBACK_MUT: Option<RollbackFn<S>> = None;
    const PRESENT: Option<PresentFn<S>> = None;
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
        restore: |script, save| S::restore(setup::<S>(script).map_err(Error::msg)?, save),
    });
}

impl<S: Rollback> Detect<S> {
    pub const ROLLBACK: Option<RollbackFn<S>> = Some(|simulation, detour, inputs| {
        let checkpoint = simulation.checkpoint();
        make_detour(simulation, detour, inputs);
        simulation.rewind(checkpoint);
    });
}

impl<S: RollbackMut> Detect<S> {
    pub const ROLLBACK_MUT: Option<RollbackFn<S>> = Some(|simulation, detour, inputs| {
        let checkpoint = simulation.checkpoint();
        make_detour(simulation, detour, inputs);
        simulation.rewind(checkpoint);
    });
}

impl<S: Present> Detect<S> {
    pub const PRESENT: Option<PresentFn<S>> = Some(S::present);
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

/// A simulation with its type erased, so that one adapter can offer several.
pub trait Hosted {
    fn offer(&self) -> Offer;
    /// Sends every reply of the run but the last, and returns that.
    fn play(&self, script: &Script, options: &PlayOptions) -> Reply;
    fn invent(&self, seed: u64, count: u32) -> Samples;
    fn sample(&self, seed: u64, count: u32) -> Samples;
}

impl<S: Simulation> Hosted for Abilities<S> {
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
        }
    }

    fn play(&self, script: &Script, options: &PlayOptions) -> Reply {
        run::perform(script, options, &|run| {
            let abilities = self;
            Player { abilities, run }.play()
        })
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

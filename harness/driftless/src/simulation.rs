//! What an engine implements.

use serde::de::DeserializeOwned;
use serde::Serialize;

use crate::Result;

/// An engine that turns a seed, a setup and inputs into one state for each tick.
pub trait Simulation: Sized {
    /// What scenarios call it: letters, digits, `-` and `_`.
    const NAME: &'static str;
    /// Raised whenever the same scenario would play out differently.
    const RULES: u32;
    /// A scenario's `setup`.
    type Setup: Serialize + DeserializeOwned;
    /// One of a scenario's `inputs`.
    type Input: Serialize + DeserializeOwned;

    /// Produces tick 0.
    ///
    /// # Errors
    /// An error rejects the scenario.
    fn start(seed: u64, setup: Self::Setup) -> Result<Self>;

    /// Produces the next tick from that tick's inputs, which come in the scenario's order.
    ///
    /// # Errors
    /// An error rejects the scenario.
    fn step(&mut self, inputs: &[Self::Input]) -> Result<()>;

    /// Everything that must be the same everywhere. What it leaves out is not compared.
    ///
    /// Implement either this or [`state_mut`](Self::state_mut).
    fn state(&self) -> impl Serialize {}

    /// [`state`](Self::state), for an engine that can be read only through `&mut self`.
    fn state_mut(&mut self) -> impl Serialize {
        self.state()
    }
}

/// Saving and restoring. A restored run must match the plain one, on any platform.
pub trait Save: Simulation {
    /// Raise it when `restore` refuses the saves of an earlier release. Until then, `gate` expects
    /// each of those to load and to continue as it did.
    const SAVE_VERSION: u32 = 1;

    /// The game's real save.
    ///
    /// # Errors
    /// An error is a finding.
    fn save(&self) -> Result<Vec<u8>>;

    /// Continues from a save.
    ///
    /// # Errors
    /// An error is a finding.
    fn restore(save: &[u8]) -> Result<Self>;
}

/// In place of [`Save`], for an engine that needs `&mut self` to save, or its setup to restore.
pub trait SaveMut: Simulation {
    /// As [`Save::SAVE_VERSION`].
    const SAVE_VERSION: u32 = 1;

    /// The game's real save.
    ///
    /// # Errors
    /// An error is a finding.
    fn save(&mut self) -> Result<Vec<u8>>;

    /// Continues from a save of a run that began with this setup.
    ///
    /// # Errors
    /// An error is a finding.
    fn restore(setup: Self::Setup, save: &[u8]) -> Result<Self>;
}

/// Rewinding in place. Steps that were rewound must leave no trace.
///
/// Those steps get what rollback netcode would feed them: the latest tick's inputs again, or the
/// right ones. To refuse a prediction, return an error from `step`; the rewind follows all the same.
pub trait Rollback: Simulation {
    /// What the game keeps of a tick that it may return to.
    type Checkpoint;

    /// Takes a checkpoint of this tick.
    fn checkpoint(&self) -> Self::Checkpoint;

    /// Returns to a checkpoint.
    fn rewind(&mut self, to: Self::Checkpoint);
}

/// In place of [`Rollback`], for an engine that needs `&mut self` to take a checkpoint.
pub trait RollbackMut: Simulation {
    /// What the game keeps of a tick that it may return to.
    type Checkpoint;

    /// Takes a checkpoint of this tick.
    fn checkpoint(&mut self) -> Self::Checkpoint;

    /// Returns to a checkpoint.
    fn rewind(&mut self, to: Self::Checkpoint);
}

/// What happens between ticks. A run that calls it must match the plain one, which never does.
pub trait Present: Simulation {
    /// What the game does between ticks and that must not change it: draw, preview, answer a query.
    ///
    /// # Errors
    /// An error is a finding.
    fn present(&mut self) -> Result<()>;
}

/// Inputs over the wire. A run that gets each as it arrives must match the plain one, which gets each
/// as its author made it.
pub trait Transmit: Simulation {
    /// An input as the other players get it, after the game's own encoding and decoding.
    ///
    /// # Errors
    /// An error is a finding, unless `step` refuses that input too.
    fn transmit(input: &Self::Input) -> Result<Self::Input>;
}

/// Skipping ticks that have no inputs.
pub trait FastForward: Simulation {
    /// Must end in the state that `ticks` steps without inputs reach.
    ///
    /// # Errors
    /// An error rejects the scenario, as one from `step` does.
    fn fast_forward(&mut self, ticks: u64) -> Result<()>;
}

/// What must hold at every tick.
pub trait Invariants: Simulation {
    /// Checks the current tick.
    ///
    /// # Errors
    /// An error names the invariant that is broken, and is a finding.
    fn invariants(&self) -> Result<()>;
}

/// What `fuzz` and `gate` draw setups and inputs from. Implement it under a feature of the adapter
/// named `strategies`, which keeps proptest out of the builds under test.
#[cfg(feature = "strategies")]
pub trait Strategies: Simulation {
    /// Any setup.
    fn setup() -> impl proptest::strategy::Strategy<Value = Self::Setup>;

    /// Any one input.
    fn input() -> impl proptest::strategy::Strategy<Value = Self::Input>;
}

//! Replaying an uploaded session on a server.

use std::fmt;

use serde::de::DeserializeOwned;

use super::packed::Unpacked;
use super::Session;
use crate::json::{self, Misfit};
use crate::{Error, Simulation};

/// Why a session does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)] // Each one's message says it all.
pub enum Refusal {
    NoSession,
    Empty,
    UnknownFormat(u8),
    Damaged {
        offset: usize,
    },
    Oversized {
        limit: usize,
    },
    TooLong {
        ticks: u64,
        limit: u64,
    },
    OtherSimulation(String),
    /// None for inputs that were migrated.
    OtherRules(Option<u32>),
    FromSave,
    NotAllowed,
    /// Its setup or an input is none of the simulation's.
    Misfit(String),
    Rejected {
        tick: u64,
        error: Error,
    },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSession => write!(f, "this is no session of a driftless `Recorder`"),
            Self::Empty => write!(f, "the session is cut short before it names its simulation"),
            Self::UnknownFormat(format) => write!(f, "the session has the unknown format {format}; it is damaged, or needs a later driftless"),
            Self::Damaged { offset } => write!(f, "the session is damaged in the block at byte {offset}"),
            Self::Oversized { limit } => write!(f, "the session is larger than the limit of {limit} bytes, or unpacks to too much"),
            Self::TooLong { ticks, limit } => write!(f, "the session has {ticks} ticks, and the limit is {limit}"),
            Self::OtherSimulation(name) => write!(f, "the session is of another simulation, {name:?}"),
            Self::OtherRules(Some(rules)) => write!(f, "the session was played on other rules, version {rules}"),
            Self::OtherRules(None) => write!(f, "the session was migrated, and not played on these rules"),
            Self::FromSave => write!(f, "the session starts from a save, which a player can edit"),
            Self::NotAllowed => write!(f, "the session's seed or setup is not allowed"),
            Self::Misfit(cause) => write!(f, "the session cannot be read: {cause}"),
            Self::Rejected { tick, error } => write!(f, "the simulation rejects tick {tick}: {error}"),
        }
    }
}

impl std::error::Error for Refusal {}

fn misfit(misfit: Misfit) -> Refusal {
    Refusal::Misfit(misfit.0.message)
}

impl Session<'_> {
    /// Replays it, and returns the simulation that results. That is the only one that counts: the
    /// digests and the states in the session are never read.
    ///
    /// # Errors
    /// If it is of another simulation or other rules, starts from a save, has a seed and setup that
    /// `allows` turns down, or has an input that `S` cannot read or rejects.
    pub fn validate<S: Simulation>(
        &self,
        allows: impl FnOnce(u64, &S::Setup) -> bool,
    ) -> Result<S, Refusal> {
        self.require_rules::<S>()?;
        let setup = json::parse(&self.header.setup).map_err(misfit)?;
        if self.save.is_some() {
            return Err(Refusal::FromSave);
        } else if !allows(self.seed(), &setup) {
            return Err(Refusal::NotAllowed);
        }
        let start =
            S::start(self.seed(), setup).map_err(|error| Refusal::Rejected { tick: 0, error })?;
        self.validate_from(start)
    }

    /// As [`validate`](Self::validate), but it plays on from a simulation that the server trusts,
    /// such as the result of the player's last session. The session's own seed, setup and save are ignored.
    ///
    /// # Errors
    /// As there.
    pub fn validate_from<S: Simulation>(&self, mut simulation: S) -> Result<S, Refusal> {
        self.require_rules::<S>()?;
        self.play(|tick, inputs: &[S::Input]| {
            let step = simulation.step(inputs);
            step.map_err(|error| Refusal::Rejected { tick, error })
        })?;
        Ok(simulation)
    }

    /// Calls `step` for every tick, with its inputs.
    #[doc(hidden)]
    pub fn play<I: DeserializeOwned>(
        &self,
        mut step: impl FnMut(u64, &[I]) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut played = 0;
        let mut play_to = |last: u64, inputs: &[I]| {
            while played < last {
                played += 1;
                step(played, if played == last { inputs } else { &[] })?;
            }
            Ok(())
        };
        self.for_each_input(&mut play_to)?;
        play_to(self.ticks(), &[])
    }

    /// Shows `visit` the inputs of each tick that has any, for checks of your own before a replay.
    ///
    /// # Errors
    /// The first of `visit`'s, or if an input is no `I`.
    pub fn for_each_input<I: DeserializeOwned>(
        &self,
        mut visit: impl FnMut(u64, &[I]) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut inputs = Vec::new();
        for (_, block) in &self.blocks {
            let unpacked = Unpacked::new(block.after, block.last, block.inputs).map_err(misfit)?;
            for tick in unpacked.ticks() {
                unpacked.read(tick, &mut inputs).map_err(misfit)?;
                visit(tick, &inputs)?;
            }
        }
        Ok(())
    }

    /// The first check of [`validate`](Self::validate), for those who have others to make before it.
    ///
    /// # Errors
    /// If it is of another simulation or other rules.
    pub fn require_rules<S: Simulation>(&self) -> Result<(), Refusal> {
        self.require(S::NAME, S::RULES)
    }

    #[doc(hidden)]
    pub fn require(&self, name: &str, rules: u32) -> Result<(), Refusal> {
        if self.header.simulation != name {
            Err(Refusal::OtherSimulation(self.header.simulation.clone()))
        } else if self.header.rules != Some(rules) {
            Err(Refusal::OtherRules(self.header.rules))
        } else {
            Ok(())
        }
    }
}

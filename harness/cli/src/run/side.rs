//! One side of a comparison: who plays, and in which mode.

use std::ffi::OsString;
use std::fmt::Debug;
use std::process::Command;
use std::sync::Arc;

use driftless::protocol::{PlayMode, PlayOptions, Probe, Script};

use super::{Adapter, Event};
use crate::build::Traits;
use crate::error::Result;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::model::scenario::Case;

/// Scenarios up to this long are restored and rewound at every tick, longer ones this many times.
const MAX_DISTURBANCES: u64 = 10_000;

/// A variable and its new value, or none to remove it.
pub type Variable = (OsString, Option<OsString>);

/// Plain runs that another machine played.
pub trait Tape: Debug + Send + Sync {
    fn platform(&self) -> &str;
    fn traits(&self) -> &Traits;
    /// Whether it holds this case's digest for every tick.
    fn has(&self, case: &Case) -> bool;
    /// What a live run would yield, given the ticks whose states are wanted.
    fn events(
        &self,
        case: &Case,
        states: Option<(u64, u64)>,
    ) -> Result<Box<dyn Iterator<Item = Result<Event>>>>;
}

#[derive(Clone, Debug)]
pub enum Player {
    Live(Arc<Adapter>),
    Tape(Arc<dyn Tape>),
}

/// A [`Mode`] with its particulars.
#[derive(Clone, Debug)]
pub enum ModeSpec {
    Plain,
    Repeated,
    /// After these scripts, in the same process.
    Reused(Arc<[Script]>),
    Heap,
    Threads(usize),
    Environment(Arc<[Variable]>),
    Maths {
        up: bool,
    },
    Restored,
    /// From a save of this adapter.
    Resumed(Arc<Adapter>),
    Rollback,
    /// The first skip is at most this long.
    FastForward(u64),
}

#[derive(Clone, Debug)]
pub struct Side {
    pub player: Player,
    pub spec: ModeSpec,
}

impl Side {
    pub fn live(adapter: &Arc<Adapter>, spec: ModeSpec) -> Self {
        let player = Player::Live(Arc::clone(adapter));
        Self { player, spec }
    }

    pub fn plain(adapter: &Arc<Adapter>) -> Self {
        Self::live(adapter, ModeSpec::Plain)
    }

    pub fn with(&self, spec: ModeSpec) -> Self {
        let player = self.player.clone();
        Self { player, spec }
    }

    pub fn adapter(&self) -> Option<&Arc<Adapter>> {
        match &self.player {
            Player::Live(adapter) => Some(adapter),
            Player::Tape(_) => None,
        }
    }

    pub fn platform(&self) -> &str {
        match &self.player {
            Player::Live(adapter) => &adapter.engine.platform,
            Player::Tape(tape) => tape.platform(),
        }
    }

    pub fn traits(&self) -> &Traits {
        match &self.player {
            Player::Live(adapter) => &adapter.engine.traits,
            Player::Tape(tape) => tape.traits(),
        }
    }

    pub fn revision(&self) -> Option<&str> {
        self.adapter()?.revision.as_deref()
    }

    pub fn mode(&self) -> Mode {
        match self.spec {
            ModeSpec::Plain => Mode::Plain,
            ModeSpec::Repeated => Mode::Repeated,
            ModeSpec::Reused(_) => Mode::Reused,
            ModeSpec::Heap => Mode::Heap,
            ModeSpec::Threads(_) => Mode::Threads,
            ModeSpec::Environment(_) => Mode::Environment,
            ModeSpec::Maths { .. } => Mode::Maths,
            ModeSpec::Restored => Mode::Restored,
            ModeSpec::Resumed(_) => Mode::Resumed,
            ModeSpec::Rollback => Mode::Rollback,
            ModeSpec::FastForward(_) => Mode::FastForward,
        }
    }

    pub fn run(&self) -> Run {
        Run {
            platform: self.platform().to_owned(),
            revision: self.revision().map(str::to_owned),
            mode: self.mode(),
            saved_on: match &self.spec {
                ModeSpec::Resumed(saver) => Some(saver.engine.platform.clone()),
                _ => None,
            },
        }
    }
}

impl ModeSpec {
    pub fn options(&self, script: &Script) -> PlayOptions {
        // Odd, so that it does not keep step with a game's round numbers.
        let every = script.ticks.div_ceil(MAX_DISTURBANCES) | 1;
        let mode = match self {
            Self::Heap => PlayMode::Heap,
            Self::Restored => PlayMode::Restore(every),
            Self::Rollback => PlayMode::Rollback(every),
            Self::FastForward(first) => PlayMode::FastForward(*first),
            _ => PlayMode::Plain,
        };
        let probe = match self {
            Self::Maths { up } => Probe::Nudge(*up, u64::MAX),
            _ => Probe::Off,
        };
        PlayOptions {
            probe,
            ..PlayOptions::new(mode)
        }
    }

    /// What the platform's file sets stays: the user has pinned it.
    pub fn adjust(&self, command: &mut Command) {
        let threads;
        let variables: &[Variable] = match self {
            Self::Environment(variables) => variables,
            Self::Threads(count) => {
                threads = [("RAYON_NUM_THREADS".into(), Some(count.to_string().into()))];
                &threads
            }
            _ => &[],
        };
        for (name, value) in variables {
            if command
                .get_envs()
                .any(|(set, value)| set == name && value.is_some())
            {
                continue;
            }
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

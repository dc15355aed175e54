//! What each self-check does to a run.

use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;

use driftless::protocol::{PlayMode, PlayOptions, Probe, Script};

use super::Adapter;
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Scenario, truncated};

/// Scenarios up to this long are restored and rewound at every tick, longer ones this many times.
const MAX_DISTURBANCES: u64 = 10_000;

/// A variable and its new value, or none to remove it.
pub(crate) type Variable = (OsString, Option<OsString>);

const PRELUDE_TICKS: u64 = 2000;
/// Prefixes of the variables that a program needs in order to start. `environment` keeps these.
const KEPT: &[&str] = &[
    "PATH",
    "HOME",
    "TMP",
    "TEMP",
    "LD_",
    "DYLD_",
    "CARGO_MANIFEST_DIR",
    "SYSTEM",
    "WINDIR",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "COMSPEC",
    "XDG_",
    "LLVM_PROFILE_FILE",
];
/// What `environment` sets: another locale, time zone and user, and verbose logging.
const FOREIGN: &[(&str, &str)] = &[
    ("LANG", "tr_TR.UTF-8"),
    ("LANGUAGE", "tr"),
    ("LC_ALL", "tr_TR.UTF-8"),
    ("TZ", "Pacific/Chatham"),
    ("USER", "someone"),
    ("LOGNAME", "someone"),
    ("HOSTNAME", "elsewhere"),
    ("COLUMNS", "53"),
    ("RUST_LOG", "trace"),
    ("DEBUG", "1"),
    ("VERBOSE", "1"),
];

/// A [`Mode`] with its particulars.
#[derive(Clone, Debug)]
pub enum ModeSpec {
    Plain,
    /// As plain, with only some ticks' digests, for a search that wants only what ran.
    Sparse,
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

impl ModeSpec {
    /// The runs that make up a mode, for a batch that begins with `first`. `saver` makes the save
    /// for `resumed`, and `reused` plays at most `most_ticks` of one of `neighbours` beforehand.
    pub fn all(
        mode: Mode,
        (first, most_ticks): (&Case, u64),
        saver: &Arc<Adapter>,
        neighbours: &[Arc<Scenario>],
    ) -> Vec<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        match mode {
            Mode::Plain => vec![Self::Plain],
            Mode::Repeated => vec![Self::Repeated],
            Mode::Reused => vec![Self::Reused(prelude(
                first,
                neighbours,
                most_ticks.min(PRELUDE_TICKS),
            ))],
            Mode::Heap => vec![Self::Heap],
            Mode::Threads => vec![Self::Threads(1), Self::Threads(cores() + 3)],
            Mode::Environment => vec![Self::Environment(foreign_environment())],
            Mode::Maths => vec![Self::Maths { up: true }, Self::Maths { up: false }],
            Mode::Restored => vec![Self::Restored],
            Mode::Resumed => vec![Self::Resumed(Arc::clone(saver))],
            Mode::Rollback => vec![Self::Rollback],
            Mode::FastForward => vec![Self::FastForward(u64::MAX), Self::FastForward(1)],
            Mode::Golden => Vec::new(),
        }
    }

    pub fn mode(&self) -> Mode {
        match self {
            Self::Plain | Self::Sparse => Mode::Plain,
            Self::Repeated => Mode::Repeated,
            Self::Reused(_) => Mode::Reused,
            Self::Heap => Mode::Heap,
            Self::Threads(_) => Mode::Threads,
            Self::Environment(_) => Mode::Environment,
            Self::Maths { .. } => Mode::Maths,
            Self::Restored => Mode::Restored,
            Self::Resumed(_) => Mode::Resumed,
            Self::Rollback => Mode::Rollback,
            Self::FastForward(_) => Mode::FastForward,
        }
    }

    pub fn options(&self, script: &Script) -> PlayOptions {
        // Odd, so that it does not keep step with a game's round numbers.
        let every = script.ticks.div_ceil(MAX_DISTURBANCES) | 1;
        let mode = match self {
            Self::Sparse => PlayMode::Sparse,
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

    /// Sets the mode's variables, except those that the platform's file has pinned.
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

/// What `reused` plays first. Another scenario leaves wrong entries in any static cache, and the
/// case itself advances any static counter that it uses.
fn prelude(case: &Case, neighbours: &[Arc<Scenario>], ticks: u64) -> Arc<[Script]> {
    let own = &case.script;
    let others = (neighbours
        .iter()
        .filter(|other| other.simulation() == own.simulation))
    .filter_map(|other| other.cases().next());
    let stranger = others
        .map(|other| other.script)
        .find(|other| other.setup != own.setup);
    let mut stranger = truncated(stranger.as_deref().unwrap_or(own), ticks);
    stranger.seed = own.seed ^ 1;
    Arc::from([stranger, truncated(own, ticks)])
}

fn foreign_environment() -> Arc<[Variable]> {
    let is_kept = |name: &str| {
        KEPT.iter().any(|kept| name.starts_with(kept)) || FOREIGN.iter().any(|set| set.0 == name)
    };
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let removed = inherited.filter(|name| !is_kept(&name.to_string_lossy().to_uppercase()));
    // A variable that has the foreign value already is removed, so that it changes too.
    let foreign = |&(name, value): &(&str, &str)| {
        let is_so = std::env::var_os(name).is_some_and(|now| now == value);
        (name.into(), (!is_so).then(|| value.into()))
    };
    FOREIGN
        .iter()
        .map(foreign)
        .chain(removed.map(|name| (name, None)))
        .collect()
}

//! What each self-check does to a run.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use driftless::protocol::{Clock, Listing, PlayMode, PlayOptions, Probe, Script};

use super::Adapter;
use super::environment::Variable;
use crate::model::mode::Mode;
use crate::model::scenario::Sweep;
use crate::os::sandbox::Overlay;

/// Scenarios up to this long are restored and rewound at every tick, longer ones this many times.
const MAX_DISTURBANCES: u64 = 10_000;

const TUNABLES: &str = "GLIBC_TUNABLES";

/// A [`Mode`] with its particulars.
#[derive(Clone, Debug)]
pub enum ModeSpec {
    Plain,
    /// As plain, with only some ticks' digests, for a search that wants only what ran.
    Sparse,
    Repeated,
    /// After these scripts, in the same process.
    Reused(Arc<[Script]>),
    Interleaved,
    Heap,
    /// Freed memory is filled with this byte, and fresh memory with its complement.
    Memory(u8),
    Threads(usize),
    /// With this seed.
    Scheduling(u64),
    Environment(Arc<[Variable]>),
    Clock(Clock),
    Listing(Listing),
    LineEndings(Overlay),
    /// A plain run of a build that has embedded these files with the other line endings.
    Embedded(Arc<[PathBuf]>),
    Leftovers(Overlay),
    /// The word that the plain run has from this tick on.
    FloatControl {
        tick: u64,
        word: u64,
    },
    Maths {
        up: bool,
    },
    Restored,
    /// From a save of this adapter.
    Resumed(Arc<Adapter>),
    Rollback,
    /// The first skip is at most this long.
    FastForward(u64),
    Presented,
    /// The number of the try.
    Varied(u64),
    /// The peer with this index.
    Peer(Arc<Sweep>, usize),
    /// Several at once, each of another mode.
    Together(Arc<[ModeSpec]>),
}

impl ModeSpec {
    pub fn mode(&self) -> Mode {
        match self {
            Self::Plain | Self::Sparse => Mode::Plain,
            Self::Repeated => Mode::Repeated,
            Self::Reused(_) => Mode::Reused,
            Self::Interleaved => Mode::Interleaved,
            Self::Heap => Mode::Heap,
            Self::Memory(_) => Mode::Memory,
            Self::Scheduling(_) => Mode::Scheduling,
            Self::Clock(_) => Mode::Clock,
            Self::Listing(_) => Mode::Listing,
            Self::LineEndings(_) | Self::Embedded(_) => Mode::LineEndings,
            Self::Leftovers(_) => Mode::Leftovers,
            Self::FloatControl { .. } => Mode::FloatControl,
            Self::Threads(_) => Mode::Threads,
            Self::Environment(_) => Mode::Environment,
            Self::Maths { .. } => Mode::Maths,
            Self::Restored => Mode::Restored,
            Self::Resumed(_) => Mode::Resumed,
            Self::Rollback => Mode::Rollback,
            Self::FastForward(_) => Mode::FastForward,
            Self::Presented => Mode::Presented,
            Self::Varied(_) => Mode::Varied,
            Self::Peer(..) => Mode::Peer,
            Self::Together(parts) => parts[0].mode(),
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Together(parts) => parts,
            alone => std::slice::from_ref(alone),
        }
    }

    /// Whether it changes only the machine around the engine. Such modes can share one run.
    pub fn can_share(&self) -> bool {
        !self.is_first_start()
            && !matches!(
                self,
                Self::Plain
                    | Self::Sparse
                    | Self::Embedded(_)
                    | Self::Maths { .. }
                    | Self::Restored
                    | Self::Resumed(_)
                    | Self::Rollback
                    | Self::FastForward(_)
                    | Self::Presented
                    | Self::Varied(_)
                    | Self::Peer(..)
            )
    }

    /// What the process plays before its cases.
    pub fn prelude(&self) -> &[Script] {
        self.parts()
            .iter()
            .find_map(|part| match part {
                Self::Reused(earlier) => Some(&**earlier),
                _ => None,
            })
            .unwrap_or_default()
    }

    /// The script that is played for a case's.
    pub fn script(&self, script: &Arc<Script>) -> Arc<Script> {
        match self {
            Self::Peer(peers, index) => peers.member(*index, script).script,
            _ => Arc::clone(script),
        }
    }

    pub fn options(&self, script: &Script) -> PlayOptions {
        // Odd, so that it does not keep step with a game's round numbers.
        let every = script.ticks.div_ceil(MAX_DISTURBANCES) | 1;
        let mut options = PlayOptions::new(PlayMode::Plain);
        let PlayOptions {
            mode,
            probe,
            variations,
            ..
        } = &mut options;
        // A library of version 2 reports what it used only if there is one.
        variations.sandbox = Some(String::new());
        for part in self.parts() {
            match part {
                Self::Sparse => *mode = PlayMode::Sparse,
                Self::Heap => *mode = PlayMode::Heap,
                Self::Restored => *mode = PlayMode::Restore(every),
                Self::Rollback => *mode = PlayMode::Rollback(every),
                Self::FastForward(first) => *mode = PlayMode::FastForward(*first),
                Self::Presented => *mode = PlayMode::Present,
                Self::Maths { up } => *probe = Probe::Nudge(*up, u64::MAX),
                Self::Varied(number) => variations.choices = Some(*number),
                Self::Interleaved => variations.interleaves = true,
                Self::Scheduling(seed) => variations.schedule = Some(*seed),
                Self::Clock(clock) => variations.clock = Some(*clock),
                Self::Listing(order) => variations.listing = Some(*order),
                Self::LineEndings(overlay) | Self::Leftovers(overlay) => {
                    let paths = overlay.files.iter().map(|it| it.0.to_string_lossy());
                    variations.files.extend(paths.map(|it| (it.into(), None)));
                }
                Self::FloatControl { word, .. } => variations.float_control = Some(*word),
                _ => {}
            }
        }
        options
    }

    /// Sets the mode's variables, except those that the platform's file has pinned.
    pub fn adjust(&self, command: &mut Command) {
        for part in self.parts() {
            match part {
                Self::Environment(variables) => set_unless_pinned(command, variables),
                Self::Threads(count) => {
                    let variable = ("RAYON_NUM_THREADS".into(), Some(count.to_string().into()));
                    set_unless_pinned(command, &[variable]);
                }
                Self::Memory(byte) => fill_memory(command, *byte),
                _ => {}
            }
        }
    }

    /// Whether each case gets a process of its own, and so no file that an earlier case wrote.
    pub fn is_first_start(&self) -> bool {
        matches!(self, Self::Leftovers(overlay) if overlay.files.is_empty())
    }

    /// The files that the process sees in place of the real ones.
    pub fn overlay(&self) -> Overlay {
        let mut all = Overlay::default();
        for part in self.parts() {
            if let Self::LineEndings(overlay) | Self::Leftovers(overlay) = part {
                all.files.extend_from_slice(&overlay.files);
                all.folders.extend_from_slice(&overlay.folders);
            }
        }
        all
    }

    pub fn is_on_one_core(&self) -> bool {
        self.parts()
            .iter()
            .any(|part| matches!(part, Self::Threads(1)))
    }
}

/// The value that the platform's file has given a variable.
fn pinned(command: &Command, name: &OsStr) -> Option<OsString> {
    let (_, value) = command.get_envs().find(|(own, _)| *own == name)?;
    value.map(OsStr::to_owned)
}

fn set_unless_pinned(command: &mut Command, variables: &[Variable]) {
    let is_free = |(name, _): &&Variable| pinned(command, name).is_none();
    for (name, value) in Vec::from_iter(variables.iter().filter(is_free)) {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Has the C library's allocator overwrite fresh and freed memory.
fn fill_memory(command: &mut Command, byte: u8) {
    if cfg!(target_os = "macos") {
        // Its bytes are fixed: 0xaa in fresh memory, and 0x55 in freed.
        let on = |name: &str| (name.into(), Some("1".into()));
        return set_unless_pinned(command, &[on("MallocPreScribble"), on("MallocScribble")]);
    }
    let others = pinned(command, TUNABLES.as_ref()).or(std::env::var_os(TUNABLES));
    let others = others.map_or(String::new(), |it| format!("{}:", it.display()));
    // Blocks from the per-thread cache are not filled, so the cache is switched off.
    let tunables = format!("{others}glibc.malloc.tcache_count=0:glibc.malloc.perturb={byte}");
    command.env(TUNABLES, tunables);
}

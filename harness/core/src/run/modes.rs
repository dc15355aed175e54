//! What each self-check does to a run.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use driftless::protocol::{PlayMode, PlayOptions, Probe, Script, Variations};

use super::Adapter;
use super::environment::{Setting, Variable};
use crate::model::mode::Mode;
use crate::model::scenario::Sweep;
use crate::os::process;
use crate::os::sandbox::Overlay;

/// Scenarios up to this long are restored and rewound at every tick, longer ones this many times.
const MAX_DISTURBANCES: u64 = 10_000;

const TUNABLES: &str = "GLIBC_TUNABLES";

/// One try of a mode.
#[derive(Clone, Debug)]
pub struct ModeSpec {
    pub mode: Mode,
    pub change: Change,
}

/// The ways in which a run can be changed. Modes are made of these.
#[derive(Clone, Debug)]
pub enum Change {
    Play(PlayMode),
    /// A way of playing that acts at every so many ticks.
    Every(fn(u64) -> PlayMode),
    Vary(Arc<Variations>),
    Probe(Probe),
    /// On another player's machine, in a way of playing if that is not the plain one.
    Settings(Arc<[Setting]>, Option<Arc<Change>>),
    Threads(usize),
    /// Freed memory is filled with this byte, and fresh memory with its complement.
    Fill(u8),
    /// With its memory at the same addresses in every process, where the system allows that.
    PinnedAddresses,
    /// After these scripts, in the same process.
    After(Arc<[Script]>),
    Files(Overlay),
    /// A plain run of a build that has embedded these files with other contents.
    Embedded(Arc<[PathBuf]>),
    /// From a save of this adapter.
    Resume(Arc<Adapter>),
    /// The peer with this index.
    Peer(Arc<Sweep>, usize),
    /// Several at once, each of another mode.
    Together(Arc<[ModeSpec]>),
}

/// Every how many ticks a run of this length is saved, restored or rewound. It is odd, so that it does
/// not keep step with a game's round numbers.
pub fn disturbed_every(ticks: u64) -> u64 {
    ticks.div_ceil(MAX_DISTURBANCES) | 1
}

impl Mode {
    pub const fn by(self, change: Change) -> ModeSpec {
        ModeSpec { mode: self, change }
    }
}

impl Change {
    pub fn vary(set: impl FnOnce(&mut Variations)) -> Self {
        let mut variations = Variations::default();
        set(&mut variations);
        Self::Vary(Arc::new(variations))
    }
}

impl ModeSpec {
    pub const PLAIN: Self = Mode::Plain.by(Change::Play(PlayMode::Plain));
    /// With only some ticks' digests, for when only what ran is wanted.
    pub const SPARSE: Self = Mode::Plain.by(Change::Play(PlayMode::Sparse));
    pub const REPEATED: Self = Mode::Repeated.by(Change::Play(PlayMode::Plain));

    pub fn schedule(seed: u64) -> Self {
        Mode::Scheduling.by(Change::vary(|it| it.schedule = Some(seed)))
    }

    pub fn environment(settings: &[Setting]) -> Self {
        Self::PLAIN.with_settings(settings)
    }

    /// The same way of playing as this try of `environment`, with other settings.
    pub fn with_settings(&self, settings: &[Setting]) -> Self {
        Mode::Environment.by(Change::Settings(settings.into(), self.way().cloned()))
    }

    /// How a try of `environment` plays, if not plainly.
    pub fn way(&self) -> Option<&Arc<Change>> {
        match &self.change {
            Change::Settings(_, way) => way.as_ref(),
            _ => None,
        }
    }

    /// Whose save it continues.
    pub fn saver(&self) -> Option<&Arc<Adapter>> {
        self.changes().find_map(|change| match change {
            Change::Resume(saver) => Some(saver),
            _ => None,
        })
    }

    pub fn together(parts: &[Self]) -> Self {
        match parts {
            [only] => only.clone(),
            _ => parts[0].mode.by(Change::Together(parts.into())),
        }
    }

    pub fn parts(&self) -> &[Self] {
        match &self.change {
            Change::Together(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        let own = self.parts().iter().map(|part| &part.change);
        own.chain(self.way().map(Arc::as_ref))
    }

    /// What it asks of the adapter's library, unless it has several parts.
    pub fn variations(&self) -> Option<&Variations> {
        match &self.change {
            Change::Vary(variations) => Some(variations),
            _ => None,
        }
    }

    pub fn can_share(&self) -> bool {
        self.mode.row().can_share
            && !self.is_first_start()
            && self.way().is_none()
            && !matches!(self.change, Change::Embedded(_))
    }

    /// What the process plays before its cases.
    pub fn prelude(&self) -> &[Script] {
        self.changes()
            .find_map(|change| match change {
                Change::After(earlier) => Some(&**earlier),
                _ => None,
            })
            .unwrap_or_default()
    }

    /// What it changes in mode `environment`.
    pub fn settings(&self) -> &[Setting] {
        self.changes()
            .find_map(|change| match change {
                Change::Settings(settings, _) => Some(&**settings),
                _ => None,
            })
            .unwrap_or_default()
    }

    /// The script that is played for a case's.
    pub fn script(&self, script: &Arc<Script>) -> Arc<Script> {
        match &self.change {
            Change::Peer(peers, index) => peers.member(*index, script).script,
            _ => Arc::clone(script),
        }
    }

    pub fn options(&self, script: &Script) -> PlayOptions {
        let mut options = PlayOptions::new(PlayMode::Plain);
        let PlayOptions {
            mode,
            probe,
            variations,
            ..
        } = &mut options;
        // A library of version 2 reports what it used only if there is one.
        variations.sandbox = Some(String::new());
        for change in self.changes() {
            match change {
                Change::Play(PlayMode::Plain) => {}
                Change::Play(play) => *mode = play.clone(),
                Change::Every(play) => *mode = play(disturbed_every(script.ticks)),
                Change::Probe(own) => *probe = *own,
                Change::Vary(own) => {
                    variations.clock = variations.clock.or(own.clock);
                    variations.listing = variations.listing.or(own.listing);
                    variations.schedule = variations.schedule.or(own.schedule);
                    variations.float_control = variations.float_control.or(own.float_control);
                    variations.choices = variations.choices.or(own.choices);
                    variations.autosave = variations.autosave.or(own.autosave);
                    variations.interleaves |= own.interleaves;
                    variations.transmits |= own.transmits;
                    if !own.rollbacks.is_empty() {
                        *mode = PlayMode::Rollback(1);
                        variations.rollbacks.clone_from(&own.rollbacks);
                        variations.mispredicts = own.mispredicts;
                    }
                }
                Change::Fill(byte) => variations.fill = Some(*byte),
                _ => {}
            }
        }
        variations.files = Vec::from_iter(
            self.replaced()
                .map(|it| (it.to_string_lossy().into(), None)),
        );
        let names = self.settings().iter().filter_map(Setting::variable);
        variations.variables = Vec::from_iter(names.map(|it| it.0.to_string_lossy().into()));
        options
    }

    /// Sets the mode's variables, except those that the platform's file has pinned.
    pub fn adjust(&self, command: &mut Command) {
        for change in self.changes() {
            match change {
                Change::Settings(settings, _) => {
                    set_unless_pinned(command, settings.iter().filter_map(Setting::variable));
                }
                Change::Threads(count) => {
                    let variable = ("RAYON_NUM_THREADS".into(), Some(count.to_string().into()));
                    set_unless_pinned(command, &[variable]);
                }
                Change::Fill(byte) => fill_memory(command, *byte),
                _ => {}
            }
        }
    }

    /// Whether each case gets a process of its own, and so no file that an earlier case wrote.
    pub fn is_first_start(&self) -> bool {
        matches!(&self.change, Change::Files(overlay) if overlay.files.is_empty())
    }

    /// The files that the process sees in place of the real ones.
    pub fn overlay(&self) -> Overlay {
        let mut all = Overlay::default();
        for change in self.changes() {
            if let Change::Files(overlay) = change {
                all.files.extend_from_slice(&overlay.files);
                all.folders.extend_from_slice(&overlay.folders);
            }
        }
        self.settings().iter().for_each(|it| it.add_to(&mut all));
        all
    }

    fn replaced(&self) -> impl Iterator<Item = &PathBuf> {
        let overlays = self.changes().filter_map(|change| match change {
            Change::Files(overlay) => Some(&overlay.files),
            _ => None,
        });
        let settings = self.settings().iter().filter_map(Setting::file);
        overlays.flatten().map(|it| &it.0).chain(settings)
    }

    pub fn has_pinned_addresses(&self) -> bool {
        (self.changes()).any(|it| matches!(it, Change::PinnedAddresses))
    }

    pub fn is_on_one_core(&self) -> bool {
        self.changes().any(|it| matches!(it, Change::Threads(1)))
    }
}

fn set_unless_pinned<'a>(command: &mut Command, variables: impl IntoIterator<Item = &'a Variable>) {
    let is_free = |(name, _): &&Variable| process::pinned(command, name).is_none();
    for (name, value) in Vec::from_iter(variables.into_iter().filter(is_free)) {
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
    let others = process::variable(command, TUNABLES);
    let others = others.map_or(String::new(), |it| format!("{}:", it.display()));
    // Blocks from the per-thread cache are not filled, so the cache is switched off.
    let tunables = format!("{others}glibc.malloc.tcache_count=0:glibc.malloc.perturb={byte}");
    command.env(TUNABLES, tunables);
}

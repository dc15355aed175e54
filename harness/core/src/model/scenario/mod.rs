//! Scenarios: the complete input of a run.

pub mod code;
mod hash;
mod parse;
mod reader;
pub mod session;
mod sweep;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::{PackedInputs, Script};

pub use self::parse::parse;
pub use self::reader::line_of;
pub use self::sweep::Sweep;

pub const FOLDER: &str = "golden/scenarios";
pub const MAX_BYTES: u64 = driftless::session::MAX_SCENARIO_BYTES;
pub const MAX_TICKS: u64 = 1 << 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// For a file under `golden/scenarios`, its path from there without `.json`.
    pub name: String,
    pub origin: Origin,
    pub script: Arc<Script>,
    pub long: bool,
    /// Set on a recording, which plays only on this rules version.
    pub rules: Option<u32>,
    pub sweep: Sweep,
    /// Setups that must all play alike. `script` has the first, so the others are not in the hash.
    pub peers: Sweep,
    /// What players computed from these inputs, if it is a session.
    pub witnesses: Vec<Arc<session::Witness>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A file under `golden/scenarios`, which has a golden.
    Pinned(PathBuf),
    File(PathBuf),
    /// A share code, or a generated scenario.
    Unsaved,
}

/// What is played: a scenario, or one member of its sweep.
#[derive(Clone, Debug)]
pub struct Case {
    pub scenario: Arc<Scenario>,
    /// The values that the sweep gave it.
    pub member: Option<String>,
    pub script: Arc<Script>,
}

impl Scenario {
    pub fn unsaved(name: String, script: impl Into<Arc<Script>>) -> Self {
        Self {
            name,
            origin: Origin::Unsaved,
            script: script.into(),
            long: false,
            rules: None,
            sweep: Sweep::default(),
            peers: Sweep::default(),
            witnesses: Vec::new(),
        }
    }

    pub fn simulation(&self) -> &str {
        &self.script.simulation
    }

    /// How reports name it.
    pub fn title(&self) -> String {
        title(self.simulation(), &self.name)
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Pinned(path) | Origin::File(path) => Some(path),
            Origin::Unsaved => None,
        }
    }

    pub fn cases(self: &Arc<Self>) -> impl Iterator<Item = Case> + use<> {
        let scenario = Arc::clone(self);
        (0..self.sweep.members()).map(move |index| {
            let member = scenario.sweep.member(index, &scenario.script);
            // The sweep may have replaced the whole setup.
            let script = scenario.peers.member(0, &member.script).script;
            let scenario = Arc::clone(&scenario);
            Case {
                scenario,
                member: member.label,
                script,
            }
        })
    }
}

impl Case {
    pub fn unsaved(name: String, script: impl Into<Arc<Script>>) -> Self {
        let script: Arc<Script> = script.into();
        Self {
            scenario: Arc::new(Scenario::unsaved(name, script.clone())),
            member: None,
            script,
        }
    }

    /// The same case with another script.
    pub fn with(&self, script: Script) -> Self {
        Self {
            scenario: Arc::clone(&self.scenario),
            member: self.member.clone(),
            script: Arc::new(script),
        }
    }

    pub fn hash(&self) -> String {
        Scenario::unsaved(String::new(), self.script.clone()).hash()
    }
}

/// `simulation/name`, unless the scenario's folder says that already.
pub fn title(simulation: &str, name: &str) -> String {
    match name.split_once('/') {
        Some((folder, _)) if folder == simulation => name.to_owned(),
        _ => format!("{simulation}/{name}"),
    }
}

/// The first `ticks` ticks of a script.
pub fn truncated(script: &Script, ticks: u64) -> Script {
    let ticks = ticks.min(script.ticks);
    let kept = script.inputs.iter().filter(|input| input.tick <= ticks);
    let mut inputs: Vec<_> = kept.cloned().collect();
    for input in &mut inputs {
        input.until = input.until.min(ticks);
    }
    let blocks = script.packed.iter().take_while(|it| it.after < ticks);
    let cut = |block: &PackedInputs| PackedInputs {
        last: block.last.min(ticks),
        ..block.clone()
    };
    Script {
        simulation: script.simulation.clone(),
        seed: script.seed,
        setup: script.setup.clone(),
        ticks,
        inputs,
        save: script.save.clone(),
        packed: blocks.map(cut).collect(),
    }
}

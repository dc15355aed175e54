//! The sides that a batch is played on, besides the baseline.

use std::sync::Arc;

use driftless::protocol::{MATHS, Script};

use super::Lab;
use crate::build;
use crate::build::BuildKind;
use crate::error::Result;
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Scenario, truncated};
use crate::run::{Adapter, ModeSpec, Side, Variable};

const PRELUDE_TICKS: u64 = 2000;
/// What a program needs in order to start at all, by the start of the name.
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
/// Another user, far away, with logging on.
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

/// What a command adds to the lab's own sides.
#[derive(Clone, Default)]
pub struct Extras {
    /// Other revisions and other machines.
    pub sides: Vec<Side>,
    /// Scenarios that a reused process may have played before.
    pub neighbours: Vec<Arc<Scenario>>,
}

impl Lab<'_> {
    /// For a batch that begins with this case.
    pub fn sides(&self, first: &Case, extras: &Extras) -> Result<Vec<Side>> {
        let name = &first.script.simulation;
        let offer = self
            .baseline
            .offer(name)
            .expect("checked when scenarios were chosen");
        let wanted = |mode| self.modes.is_empty() || self.modes.contains(&mode);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut specs = vec![
            ModeSpec::Reused(prelude(first, &extras.neighbours)),
            ModeSpec::Heap,
            ModeSpec::Threads(1),
            ModeSpec::Threads(cores + 3),
            ModeSpec::Environment(foreign_environment()),
        ];
        if offer.save {
            specs.extend([
                ModeSpec::Restored,
                ModeSpec::Resumed(Arc::clone(&self.baseline)),
            ]);
        }
        specs.extend(offer.rollback.then_some(ModeSpec::Rollback));
        if offer.fast_forward {
            specs.extend([ModeSpec::FastForward(u64::MAX), ModeSpec::FastForward(1)]);
        }
        let mut sides: Vec<_> = self.others.iter().map(Side::plain).collect();
        sides.push(Side::live(&self.baseline, ModeSpec::Repeated));
        let checks = specs
            .into_iter()
            .map(|spec| Side::live(&self.baseline, spec));
        sides.extend(checks.filter(|side| wanted(side.mode())));
        if let Some(probed) = self.probed()? {
            sides.extend([true, false].map(|up| Side::live(&probed, ModeSpec::Maths { up })));
        }
        for other in self
            .others
            .iter()
            .filter(|_| offer.save && wanted(Mode::Resumed))
        {
            sides.push(Side::live(
                other,
                ModeSpec::Resumed(Arc::clone(&self.baseline)),
            ));
            sides.push(Side::live(
                &self.baseline,
                ModeSpec::Resumed(Arc::clone(other)),
            ));
        }
        let offers_it = |side: &&Side| {
            side.adapter()
                .is_none_or(|adapter| adapter.offer(name).is_some())
        };
        sides.extend(extras.sides.iter().filter(offers_it).cloned());
        Ok(sides)
    }

    /// The baseline with its system maths wrapped, unless it calls none.
    pub fn probed(&self) -> Result<Option<Arc<Adapter>>> {
        let wanted = self.modes.is_empty() || self.modes.contains(&Mode::Maths);
        let imports = || !build::imports(&self.baseline.engine.binary, MATHS).is_empty();
        (wanted && self.baseline.can_probe() && *self.baseline.calls_maths.get_or_init(imports))
            .then(|| {
                self.baseline
                    .built_as(BuildKind::Probed, &self.limits, self.progress)
            })
            .transpose()
    }
}

/// Another scenario fills a cache that is keyed too loosely, and this one moves any counter.
fn prelude(case: &Case, neighbours: &[Arc<Scenario>]) -> Arc<[Script]> {
    let own = &case.script;
    let others = (neighbours
        .iter()
        .filter(|other| other.simulation() == own.simulation))
    .filter_map(|other| other.cases().next());
    let stranger = others
        .map(|other| other.script)
        .find(|other| other.setup != own.setup);
    let mut stranger = truncated(stranger.as_ref().unwrap_or(own), PRELUDE_TICKS);
    stranger.seed = own.seed ^ 1;
    Arc::from([stranger, truncated(own, PRELUDE_TICKS)])
}

fn foreign_environment() -> Arc<[Variable]> {
    let is_kept = |name: &str| {
        KEPT.iter().any(|kept| name.starts_with(kept)) || FOREIGN.iter().any(|set| set.0 == name)
    };
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let removed = inherited.filter(|name| !is_kept(&name.to_string_lossy().to_uppercase()));
    // One that is set that way already changes by going.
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

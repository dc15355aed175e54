//! The trail: the lines where two runs first diverge in a tick, and where the field is written.
//!
//! Both runs are played again in an instrumented build, which logs the tick. `align` compares the
//! logs, `chain` follows the field back, and `entries` picks the lines.

mod align;
mod chain;
mod changes;
mod entries;
mod history;
mod names;
mod program;
mod runs;
mod suspects;
mod text;
mod values;

use std::collections::BTreeSet;

use driftless::protocol::{Ambient, Phase};
use driftless_core::error::{Error, Result};
use driftless_core::language::BuildKind;
use driftless_core::model::finding::{Role, TrailEntry};
use driftless_core::model::mode::Mode;
use driftless_core::os::files;
use driftless_core::run::{Change, Side};

use self::changes::Changes;
use self::entries::Reading;
use self::history::History;
use self::runs::Logged;
pub(super) use self::suspects::{Lead, Suspect};
use super::evidence::Evidence;
use super::experiments::{Experiments, MAX_TICK};

#[derive(Clone, Debug, Default)]
pub(super) struct Trail {
    /// The likeliest origin first.
    pub(super) entries: Vec<TrailEntry>,
    /// What the origin does that is known to drift, with the name of the static if it is one.
    pub(super) seen: Option<(Suspect, Option<String>)>,
}

/// What makes the two instrumented runs differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contrast {
    /// Their platform, mode or revision.
    Sides,
    /// This source, while the others are pinned.
    Source(Ambient),
    HeapContents,
    /// The timing of threads.
    Schedule,
    Chance,
}

fn unable(why: impl Into<String>) -> Error {
    Error::Unable(why.into())
}

impl Experiments<'_> {
    /// An error completes the sentence "there is no line, since".
    pub(super) fn trail(&self, evidence: &Evidence<'_>) -> Result<Trail> {
        if self.fault.tick > MAX_TICK {
            return Err(unable(format!("drift past tick {MAX_TICK} is not traced")));
        }
        let contrast = match evidence.unsteady.as_ref().map(|it| it.source) {
            Some(source @ (Ambient::Clock | Ambient::HashKeys | Ambient::Entropy)) => {
                Contrast::Source(source)
            }
            _ if evidence.races => Contrast::Schedule,
            _ if evidence.follows_heap_contents => Contrast::HeapContents,
            _ if !evidence.baseline_repeats => Contrast::Chance,
            _ => Contrast::Sides,
        };
        let sides = self.sides(contrast)?;
        let can_vanish = |side: &Side| side.traits().profile != "dev";
        let mut logged = self.log(&sides, BuildKind::LOGGED, contrast)?;
        if logged.is_none() && sides.iter().any(can_vanish) {
            logged = self.log(&sides, BuildKind::Logged { optimized: true }, contrast)?;
        }
        let logged =
            logged.ok_or_else(|| unable("the instrumented build does not show the drift"))?;
        let mut trail = self.read(logged, &sides, &evidence.leads());
        for entry in &mut trail.entries {
            // The log counts `present` among the restores.
            if entry.role == Role::Restore && sides[1].mode() == Mode::Presented {
                entry.role = Role::Present;
            }
        }
        tracing::debug!(?trail, "traced");
        match trail.entries.is_empty() {
            true => Err(unable(
                "no value or branch in the workspace's own code is seen to differ in this tick",
            )),
            false => Ok(trail),
        }
    }

    /// The line that has changed the float control word in this tick of the baseline, and its callers.
    pub(super) fn float_control_change(&self, tick: u64) -> Result<Vec<TrailEntry>> {
        let (log, program) = self.log_baseline(tick)?;
        let Some(time) = log.float_control_changed else {
            return Ok(Vec::new());
        };
        let history = History::new(log, &program);
        let last = history
            .during(Phase::Step)
            .rfind(|&it| history.accesses[it].time < time);
        let lines =
            std::iter::successors(last, |&it| history.caller(it)).filter_map(|it| history.site(it));
        let roles = [Role::Source, Role::Caller, Role::Caller];
        Ok(lines
            .zip(roles)
            .map(|(site, role)| TrailEntry::new(site.clone(), role))
            .collect())
    }

    /// The baseline, and the side that is nearest to it.
    fn sides(&self, contrast: Contrast) -> Result<[Side; 2]> {
        let baseline = self.context.baseline;
        let distance = |side: &&Side| {
            let traits = side.traits();
            (
                !can_log(side),
                side.mode() == Mode::Maths,
                traits != baseline.traits(),
                traits.runner.len(),
            )
        };
        let nearest = self
            .fault
            .sides
            .iter()
            .filter(|side| !matches!(side.spec.change, Change::Embedded(_)))
            .min_by_key(distance)
            .unwrap_or(baseline);
        let sides = match contrast {
            Contrast::Sides => [baseline.clone(), nearest.clone()],
            Contrast::Source(_) | Contrast::Schedule | Contrast::Chance => {
                [baseline.clone(), baseline.clone()]
            }
            Contrast::HeapContents => self.with_filled_heaps(),
        };
        match sides.iter().find(|side| !can_log(side)) {
            Some(side) if side.adapter().is_none() => Err(unable("a bundle cannot be traced")),
            Some(side) => Err(unable(format!("{} cannot be traced", side.traits().target))),
            None => Ok(sides),
        }
    }

    fn read(&self, logged: Logged, sides: &[Side; 2], leads: &[Lead]) -> Trail {
        let ([ours, theirs], kinship) = (logged.logs, logged.kinship);
        let mut runs = [
            History::new(ours, &logged.programs[0]),
            History::new(theirs, &logged.programs[1]),
        ];
        let are_in_step = sides[1].mode() != Mode::FastForward;
        if are_in_step {
            align::compare(&mut runs, &logged.noise, kinship);
        }
        let changes = self.fault.is_revision().then(|| {
            let [new, old] = &mut runs;
            Changes::between(&mut old.text, &mut new.text, &self.source_files())
        });
        let reading = Reading {
            kinship,
            are_in_step,
            leads,
            changes: changes.as_ref(),
        };
        // Another revision's lines are not those that the user has. On a tie the last one wins.
        let shown: &[usize] = match (&changes, are_in_step) {
            (Some(_), _) => &[0],
            (_, false) => &[1],
            _ => &[0, 1],
        };
        let trails = shown
            .iter()
            .map(|&side| reading.trail(&runs[side], &logged.values[side]));
        trails
            .max_by_key(|(_, trust)| *trust)
            .map(|it| it.0)
            .unwrap_or_default()
    }

    fn source_files(&self) -> BTreeSet<String> {
        let Some(adapter) = self.context.baseline.adapter() else {
            return BTreeSet::new();
        };
        let own = adapter.engine.files.iter().filter(|file| {
            file.starts_with(&adapter.engine.root) && files::has_extension(file, "rs")
        });
        own.map(|file| files::relative(file, &adapter.engine.root))
            .collect()
    }
}

/// The shim needs glibc, and an unwinder that 32-bit ARM lacks.
fn can_log(side: &Side) -> bool {
    let target = &side.traits().target;
    side.adapter().is_some()
        && target.contains("-linux-gnu")
        && !target.starts_with("arm")
        && !target.starts_with("thumb")
}

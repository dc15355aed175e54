//! For adapters of frameworks, such as an ECS, that know more of a tick than its result.
//!
//! Outside `cargo driftless`, each of these does nothing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::guest::protocol::{Blame, Leftover, Stage};
use crate::guest::protocol::{Choice, PlayOptions, Remarks, Uses, ALL_LEFTOVERS};

/// More notes would not be read.
const MAX_UNSHOWN: usize = 100;
/// Most of these are excused, and must not crowd out the others.
const MAX_UNSHOWN_IN: usize = 1000;

#[derive(Default)]
struct Run {
    variation: Option<u64>,
    limit: Option<u64>,
    choices: u64,
    restores: Option<Vec<String>>,
    is_listening: bool,
    remarks: Remarks,
    uses: Uses,
}

static RUN: Mutex<Option<Run>> = Mutex::new(None);
/// Apart from the run, since a search has none. It is 0 until an adapter sets it.
static ROLLBACK_WINDOW: AtomicU64 = AtomicU64::new(0);

fn run() -> MutexGuard<'static, Option<Run>> {
    RUN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of this try, from 0, in the self-check `varied`. None in every other run. Seed your
/// changes from it, and ask [`vary`] before each.
///
/// Calling it is what gets a simulation that self-check.
pub fn variation() -> Option<u64> {
    let mut run = run();
    let run = run.as_mut()?;
    run.uses.varies = true;
    run.variation
}

/// Whether to make one change that the framework allows itself, such as running two unordered systems
/// the other way round. After drift, driftless allows fewer and fewer, and reports the one that matters:
/// `describe` says what it was and how to fix that, and must not call into this module.
pub fn vary(blame: Blame, describe: impl FnOnce() -> (String, String)) -> bool {
    let mut run = run();
    let Some(run) = run.as_mut().filter(|it| it.variation.is_some()) else {
        return false;
    };
    run.choices += 1;
    if run.limit == Some(run.choices) {
        let (what, help) = describe();
        run.remarks.choice = Some(Choice { blame, what, help });
    }
    run.limit.map_or(true, |limit| run.choices <= limit)
}

/// Whether this is the tick of a finding, and each part of it should be reported with [`stage`].
pub fn wants_stages() -> bool {
    run().as_mut().is_some_and(|run| {
        run.uses.stages = true;
        run.is_listening
    })
}

/// Reports a part of the tick, once it has run. A finding names the first that ends otherwise.
pub fn stage(stage: Stage) {
    if let Some(run) = run().as_mut().filter(|it| it.is_listening) {
        run.remarks.stages.push(stage);
    }
}

/// Whether this run is an experiment on what rewinds or frames leave behind. Then report each such
/// thing with [`leftover`], and put it back if that says so.
pub fn wants_leftovers() -> bool {
    run().as_ref().is_some_and(|run| run.restores.is_some())
}

/// Whether the leftover of this name is to be restored, for an adapter that must copy it beforehand.
pub fn restores(name: &str) -> bool {
    let run = run();
    let mut names = run.iter().flat_map(|run| &run.restores).flatten();
    names.any(|it| it == name || it == ALL_LEFTOVERS)
}

/// Reports something that a rewind or a frame has left changed, and says whether to restore it.
/// A finding names the least set of these that removes its drift.
pub fn leftover(leftover: Leftover) -> bool {
    let is_restored = restores(&leftover.name);
    if let Some(run) = run().as_mut().filter(|it| it.restores.is_some()) {
        let known = &mut run.remarks.leftovers;
        if known.iter().all(|it| it.name != leftover.name) {
            known.push(leftover);
        }
    }
    is_restored
}

/// Says how many steps the netcode can take back. The self-check `rollback` then goes that deep, and
/// a search does without checkpoints, which it would keep for longer.
pub fn rolls_back_up_to(steps: u64) {
    ROLLBACK_WINDOW.store(steps, Relaxed);
}

/// Reports why nothing has played so far in this run, or with `None` that something has. A scenario in
/// which nothing plays is not taken as compared.
pub fn idle(why: Option<String>) {
    if let Some(run) = run().as_mut() {
        run.uses.idle = why;
    }
}

/// As [`unshown`], for something that is a dependency's own business unless `package` is the user's.
pub fn unshown_in(package: &str, message: String) {
    if let Some(run) = run()
        .as_mut()
        .filter(|it| it.uses.unshown_in.len() < MAX_UNSHOWN_IN)
    {
        run.uses.unshown_in.push((package.to_owned(), message));
    }
}

/// Reports that play changes something which the state does not show. It is listed as a gap, so say
/// how to add or dismiss it.
pub fn unshown(message: String) {
    if let Some(run) = run()
        .as_mut()
        .filter(|it| it.uses.unshown.len() < MAX_UNSHOWN)
    {
        run.uses.unshown.push(message);
    }
}

pub(super) fn begin_run(options: &PlayOptions) {
    ROLLBACK_WINDOW.store(0, Relaxed);
    *run() = Some(Run {
        variation: options.variations.choices,
        limit: options.variations.limit,
        restores: options.variations.restores.clone(),
        ..Run::default()
    });
}

pub(super) fn rollback_window() -> Option<u64> {
    Some(ROLLBACK_WINDOW.load(Relaxed)).filter(|it| *it > 0)
}

pub(super) fn listen(is_listening: bool) {
    run()
        .iter_mut()
        .for_each(|run| run.is_listening = is_listening);
}

pub(super) fn take_remarks() -> Remarks {
    run()
        .as_mut()
        .map(|run| std::mem::take(&mut run.remarks))
        .unwrap_or_default()
}

/// Adds what the run has asked of this module.
pub(super) fn end_run(uses: Uses) -> Uses {
    let Uses {
        varies,
        stages,
        unshown,
        unshown_in,
        idle,
        ..
    } = run().take().unwrap_or_default().uses;
    Uses {
        varies,
        stages,
        unshown,
        unshown_in,
        idle,
        ..uses
    }
}

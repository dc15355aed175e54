//! For adapters of frameworks, such as an ECS, that know more of a tick than its result.
//!
//! Outside `cargo driftless`, each of these does nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::guest::protocol::{Blame, Stage};
use crate::guest::protocol::{Choice, PlayOptions, Remarks, Uses};

/// More notes would not be read.
const MAX_UNSHOWN: usize = 100;

#[derive(Default)]
struct Run {
    variation: Option<u64>,
    limit: Option<u64>,
    choices: u64,
    is_listening: bool,
    remarks: Remarks,
    uses: Uses,
}

static RUN: Mutex<Option<Run>> = Mutex::new(None);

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
    *run() = Some(Run {
        variation: options.variations.choices,
        limit: options.variations.limit,
        ..Run::default()
    });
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
        ..
    } = run().take().unwrap_or_default().uses;
    Uses {
        varies,
        stages,
        unshown,
        ..uses
    }
}

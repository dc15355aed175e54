//! From evidence to a cause. A wrong cause is worse than none, so where the evidence fits two,
//! both are named and neither is chosen.

mod modes;
mod platforms;
#[cfg(test)]
mod tests;

use driftless::protocol::Ambient;

use super::clues::Clue;
use super::draws::{DrawChange, Trace};
use super::generator::{self, Draws};
use crate::build::Traits;
use crate::model::finding::Cause::{Environment, Ordering, Rng};
use crate::model::finding::{Cause, Site};
use crate::model::mode::Mode;
use crate::model::run::{Failure, Run};
use crate::run::Side;

/// The one source that keeps the baseline from repeating, and where the engine uses it.
#[derive(Clone, Debug)]
pub(super) struct Unsteady(pub(super) Ambient, pub(super) Option<Site>);

#[derive(Clone, Debug)]
pub(super) struct Evidence<'a> {
    pub(super) baseline: &'a Traits,
    pub(super) differing: Vec<(Run, &'a Traits)>,
    /// The other platforms that still agree at this tick.
    pub(super) agreeing: Vec<&'a Traits>,
    pub(super) clues: &'a [Clue],
    pub(super) baseline_repeats: bool,
    pub(super) side_repeats: bool,
    pub(super) unsteady: Option<Unsteady>,
    /// Whether moving system maths has moved the state by this tick.
    pub(super) follows_maths: bool,
    pub(super) maths_call: Option<(String, Option<Site>)>,
    pub(super) calls: Vec<(Ambient, Option<Site>)>,
    pub(super) variable: Option<String>,
    pub(super) trace: Option<Trace>,
    /// Whether a generator in the state drew in this tick, if there is one.
    pub(super) generator_moved: Option<bool>,
    /// Whether it links a `rand` whose ranges over `usize` depend on the pointer width.
    pub(super) draws_by_width: bool,
    /// A crate for random numbers, in the old revision and in the new.
    pub(super) upgraded: Option<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Diagnosis {
    /// One is the cause. Any other number means that it is unknown.
    pub(super) causes: Vec<Cause>,
    pub(super) evidence: Vec<String>,
    pub(super) site: Option<Site>,
    pub(super) help: String,
}

fn because(causes: &[Cause], evidence: impl Into<String>, help: impl Into<String>) -> Diagnosis {
    Diagnosis {
        causes: causes.to_vec(),
        evidence: vec![evidence.into()],
        site: None,
        help: help.into(),
    }
}

impl Diagnosis {
    fn at(self, site: Option<&Site>) -> Self {
        Self {
            site: site.cloned(),
            ..self
        }
    }
}

const SHRINK: &str = "`cargo driftless shrink` cuts the scenario down to the inputs that matter";
const LIBM: &str = "no standard pins down system maths; use the `libm` crate, or fixed point";

pub(super) fn judge(evidence: &Evidence<'_>) -> Diagnosis {
    let has = |mode| evidence.differing.iter().any(|(run, _)| run.mode == mode);
    let mut diagnosis = if !evidence.baseline_repeats {
        evidence.unrepeatable()
    } else if evidence.differing[0].0.revision.is_some() {
        evidence.revision()
    } else if has(Mode::Heap) {
        let help = "something is ordered or keyed by its address; use a stable id";
        because(
            &[Ordering],
            "it repeats, but not with another heap layout",
            help,
        )
    } else if has(Mode::Threads) {
        evidence.threads()
    } else if !evidence.side_repeats {
        because(
            &[],
            "the baseline repeats, but the other run does not",
            SHRINK,
        )
    } else if has(Mode::Maths) && evidence.follows_maths {
        evidence.maths()
    } else if has(Mode::Environment) {
        evidence.environment()
    } else if has(Mode::Plain) {
        evidence.platforms()
    } else if has(Mode::Maths) {
        because(
            &[],
            "the build with wrapped maths differs even with no result moved",
            SHRINK,
        )
    } else {
        evidence.hidden_state()
    };
    if let Some(Trace {
        counts: (expected, actual),
        change,
        site,
    }) = &evidence.trace
        && *change != DrawChange::None
        && diagnosis
            .causes
            .iter()
            .any(|cause| [Rng, Environment].contains(cause))
    {
        let counts = format!("{} against {actual}", generator::count(*expected as u64));
        diagnosis.evidence.push(match change {
            DrawChange::Swapped => format!("the same places draw in another order ({counts})"),
            DrawChange::Width => {
                "one draw takes 32 bits on one side and 64 on the other".to_owned()
            }
            DrawChange::Values => "the generator yields other numbers".to_owned(),
            _ => format!("traced in this tick: {counts}"),
        });
        diagnosis.site = site.clone();
    }
    diagnosis
}

impl<'a> Evidence<'a> {
    pub(super) fn new(baseline: &'a Traits) -> Self {
        Self {
            baseline,
            differing: Vec::new(),
            agreeing: Vec::new(),
            clues: &[],
            baseline_repeats: true,
            side_repeats: true,
            unsteady: None,
            follows_maths: false,
            maths_call: None,
            calls: Vec::new(),
            variable: None,
            trace: None,
            generator_moved: None,
            draws_by_width: false,
            upgraded: None,
        }
    }

    fn rounds(&self) -> bool {
        self.clues.iter().any(Clue::is_float)
    }

    fn shows(&self, clue: &Clue) -> bool {
        self.clues.contains(clue)
    }

    fn reseeded(&self) -> bool {
        self.clues
            .iter()
            .any(|clue| matches!(clue, Clue::Generator(Draws { counts: None, .. })))
    }

    fn change(&self) -> Option<DrawChange> {
        self.trace.as_ref().map(|trace| trace.change)
    }

    /// Whether the sides take other amounts from one sequence of numbers.
    fn draws_differ(&self) -> bool {
        matches!(self.change(), Some(DrawChange::Count | DrawChange::Width))
            || self.clues.iter().any(|clue| {
                matches!(
                    clue,
                    Clue::Generator(Draws {
                        counts: Some(_),
                        ..
                    })
                )
            })
    }

    /// Whether draws that nothing has counted could be behind it.
    fn may_have_drawn(&self) -> bool {
        self.trace.is_none() && self.generator_moved.is_none()
    }
}

pub(super) fn failure_help(failure: &Failure, sides: &[Side]) -> Option<&'static str> {
    let all = |has: fn(&Side) -> bool| sides.iter().all(has);
    if failure.cause == Cause::Timeout {
        Some("if one tick really takes this long, raise --timeout")
    } else if failure.message.contains("overflow") && all(|side| side.traits().debug_assertions) {
        Some(
            "overflow panics here and wraps in release; choose wrapping_, saturating_ or checked_ arithmetic",
        )
    } else if all(|side| side.mode() == Mode::Reused) {
        Some(
            "it fails only after an earlier run in the same process; guard one-time set-up with std::sync::Once",
        )
    } else {
        None
    }
}

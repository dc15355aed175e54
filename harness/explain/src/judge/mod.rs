//! From evidence to a cause. A wrong cause is worse than none, so where the evidence fits two,
//! both are named and neither is chosen.

mod hooks;
mod machine;
mod modes;
mod pattern;
mod platforms;
mod revisions;
mod rule;
mod seen;
#[cfg(test)]
mod tests;

use driftless_core::model::finding::Cause::{Environment, HiddenState, Ordering, Rng};
use driftless_core::model::finding::{Cause, Role, Site, TrailEntry};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Failure;
use driftless_core::run::Side;

use super::clues::Clue;
use super::draws::{DrawChange, Trace};
use super::evidence::Evidence;
use super::generator::{self, Draws};

#[derive(Clone, Debug, Default)]
pub(super) struct Diagnosis {
    /// The stable name of the rule that judged. `docs/causes/judge.md` lists them all.
    pub(super) rule: &'static str,
    /// The causes that fit. Unless there is exactly one, the cause is unknown.
    pub(super) causes: Vec<Cause>,
    pub(super) evidence: Vec<String>,
    pub(super) site: Option<Site>,
    /// Whether `site` is that of a draw, and not of a call to the system.
    is_draw: bool,
    pub(super) help: String,
}

fn because(
    rule: &'static str,
    causes: &[Cause],
    evidence: impl Into<String>,
    help: impl Into<String>,
) -> Diagnosis {
    Diagnosis {
        rule,
        causes: causes.to_vec(),
        evidence: vec![evidence.into()],
        site: None,
        is_draw: false,
        help: help.into(),
    }
}

impl Diagnosis {
    /// The line that an experiment has named.
    pub(super) fn entry(&self) -> Option<TrailEntry> {
        let role = if self.is_draw {
            Role::Draw
        } else {
            Role::Source
        };
        Some(TrailEntry::new(self.site.clone()?, role))
    }

    /// Says how the traced draws differ, if they bear on one of the causes.
    fn add_draws(&mut self, trace: &Trace) {
        if !self.causes.iter().any(|it| [Rng, Environment].contains(it)) {
            return;
        }
        let (expected, actual) = trace.counts;
        let counts = format!("{} against {actual}", generator::count(expected as u64));
        self.evidence.push(match trace.change {
            DrawChange::None => return,
            DrawChange::Swapped => format!("the same places draw in another order ({counts})"),
            DrawChange::Width => "one draw takes 32 bits on one side and 64 on the other".into(),
            DrawChange::Values => "the generator yields other numbers".into(),
            DrawChange::Count => format!("traced in this tick: {counts}"),
        });
        (self.site, self.is_draw) = (trace.site.clone(), true);
    }

    fn at(self, site: Option<&Site>) -> Self {
        Self {
            site: site.cloned(),
            ..self
        }
    }
}

// Help that more than one rule gives.
const SHRINK: &str = "`cargo driftless shrink` cuts the scenario down to the inputs that matter";
const HASH_ORDER: &str =
    "a HashMap or HashSet is iterated; use a BTreeMap or an IndexMap, or sort first";
const THREAD_ORDER: &str =
    "collect results by index, or sort them, instead of taking them as threads finish";
const ADDRESS_ORDER: &str = "something is ordered or keyed by its address; use a stable id";
const VARIABLE: &str =
    "pass it in through the setup, or pin it under [env] in every platform's file";
const STATIC: &str = "a static or a thread-local outlives its run; move it into the simulation";
const BYTE_ORDER: &str = "use to_le_bytes and from_le_bytes";
const USIZE_WRAPS: &str = "usize wraps at 32 bits there; use u64";
const CHAR_SIGN: &str = "use i8 or u8 for c_char";
const LIBM: &str = "no standard pins down system maths; use the `libm` crate, or fixed point";

/// Applies the first rule that fits. A run of the baseline's own build varies one thing, so it is
/// better evidence than a platform, which varies many.
pub(super) fn judge(evidence: &Evidence<'_>) -> Diagnosis {
    let has = |mode| evidence.differs_in(mode);
    let mut diagnosis = if !evidence.baseline_repeats && !evidence.follows_heap_contents {
        evidence.unrepeatable()
    } else if evidence.baseline_repeats && evidence.differing[0].0.revision.is_some() {
        evidence.revision()
    } else if evidence.races {
        evidence.race("it repeats, but not when its threads are delayed")
    } else if evidence.follows_heap_contents {
        because(
            "uninitialised",
            &[HiddenState],
            "it follows what newly allocated memory happens to hold",
            "memory is read before it is written, or after it is freed; look in unsafe code and in C libraries",
        )
    } else if let Some(change) = &evidence.change {
        machine::judge(change)
    } else if let Some(choice) = &evidence.insight.choice {
        hooks::choice(choice)
    } else if has(Mode::Heap) || has(Mode::Memory) {
        let evidence = "it repeats, but not with another heap layout";
        because(rule::HEAP_LAYOUT, &[Ordering], evidence, ADDRESS_ORDER)
    } else if has(Mode::Threads) {
        evidence.threads()
    } else if !evidence.side_repeats {
        because(
            "side-varies",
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
            "wrapped-maths-differs",
            &[],
            "the build with wrapped maths differs even with no result moved",
            SHRINK,
        )
    } else if has(Mode::Varied) {
        because(
            "varied",
            &[],
            "it differs with the adapter's own changes, but not every time",
            SHRINK,
        )
    } else if modes::OF_HIDDEN_STATE.into_iter().any(has) {
        evidence.hidden_state()
    } else {
        because(
            "unexamined",
            &[],
            "a self-check differs, and no experiment has shown why",
            SHRINK,
        )
    };
    hooks::add_stage(&mut diagnosis, &evidence.insight);
    if let Some(trace) = &evidence.trace {
        diagnosis.add_draws(trace);
    }
    tracing::debug!(rule = diagnosis.rule, causes = ?diagnosis.causes, "judged");
    diagnosis
}

impl Evidence<'_> {
    fn differs_in(&self, mode: Mode) -> bool {
        self.differing.iter().any(|(run, _)| run.mode == mode)
    }

    /// Whether some field differs as rounding would make it.
    fn rounds(&self) -> bool {
        self.clues.iter().any(Clue::is_float)
    }

    /// Whether it rounds, and neither an order nor a draw could explain the nearby values instead.
    fn only_rounds(&self) -> bool {
        let draws_changed = self
            .draw_change()
            .is_some_and(|change| change != DrawChange::None);
        self.rounds()
            && !(self.shows(&Clue::Reordered)
                || draws_changed
                || self.draws_differ()
                || self.reseeded())
    }

    fn shows(&self, clue: &Clue) -> bool {
        self.clues.contains(clue)
    }

    fn reseeded(&self) -> bool {
        self.clues
            .iter()
            .any(|clue| matches!(clue, Clue::Generator(Draws { counts: None, .. })))
    }

    fn draw_change(&self) -> Option<DrawChange> {
        self.trace.as_ref().map(|trace| trace.change)
    }

    /// Whether the sides make a different number of draws, or draws of different widths.
    fn draws_differ(&self) -> bool {
        matches!(
            self.draw_change(),
            Some(DrawChange::Count | DrawChange::Width)
        ) || self.clues.iter().any(|clue| {
            matches!(
                clue,
                Clue::Generator(Draws {
                    counts: Some(_),
                    ..
                })
            )
        })
    }

    /// Whether there may be draws that neither a trace nor a generator in the state shows.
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
    } else if all(|side| side.mode() == Mode::Interleaved) {
        Some("it fails only beside a second simulation; move what the two share out of statics")
    } else {
        None
    }
}

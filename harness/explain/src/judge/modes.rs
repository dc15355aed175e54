//! Judging a self-check: a run of the baseline's own build that differs from it.

use driftless::protocol::Ambient;
use driftless_core::model::finding::Cause::{
    Environment, Float, HiddenState, Ordering, Portability,
};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;

use super::{Diagnosis, Evidence, HASH_ORDER, LIBM, STATIC, THREAD_ORDER, VARIABLE, because, rule};
use crate::clues::Clue;
use crate::evidence::Unsteady;

const SUM_ORDER: &str =
    "a float sum depends on its order; add in a fixed order, in chunks of a fixed size";
const SHARED: &str = "threads race: one reads what another is changing; give each job its own copy before it starts, and take results in a fixed order";

/// The self-checks that only something outside the state can make differ.
pub(super) const OF_HIDDEN_STATE: [Mode; 6] = [
    Mode::Reused,
    Mode::Interleaved,
    Mode::Restored,
    Mode::Resumed,
    Mode::Rollback,
    Mode::FastForward,
];

impl Evidence<'_> {
    pub(super) fn unrepeatable(&self) -> Diagnosis {
        let varies = "it differs from one process to the next";
        let only = |what: &str| format!("{varies}, and repeats once {what} pinned");
        let opaque = self.reseeded() || self.clues.iter().all(|clue| *clue == Clue::Scrambled);
        let Some(Unsteady { source, site }) = &self.unsteady else {
            return match self.shows(&Clue::Reordered) {
                true => because(
                    "varies-reordered",
                    &[Ordering],
                    varies,
                    format!("look for threads that race, or whether {HASH_ORDER}"),
                ),
                false => {
                    let help = "look for iterated hash tables, addresses, threads, the clock and unseeded generators";
                    because("varies", &[Ordering, Environment], varies, help)
                }
            };
        };
        let races =
            format!("{varies} with the clock, hash keys and entropy pinned, and it starts threads");
        match source {
            Ambient::Clock => because(
                "clock",
                &[Environment],
                only("the clock is"),
                "count ticks, or pass the time in as an input",
            ),
            Ambient::Entropy => {
                let help = "seed every generator from the scenario's seed";
                because(
                    "entropy",
                    &[Environment],
                    only("the system's randomness is"),
                    help,
                )
            }
            Ambient::HashKeys if opaque => {
                let help =
                    format!("a randomly keyed hash feeds a value or a seed, or else {HASH_ORDER}");
                return because(
                    "hash-keys-opaque",
                    &[Ordering, Environment],
                    only("the keys of hash tables are"),
                    help,
                );
            }
            // Where the first table was made says little about which one is iterated.
            Ambient::HashKeys => {
                return because(
                    "hash-keys",
                    &[Ordering],
                    only("the keys of hash tables are"),
                    HASH_ORDER,
                );
            }
            _ => self.race(&races),
        }
        .at(site.as_ref())
    }

    pub(super) fn race(&self, evidence: &str) -> Diagnosis {
        let is_reordered = self.shows(&Clue::Reordered);
        match is_reordered {
            true if self.rounds() => because(
                "race-rounding-reordered",
                &[Float, Ordering],
                evidence,
                THREAD_ORDER,
            ),
            _ if self.only_rounds() => because("race-rounding", &[Float], evidence, SUM_ORDER),
            true => because("race-reordered", &[Ordering], evidence, THREAD_ORDER),
            false if self.races => because("race-timing", &[Ordering], evidence, SHARED),
            false => because("race", &[Ordering, Environment], evidence, THREAD_ORDER),
        }
    }

    pub(super) fn threads(&self) -> Diagnosis {
        let follows = "it follows the number of threads";
        let call = |source| self.calls.iter().find(|call| call.0 == source);
        match (call(Ambient::Cores), call(Ambient::Threads)) {
            _ if self.rounds() && self.shows(&Clue::Reordered) => because(
                "threads-rounding-reordered",
                &[Float, Ordering],
                follows,
                THREAD_ORDER,
            ),
            _ if self.only_rounds() => because("threads-rounding", &[Float], follows, SUM_ORDER),
            (Some((_, site)), threads)
                if threads.is_none() || (self.side_repeats && !self.shows(&Clue::Reordered)) =>
            {
                let help = "size batches by a constant, not by the number of cores";
                because(
                    "core-count",
                    &[Environment],
                    "it asks how many cores there are, and follows the answer",
                    help,
                )
                .at(site.as_ref())
            }
            (None, Some(_)) if self.shows(&Clue::Reordered) => {
                because("threads-reordered", &[Ordering], follows, THREAD_ORDER)
            }
            _ => because(
                "threads",
                &[Ordering, Environment],
                follows,
                "neither the count of threads nor their timing may reach the state",
            ),
        }
    }

    pub(super) fn maths(&self) -> Diagnosis {
        let (function, site) = match &self.maths_call {
            Some((function, site)) => (format!("`{function}`"), site.as_ref()),
            None => ("system maths".to_owned(), None),
        };
        let evidence = format!(
            "the state follows when the result of {function} moves by one unit in the last place"
        );
        because("system-maths", &[Float], evidence, LIBM).at(site)
    }

    pub(super) fn environment(&self) -> Diagnosis {
        let evidence = match &self.variable {
            Some(name) => format!("it follows the variable {name}"),
            None => "it follows the locale, the time zone or another variable".to_owned(),
        };
        let help = match self.draws_differ() {
            true => "a draw depends on the environment; draw either way, or from another generator",
            false => VARIABLE,
        };
        because("variable", &[Environment], evidence, help)
    }

    pub(super) fn hidden_state(&self) -> Diagnosis {
        let all = |test: fn(&Run) -> bool| self.differing.iter().all(|(run, _)| test(run));
        if all(|run| {
            run.saved_on
                .as_ref()
                .is_some_and(|other| *other != run.platform)
        }) {
            let evidence = "a save continues alike on its own platform, but not on another";
            return because(
                "foreign-save",
                &[Portability],
                evidence,
                "save in fixed widths and one byte order",
            );
        }
        let has = |mode| self.differs_in(mode);
        let (rule, evidence, help) = if has(Mode::Reused) {
            (
                rule::REUSED,
                "it differs only after an earlier run in the same process",
                STATIC,
            )
        } else if has(Mode::Interleaved) {
            (
                "interleaved",
                "it differs only while a second simulation is alive in the process",
                "the two share a static or a thread-local, such as a generator; move it into the simulation",
            )
        } else if has(Mode::Restored) || has(Mode::Resumed) {
            match self
                .clues
                .iter()
                .any(|clue| matches!(clue, Clue::Generator(_)))
            {
                true => (
                    "restored-generator",
                    "after a restore, the generator is elsewhere",
                    "save the generator's whole state, not only its seed",
                ),
                false => (
                    "restored",
                    "it differs only after a restore",
                    "something that matters is not saved, or is rebuilt differently on load",
                ),
            }
        } else if has(Mode::Rollback) {
            (
                rule::ROLLBACK,
                "it differs only after wrong inputs were rewound",
                "`rewind` leaves something behind; put it in the checkpoint",
            )
        } else {
            (
                "fast-forward",
                "skipping these ticks ends elsewhere than stepping through them",
                "`fast_forward` must not estimate; step wherever the shortcut is inexact",
            )
        };
        because(rule, &[HiddenState], evidence, help)
    }
}

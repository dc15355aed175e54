//! Judging a self-check or another revision.

use driftless::protocol::Ambient;

use super::{Diagnosis, Evidence, LIBM, Unsteady, because};
use crate::explain::clues::Clue;
use crate::explain::draws::DrawChange;
use crate::model::finding::Cause;
use crate::model::finding::Cause::{
    Environment, Float, HiddenState, Ordering, Portability, Rng, Rules,
};
use crate::model::mode::Mode;
use crate::model::run::Run;

const SUM_ORDER: &str =
    "a float sum depends on its order; add in a fixed order, in chunks of a fixed size";
const THREAD_ORDER: &str =
    "collect results by index, or sort them, instead of taking them as threads finish";
const RAISE: &str = "if the change is meant, raise RULES and run `cargo driftless bless`";

impl Evidence<'_> {
    pub(super) fn unrepeatable(&self) -> Diagnosis {
        let varies = "it differs from one process to the next";
        let only = |what: &str| format!("{varies}, and repeats once {what} pinned");
        let opaque = self.reseeded() || self.clues.iter().all(|clue| *clue == Clue::Scrambled);
        let hash_order =
            "a HashMap or HashSet is iterated; use a BTreeMap or an IndexMap, or sort first";
        let Some(Unsteady(source, site)) = &self.unsteady else {
            return match self.shows(&Clue::Reordered) {
                true => because(
                    &[Ordering],
                    varies,
                    format!("look for threads that race, or whether {hash_order}"),
                ),
                false => {
                    let help = "look for iterated hash tables, addresses, threads, the clock and unseeded generators";
                    because(&[Ordering, Environment], varies, help)
                }
            };
        };
        let races =
            format!("{varies} with the clock, hash keys and entropy pinned, and it starts threads");
        match source {
            Ambient::Clock => because(
                &[Environment],
                only("the clock is"),
                "count ticks, or pass the time in as an input",
            ),
            Ambient::Entropy => {
                let help = "seed every generator from the scenario's seed";
                because(&[Environment], only("the system's randomness is"), help)
            }
            Ambient::HashKeys if opaque => {
                let help =
                    format!("a randomly keyed hash feeds a value or a seed, or else {hash_order}");
                return because(
                    &[Ordering, Environment],
                    only("the keys of hash tables are"),
                    help,
                );
            }
            // Where the first table was made says little about which one is iterated.
            Ambient::HashKeys => {
                return because(&[Ordering], only("the keys of hash tables are"), hash_order);
            }
            _ if self.rounds() => because(&[Float], races, SUM_ORDER),
            _ if self.shows(&Clue::Reordered) => because(&[Ordering], races, THREAD_ORDER),
            _ => because(&[Ordering, Environment], races, THREAD_ORDER),
        }
        .at(site.as_ref())
    }

    pub(super) fn threads(&self) -> Diagnosis {
        let follows = "it follows the number of threads";
        let call = |source| self.calls.iter().find(|call| call.0 == source);
        match (call(Ambient::Cores), call(Ambient::Threads)) {
            _ if self.rounds() => because(&[Float], follows, SUM_ORDER),
            (Some((_, site)), threads)
                if threads.is_none() || (self.side_repeats && !self.shows(&Clue::Reordered)) =>
            {
                let help = "size batches by a constant, not by the number of cores";
                because(
                    &[Environment],
                    "it asks how many cores there are, and follows the answer",
                    help,
                )
                .at(site.as_ref())
            }
            (None, Some(_)) if self.shows(&Clue::Reordered) => {
                because(&[Ordering], follows, THREAD_ORDER)
            }
            _ => because(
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
        because(&[Float], evidence, LIBM).at(site)
    }

    pub(super) fn environment(&self) -> Diagnosis {
        let evidence = match &self.variable {
            Some(name) => format!("it follows the variable {name}"),
            None => "it follows the locale, the time zone or another variable".to_owned(),
        };
        let help = match self.draws_differ() {
            true => "a draw depends on the environment; draw either way, or from another generator",
            false => "pass it in through the setup, or pin it under [env] in every platform's file",
        };
        because(&[Environment], evidence, help)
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
                &[Portability],
                evidence,
                "save in fixed widths and one byte order",
            );
        }
        let first = |mode| self.differing.iter().any(|(run, _)| run.mode == mode);
        let (evidence, help) = if first(Mode::Reused) {
            (
                "it differs only after an earlier run in the same process",
                "a static or a thread-local outlives its run; move it into the simulation",
            )
        } else if first(Mode::Restored) || first(Mode::Resumed) {
            match self
                .clues
                .iter()
                .any(|clue| matches!(clue, Clue::Generator(_)))
            {
                true => (
                    "after a restore, the generator is elsewhere",
                    "save the generator's whole state, not only its seed",
                ),
                false => (
                    "it differs only after a restore",
                    "something that matters is not saved, or is rebuilt differently on load",
                ),
            }
        } else if first(Mode::Rollback) {
            (
                "it differs only after wrong inputs were rewound",
                "`rewind` leaves something behind; put it in the checkpoint",
            )
        } else {
            (
                "skipping these ticks ends elsewhere than stepping through them",
                "`fast_forward` must not estimate; step wherever the shortcut is inexact",
            )
        };
        because(&[HiddenState], evidence, help)
    }

    pub(super) fn revision(&self) -> Diagnosis {
        let other = self.differing[0].1;
        let same_build = (&other.compiler, &other.rustflags)
            == (&self.baseline.compiler, &self.baseline.rustflags);
        let drew = self
            .trace
            .as_ref()
            .map(|trace| trace.counts != (0, 0))
            .or(self.generator_moved);
        if let (Some((old, new)), None | Some(true)) = (&self.upgraded, drew) {
            let causes: &[Cause] = if drew.is_some() {
                &[Rng]
            } else {
                &[Rng, Rules]
            };
            let help = format!("another version samples other values; pin {old}, or {RAISE}");
            let site = self.trace.as_ref().and_then(|trace| trace.site.as_ref());
            return because(causes, format!("{old} became {new}"), help).at(site);
        }
        let changed = "the revisions play it differently";
        match (self.change(), drew) {
            _ if self.rounds() && !same_build => {
                because(&[Float], "the compiler or its flags changed", RAISE)
            }
            _ if !same_build => because(
                &[],
                format!("{changed}, and the compiler or its flags changed"),
                RAISE,
            ),
            (Some(DrawChange::Swapped | DrawChange::Width), _) => because(
                &[Rng],
                changed,
                format!("put the draws back as they were, or {RAISE}"),
            ),
            _ if self.draws_differ() || self.reseeded() => {
                because(&[Rng, Rules], format!("{changed}, with other draws"), RAISE)
            }
            _ if self.rounds() => because(&[Float, Rules], changed, RAISE),
            (None, Some(true)) => because(
                &[Rng, Rules],
                format!("{changed}, with as many draws, whose order is not traced"),
                RAISE,
            ),
            _ => because(&[Rules], changed, RAISE),
        }
    }
}

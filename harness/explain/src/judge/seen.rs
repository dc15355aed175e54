//! Judging by what the trail shows: which suspects the other evidence allows for, and what it
//! means when one of them is seen at the origin.

use driftless::protocol::Ambient;
use driftless_core::language::Traits;
use driftless_core::model::finding::Cause::{
    self, Environment, Float, HiddenState, Ordering, Portability, Rng,
};
use driftless_core::model::mode::Mode;

use super::help::{
    ADDRESS_ORDER, BYTE_ORDER, CHAR_SIGN, HASH_ORDER, STATIC, THREAD_ORDER, USIZE_WRAPS, VARIABLE,
};
use super::pattern::has_unsigned_char;
use super::{Diagnosis, Evidence, rules};
use crate::trail::{Lead, Suspect, Trail};

impl Evidence<'_> {
    /// The suspects that could make just these runs differ, the most specific first.
    pub(crate) fn leads(&self) -> Vec<Lead> {
        let base = self.baseline;
        let steady = self.baseline_repeats && self.differing[0].0.revision.is_none();
        let has = |mode| steady && self.differs_in(mode);
        let platforms = |differs: &dyn Fn(&Traits) -> bool| {
            has(Mode::Plain)
                && self
                    .differing
                    .iter()
                    .all(|(run, _)| run.mode == Mode::Plain)
                && self.all(differs)
        };
        let source = self.unsteady.as_ref().map(|it| it.source);
        let width = |traits: &Traits| traits.pointer_bits != base.pointer_bits;
        let order = |traits: &Traits| traits.big_endian != base.big_endian;
        let built_apart = platforms(&|traits| !self.is_same_binary(traits));
        let strong = [
            (
                Suspect::AddressOrder,
                has(Mode::Heap) && !self.follows_heap_contents,
            ),
            (Suspect::Uninitialised, self.follows_heap_contents),
            (Suspect::HashIteration, source == Some(Ambient::HashKeys)),
            (
                Suspect::Variable,
                has(Mode::Environment)
                    && self.setting.as_ref().is_none_or(|it| it.trail.is_empty()),
            ),
            (
                Suspect::UnstableSort,
                platforms(&|it| it.compiler != base.compiler) && self.is_reordered(),
            ),
        ];
        let possible = [
            (
                Suspect::AddressOrder,
                !self.baseline_repeats && source.is_none(),
            ),
            (
                Suspect::Channel,
                source == Some(Ambient::Threads) || has(Mode::Threads) || self.races,
            ),
            (
                Suspect::Static,
                [
                    Mode::Reused,
                    Mode::Interleaved,
                    Mode::Restored,
                    Mode::Resumed,
                    Mode::Rollback,
                ]
                .into_iter()
                .any(has),
            ),
            (Suspect::SmallRng, platforms(&width)),
            (Suspect::TypeIdOrder, built_apart),
            (
                Suspect::UnstableSort,
                platforms(&|it| it.compiler != base.compiler || width(it)),
            ),
            (Suspect::Powi, built_apart && self.rounds()),
            (Suspect::NativeBytes, platforms(&order)),
            (Suspect::StdHash, platforms(&|it| width(it) || order(it))),
            (
                Suspect::HashIteration,
                platforms(&|it| it.target != base.target) && self.is_reordered(),
            ),
            (Suspect::Usize, platforms(&width)),
            (
                Suspect::CharCast,
                platforms(&|it| has_unsigned_char(it) != has_unsigned_char(base)),
            ),
        ];
        let lead = |is_strong| {
            move |(suspect, fits): (_, bool)| fits.then_some(Lead { suspect, is_strong })
        };
        (strong.into_iter().filter_map(lead(true)))
            .chain(possible.into_iter().filter_map(lead(false)))
            .collect()
    }
}

impl Diagnosis {
    /// Lets what the trail shows settle an open cause, and replace help that was a guess.
    pub(super) fn with_suspect(mut self, trail: &Trail) -> Self {
        let Some((suspect, name)) = &trail.seen else {
            if self.is_guess {
                self.help.clear();
            }
            return self;
        };
        // An experiment that has named a line outranks a suspect that was only seen nearby.
        if self.site.is_some() {
            return self;
        }
        let (cause, evidence, help) = meaning(*suspect);
        let is_settled = self.causes.len() == 1 && !self.is_guess;
        if is_settled && self.causes != [cause] {
            return self;
        }
        // A suspect on one platform does not clear a baseline that differs by itself.
        if self.rule != rules::HOST_DIFFERS_TOO {
            self.causes = vec![cause];
        }
        self.evidence.push(match name {
            Some(name) => format!("the trail uses the static `{name}`"),
            None => format!("the trail {evidence}"),
        });
        self.help = help.to_owned();
        tracing::debug!(?suspect, causes = ?self.causes, "judged by the trail");
        self
    }
}

/// The cause, the end of the sentence "the trail ...", and the help.
#[rustfmt::skip]
fn meaning(suspect: Suspect) -> (Cause, &'static str, &'static str) {
    match suspect {
        Suspect::HashIteration => (Ordering, "iterates a hash table", HASH_ORDER),
        Suspect::UnstableSort => (Ordering, "has an unstable sort", "an unstable sort breaks ties as it likes; sort stably, or by a key that has no ties"),
        Suspect::AddressOrder => (Ordering, "compares or hashes addresses", ADDRESS_ORDER),
        Suspect::TypeIdOrder => (Ordering, "orders by `TypeId`", "a TypeId changes from build to build; order by a name or a number of your own"),
        Suspect::Channel => (Ordering, "takes messages as they arrive", THREAD_ORDER),
        Suspect::Variable => (Environment, "reads an environment variable", VARIABLE),
        Suspect::Uninitialised => (HiddenState, "takes memory that is not initialised", "memory is read before it is written; zero it, or fill in all of it"),
        Suspect::Static => (HiddenState, "uses a thread-local", STATIC),
        Suspect::Powi => (Float, "calls `powi`", "the optimiser folds powi with other rounding; multiply it out, or use the `libm` crate"),
        Suspect::NativeBytes => (Portability, "uses the machine's byte order", BYTE_ORDER),
        Suspect::StdHash => (Portability, "feeds std's `Hash`", "std's Hash follows the width and byte order of the target; hash little-endian bytes of fixed width"),
        Suspect::SmallRng => (Rng, "draws from `SmallRng`", "SmallRng is another algorithm on 32-bit targets; name one, such as Xoshiro256PlusPlus or Pcg32"),
        Suspect::Usize => (Portability, "computes in `usize`", USIZE_WRAPS),
        Suspect::CharCast => (Portability, "casts through `c_char`", CHAR_SIGN),
    }
}

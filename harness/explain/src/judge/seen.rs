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
use super::pattern::{goes_backwards, has_narrow_long, library};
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
                (has(Mode::Heap) || has(Mode::Memory)) && !self.follows_heap_contents,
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
                platforms(&|it| it.compiler != base.compiler)
                    && self.is_reordered()
                    && !base.is_c(),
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
                platforms(&|it| it.compiler != base.compiler || width(it)) && !base.is_c(),
            ),
            (Suspect::Powi, built_apart && self.rounds()),
            (Suspect::NativeBytes, platforms(&order)),
            (Suspect::StdHash, platforms(&|it| width(it) || order(it))),
            (
                Suspect::HashIteration,
                platforms(&|it| it.target != base.target) && self.is_reordered()
                    || steady && self.differs_after_restore(),
            ),
            (Suspect::Usize, platforms(&width)),
            (
                Suspect::CharCast,
                platforms(&|it| it.has_unsigned_char() != base.has_unsigned_char()),
            ),
        ];
        let lead = |is_strong| {
            move |(suspect, fits): (_, bool)| fits.then_some(Lead { suspect, is_strong })
        };
        let other_library = platforms(&|it| library(it) != library(base));
        let other_width = platforms(&|it| has_narrow_long(it) != has_narrow_long(base));
        let is_only_library = other_library
            && self
                .agreeing
                .iter()
                .any(|it| self.all(|other| goes_backwards(it) == goes_backwards(other)));
        let of_c = [
            (Suspect::RandomDevice, !self.baseline_repeats),
            (Suspect::Distribution, other_library || other_width),
            (Suspect::HashIteration, other_library || other_width),
            (Suspect::UnstableSort, other_library),
            (Suspect::StdHash, other_library),
            (
                Suspect::ArgumentOrder,
                platforms(&|it| {
                    goes_backwards(it) != goes_backwards(base) || it.compiler != base.compiler
                }) && !is_only_library,
            ),
            (Suspect::Long, other_width),
        ];
        let other_order = |it: &Traits| goes_backwards(it) != goes_backwards(base);
        let is_only_order =
            base.is_c() && platforms(&other_order) && self.exactly(other_order) && !is_only_library;
        // Where only other libraries differ, the tick's only use of the library is to blame.
        let of_library = [
            Suspect::Distribution,
            Suspect::HashIteration,
            Suspect::UnstableSort,
        ]
        .map(|it| (it, other_library && base.is_c()));
        (strong.into_iter().filter_map(lead(true)))
            .chain(
                of_c.into_iter()
                    .filter(|_| base.is_c())
                    .filter_map(lead(false)),
            )
            .chain(of_library.into_iter().filter_map(lead(true)))
            .chain(lead(true)((Suspect::ArgumentOrder, is_only_order)))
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
        if self.site.is_some() || self.causes == [Cause::UndefinedBehaviour] {
            return self;
        }
        let (cause, evidence, help) = meaning(*suspect);
        let is_settled = self.causes.len() == 1 && !self.is_guess;
        if is_settled && self.causes != [cause] {
            return self;
        }
        // A suspect on one platform does not clear a baseline that differs by itself, as a hash table does.
        if self.rule != rules::HOST_DIFFERS_TOO || *suspect == Suspect::HashIteration {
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
        Suspect::RandomDevice => (Environment, "draws from `std::random_device`", "seed every generator from the scenario's seed"),
        Suspect::Distribution => (Rng, "draws through a distribution or a shuffle of <random>", "the standard pins down the engines of <random>, but not its distributions, `shuffle` or `default_random_engine`; name an engine, and map its numbers yourself"),
        Suspect::ArgumentOrder => (Ordering, "has a statement whose arguments or operands affect each other", "each compiler chooses the order in which it evaluates arguments and operands; give each a statement of its own"),
        Suspect::Long => (Portability, "computes in `long` or `size_t`", USIZE_WRAPS),
        Suspect::Usize => (Portability, "computes in `usize`", USIZE_WRAPS),
        Suspect::CharCast => (Portability, "casts through `c_char`", CHAR_SIGN),
    }
}

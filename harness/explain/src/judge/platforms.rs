//! Judging platforms that each repeat, but disagree.

use driftless_core::language::Traits;
use driftless_core::model::finding::Cause::{
    Environment, Float, HiddenState, Ordering, Portability, Rng,
};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;

use super::pattern::{Pattern, has_unsigned_char, is_x87};
use super::{BYTE_ORDER, CHAR_SIGN, Diagnosis, Evidence, LIBM, SHRINK, USIZE_WRAPS, because, rule};
use crate::clues::Clue;
use crate::draws::DrawChange;

const USIZE_DRAW: &str = "a range over usize draws differently on 32-bit targets; use u32";
const WIDTH: &str =
    "look for usize in arithmetic, in a draw's range or under std's Hash; use fixed widths";

impl Evidence<'_> {
    /// Whether the state follows system maths, and each platform that differs may have another
    /// maths library.
    fn has_other_maths(&self) -> bool {
        let base = self.baseline;
        let library = |traits: &Traits| {
            (
                traits.target.clone(),
                traits.env.clone(),
                traits.compiler.clone(),
            )
        };
        self.follows_maths && self.all(|traits| library(traits) != library(base))
    }

    pub(super) fn platforms(&self) -> Diagnosis {
        let pattern = self.pattern();
        self.host_differs_too(&self.differing)
            .or_else(|| self.by_rounding(pattern))
            // Another fault in the same fields weakens a pattern, but not a rounding error.
            .or_else(|| self.host_differs_too(&self.related))
            .or_else(|| self.by_draws(pattern))
            .or_else(|| self.by_integers(pattern))
            .unwrap_or_else(|| self.by_other_values(pattern))
    }

    /// If the baseline's own build can differ too, the platforms may have differed by chance.
    fn host_differs_too(&self, runs: &[(Run, &Traits)]) -> Option<Diagnosis> {
        let (run, cause) = runs.iter().find_map(|(run, traits)| {
            let is_at_home = *traits == self.baseline
                && run
                    .saved_on
                    .as_ref()
                    .is_none_or(|saver| *saver == run.platform);
            let cause = match run.mode {
                Mode::Plain | Mode::Maths | Mode::Golden => return None,
                Mode::Repeated | Mode::Heap | Mode::Threads | Mode::Scheduling | Mode::Listing => {
                    Ordering
                }
                Mode::Environment | Mode::Clock | Mode::LineEndings => Environment,
                _ => HiddenState,
            };
            is_at_home.then_some((run, cause))
        })?;
        Some(because(
            rule::HOST_DIFFERS_TOO,
            &[cause, Portability],
            format!("{run} differs too, so the platforms' traits may be a coincidence"),
            "fix that run first; look for memory that is read before it is written, and for statics",
        ))
    }

    /// Nearby floats can also follow from an integer or a draw that differs, and those come first.
    fn by_rounding(&self, pattern: Pattern) -> Option<Diagnosis> {
        if !self.rounds()
            || self.draw_change() == Some(DrawChange::Width)
            || self.by_integers(pattern).is_some()
        {
            return None;
        }
        let which = pattern.sentence();
        let has_odd_bits = self.shows(&Clue::NanBits) || self.shows(&Clue::SignedZero);
        Some(if self.shows(&Clue::Reordered) {
            because("rounding-reordered", &[Float, Ordering], which, SHRINK)
        } else if !self.only_rounds() {
            because("rounding-draws", &[Float, Rng], which, SHRINK)
        } else if self.has_other_maths() {
            self.maths()
        } else if self.follows_variables(pattern) {
            self.by_pattern(pattern)
        } else if !has_odd_bits && self.follows_integers(pattern) {
            let help = "look for system maths, and for usize or native byte order behind the float";
            because(
                rule::ROUNDING_OR_INTEGERS,
                &[Float, Portability],
                which,
                help,
            )
        } else {
            because("rounding", &[Float], which, self.float_help())
        })
    }

    fn by_draws(&self, pattern: Pattern) -> Option<Diagnosis> {
        if !self.draws_differ() {
            return None;
        }
        let which = pattern.sentence();
        let is_narrow = pattern == Pattern::PointerWidth;
        Some(if self.draw_change() == Some(DrawChange::Width) {
            because("draw-width", &[Rng], which, USIZE_DRAW)
        } else if self.has_other_maths() {
            because("draws-maths", &[Float, Rng], which, LIBM)
        } else if is_narrow && self.trace.is_none() && self.draws_by_width {
            // A trace would have shown a range over usize as draws of two widths.
            because("draws-old-rand", &[Rng], which, USIZE_DRAW)
        } else if self.all(|traits| traits.target == self.baseline.target) {
            let help = "only some builds make this draw; make it in all, or from another generator";
            because("draws-by-build", &[Rng], which, help)
        } else {
            because(
                "draws-by-target",
                &[Rng, Portability, Float],
                which,
                "find what decides on the draw",
            )
        })
    }

    /// An integer that differs just as the platforms' byte order, width or `c_char` would make it.
    fn by_integers(&self, pattern: Pattern) -> Option<Diagnosis> {
        let which = pattern.sentence();
        match pattern {
            Pattern::ByteOrder if self.shows(&Clue::ByteSwapped) => {
                Some(because("bytes-swapped", &[Portability], which, BYTE_ORDER))
            }
            Pattern::PointerWidth if self.shows(&Clue::Wrapped) => {
                Some(because("usize-wraps", &[Portability], which, USIZE_WRAPS))
            }
            _ if self.exactly(has_unsigned_char)
                && self.shows(&Clue::ByteSign)
                && !self.has_other_maths() =>
            {
                let evidence = "c_char is unsigned on just these targets, and a value is off by a multiple of 256";
                Some(because("char-sign", &[Portability], evidence, CHAR_SIGN))
            }
            _ => None,
        }
    }

    fn by_other_values(&self, pattern: Pattern) -> Diagnosis {
        let which = pattern.sentence();
        // Any decision can flip a sign, so it counts only where nothing but the CPU stands out.
        if self.shows(&Clue::FloatSign) && pattern == Pattern::Target && self.follows_cpu() {
            because("float-sign", &[Float], which, self.float_help())
        } else if self.has_other_maths() && self.any(|traits| self.is_same_binary(traits)) {
            self.maths()
        } else if self.has_other_maths() {
            Diagnosis {
                rule: "maths-or-target",
                causes: vec![Float, Portability],
                ..self.maths()
            }
        } else if self.shows(&Clue::Reordered)
            && self.any(|traits| traits.target == self.baseline.target)
        {
            let help = "the order depends on the build; sort stably, by a key of your own that has no ties";
            because(rule::REORDERED_BY_BUILD, &[Ordering], which, help)
        } else {
            self.by_pattern(pattern)
        }
    }

    /// Whether pointer width or byte order sets the platforms apart, and their floats do not.
    fn follows_integers(&self, pattern: Pattern) -> bool {
        // i686 computes floats as x86-64 does, which wasm and x87 need not.
        let same_floats_differ = self.any(|traits| traits.target.starts_with("i686"));
        // Another CPU that agrees rules out the signs of NaNs and zeros.
        let other_cpu_agrees = self.agreeing.iter().any(|traits| has_unsigned_char(traits));
        match pattern {
            Pattern::PointerWidth => same_floats_differ,
            Pattern::ByteOrder => other_cpu_agrees,
            Pattern::WidthOrByteOrder => same_floats_differ || other_cpu_agrees,
            _ => false,
        }
    }

    /// Whether only variables set the platforms apart, other than those that pick maths routines.
    fn follows_variables(&self, pattern: Pattern) -> bool {
        let picks_maths = |name: &String| name == "GLIBC_TUNABLES" || name.starts_with("LD_");
        pattern == Pattern::Variables && !self.any(|traits| traits.env.keys().any(picks_maths))
    }

    /// For values that give no clue.
    fn by_pattern(&self, pattern: Pattern) -> Diagnosis {
        let which = pattern.sentence();
        match pattern {
            Pattern::X87 if self.agreeing.iter().any(|traits| traits.pointer_bits == 32) => {
                because("x87", &[Float], which, self.float_help())
            }
            Pattern::PointerWidth if self.draws_by_width && self.may_have_drawn() => {
                because(rule::WIDTH_OR_DRAWS, &[Rng, Portability], which, WIDTH)
            }
            Pattern::PointerWidth if self.shows(&Clue::Reordered) => because(
                rule::WIDTH_REORDERED,
                &[Ordering, Portability],
                which,
                WIDTH,
            ),
            Pattern::PointerWidth if self.follows_integers(pattern) => {
                because(rule::POINTER_WIDTH, &[Portability], which, WIDTH)
            }
            Pattern::ByteOrder if self.follows_integers(pattern) => {
                because(rule::BYTE_ORDER, &[Portability], which, BYTE_ORDER)
            }
            Pattern::WidthOrByteOrder if self.follows_integers(pattern) => {
                let help =
                    "the width and byte order of a number reach the state, as through std's Hash";
                because(rule::WIDTH_AND_BYTE_ORDER, &[Portability], which, help)
            }
            _ if self.all(|traits| traits.target != self.baseline.target) => {
                let help =
                    "look for the sign of a NaN or a zero, c_char, usize and native byte order";
                because(rule::OTHER_TARGET, &[Float, Portability], which, help)
            }
            _ if self.follows_variables(pattern) => because(
                "platform-variables",
                &[Environment],
                which,
                "pass it in through the setup",
            ),
            _ => because("no-pattern", &[], which, SHRINK),
        }
    }

    fn float_help(&self) -> &'static str {
        let base = self.baseline;
        let has_fma = |traits: &Traits| {
            traits
                .target_features
                .iter()
                .any(|feature| feature == "fma")
        };
        if self.shows(&Clue::NanBits) || self.shows(&Clue::FloatSign) {
            "the bits of a NaN depend on the CPU; keep NaNs out of the state and never read their sign"
        } else if self.shows(&Clue::SignedZero) {
            "min and max may return either zero; compare with total_cmp, or add 0.0 to the result"
        } else if self.all(is_x87) {
            "x87 keeps extra precision; require SSE2, or use fixed point"
        } else if self
            .all(|traits| has_fma(traits) != has_fma(base) && traits.target == base.target)
        {
            "some code depends on the CPU's features; fuse multiply-adds everywhere or nowhere"
        } else if self.all(|traits| traits.profile != base.profile) {
            "the optimiser folds powi and system maths with other rounding; multiply it out, or use the `libm` crate"
        } else {
            "look for system maths, powi and code that depends on the CPU; the `libm` crate is the same everywhere"
        }
    }
}

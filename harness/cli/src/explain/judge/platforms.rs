//! Judging platforms that each repeat, but disagree.

use super::{Diagnosis, Evidence, LIBM, SHRINK, because};
use crate::build::Traits;
use crate::explain::clues::Clue;
use crate::explain::draws::DrawChange;
use crate::model::finding::Cause::{Environment, Float, Ordering, Portability, Rng};
use crate::model::mode::Mode;

const USIZE_DRAW: &str = "a range over usize draws differently on 32-bit targets; use u32";
const WIDTH: &str =
    "look for usize in arithmetic, in a draw's range or under std's Hash; use fixed widths";
const BYTE_ORDER: &str = "use to_le_bytes and from_le_bytes";

/// What sets the platforms that differ apart from those that agree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    X87,
    PointerWidth,
    ByteOrder,
    WidthOrByteOrder,
    Target,
    Assertions,
    Features,
    Compiler,
    Variables,
    None,
}

impl Pattern {
    fn sentence(self) -> &'static str {
        match self {
            Self::X87 => "only x87 targets differ",
            Self::PointerWidth => "only the targets of another pointer width differ",
            Self::ByteOrder => "only the targets of another byte order differ",
            Self::WidthOrByteOrder => {
                "only the targets of another pointer width or byte order differ"
            }
            Self::Target => "only other targets differ",
            Self::Assertions => "only the builds with other debug assertions differ",
            Self::Features => "only the builds with other features differ",
            Self::Compiler => "only other compilers differ",
            Self::Variables => "the same binary differs with the platform's variables",
            Self::None => "each platform repeats, but they disagree",
        }
    }
}

impl Evidence<'_> {
    fn platform_traits(&self) -> impl Iterator<Item = &Traits> {
        let plain = self
            .differing
            .iter()
            .filter(|(run, _)| run.mode == Mode::Plain);
        plain.map(|(_, traits)| *traits)
    }

    fn all(&self, has: impl Fn(&Traits) -> bool) -> bool {
        self.platform_traits().all(has)
    }

    fn any(&self, has: impl Fn(&Traits) -> bool) -> bool {
        self.platform_traits().any(has)
    }

    /// Whether the platforms that differ are exactly those with a trait that the baseline lacks.
    fn exactly(&self, has: impl Fn(&Traits) -> bool) -> bool {
        !has(self.baseline) && self.all(&has) && !self.agreeing.iter().any(|traits| has(traits))
    }

    fn is_same_binary(&self, traits: &Traits) -> bool {
        *traits
            == Traits {
                env: traits.env.clone(),
                ..self.baseline.clone()
            }
    }

    fn pattern(&self) -> Pattern {
        let base = self.baseline;
        let width = |traits: &Traits| traits.pointer_bits != base.pointer_bits;
        let order = |traits: &Traits| traits.big_endian != base.big_endian;
        let patterns = [
            (Pattern::X87, self.exactly(is_x87)),
            (Pattern::PointerWidth, self.exactly(width)),
            (Pattern::ByteOrder, self.exactly(order)),
            (
                Pattern::WidthOrByteOrder,
                self.exactly(|traits| width(traits) || order(traits)),
            ),
            (
                Pattern::Target,
                self.all(|traits| traits.target != base.target),
            ),
            (
                Pattern::Assertions,
                self.exactly(|traits| traits.debug_assertions != base.debug_assertions),
            ),
            (
                Pattern::Features,
                self.exactly(|traits| traits.features != base.features),
            ),
            (
                Pattern::Compiler,
                self.all(|traits| traits.compiler != base.compiler),
            ),
            (
                Pattern::Variables,
                self.all(|traits| self.is_same_binary(traits)),
            ),
        ];
        patterns
            .into_iter()
            .find(|each| each.1)
            .map_or(Pattern::None, |each| each.0)
    }

    /// Whether the state follows system maths, and each platform that differs may have another.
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
        let which = pattern.sentence();
        let (reordered, draws, other_maths) = (
            self.shows(&Clue::Reordered),
            self.draws_differ(),
            self.has_other_maths(),
        );
        let same_target = self.all(|traits| traits.target == self.baseline.target);
        let narrow = pattern == Pattern::PointerWidth;
        if self.rounds() {
            return match (reordered, draws) {
                (true, _) => because(&[Float, Ordering], which, SHRINK),
                (_, true) => because(&[Float, Rng], which, SHRINK),
                _ if other_maths => self.maths(),
                _ => because(&[Float], which, self.float_help()),
            };
        }
        if draws {
            return match (narrow, same_target) {
                _ if self.change() == Some(DrawChange::Width) => because(&[Rng], which, USIZE_DRAW),
                _ if other_maths => because(&[Float, Rng], which, LIBM),
                // Draws of one width are not a range over usize: something else has decided on them.
                (true, _) if self.trace.is_none() && self.draws_by_width => {
                    because(&[Rng], which, USIZE_DRAW)
                }
                (_, true) => because(
                    &[Rng],
                    which,
                    "only some builds make this draw; make it in all, or from another generator",
                ),
                _ => because(
                    &[Rng, Portability, Float],
                    which,
                    "find what decides on the draw",
                ),
            };
        }
        if self.shows(&Clue::FloatSign) && !same_target {
            because(&[Float], which, self.float_help())
        } else if self.shows(&Clue::ByteSwapped) && pattern == Pattern::ByteOrder {
            because(&[Portability], which, BYTE_ORDER)
        } else if self.shows(&Clue::Wrapped) && narrow {
            because(
                &[Portability],
                which,
                "usize wraps at 32 bits there; use u64",
            )
        } else if other_maths {
            let causes = if self.any(|traits| self.is_same_binary(traits)) {
                vec![Float]
            } else {
                vec![Float, Portability]
            };
            Diagnosis {
                causes,
                ..self.maths()
            }
        } else if reordered && self.any(|traits| traits.target == self.baseline.target) {
            because(
                &[Ordering],
                which,
                "the order depends on the build; sort stably, by a key of your own that has no ties",
            )
        } else {
            self.by_pattern(pattern)
        }
    }

    /// The values give nothing away.
    fn by_pattern(&self, pattern: Pattern) -> Diagnosis {
        let which = pattern.sentence();
        let agrees = |has: fn(&Traits) -> bool| self.agreeing.iter().any(|traits| has(traits));
        match pattern {
            Pattern::X87 if agrees(|traits| traits.pointer_bits == 32) => {
                because(&[Float], which, self.float_help())
            }
            Pattern::PointerWidth if self.draws_by_width && self.may_have_drawn() => {
                because(&[Rng, Portability], which, WIDTH)
            }
            Pattern::PointerWidth if self.shows(&Clue::Reordered) => {
                because(&[Ordering, Portability], which, WIDTH)
            }
            // Its floats are the baseline's, which those of wasm and x87 need not be.
            Pattern::PointerWidth if self.any(|traits| traits.target.starts_with("i686")) => {
                because(&[Portability], which, WIDTH)
            }
            // Another CPU that agrees clears NaNs and zeros.
            Pattern::ByteOrder if agrees(has_unsigned_char) => {
                because(&[Portability], which, BYTE_ORDER)
            }
            Pattern::WidthOrByteOrder
                if agrees(has_unsigned_char)
                    || self.any(|traits| traits.target.starts_with("i686")) =>
            {
                because(
                    &[Portability],
                    which,
                    "the width and byte order of a number reach the state, as through std's Hash",
                )
            }
            _ if self.exactly(has_unsigned_char) && self.shows(&Clue::ByteSign) => {
                let evidence = "c_char is unsigned on just these targets, and a value is off by a multiple of 256";
                because(&[Portability], evidence, "use i8 or u8 for c_char")
            }
            _ if self.all(|traits| traits.target != self.baseline.target) => because(
                &[Float, Portability],
                which,
                "look for the sign of a NaN or a zero, c_char, usize and native byte order",
            ),
            // That variable picks other maths routines.
            Pattern::Variables if self.all(|traits| !traits.env.contains_key("GLIBC_TUNABLES")) => {
                because(&[Environment], which, "pass it in through the setup")
            }
            _ => because(&[], which, SHRINK),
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

fn is_x87(traits: &Traits) -> bool {
    traits.target.starts_with("i586")
}

fn has_unsigned_char(traits: &Traits) -> bool {
    let architectures = ["aarch64", "arm", "powerpc", "s390x", "riscv"];
    traits.target.contains("linux")
        && architectures
            .iter()
            .any(|name| traits.target.starts_with(name))
}

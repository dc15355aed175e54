//! What the platforms that differ have in common.

use driftless_core::language::Traits;
use driftless_core::model::mode::Mode;

use crate::clues::Clue;
use crate::draws::DrawChange;
use crate::evidence::Evidence;

/// What sets the platforms that differ apart from those that agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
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
    pub(super) fn sentence(self) -> &'static str {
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
            .chain(&self.related)
            .filter(|(run, _)| run.mode == Mode::Plain);
        plain.map(|(_, traits)| *traits)
    }

    /// Whether every platform that differs has a trait.
    pub(super) fn all(&self, has: impl Fn(&Traits) -> bool) -> bool {
        self.platform_traits().all(has)
    }

    pub(super) fn any(&self, has: impl Fn(&Traits) -> bool) -> bool {
        self.platform_traits().any(has)
    }

    /// Whether the platforms that differ are exactly those with a trait that the baseline lacks.
    pub(super) fn exactly(&self, has: impl Fn(&Traits) -> bool) -> bool {
        !has(self.baseline) && self.all(&has) && !self.agreeing.iter().any(|traits| has(traits))
    }

    /// Whether just the other families of CPU differ, as they do in the sign of a NaN or a zero.
    pub(super) fn follows_cpu(&self) -> bool {
        let agrees = |family| {
            self.agreeing
                .iter()
                .any(|traits| cpu_family(traits) == family)
        };
        self.platform_traits()
            .map(cpu_family)
            .all(|family| family != cpu_family(self.baseline) && !agrees(family))
    }

    pub(super) fn is_same_binary(&self, traits: &Traits) -> bool {
        *traits
            == Traits {
                env: traits.env.clone(),
                ..self.baseline.clone()
            }
    }

    /// Whether the platforms are engines of JavaScript, whose integers are all alike.
    pub(super) fn is_in_runtimes(&self) -> bool {
        self.baseline.target.ends_with("-js")
    }

    /// Whether the state follows system maths, and each platform that differs may have another
    /// maths library.
    pub(super) fn has_other_maths(&self) -> bool {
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

    /// Whether pointer width or byte order sets the platforms apart, and their floats do not.
    pub(super) fn follows_integers(&self) -> bool {
        // i686 computes floats as x86-64 does, which wasm and x87 need not.
        let same_floats_differ =
            self.any(|traits| traits.target.starts_with("i686") && !is_x87(traits));
        // Another CPU that agrees rules out the signs of NaNs and zeros.
        let other_cpu_agrees = self
            .agreeing
            .iter()
            .any(|traits| traits.has_unsigned_char());
        match self.pattern() {
            Pattern::PointerWidth => same_floats_differ,
            Pattern::ByteOrder => other_cpu_agrees,
            Pattern::WidthOrByteOrder => same_floats_differ || other_cpu_agrees,
            _ => false,
        }
    }

    /// Whether only variables set the platforms apart, other than those that pick maths routines.
    pub(super) fn follows_variables(&self) -> bool {
        let picks_maths = |name: &String| name == "GLIBC_TUNABLES" || name.starts_with("LD_");
        self.pattern() == Pattern::Variables
            && !self.any(|traits| traits.env.keys().any(picks_maths))
    }

    pub(super) fn swaps_bytes(&self) -> bool {
        self.pattern() == Pattern::ByteOrder && self.shows(&Clue::ByteSwapped)
    }

    pub(super) fn wraps_usize(&self) -> bool {
        self.pattern() == Pattern::PointerWidth && self.shows(&Clue::Wrapped)
    }

    pub(super) fn flips_char_sign(&self) -> bool {
        self.exactly(Traits::has_unsigned_char)
            && self.shows(&Clue::ByteSign)
            && !self.has_other_maths()
    }

    /// Nearby floats can also follow from an integer or a draw that differs, and those come first.
    pub(super) fn platforms_round(&self) -> bool {
        let integers = self.swaps_bytes() || self.wraps_usize() || self.flips_char_sign();
        self.rounds() && !integers && !self.draws(DrawChange::Width)
    }

    pub(super) fn pattern(&self) -> Pattern {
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
}

pub(super) fn is_x87(traits: &Traits) -> bool {
    traits.target.starts_with("i586") || traits.is_c() && traits.has_feature("x87")
}

/// Of C's `long`.
pub(super) fn has_narrow_long(traits: &Traits) -> bool {
    traits.pointer_bits == 32 || traits.target.contains("windows")
}

/// The standard library of C++.
pub(super) fn library(traits: &Traits) -> &str {
    traits.compiler.split_once(" with ").unwrap_or_default().1
}

/// Whether its compiler evaluates the last argument first.
pub(super) fn goes_backwards(traits: &Traits) -> bool {
    traits.compiler.starts_with("msvc")
        || traits.compiler.starts_with("gcc") && cpu_family(traits) == "x86"
}

fn cpu_family(traits: &Traits) -> &str {
    match traits.target.split('-').next().unwrap_or_default() {
        "i586" | "i686" | "x86_64" => "x86",
        other => other,
    }
}

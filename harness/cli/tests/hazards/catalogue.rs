//! What must be found for each hazard. None of it comes from the harness: `docs/hazards.md` says
//! how the ticks were established.

use Against::{Fuzz, Mode, Platform, Revision};

pub(crate) struct Hazard {
    pub(crate) name: &'static str,
    /// The right causes. `unknown` is tolerated, and any other is wrong.
    pub(crate) causes: &'static [&'static str],
    /// None where `fuzz` makes up the scenario.
    pub(crate) tick: Option<u64>,
    /// Each of these must differ from the baseline at that tick.
    pub(crate) against: &'static [Against],
    /// For a value that a save loses: its field, and the code that reads it.
    pub(crate) loses: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Against {
    Platform(&'static str),
    Mode(&'static str),
    Revision,
    /// A revision, on generated scenarios.
    Fuzz,
}

/// The platforms that need nothing but the default toolchain.
pub(crate) const ONE_MACHINE: [&str; 5] = ["host", "dev", "native", "no-fma", "particles"];
pub(crate) const INSTALLED: [&str; 8] = [
    "rust-1.80",
    "rust-1.85",
    "arm64",
    "i586",
    "i686",
    "s390x",
    "wasm",
    "web",
];

/// The least input that takes `rare-rule` down its changed path.
pub(crate) const BULK_ORDER: u64 = 900;

const FLOAT: &[&str] = &["float"];
const ORDERING: &[&str] = &["ordering"];
const RNG: &[&str] = &["rng"];
const PORTABILITY: &[&str] = &["portability"];
const HIDDEN: &[&str] = &["hidden-state"];
const ENVIRONMENT: &[&str] = &["environment"];
const RULES: &[&str] = &["rules"];

#[rustfmt::skip]
pub(crate) static HAZARDS: [Hazard; 36] = [
    hazard("sin-f64", FLOAT, 12, &[Mode("maths"), Platform("no-fma"), Platform("wasm"), Platform("web")]),
    hazard("sin-f32", FLOAT, 23, &[Mode("maths"), Platform("wasm"), Platform("web")]),
    hazard("cbrt", FLOAT, 31, &[Platform("rust-1.85")]),
    hazard("powi", FLOAT, 8, &[Platform("dev")]),
    hazard("x87", FLOAT, 17, &[Platform("i586")]),
    hazard("fused-multiply-add", FLOAT, 44, &[Platform("native")]),
    hazard("nan-sign", FLOAT, 5, &[Platform("arm64")]),
    hazard("signed-zero", FLOAT, 26, &[Platform("arm64")]),
    hazard("parallel-sum", FLOAT, 35, &[Mode("threads")]),
    hazard("hash-order", ORDERING, 14, &[Mode("repeated")]),
    hazard("unstable-sort", ORDERING, 9, &[Platform("rust-1.80")]),
    hazard("address-order", ORDERING, 21, &[Mode("heap")]),
    hazard("thread-order", ORDERING, 38, &[Mode("repeated")]),
    hazard("usize-range", &["rng", "portability"], 42, &[Platform("i686"), Platform("wasm"), Platform("web")]),
    hazard("debug-draw", RNG, 19, &[Platform("dev")]),
    hazard("logging-draw", &["rng", "environment"], 28, &[Mode("environment")]),
    hazard("effect-draw", RNG, 33, &[Platform("particles")]),
    hazard("swapped-draws", RNG, 47, &[Revision]),
    hazard("rand-upgrade", RNG, 11, &[Revision]),
    // 58 * 73,856,093 fits in 32 bits. The input at tick 30 is 59, which does not.
    hazard("usize-wrap", PORTABILITY, 30, &[Platform("i686")]),
    hazard("byte-order", PORTABILITY, 16, &[Platform("s390x")]),
    // The first byte above 127.
    hazard("char-sign", PORTABILITY, 29, &[Platform("arm64")]),
    hazard("std-hash", PORTABILITY, 13, &[Platform("i686")]),
    // From tick 20, each tick pays 10,000. The seventh payment passes 65,535.
    hazard("overflow", &["crash"], 26, &[Platform("dev")]),
    hazard("static-counter", HIDDEN, 6, &[Mode("reused")]),
    // These three lose something at an early input, and first use it at their last.
    hazard("unsaved-field", HIDDEN, 92, &[Mode("restored")]).loses("streak", "self.streak += 1"),
    hazard("rebuilt-cache", HIDDEN, 88, &[Mode("restored")]).loses("burden", "self.fatigue += self.burden"),
    hazard("free-list", HIDDEN, 95, &[Mode("restored")]).loses("free", "self.free.pop()"),
    hazard("unsaved-position", HIDDEN, 37, &[Mode("restored")]),
    // The store is full at tick 50, and the input at tick 52 ends any skip at tick 51.
    hazard("shortcut", HIDDEN, 51, &[Mode("fast-forward")]),
    hazard("clock", ENVIRONMENT, 25, &[Mode("repeated")]),
    hazard("os-seed", &["environment", "rng"], 41, &[Mode("repeated")]),
    hazard("core-count", ENVIRONMENT, 18, &[Mode("threads")]),
    hazard("locale", ENVIRONMENT, 34, &[Mode("environment")]),
    hazard("reordered-options", RULES, 15, &[Revision]),
    Hazard { name: "rare-rule", causes: RULES, tick: None, against: &[Fuzz], loses: None },
];

const fn hazard(
    name: &'static str,
    causes: &'static [&'static str],
    tick: u64,
    against: &'static [Against],
) -> Hazard {
    Hazard {
        name,
        causes,
        tick: Some(tick),
        against,
        loses: None,
    }
}

impl Hazard {
    const fn loses(self, field: &'static str, code: &'static str) -> Self {
        Self {
            loses: Some((field, code)),
            ..self
        }
    }

    pub(crate) fn platforms(&self) -> Vec<&'static str> {
        let platforms = self.against.iter().filter_map(|against| match against {
            Platform(name) => Some(*name),
            _ => None,
        });
        platforms.collect()
    }

    /// x87 rounds even `+` and `*` its own way, so only a twin without floats can conform there.
    pub(crate) fn twin_conforms_on(&self, platform: &str) -> bool {
        platform != "i586" || self.causes != FLOAT || self.name == "x87"
    }
}

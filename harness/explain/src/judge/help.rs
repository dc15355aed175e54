//! Help that more than one rule gives, or that depends on the evidence.

use driftless_core::language::Traits;
use driftless_core::model::finding::Cause;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Failure;
use driftless_core::run::Side;

use super::pattern::is_x87;
use crate::clues::Clue;
use crate::evidence::Evidence;

/// Where the evidence points nowhere, there is no help.
pub(super) const NONE: &str = "";
pub(super) const HASH_ORDER: &str =
    "a HashMap or HashSet is iterated; use a BTreeMap or an IndexMap, or sort first";
pub(super) const THREAD_ORDER: &str =
    "collect results by index, or sort them, instead of taking them as threads finish";
pub(super) const ADDRESS_ORDER: &str =
    "something is ordered or keyed by its address; use a stable id";
pub(super) const VARIABLE: &str =
    "pass it in through the setup, or pin it under [env] in every platform's file";
pub(super) const STATIC: &str =
    "a static or a thread-local outlives its run; move it into the simulation";
pub(super) const BYTE_ORDER: &str = "use to_le_bytes and from_le_bytes";
pub(super) const USIZE_WRAPS: &str = "usize has only 32 bits there; use u64";
pub(super) const CHAR_SIGN: &str = "use i8 or u8 for c_char";
pub(super) const LIBM: &str =
    "no standard pins down system maths; use the `libm` crate, or fixed point";
pub(super) const SUM_ORDER: &str =
    "a float sum depends on its order; add in a fixed order, in chunks of a fixed size";
pub(super) const USIZE_DRAW: &str =
    "a range over usize draws differently on 32-bit targets; use u32";
pub(super) const WIDTH: &str =
    "look for usize in arithmetic, in a draw's range or under std's Hash; use fixed widths";
pub(super) const RAISE: &str =
    "if the change is meant, raise RULES and run `cargo driftless bless`";

pub(super) fn for_floats(it: &Evidence<'_>) -> &'static str {
    let base = it.baseline;
    let has_fma = |traits: &Traits| {
        traits
            .target_features
            .iter()
            .any(|feature| feature == "fma")
    };
    if it.shows(&Clue::NanBits) || it.shows(&Clue::FloatSign) {
        "the bits of a NaN depend on the CPU; keep NaNs out of the state and never read their sign"
    } else if it.shows(&Clue::SignedZero) {
        "min and max may return either zero; compare with total_cmp, or add 0.0 to the result"
    } else if it.all(is_x87) {
        "x87 keeps extra precision; require SSE2, or use fixed point"
    } else if it.all(|traits| has_fma(traits) != has_fma(base) && traits.target == base.target) {
        "some code depends on the CPU's features; fuse multiply-adds everywhere or nowhere"
    } else if it.all(|traits| traits.profile != base.profile) {
        "the optimiser folds powi and system maths with other rounding; multiply it out, or use the `libm` crate"
    } else {
        "look for system maths, powi and code that depends on the CPU; the `libm` crate is the same everywhere"
    }
}

pub(crate) fn failure_help(failure: &Failure, sides: &[Side]) -> Option<&'static str> {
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

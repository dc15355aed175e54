//! The names of the rules that later steps of the judge treat specially.

pub(super) const BYTE_ORDER: &str = "byte-order";
pub(super) const CHOICE: &str = "choice";
pub(super) const HEAP_LAYOUT: &str = "heap-layout";
pub(super) const HOST_DIFFERS_TOO: &str = "host-differs-too";
pub(super) const OTHER_TARGET: &str = "other-target";
pub(super) const POINTER_WIDTH: &str = "pointer-width";
pub(super) const REORDERED_BY_BUILD: &str = "reordered-by-build";
pub(super) const REUSED: &str = "reused";
pub(super) const ROLLBACK: &str = "rollback";
pub(super) const ROUNDING_OR_INTEGERS: &str = "rounding-or-integers";
pub(super) const WIDTH_AND_BYTE_ORDER: &str = "width-and-byte-order";
pub(super) const WIDTH_OR_DRAWS: &str = "width-or-draws";
pub(super) const WIDTH_REORDERED: &str = "width-reordered";

/// The rules whose help names a suspect only because of which runs differ.
pub(super) const GUESSES: [&str; 10] = [
    REUSED,
    HEAP_LAYOUT,
    POINTER_WIDTH,
    BYTE_ORDER,
    WIDTH_AND_BYTE_ORDER,
    WIDTH_OR_DRAWS,
    WIDTH_REORDERED,
    OTHER_TARGET,
    REORDERED_BY_BUILD,
    ROUNDING_OR_INTEGERS,
];

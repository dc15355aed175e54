//! The regions of a counted build's source: stretches that run as a whole, such as one arm of a `match`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

/// The index of a sum of counters. Regions that always run together share one.
pub type Count = u32;

/// As coverage maps have it: both from 1, and the column in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub span: Range<Position>,
    /// There is none if it can never run, as when the adapter does not link it.
    pub count: Option<Count>,
}

#[derive(Debug, Default)]
pub struct Map {
    /// By canonical path. Each file's regions are in the order of their starts.
    pub files: BTreeMap<PathBuf, Vec<Region>>,
    /// Each is a list of counters with their factors, which wrap to be negative.
    pub sums: Vec<Vec<(u32, u64)>>,
}

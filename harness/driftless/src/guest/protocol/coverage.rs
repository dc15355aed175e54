//! The messages of a build that measures what its runs execute.

wire_struct! {
    /// What to measure.
    pub struct Meter {
        /// Each is a list of counters with their factors, which wrap to be negative.
        pub sums: Vec<Vec<(u32, u64)>>,
        /// Leaves out a count if an earlier run in the process had one of its magnitude.
        pub only_new: bool,
    }

    /// What one run executed.
    #[derive(Default)]
    pub struct Hits {
        /// The index of each sum that is not zero, and its count.
        pub sums: Vec<(u32, u64)>,
        /// The comparisons that came closer than in any earlier run of the process.
        pub compares: Vec<Compare>,
    } added {
        /// The sum of all counters, which measures its cost alike on every machine.
        pub work: u64,
    }

    #[derive(Copy)]
    pub struct Compare {
        /// Stands for the place, and for whether `left` was less, equal or greater.
        pub slot: u32,
        pub bits: u8,
        pub left: u64,
        /// The constant, if there is one.
        pub right: u64,
    }
}

impl Hits {
    /// Counts of one magnitude are alike to the search: 1, 2, 3, then each power of two up to 128.
    pub fn magnitude(count: u64) -> u32 {
        match count {
            ..4 => count as u32,
            _ => count.ilog2().min(7) + 2,
        }
    }
}

impl Compare {
    /// `left - right`. The callbacks do not say what is signed, so wide numbers are taken to be.
    #[inline(always)]
    pub fn difference(left: u64, right: u64, bits: u8) -> i64 {
        match bits {
            32 => i64::from((left as u32).wrapping_sub(right as u32) as i32),
            _ => left.wrapping_sub(right) as i64,
        }
    }
}

//! The messages of a build that measures what its runs execute.

wire_struct! {
    /// What to measure.
    pub struct Meter {
        /// Each is a list of counters with their factors, which wrap to be negative.
        pub sums: Vec<Vec<(u32, u64)>>,
        /// Version 2 could leave out counts that it had seen before. It is always false.
        pub only_new: bool,
    }

    /// What one run executed.
    #[derive(Default)]
    pub struct Hits {
        /// The index of each sum that is not zero, and its count.
        pub sums: Vec<(u32, u64)>,
    }
}

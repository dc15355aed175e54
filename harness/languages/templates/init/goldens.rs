//! One test for each golden, for `cargo test` and `cargo nextest run`.

driftless::golden_tests!("@NAME@");

//! The values that every stage shares. Each is parsed once, where it enters.

pub mod accept;
pub mod finding;
pub mod golden;
pub mod mode;
pub mod run;
pub mod scenario;
pub mod signature;
pub mod target;
pub mod trajectory;

/// Implements `Display` with the names that serde uses, so that text and JSON reports agree.
macro_rules! display_as_json {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
pub(crate) use display_as_json;

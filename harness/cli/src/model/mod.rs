//! The values that every stage shares. Each is parsed once, where it enters.

pub(crate) mod accept;
pub(crate) mod comparison;
pub(crate) mod finding;
pub(crate) mod golden;
pub(crate) mod mode;
pub(crate) mod platform;
pub(crate) mod results;
pub(crate) mod run;
pub(crate) mod scenario;
pub(crate) mod signature;
pub(crate) mod trajectory;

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

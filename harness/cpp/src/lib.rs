//! What a C or C++ game uses of driftless: the CMake package, and with the feature `runtime`, the
//! library behind its headers.

#[cfg(feature = "runtime")]
mod runtime;

use driftless::protocol::Build;

macro_rules! package {
    ($($path:literal)+) => {
        [$(($path, include_str!(concat!("../package/", $path)))),+]
    };
}

/// Each file's path in the CMake package, and its text.
pub const PACKAGE: &[(&str, &str)] = &package! {
    "driftless-config.cmake" "goldens.cmake" "instrument.cmake" "record-link.sh"
    "include/driftless.h" "include/driftless.hpp"
    "include/driftless/build.h" "include/driftless/each.h" "include/driftless/reader.h"
    "include/driftless/writer.h" "include/driftless/reader.hpp" "include/driftless/types.hpp"
    "include/driftless/writer.hpp" "include/driftless/sessions.h" "include/driftless/sessions.hpp"
};

/// Reads what `DRIFTLESS_BUILD` says. The target is that of this library.
pub fn build(facts: &str) -> Build {
    let mut facts = facts.split(['[', ';', ']']).skip(1);
    let mut next = || facts.next().unwrap_or_default().to_owned();
    Build {
        compiler: next(),
        debug_assertions: next() == "on",
        target_features: next().split_terminator(',').map(str::to_owned).collect(),
        ..Build::ours(false)
    }
}

//! What `find_package(driftless)` finds, and the library that it links.

use std::path::PathBuf;

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::{files, lock};

use crate::guest::Guest;

/// Writes the package to the user's cache. Its path stays the same when this program is upgraded.
pub fn folder() -> Result<PathBuf> {
    let program = std::env::current_exe()
        .map_err(|error| Error::Unable(format!("cannot find this program: {error}")))?;
    let folder = files::cache_dir()?
        .join("cmake")
        .join(files::short_hash(&program));
    let _turn = lock::exclusive(&folder.join(lock::NAME))?;
    for (path, text) in driftless_cpp::PACKAGE {
        files::write_if_changed(&folder.join(path), text)?;
    }
    let text = format!("set(DRIFTLESS_PROGRAM [==[{}]==])\n", spelt(&program));
    files::write_if_changed(&folder.join("program.cmake"), text)?;
    Ok(folder)
}

/// The static library for a target. With `counts`, it reads a build's counters for the search.
pub fn library(target: &str, counts: bool, say: Say<'_>) -> Result<PathBuf> {
    let guest = Guest {
        package: "cpp",
        target,
        crate_type: "staticlib",
        features: &[if counts { "coverage" } else { "runtime" }],
        file: if target.ends_with("-msvc") {
            "guest.lib"
        } else {
            "libguest.a"
        },
    };
    guest.compiled(say)
}

/// CMake takes a backslash for an escape.
pub fn spelt(path: &std::path::Path) -> String {
    match cfg!(windows) {
        true => path.to_string_lossy().replace('\\', "/"),
        false => path.to_string_lossy().into_owned(),
    }
}

//! The variables of mode `environment`.

use std::ffi::OsString;
use std::sync::Arc;

/// A variable and its new value, or none to remove it.
pub type Variable = (OsString, Option<OsString>);

/// Prefixes of the variables that a program needs in order to start. `environment` keeps these.
const KEPT: &[&str] = &[
    "PATH",
    "HOME",
    "TMP",
    "TEMP",
    "LD_",
    "DYLD_",
    "SYSTEM",
    "WINDIR",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "COMSPEC",
    "XDG_",
    "LLVM_PROFILE_FILE",
    "GLIBC_TUNABLES",
];
/// What `environment` sets: another locale, time zone and user, and verbose logging.
const FOREIGN: &[(&str, &str)] = &[
    ("LANG", "tr_TR.UTF-8"),
    ("LANGUAGE", "tr"),
    ("LC_ALL", "tr_TR.UTF-8"),
    ("TZ", "Pacific/Chatham"),
    ("USER", "someone"),
    ("LOGNAME", "someone"),
    ("HOSTNAME", "elsewhere"),
    ("COLUMNS", "53"),
    ("RUST_LOG", "trace"),
    ("DEBUG", "1"),
    ("VERBOSE", "1"),
];

/// The changes that turn this environment into a foreign one.
pub fn foreign() -> Arc<[Variable]> {
    let is_kept = |name: &str| {
        KEPT.iter().any(|kept| name.starts_with(kept)) || FOREIGN.iter().any(|set| set.0 == name)
    };
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let removed = inherited.filter(|name| !is_kept(&name.to_string_lossy().to_uppercase()));
    // A variable that has the foreign value already is removed, so that it changes too.
    let foreign = |&(name, value): &(&str, &str)| {
        let is_set_already = std::env::var_os(name).is_some_and(|now| now == value);
        (name.into(), (!is_set_already).then(|| value.into()))
    };
    FOREIGN
        .iter()
        .map(foreign)
        .chain(removed.map(|name| (name, None)))
        .collect()
}

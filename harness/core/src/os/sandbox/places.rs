//! The variables that tell a program where to keep its files.

/// Each of a player's folders, with a spelling of it that holds on every machine.
pub const HOMES: [(&str, &str); 8] = [
    ("USERPROFILE", "~"),
    ("APPDATA", "~/AppData/Roaming"),
    ("LOCALAPPDATA", "~/AppData/Local"),
    ("HOME", "~"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
    ("XDG_CACHE_HOME", "~/.cache"),
];
pub(super) const TEMPORARY: [&str; 4] = ["TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"];
pub(super) const WINE: &str = "WINEPREFIX";

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    HOMES
        .map(|it| it.0)
        .into_iter()
        .chain(TEMPORARY)
        .chain([WINE])
}

/// Whether this is one of them, so that a sandbox needs it.
pub fn is_place(name: &str) -> bool {
    all().any(|it| it == name)
}

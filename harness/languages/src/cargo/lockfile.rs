//! `Cargo.lock`. Builds only read it, so that every machine checks the same dependencies.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::os::{environment, files, lock};

use super::command;
use super::locked_packages::LockedPackages;
use super::workspace::{CargoWorkspace, LIBRARY};

const FILE: &str = "Cargo.lock";
const MAX_BYTES: u64 = 64 << 20;

pub(super) fn path(root: &Path) -> PathBuf {
    root.join(FILE)
}

/// Makes a lock file if there is none. In CI that is an error, since each job would make its own.
pub(super) fn ensure(workspace: &CargoWorkspace) -> Result<()> {
    let path = path(&workspace.root);
    if environment::in_ci() && !path.exists() {
        return Err(Error::Unable(format!(
            "{} is missing, and CI would check whichever versions are newest; \
             run `cargo generate-lockfile` and commit the file",
            path.display()
        )));
    }
    // Cargo creates the file before it fills it, so another thread has to wait here.
    let _turn = lock::exclusive(&workspace.target_dir.join("driftless/resolve.lock"))?;
    if path.exists() {
        return Ok(());
    }
    update(workspace)
}

/// Adds and removes what the manifests call for, and keeps every other version.
pub(super) fn update(workspace: &CargoWorkspace) -> Result<()> {
    let mut command = workspace.cargo();
    command.args(["update", "--workspace"]);
    command::text(command).map(drop)
}

/// As [`update`], for a file that the user has. Returns a sentence for each pin that had to move.
pub(super) fn extend(workspace: &CargoWorkspace) -> Result<Vec<String>> {
    const OLDER: &str = "\nversion = 3\n";
    let path = path(&workspace.root);
    let text = || files::read_text(&path, MAX_BYTES).map(|it| it.replace("\r\n", "\n"));
    let (was_older, before) = (
        text()?.contains(OLDER),
        read(workspace)?.names_and_versions(),
    );
    update(workspace)?;
    // Cargo raises the format whenever it writes. Format 4 differs only in how it escapes git URLs.
    let new = text()?;
    if was_older && !new.contains(OLDER) && !new.contains('%') {
        files::write(&path, new.replacen("\nversion = 4\n", OLDER, 1))?;
    }
    let after = read(workspace)?.names_and_versions();
    let moved = |old @ (name, version): &(String, String)| {
        let (_, now) = after
            .iter()
            .find(|it| it.0 == *name && !before.contains(it))?;
        (!after.contains(old)).then(|| {
            format!("{FILE} had to move {name} from {version} to {now}; check that your game plays as it did")
        })
    };
    Ok(before.iter().filter_map(moved).collect())
}

/// Whether cargo failed only because `--locked` kept it from writing the lock file.
fn is_stale(message: &str) -> bool {
    message.contains("--locked was passed")
}

/// Replaces cargo's complaint about a stale lock file, whose advice is to drop a flag of ours.
pub(super) fn explain(error: Error, workspace: &CargoWorkspace) -> Error {
    match error {
        Error::Unable(message) if is_stale(&message) => stale(workspace),
        other => other,
    }
}

fn stale(workspace: &CargoWorkspace) -> Error {
    Error::Unable(match workspace.checkout {
        None => format!(
            "{} does not match the manifests; run `cargo update --workspace` and commit the file",
            path(&workspace.root).display()
        ),
        Some(_) => format!(
            "its {FILE} does not match its manifests, so the versions that it was released with \
             are unknown"
        ),
    })
}

/// What a workspace's lock file pins now.
pub(super) fn read(workspace: &CargoWorkspace) -> Result<LockedPackages> {
    parse(&path(&workspace.root))
}

fn parse(path: &Path) -> Result<LockedPackages> {
    toml::from_str(&files::read_text(path, MAX_BYTES)?)
        .map_err(|error| Error::io("read", path, error))
}

/// Checks that an old revision resolves to the versions that it was released with.
///
/// The driftless library may come from a folder outside the checkout, and may have changed since.
/// Its part of the checkout's lock file is then brought up to date, and nothing else may move.
pub(super) fn hold_to_release(workspace: &CargoWorkspace, checkout: &Path) -> Result<()> {
    let current = path(&workspace.root);
    // The committed file, kept from before its first update.
    let released = path(&workspace.target_dir.join("driftless/released"));
    let _turn = lock::exclusive(&released.with_file_name("turn.lock"))?;
    if !released.exists() {
        if !current.exists() {
            return Err(Error::Unable(format!(
                "it has no committed {FILE}, so the versions that it was released with are unknown"
            )));
        }
        copy(&current, &released)?;
    }
    let tree = match command::text(tree(workspace, &["--locked"])) {
        Err(Error::Unable(message)) if is_stale(&message) => {
            copy(&released, &current)?;
            command::text(tree(workspace, &[]))?
        }
        other => other?,
    };
    let (old, new) = (parse(&released)?, parse(&current)?);
    if old == new {
        return Ok(());
    }
    let is_outside = library_folder(&tree).is_some_and(|folder| !folder.starts_with(checkout));
    let library_changed = is_outside && old.library_differs(&new, &workspace.members);
    let error = match old.first_moved(&new, &workspace.members) {
        None if library_changed => return Ok(()),
        Some(name) if library_changed => Error::Unable(format!(
            "its {FILE} does not hold for {name}: the file was stale, or the {LIBRARY} library \
             now needs another version"
        )),
        _ => stale(workspace),
    };
    copy(&released, &current)?;
    Err(error)
}

/// The cheapest command that resolves: it fetches only what the golden package needs.
fn tree(workspace: &CargoWorkspace, options: &[&str]) -> Command {
    let mut command = workspace.cargo();
    command.args(["tree", "--edges=normal", "--prefix=none", "--format={p}"]);
    command.args(["--target", &workspace.toolchain.host]);
    command.args(["--package", &workspace.package]);
    command.args(options);
    command
}

/// Reads a line such as `driftless v0.1.0 (/path/to/it)`.
fn library_folder(tree: &str) -> Option<PathBuf> {
    let prefix = format!("{LIBRARY} v");
    let line = tree.lines().find(|line| line.starts_with(&prefix))?;
    dunce::canonicalize(line.split_once(" (")?.1.strip_suffix(')')?).ok()
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let bytes = fs::read(from).map_err(|error| Error::io("read", from, error))?;
    files::write(to, bytes)
}

//! What the two revisions were built from: files, packages, the compiler and its settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless_core::language::changes::{Change, ChangeKind, key};
use driftless_core::os::files;
use walkdir::WalkDir;

use super::Revision;
use crate::cargo::build::mirror;
use crate::cargo::coverage::source;

const OTHER_TARGETS: [&str; 3] = ["tests", "benches", "examples"];
const NATIVE: [&str; 9] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "s", "asm"];

/// The files that a build read and that differ, by their paths from the root. `other_sources` are
/// those that only another platform's build may read.
pub(super) fn differing(
    revisions: &[Revision<'_>; 2],
    other_sources: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let ours = &revisions[1];
    let is_module = |file: &&PathBuf| {
        let mut paths = ours
            .folders
            .iter()
            .filter_map(|it| file.strip_prefix(it).ok());
        paths.any(|path| !OTHER_TARGETS.iter().any(|it| path.starts_with(it)))
    };
    let modules = other_sources.iter().filter(is_module);
    let mut all =
        BTreeSet::from_iter(modules.map(|it| files::relative(it, &ours.workspace.root).into()));
    for revision in revisions {
        let root = &revision.workspace.root;
        let listed = revision
            .engine
            .files
            .iter()
            .flat_map(dunce::canonicalize)
            .filter(|it| !is_harness(revision, it));
        let platforms = files::under(&root.join("platforms"), "toml")
            .into_iter()
            .flatten();
        let others = native_files(revision).into_iter().chain(platforms);
        all.extend(
            listed
                .chain(others)
                .map(|it| PathBuf::from(files::relative(&it, root))),
        );
    }
    all.retain(|file| contents(&revisions[0], file) != contents(&revisions[1], file));
    all
}

pub(super) fn contents(revision: &Revision<'_>, file: &Path) -> Option<Vec<u8>> {
    std::fs::read(revision.workspace.root.join(file)).ok()
}

/// A build script need not say which files it compiles.
fn native_files(revision: &Revision<'_>) -> Vec<PathBuf> {
    let scripted = revision.own_crates().filter(|it| it.has_script);
    let is_output = |path: &Path| path == revision.workspace.target_dir || files::is_litter(path);
    let walks = scripted.map(|it| {
        WalkDir::new(&it.folder)
            .into_iter()
            .filter_entry(|it| it.depth() == 0 || !is_output(it.path()))
    });
    let all = walks.flatten().flatten().map(|it| it.into_path());
    all.filter(|file| NATIVE.iter().any(|it| files::has_extension(file, it)))
        .collect()
}

/// A file as the compiler reads it: for Rust its words, unless it asks for the numbers of its lines.
fn meaning(revision: &Revision<'_>, file: &Path) -> Option<String> {
    let bytes = contents(revision, file)?;
    let text = str::from_utf8(&bytes)
        .ok()
        .filter(|_| files::has_extension(file, "rs"));
    let asks_for_line =
        |pair: &[String]| ["line", "column"].contains(&&*pair[0]) && pair[1].starts_with('!');
    match text.and_then(source::words) {
        Some(words) if !words.windows(2).any(asks_for_line) => Some(key(&words)),
        _ => files::digest(&revision.workspace.root.join(file)),
    }
}

/// Of those files that differ in more than comments and layout.
fn meanings<'a>(
    revisions: &[Revision<'_>; 2],
    differing: &'a BTreeSet<PathBuf>,
) -> Vec<(&'a PathBuf, Option<String>)> {
    let now = |file: &'a PathBuf| {
        let [old, new] = revisions.each_ref().map(|it| meaning(it, file));
        (old != new).then_some((file, new))
    };
    differing.iter().filter_map(now).collect()
}

pub(super) fn fingerprint(revisions: &[Revision<'_>; 2], differing: &BTreeSet<PathBuf>) -> String {
    key(&meanings(revisions, differing))
}

/// Whether the compiler was given the same in both, so that it need not be asked. A build script may
/// have read anything.
pub(super) fn are_alike(revisions: &[Revision<'_>; 2], differing: &BTreeSet<PathBuf>) -> bool {
    let [old, new] = revisions.each_ref().map(|it| &it.engine.traits);
    old == new && !revisions[1].has_script() && meanings(revisions, differing).is_empty()
}

fn read_by_build(revisions: &[Revision<'_>; 2], file: &Path) -> Change {
    let key = key(&revisions
        .each_ref()
        .map(|it| files::digest(&it.workspace.root.join(file))));
    Change::of_file(
        ChangeKind::File,
        &file.to_string_lossy(),
        "the build reads this file",
        key,
    )
}

fn is_harness(revision: &Revision<'_>, file: &Path) -> bool {
    (revision.crates.iter()).any(|it| it.is_harness && file.starts_with(&it.folder))
}

/// The strings in the user's source, whether or not anything uses them.
pub(super) fn strings(revision: &Revision<'_>) -> Vec<String> {
    let is_own = |file: &&PathBuf| files::has_extension(file, "rs") && !is_harness(revision, file);
    let texts = revision
        .engine
        .files
        .iter()
        .filter(is_own)
        .flat_map(std::fs::read_to_string);
    let words = texts.filter_map(|it| source::words(&it)).flatten();
    words
        .filter_map(|it| Some(it.split_once('"')?.1.rsplit_once('"')?.0.to_owned()))
        .collect()
}

/// The files that differ, and whose effect the IR of the user's crates need not show.
pub(super) fn unseen_files(
    revisions: &[Revision<'_>; 2],
    differing: &BTreeSet<PathBuf>,
    has_ir: bool,
) -> Vec<Change> {
    let revision = &revisions[1];
    let embedded = std::cell::LazyCell::new(|| mirror::embedded_files(revision.engine));
    let is_unseen = |file: &&PathBuf| {
        let path = revision.workspace.root.join(file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_setting = name.starts_with("Cargo.")
            || name.starts_with("rust-toolchain")
            || file.starts_with("platforms")
            || file.iter().any(|it| it == ".cargo");
        let around = revision
            .crates
            .iter()
            .filter(|it| path.starts_with(&it.folder));
        let package = around.max_by_key(|it| it.folder.as_os_str().len());
        match files::has_extension(file, "rs") {
            true if name == "build.rs" && !native_files(revision).is_empty() => true,
            // As when only a registry's crate links it, by a patch.
            true => package.is_some_and(|it| !revision.folders.contains(&it.folder)),
            false if !has_ir || NATIVE.iter().any(|it| files::has_extension(file, it)) => true,
            // With no build script, only the compiler can have read it.
            false => !is_setting && revision.has_script() && !embedded.contains(&path),
        }
    };
    differing
        .iter()
        .filter(is_unseen)
        .map(|it| read_by_build(revisions, it))
        .collect()
}

//! A mirror of the source in which some files have other contents, for what `include_str!` embeds.
//!
//! Cargo sees the real source, so no dependency is built again. Only rustc is sent to the mirror,
//! which holds each absolute path as a link, or as a copy where the user may make no links.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::{BuildKind, Engine};
use driftless_core::os::files;
use memchr::memmem;

use crate::cargo::workspace::CargoWorkspace;

/// Names the mirror to the program that stands in front of rustc.
pub(super) const VARIABLE: &str = "DRIFTLESS_MIRROR";
const FOLDER: &str = "driftless/mirrors";

pub(super) fn folder(workspace: &CargoWorkspace, number: u64) -> PathBuf {
    workspace
        .target_dir
        .join(FOLDER)
        .join(format!("{number:016x}"))
}

pub(super) fn holds(workspace: &CargoWorkspace, path: &Path) -> bool {
    path.starts_with(workspace.target_dir.join(FOLDER))
}

fn inside(mirror: &Path, path: &Path) -> PathBuf {
    let is_top = |part: &Component<'_>| matches!(part, Component::Prefix(_) | Component::RootDir);
    mirror.join(PathBuf::from_iter(path.components().skip_while(is_top)))
}

/// Mirrors what `engine` was built from, with these contents for some files.
pub fn make(
    workspace: &CargoWorkspace,
    engine: &Engine,
    replaced: &[(PathBuf, Vec<u8>)],
) -> Result<BuildKind> {
    let sources = engine
        .files
        .iter()
        .flat_map(dunce::canonicalize)
        .collect::<BTreeSet<_>>();
    // Each number gets builds of its own, so an edit must not change it.
    let names = Vec::from_iter(replaced.iter().map(|it| &it.0));
    let number = BuildHasherDefault::<DefaultHasher>::default().hash_one((&workspace.root, names));
    let mirror = folder(workspace, number);
    // A path with `..` stays in the mirror only if the folders on its way are no links.
    let folders: BTreeSet<_> = sources
        .iter()
        .flat_map(|file| file.ancestors().skip(1))
        .collect();
    for folder in &folders {
        let copy = inside(&mirror, folder);
        if copy.is_symlink() {
            symlink::remove_symlink_file(&copy)
                .map_err(|error| Error::io("remove", &copy, error))?;
        }
        fs::create_dir_all(&copy).map_err(|error| Error::io("create", &copy, error))?;
    }
    for (file, contents) in replaced {
        files::write_if_changed(&inside(&mirror, file), contents)?;
    }
    for entry in folders
        .iter()
        .flat_map(|it| it.read_dir())
        .flatten()
        .flatten()
    {
        // It fails where there is something already.
        symlink::symlink_file(entry.path(), inside(&mirror, &entry.path())).ok();
    }
    for file in sources
        .iter()
        .filter(|file| replaced.iter().all(|it| it.0 != **file))
    {
        let copy = inside(&mirror, file);
        if !copy.is_symlink() {
            files::write_if_changed(
                &copy,
                fs::read(file).map_err(|error| Error::io("read", file, error))?,
            )?;
        }
    }
    Ok(BuildKind::OtherLineEndings(number))
}

/// Gives rustc its arguments, with the source taken from the mirror.
pub(super) fn compile_in(mirror: &Path, rustc: &mut Command, arguments: &[OsString]) {
    let is_source = |path: &Path| path.is_absolute() && files::has_extension(path, "rs");
    let moved = |word: &OsString| match Path::new(word) {
        path if is_source(path) => inside(mirror, path).into(),
        _ => word.clone(),
    };
    rustc.args(arguments.iter().map(moved));
    if let (Ok(here), Some(package)) = (
        std::env::current_dir(),
        std::env::var_os("CARGO_MANIFEST_DIR"),
    ) {
        rustc
            .current_dir(inside(mirror, &here))
            .env("CARGO_MANIFEST_DIR", inside(mirror, package.as_ref()));
    }
}

/// The files, other than source, that went into the binary.
pub fn embedded_files(engine: &Engine) -> BTreeSet<PathBuf> {
    let (sources, others): (Vec<_>, Vec<_>) = engine
        .files
        .iter()
        .partition(|it| files::has_extension(it, "rs"));
    let read = |path: &Path| std::fs::read(path).unwrap_or_default();
    let binary = LazyCell::new(|| read(&engine.binary));
    let sources = sources.iter().filter(|it| !it.ends_with("build.rs"));
    let source = LazyCell::new(|| Vec::from_iter(sources.flat_map(|it| read(it))));
    let is_embedded = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        // A `const fn` may leave nothing of a text. A README may be included only as documentation.
        let is_named =
            || !files::has_extension(path, "md") && memmem::find(&source, name).is_some();
        !name.starts_with(b"Cargo.")
            && path.is_file()
            && (memmem::find(&binary, &read(path)).is_some() || is_named())
    };
    others
        .into_iter()
        .filter(is_embedded)
        .flat_map(dunce::canonicalize)
        .collect()
}

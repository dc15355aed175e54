//! The identity of a source tree: the same in every clone of it, on every system.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::git::{Repository, WorkingFiles};
use super::goldens;
use crate::error::{Error, Result};
use crate::language::Workspace;
use crate::os::files;

/// What a bundle starts with. Bundles are no part of the source, wherever they lie.
pub const BUNDLE_MARK: &[u8; 17] = b"driftless bundle\n";

/// A hash of each source file, by its path from the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SourceListing(BTreeMap<String, FileHash>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
struct FileHash(#[serde(with = "hex")] [u8; 32]);

impl SourceListing {
    /// One hash of the whole tree. Released bundles hold it, so it must not change.
    pub fn identity(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, FileHash(hash)) in &self.0 {
            hasher.update(format!("{name}\0"));
            hasher.update(hash);
        }
        hex::encode(&hasher.finalize()[..16])
    }

    /// The files that differ or that only one listing has, by path.
    pub fn differing_files<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let names: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let differs = |name: &&String| self.0.get(*name) != other.0.get(*name);
        let differing = names.into_iter().filter(differs);
        differing.map(String::as_str).collect()
    }
}

/// Hashes every file that git tracks, as it is in the working tree, and new files beside them.
pub fn listing(workspace: &Workspace, repository: Option<&Repository>) -> Result<SourceListing> {
    workspace.language.pin_dependencies()?;
    let top = repository.map_or(&*workspace.root, Repository::top);
    let WorkingFiles { tracked, new } = match repository {
        Some(repository) => repository.files()?,
        None => WorkingFiles {
            tracked: HashSet::new(),
            new: walk(workspace),
        },
    };
    // Untracked files in the top folder are mostly reports, logs and downloads, not source.
    let is_source = |path: &PathBuf| {
        let at_top = path
            .parent()
            .is_some_and(|folder| folder == top || folder == workspace.root);
        let extension = path.extension().and_then(|end| end.to_str());
        let is_build_input = extension.is_some_and(|it| workspace.source_extensions.contains(&it));
        (!at_top || is_build_input) && !path.starts_with(&workspace.target_dir) && !is_bundle(path)
    };
    let snapshots = workspace.root.join(goldens::FOLDER);
    let paths = tracked.into_iter().chain(new.into_iter().filter(is_source));
    let paths = paths.filter(|path| {
        !path.starts_with(&snapshots) && path.symlink_metadata().is_ok_and(|file| !file.is_dir())
    });
    let entry = |path: PathBuf| {
        let hash = hash_file(&path).map_err(|error| Error::io("read", &path, error))?;
        Ok((files::relative(&path, top), FileHash(hash)))
    };
    paths.map(entry).collect::<Result<_>>().map(SourceListing)
}

fn walk(workspace: &Workspace) -> HashSet<PathBuf> {
    let is_output = |path: &Path| {
        let is_installed = path.ends_with("node_modules") && workspace.target_dir.starts_with(path);
        is_installed || path == workspace.target_dir || path.join("CACHEDIR.TAG").exists()
    };
    let entries = WalkDir::new(&workspace.root)
        .into_iter()
        .filter_entry(|entry| !is_output(entry.path()));
    entries
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn is_bundle(path: &Path) -> bool {
    let mut start = [0; BUNDLE_MARK.len()];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *BUNDLE_MARK
}

/// A file's hash, the same in a checkout on Windows: CRLF counts as LF, and a link counts as the
/// text of its target.
fn hash_file(path: &Path) -> io::Result<[u8; 32]> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(Sha256::digest(target.to_string_lossy().replace('\\', "/")).into());
    }
    let mut hasher = Sha256::new();
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 {
        if line.ends_with(b"\r\n") {
            line.remove(line.len() - 2);
        }
        hasher.update(&line);
        line.clear();
    }
    Ok(hasher.finalize().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(files: &[(&str, u8)]) -> SourceListing {
        let entry = |&(name, byte): &(&str, u8)| (name.to_owned(), FileHash([byte; 32]));
        SourceListing(files.iter().map(entry).collect())
    }

    #[test]
    fn edited_added_and_removed_files_differ() {
        let old = listed(&[("edited", 1), ("removed", 1), ("same", 1)]);
        let new = listed(&[("added", 1), ("edited", 2), ("same", 1)]);
        assert_eq!(old.differing_files(&new), ["added", "edited", "removed"]);
    }

    #[test]
    fn a_listing_keeps_its_identity_through_json() {
        let json = serde_json::to_string(&listed(&[("b", 2), ("a", 1)])).unwrap();
        let read: SourceListing = serde_json::from_str(&json).unwrap();
        assert_eq!(read.identity(), "0ba8c718cddf4c33f06e9084874a7a05");
    }
}

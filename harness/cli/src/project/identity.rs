//! The identity of a source tree: the same in every clone of it, on every system.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::os::files;
use crate::project::git::Repository;
use crate::project::goldens;
use crate::project::workspace::Workspace;
use crate::run::bundle::MARK;

/// Hashes every file that git tracks, as it is in the working tree, and new files beside them.
pub fn identity(workspace: &Workspace, repository: Option<&Repository>) -> Result<String> {
    let top = repository.map_or(&*workspace.root, Repository::top);
    let [tracked, new] = match repository {
        Some(repository) => repository.files()?,
        None => [Vec::new(), walk(workspace)],
    };
    // Reports, logs and downloads land at the top, and can change nothing that is played.
    let is_source = |path: &PathBuf| {
        let at_top = path
            .parent()
            .is_some_and(|folder| folder == top || folder == workspace.root);
        let is_build_input = path.extension().is_some_and(|end| {
            ["rs", "toml", "lock"]
                .map(Into::into)
                .contains(&end.to_owned())
        });
        (!at_top || is_build_input) && !path.starts_with(&workspace.target_dir) && !is_bundle(path)
    };
    let snapshots = workspace.root.join(goldens::FOLDER);
    let paths = tracked.into_iter().chain(new.into_iter().filter(is_source));
    let paths = paths.filter(|path| {
        !path.starts_with(&snapshots) && path.symlink_metadata().is_ok_and(|file| !file.is_dir())
    });
    let mut hasher = Sha256::new();
    for (name, path) in paths
        .map(|path| (files::relative(&path, top), path))
        .collect::<BTreeSet<_>>()
    {
        hasher.update(format!("{name}\0"));
        hasher.update(contents(&path).map_err(|error| Error::io("read", &path, error))?);
    }
    Ok(hex::encode(&hasher.finalize()[..16]))
}

fn walk(workspace: &Workspace) -> Vec<PathBuf> {
    let is_output =
        |path: &Path| path == workspace.target_dir || path.join("CACHEDIR.TAG").exists();
    let entries = WalkDir::new(&workspace.root)
        .into_iter()
        .filter_entry(|entry| !is_output(entry.path()));
    entries
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn is_bundle(path: &Path) -> bool {
    let mut start = [0; MARK.len()];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *MARK
}

/// As Windows would check it out or not: CRLF counts as LF, and a link as the text of its target.
fn contents(path: &Path) -> io::Result<[u8; 32]> {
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

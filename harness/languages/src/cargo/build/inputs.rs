//! The local files that a binary was built from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript};
use driftless_core::error::{Error, Result};
use driftless_core::model::scenario;
use driftless_core::os::files;
use driftless_core::project::goldens;
use walkdir::{DirEntry, WalkDir};

use crate::cargo::lockfile;
use crate::cargo::workspace::CargoWorkspace;

/// Files at the top of a workspace that decide how it is built.
const SETTINGS: [&str; 4] = [
    "Cargo.toml",
    "Cargo.lock",
    "rust-toolchain",
    "rust-toolchain.toml",
];
const CONFIGS: [&str; 2] = [".cargo/config", ".cargo/config.toml"];

#[derive(Clone, Debug, Default)]
pub(super) struct Inputs {
    /// What was certainly read: source, included files and manifests.
    pub(super) files: BTreeSet<PathBuf>,
    /// Folders in which a build script may have read anything.
    pub(super) folders: BTreeSet<PathBuf>,
    /// The name and folder of each local package.
    pub(super) packages: BTreeSet<(String, PathBuf)>,
}

impl Inputs {
    /// From what cargo says of a build. `listed` are the paths in the binary's `.d` file.
    pub(super) fn of(
        workspace: &CargoWorkspace,
        listed: impl Iterator<Item = PathBuf>,
        local: &[Artifact],
        scripts: &[BuildScript],
    ) -> Self {
        let mut inputs = Self::default();
        (inputs.folders, inputs.files) = listed.partition(|path| path.is_dir());
        for artifact in local {
            let folder = PathBuf::from(artifact.manifest_path.with_file_name(""));
            // A script that names some of its inputs may still read others.
            if scripts
                .iter()
                .any(|it| it.package_id == artifact.package_id)
            {
                inputs.folders.insert(folder.clone());
            }
            inputs.files.insert(artifact.manifest_path.clone().into());
            let name = package_name(&artifact.package_id.repr);
            inputs.packages.insert((name.to_owned(), folder));
        }
        let top = workspace.checkout.as_ref().unwrap_or(&workspace.root);
        let folders = workspace.root.ancestors();
        for folder in folders.take_while(|folder| folder.starts_with(top)) {
            inputs.files.extend(SETTINGS.map(|name| folder.join(name)));
            for name in CONFIGS {
                inputs.add_config(folder.join(name));
            }
        }
        inputs
    }

    /// Adds one of cargo's config files, and those that it includes.
    fn add_config(&mut self, path: PathBuf) {
        let config = files::read_text(&path, 1 << 20).unwrap_or_default();
        let config: toml::Table = config.parse().unwrap_or_default();
        if !self.files.insert(path.clone()) {
            return;
        }
        let included = config.get("include").and_then(toml::Value::as_array);
        for entry in included.into_iter().flatten() {
            let file = entry.get("path").unwrap_or(entry).as_str();
            let file = file.and_then(|file| files::locate(&path.parent()?.join(file)).ok());
            if let Some(file) = file {
                self.add_config(file);
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.folders.extend(other.folders.iter().cloned());
        self.packages.extend(other.packages.iter().cloned());
    }

    /// What lies in `folders`, without other packages.
    pub(super) fn in_folders(&self, workspace: &CargoWorkspace) -> BTreeSet<PathBuf> {
        // Reports and logs land at the top, even while a build runs.
        let is_wanted = |path: &Path| match path.is_dir() {
            true => !is_package(path),
            false => path.parent() != Some(&workspace.root),
        };
        let walks = self.folders.iter().map(|it| walk(workspace, it, is_wanted));
        walks.flatten().collect()
    }

    /// Fails if an old revision was built from anything outside its checkout but the driftless
    /// library. It would have today's version of that file, and be compared with itself.
    pub(super) fn check_inside(&self, workspace: &CargoWorkspace, checkout: &Path) -> Result<()> {
        let locked = lockfile::read(workspace)?;
        let library = locked.library_names(&workspace.members);
        let library = self
            .packages
            .iter()
            .filter(|(name, _)| library.contains(name.as_str()));
        let mut allowed: Vec<_> = library
            .flat_map(|(_, it)| dunce::canonicalize(it))
            .collect();
        allowed.push(checkout.to_owned());
        for path in self.files.iter().chain(&self.in_folders(workspace)) {
            if let Ok(real) = dunce::canonicalize(path)
                && !allowed.iter().any(|folder| real.starts_with(folder))
            {
                let through = match path.strip_prefix(checkout) {
                    Ok(link) => format!(" (through {})", link.display()),
                    Err(_) => String::new(),
                };
                return Err(Error::Unable(format!(
                    "it is built from {}{through}, which is outside its own checkout and may have \
                     changed since; keep what the engine is built from in the repository, and \
                     reach it by relative paths",
                    real.display()
                )));
            }
        }
        Ok(())
    }
}

/// The paths in one of cargo's `.d` files, which is a Makefile rule.
pub(super) fn in_rule(rule: &str) -> Vec<PathBuf> {
    let rule = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    let words = rule.split(' ').skip(1);
    words.map(|word| word.replace('\0', " ").into()).collect()
}

pub(super) fn is_package(path: &Path) -> bool {
    path.join("Cargo.toml").exists()
}

/// `folder` and what is wanted under it, in order, without litter and what commands write.
pub(super) fn walk(
    workspace: &CargoWorkspace,
    folder: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let written = [
        workspace.target_dir.clone(),
        workspace.root.join(scenario::FOLDER),
        workspace.root.join(goldens::FOLDER),
    ];
    let may_be_read = |entry: &DirEntry| {
        let path = entry.path();
        let is_cache = entry.file_type().is_dir() && path.join("CACHEDIR.TAG").exists();
        let is_output = is_cache || written.iter().any(|it| it == path);
        entry.depth() == 0 || !is_output && !files::is_litter(path) && is_wanted(path)
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(may_be_read).flatten();
    entries.map(DirEntry::into_path).collect()
}

/// Reads `path+file:///folder#name@1.0.0`, where the name is left out if it is the folder's.
pub(super) fn package_name(id: &str) -> &str {
    let (url, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    match fragment.split_once('@') {
        Some((name, _)) => name,
        None => url.rsplit('/').next().unwrap_or(url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_may_have_spaces_and_drive_letters_in_its_paths() {
        let rule = "C:\\my\\ game\\golden.exe: C:\\my\\ game\\main.rs /lib.rs\n";
        assert_eq!(
            in_rule(rule),
            ["C:\\my game\\main.rs", "/lib.rs"].map(PathBuf::from)
        );
    }

    #[test]
    fn a_package_is_named_by_its_id_or_else_by_its_folder() {
        let ids = ["path+file:///a/game#0.1.0", "path+file:///a/b#game@0.1.0"];
        assert_eq!(ids.map(package_name), ["game"; 2]);
    }
}

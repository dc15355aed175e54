//! Edits that cargo would miss. It goes by timestamps, so it overlooks a file that was moved back
//! from a backup, or saved within the same tick of a coarse clock as the last build. And
//! it runs a build script again only for the files that the script names, which for `cc` are none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cargo_metadata::{Artifact, BuildScript};
use driftless_core::error::{Error, Result};
use driftless_core::os::files::{self, digest};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::inputs::{is_package, package_name, walk};
use crate::cargo::workspace::CargoWorkspace;
use crate::cargo::workspace::last_change;

/// The digest of each local file that was compiled into one target directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CompiledFiles {
    /// Cargo's ids of the packages that they belong to.
    pub(super) packages: BTreeSet<String>,
    digests: BTreeMap<PathBuf, String>,
    /// The packages that have a build script, by name.
    #[serde(default)]
    scripts: BTreeMap<String, ScriptInputs>,
}

/// The files that a build script may have read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct ScriptInputs {
    package: PathBuf,
    /// Native code often lies outside its package, so then the whole workspace counts.
    links_native_code: bool,
    /// Stands for the files as they were when it ran, if that is known.
    stamp: Option<String>,
}

impl ScriptInputs {
    /// By sizes and times of change, since assets are too large to read for each build. Rust is left
    /// to cargo, so that an ordinary edit costs no more.
    fn current_stamp(&self, workspace: &CargoWorkspace) -> String {
        let is_wanted = |path: &Path| {
            !files::has_extension(path, "rs") && (self.links_native_code || !is_package(path))
        };
        let mut folders = vec![&self.package];
        if self.links_native_code {
            folders.retain(|it| !it.starts_with(&workspace.root));
            folders.push(&workspace.root);
        }
        let mut hasher = Sha256::new();
        for path in folders.iter().flat_map(|it| walk(workspace, it, is_wanted)) {
            if let Some(file) = path.metadata().ok().filter(|it| it.is_file()) {
                hasher.update(format!("{:?}", (path, file.len(), last_change(&file))));
            }
        }
        hex::encode(hasher.finalize())
    }
}

impl CompiledFiles {
    pub(super) fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(|error| Error::io("write", path, error))?;
        files::write_if_changed(path, json)
    }

    /// Updates every digest. True if a file has changed although its timestamp is no later than
    /// the last build, so that cargo would not compile it again.
    pub(super) fn find_hidden_edits(&mut self, last_build: SystemTime) -> bool {
        let mut hidden = false;
        for (path, known) in &mut self.digests {
            let Some(now) = digest(path).filter(|now| now != known) else {
                continue;
            };
            let modified = path.metadata().and_then(|file| file.modified());
            hidden |= !modified.is_ok_and(|modified| modified > last_build);
            *known = now;
        }
        hidden
    }

    /// Updates every stamp, and returns the packages whose build scripts must run again.
    pub(super) fn find_stale_scripts(&mut self, workspace: &CargoWorkspace) -> BTreeSet<String> {
        let mut stale = BTreeSet::new();
        self.scripts.retain(|_, it| is_package(&it.package));
        for (name, script) in &mut self.scripts {
            let now = Some(script.current_stamp(workspace));
            if std::mem::replace(&mut script.stamp, now.clone()) != now {
                stale.insert(name.clone());
            }
        }
        stale
    }

    /// Notes the build script of a local package. False if it is left from a build that noted
    /// nothing, such as one that was interrupted, and may be stale.
    pub(super) fn add_script(
        &mut self,
        workspace: &CargoWorkspace,
        program: &Artifact,
        run: &BuildScript,
    ) -> bool {
        let mut script = ScriptInputs {
            package: program.manifest_path.with_file_name("").into(),
            links_native_code: !run.linked_libs.is_empty(),
            stamp: None,
        };
        let name = package_name(&program.package_id.repr);
        let known = self.scripts.get(name);
        if known.is_some_and(|it| it.links_native_code >= script.links_native_code) {
            return true;
        }
        // A package from outside the workspace may have been handed on by a build of this command.
        let is_current =
            known.is_some() || !program.fresh || !script.package.starts_with(&workspace.root);
        script.stamp = is_current.then(|| script.current_stamp(workspace));
        self.scripts.insert(name.to_owned(), script);
        is_current
    }

    /// Forgets the scripts of packages that are no longer built, which cargo could not clean.
    pub(super) fn keep_scripts(&mut self, built: &[Artifact]) {
        let programs = built.iter().filter(|it| it.target.is_custom_build());
        let names = Vec::from_iter(programs.map(|it| package_name(&it.package_id.repr)));
        self.scripts
            .retain(|name, _| names.contains(&name.as_str()));
    }

    /// Adds files that are new. The others keep their digest from before the build, so that an
    /// edit made during it still shows.
    pub(super) fn add_new(&mut self, paths: impl Iterator<Item = PathBuf>) {
        for path in paths {
            if !self.digests.contains_key(&path) {
                self.digests
                    .extend(digest(&path).map(|digest| (path, digest)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const LAST_BUILD: Duration = Duration::from_secs(1_000_000);

    /// Whether a file that held "old" and is saved with `text` at `saved` counts as a hidden edit,
    /// at the next build and at the one after it.
    fn hidden(text: &str, saved: Duration) -> [bool; 2] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "old").unwrap();
        let mut compiled = CompiledFiles::default();
        compiled.add_new([file.path().to_owned()].into_iter());
        fs::write(&file, text).unwrap();
        file.as_file()
            .set_modified(SystemTime::UNIX_EPOCH + saved)
            .unwrap();
        compiled.add_new([file.path().to_owned()].into_iter());
        [(); 2].map(|()| compiled.find_hidden_edits(SystemTime::UNIX_EPOCH + LAST_BUILD))
    }

    #[test]
    fn an_edit_that_looks_old_is_reported_once() {
        assert_eq!(hidden("new", LAST_BUILD), [true, false]);
        assert_eq!(hidden("new", LAST_BUILD / 2), [true, false]);
    }

    #[test]
    fn an_ordinary_edit_is_left_to_cargo() {
        assert_eq!(hidden("new", LAST_BUILD * 2), [false, false]);
    }

    #[test]
    fn an_old_timestamp_alone_is_no_edit() {
        assert_eq!(hidden("old", LAST_BUILD / 2), [false, false]);
    }
}

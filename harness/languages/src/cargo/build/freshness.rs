//! Edits that cargo would miss. It goes by timestamps, so it overlooks a file that was moved back
//! from a backup, or saved within the same tick of a coarse clock as the last build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use driftless_core::error::{Error, Result};
use driftless_core::os::files;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The digest of each local file that was compiled into one target directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CompiledFiles {
    /// Cargo's ids of the packages that they belong to.
    pub(super) packages: BTreeSet<String>,
    digests: BTreeMap<PathBuf, String>,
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

/// None if `path` is no readable file.
pub(super) fn digest(path: &Path) -> Option<String> {
    let mut hasher = Sha256::new();
    std::io::copy(&mut fs::File::open(path).ok()?, &mut hasher).ok()?;
    Some(hex::encode(hasher.finalize()))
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

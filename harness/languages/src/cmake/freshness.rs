//! Keeping a build from going stale where make and ninja would let it.
//!
//! They rebuild only what is older than an input, and CMake's cache outlives the defaults that filled it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use driftless_core::error::Result;
use driftless_core::model::scenario;
use driftless_core::os::files;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::workspace::CmakeWorkspace;

/// Any write to a file changes it, even one that puts its timestamp back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    modified: SystemTime,
    bytes: u64,
    changed: (i64, i64),
}

pub(super) type Stamps = BTreeMap<PathBuf, Stamp>;

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok().filter(|it| it.is_file())?;
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = (0, 0);
    Some(Stamp {
        modified: file.modified().ok()?,
        bytes: file.len(),
        changed,
    })
}

pub(super) fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamped = |path: PathBuf| {
        stamp(&path)
            .filter(|_| path.to_str().is_some())
            .map(|it| (path, it))
    };
    paths.into_iter().filter_map(stamped).collect()
}

/// All files that a build might read, since a generator need not say which it does.
pub(super) fn tree(workspace: &CmakeWorkspace) -> Stamps {
    let ours = [scenario::FOLDER, "golden/snapshots"].map(|it| workspace.root.join(it));
    let is_output = |entry: &DirEntry| {
        let has = |name| entry.path().join(name).exists();
        entry.file_type().is_dir()
            && (has("CMakeCache.txt")
                || has("CACHEDIR.TAG")
                || ours.iter().any(|it| it == entry.path()))
    };
    let walk = WalkDir::new(&workspace.root).into_iter();
    let entries =
        walk.filter_entry(|it| it.depth() == 0 || !files::is_litter(it.path()) && !is_output(it));
    stamps(entries.flatten().map(DirEntry::into_path))
}

/// How much of the last build can be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keep {
    Nothing,
    /// But not the cache.
    Objects,
    All,
}

/// What the last build was made from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) tree: Stamps,
    /// What it was seen to read, in the tree or outside it.
    pub(super) read: Stamps,
    pub(super) compilers: Stamps,
    /// None if it was cut short.
    pub(super) ended: Option<SystemTime>,
}

impl Record {
    pub(super) fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        files::write(path, serde_json::to_vec(self).expect("its paths are UTF-8"))
    }

    pub(super) fn keep(&self, tree: &Stamps) -> Keep {
        if stamps(self.compilers.keys().cloned()) != self.compilers {
            return Keep::Nothing;
        }
        let names = BTreeSet::from_iter(self.read.keys().filter_map(|it| it.file_name()));
        let read = stamps(self.read.keys().cloned());
        let keep =
            |(path, now): (&PathBuf, &Stamp)| match self.tree.get(path).or(self.read.get(path)) {
                Some(then) if then == now => Keep::All,
                _ if self.ended.is_none_or(|ended| now.modified <= ended) => Keep::Nothing,
                _ if is_cmakes(path) => Keep::Objects,
                // It may come earlier in the search for a header.
                None if path.file_name().is_some_and(|it| names.contains(it)) => Keep::Nothing,
                _ => Keep::All,
            };
        tree.iter()
            .chain(&read)
            .map(keep)
            .min()
            .unwrap_or(Keep::All)
    }
}

pub(super) fn is_cmakes(path: &Path) -> bool {
    let names = [
        "CMakeLists.txt",
        "CMakePresets.json",
        "CMakeUserPresets.json",
    ];
    names.iter().any(|it| path.ends_with(it)) || files::has_extension(path, "cmake")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// What is kept of a build that has read `a.h`, once this file has been written so long after it.
    fn after_writing(name: &str, seconds: i32) -> Keep {
        let folder = tempfile::tempdir().unwrap();
        let [known, file] = ["a.h", name].map(|it| folder.path().join(it));
        files::write(&known, "1").unwrap();
        let ended = SystemTime::now();
        let read = stamps([known.clone()]);
        let record = Record {
            tree: read.clone(),
            read,
            compilers: Stamps::new(),
            ended: Some(ended),
        };
        assert_eq!(record.keep(&record.tree), Keep::All);

        files::write(&file, "2").unwrap();
        let span = Duration::from_secs(seconds.unsigned_abs().into());
        let time = if seconds < 0 {
            ended - span
        } else {
            ended + span
        };
        std::fs::File::options()
            .write(true)
            .open(&file)
            .unwrap()
            .set_modified(time)
            .unwrap();
        record.keep(&stamps([known, file]))
    }

    #[test]
    fn only_what_the_build_tool_would_notice_is_left_to_it() {
        assert_eq!(after_writing("a.h", 5), Keep::All);
        assert_eq!(after_writing("b.h", 5), Keep::All);
        assert_eq!(after_writing("a.h", -5), Keep::Nothing);
        assert_eq!(after_writing("first/a.h", 5), Keep::Nothing);
        assert_eq!(after_writing("CMakeLists.txt", 5), Keep::Objects);
    }
}

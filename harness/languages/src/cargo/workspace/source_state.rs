//! Whether all of a command's binaries come from one version of the source. Two versions would
//! play differently, and that would be reported as drift.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use driftless_core::os::files::digest;

/// The inputs of some builds, as they were when those builds ended.
#[derive(Clone, Debug)]
pub(crate) struct SourceState {
    /// When the builds began.
    began: SystemTime,
    files: BTreeMap<PathBuf, Contents>,
}

#[derive(Clone, Debug)]
enum Contents {
    /// None for a folder, or a file that is missing.
    Digest(Option<String>),
    /// A file in a folder that a build script watches. These can be many and large, so one is read
    /// only if it was saved during the builds.
    Unread,
}

impl SourceState {
    /// From the files that were `read`, and those in folders that a build script `watched`.
    pub(crate) fn read(
        read: &BTreeSet<PathBuf>,
        watched: BTreeSet<PathBuf>,
        began: SystemTime,
    ) -> Self {
        let mut files = BTreeMap::new();
        for path in watched {
            let contents = match path.is_dir() || saved_since(&path, began) {
                true => Contents::Digest(digest(&path)),
                false => Contents::Unread,
            };
            files.insert(path, contents);
        }
        // A script that stamps a version watches git's files, which any `git status` may rewrite.
        let is_source = |path: &&PathBuf| !path.iter().any(|name| name == ".git");
        for path in read.iter().filter(is_source) {
            files.insert(path.clone(), Contents::Digest(digest(path)));
        }
        Self { began, files }
    }

    /// A file that was saved while the builds ran, even with the same contents.
    pub(crate) fn saved_meanwhile(&self) -> Option<&Path> {
        let mut paths = self.files.keys().map(PathBuf::as_path);
        paths.find(|path| saved_since(path, self.began))
    }

    /// A file that is no longer what these builds saw, among their inputs and those of `later`.
    pub(crate) fn changed_file<'a>(&'a self, later: &'a Self) -> Option<&'a Path> {
        let has_changed = |path: &&Path| match self.files.get(*path) {
            Some(Contents::Digest(known)) => digest(path) != *known,
            Some(Contents::Unread) => !path.exists() || saved_since(path, self.began),
            None => saved_since(path, self.began),
        };
        let new = later
            .files
            .keys()
            .filter(|path| !self.files.contains_key(*path));
        let mut paths = self.files.keys().chain(new).map(PathBuf::as_path);
        paths.find(has_changed)
    }
}

/// Whether a file, or the link that leads to it, was written after `moment`.
fn saved_since(path: &Path, moment: SystemTime) -> bool {
    let both = [path.metadata(), path.symlink_metadata()];
    let mut times = both.iter().flatten().filter_map(last_change);
    // A time in the future comes from another machine's clock, and says nothing.
    times.any(|time| (moment..=SystemTime::now()).contains(&time))
}

/// The inode's change time, which also moves when a file is put back with its old timestamp.
#[cfg(unix)]
pub(crate) fn last_change(file: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) = (file.ctime().try_into(), file.ctime_nsec().try_into());
    SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds.ok()?, nanoseconds.ok()?))
}

#[cfg(not(unix))]
pub(crate) fn last_change(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}

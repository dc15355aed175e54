//! Where builds live: a folder under `target/driftless/build/` for each way to compile.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use driftless_core::error::{Error, Result};
use driftless_core::os::lock::{self, NAME as LOCK};

/// How long an unused folder stays. Each change of compiler or flags leaves one behind.
const KEEP_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// One build folder, locked against other builds until this is dropped.
pub(crate) struct Store {
    folder: PathBuf,
    /// The lock file. Its timestamp is the end of the last build.
    turn: File,
}

/// A binary that no later build replaces or removes while this is alive.
#[derive(Clone, Debug)]
pub(crate) struct KeptBinary {
    pub(crate) path: PathBuf,
    pub(crate) in_use: Arc<File>,
}

impl Store {
    /// Waits for the folder of `identity`, and removes others that have long been out of use.
    pub(crate) fn open(target_dir: &Path, identity: impl Hash) -> Result<Self> {
        let store = Self::at(Self::folder_of(target_dir, identity))?;
        sweep(store.folder.parent().unwrap_or(target_dir), |lock| {
            let used = lock.metadata().and_then(|file| file.modified());
            used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEEP_UNUSED))
        });
        Ok(store)
    }

    pub(super) fn at(folder: PathBuf) -> Result<Self> {
        Ok(Self {
            turn: lock::exclusive(&folder.join(LOCK))?,
            folder,
        })
    }

    pub(super) fn folder_of(target_dir: &Path, identity: impl Hash) -> PathBuf {
        target_dir
            .join("driftless")
            .join("build")
            .join(key(identity))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn target_dir(&self) -> PathBuf {
        self.folder.join("cargo")
    }

    /// Makes `cargo` write all of its output here.
    pub(super) fn direct(&self, cargo: &mut Command) {
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            cargo.env(name, self.target_dir());
        }
    }

    pub(crate) fn digests_file(&self) -> PathBuf {
        self.folder.join("sources.json")
    }

    pub(super) fn last_build(&self) -> SystemTime {
        let modified = self.turn.metadata().and_then(|file| file.modified());
        modified.unwrap_or_else(|_| SystemTime::now())
    }

    /// Links a binary under a name of its own, and removes the earlier ones of its `kind` that
    /// nobody runs any more.
    pub(crate) fn keep(
        &self,
        kind: impl Hash,
        binary: &Path,
        symbols: Option<&Path>,
    ) -> Result<KeptBinary> {
        let file = binary
            .metadata()
            .map_err(|error| Error::io("read", binary, error))?;
        // The inode tells two builds apart where timestamps are coarse. Our link to the earlier
        // binary keeps its number from being used again. On macOS, cargo makes a new copy each time.
        #[cfg(all(unix, not(target_os = "macos")))]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(any(not(unix), target_os = "macos"))]
        let inode = 0;
        let series = self.folder.join(key(kind));
        let folder = series.join(key((file.modified().ok(), file.len(), inode)));
        let in_use = lock::shared(&folder.join(LOCK))?;
        let beside = |file: &Path| folder.join(file.file_name().unwrap_or_default());
        for from in symbols.into_iter().chain([binary]) {
            let to = beside(from);
            if !to.exists() {
                link(from, &to).map_err(|error| Error::io("write", &to, error))?;
            }
        }
        sweep(&series, |_| true);
        Ok(KeptBinary {
            path: beside(binary),
            in_use: Arc::new(in_use),
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.turn.set_modified(SystemTime::now()).ok();
    }
}

/// Removes the folders in `parent` whose lock is `expired` and held by no one.
fn sweep(parent: &Path, expired: impl Fn(&Path) -> bool) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK);
        if expired(&lock) && lock::if_free(&lock).is_some() {
            // What cannot be removed now is tried again by the next build.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

/// macOS sometimes kills a program that is started through a fresh hard link.
fn link(from: &Path, to: &Path) -> std::io::Result<()> {
    if !cfg!(target_os = "macos") && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    let partial = to.with_extension("partial");
    fs::copy(from, &partial)?;
    fs::rename(&partial, to)
}

/// A folder's name. If another release of driftless hashes otherwise, that only costs a rebuild.
fn key(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replaces the binary as a linker does, and keeps it.
    fn relink(store: &Store, kind: &str, contents: &str) -> KeptBinary {
        let binary = store.folder.join("golden");
        fs::remove_file(&binary).ok();
        fs::write(&binary, contents).unwrap();
        store.keep(kind, &binary, None).unwrap()
    }

    #[test]
    fn a_binaryin_use_outlives_a_rebuild() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path(), "host").unwrap();
        let kept = ["one", "two"].map(|contents| relink(&store, "plain", contents));
        assert_eq!(
            kept.map(|kept| fs::read_to_string(kept.path).unwrap()),
            ["one", "two"]
        );
    }

    #[test]
    fn a_rebuild_removes_unused_binaries_of_its_own_kind_only() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path(), "host").unwrap();
        let [plain, traced] = ["plain", "traced"].map(|kind| {
            let kept = relink(&store, kind, "one");
            // A child that another test is starting may share the file for a moment.
            kept.in_use.unlock().unwrap();
            kept.path
        });
        relink(&store, "plain", "two");
        assert!(!plain.exists());
        assert!(traced.exists());
    }

    #[test]
    fn only_folders_long_out_of_use_are_removed() {
        let dir = tempfile::tempdir().unwrap();
        let [old, recent] = [KEEP_UNUSED * 2, KEEP_UNUSED / 2].map(|age| {
            let folder = dir.path().join("driftless/build").join(key(age));
            fs::create_dir_all(&folder).unwrap();
            let lock = File::create(folder.join(LOCK)).unwrap();
            lock.set_modified(SystemTime::now() - age).unwrap();
            folder
        });
        Store::open(dir.path(), "host").unwrap();
        assert!(!old.exists());
        assert!(recent.exists());
    }
}

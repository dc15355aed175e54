//! Old revisions, checked out in the user's cache folder. There they inherit nothing from the
//! repository: each has its own config, toolchain file, lock file, assets and target directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::{files, lock, process};
use crate::project::git::{Repository, Revision, git};

/// Not the first release's folder, whose checkouts may hold a `Cargo.lock` that was never committed.
const FOLDER: &str = "checkouts";
/// How many checkouts, with their builds, are kept for each repository, and in all.
const KEPT_EACH: usize = 4;
const KEPT_IN_ALL: usize = 12;

/// Safe from eviction for as long as it lives.
#[derive(Debug)]
pub struct Checkout {
    pub workspace_root: PathBuf,
    pub target_dir: PathBuf,
    _in_use: File,
}

impl Checkout {
    pub fn new(repository: &Repository, revision: &Revision) -> Result<Self> {
        let cache = files::cache_dir()?.join(FOLDER);
        let owner = owner(repository);
        let entry = cache.join(format!("{owner}-{}", &revision.commit[..16]));
        let _turn = lock::exclusive(&cache.join("turn.lock"))?;
        let in_use = lock::shared(&entry.join("in-use.lock"))?;
        files::write(&entry.join("used"), &revision.label)?;

        let tree = entry.join("tree");
        if !tree.exists() {
            let partial = entry.join("partial");
            fs::remove_dir_all(&partial).ok();
            extract(
                &repository.top,
                &revision.commit,
                &partial,
                &entry.join("index"),
            )?;
            fs::rename(&partial, &tree).map_err(|error| Error::io("create", &tree, error))?;
        }
        remove_outward_links(&tree)?;
        Ok(Self {
            workspace_root: tree.join(&repository.prefix),
            target_dir: entry.join("target"),
            _in_use: in_use,
        })
    }
}

/// Removes the checkouts that have not been used lately, and are not in use now.
pub fn tidy(repository: &Repository) -> Result<()> {
    let cache = files::cache_dir()?.join(FOLDER);
    let _turn = lock::exclusive(&cache.join("turn.lock"))?;
    evict(&cache, &owner(repository));
    Ok(())
}

/// What the names of a repository's checkouts start with.
fn owner(repository: &Repository) -> String {
    files::short_hash(&repository.top)
}

/// Behind such a link are today's files, so the old revision would be compared with itself.
fn remove_outward_links(tree: &Path) -> Result<()> {
    let inside = dunce::canonicalize(tree).map_err(|error| Error::io("find", tree, error))?;
    let entries = walkdir::WalkDir::new(tree).into_iter().flatten();
    for link in entries
        .filter(|entry| entry.path_is_symlink())
        .map(|entry| entry.into_path())
    {
        if dunce::canonicalize(&link).is_ok_and(|target| !target.starts_with(&inside)) {
            symlink::remove_symlink_auto(&link)
                .map_err(|error| Error::io("remove", &link, error))?;
        }
    }
    Ok(())
}

/// Through an index of our own, since `git archive` drops `export-ignore` files.
fn extract(repository: &Path, commit: &str, into: &Path, index: &Path) -> Result<()> {
    fs::create_dir_all(into).map_err(|error| Error::io("create", into, error))?;
    for stale in [index.to_owned(), index.with_extension("lock")] {
        fs::remove_file(stale).ok();
    }
    let git_dir = process::text(git(repository, &["rev-parse", "--absolute-git-dir"]))?;
    let run = |arguments: &[&str]| {
        let plain = [
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "submodule.recurse=false",
        ];
        let mut command = git(into, &plain.map(|setting| ["-c", setting]).concat());
        command.args(arguments).env("GIT_DIR", git_dir.trim_end());
        command
            .env("GIT_WORK_TREE", into)
            .env("GIT_INDEX_FILE", index);
        process::text(command)
    };
    run(&["read-tree", commit])?;
    run(&["checkout-index", "--all"]).map_err(|error| match error {
        Error::Unable(message) if message.contains("lfs") => Error::Unable(format!(
            "{message}\nfetch its large files with `git lfs fetch origin {commit}`"
        )),
        other => other,
    })?;
    let entries = run(&["ls-files", "--stage", "-z"])?;
    for entry in entries
        .split('\0')
        .filter_map(|entry| entry.strip_prefix("160000 "))
    {
        let (commit, path) = (
            entry.split(' ').next().unwrap_or(entry),
            entry.split_once('\t').unwrap_or_default().1,
        );
        let submodule = submodule(repository, Path::new(git_dir.trim_end()), path, commit)?;
        extract(&submodule, commit, &into.join(path), index)?;
    }
    Ok(())
}

/// A repository that has this commit of a submodule: its working tree, or what git keeps of it.
fn submodule(repository: &Path, git_dir: &Path, path: &str, commit: &str) -> Result<PathBuf> {
    let has_commit = |dir: &PathBuf| process::text(git(dir, &["cat-file", "-e", commit])).is_ok();
    let places = [repository.join(path), git_dir.join("modules").join(path)];
    places.into_iter().find(has_commit).ok_or_else(|| {
        Error::Unable(format!(
            "the submodule {path} lacks commit {commit}; run `git submodule update --init --recursive`, \
             then `git fetch origin {commit}` in it"
        ))
    })
}

/// Removes the least recently used. One that cannot be removed now goes another time.
fn evict(cache: &Path, owner: &str) {
    let entries = fs::read_dir(cache)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut entries: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    let used = |entry: &PathBuf| {
        fs::metadata(entry.join("used"))
            .and_then(|file| file.modified())
            .ok()
    };
    entries.sort_by_cached_key(|entry| std::cmp::Reverse(used(entry)));
    let mut own = 0;
    for (rank, entry) in entries.iter().enumerate() {
        let is_own = entry
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(owner));
        own += usize::from(is_own);
        if (rank >= KEPT_IN_ALL || is_own && own > KEPT_EACH)
            && lock::if_free(&entry.join("in-use.lock")).is_some()
        {
            // The tree goes in one step, so that half of one is never taken for a checkout.
            fs::remove_dir_all(entry.join("partial")).ok();
            if !entry.join("tree").exists()
                || fs::rename(entry.join("tree"), entry.join("partial")).is_ok()
            {
                fs::remove_dir_all(entry).ok();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_least_recently_used_checkouts_go_unless_they_are_in_use() {
        let cache = tempfile::tempdir().unwrap();
        let entry = |age: u64| cache.path().join(format!("ours-{age}"));
        for age in 0..7 {
            fs::create_dir_all(entry(age).join("tree")).unwrap();
            let used = File::create(entry(age).join("used")).unwrap();
            used.set_modified(SystemTime::now() - Duration::from_secs(age * 60))
                .unwrap();
        }
        let _in_use = lock::shared(&entry(5).join("in-use.lock")).unwrap();
        evict(cache.path(), "ours");
        let left: Vec<_> = (0..7).filter(|age| entry(*age).exists()).collect();
        assert_eq!(left, [0, 1, 2, 3, 5]);
    }
}

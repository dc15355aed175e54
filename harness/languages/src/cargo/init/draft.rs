//! Changes to a user's files that are made together or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::os::{files, process};
use driftless_core::verdict::results::FileChange;

#[derive(Default)]
pub struct Draft {
    files: Vec<File>,
    /// Files that the user has already.
    kept: Vec<PathBuf>,
}

struct File {
    path: PathBuf,
    old: Option<String>,
    new: String,
    what: &'static str,
}

impl Draft {
    /// Plans a new file, unless there is one.
    pub(crate) fn add(&mut self, path: PathBuf, new: String) {
        if path.symlink_metadata().is_ok() {
            self.kept.push(path);
        } else if !self.files.iter().any(|file| file.path == path) {
            let (old, what) = (None, "new");
            self.files.push(File {
                path,
                old,
                new,
                what,
            });
        }
    }

    /// Plans a change. `change` sees neither CRLF nor a byte-order mark, and both are put back.
    pub(super) fn edit(
        &mut self,
        path: PathBuf,
        what: &'static str,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<()> {
        let old = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.add(path, change("")?);
                return Ok(());
            }
            read => read.map_err(|error| Error::io("read", &path, error))?,
        };
        let text = old.trim_start_matches('\u{feff}');
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let changed = change(&text.replace("\r\n", "\n"))?.replace('\n', ending);
        let new = old[..old.len() - text.len()].to_owned() + &changed;
        if new != old {
            // Through a link, so that it stays one.
            let (path, old) = (dunce::canonicalize(&path).unwrap_or(path), Some(old));
            self.files.push(File {
                path,
                old,
                new,
                what,
            });
        }
        Ok(())
    }

    /// Plans for a file that `finish` will edit in [`Self::apply`], so that it is taken back too.
    pub(super) fn expect_edit(&mut self, path: PathBuf, what: &'static str) -> Result<()> {
        let old = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))?;
        self.files.push(File {
            path: dunce::canonicalize(&path).unwrap_or(path),
            new: old.clone(),
            old: Some(old),
            what,
        });
        Ok(())
    }

    /// Writes every file and calls `finish`. Takes them all back if either fails.
    pub fn apply(
        self,
        root: &Path,
        finish: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<FileChange>> {
        let folders = (self.files.iter()).flat_map(|file| file.path.ancestors().skip(1));
        let mut new_folders: Vec<_> = folders.filter(|folder| !folder.exists()).collect();
        let write = |file: &File| files::write(&file.path, &file.new);
        let written = self.files.iter().try_for_each(write);
        let finished = written.and_then(|()| finish());
        if let Err(error) = finished.and(process::check_interrupt()) {
            for File { path, old, .. } in &self.files {
                match old {
                    Some(old) => drop(files::write(path, old)),
                    None => drop(fs::remove_file(path)),
                }
            }
            new_folders.sort();
            for folder in new_folders.into_iter().rev() {
                fs::remove_dir(folder).ok();
            }
            return Err(error);
        }
        let made = self.files.iter().map(|file| (&file.path, file.what));
        let kept = self.kept.iter().map(|path| (path, "kept as it was"));
        let change = |(path, what): (&PathBuf, &str)| FileChange {
            file: super::project::route(root, path),
            what: what.to_owned(),
        };
        Ok(made.chain(kept).map(change).collect())
    }
}

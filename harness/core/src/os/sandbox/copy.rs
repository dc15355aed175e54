//! A private copy of the workspace, for systems without mount namespaces.
//!
//! It holds each absolute path: the workspace and the way to each written file for real, and all
//! else as a symbolic link. Copies are kept and brought up to date, so assets are copied only once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{Request, duplicate};
use crate::error::{Error, Result};
use crate::os::scratch::{self, ScratchFolder};
use crate::os::{files, lock, process};

/// The variables that tell a program where to keep its files, and its temporary ones.
const HOMES: &str = "HOME USERPROFILE APPDATA LOCALAPPDATA WINEPREFIX \
                     XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME";
const TEMPORARY: &str = "TMPDIR TEMP TMP XDG_RUNTIME_DIR";

/// Whether this variable says where a program keeps its files, so that a sandbox needs it.
pub fn is_place(name: &str) -> bool {
    HOMES
        .split(' ')
        .chain(TEMPORARY.split(' '))
        .any(|it| it == name)
}

static CHANGED: OnceLock<PathBuf> = OnceLock::new();

/// An error if a real file has changed under an engine that nothing could hold back.
pub fn check_real_files() -> Result<()> {
    CHANGED.get().map_or(Ok(()), |path| {
        Err(Error::Unable(format!(
            "{} changed while the engine ran, and this system cannot refuse its writes; unless you \
             changed it yourself, have the engine write by a path from its current folder",
            path.display()
        )))
    })
}

/// A file's length, time and permissions. None for a folder.
type Stamp = Option<(u64, Option<SystemTime>, fs::Permissions)>;

fn stamp(file: &Metadata) -> Stamp {
    (!file.is_dir()).then(|| (file.len(), file.modified().ok(), file.permissions()))
}

fn stamp_at(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().as_ref().map(stamp)
}

pub(super) struct PrivateCopy {
    pub(super) top: PathBuf,
    /// Gets what the process wrote, since the next process gets this copy.
    pub(super) folder: Arc<ScratchFolder>,
    root: PathBuf,
    /// The paths that are no links, nor is any folder on their way.
    own: BTreeSet<PathBuf>,
    is_guarded: bool,
    /// What it held at the start, by real path.
    stamps: HashMap<OsString, Stamp>,
    /// Without a guard, the real files as they were then.
    watched: Vec<(PathBuf, Stamp)>,
    _in_use: File,
}

impl PrivateCopy {
    /// Takes a copy that no process is using, and has `command` run in it.
    pub(super) fn make(
        request: &Request,
        wanted: &BTreeSet<PathBuf>,
        is_guarded: bool,
        command: &mut Command,
    ) -> Result<Self> {
        let (root, all) = (request.root(), request.scratch.join("copies"));
        let take = |number| {
            let slot = all.join(format!("{}-{number}", files::short_hash(&root)));
            Some((lock::if_free(&slot.join(lock::NAME))?, slot))
        };
        let (in_use, slot) = (0..1024)
            .find_map(take)
            .ok_or_else(|| Error::io("write", &all, "no copy can be locked"))?;
        in_use.set_modified(SystemTime::now()).ok();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        lock::keep_newest(&all, 4 * cores);
        // An empty folder is one that is not really there. Without a guard the homes are empty too,
        // since a link would let a write through.
        let drive = root.ancestors().last().unwrap_or(&root);
        let place = |name: &'static str| {
            let real = request.folder(name)?;
            let is_empty =
                TEMPORARY.split(' ').any(|it| it == name) || !is_guarded && name != "WINEPREFIX";
            Some((
                name,
                if is_empty {
                    drive.join(format!("driftless-{name}"))
                } else {
                    real
                },
            ))
        };
        let variables = Vec::from_iter(
            HOMES
                .split(' ')
                .chain(TEMPORARY.split(' '))
                .filter_map(place),
        );
        let temporary = request.folder("TMPDIR");
        let wanted = wanted.iter().filter(|it| Some(*it) != temporary.as_ref());
        let replaced = request.files.files.iter().filter_map(|it| it.0.parent());
        let places = variables
            .iter()
            .map(|it| &it.1)
            .chain(wanted)
            .chain([&root])
            .map(PathBuf::as_path);
        let mut copy = Self {
            top: dunce::canonicalize(&slot).unwrap_or(slot).join("top"),
            own: places
                .chain(replaced)
                .flat_map(Path::ancestors)
                .map(Path::to_owned)
                .collect(),
            folder: Arc::new(ScratchFolder::new(&request.scratch)),
            root,
            is_guarded,
            stamps: HashMap::new(),
            watched: Vec::new(),
            _in_use: in_use,
        };
        let filled = copy.fill(&request.files.files);
        process::check_interrupt()?;
        filled.map_err(|error| Error::io("copy the workspace to", &copy.top, error))?;
        command
            .current_dir(copy.inside(&copy.root))
            .env("DRIFTLESS_ROOT", &copy.root);
        command.envs(
            variables
                .iter()
                .map(|(name, real)| (name, copy.inside(real))),
        );
        Ok(copy)
    }

    /// A Windows drive becomes a folder with its letter.
    fn inside(&self, real: &Path) -> PathBuf {
        let name = |part| match part {
            Component::Prefix(it) => Some(
                it.as_os_str()
                    .to_string_lossy()
                    .replace([':', '\\', '?'], "")
                    .into(),
            ),
            Component::RootDir => None,
            part => Some(part.as_os_str().to_owned()),
        };
        let mut path = self.top.clone();
        path.extend(real.components().filter_map(name));
        path
    }

    pub(super) fn real(&self, path: &Path) -> PathBuf {
        let outside =
            |drive: &PathBuf| Some(drive.join(path.strip_prefix(self.inside(drive)).ok()?));
        self.own
            .iter()
            .filter(|it| it.parent().is_none())
            .find_map(outside)
            .unwrap_or(path.to_owned())
    }

    fn fill(&mut self, replaced: &[(PathBuf, Option<PathBuf>)]) -> io::Result<()> {
        fs::create_dir_all(&self.top)?;
        for drive in Vec::from_iter(self.own.iter().filter(|it| it.parent().is_none()).cloned()) {
            self.update(&drive, false)?;
        }
        for (path, stand_in) in replaced {
            let copy = self.inside(path);
            // An earlier stand-in may be a link that leads out.
            if copy
                .parent()
                .is_some_and(|it| dunce::canonicalize(it).is_ok_and(|own| own == it))
            {
                match stand_in {
                    Some(stand_in) => duplicate(stand_in, &copy)?,
                    None => scratch::remove(&copy)?,
                }
            }
        }
        Ok(())
    }

    /// Makes the copy of `real` what it should be, whatever an earlier process left there.
    fn update(&mut self, real: &Path, is_in_workspace: bool) -> io::Result<()> {
        process::check_interrupt().map_err(io::Error::other)?;
        let (copy, metadata) = (self.inside(real), real.symlink_metadata().ok());
        let is_built = || {
            metadata.as_ref().is_some_and(Metadata::is_dir)
                && (real.ends_with(".git")
                    || self.top.starts_with(real)
                    || real.join("CACHEDIR.TAG").exists())
        };
        let is_source = real == self.root || is_in_workspace && !is_built();
        let is_own = is_source || self.own.contains(real);
        match metadata {
            Some(file) if is_own && file.is_file() => {
                // The command itself writes goldens, and its log or its output may go to a new file.
                let is_old = file.len() > 0 && file.modified()? < *process::STARTED;
                if !self.is_guarded
                    && is_old
                    && !files::is_litter(real)
                    && !real.starts_with(self.root.join("golden"))
                {
                    self.watched.push((real.to_owned(), stamp(&file)));
                }
                if stamp_at(&copy) == Some(stamp(&file)) {
                    self.stamps.insert(real.into(), stamp(&file));
                    return Ok(());
                }
                if File::open(real).is_ok() {
                    duplicate(real, &copy)?;
                }
            }
            None if !self.own.contains(real) => scratch::remove(&copy)?,
            Some(it) if !is_own || !it.is_dir() => {
                let target = match real.read_link() {
                    Ok(target) if target.is_absolute() => self.inside(&target),
                    Ok(target) => target,
                    _ => real.to_owned(),
                };
                if copy.read_link().ok().as_ref() != Some(&target) {
                    scratch::remove(&copy)?;
                    // Windows may allow no links but junctions, which lead only to folders.
                    #[cfg(windows)]
                    if real.is_dir() {
                        junction::create(copy.with_file_name(&target), &copy).ok();
                    }
                    symlink::symlink_file(target, &copy).ok();
                }
            }
            _ => {
                if stamp_at(&copy) != Some(None) {
                    scratch::remove(&copy)?;
                    fs::create_dir(&copy)?;
                }
                let entries = real.read_dir().into_iter().flatten().flatten();
                let own = self
                    .own
                    .iter()
                    .filter(|it| it.parent() == Some(real))
                    .cloned();
                let children = HashSet::<_>::from_iter(entries.map(|it| it.path()).chain(own));
                for entry in copy.read_dir()?.flatten() {
                    if !children.contains(&real.join(entry.file_name())) {
                        scratch::remove(&entry.path())?;
                    }
                }
                for child in children {
                    self.update(&child, is_source)?;
                }
            }
        }
        self.stamps
            .extend(stamp_at(&copy).map(|it| (real.into(), it)));
        Ok(())
    }

    pub(super) fn take_written(&mut self) -> Vec<(PathBuf, Option<PathBuf>)> {
        let folder = self.folder.path();
        let mut files = Vec::new();
        for entry in WalkDir::new(&self.top).into_iter().flatten() {
            let (path, real) = (entry.path(), self.real(entry.path()));
            if real != path && self.stamps.remove(real.as_os_str()) != stamp_at(path) {
                let kept = folder.join(files.len().to_string());
                let moved =
                    fs::create_dir_all(folder).and_then(|()| match entry.file_type().is_dir() {
                        true => fs::create_dir(&kept),
                        false => fs::rename(path, &kept),
                    });
                files.extend(moved.ok().map(|()| (real, Some(kept))));
            }
        }
        files.extend(
            std::mem::take(&mut self.stamps)
                .into_keys()
                .map(|it| (it.into(), None)),
        );
        let has_changed = |it: &&(PathBuf, Stamp)| stamp_at(&it.0).as_ref() != Some(&it.1);
        if let Some((path, _)) = self.watched.iter().find(has_changed) {
            CHANGED.get_or_init(|| path.clone());
        }
        files
    }
}

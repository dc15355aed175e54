//! A private copy of the workspace, for systems without mount namespaces.
//!
//! It holds each absolute path: the workspace and the way to each written file for real, and all
//! else as a symbolic link. Copies are kept and brought up to date, so assets are copied only once.
//! A command looks at all of a copy once. After that the guard tells what each process has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{Request, duplicate, places};
use crate::error::{Error, Result};
use crate::os::scratch::{self, ScratchFolder};
use crate::os::{files, lock, process};

static CHANGED: OnceLock<PathBuf> = OnceLock::new();
/// The copies that this command has used, and that no process is using now.
static IDLE: Mutex<Vec<PrivateCopy>> = Mutex::new(Vec::new());
/// How often this command has changed files that an engine may read.
static EDITS: AtomicU64 = AtomicU64::new(0);

/// Call it after such a change, so that every copy is looked at again.
pub fn distrust_copies() {
    EDITS.fetch_add(1, Ordering::SeqCst);
}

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
    scratch: PathBuf,
    root: PathBuf,
    /// The paths that are no links, nor is any folder on their way.
    own: BTreeSet<PathBuf>,
    is_guarded: bool,
    /// What it held at the start, by real path.
    stamps: HashMap<OsString, Stamp>,
    /// Without a guard, the real files as they were then.
    watched: Vec<(PathBuf, Stamp)>,
    /// The real paths under which it may differ from the real files.
    stale: BTreeSet<PathBuf>,
    /// [`EDITS`], as it was at the start.
    edits: u64,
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
        let root = request.root();
        // An empty folder is one that is not really there. Without a guard the homes are empty too,
        // since a link would let a write through.
        let drive = root.ancestors().last().unwrap_or(&root);
        let place = |name: &'static str| {
            let real = request.folder(name)?;
            let is_empty = places::TEMPORARY.contains(&name) || !is_guarded && name != places::WINE;
            let empty = drive.join(format!("driftless-{name}"));
            Some((name, if is_empty { empty } else { real }))
        };
        let variables = Vec::from_iter(places::all().filter_map(place));
        let temporary = request.folder("TMPDIR");
        let wanted = wanted.iter().filter(|it| Some(*it) != temporary.as_ref());
        let replaced = request.files.files.iter().filter_map(|it| it.0.parent());
        let named = variables
            .iter()
            .map(|it| &it.1)
            .chain(wanted)
            .chain([&root]);
        let ways = named
            .map(PathBuf::as_path)
            .chain(replaced)
            .flat_map(Path::ancestors);
        let own = BTreeSet::from_iter(ways.map(Path::to_owned));

        let mut copy = Self::take(request, is_guarded)?;
        let edits = EDITS.load(Ordering::SeqCst);
        if (&copy.own, copy.edits) != (&own, edits) {
            (copy.own, copy.edits) = (own, edits);
            copy.stale = copy.drives().cloned().collect();
        }
        let filled = copy.fill(&request.files.files);
        process::check_interrupt()?;
        filled.map_err(|error| Error::io("copy the workspace to", &copy.top, error))?;
        command
            .current_dir(copy.inside(&root))
            .env("DRIFTLESS_ROOT", &root);
        command.envs(
            variables
                .iter()
                .map(|(name, real)| (name, copy.inside(real))),
        );
        Ok(copy)
    }

    fn take(request: &Request, is_guarded: bool) -> Result<Self> {
        let (root, all) = (request.root(), request.scratch.join("copies"));
        let mut idle = process::lock(&IDLE);
        if let Some(index) = idle.iter().rposition(|it| it.root == root) {
            return Ok(idle.remove(index));
        }
        let take = |number| {
            let slot = all.join(format!("{}-{number}", files::short_hash(&root)));
            Some((lock::if_free(&slot.join(lock::NAME))?, slot))
        };
        let (in_use, slot) = (0..1024)
            .find_map(take)
            .ok_or_else(|| Error::io("write", &all, "no copy can be locked"))?;
        in_use.set_modified(SystemTime::now()).ok();
        let most = 4 * std::thread::available_parallelism().map_or(1, usize::from);
        let excess = idle.len().saturating_sub(most);
        idle.drain(..excess);
        lock::keep_newest(&all, most);
        Ok(Self {
            top: dunce::canonicalize(&slot).unwrap_or(slot).join("top"),
            scratch: request.scratch.clone(),
            root,
            own: BTreeSet::new(),
            is_guarded,
            stamps: HashMap::new(),
            watched: Vec::new(),
            stale: BTreeSet::new(),
            edits: 0,
            _in_use: in_use,
        })
    }

    fn drives(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().filter(|it| it.parent().is_none())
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
        self.drives().find_map(outside).unwrap_or(path.to_owned())
    }

    fn fill(&mut self, replaced: &[(PathBuf, Option<PathBuf>)]) -> io::Result<()> {
        fs::create_dir_all(&self.top)?;
        for real in outermost(std::mem::take(&mut self.stale)) {
            self.take_stamps(&real);
            let mut way = real.ancestors().skip(1).take_while(|it| *it != self.root);
            let is_in_workspace = real.starts_with(&self.root) && !way.any(|it| self.is_built(it));
            self.update(&real, is_in_workspace)?;
        }
        for (path, stand_in) in replaced {
            let copy = self.inside(path);
            // An earlier stand-in may be a link that leads out.
            if copy
                .parent()
                .is_some_and(|it| dunce::canonicalize(it).is_ok_and(|own| own == it))
            {
                self.stale.insert(path.clone());
                match stand_in {
                    Some(stand_in) => duplicate(stand_in, &copy)?,
                    None => scratch::remove(&copy)?,
                }
            }
        }
        Ok(())
    }

    fn is_built(&self, folder: &Path) -> bool {
        folder.ends_with(".git")
            || self.top.starts_with(folder)
            || folder.join("CACHEDIR.TAG").exists()
    }

    /// Those of `real` and of all that it held.
    fn take_stamps(&mut self, real: &Path) -> HashMap<OsString, Stamp> {
        match self.stamps.get(real.as_os_str()) {
            Some(None) => {
                let is_inside = |path: &OsString, _: &mut _| Path::new(path).starts_with(real);
                self.stamps.extract_if(is_inside).collect()
            }
            _ => self
                .stamps
                .remove_entry(real.as_os_str())
                .into_iter()
                .collect(),
        }
    }

    /// Makes the copy of `real` what it should be, whatever an earlier process left there.
    fn update(&mut self, real: &Path, is_in_workspace: bool) -> io::Result<()> {
        process::check_interrupt().map_err(io::Error::other)?;
        let (copy, metadata) = (self.inside(real), real.symlink_metadata().ok());
        let is_folder = metadata.as_ref().is_some_and(Metadata::is_dir);
        let is_source = real == self.root || is_in_workspace && !(is_folder && self.is_built(real));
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

    /// Takes out what the process has written, with the folder that now holds it. `changed` are the
    /// paths that its guard has seen it change, as it spells them.
    pub(super) fn give_back(
        mut self,
        changed: Option<BTreeSet<PathBuf>>,
    ) -> (Vec<(PathBuf, Option<PathBuf>)>, Arc<ScratchFolder>) {
        let changed = match changed.filter(|all| !all.iter().any(|it| self.top.starts_with(it))) {
            Some(all) => {
                let own = all.iter().filter(|it| it.starts_with(&self.top));
                own.map(|it| self.real(it)).collect()
            }
            None => self.drives().cloned().collect(),
        };
        let (mut files, folder) = (Vec::new(), Arc::new(ScratchFolder::new(&self.scratch)));
        for top in outermost(changed) {
            let mut before = self.take_stamps(&top);
            let walk = WalkDir::new(self.inside(&top)).follow_root_links(false);
            for entry in walk.into_iter().flatten() {
                let (path, real) = (entry.path(), self.real(entry.path()));
                if before.remove(real.as_os_str()) != stamp_at(path) {
                    let kept = folder.path().join(files.len().to_string());
                    let moved = fs::create_dir_all(folder.path()).and_then(|()| {
                        match entry.file_type().is_dir() {
                            true => fs::create_dir(&kept),
                            false => fs::rename(path, &kept),
                        }
                    });
                    files.extend(moved.ok().map(|()| (real, Some(kept))));
                }
            }
            files.extend(before.into_keys().map(|it| (it.into(), None)));
            self.stale.insert(top);
        }
        let has_changed = |it: &(PathBuf, Stamp)| stamp_at(&it.0).as_ref() != Some(&it.1);
        if let Some((path, _)) = std::mem::take(&mut self.watched)
            .into_iter()
            .find(has_changed)
        {
            CHANGED.get_or_init(|| path);
        }
        process::lock(&IDLE).push(self);
        (files, folder)
    }
}

/// Without those that lie in another.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(paths);
    all.dedup_by(|later, earlier| later.starts_with(earlier));
    all
}

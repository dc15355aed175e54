//! A mount namespace in which the folders that an engine writes in are overlays, and all else is
//! read-only. What it writes lands in the upper layers, so large assets cost nothing.

// Namespaces are entered between `fork` and `exec`.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};
use std::{fs, io};

use rustix::fs::{CWD, FileType, Mode, OFlags, XattrFlags};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{chdir, getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};
use walkdir::WalkDir;
use walkdir::os::unix::FileTypeExt;

use super::guard::{self, Private};
use super::{Request, duplicate};
use crate::error::{Error, Result};
use crate::os::scratch::{self, ScratchFolder};

static MOUNTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let table = String::from_utf8_lossy(&table).into_owned();
    let points = table.lines().filter_map(|line| line.split(' ').nth(1));
    points.map(|it| it.replace("\\040", " ").into()).collect()
});

pub(super) struct Layers {
    /// Each real folder that has an overlay, with its upper layer.
    overlays: Vec<(PathBuf, PathBuf)>,
    pub(super) folder: Arc<ScratchFolder>,
    /// Whether mounting takes a user namespace.
    is_rootless: bool,
}

/// A folder of this user's in memory, if there is plenty. On a disk, making and removing the layers can
/// take five times as long as all the rest.
fn in_memory() -> Option<PathBuf> {
    let folder = PathBuf::from(format!("/dev/shm/driftless-{}", geteuid().as_raw()));
    let room = rustix::fs::statvfs("/dev/shm").ok()?;
    rustix::fs::mkdir(&folder, Mode::RWXU).ok();
    let own = folder.symlink_metadata().ok()?;
    (own.is_dir() && !is_foreign(&own) && room.f_bavail * room.f_frsize > 2 << 30).then_some(folder)
}

/// The widest folder around `place` that can be a lower layer. An overlay shows no other mounts, and
/// the wider it is, the fewer renames lead from one to another.
fn cover(place: &Path) -> Option<&Path> {
    let has_mounts = |folder: &Path| {
        MOUNTS
            .iter()
            .any(|it| it != folder && it.starts_with(folder))
    };
    let free = place.ancestors().take_while(|it| !has_mounts(it));
    free.filter(|it| it.is_dir()).last()
}

/// In a user namespace, the kernel cannot copy up what has another owner or group.
pub(super) fn is_foreign(metadata: &fs::Metadata) -> bool {
    (metadata.uid(), metadata.gid()) != (geteuid().as_raw(), getegid().as_raw())
}

impl Layers {
    /// Has `command` start in them, unless the system refuses namespaces or overlays.
    pub(super) fn make(
        request: &Request,
        wanted: &BTreeSet<PathBuf>,
        command: &mut Command,
    ) -> Result<Option<Self>> {
        static WAY: OnceLock<Option<(PathBuf, bool)>> = OnceLock::new();
        let make = |(scratch, is_rootless): &(PathBuf, bool), command: &mut Command| {
            let mut layers = Self {
                overlays: Vec::new(),
                folder: Arc::new(ScratchFolder::new(scratch)),
                is_rootless: *is_rootless,
            };
            layers.fill(request, wanted)?;
            layers.enter_before(command, &request.root())?;
            io::Result::Ok(layers)
        };
        let works = |way: &(PathBuf, bool)| {
            let mut trial = Command::new("/bin/sh");
            let status = make(way, trial.args(["-c", ":"])).and_then(|it| {
                // Without attributes, an overlay cannot tell a new folder from the one that it replaces.
                rustix::fs::setxattr(it.folder.path(), "user.driftless", b"", XattrFlags::empty())?;
                trial.status()
            });
            tracing::debug!(?way, ?status, "tried a mount namespace");
            status.is_ok()
        };
        let way = WAY.get_or_init(|| {
            let places = in_memory().into_iter().chain([request.scratch.clone()]);
            places
                .flat_map(|it| [(it.clone(), false), (it, true)])
                .find(works)
        });
        let made =
            |way| make(way, command).map_err(|error| Error::io("make a sandbox in", &way.0, error));
        way.as_ref().map(made).transpose()
    }

    pub(super) fn private(&self) -> Private {
        Private::Overlays {
            folders: self.overlays.iter().map(|it| it.0.clone()).collect(),
            is_rootless: self.is_rootless,
        }
    }

    fn fill(&mut self, request: &Request, wanted: &BTreeSet<PathBuf>) -> io::Result<()> {
        self.add(&request.root())?
            .ok_or(io::ErrorKind::CrossesDevices)?;
        // With a guard, the others are added when the engine first writes there.
        let usual = request.usual_places().filter(|_| !guard::works());
        for place in &Vec::from_iter(wanted.iter().cloned().chain(usual)) {
            let is_stuck = self.is_rootless && place.metadata().is_ok_and(|it| is_foreign(&it));
            if let Some(upper) = self.add(place)?.filter(|_| is_stuck) {
                duplicate(place, &upper)?;
            }
        }
        let files = &request.files.files;
        for (path, stand_in) in files {
            let is_gone = |it: &(PathBuf, Option<_>)| {
                it.1.is_none() && it.0 != *path && path.starts_with(&it.0)
            };
            if files.iter().any(is_gone) {
                continue;
            }
            let Some(parent) = self.add(path.parent().unwrap_or(path))? else {
                continue;
            };
            let upper = parent.join(path.file_name().unwrap_or_default());
            fs::create_dir_all(parent)?;
            if let Some(stand_in) = stand_in {
                duplicate(stand_in, &upper)?;
            } else {
                scratch::remove(&upper)?;
                rustix::fs::mknodat(CWD, &upper, FileType::CharacterDevice, Mode::empty(), 0)?;
            }
        }
        Ok(())
    }

    /// Covers `place`, and gives its path in the upper layer. The folders on the way are made there
    /// now, since some may be another user's.
    fn add(&mut self, place: &Path) -> io::Result<Option<PathBuf>> {
        let folder = self.folder.path();
        let Some(lower) = cover(place) else {
            return Ok(None);
        };
        let known = self.overlays.iter().position(|it| it.0 == lower);
        let index = known.unwrap_or(self.overlays.len());
        let top = folder.join(index.to_string());
        if known.is_none() {
            fs::create_dir_all(folder.join(format!("{index}.work")))?;
            self.overlays.push((lower.to_owned(), top.clone()));
        }
        let way = Vec::from_iter(
            place
                .ancestors()
                .filter_map(|it| it.strip_prefix(lower).ok()),
        );
        for rest in way.iter().rev() {
            if let Some(real) = lower.join(rest).metadata().ok().filter(|it| it.is_dir())
                && fs::create_dir(top.join(rest)).is_ok()
            {
                let mode = fs::Permissions::from_mode(real.mode() | 0o700);
                fs::set_permissions(top.join(rest), mode)?;
            }
        }
        Ok(Some(top.components().chain(way[0].components()).collect()))
    }

    fn enter_before(&self, command: &mut Command, root: &Path) -> io::Result<()> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let (folder, root, is_rootless) =
            (text(self.folder.path())?, text(root)?, self.is_rootless);
        let mut mounts = Vec::new();
        for (index, (lower, _)) in self.overlays.iter().enumerate() {
            // `volatile` spares each process a sync of the whole disk.
            let mut options = OsString::from(format!(
                "userxattr,volatile,upperdir={index},workdir={index}.work,lowerdir="
            ))
            .into_vec();
            for &byte in lower.as_os_str().as_bytes() {
                options.extend(
                    b",:\\"
                        .contains(&byte)
                        .then_some(b'\\')
                        .into_iter()
                        .chain([byte]),
                );
            }
            mounts.push((text(lower)?, CString::new(options)?));
        }
        let same = |id: u32| format!("{id} {id} 1");
        let maps = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", same(geteuid().as_raw())),
            (c"/proc/self/gid_map", same(getegid().as_raw())),
        ];
        let enter = move || {
            let user = if is_rootless {
                UnshareFlags::NEWUSER
            } else {
                UnshareFlags::empty()
            };
            // SAFETY: the table of open files stays shared.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS | user) }?;
            for (file, line) in maps.iter().filter(|_| is_rootless) {
                let file = rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?;
                rustix::io::write(file, line.as_bytes())?;
            }
            mount_change(
                c"/",
                MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
            )?;
            // The upper layers are named from here, which stays on the real disk.
            chdir(&*folder)?;
            for (lower, options) in &mounts {
                mount(
                    c"overlay",
                    &**lower,
                    c"overlay",
                    MountFlags::empty(),
                    &**options,
                )?;
            }
            set_read_only(c"/", true)?;
            set_read_only(c"/proc", false).ok();
            mounts
                .iter()
                .try_for_each(|it| set_read_only(&it.0, false))?;
            Ok(chdir(&*root)?)
        };
        // SAFETY: it only makes system calls, with what was allocated above.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }

    /// What the upper layers hold, but for folders that are only on the way to it.
    pub(super) fn written(&self) -> Vec<(PathBuf, Option<PathBuf>)> {
        let mut files = Vec::new();
        for (lower, top) in &self.overlays {
            for entry in WalkDir::new(top).min_depth(1).into_iter().flatten() {
                let (upper, kind) = (entry.path(), entry.file_type());
                let real = lower.join(upper.strip_prefix(top).unwrap_or(upper));
                if !(kind.is_dir() && real.is_dir()) {
                    files.push((real, (!kind.is_char_device()).then(|| upper.to_owned())));
                } else if rustix::fs::getxattr(upper, "user.overlay.opaque", &mut [0; 1]).is_ok() {
                    // It was removed with all that it held, and made anew.
                    let old = WalkDir::new(&real).min_depth(1).into_iter().flatten();
                    let is_gone = |it: &PathBuf| {
                        it.strip_prefix(lower)
                            .is_ok_and(|it| !top.join(it).exists())
                    };
                    files.extend(
                        old.map(|it| it.into_path())
                            .filter(is_gone)
                            .map(|it| (it, None)),
                    );
                }
            }
        }
        files
    }
}

/// Making a mount read-only takes in all those below it.
fn set_read_only(path: &CStr, is_on: bool) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, and two words that are not used.
    let attributes = [u64::from(is_on), u64::from(!is_on), 0, 0];
    let flags = if is_on { libc::AT_RECURSIVE } else { 0 };
    let (path, size) = (path.as_ptr(), size_of_val(&attributes));
    // SAFETY: it only reads the path and the attributes.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            flags,
            &attributes,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

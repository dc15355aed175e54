//! A thread that the guard holds in a system call: which paths it would change, and whether it may.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, Mode, OFlags, ResolveFlags};
use rustix::process::geteuid;

use super::Refusal;
use super::guard::Private;
use super::layers::is_foreign;
use super::system_calls::Effect::{Alter, Create, Open, Remove, Replace};
use super::system_calls::{Call, Operand, WRITES};

pub(super) struct Caller {
    proc: PathBuf,
    /// `/`, as it sees that.
    root: File,
    arguments: [u64; 6],
}

impl Caller {
    pub(super) fn of(asked: &libc::seccomp_notif) -> Option<Self> {
        let proc = PathBuf::from(format!("/proc/{}", asked.pid));
        Some(Self {
            root: File::open(proc.join("root")).ok()?,
            proc,
            arguments: asked.data.args,
        })
    }

    /// None lets the kernel go ahead. A number is the `errno` of a call that was made here instead.
    pub(super) fn judge(&self, call: &Call, private: &Private) -> Result<Option<i32>, Refusal> {
        let (folders, is_rootless) = match private {
            // What follows these could not be seen, so the process had better have somewhere to write.
            Private::Folders(none) if none.is_empty() && call.operands.is_empty() => {
                let path = self.proc.join("cwd").read_link().unwrap_or_default();
                return Err(Refusal {
                    place: path.clone(),
                    path,
                });
            }
            Private::Folders(folders) => (&folders[..], false),
            Private::Overlays {
                folders,
                is_rootless,
            } => (&folders[..], *is_rootless),
        };
        let mut paths = Vec::new();
        for &operand in call.operands {
            // If the kernel finds nothing to change either, it answers as it would outside.
            let Some((path, place)) = self.target(call, operand) else {
                return Ok(None);
            };
            let folder = folders.iter().find(|it| path.starts_with(it));
            let is_stuck = |folder| {
                let mut way = place.ancestors().take_while(|it| it.starts_with(folder));
                way.any(|it| {
                    self.reach(it)
                        .symlink_metadata()
                        .is_ok_and(|it| is_foreign(&it))
                })
            };
            if folder.is_none_or(|it| is_rootless && is_stuck(it)) {
                let is_allowed = |it: &Path| {
                    rustix::fs::access(it, Access::WRITE_OK).is_ok()
                        || it.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw())
                };
                let is_moved = matches!(operand.2, Remove | Replace);
                if is_allowed(&place) || is_moved && place.parent().is_some_and(is_allowed) {
                    return Err(Refusal { path, place });
                }
                return Ok(Some(libc::EACCES));
            }
            paths.push(self.reach(&path));
        }
        let flags = if call.name == "renameat2" {
            self.arguments[4] as u32
        } else {
            0
        };
        Ok(match &paths[..] {
            [from, to]
                if matches!(private, Private::Overlays { .. })
                    && call.name.starts_with("rename") =>
            {
                rename(from, to, flags)
            }
            _ => None,
        })
    }

    /// What the call may change. After `io_uring_setup` that is anything.
    pub(super) fn changes(&self, call: &Call) -> Vec<PathBuf> {
        let targets = call.operands.iter().filter_map(|it| self.target(call, *it));
        let anything = (call.name == "io_uring_setup").then(|| "/".into());
        targets.map(|it| it.0).chain(anything).collect()
    }

    /// The path that an operand changes, without links, and what must be private for that.
    fn target(&self, call: &Call, (folder, name, effect): Operand) -> Option<(PathBuf, PathBuf)> {
        let flags = match effect {
            Open(Some(index)) => self.arguments[index] as u32,
            Open(None) if call.name == "openat2" => {
                u32::from_le_bytes(*self.read(self.arguments[2])?.first_chunk()?)
            }
            _ => WRITES,
        };
        let mut path = match folder.map(|it| self.arguments[it] as i32) {
            None | Some(libc::AT_FDCWD) => self.proc.join("cwd").read_link(),
            Some(open) => self.proc.join(format!("fd/{open}")).read_link(),
        }
        .unwrap_or_default();
        if let Some(address) = name.map(|it| self.arguments[it]).filter(|it| *it != 0) {
            let bytes = self.read(address)?;
            let bytes = match call.name {
                "bind" => bytes.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes())?,
                _ => &bytes,
            };
            path.push(OsStr::from_bytes(
                CStr::from_bytes_until_nul(bytes).ok()?.to_bytes(),
            ));
        }
        let path = PathBuf::from_iter(path.components());
        let is_system = |it: &Path| {
            it.starts_with("/proc") || it.starts_with("/dev") && !it.starts_with("/dev/shm")
        };
        if flags & WRITES == 0 || !path.is_absolute() || is_system(&path) {
            return None;
        }
        let mut path = self.resolve(&path)?;
        let follows = matches!(effect, Open(_) | Alter)
            && flags & (libc::O_EXCL | libc::O_NOFOLLOW) as u32 == 0;
        for _ in (0..40).filter(|_| follows) {
            match self.reach(&path).read_link() {
                Ok(target) => path = self.resolve(&path.with_file_name(target))?,
                Err(_) => break,
            }
        }
        let place = match (self.reach(&path).symlink_metadata(), effect) {
            (Ok(_), Open(_)) if flags & libc::O_EXCL as u32 != 0 && !self.reach(&path).is_dir() => {
                return None;
            }
            (Ok(_), Create) | (Err(_), Alter | Remove) => return None,
            (Ok(it), Open(_)) if it.file_type().is_char_device() => return None,
            (Err(_), Open(_)) if flags & libc::O_CREAT as u32 == 0 => return None,
            (Ok(_), _) => path.clone(),
            (Err(_), _) => path.parent()?.to_owned(),
        };
        (!is_system(&path)).then_some((path, place))
    }

    /// As much as a path can take, or as far as its memory goes.
    fn read(&self, address: u64) -> Option<[u8; 4096]> {
        let mut bytes = [0; 4096];
        File::open(self.proc.join("mem"))
            .ok()?
            .read_at(&mut bytes, address)
            .ok()?;
        Some(bytes)
    }

    /// Follows the links in all but the last name.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let (folder, name) = path.parent().zip(path.file_name()).unzip();
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let file = rustix::fs::openat2(
            &self.root,
            folder.unwrap_or(path),
            flags,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        )
        .ok()?;
        let mut path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()?;
        path.extend(name);
        Some(path)
    }

    /// Our way to what the caller finds at a path. That must lead through no link.
    fn reach(&self, path: &Path) -> PathBuf {
        let root = format!("/proc/{}/fd/{}", std::process::id(), self.root.as_raw_fd());
        Path::new(&root).join(path.strip_prefix("/").unwrap_or(path))
    }
}

/// An overlay cannot rename a folder of its lower layer, nor into another overlay. `mv` copies those.
fn rename(from: &Path, to: &Path, flags: u32) -> Option<i32> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let flags = RenameFlags::from_bits_retain(flags);
    let Err(error) = renameat_with(CWD, from, CWD, to, flags) else {
        return Some(0);
    };
    let mut mv = Command::new("mv");
    mv.args(["-f", "-T"]).args([from, to]);
    let is_plain = flags.is_empty() || flags == RenameFlags::NOREPLACE && !to.exists();
    let is_moved = error == rustix::io::Errno::XDEV
        && is_plain
        && mv.output().is_ok_and(|it| it.status.success());
    Some(if is_moved { 0 } else { error.raw_os_error() })
}

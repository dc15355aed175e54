//! Seeing each write before the kernel does it, through seccomp.
//!
//! Read-only mounts and Landlock refuse a write, but only the engine hears of that, and it may crash or
//! play on otherwise. So the guard holds the call and names its path. It also covers what Landlock does
//! not, such as `chmod`, and finishes the renames that an overlay turns down.

// No maintained crate has seccomp's notifications without a C library.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{self, PipeReader};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;

use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Access, Mode, OFlags, ResolveFlags};
use rustix::process::{Pid, PidfdFlags, Signal, geteuid, pidfd_open, pidfd_send_signal};

use self::Effect::{Alter, Create, Open, Remove, Replace};
use super::layers::is_foreign;
use super::{Guard, Refusal};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// With the argument that has its flags, if it may be only to read.
    Open(Option<usize>),
    /// Of a file that exists, and through a link.
    Alter,
    Create,
    Remove,
    Replace,
}

/// Which arguments are an open folder or file, and a path from there.
type Operand = (Option<usize>, Option<usize>, Effect);

const fn path(index: usize, effect: Effect) -> Operand {
    (None, Some(index), effect)
}

const fn at(index: usize, effect: Effect) -> Operand {
    (Some(index), Some(index + 1), effect)
}

/// The system calls that change a file. `setsid` is there to end what leaves the process group.
const CALLS: [(&str, &[Operand]); 19] = [
    ("open", &[path(0, Open(Some(1)))]),
    ("openat", &[at(0, Open(Some(2)))]),
    ("openat2", &[at(0, Open(None))]),
    ("creat", &[path(0, Open(None))]),
    (
        "truncate truncate64 chmod chown chown32 utime utimes setxattr removexattr",
        &[path(0, Alter)],
    ),
    (
        "fchmodat fchmodat2 fchownat futimesat utimensat utimensat_time64",
        &[at(0, Alter)],
    ),
    (
        "fchmod fchown fchown32 fsetxattr fremovexattr",
        &[(Some(0), None, Alter)],
    ),
    ("mkdir mknod", &[path(0, Create)]),
    ("mkdirat mknodat", &[at(0, Create)]),
    ("symlink", &[path(1, Create)]),
    ("symlinkat", &[at(1, Create)]),
    ("link", &[path(0, Remove), path(1, Create)]),
    ("linkat", &[at(0, Remove), at(2, Create)]),
    (
        "unlink rmdir lchown lchown32 lsetxattr lremovexattr",
        &[path(0, Remove)],
    ),
    ("unlinkat", &[at(0, Remove)]),
    ("rename", &[path(0, Remove), path(1, Replace)]),
    ("renameat renameat2", &[at(0, Remove), at(2, Replace)]),
    ("bind", &[path(1, Create)]),
    ("setsid io_uring_setup", &[]),
];

struct Call {
    /// The kernel's `AUDIT_ARCH` and its number there.
    id: (u32, u32),
    name: &'static str,
    operands: &'static [Operand],
}

/// For each instruction set that such a machine runs by itself.
static TRAPPED: LazyLock<Vec<Call>> = LazyLock::new(|| {
    use syscalls::{aarch64, arm, x86, x86_64};
    let mut calls = Vec::new();
    for (names, operands) in CALLS {
        for name in names.split(' ') {
            let numbers = [
                (0xc000_003e, name.parse().map(|it: x86_64::Sysno| it.id())),
                (0x4000_0003, name.parse().map(|it: x86::Sysno| it.id())),
                (0xc000_00b7, name.parse().map(|it: aarch64::Sysno| it.id())),
                (0x4000_0028, name.parse().map(|it: arm::Sysno| it.id())),
            ];
            let ids = numbers
                .into_iter()
                .filter_map(|(set, it)| Some((set, it.ok()? as u32)));
            let ids = ids
                .filter(|it| [0x3e, 0x03].contains(&(it.0 & 0xff)) == cfg!(target_arch = "x86_64"));
            calls.extend(ids.map(|id| Call { id, name, operands }));
        }
    }
    calls
});

const WRITES: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// Where a process may write.
#[derive(Clone)]
pub(super) enum Private {
    /// Landlock refuses the rest.
    Folders(Vec<PathBuf>),
    Overlays {
        folders: Vec<PathBuf>,
        is_rootless: bool,
    },
}

pub(super) fn works() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
            && thread::spawn(trap).join().is_ok_and(|it| it.is_ok())
    });
    *WORKS
}

fn restrict(folders: &[PathBuf]) -> Result<landlock::RestrictionStatus, landlock::RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    let allowed = ["/dev", "/proc"]
        .map(Path::new)
        .into_iter()
        .chain(folders.iter().map(PathBuf::as_path));
    // Its first version refuses every rename between folders.
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    (rules
        .handle_access(AccessFs::Refer)?
        .set_compatibility(CompatLevel::BestEffort))
    .handle_access(writes)?
    .create()?
    .add_rules(landlock::path_beneath_rules(allowed, writes))?
    .restrict_self()
}

/// Calls `start` on a thread of its own, whose restrictions the process inherits.
pub(super) fn watched<T: Send>(
    private: Private,
    start: impl FnOnce() -> Result<T> + Send,
) -> Result<(Option<Guard>, T)> {
    let unable = |error| Error::Unable(format!("cannot watch the engine's writes: {error}"));
    let (sender, listener) = std::sync::mpsc::channel();
    let (mut guard, own) = (None, private.clone());
    if works() {
        let (ended, pipe) = io::pipe().map_err(unable)?;
        let refusal = Arc::new(OnceLock::new());
        let found = Arc::clone(&refusal);
        let serve = move || {
            listener
                .iter()
                .for_each(|it| serve(&it, &ended, &private, &found))
        };
        let thread = Some((pipe, thread::spawn(serve)));
        guard = Some(Guard { refusal, thread });
    }
    let restricted = move || {
        if works() {
            sender.send(trap().map_err(unable)?).ok();
        }
        if let Private::Folders(folders) = own {
            let status = restrict(&folders);
            tracing::debug!(?status, "tried Landlock");
        }
        start()
    };
    let started = thread::scope(|scope| scope.spawn(restricted).join());
    Ok((guard, started.expect("starting does not panic")?))
}

/// From now on, this thread's writes wait for an answer through the returned file.
fn trap() -> io::Result<OwnedFd> {
    let op = |code: u32, k, jt, jf| libc::sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip_unless = |test, k, count| op(libc::BPF_JMP | test, k, 0, count);
    let answer = |it| op(libc::BPF_RET, it, 0, 0);
    let (allow, ask) = (
        answer(libc::SECCOMP_RET_ALLOW),
        answer(libc::SECCOMP_RET_USER_NOTIF),
    );
    let mut program = Vec::new();
    for set in std::collections::BTreeSet::from_iter(TRAPPED.iter().map(|it| it.id.0)) {
        let mut tests = vec![load(0)];
        for call in TRAPPED.iter().filter(|it| it.id.0 == set) {
            let body = match call.operands {
                [(.., Open(Some(flags)))] => vec![
                    load(16 + 8 * *flags as u32),
                    skip_unless(libc::BPF_JSET, WRITES, 1),
                    ask,
                    allow,
                ],
                _ => vec![ask],
            };
            tests.push(skip_unless(libc::BPF_JEQ, call.id.1, body.len() as u8));
            tests.extend(body);
        }
        tests.push(allow);
        program.extend([load(4), skip_unless(libc::BPF_JEQ, set, tests.len() as u8)]);
        program.extend(tests);
    }
    program.push(allow);
    let program = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true)?;
    // Older kernels would otherwise slow the engine down, to guard against speculation.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel copies the program, and returns a new file that nothing else owns.
    let install = |flags: libc::c_ulong| unsafe {
        match libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        ) {
            -1 => Err(io::Error::last_os_error()),
            file => Ok(OwnedFd::from_raw_fd(file as i32)),
        }
    };
    // Since Linux 5.19, a signal need not make a call start over that was already made for it.
    install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))
}

fn serve(listener: &OwnedFd, ended: &PipeReader, private: &Private, refusal: &OnceLock<Refusal>) {
    let mut daemons = Vec::new();
    loop {
        let mut files = [
            PollFd::new(listener, PollFlags::IN),
            PollFd::new(ended, PollFlags::IN),
        ];
        if poll(&mut files, None).is_err() {
            continue;
        }
        if !files[0].revents().contains(PollFlags::IN) || !files[1].revents().is_empty() {
            break;
        }
        // SAFETY: it is plain numbers, which the kernel wants zeroed and fills in.
        let asked = unsafe {
            let mut asked: libc::seccomp_notif = std::mem::zeroed();
            (libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut asked,
            ) == 0)
                .then_some(asked)
        };
        let Some(asked) = asked else { continue };
        let id = (asked.data.arch, asked.data.nr as u32);
        let Some(call) = TRAPPED.iter().find(|it| it.id == id) else {
            continue;
        };
        if call.name == "setsid" {
            daemons.extend(
                Pid::from_raw(asked.pid as i32)
                    .and_then(|it| pidfd_open(it, PidfdFlags::empty()).ok()),
            );
        }
        let (error, flags) = match Caller::of(&asked).map_or(Ok(None), |it| it.judge(call, private))
        {
            Ok(None) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Some(error)) => (-error, 0),
            // It gets no answer, so nothing that it reports can follow from one.
            Err(refused) => {
                refusal.get_or_init(|| refused);
                continue;
            }
        };
        let answer = libc::seccomp_notif_resp {
            id: asked.id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: the kernel only reads it. This fails if the caller has died meanwhile.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &answer,
            )
        };
    }
    for daemon in daemons {
        pidfd_send_signal(daemon, Signal::KILL).ok();
    }
}

/// A thread that is waiting in a system call.
struct Caller {
    proc: PathBuf,
    /// `/`, as it sees that.
    root: File,
    arguments: [u64; 6],
}

impl Caller {
    fn of(asked: &libc::seccomp_notif) -> Option<Self> {
        let proc = PathBuf::from(format!("/proc/{}", asked.pid));
        Some(Self {
            root: File::open(proc.join("root")).ok()?,
            proc,
            arguments: asked.data.args,
        })
    }

    /// None lets the kernel go ahead. A number is the `errno` of a call that was made here instead.
    fn judge(&self, call: &Call, private: &Private) -> Result<Option<i32>, Refusal> {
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

//! Seeing each write before the kernel does it, through seccomp.
//!
//! Read-only mounts and Landlock refuse a write, but only the engine hears of that, and it may crash or
//! play on otherwise. So the guard holds the call and names its path. It also covers what Landlock does
//! not, such as `chmod`, and finishes the renames that an overlay turns down.

// No maintained crate has seccomp's notifications without a C library.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::io::{self, PipeReader};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;

use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::caller::Caller;
use super::system_calls::Effect::Open;
use super::system_calls::{TRAPPED, WRITES};
use super::{Guard, Refusal};
use crate::error::{Error, Result};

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
            let changed = listener
                .recv()
                .map(|it| serve(&it, &ended, &private, &found));
            changed.unwrap_or_default()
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
    for set in BTreeSet::from_iter(TRAPPED.iter().map(|it| it.id.0)) {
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

/// Answers until the process has ended. In a private copy, it returns the paths that may have changed.
fn serve(
    listener: &OwnedFd,
    ended: &PipeReader,
    private: &Private,
    refusal: &OnceLock<Refusal>,
) -> BTreeSet<PathBuf> {
    let (mut daemons, mut changed) = (Vec::new(), BTreeSet::new());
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
        let caller = Caller::of(&asked);
        if let Private::Folders(_) = private {
            changed.extend(
                caller
                    .as_ref()
                    .map_or(vec!["/".into()], |it| it.changes(call)),
            );
        }
        let (error, flags) = match caller.map_or(Ok(None), |it| it.judge(call, private)) {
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
    changed
}

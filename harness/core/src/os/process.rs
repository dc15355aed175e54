//! Child processes. Each leads a group that dies with its handle, on Ctrl-C, and with the CLI.

use std::ffi::OsStr;
use std::ffi::OsString;
use std::io::Read;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap};

#[cfg(unix)]
use super::watchdog;
use crate::error::{Error, Result};

type Child = Mutex<Box<dyn ChildWrapper>>;

/// When this command began.
pub(super) static STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static LIVE: Mutex<Vec<Weak<Child>>> = Mutex::new(Vec::new());

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C kill every group. The command then unwinds through [`Error::Interrupted`].
pub fn handle_interrupts() -> Result<()> {
    LazyLock::force(&STARTED);
    ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Ordering::SeqCst);
        for child in lock(&LIVE).iter().filter_map(Weak::upgrade) {
            lock(&child).start_kill().ok();
        }
    })
    .map_err(|error| Error::Unable(format!("cannot handle Ctrl-C: {error}")))
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        return Err(Error::Interrupted);
    }
    Ok(())
}

/// A process and all that it starts.
pub struct Group {
    leader: Arc<Child>,
    leftovers: Leftovers,
}

/// What becomes of the other processes once the leader has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leftovers {
    Die,
    /// MSVC's linker leaves `mspdbsrv` and `vctip` running, and other links may be using them.
    Live,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Group {
    pub fn spawn(command: Command) -> Result<(Self, Pipes)> {
        Self::spawn_with(command, Leftovers::Die)
    }

    fn spawn_with(mut command: Command, leftovers: Leftovers) -> Result<(Self, Pipes)> {
        let program = command.get_program().to_string_lossy().into_owned();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let arguments: Vec<_> = command.get_args().map(OsStr::to_owned).collect();
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        // Windows then kills the job when its handle closes, however the CLI ends.
        #[cfg(windows)]
        if leftovers == Leftovers::Die {
            command.wrap(process_wrap::std::KillOnDrop);
        }
        let mut child = command
            .spawn()
            .map_err(|error| Error::Unable(format!("cannot start `{program}`: {error}")))?;
        tracing::debug!(id = child.id(), program, ?arguments, "started a process");
        #[cfg(unix)]
        watchdog::watch(child.id());
        let pipes = Pipes {
            stdin: child.stdin().take().expect("piped above"),
            stdout: child.stdout().take().expect("piped above"),
            stderr: child.stderr().take().expect("piped above"),
        };
        let group = Self {
            leader: Arc::new(Mutex::new(child)),
            leftovers,
        };
        let mut live = lock(&LIVE);
        live.retain(|child| child.strong_count() > 0);
        live.push(Arc::downgrade(&group.leader));
        // Checked after listing it, so that no Ctrl-C falls between the two.
        check_interrupt()?;
        Ok((group, pipes))
    }

    /// The leader's process id, which on Unix is the group's too.
    pub fn id(&self) -> u32 {
        lock(&self.leader).id()
    }

    /// The leader's status, once it has ended.
    pub fn status(&self) -> Option<ExitStatus> {
        let mut child = lock(&self.leader);
        // A Windows job counts as ended only once all its processes have, so ask the leader.
        let status = if cfg!(windows) {
            child.inner_mut().try_wait()
        } else {
            child.try_wait()
        };
        status.ok().flatten()
    }

    /// How much memory the leader holds, where the system has a `/proc` to tell.
    pub fn resident_mib(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
        Some(kib.parse::<u64>().ok()? >> 10)
    }

    pub fn kill(&self) {
        let mut child = lock(&self.leader);
        // Killing fails only if the group is gone already.
        child.start_kill().ok();
        child.wait().ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.leftovers == Leftovers::Die || self.status().is_none() {
            self.kill();
        }
        #[cfg(unix)]
        watchdog::forget(self.id());
    }
}

/// Runs a tool to its end, with no input, and collects what it prints.
pub fn output(command: Command) -> Result<Output> {
    let leftovers = if cfg!(windows) {
        Leftovers::Live
    } else {
        Leftovers::Die
    };
    let (group, pipes) = Group::spawn_with(command, leftovers)?;
    drop(pipes.stdin);
    let (stdout, stderr) = (drain(pipes.stdout), drain(pipes.stderr));
    let mut printed = Vec::new();
    // Polled, since waiting would hold the lock that Ctrl-C needs.
    let status = loop {
        match stdout.recv_timeout(Duration::from_millis(20)) {
            Ok(bytes) => printed.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_micros(200)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Some(status) = group.status() {
            break status;
        }
    };
    tracing::debug!(id = group.id(), %status, "a tool ended");
    drop(group);
    check_interrupt()?;
    // A process that lives on may hold the pipes open.
    let patience = if leftovers == Leftovers::Live {
        Duration::from_secs(2)
    } else {
        Duration::MAX
    };
    let rest = |pipe: &Receiver<Vec<u8>>| {
        Vec::from_iter(std::iter::from_fn(|| pipe.recv_timeout(patience).ok()).flatten())
    };
    printed.extend(rest(&stdout));
    Ok(Output {
        status,
        stdout: printed,
        stderr: rest(&stderr),
    })
}

fn drain(mut pipe: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut buffer)
            && sender.send(buffer[..count].to_vec()).is_ok()
        {}
    });
    receiver
}

/// What a tool prints. If it fails, the error holds its own message.
pub fn text(command: Command) -> Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = Vec::from_iter(words.map(OsStr::to_string_lossy)).join(" ");
    let output = output(command)?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        let message = message.trim_end();
        return Err(Error::Unable(format!("`{line}` failed:\n{message}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The value that a command has been given for a variable, and does not merely inherit.
pub fn pinned(command: &Command, name: impl AsRef<OsStr>) -> Option<&OsStr> {
    command.get_envs().find(|it| it.0 == name.as_ref())?.1
}

/// The value that the command's process would find in a variable.
pub fn variable(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|it| it.0 == name) {
        Some((_, own)) => own.map(OsStr::to_owned),
        None => std::env::var_os(name),
    }
}

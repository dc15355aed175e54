//! Child processes. Each leads a group that dies with its handle, on Ctrl-C, and with the CLI.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap};

#[cfg(unix)]
use super::watchdog;
use crate::error::{Error, Result};

type Child = Mutex<Box<dyn ChildWrapper>>;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static LIVE: Mutex<Vec<Weak<Child>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C kill every group. The command then unwinds through [`Error::Interrupted`].
pub(crate) fn handle_interrupts() -> Result<()> {
    ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Ordering::SeqCst);
        for child in lock(&LIVE).iter().filter_map(Weak::upgrade) {
            lock(&child).start_kill().ok();
        }
    })
    .map_err(|error| Error::Unable(format!("cannot handle Ctrl-C: {error}")))
}

pub(crate) fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        return Err(Error::Interrupted);
    }
    Ok(())
}

/// A process and all that it starts.
pub(crate) struct Group(Arc<Child>);

pub(crate) struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Group {
    pub(crate) fn spawn(mut command: Command) -> Result<(Self, Pipes)> {
        let program = command.get_program().to_string_lossy().into_owned();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let arguments: Vec<_> = command.get_args().map(OsStr::to_owned).collect();
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        // Windows then kills the job when its handle closes, however the CLI ends.
        #[cfg(windows)]
        command
            .wrap(process_wrap::std::JobObject)
            .wrap(process_wrap::std::KillOnDrop);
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
        let group = Self(Arc::new(Mutex::new(child)));
        let mut live = lock(&LIVE);
        live.retain(|child| child.strong_count() > 0);
        live.push(Arc::downgrade(&group.0));
        // Checked after listing it, so that no Ctrl-C falls between the two.
        check_interrupt()?;
        Ok((group, pipes))
    }

    /// The leader's process id, which on Unix is the group's too.
    pub(crate) fn id(&self) -> u32 {
        lock(&self.0).id()
    }

    /// The leader's status, once it has ended.
    pub(crate) fn status(&self) -> Option<ExitStatus> {
        lock(&self.0).try_wait().ok().flatten()
    }

    /// How much memory the leader holds, where the system has a `/proc` to tell.
    pub(crate) fn resident_mib(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
        Some(kib.parse::<u64>().ok()? >> 10)
    }

    pub(crate) fn kill(&self) {
        let mut child = lock(&self.0);
        // Killing fails only if the group is gone already.
        child.start_kill().ok();
        child.wait().ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        #[cfg(unix)]
        watchdog::forget(self.id());
    }
}

/// Runs a tool to its end, with no input, and collects what it prints.
pub(crate) fn output(command: Command) -> Result<Output> {
    fn drain(mut pipe: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes).map(|_| bytes)
    }
    let (group, pipes) = Group::spawn(command)?;
    drop(pipes.stdin);
    let stderr = std::thread::spawn(|| drain(pipes.stderr));
    let stdout = drain(pipes.stdout);
    let stderr = stderr.join().expect("reading does not panic");
    // Polled, since waiting would hold the lock that Ctrl-C needs.
    let status = loop {
        match group.status() {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_micros(500)),
        }
    };
    tracing::debug!(id = group.id(), %status, "a tool ended");
    check_interrupt()?;
    let unreadable = |error| Error::Unable(format!("cannot read a tool's output: {error}"));
    Ok(Output {
        status,
        stdout: stdout.map_err(unreadable)?,
        stderr: stderr.map_err(unreadable)?,
    })
}

/// What a tool prints. If it fails, the error holds its own message.
pub(crate) fn text(command: Command) -> Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ");
    let output = output(command)?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        let message = message.trim_end();
        return Err(Error::Unable(format!("`{line}` failed:\n{message}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

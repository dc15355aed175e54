//! One engine process. It may print, panic, abort, hang or eat memory.

use std::cmp::Ordering;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdout, Command};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use driftless::protocol::{BadHello, ENCODING, FrameReader, FrameWriter, Hello, Reply, Version};

use super::prints::{self, Prints};
use crate::error::{Error, Result};
use crate::language::Engine;
use crate::model::finding::{Cause, Site};
use crate::model::run::Failure;
use crate::os::process::{self, Group};
use crate::os::sandbox::{self, Overlay, Sandbox};
use crate::os::{files, placement};
use crate::run::Limits;

const POLL: Duration = Duration::from_millis(25);
/// An emulator or Wine may need this long to start, whatever the time limit.
const HANDSHAKE_TIME: Duration = Duration::from_secs(30);
/// A simulation's `start` may load a whole game, so it gets this many times the time limit.
const START_TIMEOUTS: u32 = 10;
/// How long a pipe may stay open after its process has ended, or the reverse.
const GRACE: Duration = Duration::from_secs(1);
const KEPT_STDERR_BYTES: usize = 1024;

type Messages = io::Result<Vec<Vec<u8>>>;

/// What the CLI is waiting for, which decides how long it waits.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    Handshake,
    /// The first reply of a run.
    Start,
    Progress,
}

impl Awaited {
    fn limit(self, timeout: Duration) -> Duration {
        match self {
            Self::Handshake => timeout.max(HANDSHAKE_TIME),
            Self::Start => timeout.saturating_mul(START_TIMEOUTS),
            Self::Progress => timeout,
        }
    }

    fn overdue(self, limit: Duration) -> String {
        let seconds = limit.as_secs_f64();
        match self {
            Self::Start => format!("it did not start within {seconds} s"),
            Self::Handshake | Self::Progress => format!("it made no progress for {seconds} s"),
        }
    }
}

/// How to start a process, and all that it is asked.
pub(super) struct Launch<'a> {
    pub command: Command,
    pub requests: Vec<Vec<u8>>,
    pub files: Overlay,
    pub is_on_one_core: bool,
    pub has_pinned_addresses: bool,
    pub prints: Option<&'a Prints>,
}

impl Launch<'_> {
    pub(super) fn plain(engine: &Engine, requests: Vec<Vec<u8>>) -> Self {
        Self {
            command: engine.command(),
            requests,
            files: Overlay::default(),
            is_on_one_core: false,
            has_pinned_addresses: false,
            prints: None,
        }
    }
}

/// A [`Launch`] that can be repeated.
struct Job {
    process: sandbox::Request,
    requests: Vec<Vec<u8>>,
    is_on_one_core: bool,
    has_pinned_addresses: bool,
    /// Whether a browser may start, and the game's modules load, before the handshake.
    is_in_runtime: bool,
    prints: Option<Prints>,
    platform: String,
    root: PathBuf,
}

pub(super) struct Guest {
    group: Group,
    /// After `group`, so that the process has ended when it is dropped.
    pub(super) sandbox: Sandbox,
    job: Arc<Job>,
    /// How many digests and other replies it has given, and how many an earlier process gave for it.
    given: u64,
    given_before: u64,
    /// The protocol that it speaks, which its handshake says.
    pub(super) version: Version,
    frames: Receiver<Messages>,
    messages: std::vec::IntoIter<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: thread::JoinHandle<()>,
    /// The first panic since the last progress.
    panic: Option<(String, Site)>,
    limits: Limits,
    memory_checked_at: Instant,
    /// Once it is set, no reply is waited for.
    pub(super) is_dismissed: Arc<AtomicBool>,
}

impl Guest {
    /// Starts the process, checks that it is what was built, and gives it all its requests.
    pub(super) fn start(engine: &Engine, launch: Launch, limits: &Limits) -> Result<(Self, Hello)> {
        let job = Job {
            is_in_runtime: engine.traits.target.ends_with("-js"),
            process: sandbox::Request::new(launch.command, launch.files, &limits.scratch),
            requests: launch.requests,
            is_on_one_core: launch.is_on_one_core,
            has_pinned_addresses: launch.has_pinned_addresses,
            prints: launch.prints.cloned(),
            platform: engine.platform.clone(),
            root: engine.root.clone(),
        };
        let mut guest = Self::spawn(Arc::new(job), limits)?;
        let hello = guest.handshake()?;
        engine.verify(&hello.build)?;
        Ok((guest, hello))
    }

    fn spawn(job: Arc<Job>, limits: &Limits) -> Result<Self> {
        let (is_on_one_core, has_pinned_addresses) = (job.is_on_one_core, job.has_pinned_addresses);
        let spawn = |mut command| {
            if has_pinned_addresses {
                placement::pin_addresses(&mut command);
            }
            match is_on_one_core {
                true => placement::spawn_on_one_core(command),
                false => Group::spawn(command),
            }
        };
        let (sandbox, (group, pipes)) = Sandbox::start(&job.process, &spawn)?;
        let asked = Arc::clone(&job);
        thread::spawn(move || write_requests(pipes.stdin, &asked.requests));
        let (sender, frames) = sync_channel(1);
        let reader = FrameReader::passing_on(pipes.stdout, prints::writer(job.prints.as_ref()));
        thread::spawn(move || read_replies(reader, &sender));
        let copy = prints::writer(job.prints.as_ref());
        let tail = Arc::new(Mutex::new(Vec::new()));
        Ok(Self {
            group,
            sandbox,
            job,
            given: 0,
            given_before: 0,
            version: Version::LATEST,
            frames,
            messages: Vec::new().into_iter(),
            stderr: Arc::clone(&tail),
            stderr_reader: thread::spawn(move || keep_tail(pipes.stderr, &tail, copy)),
            panic: None,
            limits: limits.clone(),
            memory_checked_at: Instant::now(),
            is_dismissed: Arc::default(),
        })
    }

    /// Starts over in a sandbox that has a place for what the process writes.
    fn restart(&mut self) -> Result<()> {
        self.group.kill();
        let mut next = Self::spawn(Arc::clone(&self.job), &self.limits)?;
        std::mem::swap(&mut next.sandbox.written, &mut self.sandbox.written);
        next.given_before = self.given.max(self.given_before);
        next.is_dismissed = Arc::clone(&self.is_dismissed);
        *self = next;
        Ok(())
    }

    fn handshake(&mut self) -> Result<Hello> {
        let message = self.message(Awaited::Handshake, &mut Duration::default())?;
        let message = message.map_err(|failure| {
            self.unable(&format!("the adapter did not answer: {}", failure.message))
        })?;
        let upgrade = "the driftless library is newer than this program; install the CLI from where the library came";
        let (version, hello) = Hello::from_message(&message).map_err(|error| match error {
            BadHello::Newer => self.unable(upgrade),
            BadHello::Malformed => self.unable("the adapter's first message is no handshake"),
        })?;
        self.version = version;
        match hello.encoding.cmp(&ENCODING) {
            Ordering::Equal => Ok(hello),
            Ordering::Greater => Err(self.unable(upgrade)),
            Ordering::Less => Err(self.unable("its driftless library has an unknown encoding")),
        }
    }

    /// Its process id, which ties the lines of the debug log together.
    pub(super) fn id(&self) -> u32 {
        self.group.id()
    }

    pub(super) fn unable(&self, cause: &str) -> Error {
        Error::Unable(format!("{}: {cause}", self.job.platform))
    }

    /// The next reply, or why there will be none.
    pub(super) fn reply(&mut self, awaited: Awaited) -> Result<Result<Reply, Failure>> {
        let mut waited = Duration::ZERO;
        loop {
            let awaited = if self.given < self.given_before {
                Awaited::Start
            } else {
                awaited
            };
            let message = match self.message(awaited, &mut waited)? {
                Ok(message) => message,
                Err(failure) => return Ok(Err(failure)),
            };
            let mut reply = match self.version.decode(&message) {
                Ok(Reply::Panic(message, file, line)) => {
                    let file = files::relative(file.as_ref(), &self.job.root).replace('\\', "/");
                    let site = Site {
                        file,
                        line,
                        function: None,
                    };
                    // Keep the first panic: later ones are usually its consequences.
                    self.panic.get_or_insert((message, site));
                    continue;
                }
                Ok(reply) => reply,
                Err(_) if Reply::is_state(&message) => Reply::State(None),
                Err(error) => return Err(self.unable(&error.to_string())),
            };
            (self.panic, waited) = (None, Duration::ZERO);
            // Digests are batched by the clock, so a second process may batch them otherwise.
            let known = self.given_before.saturating_sub(self.given);
            self.given += match &mut reply {
                Reply::Digests(first, digests) => {
                    let repeated = digests.drain(..digests.len().min(known as usize)).len();
                    *first = first.saturating_add(repeated as u64);
                    (repeated + digests.len()).max(1) as u64
                }
                _ => 1,
            };
            if self.given > self.given_before {
                return Ok(Ok(reply));
            }
        }
    }

    /// `waited` runs on from one call to the next, so that a panic that is caught is no progress.
    fn message(
        &mut self,
        awaited: Awaited,
        waited: &mut Duration,
    ) -> Result<Result<Vec<u8>, Failure>> {
        let mut limit = awaited.limit(self.limits.timeout);
        if self.job.is_in_runtime && matches!(awaited, Awaited::Handshake) {
            limit = limit.max(Awaited::Start.limit(self.limits.timeout));
        }
        let mut ended_at = None;
        loop {
            if let Some(message) = self.messages.next() {
                return Ok(Ok(message));
            }
            let began = Instant::now();
            if let Some(failure) = self.check_memory(began) {
                return Ok(Err(failure));
            }
            let received = self.frames.recv_timeout(POLL);
            // Capped, so that time spent suspended does not count.
            *waited += began.elapsed().min(2 * POLL);
            process::check_interrupt()?;
            if self
                .sandbox
                .is_outgrown()
                .map_err(|it| self.unable(&it.to_string()))?
            {
                self.restart()?;
                *waited = Duration::ZERO;
                if matches!(awaited, Awaited::Handshake) {
                    return self.message(awaited, waited);
                }
                self.handshake()?;
                return self.message(Awaited::Start, waited);
            }
            match received {
                Ok(Ok(messages)) if *waited <= limit => self.messages = messages.into_iter(),
                Ok(Err(error)) if error.kind() != ErrorKind::UnexpectedEof => {
                    return Err(
                        self.unable(&format!("the adapter's output is unreadable: {error}"))
                    );
                }
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => return self.crash().map(Err),
                _ if *waited > limit || self.is_dismissed.load(Relaxed) => {
                    return Ok(Err(self.failure(Cause::Timeout, awaited.overdue(limit))));
                }
                // It has ended, but a child of its own may hold the pipe open.
                _ if self.group.status().is_some() => {
                    self.group.kill();
                    if ended_at.get_or_insert(began).elapsed() > GRACE {
                        return self.crash().map(Err);
                    }
                }
                _ => {}
            }
        }
    }

    fn check_memory(&mut self, now: Instant) -> Option<Failure> {
        if now - self.memory_checked_at < POLL {
            return None;
        }
        self.memory_checked_at = now;
        let limit = self.limits.memory_mib;
        (self.group.resident_mib()? > limit).then(|| {
            self.failure(
                Cause::Crash,
                format!("it took more than {limit} MiB of memory"),
            )
        })
    }

    /// Describes a process that ended in the middle of a run.
    fn crash(&mut self) -> Result<Failure> {
        let wait = |done: &dyn Fn() -> bool| {
            let began = Instant::now();
            while !done() && began.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(1));
            }
        };
        wait(&|| self.group.status().is_some());
        let status = self.group.status();
        self.group.kill();
        wait(&|| self.stderr_reader.is_finished());
        process::check_interrupt()?;
        if let Some((message, site)) = self.panic.take() {
            let failure = self.failure(Cause::Crash, format!("it panicked: {message}"));
            return Ok(Failure {
                site: Some(site),
                ..failure
            });
        }
        let what = status.map_or("it closed its output".into(), |status| {
            format!("it ended early ({status})")
        });
        let stderr = self.stderr.lock().expect("never held over a panic");
        let message = match String::from_utf8_lossy(&stderr).trim() {
            "" => what,
            printed => format!("{what} after printing:\n{printed}"),
        };
        Ok(self.failure(Cause::Crash, message))
    }

    /// Ends the process. The tick is not exact, since digests may have died in its buffer.
    fn failure(&self, cause: Cause, message: String) -> Failure {
        self.group.kill();
        Failure {
            exact: false,
            ..Failure::new(cause, message)
        }
    }
}

/// An error here means that the process has died, which reading finds out.
pub(super) fn write_requests(stdin: impl Write, requests: &[Vec<u8>]) -> io::Result<()> {
    let mut writer = FrameWriter::new(stdin);
    requests
        .iter()
        .try_for_each(|request| writer.send(request))?;
    writer.flush()
}

/// Passes on the messages that have arrived together, since waking a thread is slow.
fn read_replies(mut reader: FrameReader<ChildStdout>, sender: &SyncSender<Messages>) {
    const BATCH_BYTES: usize = 32 << 10;
    let (mut messages, mut bytes) = (Vec::new(), 0);
    let error = loop {
        match reader.receive() {
            Ok(message) => {
                bytes += message.len() + 4;
                messages.push(message);
            }
            Err(error) => break error,
        }
        if reader.is_drained() || bytes >= BATCH_BYTES {
            bytes = 0;
            if sender.send(Ok(std::mem::take(&mut messages))).is_err() {
                return;
            }
        }
    };
    sender
        .send(Ok(messages))
        .and_then(|()| sender.send(Err(error)))
        .ok();
}

fn keep_tail(mut stderr: impl Read, tail: &Mutex<Vec<u8>>, mut copy: impl Write) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        copy.write_all(&buffer[..count]).ok();
        let mut tail = tail.lock().expect("never held over a panic");
        tail.extend_from_slice(&buffer[..count]);
        let excess = tail.len().saturating_sub(KEPT_STDERR_BYTES);
        tail.drain(..excess);
    }
}

//! Sending replies. Digests go in batches, often enough to count as progress.

use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use super::host;
use crate::guest::protocol::{
    encode, FrameWriter, Hello, Reply, MAX_MESSAGE_BYTES, MAX_SILENT_TICKS,
};
use crate::state::State;

type Pipe = FrameWriter<Box<dyn Write + Send>>;

static PIPE: LazyLock<Mutex<Pipe>> = LazyLock::new(|| {
    let pipe = host::replies().unwrap_or_else(|_| give_up());
    Mutex::new(FrameWriter::new(Box::new(pipe)))
});

/// Replies cannot reach the CLI, so playing on is useless.
fn give_up() -> ! {
    std::process::exit(1)
}

fn write(action: impl FnOnce(&mut Pipe) -> io::Result<()>) {
    let mut pipe = PIPE.lock().unwrap_or_else(PoisonError::into_inner);
    action(&mut pipe).unwrap_or_else(|_| give_up());
}

pub(super) fn greet(hello: &Hello) {
    write(|pipe| pipe.send(&hello.to_message()));
    flush();
}

/// Sends a reply of the current run.
pub fn send(reply: &Reply) {
    let message = encode(reply);
    write(|pipe| pipe.send(&message));
}

pub(super) fn flush() {
    write(|pipe| pipe.flush());
}

pub(super) fn send_state(state: Option<State>) {
    let message = encode(&Reply::State(state));
    if message.len() > MAX_MESSAGE_BYTES {
        return send_state(None);
    }
    write(|pipe| pipe.send(&message));
}

/// The digests that wait to be sent.
pub(super) struct Digests {
    /// The tick after the last of `waiting`.
    next: u64,
    waiting: Vec<u64>,
    message: Vec<u8>,
    /// How many to gather. It stays at 1 while ticks are slow, and doubles while they are quick.
    batch: usize,
    max_batch: usize,
    sent_at: Duration,
    /// None at first, so that the first digest leaves at once: it tells the CLI that `start` is over.
    flushed_at: Option<Duration>,
}

impl Digests {
    pub(super) fn new(flush_every_tick: bool) -> Self {
        let max_batch = if flush_every_tick {
            1
        } else {
            MAX_SILENT_TICKS as usize
        };
        Self {
            next: 0,
            waiting: Vec::with_capacity(max_batch),
            message: Vec::with_capacity(max_batch * 8 + 16),
            batch: 1,
            max_batch,
            sent_at: host::now(),
            flushed_at: None,
        }
    }

    pub(super) fn push(&mut self, tick: u64, digest: u64) {
        if tick != self.next {
            self.send();
        }
        self.next = tick + 1;
        self.waiting.push(digest);
        if self.waiting.len() >= self.batch {
            self.pace();
        }
    }

    #[cold]
    pub(super) fn send(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let first = self.next - self.waiting.len() as u64;
        Reply::digests(first, &self.waiting, &mut self.message);
        write(|pipe| pipe.send(&self.message));
        self.waiting.clear();
    }

    /// Sends what waits, and pushes it through the pipe if that has not happened for a while.
    #[cold]
    pub(super) fn pace(&mut self) {
        const SLOW: Duration = Duration::from_millis(10);
        self.send();
        let now = host::now();
        self.batch = match now - self.sent_at < SLOW {
            true => (self.batch * 2).min(self.max_batch),
            false => 1,
        };
        self.sent_at = now;
        if self.max_batch == 1 || self.flushed_at.map_or(true, |at| now - at >= SLOW) {
            flush();
            self.flushed_at = Some(now);
        }
    }
}

//! Passing on what an engine prints, a line at a time.

use std::io::{self, Write};
use std::sync::mpsc::SyncSender;

/// Takes whole lines, or pieces of a very long one.
pub type Prints = SyncSender<Vec<u8>>;

const MAX_LINE_BYTES: usize = 64 << 10;

/// Not std's `LineWriter`, which may pass on one line in two pieces.
struct Lines {
    prints: Prints,
    waiting: Vec<u8>,
}

impl Lines {
    fn send(&mut self, count: usize) {
        if count > 0 {
            // The receiver may be gone, which must not stop the run.
            self.prints.send(self.waiting.drain(..count).collect()).ok();
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.send(self.waiting.len());
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.waiting.extend(bytes);
        let unended = bytes.iter().rev().position(|byte| *byte == b'\n');
        let unended = unended.or((self.waiting.len() > MAX_LINE_BYTES).then_some(0));
        self.send(unended.map_or(0, |unended| self.waiting.len() - unended));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where one of a process's streams is copied to.
pub(super) fn writer(prints: Option<&Prints>) -> Box<dyn Write + Send> {
    match prints {
        Some(prints) => Box::new(Lines {
            prints: prints.clone(),
            waiting: Vec::new(),
        }),
        None => Box::new(io::sink()),
    }
}

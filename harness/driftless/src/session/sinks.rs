//! Giving a recorder somewhere to stream to, afresh or at the end of an earlier session.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use super::file::{self, Ticks, MAX_HEADER_BYTES};
use super::stream::{Sink, Stream};
use super::{Recorder, Session, SessionLimits};
use crate::{Error, Result};

/// `ENOSPC`, and Windows' `ERROR_DISK_FULL`.
const DISK_FULL: i32 = if cfg!(windows) { 112 } else { 28 };

impl Recorder {
    /// Streams to a new file, which replaces any that is there.
    ///
    /// # Errors
    /// If the file cannot be made for another reason than a full disk, it streams already, or the
    /// setup takes more than 1 MiB.
    pub fn stream_to(self, path: impl AsRef<Path>) -> Result<Self> {
        self.require_streamable()?;
        match File::create(&path) {
            Ok(file) => self.stream_into(file),
            Err(error) if error.raw_os_error() == Some(DISK_FULL) => {
                self.begin(Sink::failed(&error))
            }
            Err(error) => Err(file_error(path.as_ref(), error)),
        }
    }

    /// Streams to any writer, a block of about two seconds at a time.
    ///
    /// # Errors
    /// If it streams already, or the setup takes more than 1 MiB.
    pub fn stream_into(self, writer: impl Write + Send + 'static) -> Result<Self> {
        self.begin(Sink::Writer(Mutex::new(Box::new(writer))))
    }

    /// Streams to memory, as compactly as to a file, for [`to_session`](Self::to_session).
    ///
    /// # Errors
    /// If it streams already, or the setup takes more than 1 MiB.
    pub fn in_memory(self) -> Result<Self> {
        self.begin(Sink::Memory(Vec::new()))
    }

    /// Streams on to the end of a session's file, after the game was quit or crashed. The game
    /// continues from `tick`, and any later ticks are taken back.
    ///
    /// # Errors
    /// If the file is damaged, is of another game, or ends before `tick`. It is then unchanged.
    pub fn resume(mut self, path: impl AsRef<Path>, tick: u64) -> Result<Self> {
        let path = path.as_ref();
        let earlier = std::fs::read(path).map_err(|error| file_error(path, error))?;
        let (kept, rest) = self
            .continuation(&earlier, tick)
            .map_err(|error| file_error(path, error))?;
        let file = File::options().write(true).open(path).and_then(|mut file| {
            file.set_len(kept as u64)?;
            io::Seek::seek(&mut file, io::SeekFrom::End(0)).map(|_| file)
        });
        let sink = Sink::Writer(Mutex::new(Box::new(
            file.map_err(|error| file_error(path, error))?,
        )));
        self.stream = Some(Stream::new(sink, rest, tick));
        Ok(self)
    }

    /// As [`resume`](Self::resume), for a session that streams to memory.
    ///
    /// # Errors
    /// As there.
    pub fn resume_in_memory(mut self, session: &[u8], tick: u64) -> Result<Self> {
        let (kept, rest) = self.continuation(session, tick)?;
        self.stream = Some(Stream::new(
            Sink::Memory(session[..kept].to_vec()),
            rest,
            tick,
        ));
        Ok(self)
    }

    /// How much of a session stays, and what must follow that, for it to end at `tick`.
    fn continuation(&mut self, earlier: &[u8], tick: u64) -> Result<(usize, Vec<u8>)> {
        self.require_no_stream()?;
        let session = Session::open(
            earlier,
            SessionLimits {
                ticks: u64::MAX,
                bytes: usize::MAX,
            },
        )?;
        if session.header != self.header || !self.pending.is_empty() {
            return Err(Error::msg(
                "it has another simulation, rules, seed or setup than this new recorder",
            ));
        } else if session.ticks() < tick {
            return Err(Error::msg(format!(
                "it ends at tick {}, before {tick}; start a new session from the save",
                session.ticks()
            )));
        }
        (self.ticks, self.settled) = (tick, tick);
        let mut rest = Vec::new();
        let Some((offset, block)) = session.blocks.iter().find(|(_, block)| block.last > tick)
        else {
            return Ok((session.intact, rest));
        };
        Ticks {
            last: tick,
            ..*block
        }
        .put(&mut rest);
        Ok((*offset, rest))
    }

    fn require_streamable(&self) -> Result<()> {
        if file::encode(&self.header).len() > MAX_HEADER_BYTES {
            return Err(Error::msg(format!(
                "cannot record a setup of more than {MAX_HEADER_BYTES} bytes; \
                 name an asset in it, or start from a save"
            )));
        }
        self.require_no_stream()
    }

    fn begin(mut self, sink: Sink) -> Result<Self> {
        self.require_streamable()?;
        let mut start = Vec::new();
        file::put_start(&mut start, &self.header, self.save.as_deref());
        self.stream = Some(Stream::new(sink, start, 0));
        Ok(self)
    }

    pub(super) fn require_no_stream(&self) -> Result<()> {
        self.stream
            .as_ref()
            .map_or(Ok(()), |_| Err(Error::msg("the recorder streams already")))
    }
}

fn file_error(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::msg(format!("{}: {error}", path.display()))
}

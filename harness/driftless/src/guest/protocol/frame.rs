//! Carrying messages through a pipe that the engine may print to as well.
//!
//! A frame is a mark, a checksum, a sequence number, a length and a piece of the stream of
//! messages. It fits the size that a pipe writes in one piece, so no print can land inside it.
//! Whatever is no frame is skipped, and a frame that is lost or comes twice is an error.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use xxhash_rust::xxh3::xxh3_64;

pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// Starts each frame. Its first byte occurs in no UTF-8 text and nowhere else in the mark, so the
/// search for it never has to back up.
const MARK: [u8; 6] = *b"\xfedrift";
const CHECKED_FROM: usize = MARK.len() + 4;
const HEADER_BYTES: usize = CHECKED_FROM + 4 + 2;
/// The most that a pipe takes in one piece. POSIX promises only 512 bytes, and macOS gives no more.
const FRAME_BYTES: usize = match cfg!(all(unix, not(target_os = "linux"))) {
    true => 512,
    false => 4096,
};
/// Frames are written in bursts that fit a pipe, since waking the reader costs more than a frame.
const BURST_BYTES: usize = 48 << 10;

fn checksum(checked: &[u8]) -> [u8; 4] {
    (xxh3_64(checked) as u32).to_le_bytes()
}

pub struct FrameWriter<W> {
    pipe: W,
    /// Whole frames that wait to be written, and then the one that is being filled.
    frames: Vec<u8>,
    sequence: u32,
}

impl<W: Write> FrameWriter<W> {
    pub fn new(pipe: W) -> Self {
        Self {
            pipe,
            frames: Vec::with_capacity(BURST_BYTES),
            sequence: 0,
        }
    }

    /// The message may wait for later ones, or for [`Self::flush`].
    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        for mut bytes in [&(message.len() as u32).to_le_bytes(), message] {
            while !bytes.is_empty() {
                if self.frames.len() % FRAME_BYTES == 0 {
                    self.frames.extend(MARK);
                    self.frames.extend([0; HEADER_BYTES - MARK.len()]);
                }
                let room = FRAME_BYTES - self.frames.len() % FRAME_BYTES;
                let (now, later) = bytes.split_at(bytes.len().min(room));
                self.frames.extend_from_slice(now);
                bytes = later;
                if self.frames.len() == BURST_BYTES {
                    self.flush()?;
                }
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        for frame in self.frames.chunks_mut(FRAME_BYTES) {
            let length = (frame.len() - HEADER_BYTES) as u16;
            let (head, checked) = frame.split_at_mut(CHECKED_FROM);
            checked[..4].copy_from_slice(&self.sequence.to_le_bytes());
            checked[4..6].copy_from_slice(&length.to_le_bytes());
            head[MARK.len()..].copy_from_slice(&checksum(checked));
            self.sequence = self.sequence.wrapping_add(1);
        }
        for frame in self.frames.chunks(FRAME_BYTES) {
            self.pipe.write_all(frame)?;
        }
        self.frames.clear();
        self.pipe.flush()
    }
}

pub struct FrameReader<R> {
    pipe: BufReader<R>,
    /// The latest frame, from its sequence number on.
    checked: Vec<u8>,
    at: usize,
    sequence: u32,
    /// Gets what lies between frames.
    skipped: Box<dyn Write + Send>,
}

impl<R: Read> FrameReader<R> {
    pub fn new(pipe: R) -> Self {
        Self::passing_on(pipe, Box::new(io::sink()))
    }

    /// Copies all that is no frame to `skipped`.
    pub fn passing_on(pipe: R, skipped: Box<dyn Write + Send>) -> Self {
        Self {
            skipped,
            pipe: BufReader::with_capacity(BURST_BYTES, pipe),
            checked: Vec::new(),
            at: 0,
            sequence: 0,
        }
    }

    /// The next whole message. A pipe that closes, at any point, gives `UnexpectedEof`.
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_MESSAGE_BYTES {
            return Err(damaged("a message is larger than the limit of 256 MiB"));
        }
        let mut message = Vec::with_capacity(length.min(FRAME_BYTES));
        self.take(length as u64).read_to_end(&mut message)?;
        Ok(message)
    }

    /// Whether no further message has begun to arrive.
    pub fn is_drained(&self) -> bool {
        self.at == self.checked.len() && !self.pipe.buffer().starts_with(&MARK)
    }

    fn skip_to_mark(&mut self) -> io::Result<()> {
        let mut matched = 0;
        while matched < MARK.len() {
            let bytes = self.pipe.fill_buf()?;
            if bytes.is_empty() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let held = matched;
            let end = bytes.iter().position(|&byte| {
                matched = match byte == MARK[matched] {
                    true => matched + 1,
                    false => usize::from(byte == MARK[0]),
                };
                matched == MARK.len()
            });
            let used = end.map_or(bytes.len(), |index| index + 1);
            // What may yet turn out to be a mark is held back.
            let passed = held + used - matched;
            self.skipped.write_all(&MARK[..passed.min(held)])?;
            self.skipped
                .write_all(&bytes[..passed.saturating_sub(held)])?;
            self.pipe.consume(used);
        }
        Ok(())
    }

    fn next_frame(&mut self) -> io::Result<()> {
        self.skip_to_mark()?;
        let mut header = [0; HEADER_BYTES - MARK.len()];
        self.pipe.read_exact(&mut header)?;
        let (sum, counts) = header.split_at(4);
        let length = usize::from(u16::from_le_bytes([counts[4], counts[5]]));
        self.checked.resize(counts.len() + length, 0);
        self.checked[..counts.len()].copy_from_slice(counts);
        self.pipe.read_exact(&mut self.checked[counts.len()..])?;
        if length == 0 || checksum(&self.checked) != sum {
            return Err(damaged("a frame is damaged"));
        }
        if counts[..4] != self.sequence.to_le_bytes() {
            return Err(damaged("a frame was lost or came twice"));
        }
        self.sequence = self.sequence.wrapping_add(1);
        self.at = counts.len();
        Ok(())
    }
}

impl<R: Read> Read for FrameReader<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.at == self.checked.len() && !into.is_empty() {
            self.next_frame()?;
        }
        let count = (&self.checked[self.at..]).read(into)?;
        self.at += count;
        Ok(count)
    }
}

fn damaged(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(messages: &[&[u8]]) -> Vec<Vec<u8>> {
        let mut writer = FrameWriter::new(Vec::new());
        let frame = |message: &&[u8]| {
            writer.send(message).unwrap();
            writer.flush().unwrap();
            std::mem::take(&mut writer.pipe)
        };
        messages.iter().map(frame).collect()
    }

    #[test]
    fn messages_survive_prints_around_their_frames() {
        let large = vec![0xfe; 3 * FRAME_BYTES];
        let frames = frames(&[b"first", &large]);
        let pipe = [
            b"banner\n\xfedri",
            &frames[0][..],
            b"\xfe",
            &frames[1],
            b"bye",
        ]
        .concat();
        let mut reader = FrameReader::new(&pipe[..]);
        assert_eq!(reader.receive().unwrap(), b"first");
        assert_eq!(reader.receive().unwrap(), large);
        assert_eq!(
            reader.receive().unwrap_err().kind(),
            ErrorKind::UnexpectedEof
        );
    }

    #[test]
    fn a_frame_that_is_lost_repeated_changed_or_cut_gives_no_message() {
        let frames = frames(&[b"a", b"b", b"c"]);
        let mut changed = frames[1].clone();
        *changed.last_mut().unwrap() ^= 1;
        let cut = &frames[1][..frames[1].len() - 1];
        for second in [&frames[2], &frames[0], &changed, cut] {
            let pipe = [&frames[0], second].concat();
            let mut reader = FrameReader::new(&pipe[..]);
            assert_eq!(reader.receive().unwrap(), b"a");
            assert!(reader.receive().is_err());
        }
    }
}

//! Which paths and variables the engine reads or looks for. Each call goes on as it is.
//!
//! A program may call these from a signal handler or an allocator, or after a `fork`. So a path is
//! noted with no lock and no allocation.

use std::ffi::{c_char, c_int, c_uint, c_void, CStr};
use std::io::Write;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicU8, AtomicUsize};
use std::sync::Mutex;

use crate::entropy::device;
use crate::interface::{Ambient, Report, Span};
use crate::run::{for_engine, lock, note};

pub(crate) const HERE: c_int = -100;
const WRITE_ONLY: c_int = 0o1;
const ONLY_NEW: c_int = 0o200;
const TRUNCATE: c_int = 0o1000;
/// What lies here is no file.
const SYSTEM: [&[u8]; 3] = [b"dev", b"proc", b"sys"];
const MAX_PATH_BYTES: usize = 4096;
/// Paths past so many, or past so much text, are not reported.
const MAX_PATHS: usize = 16_384;
const MAX_TEXT: usize = 4 << 20;

static READ: Paths = Paths::new();
static VARIABLES: Paths = Paths::new();
static WATCHED: Paths = Paths::new();

/// A set of paths in a fixed amount of memory: a hash table that is at most half full.
struct Paths {
    hashes: [AtomicU64; 2 * MAX_PATHS],
    /// For each hash, where its path starts and ends in `text`. Zero until that is written.
    places: [AtomicU64; 2 * MAX_PATHS],
    text: [AtomicU8; MAX_TEXT],
    count: AtomicUsize,
    bytes: AtomicUsize,
    is_used: AtomicBool,
}

impl Paths {
    const fn new() -> Self {
        // SAFETY: it holds only atomic integers and flags, for which zero is a value.
        unsafe { std::mem::zeroed() }
    }

    /// The path's hash, and the slots where it may be.
    fn slots(path: &[u8]) -> (u64, impl Iterator<Item = usize>) {
        let hash = crate::scramble(0, path.iter().map(|&byte| byte.into())).max(1);
        let slot = move |step| (hash as usize).wrapping_add(step) % (2 * MAX_PATHS);
        (hash, (0..2 * MAX_PATHS).map(slot))
    }

    fn contains(&self, path: &[u8]) -> bool {
        let (hash, slots) = Self::slots(path);
        let hashes = slots.map(|slot| self.hashes[slot].load(Relaxed));
        hashes.take_while(|&it| it != 0).any(|it| it == hash)
    }

    fn insert(&self, path: &[u8]) -> Option<()> {
        (self.count.load(Relaxed) < MAX_PATHS).then_some(())?;
        self.is_used.store(true, Relaxed);
        let (hash, mut slots) = Self::slots(path);
        let slot = loop {
            let slot = slots.next()?;
            match self.hashes[slot].compare_exchange(0, hash, Relaxed, Relaxed) {
                Ok(_) => break slot,
                Err(other) => (other != hash).then_some(())?,
            }
        };
        self.count.fetch_add(1, Relaxed);
        let start = self.bytes.fetch_add(path.len(), Relaxed);
        let end = start + path.len();
        let room = self.text.get(start..end)?.iter().zip(path);
        room.for_each(|(to, &byte)| to.store(byte, Relaxed));
        self.places[slot].store((start as u64) << 32 | end as u64, Release);
        Some(())
    }

    /// Empties it, and returns the paths with a zero after each.
    fn take(&self) -> Vec<u8> {
        let mut all = Vec::new();
        if self.is_used.swap(false, Relaxed) {
            for (hash, place) in self.hashes.iter().zip(&self.places) {
                if hash.load(Relaxed) == 0 {
                    continue;
                }
                if let place @ 1.. = place.swap(0, Acquire) {
                    let path = &self.text[(place >> 32) as usize..place as u32 as usize];
                    all.extend(path.iter().map(|byte| byte.load(Relaxed)).chain([0]));
                }
                hash.store(0, Relaxed);
            }
            self.count.store(0, Relaxed);
            self.bytes.store(0, Relaxed);
        }
        all
    }
}

/// A zero follows each of the watched paths.
pub(crate) fn begin_run(watched: &[u8]) {
    WATCHED.take();
    for path in watched.split(|&byte| byte == 0).filter(|it| !it.is_empty()) {
        // A listing of its folder shows a file too.
        let folder = path.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        WATCHED.insert(path);
        WATCHED.insert(&path[..folder]);
    }
}

pub(crate) fn end_run(report: &mut Report) {
    static REPORTED: Mutex<[Vec<u8>; 2]> = Mutex::new([Vec::new(), Vec::new()]);
    let mut reported = lock(&REPORTED);
    *reported = [READ.take(), VARIABLES.take()];
    [report.read, report.variables] = reported.each_ref().map(|it| Span::of(it));
}

/// Notes a read of `path`, which is null or a C string, from the open folder.
pub(crate) unsafe fn read(folder: c_int, path: Text) {
    for_engine(|| {
        // SAFETY: the caller's promise.
        let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
        let mut room = [0; MAX_PATH_BYTES];
        let path = absolute(folder, path.to_bytes(), &mut room)?;
        let top = path.split(|&byte| byte == b'/').nth(1)?;
        (!SYSTEM.contains(&top)).then_some(())?;
        // A private copy has each real path below a folder of its own.
        let mut starts = (0..path.len()).filter(|&at| path[at] == b'/');
        if starts.any(|at| WATCHED.contains(&path[at..])) {
            note(Ambient::File, true);
        }
        READ.insert(path)
    });
}

/// With no `.` or `..` in it. None for an empty path, which names the open file itself.
fn absolute<'a>(folder: c_int, path: &[u8], room: &'a mut [u8]) -> Option<&'a [u8]> {
    extern "C" {
        fn getcwd(into: *mut u8, room: usize) -> *mut u8;
    }
    let mut end = match (path.first()?, folder) {
        (b'/', _) => 0,
        (_, HERE) => {
            // SAFETY: it writes only inside `room`.
            (!unsafe { getcwd(room.as_mut_ptr(), room.len()) }.is_null()).then_some(())?;
            room.iter().position(|&byte| byte == 0)?
        }
        _ => {
            let mut link = [0_u8; 32];
            write!(&mut link[..], "/proc/self/fd/{folder}").ok()?;
            // SAFETY: `link` ends in a zero, and it writes only inside `room`.
            let end =
                unsafe { readlink(link.as_ptr().cast(), room.as_mut_ptr().cast(), room.len()) };
            usize::try_from(end).ok()?
        }
    };
    if room[..end] == *b"/" {
        end = 0;
    }
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => end = room[..end].iter().rposition(|&it| it == b'/').unwrap_or(0),
            _ => {
                let (slash, name) = room.get_mut(end..=end + part.len())?.split_first_mut()?;
                *slash = b'/';
                name.copy_from_slice(part);
                end += 1 + part.len();
            }
        }
    }
    Some(&room[..end])
}

type Text = *const c_char;
type Out = *mut c_void;

/// Whether the caller can see what the file held.
fn shows_contents(flags: c_int) -> bool {
    flags & (WRITE_ONLY | ONLY_NEW | TRUNCATE) == 0
}

unsafe fn mode_shows_contents(mode: Text) -> bool {
    // SAFETY: the caller passes a C string.
    let mode = unsafe { CStr::from_ptr(mode) }.to_bytes();
    mode.starts_with(b"r") || mode.starts_with(b"a") && mode.contains(&b'+')
}

/// Defines functions that read `path` from `folder`, or only do so `if` they are asked to.
macro_rules! readers {
    ($(
        $name:ident($($argument:ident: $kind:ty),*) -> $out:ty: $folder:expr, $path:ident $(if $reads:expr)?;
    )+) => {$(
        #[no_mangle]
        unsafe extern "C" fn $name($($argument: $kind),*) -> $out {
            // SAFETY: C's signature and the caller's own arguments. These CPUs pass the optional
            // argument of `open` as they pass a fixed one.
            unsafe {
                if true $(&& $reads)? {
                    read($folder, $path);
                }
                $(let $path = if $reads { device($path) } else { $path };)?
                real!($name($($argument),*) as unsafe extern "C" fn($($kind),*) -> $out)
            }
        }
    )+};
}

readers! {
    open(path: Text, flags: c_int, mode: c_uint) -> c_int: HERE, path if shows_contents(flags);
    open64(path: Text, flags: c_int, mode: c_uint) -> c_int: HERE, path if shows_contents(flags);
    __open_2(path: Text, flags: c_int) -> c_int: HERE, path if shows_contents(flags);
    __open64_2(path: Text, flags: c_int) -> c_int: HERE, path if shows_contents(flags);
    openat(at: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int: at, path if shows_contents(flags);
    openat64(at: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int: at, path if shows_contents(flags);
    fopen(path: Text, mode: Text) -> Out: HERE, path if mode_shows_contents(mode);
    fopen64(path: Text, mode: Text) -> Out: HERE, path if mode_shows_contents(mode);
    access(path: Text, mode: c_int) -> c_int: HERE, path;
    faccessat(at: c_int, path: Text, mode: c_int, flags: c_int) -> c_int: at, path;
    stat(path: Text, out: Out) -> c_int: HERE, path;
    stat64(path: Text, out: Out) -> c_int: HERE, path;
    lstat(path: Text, out: Out) -> c_int: HERE, path;
    lstat64(path: Text, out: Out) -> c_int: HERE, path;
    fstatat(at: c_int, path: Text, out: Out, flags: c_int) -> c_int: at, path;
    fstatat64(at: c_int, path: Text, out: Out, flags: c_int) -> c_int: at, path;
    statx(at: c_int, path: Text, flags: c_int, mask: c_uint, out: Out) -> c_int: at, path;
    readlink(path: Text, out: Out, room: usize) -> isize: HERE, path;
    mkdir(path: Text, mode: c_uint) -> c_int: HERE, path;
    mkdirat(at: c_int, path: Text, mode: c_uint) -> c_int: at, path;
}

#[no_mangle]
unsafe extern "C" fn realpath(path: Text, buffer: Out) -> Out {
    // SAFETY: C's signatures, and the caller's own arguments. Before glibc 2.36, looking up
    // `realpath` finds an old one that cannot allocate.
    unsafe {
        read(HERE, path);
        match buffer.is_null() {
            true => real!(canonicalize_file_name(path) as unsafe extern "C" fn(Text) -> Out),
            false => real!(realpath(path, buffer) as unsafe extern "C" fn(Text, Out) -> Out),
        }
    }
}

/// The C library's own lookups, as of the time zone, do not come through here.
macro_rules! variable_readers {
    ($($name:ident)+) => {$(
        #[no_mangle]
        unsafe extern "C" fn $name(name: Text) -> Out {
            for_engine(|| {
                // SAFETY: the caller passes a C string.
                let name = unsafe { CStr::from_ptr(name) }.to_bytes();
                if WATCHED.contains(name) {
                    note(Ambient::File, true);
                }
                VARIABLES.insert(name)
            });
            // SAFETY: C's signature, and the caller's own argument.
            unsafe { real!($name(name) as unsafe extern "C" fn(Text) -> Out) }
        }
    )+};
}

variable_readers!(getenv secure_getenv);

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    fn spelled(folder: c_int, path: &str) -> Option<String> {
        let mut room = [0; 64];
        let path = absolute(folder, path.as_bytes(), &mut room)?;
        Some(String::from_utf8_lossy(path).into_owned())
    }

    #[test]
    fn a_path_is_made_absolute_and_plain() {
        assert_eq!(spelled(HERE, "/a/./b//../c/").unwrap(), "/a/c");
        let root = std::fs::File::open("/").unwrap();
        assert_eq!(spelled(root.as_raw_fd(), "../a").unwrap(), "/a");
        assert_eq!(spelled(root.as_raw_fd(), ""), None);
        assert_eq!(spelled(HERE, &"/long".repeat(13)), None);
    }

    #[test]
    fn each_path_is_reported_once_up_to_the_limit() {
        static PATHS: Paths = Paths::new();
        for number in (0..MAX_PATHS + 9).flat_map(|it| [it, it]) {
            PATHS.insert(format!("/{number}").as_bytes());
        }
        assert!(PATHS.contains(b"/7") && !PATHS.contains(b"/x"));
        assert_eq!(
            PATHS.take().split_inclusive(|it| *it == 0).count(),
            MAX_PATHS
        );
        PATHS.insert(b"/7");
        assert_eq!(PATHS.take(), b"/7\0");
    }
}

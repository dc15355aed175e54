//! The C library's functions that take a path. They note it, and lead writes into the sandbox.

use std::env::{current_dir, set_current_dir};
use std::ffi::{c_char, c_int, c_long, c_uint, c_void, CStr, CString, OsStr};
use std::io::{self, Result};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::sandbox::Sandbox;
use super::{errno, for_engine};
use crate::protocol::{Ambient, Callee, Variations};
use crate::trace;

pub(super) const CURRENT_FOLDER: c_int = -100;
/// `O_WRONLY`, `O_RDWR`, `O_CREAT` and `O_TRUNC`.
const WRITE_FLAGS: c_int = 0o1103;
const READ_AND_WRITE: c_int = 0o2;
const TRUNCATE: c_int = 0o1000;
const EIO: c_int = 5;
/// What lies here is no file.
const SYSTEM: [&str; 3] = ["/dev", "/proc", "/sys"];
/// So many are reported of those read, and so many of those written.
const MAX_PATHS: usize = 16_384;

static FILES: Mutex<Option<Files>> = Mutex::new(None);

struct Files {
    sandbox: Sandbox,
    /// The CLI keeps the writes in.
    only_notes: bool,
    /// The current folder as the run began.
    start: PathBuf,
    replaced: Vec<PathBuf>,
    read: Paths,
    written: Paths,
    /// What earlier runs of this process wrote. An engine may make its folder for logs only once.
    earlier: Paths,
}

/// Sorted. A `BTreeSet` would take longer to compile than all of this module.
#[derive(Default)]
struct Paths(Vec<PathBuf>);

impl Paths {
    fn find(&self, path: &Path) -> std::result::Result<usize, usize> {
        self.0.binary_search_by(|it| it.as_path().cmp(path))
    }

    fn contains(&self, path: &Path) -> bool {
        self.find(path).is_ok()
    }

    fn insert(&mut self, path: &Path) {
        if let (Err(place), true) = (self.find(path), self.0.len() < MAX_PATHS) {
            self.0.insert(place, path.to_owned());
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
    /// A write that may read what was there.
    Update,
    /// A write, unless the path exists.
    Create,
}

fn files() -> MutexGuard<'static, Option<Files>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn begin_run(variations: &Variations) -> Result<()> {
    let mut all = files();
    let mut made = Paths::default();
    if let Some(last) = all.take() {
        if !last.sandbox.is_empty() {
            set_current_dir(last.start)?;
        }
        made = last.earlier;
        last.written.0.iter().for_each(|path| made.insert(path));
    }
    let Some(folder) = &variations.sandbox else {
        return Ok(());
    };
    // A debugger may start the same run again.
    std::fs::remove_dir_all(folder).ok();
    let files = all.insert(Files {
        sandbox: Sandbox::new(folder.into()),
        only_notes: folder.is_empty(),
        start: current_dir()?,
        replaced: variations
            .files
            .iter()
            .map(|it| PathBuf::from(&it.0))
            .collect(),
        read: Paths::default(),
        written: Paths::default(),
        earlier: made,
    });
    for (path, source) in variations.files.iter().filter(|_| !folder.is_empty()) {
        files.enter()?;
        files
            .sandbox
            .replace(path.as_ref(), source.as_deref().map(Path::new))?;
    }
    Ok(())
}

/// What was read, and what was written with where it went.
pub(super) fn used() -> (Vec<String>, Vec<(String, String)>) {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let lists = |files: &Files| {
        let place = |path: &PathBuf| (text(path), text(&files.sandbox.for_reading(path)));
        (
            files.read.0.iter().map(|it| text(it)).collect(),
            files.written.0.iter().map(place).collect(),
        )
    };
    files().as_ref().map(lists).unwrap_or_default()
}

impl Files {
    /// Moves into a mirror, so that relative paths stay right even where they pass these functions by.
    fn enter(&mut self) -> Result<()> {
        match self.sandbox.is_empty() {
            true => set_current_dir(self.sandbox.mirror(&current_dir()?)?),
            false => Ok(()),
        }
    }

    /// The path to use instead, if there is one.
    fn locate(&mut self, folder: c_int, path: &Path, access: Access) -> Result<Option<PathBuf>> {
        let folder = match folder {
            _ if path.is_absolute() => PathBuf::new(),
            CURRENT_FOLDER => current_dir()?,
            open => std::fs::read_link(format!("/proc/self/fd/{open}"))?,
        };
        let real = self.sandbox.real(&folder.join(path));
        if SYSTEM.iter().any(|it| real.starts_with(it)) {
            return Ok(None);
        }
        let is_read = access == Access::Read
            || access == Access::Create && self.sandbox.for_reading(&real).exists();
        if is_read || access == Access::Update {
            self.read.insert(&real);
        }
        if !is_read {
            self.written.insert(&real);
        }

        let shows_it = |it: &PathBuf| *it == real || it.parent() == Some(&real);
        if self.replaced.iter().any(shows_it) {
            trace::record(Callee::Ambient(Ambient::File));
        }
        if self.only_notes {
            return Ok(None);
        }
        if is_read {
            return Ok((!self.sandbox.is_empty()).then(|| self.sandbox.for_reading(&real)));
        }
        self.enter()?;
        let path = self.sandbox.for_writing(&real)?;
        if real
            .parent()
            .is_some_and(|it| self.earlier.contains(it) && !self.written.contains(it))
        {
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        }
        Ok(Some(path))
    }
}

/// Calls `call` with the path that the engine's should lead to. None if that cannot be had.
pub(super) unsafe fn at<T>(
    folder: c_int,
    path: *const c_char,
    access: Access,
    call: impl FnOnce(*const c_char) -> T,
) -> Option<T> {
    // SAFETY: the caller's own promise.
    match unsafe { redirect(folder, path, access) } {
        Some(Some(other)) => Some(call(other.as_ptr())),
        Some(None) => Some(call(path)),
        None => None,
    }
}

/// Not generic, so that it is compiled once for all the functions.
#[inline(never)]
unsafe fn redirect(folder: c_int, path: *const c_char, access: Access) -> Option<Option<CString>> {
    let locate = || {
        // SAFETY: the caller passes null or a C string.
        let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        // An empty path names the open file itself.
        path.components().next()?;
        let other = files().as_mut()?.locate(folder, path, access).transpose()?;
        Some(other.and_then(|it| CString::new(it.as_os_str().as_bytes()).map_err(io::Error::from)))
    };
    let report = |error: io::Error| errno().set(error.raw_os_error().unwrap_or(EIO));
    for_engine(locate).transpose().map_err(report).ok()
}

fn of_flags(flags: c_int) -> Access {
    if flags & WRITE_FLAGS == 0 {
        Access::Read
    } else if flags & (READ_AND_WRITE | TRUNCATE) == READ_AND_WRITE {
        Access::Update
    } else {
        Access::Write
    }
}

/// Defines functions. Each `[folder, path: access]` is a path that they take.
macro_rules! with_paths {
    ($($name:ident($($argument:ident: $kind:ty),*) $([$folder:expr, $path:ident: $access:expr])+;)+) => {$(
        #[no_mangle]
        unsafe extern "C" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: C's signature and the caller's own arguments, but for other C strings. These
            // CPUs pass the optional argument of `open` as they pass a fixed one.
            unsafe {
                let real = real!($name as unsafe extern "C" fn($($kind),*) -> c_int);
                with_paths!(@call real($($argument),*); $([$folder, $path: $access])+)
            }
        }
    )+};
    (@call $call:expr;) => { $call };
    (@call $call:expr; [$folder:expr, $path:ident: $access:expr] $($rest:tt)*) => {
        at($folder, $path, $access, |$path| with_paths!(@call $call; $($rest)*)).unwrap_or(-1)
    };
}

type Text = *const c_char;
type Out = *mut c_void;
const HERE: c_int = CURRENT_FOLDER;

with_paths! {
    open(path: Text, flags: c_int, mode: c_uint) [HERE, path: of_flags(flags)];
    open64(path: Text, flags: c_int, mode: c_uint) [HERE, path: of_flags(flags)];
    openat(folder: c_int, path: Text, flags: c_int, mode: c_uint) [folder, path: of_flags(flags)];
    openat64(folder: c_int, path: Text, flags: c_int, mode: c_uint) [folder, path: of_flags(flags)];
    creat(path: Text, mode: c_uint) [HERE, path: Access::Write];
    access(path: Text, mode: c_int) [HERE, path: Access::Read];
    stat(path: Text, out: Out) [HERE, path: Access::Read];
    stat64(path: Text, out: Out) [HERE, path: Access::Read];
    lstat(path: Text, out: Out) [HERE, path: Access::Read];
    lstat64(path: Text, out: Out) [HERE, path: Access::Read];
    fstatat64(folder: c_int, path: Text, out: Out, flags: c_int) [folder, path: Access::Read];
    statx(folder: c_int, path: Text, flags: c_int, mask: c_uint, out: Out) [folder, path: Access::Read];
    mkdir(path: Text, mode: c_uint) [HERE, path: Access::Create];
    mkdirat(folder: c_int, path: Text, mode: c_uint) [folder, path: Access::Create];
    symlink(target: Text, path: Text) [HERE, path: Access::Create];
    chmod(path: Text, mode: c_uint) [HERE, path: Access::Write];
    truncate(path: Text, length: c_long) [HERE, path: Access::Write];
    rmdir(path: Text) [HERE, path: Access::Write];
    remove(path: Text) [HERE, path: Access::Write];
    unlink(path: Text) [HERE, path: Access::Write];
    unlinkat(folder: c_int, path: Text, flags: c_int) [folder, path: Access::Write];
    rename(from: Text, to: Text) [HERE, from: Access::Write] [HERE, to: Access::Write];
    renameat(old: c_int, from: Text, new: c_int, to: Text) [old, from: Access::Write] [new, to: Access::Write];
    linkat(old: c_int, from: Text, new: c_int, to: Text, flags: c_int) [old, from: Access::Write] [new, to: Access::Create];
}

#[no_mangle]
unsafe extern "C" fn fopen64(path: Text, mode: Text) -> Out {
    // SAFETY: C's signature, and the caller passes C strings.
    unsafe {
        let writes = CStr::from_ptr(mode)
            .to_bytes()
            .iter()
            .any(|it| b"wa+".contains(it));
        let real = real!(fopen64 as unsafe extern "C" fn(Text, Text) -> Out);
        at(
            HERE,
            path,
            if writes { Access::Write } else { Access::Read },
            |path| real(path, mode),
        )
        .unwrap_or(null_mut())
    }
}

#[no_mangle]
unsafe extern "C" fn fopen(path: Text, mode: Text) -> Out {
    // SAFETY: they differ only in how large a file they open.
    unsafe { fopen64(path, mode) }
}

#[no_mangle]
unsafe extern "C" fn realpath(path: Text, buffer: Out) -> Out {
    // SAFETY: C's signatures, and the caller's own arguments. Before glibc 2.36, looking up
    // `realpath` finds an old one that cannot allocate.
    unsafe {
        let resolve = |path| match buffer.is_null() {
            true => real!(canonicalize_file_name as unsafe extern "C" fn(Text) -> Out)(path),
            false => real!(realpath as unsafe extern "C" fn(Text, Out) -> Out)(path, buffer),
        };
        at(HERE, path, Access::Read, resolve).unwrap_or(null_mut())
    }
}

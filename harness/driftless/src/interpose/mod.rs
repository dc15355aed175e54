//! Standing between the engine and the C library, to see what it uses of its machine and to vary
//! that. Only the CLI's builds for Linux with glibc have this, and on CPUs other than x86-64 and
//! arm64 only the part for files.
//!
//! A function that the binary defines hides the C library's of that name, from std and from every
//! other library. Unless a run asks for more, each one only passes the call on.

// Interposing means defining and calling C symbols. Each takes what the real one does.
#![allow(unsafe_code, clippy::missing_safety_doc)]

/// The C library's own function, given its type.
macro_rules! real {
    ($name:ident as $kind:ty) => {{
        static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let address = super::look_up(&ADDRESS, concat!(stringify!($name), "\0"));
        std::mem::transmute::<usize, $kind>(address)
    }};
}

#[cfg(varies)]
mod clock;
mod files;
mod listing;
mod sandbox;
#[cfg(varies)]
mod threads;

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::protocol::{Ambient, Callee, Uses, Variations};
use crate::trace;

const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const ENOSYS: c_int = 38;

/// Before the first run, the caller may be an allocator that is setting itself up.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// How many more uses to vary.
static LEFT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlvsym(library: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
}

pub(crate) fn begin_run(variations: &Variations) -> std::io::Result<()> {
    unseen(|| {
        LEFT.store(variations.limit.unwrap_or(u64::MAX), Relaxed);
        listing::begin_run(variations.listing);
        #[cfg(varies)]
        {
            clock::begin_run(variations.clock);
            threads::begin_run(variations.schedule);
        }
        HAS_BEGUN.store(true, Relaxed);
        files::begin_run(variations)
    })
}

#[inline]
pub(crate) fn begin_tick(_tick: u64) {
    #[cfg(varies)]
    {
        clock::begin_tick();
        threads::begin_tick(_tick);
    }
}

/// What has been used since this was last asked.
pub(crate) fn uses() -> Uses {
    let (read, written) = unseen(files::used);
    Uses {
        #[cfg(varies)]
        clock: clock::WAS_READ.swap(false, Relaxed),
        #[cfg(varies)]
        date: clock::WAS_DATE_READ.swap(false, Relaxed),
        listing: listing::WAS_USED.swap(false, Relaxed),
        #[cfg(varies)]
        threads: threads::WAS_STARTED.swap(false, Relaxed),
        read,
        written,
        ..Uses::default()
    }
}

/// Runs code of our own, whose calls go straight to the C library and leave `errno` as it was.
pub(crate) fn unseen<T>(work: impl FnOnce() -> T) -> T {
    let (was_ours, errno) = (IS_OURS.replace(true), errno().get());
    let outcome = work();
    IS_OURS.set(was_ours);
    self::errno().set(errno);
    outcome
}

/// Runs `work` if it is the engine that has called.
fn for_engine<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    (HAS_BEGUN.load(Relaxed) && !IS_OURS.get()).then(|| unseen(work))?
}

/// Whether this use is one of those to vary.
fn is_due(source: Ambient) -> bool {
    let left = LEFT.load(Relaxed);
    LEFT.store(left.saturating_sub(1), Relaxed);
    if left == 1 {
        trace::record(Callee::Ambient(source));
    }
    left > 0
}

fn errno() -> &'static Cell<c_int> {
    // SAFETY: it is this thread's own, and a `Cell` cannot leave the thread.
    unsafe { &*__errno_location().cast() }
}

#[inline(never)]
fn look_up(cache: &AtomicUsize, name: &'static str) -> usize {
    /// Stands in for what an old C library lacks, such as `statx`.
    extern "C" fn lacking() -> isize {
        errno().set(ENOSYS);
        -1
    }
    if cache.load(Relaxed) == 0 {
        // SAFETY: the name ends in a zero.
        let found = unsafe {
            match name {
                // Before glibc 2.36, `dlsym` finds an old one with another layout.
                "readdir64\0" if cfg!(target_arch = "x86") => {
                    dlvsym(RTLD_NEXT, name.as_ptr().cast(), c"GLIBC_2.2".as_ptr())
                }
                _ => dlsym(RTLD_NEXT, name.as_ptr().cast()),
            }
        };
        cache.store(
            if found.is_null() {
                lacking as *const () as usize
            } else {
                found as usize
            },
            Relaxed,
        );
    }
    cache.load(Relaxed)
}

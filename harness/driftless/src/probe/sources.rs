//! What differs from one process to the next. The clock, the keys of hash tables and the system's
//! randomness can be pinned; cores and threads are only noted.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void, CStr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU8};

use crate::protocol::{Ambient, Callee, Probe};
use crate::trace::{note, record};

/// One bit for each pinned source.
static PINNED: AtomicU8 = AtomicU8::new(0);
/// One bit for each source that has been used.
static USED: AtomicU8 = AtomicU8::new(0);
static CLOCK_READS: AtomicU32 = AtomicU32::new(0);

/// What std passes to `getrandom` for hash keys, and nobody passes for a seed.
const GRND_INSECURE: c_uint = 4;
const SYS_GETRANDOM: Option<c_long> = if cfg!(target_arch = "x86_64") {
    Some(318)
} else if cfg!(target_arch = "aarch64") {
    Some(278)
} else {
    None
};

pub(super) fn set(probe: Probe) {
    let pinned = match probe {
        Probe::PinAll => u8::MAX,
        Probe::PinAllBut(source) => !(1 << source as u8),
        _ => 0,
    };
    PINNED.store(pinned, Relaxed);
}

/// Notes a use of this source, and says whether it is pinned.
fn pinned(source: Ambient) -> bool {
    let (pinned, bit) = (PINNED.load(Relaxed), 1 << source as u8);
    // The first use is always noted, since it may come long before the tick that it changes.
    if pinned != 0 && USED.fetch_or(bit, Relaxed) & bit == 0 {
        record(Callee::Ambient(source));
    } else if pinned != 0 {
        note(Callee::Ambient(source));
    }
    pinned & bit != 0
}

type ClockGettime = unsafe extern "C" fn(c_int, *mut [c_long; 2]) -> c_int;
type Getrandom = unsafe extern "C" fn(*mut u8, usize, c_uint) -> isize;
type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;
type Open = unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;
type Getaffinity = unsafe extern "C" fn(c_int, usize, *mut c_void) -> c_int;
type PthreadCreate = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;

#[no_mangle]
unsafe extern "C" fn __wrap_clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int {
    if !pinned(Ambient::Clock) {
        // SAFETY: the caller's own arguments.
        return unsafe { real!(clock_gettime as ClockGettime)(clock, time) };
    }
    // The pinned clock still advances, so that a loop that waits for the clock still ends.
    let millis = (CLOCK_READS.fetch_add(1, Relaxed) >> 1) as c_long;
    // SAFETY: the caller passes a writable `timespec`, which is two longs.
    unsafe { time.write([1000 + millis / 1000, millis % 1000 * 1_000_000]) };
    0
}

#[no_mangle]
unsafe extern "C" fn __wrap_getrandom(buffer: *mut u8, length: usize, flags: c_uint) -> isize {
    let source = match flags & GRND_INSECURE {
        0 => Ambient::Entropy,
        _ => Ambient::HashKeys,
    };
    if length == 0 || !pinned(source) {
        // SAFETY: the caller's own arguments.
        return unsafe { real!(getrandom as Getrandom)(buffer, length, flags) };
    }
    // SAFETY: the caller passes `length` writable bytes.
    unsafe { buffer.write_bytes(0x5a, length) };
    length as isize
}

/// The `getrandom` crate looks the function up by name since 0.3.
#[no_mangle]
unsafe extern "C" fn __wrap_dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller passes a C string, and the rest are its own arguments.
    unsafe {
        if CStr::from_ptr(name) == c"getrandom" {
            return __wrap_getrandom as *mut c_void;
        }
        real!(dlsym as Dlsym)(library, name)
    }
}

/// Before 0.3, the `getrandom` crate makes the system call itself.
#[no_mangle]
unsafe extern "C" fn __wrap_syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    // SAFETY: Linux passes a variadic call's integers as it passes fixed ones, and `syscall` itself
    // always reads six.
    unsafe {
        if Some(number) == SYS_GETRANDOM {
            return __wrap_getrandom(a as *mut u8, b, c as c_uint) as c_long;
        }
        real!(syscall as Syscall)(number, a, b, c, d, e, f)
    }
}

#[no_mangle]
unsafe extern "C" fn __wrap_open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller passes a C string; `mode` is read only if the flags call for it.
    unsafe {
        let random = [c"/dev/urandom", c"/dev/random"].contains(&CStr::from_ptr(path));
        if random && pinned(Ambient::Entropy) {
            return real!(open64 as Open)(c"/dev/zero".as_ptr(), flags, mode);
        }
        real!(open64 as Open)(path, flags, mode)
    }
}

#[no_mangle]
unsafe extern "C" fn __wrap_sched_getaffinity(
    process: c_int,
    size: usize,
    cores: *mut c_void,
) -> c_int {
    pinned(Ambient::Cores);
    // SAFETY: the caller's own arguments.
    unsafe { real!(sched_getaffinity as Getaffinity)(process, size, cores) }
}

#[no_mangle]
unsafe extern "C" fn __wrap_pthread_create(a: usize, b: usize, c: usize, d: usize) -> c_int {
    pinned(Ambient::Threads);
    // SAFETY: the caller's own four pointers.
    unsafe { real!(pthread_create as PthreadCreate)(a, b, c, d) }
}

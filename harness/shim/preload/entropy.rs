//! The system's randomness and the keys of hash tables, which can be pinned, and the number of cores,
//! which is only noted.

use std::ffi::{c_char, c_int, c_uint, c_void, CStr};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::interface::{Ambient, Probe};
use crate::run::{for_engine, use_pinned};

/// What std passes to `getrandom` for hash keys, and nobody passes for a seed.
const GRND_INSECURE: c_uint = 4;
const PINNED_BYTE: u8 = 0x5a;

static KEY_BYTE: AtomicU8 = AtomicU8::new(PINNED_BYTE);

pub(crate) fn begin_run(probe: Probe) {
    let byte = match probe {
        Probe::HashKeys(byte) => byte,
        _ => PINNED_BYTE,
    };
    KEY_BYTE.store(byte, Relaxed);
}

fn is_pinned(source: Ambient) -> bool {
    for_engine(|| use_pinned(source).then_some(())).is_some()
}

/// Fills the buffer as `getrandom` would, if that is pinned, and says whether it did.
pub(crate) unsafe fn fill(buffer: *mut u8, length: usize, flags: c_uint) -> bool {
    let (source, byte) = match flags & GRND_INSECURE {
        0 => (Ambient::Entropy, PINNED_BYTE),
        _ => (Ambient::HashKeys, KEY_BYTE.load(Relaxed)),
    };
    let fills = length > 0 && is_pinned(source);
    if fills {
        // SAFETY: the caller passes `length` writable bytes.
        unsafe { buffer.write_bytes(byte, length) };
    }
    fills
}

/// The path to open for this one, which is null or a C string.
pub(crate) unsafe fn device(path: *const c_char) -> *const c_char {
    // SAFETY: the caller's promise.
    let is = |device| !path.is_null() && unsafe { CStr::from_ptr(path) } == device;
    match (is(c"/dev/urandom") || is(c"/dev/random")) && is_pinned(Ambient::Entropy) {
        true => c"/dev/zero".as_ptr(),
        false => path,
    }
}

#[no_mangle]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, flags: c_uint) -> isize {
    type Real = unsafe extern "C" fn(*mut u8, usize, c_uint) -> isize;
    // SAFETY: C's signature, and the caller's own arguments.
    unsafe {
        match fill(buffer, length, flags) {
            true => length as isize,
            false => real!(getrandom(buffer, length, flags) as Real),
        }
    }
}

#[no_mangle]
unsafe extern "C" fn sched_getaffinity(process: c_int, size: usize, cores: *mut c_void) -> c_int {
    type Real = unsafe extern "C" fn(c_int, usize, *mut c_void) -> c_int;
    is_pinned(Ambient::Cores);
    // SAFETY: C's signature, and the caller's own arguments.
    unsafe { real!(sched_getaffinity(process, size, cores) as Real) }
}

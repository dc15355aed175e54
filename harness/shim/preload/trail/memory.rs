//! Reading the engine's memory, which may be padding, or gone.
//!
//! Rust may not read such bytes as a number. So the C library or the kernel copies them, and what
//! comes back is whatever they held.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::Mutex;

use crate::real::errno;
use crate::run::lock;

const CLOSE_ON_EXEC: c_int = 0o2_000_000;

extern "C" {
    fn memmove(into: *mut c_void, from: *const c_void, count: usize) -> *mut c_void;
    fn pipe2(ends: &mut [c_int; 2], flags: c_int) -> c_int;
    fn write(file: c_int, from: *const c_void, count: usize) -> isize;
    fn read(file: c_int, into: *mut c_void, count: usize) -> isize;
}

/// # Safety
/// That many bytes, and at most 16, must be mapped at `address`.
pub(super) unsafe fn mapped(address: usize, bytes: u8) -> u64 {
    // The compiler knows `memmove` by name, and would make a load of it.
    let opaque = black_box(memmove as unsafe extern "C" fn(_, _, _) -> _);
    let mut copy = [0; 16];
    // SAFETY: C's signature, and the caller's promise.
    unsafe {
        opaque(
            copy.as_mut_ptr().cast(),
            address as *const c_void,
            bytes.into(),
        )
    };
    number(copy, bytes)
}

/// None if the memory has been given back to the system, which the kernel reports as an error.
pub(super) fn unless_gone(address: usize, bytes: u8) -> Option<u64> {
    static PIPE: Mutex<[c_int; 2]> = Mutex::new([-1; 2]);
    let (mut copy, count, error) = ([0; 16], usize::from(bytes.min(16)), errno().get());
    let mut pipe = lock(&PIPE);
    // SAFETY: C's signatures. The kernel checks `address`, and `copy` has room.
    let is_read = unsafe {
        if pipe[0] < 0 {
            pipe2(&mut pipe, CLOSE_ON_EXEC);
        }
        let written = write(pipe[1], address as *const c_void, count);
        written > 0 && read(pipe[0], copy.as_mut_ptr().cast(), copy.len()) == count as isize
    };
    errno().set(error);
    is_read.then(|| number(copy, bytes))
}

/// A value of 16 bytes is folded into 8.
fn number(copy: [u8; 16], bytes: u8) -> u64 {
    let mut wide = u128::from_ne_bytes(copy);
    if cfg!(target_endian = "big") {
        wide >>= 128 - 8 * u32::from(bytes);
    }
    wide as u64 ^ (wide >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_is_gone_has_no_value() {
        let there = black_box([0x0102_u16, 0xffff]);
        assert_eq!(unless_gone(8, 8), None);
        assert_eq!(unless_gone(there.as_ptr() as usize, 2), Some(0x0102));
    }
}

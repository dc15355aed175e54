//! The return addresses on this thread's stack. The CLI turns them into files and lines.
//!
//! It asks the system's unwinder directly: `std::backtrace` gives only text, and the `backtrace`
//! crate would add itself and its dependencies to the engine's lock file.

// The unwinder is a C function, and the binary's header is a symbol that the linker defines.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::addr_of;

pub(super) const HAS_ADDRESSES: bool = true;
const MAX_FRAMES: usize = 256;

extern "C" {
    #[cfg_attr(target_os = "linux", link_name = "__ehdr_start")]
    #[cfg_attr(target_os = "macos", link_name = "_mh_execute_header")]
    #[cfg_attr(windows, link_name = "__ImageBase")]
    static HEADER: u8;
}

/// The address of the binary's header.
pub(crate) fn header() -> usize {
    #[allow(unused_unsafe)]
    // SAFETY: only the symbol's address is taken, which is safe code since Rust 1.82.
    let header = unsafe { addr_of!(HEADER) };
    header as usize
}

/// Innermost first, as offsets from the binary's header, since that is loaded at a random address.
pub(super) fn addresses() -> Vec<u64> {
    let offset = |address| (address as usize).wrapping_sub(header()) as u64;
    unwind().into_iter().map(offset).collect()
}

#[cfg(unix)]
fn unwind() -> Vec<*mut c_void> {
    use std::ffi::c_int;

    type Visit = extern "C" fn(*mut c_void, &mut Vec<*mut c_void>) -> c_int;
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;

    #[allow(improper_ctypes)] // The unwinder only hands `found` back to `visit`.
    extern "C" {
        fn _Unwind_Backtrace(visit: Visit, found: &mut Vec<*mut c_void>) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> *mut c_void;
    }

    extern "C" fn visit(frame: *mut c_void, found: &mut Vec<*mut c_void>) -> c_int {
        // SAFETY: the unwinder passes a frame that is valid during this call.
        found.push(unsafe { _Unwind_GetIP(frame) });
        match found.len() {
            MAX_FRAMES => END_OF_STACK,
            _ => GO_ON,
        }
    }

    let mut found = Vec::new();
    // SAFETY: std links the unwinder, which has this signature and keeps neither argument.
    unsafe { _Unwind_Backtrace(visit, &mut found) };
    found
}

#[cfg(windows)]
fn unwind() -> Vec<*mut c_void> {
    use std::ptr::null_mut;

    #[link(name = "kernel32")]
    extern "system" {
        fn RtlCaptureStackBackTrace(
            skip: u32,
            room: u32,
            found: *mut *mut c_void,
            hash: *mut u32,
        ) -> u16;
    }

    let mut found = vec![null_mut(); MAX_FRAMES];
    // SAFETY: `found` has room for that many addresses, and the hash is optional.
    let count =
        unsafe { RtlCaptureStackBackTrace(0, MAX_FRAMES as u32, found.as_mut_ptr(), null_mut()) };
    found.truncate(count.into());
    found
}

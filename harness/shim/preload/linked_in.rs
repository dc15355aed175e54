//! Maths that is linked into the engine, as newer versions of Rust link their own `cbrt`. Other systems
//! and older compilers use the C library's, so its rounding is no more to be relied on.
//!
//! The loader cannot lead those calls to the shim. But on x86-64 they go through a pointer, which can.

use std::ffi::{c_char, c_int, c_void, CString};
use std::sync::OnceLock;

use crate::interface::OwnMaths;

const READ_AND_WRITE: c_int = 3;

/// The name and the address of each function that has been taken over.
static TAKEN: OnceLock<Vec<(CString, usize)>> = OnceLock::new();

extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn getpagesize() -> c_int;
    fn mprotect(page: usize, bytes: usize, access: c_int) -> c_int;
}

/// Points each pointer at the stand-in of that name, for the life of the process.
///
/// # Safety
/// Each must hold the address of that function.
pub(crate) unsafe fn take_over(functions: &[OwnMaths]) {
    // SAFETY: C's signatures, and the caller's promise. The shim is the first to export the name.
    let take = |function: &OwnMaths| unsafe {
        let name = CString::new(function.name.items()).ok()?;
        let stand_in = dlsym(std::ptr::null_mut(), name.as_ptr()) as usize;
        let page = function.pointer as usize & !(getpagesize() as usize - 1);
        let is_able = stand_in != 0 && mprotect(page, 1, READ_AND_WRITE) == 0;
        is_able.then(|| (name, function.pointer.replace(stand_in)))
    };
    if !functions.is_empty() {
        TAKEN.get_or_init(|| functions.iter().filter_map(take).collect());
    }
}

/// The address of the engine's own function of this name, if that has been taken over.
pub(crate) fn find(name: &str) -> Option<usize> {
    let mut taken = TAKEN.get()?.iter();
    taken.find_map(|(own, address)| (own.as_bytes() == name.as_bytes()).then_some(*address))
}

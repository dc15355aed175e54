//! How a runtime passes bytes to the guest. The header describes both functions.

// They are called from another language.
#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::tape;

thread_local! {
    /// Words, so that an engine can view it as doubles.
    static ROOM: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

#[no_mangle]
pub(crate) extern "C" fn driftless_room(length: usize) -> *mut u8 {
    ROOM.with_borrow_mut(|room| {
        if room.len() < length.div_ceil(8) {
            *room = vec![0; length.div_ceil(8).next_power_of_two()];
        }
        room.as_mut_ptr().cast()
    })
}

#[no_mangle]
unsafe extern "C" fn driftless_hash(name: *const u8, length: usize) -> u64 {
    // SAFETY: the caller passes that many bytes.
    tape::digest(unsafe { bytes(name, length) })
}

/// # Safety
/// There must be `length` bytes at `start`, which may be null if there are none.
pub(crate) unsafe fn bytes<'a>(start: *const u8, length: usize) -> &'a [u8] {
    match length {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(start, length) },
    }
}

//! The functions that the headers declare, and the engine's side of the guest's interface.

// All of it calls C, or is called from it.
#![allow(unsafe_code)]

mod engine;
#[cfg(unix)]
mod evidence;
mod reader;
mod sessions;
mod simulation;
mod values;
mod writer;

use std::ffi::{c_char, CStr};

/// # Safety
/// It must be null, or a C string.
unsafe fn text(string: *const c_char) -> String {
    match string.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(string) }.to_string_lossy().into(),
    }
}

/// # Safety
/// There must be `count` items at `start`, which may be null if there are none.
unsafe fn items<'a, T>(start: *const T, count: usize) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(start, count) },
    }
}

//! Noting where an engine draws random numbers, and where it calls on its machine. It does something
//! only in the runs that the CLI makes after it has seen drift.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::protocol::shim::Span;
use super::protocol::{Ambient, Call, Callee};

// WebAssembly cannot read its own stack, and 32-bit ARM has an unwinder with other functions.
#[cfg(all(
    any(
        target_os = "linux",
        all(feature = "trace", any(target_os = "macos", windows))
    ),
    not(target_arch = "arm")
))]
mod stack;
#[cfg(not(all(
    any(
        target_os = "linux",
        all(feature = "trace", any(target_os = "macos", windows))
    ),
    not(target_arch = "arm")
)))]
mod stack {
    pub(super) const HAS_ADDRESSES: bool = false;

    pub(crate) fn header() -> usize {
        0
    }

    pub(super) fn addresses() -> Vec<u64> {
        Vec::new()
    }
}

pub(super) use stack::header;

/// Whether this build notes where each call was made.
pub(super) const HAS_ADDRESSES: bool = stack::HAS_ADDRESSES;

/// Walking the stack is slow, so a tick's calls past this many are noted without addresses.
const MAX_BACKTRACES: usize = 4096;
const MAX_CALLS: usize = 1 << 20;

/// Whether this run notes calls at all, and whether this is the tick whose calls are wanted.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
static LISTENING: AtomicBool = AtomicBool::new(false);
static CALLS: Mutex<Vec<Call>> = Mutex::new(Vec::new());

#[cfg(feature = "trace")]
pub(crate) fn note_draw(bits: u32, value: u64) {
    if LISTENING.load(Ordering::Relaxed) {
        record(Callee::Draw(bits, value));
    }
}

pub(super) extern "C" fn note_use(source: Ambient, in_any_tick: bool) {
    if in_any_tick || LISTENING.load(Ordering::Relaxed) {
        record(Callee::Ambient(source));
    }
}

/// # Safety
/// The name must be valid during the call.
#[allow(unsafe_code)] // The shim calls it.
pub(super) unsafe extern "C" fn note_maths(function: Span<u8>) {
    // SAFETY: the caller's promise.
    let name = String::from_utf8_lossy(unsafe { function.items() });
    record(Callee::Maths(name.into_owned()));
}

/// The calls so far, with this panic as the last, if the CLI has asked about any.
pub(super) fn take_with_panic() -> Vec<Call> {
    record(Callee::Panic);
    take()
}

/// Notes a call, whatever the tick, if the CLI has asked about any.
pub fn record(callee: Callee) {
    thread_local! {
        // The engine's allocator may call a function that the shim would note in turn.
        static BUSY: Cell<bool> = const { Cell::new(false) };
    }
    if !IS_WANTED.load(Ordering::Relaxed) || BUSY.replace(true) {
        return;
    }
    let mut calls = CALLS.lock().unwrap_or_else(PoisonError::into_inner);
    if calls.len() < MAX_CALLS {
        let addresses = match calls.len() {
            ..MAX_BACKTRACES => stack::addresses(),
            _ => Vec::new(),
        };
        calls.push(Call {
            callee,
            text: String::new(),
            addresses,
            frames: Vec::new(),
        });
    }
    BUSY.set(false);
}

pub(super) fn begin_run(is_wanted: bool) {
    IS_WANTED.store(is_wanted, Ordering::Relaxed);
}

/// Whether this is the tick whose calls are wanted.
pub fn is_listening() -> bool {
    LISTENING.load(Ordering::Relaxed)
}

pub(super) fn listen(on: bool) {
    LISTENING.store(on, Ordering::Relaxed);
}

pub(super) fn take() -> Vec<Call> {
    std::mem::take(&mut CALLS.lock().unwrap_or_else(PoisonError::into_inner))
}

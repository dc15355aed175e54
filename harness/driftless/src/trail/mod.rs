//! Logging what one tick reads, writes and calls, in the build that the CLI instruments to name a
//! finding's line. The library of the host's plain build has this too, where nothing calls it, so that
//! a finding does not have to wait for the library.
//!
//! Generic code from std and from dependencies is compiled, and so instrumented, with the user's
//! packages. A copy of the call stack lets its accesses count for the user's call.

// The compiler's instrumentation calls C symbols, and passes them raw addresses.
#![allow(unsafe_code)]

mod callbacks;
mod log;
mod thread;

use std::cell::{Cell, RefCell};
use std::ptr::addr_of;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicU8};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::float_control;
use crate::protocol::{Focus, Log, Phase};
use log::Recording;
use thread::Thread;

/// A callback's kind is this, or the number of bytes, with `STORE` set for a store.
const ENTRY: u8 = 0;
const STORE: u8 = 0x80;
const PHASES: [Phase; 4] = [Phase::Start, Phase::Restore, Phase::Step, Phase::Observe];
const OFF: u8 = u8::MAX;

static PHASE: AtomicU8 = AtomicU8::new(OFF);
/// Counts the phases, so that other threads notice a new one.
static EPOCH: AtomicU32 = AtomicU32::new(0);
static TIME: AtomicU64 = AtomicU64::new(1);
/// A process has one binary, so the first focus holds for its code and its statics.
static FOCUS: OnceLock<Focus> = OnceLock::new();
/// The float control word as the step began, and the time at which it was first seen to differ.
static FLOAT_CONTROL: (AtomicU64, AtomicU64) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);

/// Ends a phase on this thread. The first callback sets it, so that a binary without callbacks does
/// not link `THREAD`, whose room would come out of each thread's stack.
static LEAVE: OnceLock<fn()> = OnceLock::new();

thread_local! {
    // None has a destructor, whose registration would allocate inside a callback.
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread::NEW) };
    /// Where the stack stood when the phase began, on the thread that began it.
    static STACK_TOP: Cell<usize> = const { Cell::new(0) };
}

extern "C" {
    static __ehdr_start: u8;
}

fn header() -> usize {
    #[allow(unused_unsafe)]
    // SAFETY: only the symbol's address is taken, which is safe code since Rust 1.82.
    unsafe {
        addr_of!(__ehdr_start) as usize
    }
}

fn recording() -> MutexGuard<'static, Option<Recording>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn begin(focus: &Focus) {
    FOCUS.get_or_init(|| focus.clone());
    *recording() = Some(Recording::new(focus.values.clone()));
}

#[cfg(varies)]
pub(crate) fn has_begun() -> bool {
    FOCUS.get().is_some()
}

/// Logs what follows as this phase, or stops. Out of line, so that its frame marks the stack.
#[inline(never)]
pub(crate) fn listen(phase: Option<Phase>) {
    look_at_float_control();
    PHASE.store(OFF, Relaxed);
    FLOAT_CONTROL.0.store(float_control::get(), Relaxed);
    LEAVE.get().inspect(|leave| leave());
    STACK_TOP.set(addr_of!(phase) as usize);
    EPOCH.fetch_add(1, Relaxed);
    PHASE.store(phase.map_or(OFF, |phase| phase as u8), Relaxed);
}

#[inline(always)]
fn look_at_float_control() {
    if PHASE.load(Relaxed) == Phase::Step as u8
        && float_control::get() != FLOAT_CONTROL.0.load(Relaxed)
    {
        FLOAT_CONTROL.1.fetch_min(TIME.load(Relaxed), Relaxed);
    }
}

pub(crate) fn take() -> Option<Log> {
    let recording = recording().take()?;
    let is_partial = recording.is_partial;
    let (instructions, accesses) = recording.finish();
    let range = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let number = |text| u64::from_str_radix(text, 16).ok();
        number(start).zip(number(end))
    };
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    Some(Log {
        instructions,
        accesses,
        header: header() as u64,
        mapped: maps.lines().filter_map(range).collect(),
        is_partial,
        float_control_changed: Some(FLOAT_CONTROL.1.swap(u64::MAX, Relaxed))
            .filter(|time| *time != u64::MAX),
    })
}

#[inline(always)]
fn is_listening() -> bool {
    PHASE.load(Relaxed) != OFF
}

/// `code` is the position in the instrumented function, and `frame` its place on the stack.
///
/// # Safety
///
/// Unless `kind` is `ENTRY`, the caller must be about to access that many bytes at `address`.
#[inline(always)]
unsafe fn note(kind: u8, address: usize, code: usize, frame: usize, returns_to: usize) {
    let (Some(&phase), Some(focus)) = (PHASES.get(PHASE.load(Relaxed) as usize), FOCUS.get())
    else {
        return;
    };
    THREAD.with(|thread| {
        // It is borrowed already if a signal handler has interrupted a callback.
        let Ok(mut thread) = thread.try_borrow_mut() else {
            return;
        };
        let offset = |address: usize| address.wrapping_sub(header()) as u64;
        thread.arrive(frame, kind == ENTRY);
        look_at_float_control();
        match kind {
            ENTRY => thread.enter(focus, phase, offset(code), frame, offset(returns_to)),
            // SAFETY: the caller's promise.
            _ => unsafe { thread.access(phase, kind, address, offset(code), frame) },
        }
    });
}

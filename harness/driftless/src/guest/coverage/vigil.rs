//! A thread that watches the explorer. When the engine hangs, aborts, exits or eats memory, it tells
//! the CLI which case that was, and ends the process.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::guest::protocol::{Find, Headway, Merit, Script};
use crate::guest::search::send;

const BEAT: Duration = Duration::from_millis(10);
const BEATS_PER_REPORT: u64 = 5;
/// SIGILL, SIGTRAP, SIGABRT, SIGFPE, SIGSEGV and SIGBUS.
const FATAL_SIGNALS: [c_int; 6] = [4, 5, 6, 8, SIGSEGV, SIGBUS];
const SIGSEGV: c_int = 11;
const SIGBUS: c_int = if cfg!(target_os = "linux") { 7 } else { 10 };

extern "C" {
    fn sigaction(signal: c_int, new: *const c_void, old: *mut c_void) -> c_int;
    fn atexit(handler: extern "C" fn()) -> c_int;
    fn pause() -> c_int;
    fn _exit(code: c_int) -> !;
}

/// A call into the engine that is under way.
struct Call<'a> {
    case: &'a dyn Fn() -> Script,
}

/// Whoever swaps the pointer out owns the call: the explorer goes on, or the vigil reports it.
static CALL: AtomicPtr<Call<'static>> = AtomicPtr::new(std::ptr::null_mut());
static CALLS: AtomicU64 = AtomicU64::new(0);
static PATIENCE_BEATS: AtomicU64 = AtomicU64::new(0);
static BEATS: AtomicU64 = AtomicU64::new(0);
static IS_DYING: AtomicBool = AtomicBool::new(false);
static IS_COPY: AtomicBool = AtomicBool::new(false);
static HEADWAY: Mutex<Option<Headway>> = Mutex::new(None);
static PANIC: Mutex<String> = Mutex::new(String::new());

pub(super) fn begin(simulation: String, memory_mib: u64) {
    // The explorer catches panics by the thousand, so they print nothing.
    std::panic::set_hook(Box::new(|panic| {
        let site = panic.location().map(|at| (at.file(), at.line()));
        *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = format!("{site:?}");
    }));
    // The layout of `sigaction` differs between systems, but the handler is its first field. The rest
    // is copied from Rust's own, which has a stack to run on when the thread's has overflowed.
    let mut action = [0_usize; 64];
    // SAFETY: the buffer is larger than any `sigaction`, and the handler only stores and waits.
    unsafe {
        sigaction(SIGSEGV, std::ptr::null(), action.as_mut_ptr().cast());
        action[0] = await_the_end as extern "C" fn() as usize;
        for signal in FATAL_SIGNALS {
            sigaction(signal, action.as_ptr().cast(), std::ptr::null_mut());
        }
        atexit(await_the_end);
    }
    std::thread::spawn(move || watch(simulation, memory_mib));
}

/// Runs `call`. If that takes longer than `patience` or ends the process, `case` is reported.
pub(super) fn guard(case: &dyn Fn() -> Script, patience: Duration, call: &mut dyn FnMut()) {
    let mut own = Call { case };
    PATIENCE_BEATS.store(
        patience.as_millis() as u64 / BEAT.as_millis() as u64,
        Relaxed,
    );
    CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
    CALL.store(std::ptr::from_mut(&mut own).cast(), Release);
    call();
    if CALL.swap(std::ptr::null_mut(), Acquire).is_null() {
        await_the_end();
    }
}

pub(super) fn note(headway: Headway) {
    *HEADWAY.lock().unwrap_or_else(PoisonError::into_inner) = Some(headway);
}

pub(super) fn pulse() -> u64 {
    BEATS.load(Relaxed)
}

pub(super) fn take_panic() -> String {
    std::mem::take(&mut PANIC.lock().unwrap_or_else(PoisonError::into_inner))
}

/// For a forked process, which has no vigil to wait for.
pub(super) fn leave() {
    IS_COPY.store(true, Relaxed);
}

/// Without the handlers of `atexit`, which would wait for the vigil and write a profile.
pub(super) fn exit(code: c_int) -> ! {
    // SAFETY: it only ends the process.
    unsafe { _exit(code) }
}

extern "C" fn await_the_end() {
    if IS_COPY.load(Relaxed) {
        exit(1);
    }
    IS_DYING.store(true, Relaxed);
    loop {
        // SAFETY: it only waits.
        unsafe { pause() };
    }
}

/// It counts its own beats and reads no clock, so that time spent suspended is no hang.
fn watch(simulation: String, memory_mib: u64) {
    let headway = || (HEADWAY.lock().unwrap_or_else(PoisonError::into_inner)).unwrap_or_default();
    let (mut calls, mut stalled) = (0, 0);
    for beat in 1.. {
        std::thread::sleep(BEAT);
        BEATS.store(beat, Relaxed);
        let earlier = std::mem::replace(&mut calls, CALLS.load(Relaxed));
        let is_stalled = earlier == calls && !CALL.load(Relaxed).is_null();
        stalled = if is_stalled { stalled + 1 } else { 0 };
        let is_too_large = status("VmRSS:").is_some_and(|kib| kib >> 10 > memory_mib);
        if IS_DYING.load(Relaxed) || stalled > PATIENCE_BEATS.load(Relaxed) || is_too_large {
            break;
        }
        if beat % BEATS_PER_REPORT == 0 {
            send(None, headway());
        }
    }
    let call = CALL.swap(std::ptr::null_mut(), Acquire);
    // SAFETY: `guard` never returns once its pointer is gone, so the call and all that it borrows stay
    // as they are, and the explorer's thread does not use them again.
    let script = unsafe { call.as_ref() }.map(|call| Script {
        simulation,
        ..(call.case)()
    });
    send(script.map(|it| Find::new(it, Merit::Death)), headway());
    exit(1);
}

/// A number from this process's status, where the system has a `/proc` to tell.
pub(super) fn status(key: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .split_once(key)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

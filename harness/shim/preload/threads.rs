//! Mode `scheduling`: threads are held up at seeded moments, as a busy machine would hold them.
//!
//! Races sit just after one thread hands work to another. So at each start and each wake-up, a
//! thread may wait at once, or set a timer that stops it a few microseconds into its work.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

use crate::clock::{self, Timespec, MONOTONIC, REALTIME};
use crate::interface::{Ambient, Report};
use crate::run::{for_engine, note, unseen, use_pinned};
use crate::{entropy, scramble, trail};

const GETRANDOM: c_long = if cfg!(target_arch = "x86_64") {
    318
} else {
    278
};
const FUTEX: c_long = if cfg!(target_arch = "x86_64") {
    202
} else {
    98
};
const GETTID: c_long = if cfg!(target_arch = "x86_64") {
    186
} else {
    178
};
const FUTEX_WAIT_UNTIL: usize = 9;
const FUTEX_ON_CALENDAR: usize = 256;
/// Programs ignore it by default, and debuggers pass it on.
const SIGURG: c_int = 23;
const SIGEV_THREAD_ID: c_int = 4;

/// Delays may add up to so many microseconds, and to half of the run's time beyond it.
const ALLOWANCE: i64 = 10_000;
/// One thread in so many is starved: it waits at every chance.
const STARVED: u64 = 4;

static WAS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_VARIED: AtomicBool = AtomicBool::new(false);
static SEED: AtomicU64 = AtomicU64::new(0);
static TICK: AtomicU64 = AtomicU64::new(0);
static THREADS: AtomicU64 = AtomicU64::new(0);
static BEGAN: AtomicI64 = AtomicI64::new(0);
static SPENT: AtomicI64 = AtomicI64::new(0);

thread_local! {
    /// In the order of their starts. The first thread has 0.
    static NUMBER: Cell<u64> = const { Cell::new(0) };
    /// The tick, and how many chances this thread has had in it.
    static CHANCES: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
    /// How long to stop for when the timer fires.
    static STALL: Cell<i64> = const { Cell::new(0) };
    static TIMER: Option<Timer> = Timer::new();
}

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

#[repr(C)]
struct SignalEvent {
    value: usize,
    signal: c_int,
    how: c_int,
    thread: c_int,
    spare: [c_int; 11],
}

extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn nanosleep(time: &Timespec, left: *mut Timespec) -> c_int;
    fn timer_create(clock: c_int, event: &SignalEvent, timer: &mut usize) -> c_int;
    fn timer_settime(timer: usize, flags: c_int, times: &[Timespec; 2], old: *mut c_void) -> c_int;
    fn timer_delete(timer: usize) -> c_int;
}

/// Signals the thread that made it.
struct Timer(usize);

impl Timer {
    fn new() -> Option<Self> {
        let mut timer = 0;
        // SAFETY: these are C's signatures and its `sigevent`, and the handler only sleeps.
        unsafe {
            signal(SIGURG, stall);
            let thread = syscall(GETTID, 0, 0, 0, 0, 0, 0) as c_int;
            let event = SignalEvent {
                value: 0,
                signal: SIGURG,
                how: SIGEV_THREAD_ID,
                thread,
                spare: [0; 11],
            };
            (timer_create(MONOTONIC, &event, &mut timer) == 0).then(|| Self(timer))
        }
    }

    fn fire_after(&self, nanoseconds: i64) {
        // SAFETY: the timer is alive, and its old setting is not asked for.
        unsafe {
            timer_settime(
                self.0,
                0,
                &[[0; 2], clock::timespec(nanoseconds)],
                std::ptr::null_mut(),
            )
        };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is alive.
        unsafe { timer_delete(self.0) };
    }
}

extern "C" fn stall(_: c_int) {
    unseen(|| sleep(STALL.get()));
}

fn sleep(nanoseconds: i64) {
    // SAFETY: the time left is not asked for.
    unsafe { nanosleep(&clock::timespec(nanoseconds), std::ptr::null_mut()) };
}

pub(crate) fn begin_run(seed: Option<u64>) {
    IS_VARIED.store(seed.is_some(), Relaxed);
    SEED.store(seed.unwrap_or(0), Relaxed);
    BEGAN.store(clock::real_time(MONOTONIC), Relaxed);
    SPENT.store(0, Relaxed);
    TICK.store(0, Relaxed);
}

pub(crate) fn begin_tick(tick: u64) {
    if IS_VARIED.load(Relaxed) {
        TICK.store(tick, Relaxed);
        // A thread that outlives its tick may be racing with the next.
        if THREADS.load(Relaxed) > 0 {
            chance();
        }
    }
}

pub(crate) fn end_run(report: &mut Report) {
    report.threads = WAS_STARTED.swap(false, Relaxed);
}

/// A moment at which this thread may be held up.
fn chance() {
    if IS_VARIED.load(Relaxed) {
        for_engine(hold_up);
    }
}

fn hold_up() -> Option<()> {
    // The unit of all delays, in nanoseconds. Logged code is that much slower.
    let microsecond = if trail::has_begun() { 32_000 } else { 1000 };
    let (seed, tick) = (SEED.load(Relaxed), TICK.load(Relaxed));
    let nth = match CHANCES.get() {
        (then, count) if then == tick => count + 1,
        _ => 0,
    };
    CHANCES.set((tick, nth));
    let roll = |keys: [u64; 3]| scramble(seed, keys);
    let [choice, first, second, first_rest, second_rest, ..] =
        roll([NUMBER.get(), tick, nth]).to_le_bytes();
    // Each power of two is as likely as the next.
    let up_to = |powers: u8, power: u8, rest: u8| {
        (microsecond << (power % powers)) * (256 + i64::from(rest)) / 256
    };
    let is_starved = roll([NUMBER.get(), u64::MAX, 0]) % STARVED == 0;
    let (after, length) = match choice % 4 {
        0 if !is_starved => return None,
        0 | 1 if is_starved => (None, 1000 * microsecond),
        1 => (None, up_to(10, first, first_rest)),
        _ => (
            Some(up_to(7, first, first_rest)),
            64 * up_to(5, second, second_rest),
        ),
    };
    let elapsed = clock::real_time(MONOTONIC) - BEGAN.load(Relaxed);
    if SPENT.load(Relaxed) > ALLOWANCE * microsecond + elapsed / 2 {
        return None;
    }
    SPENT.fetch_add(length, Relaxed);
    match after {
        None => sleep(length),
        Some(after) => {
            STALL.set(length);
            TIMER
                .try_with(|timer| timer.iter().for_each(|it| it.fire_after(after)))
                .ok()?;
        }
    }
    Some(())
}

struct Start {
    routine: Routine,
    argument: *mut c_void,
    number: u64,
}

unsafe extern "C-unwind" fn start(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` below boxed it for this thread.
    let Start {
        routine,
        argument,
        number,
    } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    NUMBER.set(number);
    chance();
    // SAFETY: what the engine asked to be run.
    unsafe { routine(argument) }
}

#[no_mangle]
unsafe extern "C" fn pthread_create(
    thread: *mut c_void,
    options: *const c_void,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    let number = for_engine(|| {
        WAS_STARTED.store(true, Relaxed);
        let number = THREADS.fetch_add(1, Relaxed) + 1;
        use_pinned(Ambient::Threads);
        IS_VARIED.load(Relaxed).then(|| {
            note(Ambient::Threads, false);
            number
        })
    });
    let (routine, argument) = number.map_or((routine, argument), |number| {
        (
            start as Routine,
            Box::into_raw(Box::new(Start {
                routine,
                argument,
                number,
            }))
            .cast(),
        )
    });
    type Real = unsafe extern "C" fn(*mut c_void, *const c_void, Routine, *mut c_void) -> c_int;
    // SAFETY: C's signature, with the caller's routine or one that calls it.
    let status = unsafe { real!(pthread_create(thread, options, routine, argument) as Real) };
    chance();
    status
}

/// Locks, channels and thread pools all wait and wake through this. Older versions of the `getrandom`
/// crate ask for randomness through it.
#[no_mangle]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    // SAFETY: for this call they are a buffer, its length and flags.
    if number == GETRANDOM && unsafe { entropy::fill(a as *mut u8, b, c as u32) } {
        return b as c_long;
    }
    let deadline = (number == FUTEX && b & 0x7f == FUTEX_WAIT_UNTIL && d != 0).then(|| {
        let id = if b & FUTEX_ON_CALENDAR == 0 {
            MONOTONIC
        } else {
            REALTIME
        };
        // SAFETY: for this operation the caller passes a `timespec`.
        for_engine(|| clock::real_deadline(id, unsafe { *(d as *const Timespec) }))
    });
    let deadline = deadline.flatten();
    let d = deadline.as_ref().map_or(d, |it| it.as_ptr() as usize);
    // SAFETY: Linux passes a variadic call's integers as it passes fixed ones, and the real
    // function always reads six.
    let outcome = unsafe {
        real!(syscall(number, a, b, c, d, e, f) as unsafe extern "C" fn(c_long, ...) -> c_long)
    };
    if number == FUTEX {
        chance();
    }
    outcome
}

//! Mode `clock`: time that races, stands still, or starts on another date. And time that is pinned,
//! so that every process reads the same.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::Mutex;

use crate::interface::{Ambient, Clock, Report};
use crate::run::{for_engine, is_due, is_pinned, lock, unseen, use_pinned};

/// Seconds and nanoseconds.
pub(crate) type Timespec = [i64; 2];

pub(crate) const REALTIME: c_int = 0;
pub(crate) const MONOTONIC: c_int = 1;
/// The calendar's clock, its coarse form, and atomic time.
const CALENDARS: [c_int; 3] = [REALTIME, 5, 11];
const SECOND: i64 = 1_000_000_000;
/// After so many readings a racing clock gains at most a second at each, or the year would overflow.
const LONG_STRIDES: u64 = 4096;
/// A tick that has watched a still clock for this long is waiting for it, so it runs on.
const PATIENCE: i64 = SECOND / 5;

static WAS_READ: AtomicBool = AtomicBool::new(false);
static WAS_DATE_READ: AtomicBool = AtomicBool::new(false);
static PINNED_READINGS: AtomicI64 = AtomicI64::new(0);
static IS_VARIED: AtomicBool = AtomicBool::new(false);
static VARIED: Mutex<Varied> = Mutex::new(Varied::new(None));

/// Times are in nanoseconds.
struct Varied {
    how: Option<Clock>,
    readings: u64,
    gain: i64,
    /// What each clock shows while it stands still.
    stopped: [Option<i64>; 12],
    /// The real time of this tick's first reading.
    watched_since: Option<i64>,
}

pub(crate) fn begin_run(how: Option<Clock>) {
    *lock(&VARIED) = Varied::new(how);
    IS_VARIED.store(how.is_some(), Relaxed);
}

pub(crate) fn begin_tick() {
    if IS_VARIED.load(Relaxed) {
        unseen(|| lock(&VARIED).watched_since = None);
    }
}

pub(crate) fn end_run(report: &mut Report) {
    report.clock = WAS_READ.swap(false, Relaxed);
    report.date = WAS_DATE_READ.swap(false, Relaxed);
}

/// It still advances, so that a loop that waits for the clock still ends.
fn pinned_time(readings: i64) -> i64 {
    1000 * SECOND + readings / 2 * (SECOND / 1000)
}

impl Varied {
    const fn new(how: Option<Clock>) -> Self {
        Self {
            how,
            readings: 0,
            gain: 0,
            stopped: [None; 12],
            watched_since: None,
        }
    }

    fn read(&mut self, id: c_int, real: i64) -> i64 {
        self.readings += 1;
        match self.how {
            Some(Clock::Racing(stride)) if is_due(Ambient::Clock) => {
                let most = if self.readings > LONG_STRIDES {
                    SECOND
                } else {
                    i64::MAX
                };
                self.gain += most.min(stride as i64);
            }
            Some(Clock::Date(_)) if !CALENDARS.contains(&id) || !is_due(Ambient::Clock) => {
                return real
            }
            Some(Clock::Date(seconds)) if self.gain == 0 => {
                self.gain = seconds as i64 * SECOND - real
            }
            Some(Clock::Still) => {
                let now = real_time(MONOTONIC);
                if now - *self.watched_since.get_or_insert(now) > PATIENCE
                    || !is_due(Ambient::Clock)
                {
                    *self = Self::new(None);
                } else if let Some(stopped) = self.stopped.get_mut(id as usize) {
                    stopped.get_or_insert(real);
                }
            }
            _ => {}
        }
        self.shown(id, real)
    }

    fn shown(&self, id: c_int, real: i64) -> i64 {
        match (self.how, self.stopped.get(id as usize)) {
            (_, Some(&Some(stopped))) => stopped,
            (Some(Clock::Date(_)), _) if !CALENDARS.contains(&id) => real,
            _ => real + self.gain,
        }
    }
}

/// The kernel knows only the real time, so a wait until a varied one would last for years.
pub(crate) fn real_deadline(id: c_int, deadline: Timespec) -> Option<Timespec> {
    let is_pinned = is_pinned(Ambient::Clock);
    (is_pinned || IS_VARIED.load(Relaxed)).then(|| {
        let real = real_time(id);
        let shown = match is_pinned {
            true => pinned_time(PINNED_READINGS.load(Relaxed)),
            false => lock(&VARIED).shown(id, real),
        };
        let wait = nanoseconds(deadline).saturating_sub(shown);
        timespec(real.saturating_add(wait.max(0)))
    })
}

pub(crate) fn real_time(id: c_int) -> i64 {
    let mut time = [0; 2];
    // SAFETY: this is the function's signature, and `time` is writable.
    unsafe { real_clock_gettime(id, &mut time) };
    nanoseconds(time)
}

fn nanoseconds([seconds, rest]: Timespec) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(rest)
}

pub(crate) fn timespec(nanoseconds: i64) -> Timespec {
    [nanoseconds / SECOND, nanoseconds % SECOND]
}

/// What the engine is shown, if that is not the real time.
fn reading(id: c_int) -> Option<Timespec> {
    for_engine(|| {
        WAS_READ.store(true, Relaxed);
        if CALENDARS.contains(&id) {
            WAS_DATE_READ.store(true, Relaxed);
        }
        if use_pinned(Ambient::Clock) {
            return Some(timespec(pinned_time(PINNED_READINGS.fetch_add(1, Relaxed))));
        }
        IS_VARIED
            .load(Relaxed)
            .then(|| timespec(lock(&VARIED).read(id, real_time(id))))
    })
}

unsafe fn real_clock_gettime(id: c_int, time: *mut Timespec) -> c_int {
    // SAFETY: C's signature, and the caller's own arguments.
    unsafe { real!(clock_gettime(id, time) as unsafe extern "C" fn(c_int, *mut Timespec) -> c_int) }
}

#[no_mangle]
unsafe extern "C" fn clock_gettime(id: c_int, time: *mut Timespec) -> c_int {
    // SAFETY: the caller's own arguments. If the real function could write `time`, so can this.
    unsafe {
        let status = real_clock_gettime(id, time);
        if let Some(shown) = reading(id).filter(|_| status == 0) {
            time.write(shown);
        }
        status
    }
}

#[no_mangle]
unsafe extern "C" fn gettimeofday(time: *mut [i64; 2], zone: *mut c_void) -> c_int {
    type Real = unsafe extern "C" fn(*mut [i64; 2], *mut c_void) -> c_int;
    // SAFETY: as above, and `time` may be null.
    unsafe {
        let status = real!(gettimeofday(time, zone) as Real);
        if let Some([seconds, rest]) = reading(REALTIME).filter(|_| status == 0 && !time.is_null())
        {
            time.write([seconds, rest / 1000]);
        }
        status
    }
}

#[no_mangle]
unsafe extern "C" fn time(copy: *mut i64) -> i64 {
    let [seconds, _] = reading(REALTIME).unwrap_or_else(|| timespec(real_time(REALTIME)));
    // SAFETY: the caller passes null or a writable `time_t`.
    if let Some(copy) = unsafe { copy.as_mut() } {
        *copy = seconds;
    }
    seconds
}

//! Noting where an engine draws random numbers, and where it calls on its machine. It does something
//! only in the runs that the CLI makes after it has seen drift.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::protocol::{Call, Callee};

// WebAssembly cannot read its own stack, and 32-bit ARM has an unwinder with other functions.
#[cfg(all(
    any(feature = "trace", logs),
    any(target_os = "linux", target_os = "macos", windows),
    not(target_arch = "arm")
))]
mod stack;
#[cfg(not(all(
    any(feature = "trace", logs),
    any(target_os = "linux", target_os = "macos", windows),
    not(target_arch = "arm")
)))]
mod stack {
    pub(super) const HAS_ADDRESSES: bool = false;

    pub(super) fn addresses() -> Vec<u64> {
        Vec::new()
    }
}

/// Whether this build notes where each call was made.
pub(crate) const HAS_ADDRESSES: bool = stack::HAS_ADDRESSES;

/// Walking the stack is slow, so a tick's calls past this many are noted without addresses.
const MAX_BACKTRACES: usize = 4096;
const MAX_CALLS: usize = 1 << 20;

/// Whether this run notes calls at all, and whether this is the tick whose calls are wanted.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
static LISTENING: AtomicBool = AtomicBool::new(false);
static CALLS: Mutex<Vec<Call>> = Mutex::new(Vec::new());

/// What a generator yields.
pub trait Draw: Copy + Into<u64> {}
impl Draw for u32 {}
impl Draw for u64 {}

/// Returns `value`. Call it where a hand-written generator yields a number, and a finding can name
/// the line of the first draw that differs. It compiles to nothing in a shipped build.
///
/// ```
/// struct Lcg(u32);
///
/// impl Lcg {
///     fn next(&mut self) -> u32 {
///         self.0 = self.0.wrapping_mul(1664525).wrapping_add(1013904223);
///         driftless::drawn(self.0)
///     }
/// }
/// ```
#[inline(always)]
pub fn drawn<T: Draw>(value: T) -> T {
    if cfg!(feature = "trace") {
        let bits = size_of::<T>() as u32 * 8;
        note(Callee::Draw(bits, value.into()));
    }
    value
}

/// Defines a wrapper around a `rand_core` generator whose draws are traced as [`drawn`] does it.
/// It expands against your own `rand_core` (or `rand`), so name its path and version.
///
/// ```text
/// driftless::traced_rng!(rand_core = "0.9", #[derive(Clone, Serialize)] pub struct Rng(pub Pcg32););
/// ```
///
/// The versions are `"0.6"` (rand 0.8), `"0.9"` and `"0.10"`.
#[macro_export]
macro_rules! traced_rng {
    ($core:ident = $version:tt, $(#[$meta:meta])* $vis:vis struct $name:ident($field:vis $inner:ty);) => {
        $(#[$meta])*
        $vis struct $name($field $inner);
        $crate::traced_rng!(@implement $version $core $name);
    };
    (@implement "0.10" $core:ident $name:ident) => {
        impl $core::TryRng for $name {
            type Error = ::core::convert::Infallible;

            #[inline]
            fn try_next_u32(&mut self) -> ::core::result::Result<u32, Self::Error> {
                $core::TryRng::try_next_u32(&mut self.0).map($crate::drawn)
            }

            #[inline]
            fn try_next_u64(&mut self) -> ::core::result::Result<u64, Self::Error> {
                $core::TryRng::try_next_u64(&mut self.0).map($crate::drawn)
            }

            #[inline]
            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> ::core::result::Result<(), Self::Error> {
                $crate::drawn(bytes.len() as u64);
                $core::TryRng::try_fill_bytes(&mut self.0, bytes)
            }
        }
    };
    (@implement "0.9" $core:ident $name:ident $($more:tt)*) => {
        impl $core::RngCore for $name {
            #[inline]
            fn next_u32(&mut self) -> u32 {
                $crate::drawn($core::RngCore::next_u32(&mut self.0))
            }

            #[inline]
            fn next_u64(&mut self) -> u64 {
                $crate::drawn($core::RngCore::next_u64(&mut self.0))
            }

            #[inline]
            fn fill_bytes(&mut self, bytes: &mut [u8]) {
                $crate::drawn(bytes.len() as u64);
                $core::RngCore::fill_bytes(&mut self.0, bytes)
            }

            $($more)*
        }
    };
    (@implement "0.6" $core:ident $name:ident) => {
        $crate::traced_rng!(@implement "0.9" $core $name
            #[inline]
            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> ::core::result::Result<(), $core::Error> {
                $crate::drawn(bytes.len() as u64);
                $core::RngCore::try_fill_bytes(&mut self.0, bytes)
            }
        );
    };
}

/// Notes a call, if this is the tick that the CLI asked about.
pub(crate) fn note(callee: Callee) {
    if LISTENING.load(Ordering::Relaxed) {
        record(callee);
    }
}

/// Notes a call, whatever the tick, if the CLI has asked about any.
#[inline(never)]
pub(crate) fn record(callee: Callee) {
    thread_local! {
        // The engine's allocator may call a function that the probe would note in turn.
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
        });
    }
    BUSY.set(false);
}

pub(crate) fn begin_run(is_wanted: bool) {
    IS_WANTED.store(is_wanted, Ordering::Relaxed);
}

pub(crate) fn listen(on: bool) {
    LISTENING.store(on, Ordering::Relaxed);
}

pub(crate) fn take() -> Vec<Call> {
    std::mem::take(&mut CALLS.lock().unwrap_or_else(PoisonError::into_inner))
}

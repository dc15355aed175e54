//! System maths, moved by one unit in the last place, as another C library might round it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::interface::Probe;
use crate::run::{count_off, for_engine, note_maths};

static UP: AtomicBool = AtomicBool::new(false);
/// How many more inexact results to move.
static LEFT: AtomicU64 = AtomicU64::new(0);

pub(crate) fn begin_run(probe: Probe) {
    let (up, calls) = match probe {
        Probe::Nudge(up, calls) => (up, calls),
        _ => (false, 0),
    };
    UP.store(up, Relaxed);
    LEFT.store(calls, Relaxed);
}

/// What to add to the bits of a result. A result with few significant bits, such as `pow(2, 10)`,
/// or of a zero argument, such as `atan2(0, -1)`, is exact in every library and stays.
fn nudge(function: &str, arguments: &[f64], result: f64, spare_bits: u32) -> i32 {
    if LEFT.load(Relaxed) == 0 {
        return 0;
    }
    let whole = |x: f64| x.abs() < 9e15 && x as i64 as f64 == x;
    let exact = !result.is_normal()
        || result.to_bits().trailing_zeros() >= spare_bits
        || arguments.iter().any(|x| !x.is_normal())
        || (function == "pow" && whole(result) && arguments.iter().copied().all(whole));
    let step = || {
        if count_off(&LEFT)? {
            note_maths(function);
        }
        Some(if UP.load(Relaxed) { 1 } else { -1 })
    };
    match exact {
        true => 0,
        false => for_engine(step).unwrap_or(0),
    }
}

fn wide(function: &str, arguments: &[f64], result: f64) -> f64 {
    let step = nudge(function, arguments, result, 20);
    f64::from_bits(result.to_bits().wrapping_add_signed(step.into()))
}

fn narrow(function: &str, arguments: &[f64], result: f32) -> f32 {
    // Widening adds 29 zero bits.
    let step = nudge(function, arguments, result.into(), 29 + 10);
    f32::from_bits(result.to_bits().wrapping_add_signed(step))
}

/// Calls the function that the engine would have called.
macro_rules! original {
    ($name:ident($($argument:expr),*) as $kind:ty) => {
        match crate::linked_in::find(stringify!($name)) {
            Some(own) => std::mem::transmute::<usize, $kind>(own)($($argument),*),
            None => real!($name($($argument),*) as $kind),
        }
    };
}

macro_rules! stand_in {
    ($float:ty, $moved:ident, sincos $name:ident $sin:ident $cos:ident) => {
        const _: () = {
            #[export_name = stringify!($name)]
            unsafe extern "C" fn moved(x: $float, sin: *mut $float, cos: *mut $float) {
                type Real = extern "C" fn($float, &mut $float, &mut $float);
                let mut results = (0.0, 0.0);
                // SAFETY: the signature is C's, and its caller passes two writable floats.
                unsafe {
                    original!($name(x, &mut results.0, &mut results.1) as Real);
                    *sin = $moved(stringify!($sin), &[x.into()], results.0);
                    *cos = $moved(stringify!($cos), &[x.into()], results.1);
                }
            }
        };
    };
    ($float:ty, $moved:ident, $name:ident($($argument:ident),+)) => {
        const _: () = {
            #[export_name = stringify!($name)]
            extern "C" fn moved($($argument: $float),+) -> $float {
                // SAFETY: the function has this signature in every C library, and takes any float.
                let result = unsafe {
                    original!($name($($argument),+) as extern "C" fn($($argument: $float),+) -> $float)
                };
                $moved(stringify!($name), &[$($argument.into()),+], result)
            }
        };
    };
    ($($wide:ident $narrow:ident $arguments:tt)+) => {$(
        stand_in!(f64, wide, $wide $arguments);
        stand_in!(f32, narrow, $narrow $arguments);
    )+};
}

stand_in! {
    sin sinf(x) cos cosf(x) tan tanf(x) asin asinf(x) acos acosf(x) atan atanf(x) atan2 atan2f(y, x)
    sinh sinhf(x) cosh coshf(x) tanh tanhf(x) asinh asinhf(x) acosh acoshf(x) atanh atanhf(x)
    exp expf(x) exp2 exp2f(x) exp10 exp10f(x) expm1 expm1f(x)
    log logf(x) log2 log2f(x) log10 log10f(x) log1p log1pf(x)
    pow powf(x, y) cbrt cbrtf(x) hypot hypotf(x, y) tgamma tgammaf(x) erf erff(x)
}
// The compiler merges `sin` and `cos` of one argument into this call.
stand_in!(f64, wide, sincos sincos sin cos);
stand_in!(f32, narrow, sincos sincosf sinf cosf);

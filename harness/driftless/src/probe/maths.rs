//! System maths, moved by one unit in the last place, as another C library might round it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{atomic::AtomicBool, Mutex};

use crate::protocol::{Callee, Probe};

static UP: AtomicBool = AtomicBool::new(false);
/// How many more inexact results to move.
static LEFT: Mutex<u64> = Mutex::new(0);

pub(super) fn set(probe: Probe) {
    let (up, calls) = match probe {
        Probe::Nudge(up, calls) => (up, calls),
        _ => (false, 0),
    };
    UP.store(up, Relaxed);
    *LEFT.lock().expect("never held over a panic") = calls;
}

/// What to add to the bits of a result. A result with few significant bits, such as `pow(2, 10)`,
/// or of a zero argument, such as `atan2(0, -1)`, is exact in every library and stays.
fn nudge(function: &str, arguments: &[f64], result: f64, spare_bits: u32) -> i32 {
    let whole = |x: f64| x.abs() < 9e15 && x as i64 as f64 == x;
    let exact = !result.is_normal()
        || result.to_bits().trailing_zeros() >= spare_bits
        || arguments.iter().any(|x| !x.is_normal())
        || (function == "pow" && whole(result) && arguments.iter().copied().all(whole));
    let mut left = LEFT.lock().expect("never held over a panic");
    if exact || *left == 0 {
        return 0;
    }
    *left -= 1;
    let last = *left == 0;
    drop(left);
    if last {
        crate::trace::record(Callee::Maths(function.to_owned()));
    }
    if UP.load(Relaxed) {
        1
    } else {
        -1
    }
}

#[inline(never)]
fn wide(function: &str, arguments: &[f64], result: f64) -> f64 {
    let step = nudge(function, arguments, result, 20);
    f64::from_bits(result.to_bits().wrapping_add_signed(step.into()))
}

#[inline(never)]
fn narrow(function: &str, arguments: &[f64], result: f32) -> f32 {
    // Widening adds 29 zero bits.
    let step = nudge(function, arguments, result.into(), 29 + 10);
    f32::from_bits(result.to_bits().wrapping_add_signed(step))
}

macro_rules! wrap {
    ($float:ty, $moved:ident, sincos $name:ident $sin:ident $cos:ident) => {
        const _: () = {
            #[export_name = concat!("__wrap_", stringify!($name))]
            unsafe extern "C" fn wrapped(x: $float, sin: *mut $float, cos: *mut $float) {
                type Real = extern "C" fn($float, &mut $float, &mut $float);
                let mut results = (0.0, 0.0);
                // SAFETY: the signature is C's, and its caller passes two writable floats.
                unsafe {
                    real!($name as Real)(x, &mut results.0, &mut results.1);
                    *sin = $moved(stringify!($sin), &[x.into()], results.0);
                    *cos = $moved(stringify!($cos), &[x.into()], results.1);
                }
            }
        };
    };
    ($float:ty, $moved:ident, $name:ident($($argument:ident),+)) => {
        const _: () = {
            #[export_name = concat!("__wrap_", stringify!($name))]
            extern "C" fn wrapped($($argument: $float),+) -> $float {
                // SAFETY: the function has this signature in every C library, and takes any float.
                let real = unsafe { real!($name as extern "C" fn($($argument: $float),+) -> $float) };
                $moved(stringify!($name), &[$($argument.into()),+], real($($argument),+))
            }
        };
    };
    ($($wide:ident $narrow:ident $arguments:tt)+) => {$(
        wrap!(f64, wide, $wide $arguments);
        wrap!(f32, narrow, $narrow $arguments);
    )+};
}

wrap! {
    sin sinf(x) cos cosf(x) tan tanf(x) asin asinf(x) acos acosf(x) atan atanf(x) atan2 atan2f(y, x)
    sinh sinhf(x) cosh coshf(x) tanh tanhf(x) asinh asinhf(x) acosh acoshf(x) atanh atanhf(x)
    exp expf(x) exp2 exp2f(x) exp10 exp10f(x) expm1 expm1f(x)
    log logf(x) log2 log2f(x) log10 log10f(x) log1p log1pf(x)
    pow powf(x, y) cbrt cbrtf(x) hypot hypotf(x, y) tgamma tgammaf(x) erf erff(x)
}
// The compiler merges `sin` and `cos` of one argument into this call.
wrap!(f64, wide, sincos sincos sin cos);
wrap!(f32, narrow, sincos sincosf sinf cosf);

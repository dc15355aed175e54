//! Stand-ins for C library functions, in a build that the CLI links with `--wrap`. They let it ask
//! what a trajectory depends on: move a result or pin a source, and see whether the state follows.
//!
//! The library of the host's plain build has them too, where nothing calls them, so that probing does
//! not have to wait for it. Only a wrapped link knows the real functions' names, so the adapter refers
//! to those.

// Interposing means defining and calling C symbols.
#![allow(unsafe_code)]

macro_rules! wrapped {
    ($($name:ident)+) => {
        /// The symbols that get wrappers.
        pub const WRAPPED: &[&str] = &[$(stringify!($name)),+];

        /// The functions that the wrappers stand in for.
        #[allow(dead_code)] // Other systems have no wrappers.
        pub struct RealFunctions {
            $($name: unsafe extern "C" fn(),)+
        }

        impl RealFunctions {
            /// Whatever uses this links only with `--wrap`.
            pub const LINKED: Self = Self {$(
                $name: {
                    extern "C" {
                        #[link_name = concat!("__real_", stringify!($name))]
                        fn real();
                    }
                    real
                },
            )+};
        }
    };
}

wrapped! {
    sin sinf cos cosf sincos sincosf tan tanf asin asinf acos acosf atan atanf atan2 atan2f
    sinh sinhf cosh coshf tanh tanhf asinh asinhf acosh acoshf atanh atanhf
    exp expf exp2 exp2f exp10 exp10f expm1 expm1f log logf log2 log2f log10 log10f log1p log1pf
    pow powf cbrt cbrtf hypot hypotf tgamma tgammaf erf erff
    clock_gettime getrandom dlsym syscall open64 sched_getaffinity pthread_create
}

/// The functions of the system's maths library whose rounding no standard specifies.
pub const MATHS: &[&str] = WRAPPED.split_at(WRAPPED.len() - 7).0;

/// The function that a wrapper stands in for, given its type.
#[cfg(probes)]
macro_rules! real {
    ($name:ident as $kind:ty) => {
        std::mem::transmute::<unsafe extern "C" fn(), $kind>(super::real_functions().$name)
    };
}

#[cfg(probes)]
mod maths;
#[cfg(probes)]
mod sources;

/// # Safety
///
/// Only a wrapper may ask, since only a link that has them has these.
#[cfg(probes)]
unsafe fn real_functions() -> &'static RealFunctions {
    extern "Rust" {
        /// `main!` defines it.
        static DRIFTLESS_REAL_FUNCTIONS: Option<RealFunctions>;
    }
    // SAFETY: the caller's promise.
    unsafe { DRIFTLESS_REAL_FUNCTIONS.as_ref().unwrap_unchecked() }
}

pub(crate) fn set(_probe: crate::protocol::Probe) {
    #[cfg(probes)]
    {
        maths::set(_probe);
        sources::set(_probe);
    }
}

//! Puts a simulation under `cargo driftless`, which checks that it plays out bit for bit the same
//! on every target, compiler and revision.
//!
//! Implement [`Simulation`] and hand it to [`main!`]:
//!
//! ```no_run
//! struct Counter(u64);
//!
//! impl driftless::Simulation for Counter {
//!     const NAME: &'static str = "counter";
//!     const RULES: u32 = 1;
//!     type Setup = ();
//!     type Input = u64;
//!
//!     fn start(seed: u64, _setup: ()) -> driftless::Result<Self> {
//!         Ok(Self(seed))
//!     }
//!
//!     fn step(&mut self, inputs: &[u64]) -> driftless::Result<()> {
//!         self.0 = inputs.iter().fold(self.0, |sum, input| sum.wrapping_add(*input));
//!         Ok(())
//!     }
//!
//!     fn state(&self) -> impl serde::Serialize {
//!         self.0
//!     }
//! }
//!
//! driftless::main!(Counter);
//! ```
//!
//! [`Save`], [`Rollback`], [`FastForward`], [`Present`] and [`Invariants`] are optional. Each one
//! that a simulation implements is checked, with nothing to register.

#![warn(missing_docs)]

#[cfg(feature = "coverage")]
mod coverage;
mod digest;
mod error;
mod float_control;
pub mod hooks;
#[cfg(interposes)]
mod interpose;
#[cfg(not(interposes))]
mod interpose {
    use crate::protocol::{Uses, Variations};

    pub(crate) fn begin_run(_: &Variations) -> std::io::Result<()> {
        Ok(())
    }
    pub(crate) fn begin_tick(_: u64) {}
    pub(crate) fn uses() -> Uses {
        Uses::default()
    }
    pub(crate) fn unseen<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}
mod order;
mod probe;

mod simulation;
mod sort;
mod trace;
#[cfg(logs)]
mod trail;
#[cfg(not(logs))]
mod trail {
    use crate::protocol::{Focus, Log, Phase};

    pub(crate) fn begin(_: &Focus) {}

    #[cfg(varies)]
    pub(crate) fn has_begun() -> bool {
        false
    }

    pub(crate) fn listen(_: Option<Phase>) {}

    pub(crate) fn take() -> Option<Log> {
        None
    }
}

// What the CLI and the macros need. None of it is stable.
#[doc(hidden)]
pub mod guest;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod protocol;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod snapshots;
#[doc(hidden)]
pub mod state;

pub use digest::Digester;
pub use error::{Error, Result};
#[doc(inline)]
pub use guest::read_asset;
pub use order::{ordered, unordered, Ordered, Unordered};
#[doc(inline)]
pub use session::{Recorder, Refusal, Session, SessionLimits};
pub use simulation::{
    FastForward, Invariants, Present, Rollback, RollbackMut, Save, SaveMut, Simulation,
};
pub use trace::{drawn, Draw};
#[cfg(feature = "strategies")]
pub use {proptest, simulation::Strategies};

/// Defines the `main` function of an adapter that offers these simulations to the CLI.
#[macro_export]
macro_rules! main {
    ($($simulation:ty),+ $(,)?) => {
        const _: () = {
            #[no_mangle]
            static DRIFTLESS_REAL_FUNCTIONS: ::std::option::Option<$crate::guest::RealFunctions> =
                match option_env!("DRIFTLESS_WRAPS") {
                    ::std::option::Option::Some(_) => {
                        ::std::option::Option::Some($crate::guest::RealFunctions::LINKED)
                    }
                    ::std::option::Option::None => ::std::option::Option::None,
                };
        };

        fn main() -> ::std::process::ExitCode {
            #[allow(unused_imports)]
            use $crate::guest::Absent as _;
            use $crate::guest::{Abilities, Detect};
            $crate::guest::serve(cfg!(debug_assertions), &[$(&Abilities::<$simulation> {
                save: Detect::<$simulation>::SAVE.or(Detect::<$simulation>::SAVE_MUT),
                rollback: Detect::<$simulation>::ROLLBACK.or(Detect::<$simulation>::ROLLBACK_MUT),
                present: Detect::<$simulation>::PRESENT,
                fast_forward: Detect::<$simulation>::FAST_FORWARD,
                invariants: Detect::<$simulation>::INVARIANTS,
                strategies: Detect::<$simulation>::STRATEGIES,
            }),+])
        }

        #[test]
        fn goldens_are_in_use() -> ::std::io::Result<()> {
            $crate::snapshots::mark_as_referenced(env!("CARGO_MANIFEST_DIR"))
        }
    };
}

/// Defines the `main` of a test with `harness = false` in the adapter's package, which then has one
/// test for each golden. It takes the name of the adapter's binary.
#[macro_export]
macro_rules! golden_tests {
    ($binary:literal) => {
        fn main() -> ::std::process::ExitCode {
            $crate::snapshots::test(
                env!("CARGO_MANIFEST_DIR"),
                env!(concat!("CARGO_BIN_EXE_", $binary)),
            )
        }
    };
}

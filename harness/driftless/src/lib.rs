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
//! [`Save`], [`Rollback`], [`FastForward`], [`Present`], [`Transmit`] and [`Invariants`] are optional.
//! Each one that a simulation implements is checked, with nothing to register.
//!
//! A game that only records or validates sessions, or marks its draws, depends on this crate with
//! `default-features = false`. That leaves out the feature `adapter`: [`main!`], [`golden_tests!`],
//! [`hooks`] and [`read_asset`].

#![warn(missing_docs)]
// Part of the private modules is there only for the CLI. A build with that feature finds what is dead.
#![cfg_attr(
    not(feature = "internals"),
    allow(dead_code, unreachable_pub, unused_imports, unused_macros)
)]

#[macro_use]
#[doc(hidden)]
mod wire;

#[doc(hidden)]
mod build;
mod digest;
mod draws;
mod error;
#[cfg(feature = "adapter")]
mod guest;
mod order;
mod simulation;
#[cfg(feature = "adapter")]
mod snapshots;

// What the CLI shares with the library is private unless it is the CLI that is being built.
#[cfg(not(feature = "internals"))]
mod json;
#[cfg(not(feature = "internals"))]
mod session;
#[cfg(not(feature = "internals"))]
mod state;

#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod json;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod session;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod state;
#[cfg(all(feature = "coverage", feature = "internals"))]
#[doc(hidden)]
pub use guest::explore;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub use guest::{hosting, protocol, search};

pub use digest::Digester;
pub use draws::{drawn, Draw};
pub use error::{Error, Result};
#[cfg(feature = "adapter")]
pub use guest::{hooks, read_asset};
pub use order::{ordered, unordered, Ordered, Unordered};
#[doc(inline)]
pub use session::{Recorder, Refusal, Session, SessionLimits};
pub use simulation::{
    FastForward, Invariants, Present, Rollback, RollbackMut, Save, SaveMut, Simulation, Transmit,
};
#[cfg(feature = "strategies")]
pub use {proptest, simulation::Strategies};

/// What the macros expand to. None of it is stable.
#[cfg(feature = "adapter")]
#[doc(hidden)]
pub mod __private {
    pub use crate::guest::{serve, Abilities, Absent, Detect, Hosted};
    pub use crate::snapshots::*;
}

/// Defines the `main` function of an adapter that offers these simulations to the CLI.
#[cfg(feature = "adapter")]
#[macro_export]
macro_rules! main {
    ($($simulation:ty),+ $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            #[allow(unused_imports)]
            use $crate::__private::Absent as _;
            use $crate::__private::{Abilities, Detect};
            $crate::__private::serve(cfg!(debug_assertions), &[$(&Abilities::<$simulation> {
                save: Detect::<$simulation>::SAVE.or(Detect::<$simulation>::SAVE_MUT),
                rollback: Detect::<$simulation>::ROLLBACK.or(Detect::<$simulation>::ROLLBACK_MUT),
                present: Detect::<$simulation>::PRESENT,
                transmit: Detect::<$simulation>::TRANSMIT,
                fast_forward: Detect::<$simulation>::FAST_FORWARD,
                invariants: Detect::<$simulation>::INVARIANTS,
                strategies: Detect::<$simulation>::STRATEGIES,
            }),+])
        }

        #[test]
        fn goldens_are_in_use() -> ::std::io::Result<()> {
            $crate::__private::mark_as_referenced(env!("CARGO_MANIFEST_DIR"))
        }
    };
}

/// Defines the `main` of a test with `harness = false` in the adapter's package, which then has one
/// test for each golden. It takes the name of the adapter's binary.
#[cfg(feature = "adapter")]
#[macro_export]
macro_rules! golden_tests {
    ($binary:literal) => {
        fn main() -> ::std::process::ExitCode {
            $crate::__private::test(
                env!("CARGO_MANIFEST_DIR"),
                env!(concat!("CARGO_BIN_EXE_", $binary)),
            )
        }
    };
}

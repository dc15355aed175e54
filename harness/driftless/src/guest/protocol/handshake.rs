//! The adapter's first message: which protocol it speaks, what it is, and what it can do.

use crate::build::Build;
use crate::wire::{encode, Version};

/// The number of the latest version. Adding a field, a mode or a request does not raise it.
pub const VERSION: u32 = Version::LATEST as u32;

/// Something that not every adapter can do. The CLI asks before it relies on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    /// It fills in [`Call::addresses`](super::Call::addresses).
    Addresses,
    /// It answers [`Request::Invent`](super::Request::Invent), and plays in the sparse mode.
    Search,
    /// It answers [`Request::Measure`](super::Request::Measure). In Rust, only an instrumented build does.
    Coverage,
    /// A build with [`Self::Trail`] can be made from its library.
    Instrumentable,
    /// It logs the tick in [`PlayOptions::focus`](super::PlayOptions::focus). The log is empty
    /// unless the engine is instrumented.
    Trail,
    /// It heeds [`PlayOptions::pause`](super::PlayOptions::pause). Only a build for a debugger does.
    Pause,
    /// It heeds those [`Variations`](super::Variations) that need no help from the system.
    Variations,
    /// It plays a script that has a save or packed inputs.
    Sessions,
    /// The shim is in its process, and it heeds [`Probe::Nudge`](super::Probe::Nudge).
    Shim,
    /// That shim reports [`Uses`](super::Uses), and heeds every variation and probe.
    Interposes,
    /// It heeds [`Variations::autosave`](super::Variations::autosave).
    Autosave,
    /// It heeds [`Variations::transmits`](super::Variations::transmits).
    Transmit,
    /// The engine runs in a runtime that hides addresses and has inexact maths of its own. Its own
    /// choices to vary come with the shim.
    Runtime,
    /// It answers [`Request::Explore`](super::Request::Explore). Only an instrumented build can.
    Explore,
}

impl Capability {
    /// What [`Hello::capabilities`] calls it. A released name never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Addresses => "addresses",
            Self::Search => "search",
            Self::Coverage => "coverage",
            Self::Instrumentable => "instrumentable",
            Self::Trail => "trail",
            Self::Pause => "pause",
            Self::Variations => "variations",
            Self::Sessions => "sessions",
            Self::Shim => "shim",
            Self::Interposes => "interposes",
            Self::Autosave => "autosave",
            Self::Transmit => "transmit",
            Self::Runtime => "runtime",
            Self::Explore => "explore",
        }
    }
}

wire_struct! {
    pub struct Hello {
        /// The adapter's [`ENCODING`](super::ENCODING).
        pub encoding: u32,
        pub build: Build,
        pub simulations: Vec<Offer>,
    } added {
        /// Names, so that a CLI can ignore those that it does not know.
        pub capabilities: Vec<String>,
    }

    /// A simulation, and which of the optional traits it implements.
    #[derive(Default)]
    pub struct Offer {
        pub name: String,
        pub rules: u32,
        pub save: bool,
        pub rollback: bool,
        pub fast_forward: bool,
        pub invariants: bool,
        pub strategies: bool,
    } added {
        /// None without `Save`, and from a library that has no such constant.
        pub save_version: Option<u32>,
        pub present: bool,
        pub transmit: bool,
    }
}

/// Why a first message could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadHello {
    /// Its version is later than [`VERSION`].
    Newer,
    Malformed,
}

impl Hello {
    /// The whole first message. It starts with a zero and the version in every version, so that any
    /// CLI can tell that it needs an upgrade.
    pub fn to_message(&self) -> Vec<u8> {
        [&[0][..], &VERSION.to_le_bytes(), &encode(self)].concat()
    }

    pub fn from_message(message: &[u8]) -> Result<(Version, Self), BadHello> {
        let Some((&[0, ref number @ ..], hello)) = message.split_first_chunk::<5>() else {
            return Err(BadHello::Malformed);
        };
        let version = match u32::from_le_bytes(*number) {
            0 => return Err(BadHello::Malformed),
            1 => Version::V1,
            2 => Version::V2,
            3 => Version::V3,
            _ => return Err(BadHello::Newer),
        };
        let hello = version.decode(hello).map_err(|_| BadHello::Malformed)?;
        Ok((version, hello))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hello() -> Hello {
        Hello {
            encoding: 1,
            build: Build {
                target: "wasm32-wasip1".into(),
                compiler: "rustc 1.80.1".into(),
                debug_assertions: false,
                target_features: Vec::new(),
            },
            simulations: Vec::new(),
            capabilities: vec!["from-the-future".into()],
        }
    }

    #[test]
    fn a_hello_with_an_unknown_capability_is_read() {
        let read = Hello::from_message(&hello().to_message());
        assert_eq!(read, Ok((Version::LATEST, hello())));
    }

    #[test]
    fn the_version_is_where_a_cli_of_version_1_looks_for_it() {
        assert_eq!(hello().to_message()[..5], [0, 3, 0, 0, 0]);
    }
}

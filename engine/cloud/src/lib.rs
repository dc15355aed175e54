//! Saves and sessions over an unreliable network.
//!
//! [`Cloud`] holds a server, its clients and the messages between them. Time passes and a message
//! arrives only when an [`Input`] says so, which makes every interleaving a list of inputs.
//!
//! ```
//! use cloud::{Action, Cloud, Input, Setup};
//!
//! let mut cloud = Cloud::new(&Setup::default())?;
//! let load = Action::Load { slot: 0 };
//! for action in [load, Action::Progress, Action::Close] {
//!     cloud.apply(Input::Player { client: 0, action });
//!     cloud.apply(Input::DeliverAll);
//! }
//! assert_eq!(cloud.server().accounts()[0].slots[0].save.signature, 1);
//! # Ok::<(), cloud::SetupError>(())
//! ```

mod character;
mod client;
mod input;
mod message;
mod network;
mod server;
mod session;
mod world;

pub use character::Character;
pub use client::{Client, Screen};
pub use input::{Action, Evidence, Forgery, Input, Setup, Verdict};
pub use message::{Message, Reply, Request, Save, Stamp};
pub use network::MAX_IN_FLIGHT;
pub use server::{Account, Overwritten, Ranking, SLOTS, Server, Slot};
pub use session::Session;
pub use world::{Cloud, MAX_CLIENTS, SetupError};

/// Raised whenever the same setup and inputs would play out differently, so also with the dungeon's.
pub const RULES: u32 = 3;

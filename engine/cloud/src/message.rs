//! What travels between a client and the server.

use serde::Serialize;

use crate::{Character, Evidence};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    ToServer { client: u8, request: Request },
    ToClient { client: u8, reply: Reply },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// `load` numbers the client's attempts, so that it can tell which one an answer is for.
    Claim {
        slot: u8,
        load: u64,
    },
    Write {
        slot: u8,
        save: Save,
    },
    Register,
    Submit(Evidence),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Loaded {
        load: u64,
        claim: u64,
        save: Save,
    },
    Written {
        slot: u8,
        save: Save,
    },
    /// The answer to a write under a claim that is no longer the latest.
    Superseded {
        slot: u8,
        claim: u64,
    },
    /// The broadcast of a new claim. It is a courtesy: safety does not depend on it.
    Claimed {
        slot: u8,
        claim: u64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Save {
    pub stamp: Stamp,
    /// Counts the changes of the dungeon's signature. Zero is a new game.
    pub signature: u64,
    pub character: Character,
}

/// Orders the saves of a slot without trusting any clock: by claim, then by write within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Stamp {
    pub claim: u64,
    pub write: u64,
}

//! What a slot holds: a real dungeon save, and the log that led to it.

use std::sync::Arc;
use std::time::Duration;

use dungeon::{Game, Input, LoggedGame, MS_PER_TICK, Recap, Refusal, Setup, account_seed};
use serde::{Serialize, Serializer};

use crate::Forgery;

/// A real server keeps this to itself, and hands a player only the seed.
const SECRET: &[u8] = b"cloud secret";
/// How far a device's clock may run ahead of the server's.
const GRACE_MS: u64 = 60_000;
const HOUR_MS: i64 = 3_600_000;

/// Empty until the slot is first claimed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Character {
    #[serde(serialize_with = "bytes")]
    pub save: Arc<[u8]>,
    #[serde(serialize_with = "log_without_builds")]
    pub log: Arc<[u8]>,
}

fn bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// A log names the build that wrote it, which must not count as state.
fn log_without_builds<S: Serializer>(log: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(dungeon::logged_ticks(log))
}

fn owner(account: u8, slot: u8) -> String {
    format!("{account}/{slot}")
}

impl Character {
    pub(crate) fn new(account: u8, slot: u8, now_ms: u64) -> Self {
        let seed = account_seed(SECRET, &owner(account, slot));
        Self::of(&LoggedGame::new(seed, Setup::default()), now_ms)
    }

    fn of(player: &LoggedGame, now_ms: u64) -> Self {
        Self {
            save: player.save_at(now_ms as i64).into(),
            log: player.log().into(),
        }
    }

    pub fn game(&self) -> Option<Game> {
        Game::load(&self.save).ok()
    }

    pub(crate) fn is_in_combat(&self) -> bool {
        self.game().is_some_and(|game| game.is_in_combat())
    }

    /// Catches up on the time since it was saved, and plays a tick with these inputs.
    pub(crate) fn played(&self, inputs: &[Input], now_ms: u64) -> Option<Self> {
        Some(self.played_with_recap(inputs, now_ms)?.0)
    }

    pub(crate) fn played_with_recap(
        &self,
        inputs: &[Input],
        now_ms: u64,
    ) -> Option<(Self, Option<Recap>)> {
        // Resuming and the step take a tick each, which the log must not claim on top of the absence.
        let back_ms = now_ms as i64 - 2 * MS_PER_TICK as i64;
        let (mut player, report) = LoggedGame::resume(&self.save, &self.log, back_ms).ok()?;
        player.step(inputs);
        Some((Self::of(&player, now_ms), report.recap))
    }

    pub(crate) fn forged(&self, forgery: Forgery, now_ms: u64) -> Option<Self> {
        let an_hour = [Input::StartCombat, Input::Absence { ms: HOUR_MS }];
        match forgery {
            Forgery::Save => Some(Self {
                save: self.played(&an_hour, now_ms)?.save,
                log: Arc::clone(&self.log),
            }),
            Forgery::Time => self.played(&an_hour, now_ms),
            Forgery::Seed => Self::new(u8::MAX, 0, now_ms).played(&[Input::StartCombat], now_ms),
        }
    }

    /// The game that its log leads to. The save is never read.
    pub(crate) fn validate(&self, account: u8, slot: u8, passed_ms: u64) -> Result<Game, Refusal> {
        dungeon::validate(
            &self.log,
            SECRET,
            &owner(account, slot),
            Duration::from_millis(passed_ms + GRACE_MS),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_honest_log_stays_valid_however_often_it_is_resumed() {
        let play = |it: Character, second: u64| it.played(&[], second * 1000).unwrap();
        let character = (1..=700).fold(Character::new(0, 0, 0), play);
        assert_eq!(character.validate(0, 0, 700_000).ok(), character.game());
    }
}

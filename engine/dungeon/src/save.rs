//! Saves and their signature.

use sha2::{Digest, Sha256};

use crate::envelope::{Envelope, put, take};
use crate::{CatchUp, FormatError, Game, Points};

pub const SAVE_FORMAT: u16 = 4;
pub const MAX_SAVE_BYTES: usize = 1024;

const SAVE: Envelope = Envelope {
    kind: "save",
    magic: *b"DSAV",
    format: SAVE_FORMAT,
    limit_bytes: MAX_SAVE_BYTES,
};

/// Tells whether there is anything new to save. It proves nothing about who made the save.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature([u8; 32]);

/// What a save holds.
pub(crate) struct Saved {
    pub(crate) game: Game,
    pub(crate) absence_ms: i64,
    /// How many ticks its log had, if a [`LoggedGame`](crate::LoggedGame) made it.
    pub(crate) logged_ticks: Option<u64>,
}

impl Game {
    /// A save with no time, from which nothing is caught up.
    pub fn save(&self) -> Vec<u8> {
        SAVE.seal(&self.payload())
    }

    /// A save that holds the time, in milliseconds by any one clock.
    pub fn save_at(&self, now_ms: i64) -> Vec<u8> {
        SAVE.seal(&[&self.payload()[..], &now_ms.to_le_bytes()].concat())
    }

    pub(crate) fn save_beside_log(&self, now_ms: i64, logged_ticks: u64) -> Vec<u8> {
        let (time, ticks) = (now_ms.to_le_bytes(), logged_ticks.to_le_bytes());
        SAVE.seal(&[&self.payload()[..], &time, &ticks].concat())
    }

    /// Loads a save, and plays the time since it was made.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn load_at(save: &[u8], now_ms: i64) -> Result<(Self, CatchUp), FormatError> {
        let mut saved = Self::open_save(save, now_ms)?;
        let report = saved.game.catch_up(saved.absence_ms);
        Ok((saved.game, report))
    }

    /// The game as it was saved.
    ///
    /// # Errors
    /// If `save` is oversized, of another format version, damaged, or describes a state that play
    /// cannot reach.
    pub fn load(save: &[u8]) -> Result<Self, FormatError> {
        Ok(Self::open_save(save, 0)?.game)
    }

    pub(crate) fn open_save(save: &[u8], now_ms: i64) -> Result<Saved, FormatError> {
        let mut payload = SAVE.open(save)?;
        let game: Self = take(&mut payload)?;
        let mut number = || {
            let (bytes, rest) = payload.split_first_chunk()?;
            payload = rest;
            Some(*bytes)
        };
        let saved_at_ms = number().map_or(now_ms, i64::from_le_bytes);
        let logged_ticks = number().map(u64::from_le_bytes);
        if !payload.is_empty() {
            return Err(FormatError::Malformed("there is data after the game"));
        }
        game.check_invariants().map_err(FormatError::Impossible)?;
        Ok(Saved {
            game,
            absence_ms: now_ms.saturating_sub(saved_at_ms),
            logged_ticks,
        })
    }

    /// Covers everything but health, which changes by itself while the hero rests.
    pub fn signature(&self) -> Signature {
        let mut progress = self.clone();
        progress.hero.health = Points::ZERO;
        Signature(Sha256::digest(progress.payload()).into())
    }

    fn payload(&self) -> Vec<u8> {
        let mut payload = Vec::with_capacity(128);
        put(&mut payload, self);
        payload
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Combat, Input, Place, Recipe, Setup};

    fn mid_fight() -> Game {
        let mut game = Game::new(3, Setup::default());
        game.step(&[Input::StartCombat, Input::Craft(Recipe::Weapon)]);
        game.fast_forward(150);
        game
    }

    #[test]
    fn only_format_version_4_loads() {
        for found in [0, 3, 4, 5, u16::MAX] {
            let envelope = Envelope {
                format: found,
                ..SAVE
            };
            let supported = 4;
            let expected = (found != 4).then_some(FormatError::Incompatible { found, supported });
            let save = envelope.seal(&mid_fight().payload());
            assert_eq!(Game::load(&save).err(), expected);
        }
    }

    #[test]
    fn every_truncation_is_called_one() {
        let save = mid_fight().save();
        for length in 0..save.len() {
            assert_eq!(Game::load(&save[..length]), Err(FormatError::Truncated));
        }
    }

    #[test]
    fn every_flipped_bit_is_refused() {
        let save = mid_fight().save();
        for bit in 0..8 * save.len() {
            let mut damaged = save.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let error = Game::load(&damaged).unwrap_err();
            let in_header = bit / 8 < 14;
            assert!(in_header || error == FormatError::Checksum, "{error}");
        }
    }

    #[test]
    fn other_files_are_refused_by_kind_or_by_size() {
        let limit_bytes = MAX_SAVE_BYTES;
        let errors = [0, 1].map(|extra| Game::load(&vec![0; limit_bytes + extra]).unwrap_err());
        let oversized = FormatError::Oversized { limit_bytes };
        assert_eq!(errors, [FormatError::WrongKind("save"), oversized]);
    }

    #[test]
    fn data_after_the_game_is_refused() {
        let save = SAVE.seal(&[mid_fight().payload(), vec![0]].concat());
        assert!(matches!(Game::load(&save), Err(FormatError::Malformed(_))));
    }

    #[test]
    fn a_state_that_play_cannot_reach_is_refused() {
        let forgeries: [fn(&mut Game); 9] = [
            |game| game.hero.level = 50,
            |game| game.hero.experience = 1_000_000,
            |game| game.hero.health = Points::MAX,
            |game| game.hero.health = Points::ZERO,
            |game| game.hero.potions = 6,
            |game| game.upgrade = 11,
            |game| game.place = Place::Peak,
            |game| game.fight.room = 1,
            |game| game.leave_fight(Combat::Locked),
        ];
        for forge in forgeries {
            let mut game = mid_fight();
            forge(&mut game);
            let loaded = Game::load(&game.save());
            assert!(
                matches!(loaded, Err(FormatError::Impossible(_))),
                "{game:?}"
            );
        }
    }

    #[test]
    fn an_edit_under_a_fresh_checksum_is_refused_or_plays_soundly() {
        let payload = mid_fight().payload();
        for index in 0..payload.len() {
            for byte in [0, 1, 2, 0x7f, 0x80, 0xff] {
                let mut edited = payload.clone();
                edited[index] = byte;
                if let Ok(mut game) = Game::load(&SAVE.seal(&edited)) {
                    game.catch_up(30_000);
                    assert_eq!(game.check_invariants(), Ok(()));
                }
            }
        }
    }

    #[test]
    fn the_signature_changes_with_progress_but_not_with_idle_healing() {
        let mut game = Game::new(3, Setup::default());
        game.step(&[Input::StartCombat]);
        let at_first = game.signature();
        game.fast_forward(200);
        assert_ne!(game.signature(), at_first);

        game.step(&[Input::StopCombat]);
        let stopped = game.clone();
        game.fast_forward(100);
        assert!(game.hero.health > stopped.hero.health);
        assert_eq!(game.signature(), stopped.signature());
    }
}

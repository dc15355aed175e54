//! The record of a game's seed and inputs. A log is a driftless session with no digests.

use driftless::{Recorder, Session, SessionLimits, Simulation};

use crate::{CatchUp, FormatError, Game, Input, RULES, Refusal, Setup, upgrade_log};

pub const MAX_LOG_BYTES: usize = 256 << 20;
/// The time that a log claims is held against the server's clock instead.
const LIMITS: SessionLimits = SessionLimits {
    ticks: u64::MAX,
    bytes: MAX_LOG_BYTES,
};
pub(crate) const RECORDS: &str = "the game's values can all be recorded, in order and to memory";

/// The ticks of live play that a log claims. Zero if it does not open.
pub fn logged_ticks(log: &[u8]) -> u64 {
    Session::open(log, LIMITS).map_or(0, |session| session.ticks())
}

/// A log that is whole, and of these rules.
pub(crate) fn open(log: &[u8]) -> Result<Session<'_>, Refusal> {
    let session = Session::open(log, LIMITS)?;
    session.require_rules::<Game>()?;
    if !session.is_finished() {
        return Err(FormatError::Truncated.into());
    }
    Ok(session)
}

/// A game that logs whatever is done to it, so that the log cannot miss an input.
#[derive(Clone, Debug)]
pub struct LoggedGame {
    game: Game,
    recorder: Recorder,
    /// Of live play. Those of catch-ups are not among them.
    ticks: u64,
}

impl LoggedGame {
    pub fn new(seed: u64, setup: Setup) -> Self {
        let recorder = Recorder::new(Game::NAME, RULES, seed, &setup).and_then(Recorder::in_memory);
        Self {
            game: Game::new(seed, setup),
            recorder: recorder.expect(RECORDS),
            ticks: 0,
        }
    }

    /// Goes on after the game was quit, from a save and the log of that moment. The time since is
    /// caught up and logged, which takes one tick. If the save is from [`save_at`](Self::save_at) and
    /// the log went on after it, the log's later ticks are taken back.
    ///
    /// # Errors
    /// If either is damaged or cut short, or the log is of other rules or ends before the save.
    pub fn resume(save: &[u8], log: &[u8], now_ms: i64) -> Result<(Self, CatchUp), Refusal> {
        let saved = Game::open_save(save, now_ms)?;
        let (game, ms) = (saved.game, saved.absence_ms);
        let log = upgrade_log(log)?;
        let session = open(&log)?;
        let ticks = saved.logged_ticks.unwrap_or(session.ticks());
        if ticks > session.ticks() {
            return Err(Refusal::NewerSave);
        }
        let recorder = Recorder::new(
            Game::NAME,
            RULES,
            session.seed(),
            &Setup { mode: game.mode },
        );
        let recorder = recorder
            .and_then(|it| it.resume_in_memory(&log, ticks))
            .map_err(|_| Refusal::OtherCharacter)?;
        let mut player = Self {
            game,
            recorder,
            ticks,
        };
        player.log_ticks(1, &[Input::Absence { ms }]);
        let report = player.game.catch_up(ms);
        player.game.step(&[]);
        Ok((player, report))
    }

    pub fn game(&self) -> &Game {
        &self.game
    }

    pub fn step(&mut self, inputs: &[Input]) {
        self.log_ticks(1, inputs);
        self.game.step(inputs);
    }

    pub fn fast_forward(&mut self, ticks: u64) {
        self.log_ticks(ticks, &[]);
        self.game.fast_forward(ticks);
    }

    /// The last of them has these inputs.
    fn log_ticks(&mut self, count: u64, inputs: &[Input]) {
        if count > 0 && self.ticks < u64::MAX {
            self.ticks = self.ticks.saturating_add(count);
            self.recorder.record(self.ticks, inputs).expect(RECORDS);
        }
    }

    /// A save that holds the time, and how far the log has come. The game may be killed between
    /// writing the one and the other, which [`resume`](Self::resume) then notices.
    pub fn save_at(&self, now_ms: i64) -> Vec<u8> {
        self.game.save_beside_log(now_ms, self.ticks)
    }

    /// The bytes to keep beside the save, and to send to [`validate`](crate::validate).
    pub fn log(&self) -> Vec<u8> {
        self.recorder.to_session().expect(RECORDS)
    }
}

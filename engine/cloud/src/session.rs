//! A loaded slot, and when to write it.

use dungeon::Recap;
use serde::Serialize;

use crate::{Character, Forgery, Request, Save, Stamp};

const COMBAT_INTERVAL_MS: u64 = 15_000;
const DEBOUNCE_MS: u64 = 2_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Session {
    pub slot: u8,
    /// The game as it is now, stamped with the session's claim and its last write.
    pub current: Save,
    /// The newest save that the server is known to hold. A write that is lost leaves this behind
    /// `current`, so it is tried again.
    pub confirmed: Save,
    pub in_combat: bool,
    /// What the hero did while the slot was closed, if that is worth showing.
    pub recap: Option<Box<Recap>>,
    changed_at_ms: u64,
    written_at_ms: u64,
}

impl Session {
    /// A hero who was left fighting catches up on the time since the save.
    pub(crate) fn open(slot: u8, claim: u64, save: Save, now_ms: u64) -> Self {
        let stamp = Stamp { claim, write: 0 };
        let mut session = Self {
            slot,
            current: Save {
                stamp,
                ..save.clone()
            },
            confirmed: save,
            in_combat: false,
            recap: None,
            changed_at_ms: now_ms,
            written_at_ms: now_ms,
        };
        let fighter = Some(&session.current.character).filter(|it| it.is_in_combat());
        if let Some((character, recap)) = fighter.and_then(|it| it.played_with_recap(&[], now_ms)) {
            session.recap = recap.map(Box::new);
            session.change(Some(character), now_ms);
        }
        session
    }

    pub fn claim(&self) -> u64 {
        self.current.stamp.claim
    }

    pub(crate) fn progress(&mut self, now_ms: u64) {
        self.change(
            self.current
                .character
                .played(&[dungeon::Input::StartCombat], now_ms),
            now_ms,
        );
    }

    /// The hero has fought until now, and gains nothing from here on.
    pub(crate) fn stop_combat(&mut self, now_ms: u64) {
        self.in_combat = false;
        let character = &self.current.character;
        if character.is_in_combat() {
            self.change(
                character.played(&[dungeon::Input::StopCombat], now_ms),
                now_ms,
            );
        }
    }

    pub(crate) fn forge(&mut self, forgery: Forgery, now_ms: u64) {
        self.change(self.current.character.forged(forgery, now_ms), now_ms);
    }

    /// A hero who only rests has nothing new to save.
    fn change(&mut self, character: Option<Character>, now_ms: u64) {
        let signature = |it: &Character| it.game().map(|game| game.signature());
        let Some(character) = character else { return };
        if signature(&character) != signature(&self.current.character) {
            self.current.signature += 1;
            self.changed_at_ms = now_ms;
        }
        self.current.character = character;
    }

    /// In combat the signature never rests, so waiting for quiet would never save.
    pub(crate) fn autosave(&mut self, now_ms: u64) -> Option<Request> {
        let due_ms = if self.in_combat {
            self.written_at_ms + COMBAT_INTERVAL_MS
        } else {
            self.written_at_ms.max(self.changed_at_ms) + DEBOUNCE_MS
        };
        if now_ms < due_ms {
            return None;
        }
        self.write_if_changed(now_ms)
    }

    pub(crate) fn write_if_changed(&mut self, now_ms: u64) -> Option<Request> {
        if self.current.signature == self.confirmed.signature {
            return None;
        }
        self.current.stamp.write += 1;
        self.written_at_ms = now_ms;
        let (slot, save) = (self.slot, self.current.clone());
        Some(Request::Write { slot, save })
    }

    pub(crate) fn confirm(&mut self, save: Save) {
        if save.stamp.claim == self.claim() && save.stamp > self.confirmed.stamp {
            self.confirmed = save;
        }
    }
}

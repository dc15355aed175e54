//! Accounts, their slots, and the leaderboard.

use std::cmp::Reverse;

use serde::Serialize;

use crate::{Character, Evidence, Reply, Request, Save, Setup, Stamp};

pub const SLOTS: u8 = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Server {
    accounts: Vec<Account>,
    leaderboard: Vec<Ranking>,
    deadline_ms: u64,
    gold_cap: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Account {
    /// False for a guest.
    pub registered: bool,
    /// The slots as they were when the account asked to be ranked, and that time.
    pub submitted: Option<([Slot; SLOTS as usize], u64)>,
    pub slots: [Slot; SLOTS as usize],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Slot {
    /// Counts claims. The session that holds this number owns the slot.
    pub claim: u64,
    pub save: Save,
    /// When its character got its seed.
    issued_at_ms: u64,
    /// The highest stamp ever stored. Only the invariant reads it.
    newest: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Ranking {
    pub account: u8,
    /// The validated hero's experience.
    pub score: u64,
    /// What they bring into shared play.
    pub gold: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an older save has overwritten a newer one in slot {slot} of account {account}")]
pub struct Overwritten {
    pub account: usize,
    pub slot: usize,
}

impl Slot {
    fn store(&mut self, save: Save) {
        self.newest = self.newest.max(save.stamp);
        self.save = save;
    }
}

impl Server {
    pub(crate) fn new(accounts: usize, setup: &Setup) -> Self {
        Self {
            accounts: vec![Account::default(); accounts],
            leaderboard: Vec::new(),
            deadline_ms: setup.deadline_ms,
            gold_cap: setup.gold_cap,
        }
    }

    pub fn accounts(&self) -> &[Account] {
        &self.accounts
    }

    /// Each account's best validated score, highest first. Of equals, the earlier stays ahead.
    pub fn leaderboard(&self) -> &[Ranking] {
        &self.leaderboard
    }

    pub(crate) fn handle(&mut self, number: u8, request: Request, now_ms: u64) -> Option<Reply> {
        let account = self.accounts.get_mut(usize::from(number))?;
        match request {
            Request::Claim { slot, load } => {
                let stored = account.slots.get_mut(usize::from(slot))?;
                if stored.claim == 0 {
                    (stored.save.character, stored.issued_at_ms) =
                        (Character::new(number, slot, now_ms), now_ms);
                }
                stored.claim += 1;
                let (claim, save) = (stored.claim, stored.save.clone());
                return Some(Reply::Loaded { load, claim, save });
            }
            Request::Write { slot, save } => {
                let stored = account.slots.get_mut(usize::from(slot))?;
                let claim = save.stamp.claim;
                if claim != stored.claim {
                    return Some(Reply::Superseded { slot, claim });
                }
                // The owner's own writes can overtake each other too.
                if claim != stored.save.stamp.claim || save.stamp.write > stored.save.stamp.write {
                    stored.store(save);
                }
                let save = stored.save.clone();
                return Some(Reply::Written { slot, save });
            }
            Request::Register => account.registered = true,
            Request::Submit(_) if now_ms > self.deadline_ms => {}
            Request::Submit(Evidence::Log) => {
                account.submitted = Some((account.slots.clone(), now_ms))
            }
            // A player can write either of these by hand.
            Request::Submit(Evidence::Save | Evidence::ShareCode) => {}
        }
        None
    }

    /// Replays each submitted log, and ranks the best hero that results.
    pub(crate) fn judge(&mut self, account: u8) {
        let Some((slots, at_ms)) = self
            .accounts
            .get_mut(usize::from(account))
            .and_then(|it| it.submitted.take())
        else {
            return;
        };
        let valid = (0..).zip(&slots).filter_map(|(slot, it)| {
            it.save
                .character
                .validate(account, slot, at_ms - it.issued_at_ms)
                .ok()
        });
        let Some(best) = valid.max_by_key(|game| game.hero().experience) else {
            return;
        };
        let (score, gold) = (best.hero().experience, best.hero().gold.min(self.gold_cap));
        let board = &mut self.leaderboard;
        board.retain(|old| old.account != account || old.score >= score);
        if board.iter().all(|kept| kept.account != account) {
            board.push(Ranking {
                account,
                score,
                gold,
            });
            board.sort_by_key(|ranking| Reverse(ranking.score));
        }
    }

    /// # Errors
    /// If any slot holds an older save than it once did.
    pub fn check_invariants(&self) -> Result<(), Overwritten> {
        for (account, Account { slots, .. }) in self.accounts.iter().enumerate() {
            if let Some(slot) = slots.iter().position(|it| it.save.stamp < it.newest) {
                return Err(Overwritten { account, slot });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_skips_the_guard_breaks_the_invariant() {
        let mut server = Server::new(2, &Setup::default());
        let (account, slot) = (1, 3);
        for (claim, expected) in [(2, Ok(())), (1, Err(Overwritten { account, slot }))] {
            server.accounts[account].slots[slot].store(Save {
                stamp: Stamp { claim, write: 1 },
                signature: claim,
                ..Save::default()
            });
            assert_eq!(server.check_invariants(), expected);
        }
    }
}

//! Playing the ticks that passed while the player was away.

use serde::Serialize;

use crate::{Combat, Event, Game, MS_PER_TICK, Observer, TICKS_PER_SECOND};

pub const MAX_UPGRADE: u8 = 10;
const BASE_CAP_TICKS: u64 = 8 * 3600 * TICKS_PER_SECOND;
const RECAP_AFTER_MS: i64 = 300_000;

/// The most that one catch-up plays: 8 hours, plus a tenth for each level of the upgrade.
pub fn cap_ticks(upgrade: u8) -> u64 {
    BASE_CAP_TICKS + BASE_CAP_TICKS / 10 * u64::from(upgrade.min(MAX_UPGRADE))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CatchUp {
    /// Ticks played, winding down included.
    pub ticks: u64,
    /// Present only if it is worth showing.
    pub recap: Option<Recap>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Recap {
    pub kills: u64,
    pub levels: u16,
    /// Negative if a death cost more than was earned.
    pub gold: i128,
    pub experience: u64,
    pub dungeons_cleared: u64,
    pub deaths: u64,
    pub items_found: u64,
}

impl Recap {
    fn between(before: &Game, after: &Game) -> Option<Self> {
        let recap = Self {
            kills: after.totals.kills - before.totals.kills,
            levels: after.hero.level - before.hero.level,
            gold: i128::from(after.hero.gold) - i128::from(before.hero.gold),
            experience: after.hero.experience - before.hero.experience,
            dungeons_cleared: after.totals.dungeons_cleared - before.totals.dungeons_cleared,
            deaths: after.totals.deaths - before.totals.deaths,
            items_found: after.totals.items_found - before.totals.items_found,
        };
        (recap != Self::default()).then_some(recap)
    }
}

impl Game {
    /// Plays an absence, as [`Input::Absence`](crate::Input::Absence) does, and reports on it.
    pub fn catch_up(&mut self, absence_ms: i64) -> CatchUp {
        self.catch_up_observed(absence_ms, &mut |_| {})
    }

    pub(crate) fn catch_up_observed(&mut self, absence_ms: i64, observe: Observer) -> CatchUp {
        if absence_ms <= 0 || !self.is_in_combat() {
            return CatchUp::default();
        }
        let before = self.clone();
        let away = absence_ms.unsigned_abs() / MS_PER_TICK;
        let cap = cap_ticks(self.upgrade);

        observe(Event::CatchUpBegan { capped: away > cap });
        let wound_down = |game: &Self| !game.is_fighting() && !game.hero.is_hurt();
        let ticks = self.fast_forward_until(away.min(cap), wound_down, observe);
        if self.combat == Combat::Paused {
            self.combat = Combat::On;
        }
        observe(Event::CatchUpEnded);

        let recap = Recap::between(&before, self).filter(|_| absence_ms > RECAP_AFTER_MS);
        CatchUp { ticks, recap }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Setup;

    #[test]
    fn a_recap_needs_something_to_tell_and_lost_gold_counts() {
        let before = Game::new(1, Setup::default());
        let mut after = before.clone();
        after.hero.health /= 2;
        assert_eq!(Recap::between(&before, &after), None);
        after.hero.gold -= 7;
        assert_eq!(Recap::between(&before, &after).unwrap().gold, -7);
    }
}

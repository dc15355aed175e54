//! Calling the engine: getting a game to a spot, stepping it, surviving its panics, and counting
//! what all that costs.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::rc::Rc;
use std::time::Duration;

use super::instruments::Instruments;
use super::moves::Move;
use super::route::{Route, Spot};
use super::values::{size, SMALL};
use crate::guest::game::{Explorable, Origin, Position};
use crate::guest::host;
use crate::guest::protocol::{Brief, Offer, Script};
use crate::Result;

/// Costs are nanoseconds, estimated from the blocks of code that ran, so that a seed repeats.
const BLOCK: u64 = 6;
const CALL: u64 = 40;
const VALUE: u64 = 50;
const PANIC: u64 = 5_000;
/// A game is saved when getting there from the last save costs this much, and more than saving does.
const WORTH_A_SAVE: u64 = 300_000;
/// The saves may take this part of the memory limit.
const SAVES_SHARE: u64 = 8;

/// A game, and how it got there.
pub(super) struct Play<'a> {
    pub(super) game: Box<dyn Position + 'a>,
    pub(super) route: Route,
}

/// Why the engine did not play a tick.
pub(super) enum Stop {
    Refused,
    /// What tells this panic or broken invariant from others.
    Failed(String),
}

pub(super) struct Player<'a> {
    engine: &'a dyn Explorable,
    instruments: &'a dyn Instruments,
    pub(super) offer: Offer,
    /// The cost of all that the explorer has done.
    pub(super) spent: u64,
    clock: Option<Clock>,
    patience: Duration,
    saves: VecDeque<Rc<[u8]>>,
    room_for_saves: i64,
    cost_of_saving: u64,
}

/// Corrects the estimates for an engine whose time goes where no blocks are counted: into a
/// dependency, into C, or into sleep.
struct Clock {
    pulse: u64,
    since: Duration,
    calls: u64,
    estimated: u64,
    /// The nanoseconds of a call, as last measured.
    last: Option<u64>,
    surcharge: u64,
}

impl Clock {
    /// On a busy machine any one measurement may be far too high, so it takes two.
    fn correct(&mut self, pulse: u64) {
        let now = host::now();
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.since, now));
        let (calls, estimated) = (self.calls.max(1), self.estimated);
        let measured = elapsed.as_nanos() as u64 / calls;
        let first = if calls <= 2 { measured } else { 0 };
        let least = measured.min(self.last.replace(measured).unwrap_or(first));
        self.surcharge = if least > 8 * (estimated / calls + CALL) {
            least
        } else {
            0
        };
        (self.pulse, self.calls, self.estimated) = (pulse, 0, 0);
    }
}

impl<'a> Player<'a> {
    pub(super) fn new(
        engine: &'a dyn Explorable,
        instruments: &'a dyn Instruments,
        brief: &Brief,
    ) -> Self {
        Self {
            engine,
            instruments,
            offer: engine.offer(),
            spent: 0,
            clock: brief.is_timed.then(|| Clock {
                pulse: 0,
                since: host::now(),
                calls: 0,
                estimated: 0,
                last: None,
                surcharge: 0,
            }),
            patience: Duration::from_millis(brief.patience_ms),
            saves: VecDeque::new(),
            room_for_saves: ((brief.memory_mib << 20) / SAVES_SHARE).min(256 << 20) as i64,
            cost_of_saving: 0,
        }
    }

    /// Adds the cost of something other than a call.
    pub(super) fn charge(&mut self, cost: u64) {
        self.spent += cost;
        if let Some(clock) = &mut self.clock {
            clock.estimated += cost;
        }
    }

    pub(super) fn patience(&self, magnitude: u64) -> Duration {
        let usual = self.clock.as_ref().map_or(0, |clock| clock.surcharge);
        let least = match magnitude {
            ..=SMALL => self.patience,
            // It is most likely counting up to that number.
            _ => self.patience / 3,
        };
        least + Duration::from_nanos(usual * 16)
    }

    /// Every call into the engine goes through here. `case` is to blame if the process ends in it.
    fn call<T>(
        &mut self,
        case: &dyn Fn() -> Script,
        patience: Duration,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T, Stop> {
        let blocks = self.instruments.blocks();
        let (mut work, mut outcome) = (Some(AssertUnwindSafe(work)), None);
        let call = &mut || outcome = work.take().map(catch_unwind);
        self.instruments.guard(case, patience, call);
        self.charge(CALL + BLOCK * self.instruments.blocks().wrapping_sub(blocks));
        if let Some(clock) = &mut self.clock {
            clock.calls += 1;
            let pulse = self.instruments.pulse();
            if pulse != clock.pulse {
                clock.correct(pulse);
            }
            self.spent += clock.surcharge;
        }
        match outcome.expect("the guard makes the call") {
            Ok(result) => result.map_err(|_| {
                self.engine
                    .take_failure()
                    .map_or(Stop::Refused, Stop::Failed)
            }),
            Err(_) => {
                self.charge(PANIC);
                Err(Stop::Failed(self.instruments.take_panic()))
            }
        }
    }

    /// Asks something of a game other than a step.
    pub(super) fn ask<T>(
        &mut self,
        Play { game, route }: &mut Play<'a>,
        question: impl FnOnce(&mut dyn Position) -> Result<T>,
    ) -> Result<T, Stop> {
        self.call(&|| route.script(None), self.patience(0), || {
            question(&mut **game)
        })
    }

    /// Whether a checkpoint lasts for as long as it is kept. Netcode has only its latest.
    pub(super) fn can_rewind(&self) -> bool {
        self.offer.rollback && crate::guest::hooks::rollback_window().is_none()
    }

    pub(super) fn rewind(
        &mut self,
        play: &mut Play<'a>,
        checkpoint: Box<dyn Any>,
    ) -> Result<(), Stop> {
        self.ask(play, |game| {
            game.rewind(checkpoint);
            Ok(())
        })
    }

    /// Drops a game, which may panic too.
    pub(super) fn close(&mut self, Play { game, route }: Play<'a>) -> Route {
        let close = || {
            drop(game);
            Ok(())
        };
        self.call(&|| route.script(None), self.patience(0), close)
            .ok();
        route
    }

    /// Holds a move for so many ticks, or until `deadline` has been spent. Says how many it played.
    pub(super) fn hold(
        &mut self,
        play: &mut Play<'a>,
        held: &Rc<Move>,
        ticks: u64,
        deadline: u64,
    ) -> Result<u64, Stop> {
        let (patience, checks) = (self.patience(held.magnitude), self.offer.invariants);
        let (began, Play { game, route }) = (self.spent, play);
        let (mut played, mut outcome) = (0, Ok(()));
        while outcome.is_ok() && played < ticks && (played == 0 || self.spent < deadline) {
            let case = || route.script(Some((held, played + 1)));
            let step = || {
                game.step(&*held.read)?;
                Ok(checks.then(|| game.invariants().err()).flatten())
            };
            outcome = match self.call(&case, patience, step) {
                // Its numbers differ from case to case.
                Ok(Some(broken)) => {
                    self.engine.take_failure();
                    Err(Stop::Failed(
                        broken.to_string().replace(char::is_numeric, ""),
                    ))
                }
                other => other.map(drop),
            };
            played += u64::from(outcome.is_ok());
        }
        route.push(held, played, self.spent - began);
        outcome.map(|()| played)
    }

    /// A game at the spot: from the nearest save, or else from the start. It may stop short, where
    /// `deadline` is spent.
    pub(super) fn reach(
        &mut self,
        Spot { route, tick }: &Spot,
        deadline: u64,
    ) -> Result<Play<'a>, Stop> {
        let saves = route.saves.borrow().clone();
        let before = saves.iter().filter(|it| it.0 <= *tick);
        let save = before
            .filter_map(|it| Some((it.0, it.1.upgrade()?)))
            .max_by_key(|it| it.0);
        let (from, origin) = match &save {
            Some((tick, save)) => (*tick, Origin::Save(save)),
            None => (0, Origin::Seed(route.start.seed)),
        };
        let (engine, setup) = (self.engine, route.start.setup.as_ref());
        let first = route.until(from);
        self.charge(VALUE * setup.map_or(0, size) + first.legs.len() as u64 * 4);
        // Starting may load a whole game.
        let patience = self.patience(route.start.magnitude()) * 4;
        let game = match self.call(&|| first.script(None), patience, || {
            engine.open(setup, origin)
        }) {
            Err(_) if save.is_some() => {
                // The self-checks will find what is wrong with its saves.
                self.offer.save = false;
                self.saves.clear();
                route.saves.take();
                return self.reach(&Spot::on(route, *tick), deadline);
            }
            game => game?,
        };
        let mut play = Play { game, route: first };
        self.instruments.listen(None);
        for (held, ticks) in route.between(from, *tick) {
            if self.hold(&mut play, &held, ticks, deadline)? < ticks || self.spent >= deadline {
                break;
            }
        }
        if let Some(saved) = self.save(&mut play) {
            route
                .saves
                .borrow_mut()
                .push((play.route.ticks(), Rc::downgrade(&saved)));
        }
        Ok(play)
    }

    /// Saves the game if that is worth it.
    pub(super) fn save(&mut self, play: &mut Play<'a>) -> Option<Rc<[u8]>> {
        let route = &play.route;
        let last = route.saves.borrow().iter().map(|it| it.0).max();
        let since = route.cost() - route.cost_at(last.unwrap_or(0));
        if !self.offer.save || since < WORTH_A_SAVE.max(4 * self.cost_of_saving) {
            return None;
        }
        let began = self.spent;
        let save: Rc<[u8]> = self.ask(play, |game| game.save()).ok()?.into();
        self.charge(4 * save.len() as u64);
        self.cost_of_saving = self.spent - began;
        self.room_for_saves -= save.len() as i64 + 64;
        self.saves.push_back(Rc::clone(&save));
        while self.room_for_saves < 0 {
            self.room_for_saves += self.saves.pop_front()?.len() as i64 + 64;
        }
        let tick = play.route.ticks();
        play.route
            .saves
            .get_mut()
            .push((tick, Rc::downgrade(&save)));
        Some(save)
    }
}

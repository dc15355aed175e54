//! Choosing what to play next: from which spot, and with which moves.

use std::rc::Rc;

use super::attempts::Plan;
use super::harvest::WINDOW;
use super::player::{Play, Stop};
use super::route::{stretches, Hold, Route, Spot, Start};
use super::steer::Wish;
use super::Explorer;
use crate::guest::protocol::Merit;
use crate::json::Dice;

/// The ticks of the first long game, and of the last that is played before the explorer may be done.
/// Each is eight times the one before.
const LONG_TICKS: (u64, u64) = (1 << 10, 1 << 22);
/// What a fork costs, in estimated nanoseconds.
const FORK: u64 = 1_000_000;
const MAX_BRANCHES: u64 = 32;
const PRIZE: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Tactic {
    /// Plays a scenario, or a case of an earlier search.
    Model,
    Fresh,
    /// Only starts a game, which may be far cheaper than a tick of it.
    Start,
    /// Plays on from where something new happened.
    Extend,
    /// Changes something on the way there.
    Vary,
    /// Brings two compared numbers closer.
    Steer,
    /// Changes something on the way to a region that is aimed at, and plays on after it.
    Aim,
    Long,
}

/// Each with its share of the time.
const TACTICS: [(Tactic, u64); 8] = [
    (Tactic::Model, 16),
    (Tactic::Fresh, 3),
    (Tactic::Start, 2),
    (Tactic::Extend, 4),
    (Tactic::Vary, 5),
    (Tactic::Steer, 3),
    (Tactic::Aim, 6),
    (Tactic::Long, 3),
];

#[derive(Default)]
pub(super) struct Schedule {
    /// What each tactic has spent, divided by its share. The least goes next.
    effort: [u64; TACTICS.len()],
    long_games: u32,
}

/// A spot, and what to play from there.
struct Venture {
    from: Spot,
    plan: Plan,
    /// The entry that pays for it.
    entry: Option<usize>,
}

impl<'a> Explorer<'a> {
    pub(super) fn follow_a_tactic(&mut self) {
        if 16 * self.rations.inventing < self.player.spent {
            self.moves.invent(&mut self.dice);
            self.rations.inventing += self.moves.cost;
        }
        let mut order: [usize; TACTICS.len()] = std::array::from_fn(|index| index);
        order.sort_by_key(|index| self.schedule.effort[*index]);
        let mut ventures = order.iter().enumerate();
        let (rank, venture) = ventures
            .find_map(|(rank, index)| Some((rank, self.venture(TACTICS[*index].0)?)))
            .expect("a fresh case can always be made");
        let (index, began) = (order[rank], self.player.spent);
        let (tactic, share) = TACTICS[index];
        let is_new = self.undertake(&venture, tactic == Tactic::Extend);
        let cost = self.player.spent - began;
        // A tactic that has nothing to do saves up no time, and one that finds things gets more.
        for idle in &order[..rank] {
            self.schedule.effort[*idle] = self.schedule.effort[index];
        }
        let is_rewarded = is_new && tactic != Tactic::Long;
        self.schedule.effort[index] += 1 + cost / share / if is_rewarded { 4 } else { 1 };
        // New code earns the time of some average cases, which goes far for a tactic with cheap ones.
        if is_rewarded && self.finds.iter().any(|it| it.merit == Merit::Region) {
            let prize = PRIZE * self.player.spent / self.headway.cases.max(1) / share;
            self.schedule.effort[index] = self.schedule.effort[index].saturating_sub(prize);
        }
        if let Some(entry) = venture.entry {
            self.corpus.charge(entry, cost);
        }
        if tactic == Tactic::Long {
            let was_cut = cost >= venture.plan.allowance && venture.plan.allowance < self.max_cost;
            self.schedule.long_games += u32::from(!was_cut);
            self.headway.has_played_long |= self.long_ticks() > LONG_TICKS.1.min(self.max_ticks);
        }
    }

    /// A game at the spot, with the counts of getting there cleared unless that was cheap.
    pub(super) fn arrive(&mut self, spot: &Spot) -> Result<Play<'a>, Stop> {
        self.instruments.clear_counts();
        self.instruments.listen((spot.tick == 0).then_some(0));
        let play = self.player.reach(spot, u64::MAX);
        self.instruments.listen(None);
        if spot.cost() > WINDOW / 2 {
            self.instruments.clear_counts();
        }
        play
    }

    /// Says whether it did something new. If the spot is dear to reach, several cases branch off there.
    fn undertake(&mut self, Venture { from, plan, .. }: &Venture, may_branch: bool) -> bool {
        let began = self.player.spent;
        if self.moves.is_deadly(&from.route.start) {
            self.player.charge(1_000);
            return false;
        }
        let mut play = match self.arrive(from) {
            Ok(play) => play,
            Err(stop) => {
                self.false_start(from, stop);
                return false;
            }
        };
        let (mut plan, mut is_new) = (plan.clone(), false);
        let way = self.player.spent - began;
        for _ in 1..if may_branch { MAX_BRANCHES } else { 0 } {
            if self.player.spent - began >= 4 * way || way < WINDOW {
                break;
            }
            if self.player.can_rewind() {
                let Ok(checkpoint) = self.player.ask(&mut play, |it| Ok(it.checkpoint())) else {
                    break;
                };
                let (was_new, game) = self.case(from, play, &plan);
                is_new |= was_new;
                let Some(game) = game else { return is_new };
                play = game;
                if self.player.rewind(&mut play, checkpoint).is_err() {
                    self.player.close(play);
                    return is_new;
                }
                play.route = from.route.until(from.tick);
            } else if way < 2 * FORK {
                break;
            } else {
                // The copy says only whether the case is worth having. If so, it is played here too.
                plan.allowance = plan.allowance.min(way / 4);
                let (instruments, mut copy) = (self.instruments, Some(play));
                let patience = self.player.patience(0) + std::time::Duration::from_nanos(4 * way);
                let trial = &mut || {
                    let (is_new, game) = self.case(from, copy.take().expect("called once"), &plan);
                    std::mem::forget(game);
                    is_new || self.finds.iter().any(|it| it.merit == Merit::Failure)
                };
                let is_worth_it = instruments.in_a_copy(patience, trial);
                play = copy.expect("only the copy takes it");
                if is_worth_it != Some(false) {
                    break;
                }
                self.player.charge(FORK + plan.allowance / 2);
                self.headway.cases += 1;
                self.dice = Dice::new(self.dice.next());
            }
            self.instruments.clear_counts();
            plan = self.random_plan(Vec::new(), 9);
        }
        let (was_new, game) = self.case(from, play, &plan);
        game.map(|it| self.player.close(it));
        is_new || was_new
    }

    fn venture(&mut self, tactic: Tactic) -> Option<Venture> {
        let mut entry = None;
        let (from, plan) = match tactic {
            Tactic::Model => self.model()?,
            Tactic::Fresh => {
                let plan = self.random_plan(Vec::new(), 9);
                let source = plan
                    .source
                    .unwrap_or_else(|| self.moves.any_source(&mut self.dice));
                (
                    Spot::at(self.moves.draw_start(source, &mut self.dice)),
                    plan,
                )
            }
            Tactic::Start => {
                let (_, Spot { route, .. }) = self.corpus.pick(&mut self.dice)?;
                route.start.setup.as_ref()?;
                let start = self.moves.varied_start(&route.start, &mut self.dice);
                (Spot::at(start), Plan::default())
            }
            Tactic::Extend | Tactic::Vary => {
                let (index, spot) = self.corpus.pick(&mut self.dice)?;
                entry = Some(index);
                match tactic {
                    Tactic::Extend => (spot, self.random_plan(Vec::new(), 9)),
                    _ => self.varied(&spot),
                }
            }
            Tactic::Steer => self.steered()?,
            Tactic::Aim => {
                let (region, spot) = self.corpus.pick_aim(&mut self.dice)?;
                let (from, plan) = self.varied(&spot);
                let aim = Some(region);
                (from, Plan { aim, ..plan })
            }
            Tactic::Long => self.long_game()?,
        };
        Some(Venture { from, plan, entry })
    }

    /// The given moves, and then up to two to the power of `bits` in a style of their own.
    fn random_plan(&mut self, given: Vec<Hold>, bits: usize) -> Plan {
        let (moves, dice) = (&mut self.moves, &mut self.dice);
        let mut sometimes = |chances, bits| {
            if dice.one_in(chances) {
                dice.scale(bits)
            } else {
                0
            }
        };
        let (gap, hold, tail, hand) = (
            sometimes(2, 6),
            sometimes(8, 5),
            sometimes(2, 8),
            sometimes(3, 3),
        );
        let source = moves.any_source(dice);
        Plan {
            given,
            moves: dice.scale(bits),
            gap,
            hold,
            tail,
            hand: (0..hand).filter_map(|_| moves.draw(source, dice)).collect(),
            left_out: if dice.one_in(2) { dice.next() } else { 0 },
            // Values from one source are more likely to be accepted together.
            source: (!dice.one_in(4)).then_some(source),
            habit: [2, 8, 32][dice.below(3)],
            // Most cases are short, so that a slow engine gets many.
            allowance: (self.player.spent >> (5 + dice.below(8)))
                .max(2 * WINDOW)
                .min(self.max_cost / 8),
            ..Plan::default()
        }
    }

    fn model(&mut self) -> Option<(Spot, Plan)> {
        let script = self.models.pop_front()?;
        let hold = |(inputs, ticks)| Some((self.moves.make(inputs)?, ticks));
        let plan = Plan {
            given: stretches(&script).into_iter().filter_map(hold).collect(),
            allowance: self.max_cost / 8,
            is_model: true,
            ..Plan::default()
        };
        let (seed, setup) = (script.seed, script.setup);
        Some((Spot::at(Start { seed, setup }), plan))
    }

    fn long_ticks(&self) -> u64 {
        LONG_TICKS.0 << (3 * self.schedule.long_games).min(32)
    }

    /// The first ones are ever longer and have few inputs, to show what time alone brings about.
    fn long_game(&mut self) -> Option<(Spot, Plan)> {
        let is_first = !self.headway.has_played_long;
        let ticks = if is_first {
            self.long_ticks()
        } else {
            LONG_TICKS.0 * self.dice.scale(14)
        };
        let (_, spot) = self.corpus.pick(&mut self.dice)?;
        let from = Spot::on(&spot.route, if is_first { 0 } else { spot.tick });
        let moves = self.dice.scale(if is_first { 4 } else { 11 });
        // An engine that refuses to wait gets its moves held down.
        let stride = ticks / moves;
        let gap = if is_first { stride / 8 } else { stride };
        let is_held = self.needs_inputs() || !is_first && self.dice.one_in(4);
        let plan = Plan {
            moves,
            gap: if is_held { 0 } else { gap },
            hold: if is_held { 2 * stride } else { 0 },
            tail: if is_first { ticks } else { 0 },
            allowance: (2 * self.player.spent).min(self.max_cost),
            is_long: true,
            ..self.random_plan(Vec::new(), 0)
        };
        Some((from, plan))
    }

    /// The way to a spot with a few changes, most of them near its end, and then some more moves.
    fn varied(&mut self, Spot { route, tick }: &Spot) -> (Spot, Plan) {
        let (last, dice) = (route.leg_at(*tick), &mut self.dice);
        if route.legs.is_empty() || dice.one_in(if route.start.setup.is_some() { 3 } else { 8 }) {
            let start = self.moves.varied_start(&route.start, dice);
            return (
                Spot::at(start),
                self.random_plan(route.between(0, *tick), 5),
            );
        }
        let back = dice.scale((last + 1).ilog2() as usize + 1) as usize - 1;
        let from = route.before(last.saturating_sub(back)).0;
        let mut holds = route.between(from, *tick);
        for change in 0..self.dice.scale(2) {
            let at = if change == 0 {
                0
            } else {
                self.dice.below(holds.len())
            };
            self.change(&mut holds, at);
        }
        (Spot::on(route, from), self.random_plan(holds, 7))
    }

    fn change(&mut self, holds: &mut Vec<Hold>, at: usize) -> Option<()> {
        let (moves, dice) = (&mut self.moves, &mut self.dice);
        let end = holds.len().min(at + dice.scale(3) as usize);
        let (held, ticks) = holds.get(at)?.clone();
        match dice.below(10) {
            0..=3 if !held.is_idle() => holds[at].0 = moves.varied(&held, dice)?,
            4 if !held.is_idle() => holds[at].0 = moves.draw(moves.any_source(dice), dice)?,
            0..=2 | 5 => holds[at].1 = 1 + dice.up_to(2 * ticks) + dice.scale(4) - 1,
            6 => drop(holds.drain(at..end)),
            7 => {
                let block = holds[at..end].to_vec();
                holds.splice(at..at, repeated(&block, dice.scale(6)));
            }
            8 => {
                let (_, Spot { route, tick }) = self.corpus.pick(dice)?;
                holds.splice(at..at, last_legs(&route, tick, dice.scale(6)));
            }
            _ => holds.insert(at, (moves.draw(moves.any_source(dice), dice)?, 1)),
        }
        Some(())
    }

    /// The operand of a lead may come from its move, from an earlier one or from the start, or it may
    /// be a total that grows with more of the same.
    fn steered(&mut self) -> Option<(Spot, Plan)> {
        let (moves, dice) = (&mut self.moves, &mut self.dice);
        let lead = self.corpus.pick_lead(dice)?;
        let (wish, Spot { route, tick }) = (Wish::new(lead.compare, dice), &lead.spot);
        let mut from = lead.spot.clone();
        let mut given = Vec::from_iter(lead.by.clone().map(|it| (it, 1)));
        match (&lead.by, dice.below(8)) {
            (None, _) | (_, 0) => {
                from = Spot::at(moves.steered_start(&route.start, wish, dice));
                given.splice(..0, route.between(0, *tick));
            }
            (Some(by), 1..=3) if by.magnitude > 0 || !by.is_idle() && dice.one_in(2) => {
                given[0].0 = moves.steered(by, wish, dice).unwrap_or(Rc::clone(by));
            }
            (_, 1 | 4) => given[0].1 += wish.distance().min(self.max_ticks) + dice.up_to(2),
            (_, 2 | 5) => {
                given.splice(..0, last_legs(route, *tick, dice.scale(3) - 1));
                given = repeated(&given, dice.scale(7));
            }
            (_, 6) if *tick > 0 => {
                let leg = route
                    .leg_at(*tick)
                    .saturating_sub(dice.scale(6) as usize - 1);
                from.tick = route.before(leg).0;
                given.splice(..0, route.between(from.tick, *tick));
                let earlier = &mut given[0].0;
                *earlier = moves
                    .steered(earlier, wish, dice)
                    .unwrap_or(Rc::clone(earlier));
            }
            _ => {}
        }
        Some((from, self.random_plan(given, 5)))
    }
}

fn repeated(block: &[Hold], times: u64) -> Vec<Hold> {
    (0..times).flat_map(|_| block.iter().cloned()).collect()
}

/// So many legs of a route, up to a tick.
fn last_legs(route: &Route, tick: u64, count: u64) -> Vec<Hold> {
    let first = (route.leg_at(tick) + 1).saturating_sub(count as usize);
    route.between(route.before(first).0.min(tick), tick)
}

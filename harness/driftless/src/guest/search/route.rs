//! A case as the explorer holds it: a start, and the moves that the engine accepted.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::moves::Move;
use super::values::{magnitude, size};
use crate::guest::protocol::{Input, Script};
use crate::json::Json;

#[derive(Clone)]
pub(super) struct Start {
    pub(super) seed: u64,
    pub(super) setup: Option<Json>,
}

/// A move, and for how many ticks it is held.
pub(super) type Hold = (Rc<Move>, u64);

#[derive(Clone)]
pub(super) struct Leg {
    pub(super) held: Rc<Move>,
    /// Its last tick, and the cost of playing from the start to there.
    end: u64,
    cost: u64,
}

pub(super) struct Route {
    pub(super) start: Rc<Start>,
    pub(super) legs: Vec<Leg>,
    /// Saves along the way, by their ticks. The player lets old ones go.
    pub(super) saves: RefCell<Vec<(u64, Weak<[u8]>)>>,
}

/// A tick of a route.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) route: Rc<Route>,
    pub(super) tick: u64,
}

impl Start {
    pub(super) fn magnitude(&self) -> u64 {
        self.setup.as_ref().map_or(0, magnitude)
    }
}

impl Spot {
    pub(super) fn at(start: Start) -> Self {
        let route = Route {
            start: Rc::new(start),
            legs: Vec::new(),
            saves: RefCell::default(),
        };
        Self::on(&Rc::new(route), 0)
    }

    pub(super) fn on(route: &Rc<Route>, tick: u64) -> Self {
        Self {
            route: Rc::clone(route),
            tick: tick.min(route.ticks()),
        }
    }

    pub(super) fn cost(&self) -> u64 {
        self.route.cost_at(self.tick)
    }
}

impl Route {
    pub(super) fn ticks(&self) -> u64 {
        self.legs.last().map_or(0, |leg| leg.end)
    }

    pub(super) fn cost(&self) -> u64 {
        self.legs.last().map_or(0, |leg| leg.cost)
    }

    /// How many values it holds as a script.
    pub(super) fn size(&self) -> u64 {
        let inputs: u64 = self.legs.iter().map(|leg| 1 + leg.held.size).sum();
        inputs + self.start.setup.as_ref().map_or(0, size)
    }

    pub(super) fn push(&mut self, held: &Rc<Move>, ticks: u64, cost: u64) {
        let (end, cost) = (self.ticks() + ticks, self.cost() + cost);
        match self.legs.last_mut() {
            _ if ticks == 0 => {}
            Some(last) if Rc::ptr_eq(&last.held, held) => (last.end, last.cost) = (end, cost),
            _ => self.legs.push(Leg {
                held: Rc::clone(held),
                end,
                cost,
            }),
        }
    }

    /// The index of the leg that plays this tick.
    pub(super) fn leg_at(&self, tick: u64) -> usize {
        self.legs.partition_point(|leg| leg.end < tick)
    }

    /// The last tick and the cost before a leg.
    pub(super) fn before(&self, leg: usize) -> (u64, u64) {
        let previous = leg.checked_sub(1).and_then(|it| self.legs.get(it));
        previous.map_or((0, 0), |it| (it.end, it.cost))
    }

    pub(super) fn cost_at(&self, tick: u64) -> u64 {
        let index = self.leg_at(tick);
        let (begin, cost) = self.before(index);
        let own = |leg: &Leg| (leg.cost - cost) / (leg.end - begin) * (tick - begin);
        cost + self.legs.get(index).map_or(0, own)
    }

    /// Its first `ticks` ticks.
    pub(super) fn until(&self, ticks: u64) -> Self {
        let count = self
            .legs
            .len()
            .min(self.leg_at(ticks) + usize::from(ticks > 0));
        let mut legs = self.legs[..count].to_vec();
        if let Some(last) = legs.last_mut() {
            (last.end, last.cost) = (last.end.min(ticks), self.cost_at(ticks));
        }
        let mut saves = self.saves.borrow().clone();
        saves.retain(|(tick, save)| *tick <= ticks && save.strong_count() > 0);
        Self {
            start: Rc::clone(&self.start),
            legs,
            saves: RefCell::new(saves),
        }
    }

    /// The moves that lead from one tick to a later one.
    pub(super) fn between(&self, from: u64, to: u64) -> Vec<Hold> {
        let mut tick = from;
        let hold = |leg: &Leg| {
            let ticks = leg.end.min(to).checked_sub(tick).filter(|it| *it > 0)?;
            tick += ticks;
            Some((Rc::clone(&leg.held), ticks))
        };
        let rest = &self.legs[self.leg_at(from + 1)..];
        rest.iter().map_while(hold).collect()
    }

    /// As a scenario, with one more move at its end. It does not name its simulation.
    pub(super) fn script(&self, then: Option<(&Move, u64)>) -> Script {
        let mut script = Script {
            seed: self.start.seed,
            setup: self.start.setup.clone(),
            ..Script::default()
        };
        let legs = self.legs.iter().map(|leg| (&*leg.held, leg.end));
        for (held, until) in legs.chain(then.map(|(it, ticks)| (it, self.ticks() + ticks))) {
            let tick = std::mem::replace(&mut script.ticks, until) + 1;
            let input = |value: &Json| Input {
                tick,
                until,
                value: value.clone(),
            };
            script.inputs.extend(held.inputs.iter().map(input));
        }
        script
    }
}

/// A scenario's inputs as stretches of ticks that have the same ones.
pub(super) fn stretches(script: &Script) -> Vec<(Vec<Json>, u64)> {
    let mut changes = vec![1, script.ticks + 1];
    changes.extend(script.inputs.iter().flat_map(|it| [it.tick, it.until + 1]));
    changes.retain(|tick| (1..=script.ticks + 1).contains(tick));
    changes.sort_unstable();
    changes.dedup();
    let mut stretches = Vec::from_iter(changes.windows(2).map(|it| (Vec::new(), it[1] - it[0])));
    for input in &script.inputs {
        let [first, end] =
            [input.tick, input.until + 1].map(|tick| changes.partition_point(|it| *it < tick));
        for (inputs, _) in stretches.iter_mut().take(end).skip(first) {
            inputs.push(input.value.clone());
        }
    }
    stretches
}

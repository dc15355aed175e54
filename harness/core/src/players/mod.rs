//! Comparing the sessions of one game's players with each other. It builds and plays nothing.

mod pair;
#[cfg(test)]
mod tests;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::pair::{Difference, Outcome, Pair};
pub use self::timeline::Player;
use crate::error::{Error, Result};
use crate::model::scenario::Scenario;
use crate::plan;
use crate::plan::comparison::{Comparison, Conclusion, Reason, Subject};
use crate::verdict::results::Results;

/// Every player of a game, compared with every other.
pub struct Players {
    /// The first is the longest of those who were there from the start.
    pub all: Vec<Player>,
    plan: Vec<([usize; 2], Comparison)>,
    pairs: BTreeMap<[usize; 2], Pair>,
}

impl Players {
    /// There must be a session, and each must have one witness.
    pub fn compare(sessions: Vec<Scenario>) -> Result<Self> {
        let mut all = timeline::align(sessions);
        all.sort_by_key(|it| (it.is_late, Reverse(it.last())));
        let runs = Vec::from_iter(all.iter().map(|it| it.witness().run()));
        let plan = plan::every_pair(&Subject::Scenario(Arc::clone(&all[0].session)), &runs);
        let mut pairs = BTreeMap::new();
        for (places, _) in &plan {
            pairs.insert(*places, Pair::compare(places.map(|at| &all[at]))?);
        }
        Ok(Self { all, plan, pairs })
    }

    /// By the places of two players in `all`, in either order. There is none of a player with itself.
    pub fn pair(&self, a: usize, b: usize) -> Option<&Pair> {
        self.pairs.get(&[a.min(b), a.max(b)])
    }

    /// Each pair's conclusion, and notes on what those do not cover.
    pub fn results(&self) -> Results {
        let mut results = Results::default();
        for player in &self.all {
            let (name, first) = (&player.witness().name, &self.all[0]);
            results.notes.extend(player.session.shortcomings());
            if player.is_late {
                let joined = player.joined;
                results
                    .notes
                    .push(format!("{name} joined at tick {joined}"));
            } else if player.session.script.setup != first.session.script.setup {
                let first = &first.witness().name;
                let note = format!("{name} has another setup than {first}");
                results.notes.push(note);
            }
        }
        for (places, planned) in &self.plan {
            let conclusion = self.conclusion(*places);
            results.comparisons.push(planned.clone().ended(conclusion));
            if let (Outcome::Alike { .. }, Some(tick)) =
                (&self.pairs[places].outcome, self.pairs[places].other_inputs)
            {
                results.notes.push(format!(
                    "{} have other inputs at tick {tick}, which are taken for predictions; \
                     they are compared only before that",
                    self.names(*places)
                ));
            }
        }
        results
    }

    fn conclusion(&self, places @ [a, b]: [usize; 2]) -> Conclusion {
        let names = self.names(places);
        let blocked = |why| Conclusion::NotRun(Reason::Blocked(Error::Unable(why)));
        let excused = |why| Conclusion::NotRun(Reason::Excused(why));
        let mut others = 0..self.all.len();
        match &self.pairs[&places].outcome {
            Outcome::Differs(tick, _) => Conclusion::Diverged { tick: *tick },
            Outcome::Undecided(why) => blocked(why.clone()),
            Outcome::Apart => {
                let why = format!("{names} have no ticks of play in common");
                let is_covered = |at| others.clone().any(|other| self.covers(other, at, 0));
                match is_covered(a) && is_covered(b) {
                    true => excused(why),
                    false => blocked(why),
                }
            }
            // A third player who was compared with both stands in for the digests that they lack.
            Outcome::Alike {
                blind_from: Some(tick),
                last,
                ..
            } if !others.any(|it| self.covers(it, a, *last) && self.covers(it, b, *last)) => {
                blocked(format!(
                    "from tick {tick} on, no tick has a digest in both {names}; \
                     call `witness` on every tick"
                ))
            }
            Outcome::Alike { agreement, .. } => match agreement {
                Some(agreement) => Conclusion::Same(*agreement),
                None => excused(format!("no tick has a digest in both {names}")),
            },
        }
    }

    /// Whether `other` was compared with the player at `place`, as far as `tick`.
    fn covers(&self, other: usize, place: usize, tick: u64) -> bool {
        self.pair(other, place)
            .is_some_and(|pair| match pair.outcome {
                Outcome::Alike {
                    blind_from, last, ..
                } => blind_from.is_none() && last >= tick,
                Outcome::Differs(..) => true,
                Outcome::Apart | Outcome::Undecided(_) => false,
            })
    }

    fn names(&self, places: [usize; 2]) -> String {
        let names = places.map(|at| self.all[at].witness().name.as_str());
        names.join(" and ")
    }

    /// The pairs that differ, the earliest first. One is left out if an earlier one accounts for it:
    /// a player who has left one player has also left those who go on to agree with that one.
    pub fn differences(&self) -> Vec<([usize; 2], u64, &Difference)> {
        let differing = self
            .pairs
            .iter()
            .filter_map(|(places, it)| match &it.outcome {
                Outcome::Differs(tick, difference) => Some((*places, *tick, difference)),
                _ => None,
            });
        let mut all = Vec::from_iter(differing);
        all.sort_by_key(|(_, tick, _)| *tick);
        let are_alike = |a, b, tick| match self.pair(a, b).map(|it| &it.outcome) {
            Some(Outcome::Differs(at, _)) => *at > tick,
            Some(Outcome::Alike { .. }) => true,
            _ => false,
        };
        let is_new = |index: &usize| {
            let ([a, b], tick, _) = all[*index];
            !all[..*index].iter().any(|&([c, d], ..)| {
                let arrangements = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
                let mut arrangements = arrangements.into_iter();
                arrangements.any(|(a, b, c, d)| a == c && are_alike(b, d, tick))
            })
        };
        (0..all.len()).filter(is_new).map(|at| all[at]).collect()
    }
}

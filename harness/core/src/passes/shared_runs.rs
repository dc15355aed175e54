//! Making several self-checks in one run, and taking them apart only after drift.
//!
//! The first try of each mode shares one run, the second tries another, and so on.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::digests::{Played, SideResults, applies, compare_all};
use super::runner::Followed;
use super::{accepted, tolerated};
use crate::compare::Match;
use crate::error::Result;
use crate::model::mode::Mode;
use crate::run::{ModeSpec, Side};

/// Shared runs are made so many at a time. After drift, the rest would only show it again.
const WAVE: usize = 4;

struct Together<'a> {
    baseline: &'a Side,
    played: &'a [Played],
}

/// Answers for each of `sides`, in order. Where it takes several to make a difference, the first of
/// them is replaced by a side that has them all.
pub(super) fn compare(
    baseline: &Side,
    sides: &[&Side],
    played: &[Played],
) -> Result<Vec<(Side, SideResults)>> {
    let together = Together { baseline, played };
    let (runs, alone) = together.pack(sides);
    let mut answers = BTreeMap::new();
    let mut waves = runs.chunks(WAVE);
    let first = [waves.next().unwrap_or_default(), &alone].concat();
    for wave in std::iter::once(&first[..]).chain(waves) {
        let run = |indexes: &Vec<usize>| {
            together.run(&Vec::from_iter(indexes.iter().map(|&it| sides[it])))
        };
        let all: Vec<_> = wave
            .par_iter()
            .with_max_len(1)
            .map(run)
            .collect::<Result<_>>()?;
        let indexes = wave.iter().flatten().copied();
        answers.extend(indexes.zip(all.into_iter().flatten()));
        if answers
            .values()
            .any(|(side, it)| side.spec.can_share() && it.has_diverged())
        {
            break;
        }
    }
    let unplayed = |side: &Side| {
        let (due, results, refused) = (together.due(side), Ok(Vec::new()), Vec::new());
        (
            side.clone(),
            SideResults {
                due,
                results,
                refused,
            },
        )
    };
    let answer = |(index, &side)| answers.remove(&index).unwrap_or_else(|| unplayed(side));
    Ok(sides.iter().enumerate().map(answer).collect())
}

impl SideResults {
    fn has_diverged(&self) -> bool {
        self.results
            .iter()
            .flatten()
            .any(|it| it.divergence().is_some())
    }
}

impl Together<'_> {
    /// The indexes of `sides` in each run: the shared runs, and those of one side that cannot share.
    fn pack(&self, sides: &[&Side]) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
        let (mut shared, mut alone) = (Vec::<Vec<usize>>::new(), Vec::new());
        let mut tries = BTreeMap::new();
        for (index, side) in sides.iter().enumerate() {
            // An accepted difference would hide those of the other modes in its run.
            let is_accepted = |it: &Played| !accepted::entries(side, &it.case).is_empty();
            if !side.spec.can_share() || self.played.first().is_some_and(is_accepted) {
                alone.push(vec![index]);
                continue;
            }
            let nth: &mut usize = tries.entry(side.mode()).or_default();
            shared.resize(shared.len().max(*nth + 1), Vec::new());
            shared[*nth].push(index);
            *nth += 1;
        }
        (shared, alone)
    }

    fn due(&self, side: &Side) -> Vec<usize> {
        (0..self.played.len())
            .filter(|&at| applies(side, at, &self.played[at], self.baseline))
            .collect()
    }

    fn play(&self, side: &Side, due: Vec<usize>) -> SideResults {
        let cases = Vec::from_iter(due.iter().map(|&at| &self.played[at]));
        SideResults {
            results: compare_all(self.baseline, side, &cases),
            due,
            refused: Vec::new(),
        }
    }

    /// Plays one side, or as much of its change as the engine tolerates.
    fn alone(&self, side: &Side) -> (Side, SideResults) {
        let whole = self.play(side, self.due(side));
        let mut all = whole.due.iter().zip(whole.results.iter().flatten());
        let refusal = all.find(|it| matches!(it.1, Match::Unplayable(_)));
        let Some((&at, found)) = refusal.filter(|_| !whole.has_diverged()) else {
            return (side.clone(), whole);
        };
        match tolerated::gentler(self.baseline, &side.spec, &self.played[at], found.is_hang()) {
            Ok(Some((spec, refused))) => {
                let side = side.with(spec);
                let results = self.play(&side, whole.due);
                (side, SideResults { refused, ..results })
            }
            Ok(None) => (side.clone(), whole),
            Err(error) => (
                side.clone(),
                SideResults {
                    results: Err(error),
                    ..whole
                },
            ),
        }
    }

    /// Plays the sides in one run, and each alone if that run differs.
    fn run(&self, sides: &[&Side]) -> Result<Vec<(Side, SideResults)>> {
        let alone = |side: &&Side| self.alone(side);
        if sides.len() == 1 {
            return Ok(sides.iter().map(alone).collect());
        }
        let parts = sides.iter().map(|side| side.spec.clone());
        let shared = sides[0].with(ModeSpec::together(&Vec::from_iter(parts)));
        let all = self.play(&shared, self.due(&shared));
        let differs = |it: &Match| !it.goes_on();
        let Some(first) = all.results.iter().flatten().position(differs) else {
            return Ok(sides
                .iter()
                .map(|&side| (side.clone(), all.clone()))
                .collect());
        };
        let mut apart: Vec<_> = sides.par_iter().with_max_len(1).map(alone).collect();
        let explains =
            |it: &SideResults| !it.refused.is_empty() || it.results.iter().flatten().any(differs);
        if !apart.iter().any(|it| explains(&it.1)) {
            let least = self.least(&shared, all.due[first])?;
            let index = sides
                .iter()
                .position(|side| side.mode() == least.mode())
                .unwrap_or(0);
            apart[index] = (least, all);
        }
        Ok(apart)
    }

    /// The fewest parts that make a case differ, although none does alone.
    fn least(&self, shared: &Side, case: usize) -> Result<Side> {
        let side = |parts: &[ModeSpec]| shared.with(ModeSpec::together(parts));
        let differs = |parts: &[ModeSpec]| {
            self.play(&side(parts), vec![case])
                .results
                .map(|all| !all.iter().all(Match::goes_on))
        };
        let mut parts = shared.spec.parts().to_vec();
        if !differs(&parts)? {
            // It was chance, so it belongs to a race, or to the process itself.
            let race = parts.into_iter().find(|it| it.mode == Mode::Scheduling);
            return Ok(shared.with(race.unwrap_or(ModeSpec::REPEATED)));
        }
        for index in (0..parts.len()).rev() {
            let fewer = [&parts[..index], &parts[index + 1..]].concat();
            if !fewer.is_empty() && differs(&fewer)? {
                parts = fewer;
            }
        }
        Ok(side(&parts))
    }
}

//! What is compared of two players' sessions: their digests, and their inputs.

use std::ops::RangeInclusive;

use super::packed::Unpacked;
use super::{Session, Ticks};
use crate::json::{Json, Misfit};

/// What a player computed: runs of consecutive ticks, each with its first tick.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Digests(pub Vec<(u64, Vec<u64>)>);

impl Digests {
    pub fn of(session: &Session<'_>) -> Self {
        let mut runs: Vec<(u64, Vec<u64>)> = Vec::new();
        for block in session.blocks() {
            for (first, bytes) in block.digest_runs().filter(|run| run.0 <= block.last) {
                // A game that resumes witnesses its tick again.
                let next = runs
                    .last()
                    .map_or(0, |(first, all)| first.saturating_add(all.len() as u64));
                let digests = bytes
                    .chunks_exact(8)
                    .map(|it| u64::from_le_bytes(it.try_into().expect("exact")));
                let room = usize::try_from(block.last - first)
                    .map_or(usize::MAX, |it| it.saturating_add(1));
                let digests = digests
                    .take(room)
                    .skip(usize::try_from(next.saturating_sub(first)).unwrap_or(usize::MAX));
                match runs.last_mut() {
                    Some((_, all)) if first <= next => all.extend(digests),
                    _ => runs.push((first, digests.collect())),
                }
            }
        }
        Self(runs)
    }

    /// The ticks that have a digest.
    pub fn ticks(&self) -> impl Iterator<Item = u64> + '_ {
        self.0
            .iter()
            .flat_map(|(first, all)| (0..all.len() as u64).map(move |at| first + at))
    }

    /// The last tick before this one that has a digest.
    pub fn before(&self, tick: u64) -> Option<u64> {
        let ends = self
            .0
            .iter()
            .filter(|(first, all)| *first < tick && !all.is_empty());
        ends.map(|(first, all)| (first + (all.len() as u64 - 1)).min(tick - 1))
            .next_back()
    }
}

/// A tick, with each side's inputs.
type OtherInputs = (u64, [Vec<Json>; 2]);

/// The first of `ticks` whose inputs differ, with both sides' inputs.
pub fn first_other_inputs(
    ours: &[Ticks<'_>],
    theirs: &[Ticks<'_>],
    ticks: RangeInclusive<u64>,
) -> Result<Option<OtherInputs>, Misfit> {
    let (mut ours, mut theirs) = (ours, theirs);
    while let ([a, our_rest @ ..], [b, their_rest @ ..]) = (ours, theirs) {
        let first = a.after.max(b.after).saturating_add(1);
        let shared = first.max(*ticks.start())..=a.last.min(b.last).min(*ticks.end());
        if !shared.is_empty() && (a.after, a.inputs) != (b.after, b.inputs) {
            let both = [
                Unpacked::new(a.after, a.last, a.inputs)?,
                Unpacked::new(b.after, b.last, b.inputs)?,
            ];
            let mut ticks = Vec::from_iter(
                both.iter()
                    .flat_map(Unpacked::ticks)
                    .filter(|tick| shared.contains(tick)),
            );
            ticks.sort_unstable();
            ticks.dedup();
            for tick in ticks
                .into_iter()
                .filter(|&tick| !both[0].shaped(tick).eq(both[1].shaped(tick)))
            {
                // A hash map has other bytes on each machine.
                let mut inputs = [Vec::new(), Vec::new()];
                both.iter()
                    .zip(&mut inputs)
                    .try_for_each(|(block, inputs)| block.read(tick, inputs))?;
                if inputs[0] != inputs[1] {
                    return Ok(Some((tick, inputs)));
                }
            }
        }
        if a.last <= b.last {
            ours = our_rest
        } else {
            theirs = their_rest
        }
    }
    Ok(None)
}

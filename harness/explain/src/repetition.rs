//! Experiments that play a run several times, to see whether it varies and with what.

use std::collections::BTreeSet;

use driftless::protocol::{PlayMode, Probe};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::mode::Mode;
use driftless_core::passes::retry::Retry;
use driftless_core::passes::tries::FILLS;
use driftless_core::run::{Change, ModeSpec, Side, Watch};

use super::experiments::Experiments;

/// How often a run that may vary is played before it counts as repeating.
pub(super) const TRIES: usize = 6;

impl Experiments<'_> {
    /// Whether the baseline's state at this tick depends on the byte that glibc's allocator fills
    /// memory with. The runs share one heap layout, so addresses cannot explain a difference.
    pub(super) fn follows_heap_contents(&self) -> Result<bool> {
        if !self.context.baseline.traits().target.contains("linux-gnu") {
            return Ok(false);
        }
        let sides = self.with_filled_heaps();
        let play = |index: usize| self.again(&sides[index], Watch::default(), self.fault.tick);
        let (one, other) = (play(0)?, play(1)?);
        let is_at_this_tick = one
            .iter()
            .chain(&other)
            .all(|divergence| divergence.tick == self.fault.tick);
        // The last two runs rule out a race that happened to differ.
        Ok(one != other && is_at_this_tick && one == play(0)? && other == play(1)?)
    }

    /// The baseline twice, with other contents in newly allocated memory.
    pub(super) fn with_filled_heaps(&self) -> [Side; 2] {
        FILLS.map(|byte| {
            self.context
                .baseline
                .with(Mode::Memory.by(Change::Fill(byte)))
        })
    }

    /// Whether the baseline repeats at pinned addresses, and differs at others.
    pub(super) fn follows_addresses(&self) -> Result<bool> {
        let ticks = 2 * self.fault.tick + 100;
        let outcomes = |side: &Side| {
            let run = |_| {
                Ok(self
                    .play(BuildKind::Plain, side, Watch::default(), ticks)?
                    .digests)
            };
            Result::Ok((0..TRIES).map(run).collect::<Result<BTreeSet<_>>>()?.len())
        };
        // What follows the time of day can repeat for a moment, so the control comes in between.
        let [pinned, _] = self.with_pinned_addresses();
        Ok(outcomes(&pinned)? == 1
            && outcomes(self.context.baseline)? > 1
            && outcomes(&pinned)? == 1)
    }

    /// The baseline in two layouts of the heap, each of which repeats.
    pub(super) fn with_pinned_addresses(&self) -> [Side; 2] {
        [PlayMode::Plain, PlayMode::Heap].map(|way| {
            let parts = [Change::PinnedAddresses, Change::Play(way)].map(|it| Mode::Heap.by(it));
            self.context.baseline.with(ModeSpec::together(&parts))
        })
    }

    /// The baseline with two keys for its hash tables, each of which repeats. Of a few pairs, it is the
    /// one that diverges nearest to the fault's tick.
    pub(super) fn with_hash_keys(&self) -> Result<Option<[Side; 2]>> {
        let (baseline, tick) = (self.context.baseline, self.fault.tick);
        let run = |byte| {
            Result::Ok(
                self.traced(baseline, Probe::HashKeys(byte), 4 * tick + 100)?
                    .digests,
            )
        };
        let (first, mut nearest) = (run(0)?, None);
        for byte in 1..=2 * TRIES as u8 {
            let diverges = first
                .iter()
                .zip(run(byte)?)
                .position(|(one, other)| *one != other);
            let pair = diverges.map(|at| (tick.abs_diff(at as u64), byte));
            nearest = nearest.into_iter().chain(pair).min();
            if let Some((0, _)) = nearest {
                break;
            }
        }
        let side = |byte| baseline.with(Mode::Heap.by(Change::Probe(Probe::HashKeys(byte))));
        Ok(nearest.map(|(_, byte)| [0, byte].map(side)))
    }

    /// Whether a run with delayed threads has diverged.
    pub(super) fn follows_schedule(&self) -> bool {
        self.played
            .divergences()
            .any(|(side, _)| side.mode() == Mode::Scheduling)
    }

    /// A race has a few outcomes. A process id or an address gives a new one every time.
    pub(super) fn has_few_outcomes(&self) -> Result<bool> {
        let again = || self.again(self.context.baseline, Watch::default(), self.fault.tick);
        let outcomes = Retry::FEW.all(again)?;
        Ok((1..outcomes.len()).any(|at| outcomes[..at].contains(&outcomes[at])))
    }

    /// Whether the side diverges in the same way every time.
    pub(super) fn repeats(&self, side: &Side) -> Result<bool> {
        // A replay of a player's rollbacks is no run of the first pass, and may diverge later.
        let first = self.played.divergence_of(side).map_or(0, |it| it.tick);
        let until = first.max(self.fault.tick);
        let retry = match side.mode() {
            _ if self.fault.is_revision() => return Ok(true),
            Mode::Threads => Retry::FEW,
            _ => Retry::times(2),
        };
        let divergences = retry.all(|| self.again(side, Watch::default(), until))?;
        Ok(divergences
            .windows(2)
            .all(|both| both[0] == both[1] && both[0].is_some()))
    }
}

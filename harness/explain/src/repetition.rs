//! Experiments that play a run several times, to see whether it varies and with what.

use driftless_core::error::Result;
use driftless_core::model::mode::Mode;
use driftless_core::passes::retry::Retry;
use driftless_core::passes::tries::FILLS;
use driftless_core::run::{Change, Side, Watch};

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

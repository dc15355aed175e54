//! The questions that rules ask of the evidence. Those about platforms are in `pattern`.

use driftless::protocol::Ambient;
use driftless_core::model::finding::Site;
use driftless_core::model::mode::Mode;

use crate::clues::Clue;
use crate::draws::DrawChange;
use crate::evidence::Evidence;
use crate::generator::Draws;

impl Evidence<'_> {
    /// Whether the baseline differs from itself, other than through unwritten memory.
    pub(super) fn is_unrepeatable(&self) -> bool {
        !self.baseline_repeats && !self.follows_heap_contents
    }

    pub(super) fn differs_in(&self, mode: Mode) -> bool {
        self.differing.iter().any(|(run, _)| run.mode == mode)
    }

    pub(super) fn differs_after_restore(&self) -> bool {
        self.differs_in(Mode::Restored) || self.differs_in(Mode::Resumed)
    }

    /// Whether the revision that differs has another compiler or other flags.
    pub(super) fn has_new_build(&self) -> bool {
        let other = self.differing[0].1;
        other.compiler != self.baseline.compiler || other.flags != self.baseline.flags
    }

    /// Whether the engine asks the system for this, and where if that is known.
    pub(super) fn call(&self, source: Ambient) -> Option<Option<&Site>> {
        let (_, site) = self.calls.iter().find(|call| call.0 == source)?;
        Some(site.as_ref())
    }

    pub(super) fn shows(&self, clue: &Clue) -> bool {
        self.clues.contains(clue)
    }

    pub(super) fn is_reordered(&self) -> bool {
        self.shows(&Clue::Reordered)
    }

    /// Whether the values look like hashes or seeds.
    pub(super) fn is_opaque(&self) -> bool {
        self.reseeded() || self.clues.iter().all(|clue| *clue == Clue::Scrambled)
    }

    /// Whether some field differs as rounding would make it.
    pub(crate) fn rounds(&self) -> bool {
        self.clues.iter().any(Clue::is_float)
    }

    /// Whether it rounds, and neither an order nor a draw could explain the nearby values instead.
    pub(super) fn only_rounds(&self) -> bool {
        let draws_alike = self.trace.is_none() || self.draws(DrawChange::None);
        self.rounds() && draws_alike && !self.is_reordered() && self.generators().next().is_none()
    }

    /// The generators in the state that differ.
    pub(super) fn generators(&self) -> impl Iterator<Item = &Draws> {
        self.clues.iter().filter_map(|clue| match clue {
            Clue::Generator(draws) => Some(draws),
            _ => None,
        })
    }

    pub(super) fn reseeded(&self) -> bool {
        self.generators().any(|it| it.counts.is_none())
    }

    /// Whether the traced draws differ in this way.
    pub(super) fn draws(&self, change: DrawChange) -> bool {
        self.trace.as_ref().is_some_and(|it| it.change == change)
    }

    /// Whether the sides make a different number of draws, or draws of different widths.
    pub(super) fn draws_differ(&self) -> bool {
        self.draws(DrawChange::Count)
            || self.draws(DrawChange::Width)
            || self.generators().any(|it| it.counts.is_some())
    }

    /// Whether it drew in this tick, if a trace or a generator in the state shows that.
    pub(super) fn drew(&self) -> Option<bool> {
        let traced = self.trace.as_ref().map(|trace| trace.counts != (0, 0));
        traced.or(self.generator_moved)
    }
}

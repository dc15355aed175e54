//! Switching on, around the engine's own code, whatever the CLI has asked to be noted of a tick.

use super::game::Game;
use super::protocol::{Phase, PlayOptions};
use super::{hooks, shim, trace};

#[derive(Clone, Copy)]
pub(super) struct Watch<'a> {
    options: &'a PlayOptions,
    /// Whether more is wanted than digests and states. One test on each tick is cheaper than one
    /// for each thing.
    is_wanted: bool,
}

/// Where `replay --debugger` sets its breakpoint, by this name.
#[inline(never)]
fn before_the_tick() {
    std::hint::black_box(());
}

impl<'a> Watch<'a> {
    pub(super) fn new(options: &'a PlayOptions) -> Self {
        let ticks = [options.calls, options.remarks, options.pause];
        let is_wanted = options.focus.is_some() || ticks != [None; 3];
        Self { options, is_wanted }
    }

    /// Watches `work`, which belongs to this phase of this tick.
    pub(super) fn during<T>(self, phase: Phase, tick: u64, work: impl FnOnce() -> T) -> T {
        self.enter(phase, tick);
        let outcome = work();
        self.leave();
        outcome
    }

    pub(super) fn enter(self, phase: Phase, tick: u64) {
        if !self.is_wanted {
            return;
        }
        if phase == Phase::Step {
            trace::listen(self.options.calls == Some(tick));
            hooks::listen(self.options.remarks == Some(tick));
            if self.options.pause == Some(tick) {
                before_the_tick();
            }
        }
        if self.options.focus.is_some() {
            shim::listen(self.as_logged(phase, tick));
        }
    }

    pub(super) fn leave(self) {
        if self.is_wanted {
            if self.options.focus.is_some() {
                shim::listen(None);
            }
            trace::listen(false);
        }
    }

    /// What a phase is logged as, if it bears on the tick in focus.
    fn as_logged(self, phase: Phase, tick: u64) -> Option<Phase> {
        let focus = self.options.focus.as_ref()?;
        match phase {
            _ if focus.is_quiet => None,
            Phase::Observe if focus.is_brief => None,
            _ if tick == focus.tick => Some(phase),
            Phase::Step if tick == 0 && !focus.is_brief => Some(Phase::Start),
            _ => None,
        }
    }

    /// Lets the shim read the game's memory, if it has been asked to.
    pub(super) fn look(self, moment: u64, game: Option<&dyn Game>) {
        if self.is_wanted && self.options.focus.is_some() {
            shim::look(moment, game);
        }
    }
}

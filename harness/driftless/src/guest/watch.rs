//! Switching on, around the engine's own code, whatever the CLI has asked to be noted of a tick.

use super::protocol::{Phase, PlayMode, PlayOptions};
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
        #[cfg(feature = "coverage")]
        super::coverage::listen(phase == Phase::Step);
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
        #[cfg(feature = "coverage")]
        super::coverage::listen(false);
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
        let is_resumed = matches!(self.options.mode, PlayMode::Resume(..));
        match phase {
            _ if tick == focus.tick => Some(phase),
            Phase::Step if tick == 0 => Some(Phase::Start),
            Phase::Restore if is_resumed || tick + 1 == focus.tick => Some(phase),
            _ => None,
        }
    }
}

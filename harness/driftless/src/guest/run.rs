//! All of a run that does not depend on the simulation's type, and so is not compiled again when
//! the engine changes.

use super::heap;
use super::output::{self, Digests};
use super::rollback::Schedule;
use crate::float_control::Watcher;
use crate::protocol::{Ending, Phase, PlayMode, PlayOptions, Reply, Script, Uses};
use crate::state::State;
use crate::{hooks, interpose, probe, trace, trail, Digester};

pub(super) struct Run<'a> {
    pub(super) script: &'a Script,
    pub(super) options: &'a PlayOptions,
    pub(super) tick: u64,
    pub(super) digester: Digester,
    pub(super) digests: Digests,
    /// Only in mode `rollback`.
    pub(super) rollbacks: Option<Schedule>,
    pub(super) float_control: Watcher,
    /// Whether the CLI has asked for more than digests and states. One test on each tick is cheaper
    /// than one for each thing.
    is_watched: bool,
}

/// Sets a run up for `play`. Sends every reply of it but the last, and returns that.
pub(super) fn perform(
    script: &Script,
    options: &PlayOptions,
    play: &dyn Fn(&mut Run<'_>) -> Result<(), Ending>,
) -> Reply {
    options.focus.iter().for_each(trail::begin);
    if options.mode == PlayMode::Heap {
        heap::stir();
    }
    trace::begin_run(options.calls.is_some());
    probe::set(options.probe);
    let variations = &options.variations;
    if let Err(error) = interpose::begin_run(variations) {
        let message = format!("cannot set its files up: {error}");
        return Reply::End(0, Ending::Failed(message));
    }
    hooks::begin_run(options);
    let mut run = Run {
        script,
        options,
        tick: 0,
        float_control: Watcher::new(variations.float_control),
        digester: Digester::default(),
        digests: Digests::new(options.flush_every_tick),
        rollbacks: match options.mode {
            PlayMode::Rollback(every) => Some(Schedule::new(script, every)),
            _ => None,
        },
        is_watched: options.focus.is_some() || options.calls.or(options.remarks).is_some(),
    };
    let ending = play(&mut run).err().unwrap_or(Ending::Complete);
    run.digests.send();
    let uses = hooks::end_run(Uses {
        float_control: run.float_control.change,
        ..interpose::uses()
    });
    if variations.sandbox.is_some() && uses != Uses::default() {
        output::send(&Reply::Uses(uses));
    }
    let calls = trace::take();
    if !calls.is_empty() {
        output::send(&Reply::Calls(calls));
    }
    if let Some(log) = trail::take() {
        output::send(&Reply::Log(log));
    }
    Reply::End(run.tick, ending)
}

/// Where `replay --debugger` sets its breakpoint, by this name.
#[inline(never)]
fn before_the_tick() {
    std::hint::black_box(());
}

impl Run<'_> {
    /// Does the engine's own work for this tick, under whatever the CLI has asked to be noted of it.
    #[inline]
    pub(super) fn stepping<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.is_watched {
            self.begin_watching();
        }
        #[cfg(feature = "coverage")]
        crate::coverage::listen(true);
        if cfg!(feature = "trace") && self.options.pause == Some(self.tick) {
            before_the_tick();
        }
        let outcome = self.logged(Phase::Step, work);
        #[cfg(feature = "coverage")]
        crate::coverage::listen(false);
        if self.is_watched {
            trace::listen(false);
        }
        outcome
    }

    #[cold]
    fn begin_watching(&self) {
        let now = Some(self.tick);
        trace::listen(self.options.calls == now);
        if self.options.remarks == now {
            hooks::listen(true);
        }
    }

    /// Logs what `work` does, if it bears on the tick that the CLI asked about.
    #[inline]
    pub(super) fn logged<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let is_logged = self.is_watched && self.options.focus.is_some();
        if is_logged {
            trail::listen(self.as_logged(phase));
        }
        let outcome = work();
        if is_logged {
            trail::listen(None);
        }
        outcome
    }

    #[cold]
    fn as_logged(&self, phase: Phase) -> Option<Phase> {
        let focus = self.options.focus.as_ref()?;
        let is_resumed = matches!(self.options.mode, PlayMode::Resume(..));
        match phase {
            _ if self.tick == focus.tick => Some(phase),
            Phase::Step if self.tick == 0 => Some(Phase::Start),
            Phase::Restore if is_resumed || self.tick + 1 == focus.tick => Some(phase),
            _ => None,
        }
    }

    /// A logged build digests very slowly, so only its focus and the tick before get a real one.
    #[inline]
    pub(super) fn skips_digest(&self) -> bool {
        let focus = self.options.focus.as_ref().filter(|_| self.is_watched);
        focus.is_some_and(|focus| focus.tick.wrapping_sub(self.tick) > 1)
    }

    #[inline]
    pub(super) fn wants_state(&self) -> bool {
        let range = self.options.states;
        range.is_some_and(|(first, last)| (first..=last).contains(&self.tick))
    }

    /// Follows the digest of its tick.
    pub(super) fn send_state(&mut self, state: crate::Result<State>) {
        self.digests.send();
        output::send_state(state.ok());
    }

    #[inline]
    pub(super) fn send_remarks(&mut self) {
        if self.is_watched && self.options.remarks == Some(self.tick) {
            self.send_remarks_now();
        }
    }

    #[cold]
    fn send_remarks_now(&mut self) {
        hooks::listen(false);
        self.digests.send();
        output::send(&Reply::Remarks(hooks::take_remarks()));
        output::flush();
    }

    pub(super) fn send_save(&self, save: Vec<u8>) {
        output::send(&Reply::Saved(save));
    }
}

//! Playing one script.

use std::future::poll_fn;

use super::companion::Companion;
use super::float_control::Watcher;
use super::game::{Game, Hosted, Origin, Stretch};
use super::output::{self, Digests};
use super::protocol::shim::{after, before};
use super::protocol::{Ending, Phase, PlayMode, PlayOptions, Reply, Script, Uses};
use super::protocol::{Offer, MAX_SILENT_TICKS};
use super::rollback::Schedule;
use super::watch::Watch;
use super::{heap, hooks, shim, trace};
use crate::state::State;
use crate::{Digester, Error};

/// The most ticks in one skip. A skip reports no progress, so a longer one could look like a hang.
const MAX_SKIP: u64 = 1 << 21;

struct Run<'a> {
    script: &'a Script,
    options: &'a PlayOptions,
    offer: Offer,
    watch: Watch<'a>,
    tick: u64,
    /// Of the inputs that the game has taken up.
    stretch: Stretch,
    digester: Digester,
    digests: Digests,
    /// Only in mode `rollback`.
    rollbacks: Option<Schedule>,
    float_control: Watcher,
}

/// Sends every reply of the run but the last, and returns that.
pub(super) async fn play(hosted: &dyn Hosted, script: &Script, options: &PlayOptions) -> Reply {
    if options.mode == PlayMode::Heap {
        heap::stir();
    }
    trace::begin_run(options.calls.is_some());
    hooks::begin_run(options);
    shim::begin_run(options);
    hosted.begin_run(options);
    let mut run = Run {
        script,
        options,
        offer: hosted.offer(),
        watch: Watch::new(options),
        tick: 0,
        stretch: Stretch::default(),
        digester: Digester::default(),
        digests: Digests::new(options.flush_every_tick),
        rollbacks: match options.mode {
            PlayMode::Rollback(every) => Some(Schedule::new(script, every, &options.variations)),
            _ => None,
        },
        float_control: Watcher::new(options.variations.float_control),
    };
    let mut ending = run.play(hosted).await.err().unwrap_or(Ending::Complete);
    run.digests.send();
    let (uses, log) = shim::end_run(options);
    let mut uses = hooks::end_run(Uses {
        float_control: run.float_control.change,
        ..uses
    });
    let mut calls = trace::take();
    hosted.end_run(&mut ending, &mut uses, &mut calls);
    if uses != Uses::default() {
        output::send(&Reply::Uses(uses));
    }
    if !calls.is_empty() {
        output::send(&Reply::Calls(calls));
    }
    if let Some(log) = log {
        output::send(&Reply::Log(log));
    }
    Reply::End(run.tick, ending)
}

fn rejected(error: Error) -> Ending {
    Ending::Rejected(error.to_string())
}

fn failed(what: &'static str) -> impl Fn(Error) -> Ending {
    move |error| Ending::Failed(format!("{what} failed: {error}"))
}

impl<'a> Run<'a> {
    async fn play(&mut self, hosted: &'a dyn Hosted) -> Result<(), Ending> {
        let (script, options) = (self.script, self.options);
        self.watch.look(before(0), None);
        let game = &mut *self.begin(hosted)?;
        poll_fn(|_| game.poll()).await.map_err(rejected)?;
        if !matches!(options.mode, PlayMode::Resume(..)) {
            self.watch.look(after(0), Some(game));
        }
        self.float_control.look(self.tick);
        let mut companion = match options.variations.interleaves {
            true => self.during(Phase::Restore, || {
                Companion::start(hosted, script, script.seed ^ 1)
            }),
            false => None,
        };

        let mut reach = match options.mode {
            PlayMode::FastForward(first) => first.min(MAX_SKIP),
            _ => 0,
        };
        let is_sparse = matches!(options.mode, PlayMode::Sparse);
        loop {
            let tick = self.tick;
            // Ticks 0, 1, 3, 7 and so on come often enough at first for slow ticks not to look hung.
            let is_due = || tick == script.ticks || (tick % MAX_SILENT_TICKS + 1).is_power_of_two();
            let is_last = options.focus.as_ref().is_some_and(|it| it.tick <= tick);
            if is_last
                && options
                    .focus
                    .as_ref()
                    .is_some_and(|it| !it.is_quiet && !it.is_brief)
            {
                // Once more, to see from where the state's values are read.
                self.during(Phase::Observe, || game.reread());
            }
            if !is_sparse || is_due() {
                self.observe(game)?;
            }
            if options.remarks == Some(tick) {
                self.send_remarks();
            }
            if tick >= script.ticks {
                self.watch.look(before(tick + 1), Some(game));
                break;
            }
            if tick + 1 >= self.stretch.end {
                self.stretch = game.seek(tick + 1);
            }
            self.play_as_another(game)?;
            let skip = match self.stretch {
                Stretch { is_quiet, end } if is_quiet => (end - 1).min(script.ticks) - tick,
                _ => 0,
            };
            let skip = skip.min(reach);
            if companion.is_some() {
                companion = self.during(Phase::Restore, || companion.and_then(Companion::step));
            }
            self.watch.look(before(tick + 1), Some(game));
            if is_last {
                break;
            }
            self.tick += skip.max(1);
            shim::begin_tick(self.tick);
            if skip > 0 {
                self.digests.pace();
                reach = (reach + reach.div_ceil(2)).min(MAX_SKIP);
            }
            let advance = || match skip {
                0 => game.step(),
                _ => game.fast_forward(skip),
            };
            self.during(Phase::Step, advance).map_err(rejected)?;
            poll_fn(|_| game.poll()).await.map_err(rejected)?;
            self.float_control.look(self.tick);
            self.watch.look(after(self.tick), Some(game));
        }
        if options.mode == PlayMode::Save {
            output::send(&Reply::Saved(game.save().map_err(failed("saving"))?));
        }
        Ok(())
    }

    /// Does before a step what only some players do: a host saves, and the others get inputs by wire.
    fn play_as_another(&mut self, game: &mut dyn Game) -> Result<(), Ending> {
        let varied = &self.options.variations;
        if varied.autosave.is_some_and(|every| self.tick % every == 0) {
            let saved = self.during(Phase::Save, || game.save());
            saved.map_err(failed("saving"))?;
        }
        let transmit = || {
            self.watch
                .during(Phase::Save, self.tick + 1, || game.transmit())
        };
        match varied.transmits.then(transmit) {
            Some(Err(error)) => {
                // It counts as the step's refusal, since no wire need carry what the rules refuse.
                self.tick += 1;
                Err(Ending::Rejected(format!("transmitting failed: {error}")))
            }
            _ => Ok(()),
        }
    }

    fn during<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        self.watch.during(phase, self.tick, work)
    }

    fn begin(&mut self, hosted: &'a dyn Hosted) -> Result<Box<dyn Game + 'a>, Ending> {
        let is_able = match self.options.mode {
            PlayMode::Restore(_) | PlayMode::Save | PlayMode::Resume(..) => self.offer.save,
            PlayMode::Rollback(_) => self.offer.rollback,
            PlayMode::FastForward(_) => self.offer.fast_forward,
            PlayMode::Present => self.offer.present,
            PlayMode::Plain | PlayMode::Heap | PlayMode::Sparse => true,
        };
        let varied = &self.options.variations;
        let can_vary = (self.offer.save || varied.autosave.is_none())
            && (self.offer.transmit || !varied.transmits);
        if !(is_able && can_vary) {
            let message = "this build lacks an ability that the host has";
            return Err(Ending::Failed(message.into()));
        }
        let (origin, phase) = match (&self.options.mode, &self.script.save) {
            (PlayMode::Resume(tick, save), _) => {
                self.tick = *tick;
                (Origin::Save(save), Phase::Restore)
            }
            (_, Some(save)) => (Origin::Save(save), Phase::Step),
            (_, None) => (Origin::Seed(self.script.seed), Phase::Step),
        };
        let begun = hosted.begin(self.script, origin, &|| self.watch.enter(phase, self.tick));
        self.watch.leave();
        begun?.map_err(|error| match phase {
            Phase::Restore => Ending::SaveRefused(error.to_string()),
            _ => rejected(error),
        })
    }

    /// Reports this tick. If the mode then changes the state, reports it again.
    fn observe(&mut self, game: &mut dyn Game) -> Result<(), Ending> {
        let first = self.digest(game)?;
        let state = self.state(game);
        let disturbed = match self.disturb(game)? {
            true => self.digest(game)?,
            false => first,
        };
        // Before the digest leaves, so that a panic in here counts for this tick.
        let invariants = self.offer.invariants.then(|| game.invariants());
        self.report(first, state);
        if disturbed != first {
            self.report(disturbed, self.state(game));
        }
        match invariants {
            Some(Err(broken)) => Err(Ending::Invariant(broken.to_string())),
            _ => Ok(()),
        }
    }

    fn digest(&mut self, game: &mut dyn Game) -> Result<u64, Ending> {
        // A logged build digests very slowly, so only its focus and the tick before get a real one.
        let focus = self.options.focus.as_ref().filter(|it| !it.has_all_digests);
        if focus.is_some_and(|focus| focus.sums || focus.tick.wrapping_sub(self.tick) > 1) {
            game.glance();
            return Ok(0);
        }
        let digest = game.digest(&mut self.digester);
        digest.map_err(failed("serializing the state"))
    }

    /// Restores, presents or rewinds, if the mode asks for that at this tick, and says whether it did.
    fn disturb(&self, game: &mut dyn Game) -> Result<bool, Ending> {
        match (&self.options.mode, &self.rollbacks) {
            (PlayMode::Restore(every), _) if self.tick % every == 0 => {
                let save = self
                    .during(Phase::Save, || game.save())
                    .map_err(failed("saving"))?;
                let restored = self.during(Phase::Restore, || game.restore(&save));
                restored.map_err(failed("restoring"))?;
                Ok(true)
            }
            (PlayMode::Present, _) => {
                // A game draws any number of frames in a tick, and the plain run has none.
                for _ in 0..=self.tick % 3 {
                    let presented = self.during(Phase::Restore, || game.present());
                    presented.map_err(failed("presenting"))?;
                }
                Ok(true)
            }
            (_, Some(rollbacks)) => {
                let detours = rollbacks.detours(self.tick, self.stretch.end);
                for detour in &detours {
                    let begins = |phase| self.watch.enter(phase, self.tick);
                    self.during(Phase::Save, || game.roll_back(detour, &begins));
                }
                Ok(!detours.is_empty())
            }
            _ => Ok(false),
        }
    }

    /// None if the state is not wanted. One that is too large or too deep is sent as missing.
    fn state(&self, game: &mut dyn Game) -> Option<crate::Result<State>> {
        let (first, last) = self.options.states?;
        (first..=last).contains(&self.tick).then(|| game.capture())
    }

    fn report(&mut self, digest: u64, state: Option<crate::Result<State>>) {
        self.digests.push(self.tick, digest);
        if let Some(state) = state {
            self.digests.send();
            output::send_state(state.ok());
        }
    }

    fn send_remarks(&mut self) {
        hooks::listen(false);
        self.digests.send();
        output::send(&Reply::Remarks(hooks::take_remarks()));
        output::flush();
    }
}

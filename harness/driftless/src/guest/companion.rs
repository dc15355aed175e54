//! Mode `interleaved`: a second simulation in the process, as on a server with many matches.

use std::panic::{catch_unwind, AssertUnwindSafe};
use std::task::Poll;

use super::game::{Game, Hosted, Origin};
use super::protocol::Script;

/// It plays the same inputs on another seed. What becomes of it is not this run's finding.
pub(super) struct Companion<'a> {
    hosted: &'a dyn Hosted,
    script: &'a Script,
    seed: u64,
    game: Box<dyn Game + 'a>,
    tick: u64,
}

impl<'a> Companion<'a> {
    /// None if the engine allows no second simulation.
    pub(super) fn start(hosted: &'a dyn Hosted, script: &'a Script, seed: u64) -> Option<Self> {
        let begin = || hosted.begin(script, Origin::Seed(seed), &|| {}).ok()?.ok();
        // A step that panics on another seed would end the process, so that one is only started.
        if hosted.aborts() && seed != script.seed {
            let companion = Self::start(hosted, script, script.seed);
            drop(begin());
            return companion;
        }
        let Some(game) = survived(begin) else {
            return Self::instead(hosted, script, seed);
        };
        Some(Self {
            hosted,
            script,
            seed,
            game,
            tick: 0,
        })
    }

    pub(super) fn step(mut self) -> Option<Self> {
        match self.game.poll() {
            Poll::Pending => return Some(self),
            Poll::Ready(Err(_)) => return Self::instead(self.hosted, self.script, self.seed),
            Poll::Ready(Ok(())) => self.tick += 1,
        }
        let step = || {
            self.game.seek(self.tick);
            self.game.step().ok()
        };
        match survived(step) {
            Some(()) => Some(self),
            None => Self::instead(self.hosted, self.script, self.seed),
        }
    }

    /// The inputs may be legal only on the script's own seed.
    fn instead(hosted: &'a dyn Hosted, script: &'a Script, failed: u64) -> Option<Self> {
        (failed != script.seed).then(|| Self::start(hosted, script, script.seed))?
    }
}

fn survived<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?
}

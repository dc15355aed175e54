//! A thread that keeps an explorer going, through every death of its process, and passes its finds on.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use driftless::protocol::{Brief, Find, Headway, Merit, Script, encode};
use driftless::search::{Blind, Explorer};
use driftless_core::error::Result;
use driftless_core::os::process;
use driftless_core::run::{Adapter, Exploration};

use super::corpus;
use super::queue::size;

/// The sizes of the finds that may wait to be read: before samples are held up or dropped, and before all are.
const MAX_WAITING: (usize, usize) = (20_000, 400_000);
/// An explorer is given up after so many processes in a row that played no case to its end.
const MAX_FRUITLESS_LIVES: u32 = 8;
const MAX_DEATHS: usize = 256;

pub(super) struct Feed {
    finds: Receiver<Result<(Find, Headway)>>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Vec<Script>>>,
    /// As of the last find that was read.
    headway: Headway,
    pub(super) has_ended: bool,
}

#[derive(Default)]
struct Shared {
    is_stopped: Arc<AtomicBool>,
    waiting: AtomicUsize,
    /// In a search that goes by the clock, the latest of all.
    headway: Mutex<Option<Headway>>,
}

/// What becomes of samples that are made faster than they are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Surplus {
    /// The explorer goes on at full speed.
    IsDropped,
    /// So that a seed gives the same finds on every machine.
    Waits,
}

impl Feed {
    /// With no adapter the explorer is blind, and runs in this process.
    pub(super) fn start(adapter: Option<Arc<Adapter>>, brief: Brief, surplus: Surplus) -> Self {
        let ((sender, finds), shared) = (channel(), Arc::<Shared>::default());
        let outlet = Outlet {
            sender,
            shared: Arc::clone(&shared),
            surplus: if adapter.is_some() {
                surplus
            } else {
                Surplus::Waits
            },
        };
        let thread = thread::spawn(move || match adapter {
            Some(adapter) => outlet.explore(&adapter, brief),
            None => outlet.make_up(brief),
        });
        Self {
            finds,
            shared,
            thread: Some(thread),
            headway: Headway::default(),
            has_ended: false,
        }
    }

    /// The next find, if one comes in time.
    pub(super) fn next(&mut self, patience: Duration) -> Result<Option<Find>> {
        process::check_interrupt()?;
        match self.finds.recv_timeout(patience) {
            Ok(found) => {
                let find;
                (find, self.headway) = found?;
                self.shared.waiting.fetch_sub(size(&find), Relaxed);
                Ok(Some(find))
            }
            Err(error) => {
                self.has_ended = error == RecvTimeoutError::Disconnected;
                Ok(None)
            }
        }
    }

    pub(super) fn headway(&self) -> Headway {
        let latest = *self.shared.headway.lock().expect("never held over a panic");
        latest.unwrap_or(self.headway)
    }

    /// Ends the explorer, and returns the cases for the next search to start from.
    pub(super) fn stop(&mut self) -> Vec<Script> {
        self.shared.is_stopped.store(true, Relaxed);
        let joined = self.thread.take().map(JoinHandle::join);
        joined.and_then(Result::ok).unwrap_or_default()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Outlet {
    sender: Sender<Result<(Find, Headway)>>,
    shared: Arc<Shared>,
    surplus: Surplus,
}

impl Outlet {
    fn is_stopped(&self) -> bool {
        self.shared.is_stopped.load(Relaxed)
    }

    fn pass(&self, find: Find, headway: Headway) {
        let waiting = || self.shared.waiting.load(Relaxed);
        let most = match self.surplus {
            Surplus::IsDropped if find.merit > Merit::Long && waiting() > MAX_WAITING.0 => return,
            Surplus::IsDropped => MAX_WAITING.1,
            Surplus::Waits => MAX_WAITING.0,
        };
        while waiting() > most && !self.is_stopped() {
            thread::sleep(Duration::from_millis(2));
        }
        self.shared.waiting.fetch_add(size(&find), Relaxed);
        self.sender.send(Ok((find, headway))).ok();
    }

    fn make_up(&self, brief: Brief) -> Vec<Script> {
        let mut explorer = Explorer::new(&Blind, &Blind, brief);
        while let Some(finds) = explorer.turn().filter(|_| !self.is_stopped()) {
            for find in finds {
                let merit = Merit::Sample;
                self.pass(Find { merit, ..find }, explorer.headway());
            }
        }
        Vec::new()
    }

    /// Each process goes on from what the last one found, and keeps away from what ended it.
    fn explore(&self, adapter: &Adapter, mut brief: Brief) -> Vec<Script> {
        let (mut memory, mut fruitless) = (Memory::default(), 0);
        while !self.is_stopped() && fruitless < MAX_FRUITLESS_LIVES {
            let mut life = Life::default();
            if let Err(error) = self.live(adapter, &brief, &mut life, &mut memory) {
                fruitless = MAX_FRUITLESS_LIVES;
                self.sender.send(Err(error)).ok();
            }
            fruitless = if life.has_played {
                fruitless
            } else {
                fruitless + 1
            };
            let left = life.headway.map_or(u64::MAX, |it| it.models_left);
            let untried = brief.models.iter().rev().take(left as usize);
            life.kept.sort_by_key(|it| it.merit);
            brief.models = corpus::bounded(life.kept.iter().map(|it| &it.script).chain(untried));
            brief.models.sort_by_key(corpus::cost);
            brief.announces |= life.death.is_none();
            brief.seed = brief.seed.wrapping_add(1 << 32);
            if let Some(death) = life.death {
                // The engine may only be slow.
                let longest = adapter.limits.timeout.as_millis() as u64;
                brief.patience_ms = longest.min(brief.patience_ms + brief.patience_ms / 2);
                brief.models.retain(|it| *it != death);
                brief
                    .deaths
                    .extend((brief.deaths.len() < MAX_DEATHS).then_some(death));
            }
            memory.earlier = memory.with(life.headway.unwrap_or_default());
        }
        brief.models
    }

    fn live(
        &self,
        adapter: &Adapter,
        brief: &Brief,
        life: &mut Life,
        memory: &mut Memory,
    ) -> Result<()> {
        let mut exploration = Exploration::start(adapter, brief.clone(), &self.shared.is_stopped)?;
        let (mut kept_size, mut announced) = (0, None);
        while let Some((find, headway)) = exploration.report()?.filter(|_| !self.is_stopped()) {
            // A sign of life may be from before the first turn.
            life.headway = Some(headway).filter(|it| it.cases > 0).or(life.headway);
            let headway = memory.with(headway);
            if self.surplus == Surplus::IsDropped {
                *self.shared.headway.lock().expect("never held over a panic") = Some(headway);
            }
            let Some(find) = find else { continue };
            if find.merit == Merit::Announced {
                announced = Some(find.script);
                continue;
            }
            life.has_played |= find.merit > Merit::Death && find.script.ticks > 0;
            if find.merit == Merit::Death {
                life.death = Some(find.script.clone());
            }
            let is_news = matches!(find.merit, Merit::Region | Merit::Novelty);
            let room = MAX_WAITING.1 / if find.merit == Merit::Region { 1 } else { 4 };
            if is_news && kept_size < room {
                kept_size += size(&find);
                life.kept.push(find.clone());
            }
            if !is_news
                || memory
                    .news
                    .insert(memory.hasher.hash_one(encode(&find.script)))
            {
                self.pass(find, headway);
            }
        }
        if let Some(script) = announced.filter(|_| !self.is_stopped()) {
            life.death = Some(script.clone());
            let headway = memory.with(life.headway.unwrap_or_default());
            self.pass(Find::new(script, Merit::Death), headway);
        }
        Ok(())
    }
}

/// What one process did.
#[derive(Default)]
struct Life {
    kept: Vec<Find>,
    death: Option<Script>,
    headway: Option<Headway>,
    has_played: bool,
}

/// What the earlier processes did. Each finds their news again.
#[derive(Default)]
struct Memory {
    earlier: Headway,
    news: HashSet<u64>,
    hasher: RandomState,
}

impl Memory {
    fn with(&self, own: Headway) -> Headway {
        let earlier = self.earlier;
        Headway {
            cases: earlier.cases + own.cases,
            accepted: earlier.accepted + own.accepted,
            refused: earlier.refused + own.refused,
            has_played_long: earlier.has_played_long || own.has_played_long,
            ..own
        }
    }
}

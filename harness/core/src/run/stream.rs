//! The events of one side, for some cases in turn.

use std::time::Duration;

use driftless::protocol::{Focus, JournalQuery, Meter, Probe};

use super::process::Live;
use super::{Event, Player, Prints, Side, session};
use crate::error::Result;
use crate::model::scenario::Case;
use crate::os::sandbox::Written;

/// What is wanted of each run besides its digests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch<'a> {
    /// For an instrumented build: what to count in each run.
    pub meter: Option<&'a Meter>,
    /// The first and the last tick whose states are wanted.
    pub states: Option<(u64, u64)>,
    pub calls: Option<u64>,
    pub remarks: Option<u64>,
    /// For an instrumented build: the tick to log.
    pub focus: Option<&'a Focus>,
    pub journal: Option<&'a JournalQuery>,
    /// Where to pass on what the engine prints.
    pub prints: Option<&'a Prints>,
    pub probe: Option<Probe>,
    /// Whether the shim should report what the engine uses of its machine.
    pub observes: bool,
    /// How many uses of the clock, listings or choices are varied, if not all.
    pub limit: Option<u64>,
    /// The names of the leftovers that the adapter is to restore.
    pub restores: Option<&'a [String]>,
    pub flush_every_tick: bool,
}

/// Each case's events end with [`Event::End`]. After a failure the process may be gone, so the
/// remaining cases need a new stream.
pub enum Stream {
    Live(Box<Live>),
    Stored(Box<dyn Iterator<Item = Result<Event>>>),
}

impl Stream {
    pub fn open(side: &Side, cases: &[&Case], watch: Watch) -> Result<Self> {
        tracing::debug!(run = %side.run(), cases = cases.len(), states = ?watch.states, "playing");
        #[cfg(test)]
        if let Some(it) = side
            .adapter()
            .and_then(|it| super::scripted::Scripted::of(&it.workspace))
        {
            return Ok(Self::Stored(Box::new(
                it.events(side, cases, watch).into_iter(),
            )));
        }
        match &side.player {
            Player::Live(adapter) | Player::Release { adapter, .. } => {
                let live = Live::open(adapter, &side.spec, cases, watch, &side.limits)?;
                Ok(Self::Live(Box::new(live)))
            }
            Player::Session(witness, _) => {
                let events = |case: &&Case| {
                    session::events(witness.clone(), case.script.ticks, watch.states)
                };
                let runs = Vec::from_iter(cases.iter().map(events));
                Ok(Self::Stored(Box::new(runs.into_iter().flatten().map(Ok))))
            }
            Player::Bundle(recorded) => {
                let recorded = recorded.clone();
                let cases: Vec<Case> = cases.iter().copied().cloned().collect();
                let runs = cases.into_iter().flat_map(move |case| {
                    (recorded.events(&case, watch.states))
                        .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
                });
                Ok(Self::Stored(Box::new(runs)))
            }
        }
    }

    pub fn event(&mut self) -> Result<Event> {
        match self {
            Self::Live(live) => live.event(),
            Self::Stored(events) => events.next().expect("asked only during a run"),
        }
    }

    /// What its process writes in all its runs, which is known once this is dropped.
    pub fn written(&self) -> Written {
        match self {
            Self::Live(live) => live.written(),
            _ => Written::default(),
        }
    }

    /// The longest that the ticks of one batch of digests could have taken. Known only when every
    /// tick is flushed.
    pub fn slowest_batch(&self) -> Duration {
        match self {
            Self::Live(live) => live.slowest(),
            Self::Stored(_) => Duration::ZERO,
        }
    }
}

/// It has no end of its own, so stop at the end of the last run.
impl Iterator for Stream {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.event())
    }
}

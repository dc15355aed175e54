//! The events of one side, for some cases in turn.

use std::time::Duration;

use driftless::protocol::Probe;

use super::process::Live;
use super::{Event, Limits, Player, Side};
use crate::error::Result;
use crate::model::scenario::Case;

/// What is wanted of each run besides its digests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    pub states: Option<(u64, u64)>,
    pub calls: Option<u64>,
    pub probe: Option<Probe>,
    pub flush_every_tick: bool,
}

pub struct Stream(Source);

enum Source {
    Live(Box<Live>),
    Tape(Box<dyn Iterator<Item = Result<Event>>>),
}

impl Stream {
    /// After a failure the process may be gone, so the remaining cases need a new stream.
    pub fn open(side: &Side, cases: &[&Case], watch: Watch, limits: &Limits) -> Result<Self> {
        let adapter = match &side.player {
            Player::Live(adapter) => adapter,
            Player::Tape(tape) => {
                let (tape, cases) = (tape.clone(), Vec::from_iter(cases.iter().copied().cloned()));
                let runs = cases.into_iter().flat_map(move |case| {
                    (tape.events(&case, watch.states))
                        .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
                });
                return Ok(Self(Source::Tape(Box::new(runs))));
            }
        };
        let live = Live::open(adapter, &side.spec, cases, watch, limits)?;
        Ok(Self(Source::Live(Box::new(live))))
    }

    pub fn event(&mut self) -> Result<Event> {
        match &mut self.0 {
            Source::Live(live) => live.event(),
            Source::Tape(events) => events.next().expect("asked only during a run"),
        }
    }

    /// The longest that the ticks of one batch of digests could have taken. Known only when every
    /// tick is flushed.
    pub fn slowest_batch(&self) -> Duration {
        match &self.0 {
            Source::Live(live) => live.slowest(),
            Source::Tape(_) => Duration::ZERO,
        }
    }
}

//! One run's events, read tick by tick.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use driftless::state::State;

use super::{is_large, thin};
use crate::error::{Error, Result};
use crate::model::run::{Ended, Event};
use crate::model::trajectory::{Summary, Trajectory};

/// How many of a kept run's digests are read back at once.
const CHUNK: usize = 4096;

pub struct Reader<'a> {
    events: Box<dyn Iterator<Item = Result<Event>> + 'a>,
    /// The ticks whose digests are each followed by a state.
    window: Option<RangeInclusive<u64>>,
    /// The stretch that has come last: its first tick, its digests, and the state of its last tick.
    first: u64,
    stretch: Vec<u64>,
    state: Option<State>,
    /// The tick that it is at.
    tick: u64,
    /// The latest states that it has passed, and how many of those it keeps.
    pub earlier: VecDeque<(u64, State)>,
    history: usize,
    pub(super) checkpoints: Option<Summary>,
    /// There is none until it has been read to the end.
    pub ended: Option<Ended>,
    /// More than one if it stands for a whole sweep.
    pub(super) cases: u64,
}

/// What is kept of the baseline's run, for the other sides to be compared with.
pub struct Record {
    /// There is none if the side had only checkpoints.
    pub trajectory: Option<Trajectory>,
    /// There is none unless the run reached its last tick.
    pub summary: Option<Summary>,
    pub ended: Ended,
}

impl<'a> Reader<'a> {
    pub fn new(events: impl Iterator<Item = Result<Event>> + 'a) -> Self {
        Self {
            events: Box::new(events),
            window: None,
            first: 0,
            stretch: Vec::new(),
            state: None,
            tick: 0,
            earlier: VecDeque::new(),
            history: 0,
            checkpoints: None,
            ended: None,
            cases: 1,
        }
    }

    /// For a run that was asked for the states of these ticks. It keeps so many that it has passed.
    #[must_use]
    pub fn with_states(self, (first, last): (u64, u64), history: usize) -> Self {
        Self {
            window: Some(first..=last),
            history,
            ..self
        }
    }

    /// For the checkpoints of a sweep, which cover all its members.
    #[must_use]
    pub fn of_members(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Moves to the first tick from `wanted` on that has a digest. None once the events have ended.
    pub fn seek(&mut self, wanted: u64) -> Result<Option<u64>> {
        loop {
            self.tick = self.tick.max(wanted);
            if !self.digests().is_empty() {
                return Ok(Some(self.tick));
            }
            self.shelve_state();
            if self.ended.is_some() || !self.read_event()? {
                return Ok(None);
            }
            if self.has_window_at(self.last()) && !self.stretch.is_empty() {
                self.read_event()?;
            }
        }
    }

    /// Moves past this tick, although a later stretch may report it again.
    pub fn pass(&mut self, tick: u64) {
        self.tick = tick + 1;
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Those at hand, from this tick on.
    pub fn digests(&self) -> &[u64] {
        let passed = usize::try_from(self.tick - self.first).unwrap_or(usize::MAX);
        self.stretch.get(passed..).unwrap_or_default()
    }

    /// This tick's, if it was asked for and is within the limits.
    pub fn state(&self) -> Option<&State> {
        self.state.as_ref().filter(|_| self.tick == self.last())
    }

    pub fn take_state(&mut self) -> Option<State> {
        let is_here = self.tick == self.last();
        self.state.take_if(|_| is_here)
    }

    fn last(&self) -> u64 {
        (self.first + self.stretch.len() as u64).saturating_sub(1)
    }

    fn has_window_at(&self, tick: u64) -> bool {
        self.window.as_ref().is_some_and(|it| it.contains(&tick))
    }

    /// Before the next is read, so that no more than one large state is held whole.
    fn shelve_state(&mut self) {
        if let Some(mut state) = self.state.take().filter(|_| self.history > 0) {
            if is_large(&state) {
                thin(&mut state);
            }
            self.earlier.push_back((self.last(), state));
            self.earlier
                .drain(..self.earlier.len().saturating_sub(self.history));
        }
        self.stretch.clear();
    }

    /// False if there is none.
    fn read_event(&mut self) -> Result<bool> {
        let Some(event) = self.events.next() else {
            return Ok(false);
        };
        match event? {
            Event::Digests(first, digests) => {
                (self.first, self.tick, self.stretch) = (first, first, digests);
            }
            Event::State(state) => self.state = state,
            Event::Checkpoints(summary) => self.checkpoints = Some(summary),
            Event::End(ended) => self.ended = Some(ended),
            _ => {}
        }
        Ok(true)
    }
}

impl Record {
    pub fn reader(&self) -> Reader<'_> {
        let chunk = |first| {
            self.digests(first, CHUNK)
                .map(|it| Event::Digests(first, it))
        };
        let is_empty = |event: &_| matches!(event, Ok(Event::Digests(_, it)) if it.is_empty());
        let chunks = (0..).step_by(CHUNK).map(chunk);
        let checkpoints = self.summary.iter().cloned().map(Event::Checkpoints);
        let rest = checkpoints.chain([Event::End(self.ended.clone())]).map(Ok);
        Reader::new(chunks.take_while(move |it| !is_empty(it)).chain(rest))
    }

    /// From tick `first` on: `count` of them, or as many as there are.
    pub fn digests(&self, first: u64, count: usize) -> Result<Vec<u64>> {
        let read = self.trajectory.as_ref().map(|all| all.read(first, count));
        read.unwrap_or(Ok(Vec::new()))
            .map_err(|error| Error::Unable(format!("cannot read a trajectory back: {error}")))
    }
}

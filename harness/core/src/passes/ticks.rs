//! One run, read tick by tick with its states.

use driftless::state::State;

use crate::error::Result;
use crate::model::run::Ended;
use crate::model::scenario::Case;
use crate::run::{Event, Limits, Prints, Side, Stream, Watch};

/// One tick of a run.
#[derive(Clone)]
pub struct Point {
    pub tick: u64,
    pub digest: u64,
    pub state: Option<State>,
}

/// A run, read tick by tick.
pub struct Points {
    stream: Stream,
    pub window: (u64, u64),
    pub digests: std::vec::IntoIter<u64>,
    pub tick: u64,
    pub ended: Option<Ended>,
}

impl Points {
    /// The ticks of `window` come with their states.
    pub fn open(side: &Side, case: &Case, window: (u64, u64), limits: &Limits) -> Result<Self> {
        Self::printing(side, case, window, None, limits)
    }

    /// As [`Self::open`], and passes on what the engine prints.
    pub fn printing(
        side: &Side,
        case: &Case,
        window: (u64, u64),
        prints: Option<&Prints>,
        limits: &Limits,
    ) -> Result<Self> {
        let watch = Watch {
            states: Some(window),
            prints,
            ..Watch::default()
        };
        Ok(Self {
            stream: Stream::open(side, &[case], watch, limits)?,
            window,
            digests: Vec::new().into_iter(),
            tick: 0,
            ended: None,
        })
    }

    pub fn read(&mut self) -> Result<Option<Point>> {
        while self.ended.is_none() {
            if let Some(digest) = self.digests.next() {
                let tick = self.tick;
                self.tick += 1;
                let mut state = None;
                if (self.window.0..=self.window.1).contains(&tick) {
                    match self.stream.event()? {
                        Event::State(given) => state = given,
                        Event::End(ended) => self.ended = Some(ended),
                        _ => {}
                    }
                }
                return Ok(Some(Point {
                    tick,
                    digest,
                    state,
                }));
            }
            match self.stream.event()? {
                Event::Digests(first, digests) => {
                    (self.tick, self.digests) = (first, digests.into_iter())
                }
                Event::End(ended) => self.ended = Some(ended),
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn finish(&mut self) -> Result<Ended> {
        while self.read()?.is_some() {}
        Ok(self.ended.clone().expect("read to the end"))
    }
}

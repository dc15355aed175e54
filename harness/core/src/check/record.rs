//! Playing the runs that a bundle keeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::batches;
use crate::compare::{self, Reader};
use crate::error::Result;
use crate::model::scenario::Case;
use crate::passes::digests::{self, Played};
use crate::plan::comparison::Subject;
use crate::run::bundle::{MAX_STATE_TICKS, PlatformRuns, StoredRun, Writer};
use crate::run::{Adapter, Event, Side, Stream, Watch};

/// Plays cases, and hands their digests and states to a bundle's writer.
pub struct Recorder<'a> {
    pub writer: &'a Writer<'a>,
}

impl Recorder<'_> {
    /// Plays the subjects' cases on one platform, on all cores.
    pub fn platform(&self, adapter: &Arc<Adapter>, subjects: &[Subject]) -> Result<PlatformRuns> {
        let (engine, side) = (&adapter.engine, Side::plain(adapter));
        let batches: Vec<_> = subjects
            .iter()
            .flat_map(|subject| batches(subject.cases()))
            .collect();
        let runs = batches
            .par_iter()
            .with_max_len(1)
            .map(|cases| self.record(&side, cases))
            .collect::<Result<Vec<_>>>()?;
        Ok(PlatformRuns {
            name: engine.platform.clone(),
            traits: engine.traits.clone(),
            notes: engine.notes.clone(),
            runs: runs.into_iter().flatten().collect(),
        })
    }

    /// Plays a batch twice: for its digests, and for its states.
    fn record(&self, side: &Side, cases: &[Case]) -> Result<BTreeMap<String, StoredRun>> {
        let mut runs = BTreeMap::new();
        let mut done = 0;
        while done < cases.len() {
            let (all, _) = digests::play(side, &[], &cases[done..])?;
            let mut stream = None;
            for played in &all {
                let states = self.states(side, played, &cases[done..], &mut stream)?;
                let run = self.writer.store(&played.case, &played.record, &states)?;
                runs.insert(played.case.hash(), run);
                done += 1;
            }
        }
        Ok(runs)
    }

    /// The deflated states of `played`, for as long as they fit and a second run repeats its
    /// digests. `rest` starts with its case. `open` keeps the stream for the next case, if that can
    /// go on.
    fn states(
        &self,
        side: &Side,
        played: &Played,
        rest: &[Case],
        open: &mut Option<Stream>,
    ) -> Result<Vec<u8>> {
        let mut stream = match open.take() {
            Some(stream) => stream,
            None => {
                let watch = Watch {
                    states: Some((0, MAX_STATE_TICKS)),
                    ..Watch::default()
                };
                Stream::open(side, &Vec::from_iter(rest), watch)?
            }
        };
        let mut packer = self.writer.packer();
        // A state is read only once the digest before it has been compared.
        let events = std::iter::from_fn(|| {
            let event = packer.has_room().then(|| stream.event())?;
            Some(match &event {
                Ok(Event::State(state)) => packer.push(state).and(event),
                _ => event,
            })
        });
        let ours = &mut played.record.reader();
        let found = compare::runs(ours, &mut Reader::new(events), MAX_STATE_TICKS)?;
        *open = found.is_alike().then_some(stream);
        packer.finish()
    }
}

//! Learning what an engine uses of its machine, which decides the self-checks that it gets.
//!
//! The baseline is the engine as it ships, with nothing there to see that. So it is played once more
//! with the shim, and with hardly any digests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::PlayMode;
use driftless::protocol::{Capability, Uses};

use super::digests::Played;
use super::runner::{Followed, Runner};
use crate::compare::{self, Reader};
use crate::error::Result;
use crate::model::mode::Mode;
use crate::model::run::End;
use crate::model::run::{Ended, Event, Failure};
use crate::model::scenario::Case;
use crate::run::Change;
use crate::run::{ModeSpec, Side, Stream, Watch};

/// Without digests it shows no progress for many ticks, so it gets this many times what the baseline
/// took, beside the time limit.
const PATIENCE_FACTOR: u32 = 10;

struct Observed {
    uses: Uses,
    ended: Ended,
}

impl Followed for Observed {
    /// The exact tick of a failure is of no interest here.
    fn failure(&self) -> Option<&Failure> {
        None
    }

    fn is_fault(&self) -> bool {
        self.ended.end.is_failure()
    }

    fn goes_on(&self) -> bool {
        !self.is_fault()
    }

    fn is_hang(&self) -> bool {
        self.is_fault()
    }
}

/// A way of playing that runs further code of the engine, and by itself changes nothing.
pub struct Way {
    pub change: Arc<Change>,
    /// Whether that code reads a file or a variable that plain play does not.
    pub reads_more: bool,
}

/// Adds what the shim sees to the uses of each case. One that has failed gets no self-checks anyway.
pub fn add_uses(baseline: &Side, played: &mut [Played]) -> Result<()> {
    let sound = Vec::from_iter(played.iter_mut().filter(|it| !it.is_fault()));
    let seen = observe(baseline, &Vec::from_iter(sound.iter().map(|it| &**it)))?;
    for (played, (seen, is_whole)) in sound.into_iter().zip(seen) {
        let uses = &mut played.uses;
        (uses.clock, uses.date) = (seen.clock, seen.date);
        (uses.listing, uses.threads) = (seen.listing, seen.threads);
        (uses.read, uses.variables) = (seen.read, seen.variables);
        uses.varies |= seen.varies;
        played.has_unseen_uses = !is_whole;
    }
    Ok(())
}

/// Adds what one case reads when it is presented, restored or resumed, and the ways that agree with it.
pub fn add_ways(baseline: &Side, played: &mut Played) -> Result<()> {
    let adapter = baseline
        .adapter()
        .filter(|it| it.has(Capability::Interposes));
    let (Some(adapter), End::Complete) = (adapter, &played.record.ended.end) else {
        return Ok(());
    };
    let (script, plain) = (&played.case.script, played.uses.clone());
    let all = [
        Mode::Presented.by(Change::Play(PlayMode::Present)),
        Mode::Restored.by(Change::Play(PlayMode::Restore((script.ticks / 4) | 1))),
        Mode::Resumed.by(Change::Resume(Arc::clone(adapter))),
    ];
    let offer = adapter.offer(&script.simulation);
    let is_able = |it: &ModeSpec| {
        it.mode
            .row()
            .ability
            .zip(offer)
            .is_some_and(|(it, offer)| it.1(offer))
    };
    for spec in all.into_iter().filter(is_able) {
        let (side, mut seen) = (baseline.with(spec), Uses::default());
        let events = Stream::open(&side, &[&played.case], observing())?.inspect(|event| {
            if let Ok(Event::Uses(these)) = event {
                seen.clone_from(these);
            }
        });
        // If it differs by itself, its own mode reports that.
        if compare::runs(
            &mut played.record.reader(),
            &mut Reader::new(events),
            u64::MAX,
        )?
        .is_alike()
        {
            let plain = HashSet::<_>::from_iter(plain.read.iter().chain(&plain.variables));
            let reads_more = seen
                .read
                .iter()
                .chain(&seen.variables)
                .any(|it| !plain.contains(it));
            played.uses.read.extend(seen.read);
            played.uses.variables.extend(seen.variables);
            let change = Arc::new(side.spec.change);
            played.ways.push(Way { change, reads_more });
        }
    }
    Ok(())
}

pub fn starts_threads(baseline: &Side, played: &Played) -> Result<bool> {
    let is_seen = || Ok(observe(baseline, &[played])?.iter().any(|it| it.0.threads));
    match played.uses.threads {
        true => Ok(true),
        false => is_seen(),
    }
}

fn observing() -> Watch<'static> {
    Watch {
        observes: true,
        ..Watch::default()
    }
}

/// Whether this side looks for anything inside one of the folders.
pub(super) fn looks_in(side: &Side, case: &Case, folders: &[PathBuf]) -> Result<bool> {
    let seen = read(&mut Stream::open(side, &[case], observing())?)?;
    let is_inside = |path: &Path| folders.iter().any(|it| path.starts_with(it));
    Ok(seen.uses.read.iter().any(|it| is_inside(it.as_ref())))
}

/// For each case, its uses and whether it was seen to its end. There are none where there is no shim.
fn observe(baseline: &Side, played: &[&Played]) -> Result<Vec<(Uses, bool)>> {
    let can_see = (baseline.adapter()).is_some_and(|it| it.has(Capability::Interposes));
    let Some(slowest) = played.iter().map(|it| it.took).max().filter(|_| can_see) else {
        return Ok(Vec::new());
    };
    let patient = |timeout: Duration| timeout.saturating_add(slowest * PATIENCE_FACTOR);
    let runner = Runner {
        side: &baseline.with(ModeSpec::SPARSE).with_timeout(patient),
        watch: observing(),
        patience: Duration::MAX,
    };
    let cases = Vec::from_iter(played.iter().map(|it| &it.case));
    let mut all = (runner.each_case(&cases, |_, stream| read(stream))?).into_iter();
    let mut next = |played: &&Played| match all.next() {
        Some(seen) if seen.ended.tick >= played.record.ended.tick && !seen.is_fault() => {
            (seen.uses, true)
        }
        // What it would have gone on to use is unknown, so nothing is ruled out.
        cut_short => (
            Uses {
                clock: true,
                date: true,
                listing: true,
                threads: true,
                ..cut_short.map(|it| it.uses).unwrap_or_default()
            },
            false,
        ),
    };
    Ok(played.iter().map(&mut next).collect())
}

fn read(stream: &mut Stream) -> Result<Observed> {
    let mut uses = Uses::default();
    loop {
        match stream.event()? {
            Event::Uses(these, ..) => uses = these,
            Event::End(ended) => return Ok(Observed { uses, ended }),
            _ => {}
        }
    }
}

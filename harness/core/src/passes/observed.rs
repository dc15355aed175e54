//! Learning what an engine uses of its machine, which decides the self-checks that it gets.
//!
//! The baseline is the engine as it ships, with nothing there to see that. So it is played once more
//! with the shim, and with hardly any digests.

use std::path::{Path, PathBuf};
use std::time::Duration;

use driftless::protocol::{Capability, Uses};

use super::digests::Played;
use super::runner::{Followed, Runner};
use crate::error::Result;
use crate::model::run::{Ended, Event, Failure};
use crate::model::scenario::Case;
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

/// Adds what the shim sees to the uses of each case. One that has failed gets no self-checks anyway.
pub fn add_uses(baseline: &Side, played: &mut [Played]) -> Result<()> {
    let sound = Vec::from_iter(played.iter_mut().filter(|it| !it.is_fault()));
    let seen = uses(baseline, &Vec::from_iter(sound.iter().map(|it| &**it)))?;
    for (Played { uses, .. }, seen) in sound.into_iter().zip(seen) {
        (uses.clock, uses.date) = (seen.clock, seen.date);
        (uses.listing, uses.threads) = (seen.listing, seen.threads);
        (uses.read, uses.variables) = (seen.read, seen.variables);
    }
    Ok(())
}

pub fn starts_threads(baseline: &Side, played: &Played) -> Result<bool> {
    let is_seen = || Ok(uses(baseline, &[played])?.iter().any(|it| it.threads));
    match played.uses.threads {
        true => Ok(true),
        false => is_seen(),
    }
}

/// Whether this side looks for anything inside one of the folders.
pub(super) fn looks_in(side: &Side, case: &Case, folders: &[PathBuf]) -> Result<bool> {
    let watch = Watch {
        observes: true,
        ..Watch::default()
    };
    let seen = read(&mut Stream::open(side, &[case], watch)?)?;
    let is_inside = |path: &Path| folders.iter().any(|it| path.starts_with(it));
    Ok(seen.uses.read.iter().any(|it| is_inside(it.as_ref())))
}

/// One for each case, or none where there is no shim.
fn uses(baseline: &Side, played: &[&Played]) -> Result<Vec<Uses>> {
    let can_see = (baseline.adapter()).is_some_and(|it| it.has(Capability::Interposes));
    let Some(slowest) = played.iter().map(|it| it.took).max().filter(|_| can_see) else {
        return Ok(Vec::new());
    };
    let patient = |timeout: Duration| timeout.saturating_add(slowest * PATIENCE_FACTOR);
    let runner = Runner {
        side: &baseline.with(ModeSpec::SPARSE).with_timeout(patient),
        watch: Watch {
            observes: true,
            ..Watch::default()
        },
        patience: Duration::MAX,
    };
    let cases = Vec::from_iter(played.iter().map(|it| &it.case));
    let mut all = (runner.each_case(&cases, |_, stream| read(stream))?).into_iter();
    let mut next = |played: &&Played| match all.next() {
        Some(seen) if seen.ended.tick >= played.record.ended.tick && !seen.is_fault() => seen.uses,
        // What it would have gone on to use is unknown, so nothing is ruled out.
        cut_short => Uses {
            clock: true,
            date: true,
            listing: true,
            threads: true,
            ..cut_short.map(|it| it.uses).unwrap_or_default()
        },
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

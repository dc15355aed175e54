//! The first pass: the baseline's digests are kept, and every other side is compared with them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use driftless::protocol::Uses;

use super::observed::Way;
use super::runner::{Followed, Runner};
use super::tally::Tally;
use super::{exemptions, shared_runs};
use crate::compare::{self, Divergence, How, Match, Reader, Record};
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::run::{End, Failure};
use crate::model::scenario::Case;
use crate::model::trajectory::Trajectory;
use crate::os::sandbox::Written;
use crate::run::{Event, Side, Stream, Watch};

/// Of a batch, every so many cases are continued on another platform from a save.
const RESUME_EVERY: usize = 16;

/// Of a batch, the first so many cases and then every so many get a process of their own, if need be.
const ALONE: usize = 32;

/// Once a release has hung, it gets this many times what the baseline took.
const PATIENCE_FACTOR: u32 = 10;
const MIN_PATIENCE: Duration = Duration::from_millis(250);

/// A case as the baseline played it, and how the other sides compare.
pub struct Played {
    pub case: Case,
    pub record: Record,
    /// A self-check that can share a run is left out if it agrees.
    pub sides: Vec<(Side, Match)>,
    pub uses: Uses,
    /// Those of the self-check `rollback`, in which an adapter sees what outlasts a rewind.
    pub rewound_uses: OnceLock<Uses>,
    /// Whether the run that was to show its uses ended early, so that they are not all known.
    pub has_unseen_uses: bool,
    pub ways: Vec<Way>,
    /// What its process wrote, in this run and the others.
    pub written: Written,
    pub took: Duration,
}

impl Played {
    pub fn divergences(&self) -> impl Iterator<Item = (&Side, &Divergence)> {
        self.sides
            .iter()
            .filter_map(|(side, compared)| Some((side, compared.divergence()?)))
    }

    /// The first divergence of the run that this side belongs to.
    pub fn divergence_of(&self, side: &Side) -> Option<&Divergence> {
        let found = self.divergences().find(|it| it.0.run() == side.run());
        found.map(|it| it.1)
    }
}

impl Followed for Played {
    fn failure(&self) -> Option<&Failure> {
        self.record.ended.end.failure()
    }

    fn is_fault(&self) -> bool {
        self.failure().is_some()
    }

    fn goes_on(&self) -> bool {
        !self.is_fault()
    }
}

impl Followed for Match {
    fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Unplayable(end)
            | Self::Diverged(Divergence {
                how: How::Ending(end),
                ..
            }) => end.failure(),
            _ => None,
        }
    }

    fn is_fault(&self) -> bool {
        self.divergence().is_some()
    }

    fn goes_on(&self) -> bool {
        matches!(self, Self::Same(_) | Self::Rejected)
    }
}

/// Plays a batch on every side, and counts for each side how that went. A side that cannot run has
/// an error in its tally, and the others go on. There are fewer results than cases if the baseline
/// fails again and again.
pub fn play(baseline: &Side, sides: &[Side], cases: &[Case]) -> Result<(Vec<Played>, Vec<Tally>)> {
    let mut played = self::baseline(baseline, cases)?;
    let tallies = others(baseline, &mut played, sides, cases.len())?;
    Ok((played, tallies))
}

/// Plays a batch on the baseline alone, and keeps its digests.
pub fn baseline(side: &Side, cases: &[Case]) -> Result<Vec<Played>> {
    let runner = Runner {
        side,
        watch: Watch::default(),
        patience: Duration::MAX,
    };
    runner.each_case(&Vec::from_iter(cases), |index, stream| {
        keep(&cases[index], stream, &side.limits.scratch)
    })
}

/// How one side compares in a batch. It has fewer results than cases `due` if it is at fault.
#[derive(Clone)]
pub(super) struct SideResults {
    pub(super) due: Vec<usize>,
    pub(super) results: Result<Vec<Match>>,
    /// The parts of its change that the engine would not play with.
    pub(super) refused: Vec<String>,
}

/// Compares each side with `played`, and gives its tally. `owed` is the size of the batch, of which
/// the baseline may not have reached every case.
pub fn others(
    baseline: &Side,
    played: &mut [Played],
    sides: &[Side],
    owed: usize,
) -> Result<Vec<Tally>> {
    // A release's saves are loaded only for the cases that it has been seen to play.
    let (loaders, others): (Vec<_>, Vec<_>) = sides
        .iter()
        .enumerate()
        .partition(|(_, side)| side.run().saved_by.is_some());
    let mut tallies = BTreeMap::new();
    for stage in [others, loaders] {
        let (indexes, sides): (Vec<_>, Vec<_>) = stage.into_iter().unzip();
        let answers = shared_runs::compare(baseline, &sides, played)?;
        for (index, (side, answer)) in indexes.into_iter().zip(answers) {
            let SideResults {
                due,
                results,
                refused,
            } = answer;
            let mut tally = Tally::new(side.run(), due.len() + owed - played.len());
            tally.refused.extend(refused);
            match results {
                Ok(all) => {
                    for (at, compared) in due.into_iter().zip(all) {
                        tally.count(&compared);
                        if !(side.spec.can_share() && compared.goes_on()) {
                            played[at].sides.push((side.clone(), compared));
                        }
                    }
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => tally.error = Some(error),
            }
            tallies.insert(index, tally);
        }
    }
    Ok(tallies.into_values().collect())
}

/// Plays one case. It is an error if a side cannot run.
pub fn pair(baseline: &Side, sides: &[Side], case: &Case) -> Result<Played> {
    let (mut played, tallies) = play(baseline, sides, std::slice::from_ref(case))?;
    match tallies.into_iter().find_map(|tally| tally.error) {
        Some(error) => Err(error),
        None => Ok(played.remove(0)),
    }
}

/// Plays a case once more, as far as tick `until`, and compares it with the first pass's baseline.
pub fn again(side: &Side, played: &Played, watch: Watch, until: u64) -> Result<Option<Divergence>> {
    let mut theirs = Reader::new(Stream::open(side, &[&played.case], watch)?);
    let found = compare::runs(&mut played.record.reader(), &mut theirs, until)?;
    Ok(found.divergence().cloned())
}

/// Whether a side has to play the case at `index` of a batch.
pub(super) fn applies(side: &Side, index: usize, played: &Played, baseline: &Side) -> bool {
    match (side.mode(), side.saver(), &played.record.ended.end) {
        // A session that this adapter cannot start is bad input, and no fault of the player's.
        (Mode::Session, _, End::Rejected(..)) => played.record.ended.tick > 0,
        (Mode::Plain | Mode::Session, ..) => true,
        (.., End::Failed(_)) | (Mode::Resumed | Mode::FastForward, _, End::Rejected(..)) => false,
        (_, Some(saver), _) if saver.revision.as_deref() != baseline.revision() => {
            let is_savers = |side: &Side| side.revision() == saver.revision.as_deref();
            (played.sides.iter()).all(|(side, found)| !is_savers(side) || found.is_alike())
        }
        (_, Some(saver), _) => {
            let at_home = [side.platform(), &saver.engine.platform] == [baseline.platform(); 2];
            at_home || index.is_multiple_of(RESUME_EVERY)
        }
        _ if side.spec.way().is_some() => index == 0,
        _ if side.spec.is_first_start() => index < ALONE || index.is_multiple_of(ALONE),
        _ => true,
    }
}

/// Plays these cases on one side. There are fewer results than cases if the side is at fault.
pub(super) fn compare_all(baseline: &Side, side: &Side, all: &[&Played]) -> Result<Vec<Match>> {
    let cases: Vec<&Case> = all.iter().map(|played| &played.case).collect();
    // Where the baseline has failed, this side is likely to, and need not wait for it twice.
    let flush_every_tick = matches!(all, [only] if only.is_fault());
    let slowest = all
        .iter()
        .map(|played| played.took)
        .max()
        .unwrap_or_default();
    let runner = Runner {
        side,
        watch: Watch {
            flush_every_tick,
            ..Watch::default()
        },
        patience: (slowest * PATIENCE_FACTOR).max(MIN_PATIENCE),
    };
    runner.each_case(&cases, |index, stream| {
        let case = cases[index];
        // A session is at hand, and has gaps that a trajectory cannot.
        let mut ours = match baseline.witness() {
            Some(_) => Reader::new(Stream::open(baseline, &[case], Watch::default())?),
            None => all[index].record.reader(),
        };
        let rewinds = side.spec.parts().iter().any(|it| it.mode == Mode::Rollback);
        let events = stream.inspect(|event| {
            if let (Ok(Event::Uses(uses)), true) = (event, rewinds) {
                all[index].rewound_uses.get_or_init(|| uses.clone());
            }
        });
        let found = compare::runs(&mut ours, &mut Reader::new(events), u64::MAX)?;
        match found {
            Match::Diverged(divergence) => exemptions::weigh(baseline, side, case, divergence),
            found => Ok(found),
        }
    })
}

/// Keeps one run of the baseline.
fn keep(case: &Case, stream: &mut Stream, scratch: &Path) -> Result<Played> {
    let began = Instant::now();
    let mut trajectory = Trajectory::new(case.script.ticks, scratch);
    let (mut checkpoints, mut uses) = (None, Uses::default());
    let ended = loop {
        match stream.event()? {
            Event::Digests(_, digests) => (trajectory.extend(&digests))
                .map_err(|error| Error::io("keep a trajectory in", scratch, error))?,
            Event::Checkpoints(summary) => checkpoints = Some(summary),
            Event::Uses(these) => uses = these,
            Event::End(ended) => break ended,
            _ => {}
        }
    };
    let summary = checkpoints.clone().or_else(|| trajectory.summary());
    let record = Record {
        summary: summary.filter(|_| ended.end == End::Complete),
        trajectory: checkpoints.is_none().then_some(trajectory),
        ended,
    };
    Ok(Played {
        case: case.clone(),
        record,
        sides: Vec::new(),
        uses,
        rewound_uses: OnceLock::new(),
        has_unseen_uses: false,
        ways: Vec::new(),
        written: stream.written(),
        took: began.elapsed(),
    })
}

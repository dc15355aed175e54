//! Playing a batch on every side, and sorting out its faults.

use crate::check::digests;
use crate::check::digests::{Compared, Played};
use crate::compare::How;
use crate::error::{Error, Result};
use crate::explain;
use crate::explain::{Context, Fault};
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::run::End;
use crate::model::scenario::Case;
use crate::model::trajectory::Summary;
use crate::report::outcome::{Coverage, Outcome, Status};
use crate::run::{Limits, ModeSpec, Side};

/// Of a batch, so many cases with faults are looked into. The rest are counted.
const MAX_SUSPECTS: usize = 8;

/// A case with at least one fault.
pub struct Suspect {
    pub played: Played,
    pub faults: Vec<Fault>,
}

/// What is left of a batch once its trajectories are dropped.
#[derive(Default)]
pub struct Batch {
    pub cases: Vec<CaseResult>,
    pub suspects: Vec<Suspect>,
    /// Sides that could not run.
    pub errors: Vec<(String, Error)>,
    pub modes: Vec<Mode>,
    pub platforms: Vec<String>,
}

/// One case as the baseline played it.
pub struct CaseResult {
    pub summary: Option<Summary>,
    pub settled_at: Option<u64>,
    /// The tick and the reason, if the baseline rejected it.
    pub rejected: Option<(u64, End)>,
    /// How the other revision compares, if one played it to the end or parted from it.
    pub revision: Option<Compared>,
}

/// What to make of a case that another revision cannot play, and this one can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NewCases {
    #[default]
    Differ,
    /// No replay of them can exist, so none can break.
    Pass,
}

pub fn batch(
    baseline: &Side,
    sides: &[Side],
    cases: &[Case],
    new_cases: NewCases,
    limits: &Limits,
) -> Result<Batch> {
    let play = |cases: &[Case]| {
        let (mut played, errors) = digests::play(baseline, sides, cases, limits)?;
        let only_ours = |(side, compared): &(Side, Compared)| {
            let ends = compared.divergence().is_some_and(
                |divergence| matches!(&divergence.how, How::Ending(end) if *end != End::Complete),
            );
            new_cases == NewCases::Pass && side.revision().is_some() && ends
        };
        played
            .iter_mut()
            .for_each(|played| played.sides.retain(|each| !only_ours(each)));
        Ok::<_, Error>((played, errors))
    };
    let (all, errors) = play(cases)?;
    let mut batch = Batch::default();
    batch.errors.extend(
        errors
            .into_iter()
            .map(|(side, error)| (side.platform().to_owned(), error)),
    );
    batch.platforms.push(baseline.platform().to_owned());
    for (index, played) in all.into_iter().enumerate() {
        batch.take_in(&played);
        if !is_suspect(&played) || batch.suspects.len() >= MAX_SUSPECTS {
            continue;
        }
        let played = match index {
            0 => played,
            _ => confirm(played, &cases[..index], baseline, limits, |case| {
                Ok(play(case)?.0.remove(0))
            })?,
        };
        let faults = explain::faults(baseline, &played, limits)?;
        let hung = faults.iter().any(Fault::is_hang);
        batch.suspects.push(Suspect { played, faults });
        if hung {
            break;
        }
    }
    Ok(batch)
}

fn is_suspect(played: &Played) -> bool {
    played.ended.end.is_failure() || played.divergences().next().is_some()
}

/// Shows a fault in fresh processes, or else after the runs that came before it. One that does not
/// come back either way stands as it was first seen.
fn confirm(
    shared: Played,
    history: &[Case],
    baseline: &Side,
    limits: &Limits,
    play: impl Fn(&[Case]) -> Result<Played>,
) -> Result<Played> {
    if shared
        .ended
        .end
        .failure()
        .is_some_and(|failure| failure.exact && failure.cause == Cause::Timeout)
    {
        return Ok(shared);
    }
    let fresh = play(std::slice::from_ref(&shared.case))?;
    if is_suspect(&fresh) {
        return Ok(fresh);
    }
    let after = |side: &Side| {
        let prelude = if let ModeSpec::Reused(own) = &side.spec {
            &own[..]
        } else {
            &[]
        };
        let earlier = prelude
            .iter()
            .chain(history.iter().map(|case| &case.script));
        side.with(ModeSpec::Reused(earlier.cloned().collect()))
    };
    let side = shared.divergences().next().map(|(side, _)| side);
    for side in side
        .into_iter()
        .chain([baseline])
        .filter(|side| side.adapter().is_some())
    {
        let reused = digests::pair(baseline, &[after(side)], &shared.case, limits)?;
        if is_suspect(&reused) {
            return Ok(reused);
        }
    }
    Ok(shared)
}

impl Batch {
    fn take_in(&mut self, played: &Played) {
        for (side, _) in &played.sides {
            match side.mode() {
                Mode::Plain if !self.platforms.iter().any(|name| name == side.platform()) => {
                    self.platforms.push(side.platform().to_owned());
                }
                mode if mode != Mode::Plain && !self.modes.contains(&mode) => self.modes.push(mode),
                _ => {}
            }
        }
        let revision = played
            .sides
            .iter()
            .find(|(side, _)| side.revision().is_some());
        let ended = &played.ended;
        self.cases.push(CaseResult {
            summary: played
                .trajectory
                .summary()
                .filter(|_| ended.end == End::Complete),
            settled_at: played.trajectory.settled_at(),
            rejected: matches!(ended.end, End::Rejected(..))
                .then(|| (ended.tick, ended.end.clone())),
            revision: revision.map(|(_, compared)| compared.clone()),
        });
    }

    pub fn absorb(&mut self, other: Self) {
        self.cases.extend(other.cases);
        self.suspects.extend(other.suspects);
        self.errors.extend(other.errors);
        (self.modes, self.platforms) = (other.modes, other.platforms);
    }

    /// Notes which sides ran and which could not.
    pub fn report_scope(&self, outcome: &mut Outcome) {
        for (platform, error) in &self.errors {
            outcome.error(error.clone());
            for entry in outcome
                .platforms
                .iter_mut()
                .filter(|entry| entry.name == *platform)
            {
                entry.status = Status::Failed;
            }
        }
        outcome.add_modes(&self.modes);
    }

    /// Adds generated cases to what has been covered.
    pub fn count(&self, cases: &[Case], new_cases: NewCases, coverage: &mut Coverage) {
        for (Case { script, .. }, result) in cases.iter().zip(&self.cases) {
            coverage.cases += 1;
            if result.rejected.is_some()
                || (new_cases == NewCases::Pass && result.revision.is_none())
            {
                coverage.rejected += 1;
            } else {
                coverage.ticks += script.ticks;
                coverage.inputs += script.inputs.len() as u64;
            }
        }
    }

    /// Each fault once, with the first case that shows it.
    pub fn distinct(&self) -> Vec<(&Fault, &Played)> {
        let mut distinct: Vec<(&Fault, &Played)> = Vec::new();
        for Suspect { played, faults } in &self.suspects {
            let earlier = distinct.len();
            for fault in faults {
                if !distinct[..earlier]
                    .iter()
                    .any(|(other, _)| other.resembles(fault))
                {
                    distinct.push((fault, played));
                }
            }
        }
        distinct
    }

    pub fn findings(&self, context: Context<'_>) -> Result<Vec<Finding>> {
        let finding = |(fault, played)| explain::finding(fault, played, context);
        self.distinct().into_iter().map(finding).collect()
    }
}

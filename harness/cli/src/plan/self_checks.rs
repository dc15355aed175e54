//! Which self-checks a subject gets.

use super::{Planner, Presence};
use crate::error::Error;
use crate::model::comparison::{Reason, Subject};
use crate::model::mode::Mode;
use crate::model::run::Run;

const OPTIONAL: [Mode; 9] = [
    Mode::Reused,
    Mode::Heap,
    Mode::Threads,
    Mode::Environment,
    Mode::Restored,
    Mode::Resumed,
    Mode::Rollback,
    Mode::FastForward,
    Mode::Maths,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelfChecks {
    /// Each one that the simulation has the ability for.
    All,
    /// `repeated` and these. The user has named them, so one that cannot be made is an error.
    Only(Vec<Mode>),
    None,
}

/// What the `maths` self-check has to work with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maths {
    Called,
    NeverCalled,
    /// The target's C library cannot be wrapped.
    Unsupported,
}

impl Planner {
    /// `all` are the subjects of the whole plan.
    pub(super) fn self_checks(
        &self,
        subject: &Subject,
        all: &[Subject],
    ) -> Vec<(Run, Option<Reason>)> {
        let is_wanted = |mode: &Mode| match &self.self_checks {
            SelfChecks::All => {
                self.obstacle(*mode, subject).is_none()
                    && (*mode != Mode::Maths || self.maths == Maths::Called)
            }
            SelfChecks::Only(modes) => modes.contains(mode),
            SelfChecks::None => false,
        };
        let repeated = (self.self_checks != SelfChecks::None).then_some(Mode::Repeated);
        let mut checks = Vec::new();
        for mode in repeated
            .into_iter()
            .chain(OPTIONAL.into_iter().filter(is_wanted))
        {
            match self.obstacle(mode, subject) {
                None if mode == Mode::Resumed => {
                    checks.extend(self.resumed().map(|run| (run, None)))
                }
                None => checks.push((self.baseline.in_mode(mode), None)),
                Some(obstacle) => {
                    let message = format!("--mode {mode} cannot run, since {obstacle}");
                    let reason = match all.iter().any(|other| self.obstacle(mode, other).is_none())
                    {
                        true => Reason::Excused(message),
                        false => Reason::Blocked(Error::Unable(message)),
                    };
                    checks.push((self.baseline.in_mode(mode), Some(reason)));
                }
            }
        }
        checks
    }

    /// What keeps a mode from running on a subject.
    fn obstacle(&self, mode: Mode, subject: &Subject) -> Option<String> {
        let name = subject.simulation()?;
        let offer = self.offers.iter().find(|offer| offer.name == name)?;
        let ability = match mode {
            Mode::Restored | Mode::Resumed if !offer.save => "Save",
            Mode::Rollback if !offer.rollback => "Rollback",
            Mode::FastForward if !offer.fast_forward => "FastForward",
            Mode::Maths if self.maths == Maths::Unsupported => {
                return Some("system maths can be moved only on Linux".to_owned());
            }
            _ => return None,
        };
        Some(format!("{name} does not implement `{ability}`"))
    }

    /// A save continues on the baseline, from it to each other platform, and back.
    fn resumed(&self) -> impl Iterator<Item = Run> {
        let home = &self.baseline.platform;
        let built = self
            .platforms
            .iter()
            .filter(|(_, presence)| matches!(presence, Presence::Built));
        let trips = built.flat_map(move |(other, _)| [(home, other), (other, home)]);
        [(home, home)]
            .into_iter()
            .chain(trips)
            .map(|(from, to)| Run {
                platform: to.clone(),
                saved_on: Some(from.clone()),
                ..self.baseline.in_mode(Mode::Resumed)
            })
    }
}

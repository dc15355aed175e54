//! Which self-checks a subject gets.

use super::{Other, Planner, Presence};
use crate::error::Error;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::plan::comparison::{Reason, Subject};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelfChecks {
    /// Each one that the simulation has the ability for.
    All,
    /// `repeated`, the peers and these. The user has named them, so one that cannot be made is an error.
    Only(Vec<Mode>),
    None,
}

impl Planner {
    /// `all` are the subjects of the whole plan.
    pub(super) fn self_checks(&self, subject: &Subject, all: &[Subject]) -> Vec<Other> {
        let mut checks = Vec::new();
        for &mode in Mode::ALL.iter().filter(|mode| mode.is_self_check()) {
            let is_named = match &self.self_checks {
                SelfChecks::All => false,
                SelfChecks::Only(modes) if modes.contains(&mode) => true,
                SelfChecks::Only(_) if [Mode::Repeated, Mode::Peer].contains(&mode) => false,
                _ => continue,
            };
            let reason = match self.obstacle(mode, subject) {
                Some(obstacle) if is_named => {
                    let message = format!("--mode {mode} cannot run, since {obstacle}");
                    match all.iter().any(|it| self.obstacle(mode, it).is_none()) {
                        true => Reason::Excused(message),
                        false => Reason::Blocked(Error::Unable(message)),
                    }
                }
                Some(_) if self.unsupported.contains(&mode) => Reason::Unsupported,
                Some(_) => Reason::Unused,
                None if mode == Mode::Maths && !self.calls_maths && !is_named => Reason::Unused,
                None if mode == Mode::Resumed => {
                    checks.extend(self.resumed().map(Other::pending));
                    continue;
                }
                None => Reason::Unfinished,
            };
            let run = self.baseline.in_mode(mode);
            checks.push(Other { run, reason });
        }
        checks
    }

    /// What keeps a mode from running on a subject.
    fn obstacle(&self, mode: Mode, subject: &Subject) -> Option<String> {
        let name = subject.simulation()?;
        let offer = self.offers.iter().find(|offer| offer.name == name)?;
        let has_peers = matches!(subject, Subject::Scenario(it) if it.peers.members() > 1);
        Some(match mode.row().ability {
            Some((ability, has_it)) if !has_it(offer) => {
                format!("{name} does not implement `{ability}`")
            }
            _ if mode == Mode::Peer && !has_peers => format!("{} has no `peers`", subject.title()),
            _ if self.unsupported.contains(&mode) => format!(
                "{} cannot vary that on this system, or its driftless library is too old",
                self.baseline
            ),
            _ => return None,
        })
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

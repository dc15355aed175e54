//! A fault: the runs of one case that fail alike, or differ in the same way.

use std::collections::BTreeSet;

use crate::check::states::{NoFields, Pair};
use crate::model::finding::{Cause, Field};
use crate::model::run::{Failure, Run};
use crate::run::Side;

#[derive(Clone, Debug)]
pub struct Fault {
    pub sides: Vec<Side>,
    pub tick: u64,
    pub kind: Kind,
    /// Runs that differ too, but cannot be judged until this fault is mended.
    pub also: Vec<(Run, u64)>,
    /// Whether the baseline gave one trajectory every time.
    pub baseline_repeats: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Drift(Result<Box<Pair>, NoFields>),
    /// Only some runs reject the scenario.
    Rejection(Field),
    Failure(Failure),
}

/// What stays the same when one fault shows in another scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signature {
    Drift(BTreeSet<String>),
    Rejection,
    /// The cause, and the site or else the message without its numbers.
    Failure(Cause, String),
}

impl Signature {
    /// A fault may reach fewer fields in a smaller scenario, but not other ones.
    pub fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Drift(a), Self::Drift(b)) => {
                a.is_empty() == b.is_empty() && (a.is_subset(b) || b.is_subset(a))
            }
            _ => self == other,
        }
    }
}

impl Fault {
    pub fn runs(&self) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for run in self.sides.iter().map(Side::run) {
            if !runs.contains(&run) {
                runs.push(run);
            }
        }
        runs
    }

    pub fn is_hang(&self) -> bool {
        matches!(&self.kind, Kind::Failure(failure) if failure.cause == Cause::Timeout)
    }

    pub fn is_revision(&self) -> bool {
        self.sides[0].revision().is_some()
    }

    /// Whether another case's fault is likely to be the same one.
    pub fn resembles(&self, other: &Self) -> bool {
        let theirs = other.runs();
        let shares_a_run = self.runs().iter().any(|run| theirs.contains(run));
        (shares_a_run || !self.baseline_repeats) && self.signature().resembles(&other.signature())
    }

    pub fn signature(&self) -> Signature {
        match &self.kind {
            Kind::Drift(pair) => {
                let differences = pair.iter().flat_map(|pair| &pair.differences);
                Signature::Drift(differences.map(|each| each.path.general()).collect())
            }
            Kind::Rejection(_) => Signature::Rejection,
            // Its message holds only the time limit, which shrinking shortens.
            Kind::Failure(_) if self.is_hang() => Signature::Failure(Cause::Timeout, String::new()),
            Kind::Failure(Failure {
                cause,
                site: Some(site),
                ..
            }) => Signature::Failure(*cause, site.to_string()),
            Kind::Failure(Failure { cause, message, .. }) => {
                let first_line = message.lines().next().unwrap_or_default();
                Signature::Failure(
                    *cause,
                    first_line.replace(|c: char| c.is_ascii_digit() || c == '-', ""),
                )
            }
        }
    }

    /// The fields in full, since within one case the same way means the same elements.
    pub(super) fn paths(&self) -> Vec<String> {
        match &self.kind {
            Kind::Drift(Ok(pair)) => pair
                .differences
                .iter()
                .map(|each| each.path.to_string())
                .collect(),
            _ => Vec::new(),
        }
    }
}

//! The comparisons that a bundle's machine has made by itself: its self-checks.

use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::error::Error;
use crate::model::finding::Finding;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::plan::by_subject;
use crate::plan::comparison::{Comparison, Conclusion, GapKind, Reason, Subject};

/// The comparisons of one subject on one platform.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    /// A scenario's hash, or the simulation of listed cases. Gaps have none.
    subject: Option<String>,
    baseline: Run,
    others: Vec<(Run, Conclusion)>,
}

/// The same on every machine.
fn key(subject: &Subject) -> Option<String> {
    match subject {
        Subject::Scenario(scenario) => Some(format!("{} {}", scenario.name, scenario.hash())),
        _ => subject.simulation().map(str::to_owned),
    }
}

impl Checked {
    /// Without those of other platforms, since which are missing depends on the other bundles.
    pub(super) fn all(comparisons: &[Comparison]) -> Vec<Self> {
        let is_own = |it: &&Comparison| match it.reason() {
            Some(Reason::Gap(gap)) => gap.kind != GapKind::MissingPlatform,
            _ => it.other.mode != Mode::Plain || it.has_run(),
        };
        let checked = |part: &[Comparison]| Self {
            subject: key(&part[0].subject),
            baseline: part[0].baseline.clone(),
            others: Vec::from_iter(
                (part.iter().filter(is_own)).map(|it| (it.other.clone(), it.conclusion.clone())),
            ),
        };
        let all = by_subject(comparisons).map(checked);
        all.filter(|it| !it.others.is_empty()).collect()
    }

    fn has(&self, mode: Mode) -> bool {
        let is_made = |(run, conclusion): &(Run, Conclusion)| {
            run.mode == mode && *conclusion != Conclusion::NotRun(Reason::Unsupported)
        };
        self.others.iter().any(is_made)
    }
}

impl Manifest {
    /// Earlier releases kept only the names of the modes. Those are credited to the subjects that
    /// the bundle holds.
    pub(super) fn checked(&self, subjects: &[&Subject]) -> Vec<Checked> {
        let Some(platform) = self.platforms.first().filter(|_| !self.modes.is_empty()) else {
            return self.checked.clone();
        };
        let baseline = Run::plain(&platform.name);
        let conclusion = |mode| match self.findings.iter().find(|it| it.shows_in(mode)) {
            Some(&Finding { tick, .. }) => Conclusion::Diverged { tick },
            None => Conclusion::Attested,
        };
        let checked = |subject: &&Subject| Checked {
            subject: key(subject),
            baseline: baseline.clone(),
            others: Vec::from_iter(
                self.modes
                    .iter()
                    .map(|&it| (baseline.in_mode(it), conclusion(it))),
            ),
        };
        let is_held = |it: &&&Subject| {
            it.cases()
                .any(|case| platform.runs.contains_key(&case.hash()))
        };
        subjects.iter().filter(is_held).map(checked).collect()
    }
}

/// The comparisons in `checked`, and one that is blocked for each `required` mode that some of the
/// `subjects` never got.
pub(super) fn of(checked: &[Checked], subjects: &[&Subject], required: &[Mode]) -> Vec<Comparison> {
    let keys = Vec::from_iter(subjects.iter().map(|it| key(it)));
    let mut all = Vec::new();
    for Checked {
        subject,
        baseline,
        others,
    } in checked
    {
        let index = keys.iter().position(|key| key == subject);
        let subject = index.map_or(&Subject::Absent, |index| subjects[index]);
        all.extend(others.iter().map(|(other, conclusion)| Comparison {
            is_recorded: true,
            ..Comparison::new(subject, baseline, other.clone()).ended(conclusion.clone())
        }));
    }
    for &mode in required.iter().filter(|mode| mode.is_self_check()) {
        // Listed cases are spread over the shards, so all of one platform's must have it.
        let lacks = |key: &Option<String>| {
            let own = || checked.iter().filter(|it| it.subject == *key);
            !own().any(|one| own().all(|it| it.baseline != one.baseline || it.has(mode)))
        };
        let lacking = subjects.iter().zip(&keys).filter(|(_, key)| lacks(key));
        let titles = Vec::from_iter(lacking.map(|(subject, _)| subject.title())).join(", ");
        if !titles.is_empty() {
            all.push(Comparison::absent(Reason::Blocked(Error::Unable(format!(
                "no bundle was recorded with --mode {mode} for {titles}, and `compare` plays nothing"
            )))));
        }
    }
    all
}

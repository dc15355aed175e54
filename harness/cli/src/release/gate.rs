//! The gate's releases: building them, proving that they are what was released, and planning the
//! comparisons with them.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use driftless::protocol::Offer;
use driftless_core::check::{self, Base, Checker, Platforms};
use driftless_core::error::{Error, Result};
use driftless_core::model::finding::Finding;
use driftless_core::model::scenario::{Origin, Scenario};
use driftless_core::plan::comparison::{Comparison, Reason, Subject};
use driftless_core::plan::{OldRevision, Planner, Presence, SelfChecks};
use driftless_core::run::{Adapter, Side};
use driftless_core::verdict::results::Results;

use super::bases::{Candidate, Role};
use super::notes;
use super::promises::{self, Inventory};

const OLD_SAVE: &str = "load the release's saves as it did, or raise `Save::SAVE_VERSION` and \
                        have `restore` return an error for them";

/// What the releases add to the gate's plan.
#[derive(Default)]
pub(crate) struct Gate {
    candidates: Vec<Candidate>,
    revisions: Vec<OldRevision>,
    /// The releases' scenarios of today's rules that the working tree no longer has.
    scenarios: Vec<Arc<Scenario>>,
    /// Broken promises, release notes, and bases that could not be built.
    results: Results,
}

impl Gate {
    /// Builds each candidate and hands it to the checker, whose neighbours are the working tree's
    /// scenarios.
    pub(crate) fn open(checker: &mut Checker<'_>, candidates: Vec<Candidate>) -> Result<Self> {
        let ours = Inventory::new(&checker.platforms.built[0], checker.neighbours.clone())?;
        let mut gate = Self::default();
        for candidate in &candidates {
            let results = match gate.add(checker, candidate, &ours) {
                Ok(results) => results,
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => vec![Comparison::absent(candidate.reason(error))].into(),
            };
            gate.results = gate.results.and(results);
        }
        // Recordings of older rules are retired, so a scenario that is kept only so does not count.
        let is_current = |scenario: &&Arc<Scenario>| plays_on(scenario, checker.offers());
        let mut seen: HashSet<_> = ours
            .scenarios
            .iter()
            .filter(is_current)
            .map(|it| it.hash())
            .collect();
        gate.scenarios
            .retain(|scenario| seen.insert(scenario.hash()));
        checker.neighbours.extend(gate.scenarios.iter().cloned());
        Ok(Self { candidates, ..gate })
    }

    /// The working tree's scenarios are compared as `check` would, and with the releases. Long ones
    /// go to other platforms only if `is_thorough`, or if a bundle has them already.
    pub(crate) fn plan(
        &self,
        everywhere: &Planner,
        scenarios: &[Arc<Scenario>],
        listed: &[Subject],
        is_thorough: bool,
    ) -> Vec<Comparison> {
        let with_releases = |planner: Planner| Planner {
            revisions: self.revisions.clone(),
            goldens: true,
            ..planner
        };
        let (long, short): (Vec<_>, Vec<_>) = scenarios
            .iter()
            .cloned()
            .partition(|it| it.long && !is_thorough);
        let long = Subject::scenarios(&long);
        let only_recorded = |wanted: &[Subject]| {
            let mut platforms = everywhere.platforms.clone();
            platforms.retain(|(_, it)| {
                matches!(it, Presence::Recorded(_))
                    && !wanted.iter().any(|subject| it.lacks(subject))
            });
            Planner {
                platforms,
                ..everywhere.alone()
            }
        };
        let long_planner = Planner {
            self_checks: SelfChecks::Only(Vec::new()),
            ..only_recorded(&long)
        };
        [
            with_releases(everywhere.clone()).plan(&Subject::scenarios(&short)),
            with_releases(long_planner).plan(&long),
            with_releases(everywhere.alone()).plan(&Subject::scenarios(&self.scenarios)),
            only_recorded(&[]).plan(listed),
        ]
        .concat()
    }

    /// A search for each simulation whose rules are released. One that has a finding needs none.
    pub(crate) fn search_plan(
        &self,
        everywhere: &Planner,
        findings: &[Finding],
    ) -> Vec<Comparison> {
        let is_open = |name: &&String| {
            let is_released = self
                .revisions
                .iter()
                .any(|old| old.absence.is_none() && old.simulations.contains(name));
            is_released && findings.iter().all(|finding| finding.simulation != **name)
        };
        let names = everywhere
            .offers
            .iter()
            .map(|offer| &offer.name)
            .filter(is_open);
        let subjects: Vec<_> = names
            .map(|name| Subject::Search {
                simulation: name.clone(),
            })
            .collect();
        let planner = Planner {
            revisions: self.revisions.clone(),
            ..everywhere.clone()
        };
        let mut plan = planner.plan(&subjects);
        // The scenarios' comparisons have already said which named modes cannot run.
        plan.retain(|it| it.is_pending() || !it.other.mode.is_self_check());
        plan
    }

    /// The release that changes are measured from: the oldest of the previous ones that this plan
    /// compares with, or else the nearest that it does.
    pub(crate) fn base<'a>(
        &self,
        checker: &'a Checker<'_>,
        plan: &[Comparison],
    ) -> Option<&'a Arc<Adapter>> {
        let is_planned = |it: &&Candidate| {
            plan.iter().any(|each| {
                each.is_pending()
                    && each.other.revision.as_ref() == Some(&it.release.revision.label)
            })
        };
        let planned = || self.candidates.iter().filter(is_planned);
        let chosen = planned()
            .rfind(|it| it.role == Role::Previous)
            .or_else(|| planned().next())?;
        let base = checker
            .bases
            .iter()
            .find(|base| base.revision.label == chosen.release.revision.label)?;
        base.side.as_ref()?.adapter()
    }

    /// Adds what opening the releases has shown to what the plans have.
    pub(crate) fn finish(self, results: Results) -> Results {
        let mut results = results.reconsidered(|comparison, error| self.excuse(comparison, error));
        for finding in &mut results.findings {
            if finding.runs.iter().all(|run| run.saved_by.is_some()) {
                finding.help = Some(OLD_SAVE.to_owned());
            }
        }
        self.results.and(results)
    }

    /// Why an error in a comparison with a release need not stop the gate, if it need not.
    fn excuse(&self, comparison: &Comparison, error: &Error) -> Option<Reason> {
        let Comparison { subject, other, .. } = comparison;
        let label = other.revision.as_ref().or(other.saved_by.as_ref())?;
        let mut candidates = self.candidates.iter();
        let candidate = candidates.find(|it| it.release.revision.label == *label)?;
        match (error, subject) {
            // Neither revision plays it, and a file of a release cannot be corrected.
            (Error::Input(message), Subject::Scenario(scenario))
                if self.scenarios.iter().any(|it| Arc::ptr_eq(it, scenario)) =>
            {
                Some(Reason::Excused(message.clone()))
            }
            _ if candidate.is_replaced => Some(candidate.reason(error.clone())),
            _ => None,
        }
    }

    /// Builds a release and plans for it. For the previous one, it returns refusals and notes.
    fn add(
        &mut self,
        checker: &mut Checker<'_>,
        candidate: &Candidate,
        ours: &Inventory,
    ) -> Result<Results> {
        let revision = &candidate.release.revision;
        let label = &revision.label;
        let old = checker.revisions.adapter(revision)?;
        let theirs = Scenario::load_all(&old.workspace.root)
            .and_then(|scenarios| Inventory::new(&old, scenarios))
            .map_err(|error| Error::Unable(format!("cannot read {label}: {error}")))?;
        let goldens = candidate.release.goldens.clone();
        let side = Some(Side::release(Arc::clone(&old)));
        checker.bases.push(Base {
            revision: revision.clone(),
            side,
            goldens: goldens.clone(),
        });

        let mut shared = checker.offers().to_vec();
        shared.retain(|ours| {
            old.offer(&ours.name)
                .is_some_and(|it| it.rules == ours.rules)
        });
        let mut scenarios = theirs.scenarios.clone();
        scenarios.retain(|it| plays_on(it, &shared));
        let pinned = goldens.into_iter().filter(|golden| {
            let is_its = |it: &Offer| it.name == golden.simulation && it.rules == golden.rules;
            shared.iter().any(is_its)
        });
        let both_save = |it: &&Offer| it.save && old.offer(&it.name).is_some_and(|it| it.save);
        let name = |offer: &Offer| offer.name.clone();
        self.revisions.push(OldRevision {
            absence: unfaithful(checker, &old, &scenarios)?.map(|error| candidate.reason(error)),
            pinned: pinned.map(|golden| golden.scenario).collect(),
            savers: shared.iter().filter(both_save).map(name).collect(),
            ..OldRevision::new(label, shared.iter().map(name).collect())
        });
        // Their files are in its checkout, and have no goldens in the working tree.
        for mut scenario in scenarios {
            let path = scenario.path().map(Path::to_owned);
            Arc::make_mut(&mut scenario).origin = path.map_or(Origin::Unsaved, Origin::File);
            self.scenarios.push(scenario);
        }

        if candidate.role != Role::Previous {
            return Ok(Results::default());
        }
        let mut results = notes::since(checker, &old, label, &ours.scenarios)?;
        results
            .refusals
            .extend(promises::broken(label, &theirs, ours));
        Ok(results)
    }
}

fn plays_on(scenario: &Scenario, offers: &[Offer]) -> bool {
    let fits = |offer: &Offer| {
        offer.name == scenario.simulation()
            && scenario.rules.is_none_or(|rules| rules == offer.rules)
    };
    offers.iter().any(fits)
}

/// Why a base, as built today, is not what was released: it does not reproduce its own goldens.
fn unfaithful(
    checker: &Checker<'_>,
    old: &Arc<Adapter>,
    scenarios: &[Arc<Scenario>],
) -> Result<Option<Error>> {
    let short = Vec::from_iter(scenarios.iter().filter(|it| !it.long).cloned());
    let planner = Planner {
        goldens: true,
        ..Platforms::planner_for(old, SelfChecks::None)
    };
    let results = checker.carry_out(&planner.plan(&Subject::scenarios(&short)))?;
    let (Some(finding), Some(label)) = (results.findings.first(), &old.revision) else {
        return Ok(None);
    };
    let mut lines = vec![format!(
        "{label} cannot be rebuilt as it was released: {}",
        finding.headline()
    )];
    lines.extend(finding.fields.iter().map(|field| field.actual.clone()));
    if finding.cause.is_failure() {
        lines.extend(finding.evidence.first().cloned());
    }
    let lacking = check::lacking_files(&checker.workspace, &old.workspace)?;
    if !lacking.is_empty() {
        let files = check::file_list(&lacking);
        lines.push(format!(
            "its checkout lacks what git does not hold: {files}"
        ));
    }
    lines.push("look for a file, a compiler or a dependency that it did not pin".to_owned());
    Ok(Some(Error::Unable(lines.join("\n"))))
}

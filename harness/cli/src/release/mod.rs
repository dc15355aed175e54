//! The gate: may this revision ship under its rules versions?

mod base;
mod promises;
mod released;

use std::collections::HashSet;
use std::sync::Arc;

pub use base::bases;
use promises::Inventory;
pub use released::{protect, remove_unused};

use crate::check::golden::Change;
use crate::check::{NewCases, Study, golden};
use crate::error::{Error, Result};
use crate::explain::Kind;
use crate::model::golden::Golden;
use crate::model::scenario::{Origin, Scenario};
use crate::plan::{Extras, Lab};
use crate::project::git::Revision;
use crate::project::goldens;
use crate::report::outcome::{Outcome, RulesChange};
use crate::run::revisions::Revisions;
use crate::run::{Adapter, Side};
use crate::search::{Budget, Hunt};

pub struct Gate<'a> {
    pub lab: &'a Lab<'a>,
    pub revisions: &'a Revisions,
    /// Every scenario of the working tree, and those that play on its rules.
    pub pinned: &'a [Arc<Scenario>],
    pub playable: &'a [Arc<Scenario>],
    pub cases: u64,
    pub seed: u64,
}

impl Gate<'_> {
    /// Holds the working tree against one base.
    pub fn against(&self, base: &Revision, outcome: &mut Outcome) -> Result<()> {
        let Self { lab, .. } = self;
        let old = self.revisions.adapter(base, lab)?;
        let unreadable = |error| Error::Unable(format!("cannot read {}: {error}", base.label));
        let theirs = Inventory::load(&old).map_err(unreadable)?;
        outcome.refusals.extend(promises::broken(
            &base.label,
            &theirs,
            &Inventory::load(&lab.baseline)?,
        ));
        outcome.revisions.push(base.label.clone());
        let extras = Extras {
            sides: vec![Side::plain(&old)],
            neighbours: [self.pinned, &theirs.scenarios].concat(),
        };
        for offer in lab.offers() {
            let name = &offer.name;
            match old.offer(name).map(|old| old.rules) {
                None => outcome.note(format!("{name} is new since {}", base.label)),
                Some(rules) if rules > offer.rules => {}
                Some(rules) if rules < offer.rules => {
                    let studies = self.play(&self.scenarios(name, offer.rules, &[]), &old)?;
                    outcome.release_notes.push(release_note(
                        name,
                        &base.label,
                        (rules, offer.rules),
                        &studies,
                    ));
                }
                Some(rules) => {
                    let findings = outcome.findings.len();
                    self.unchanged(
                        &self.scenarios(name, rules, &theirs.scenarios),
                        (base, &old),
                        &theirs,
                        outcome,
                    )?;
                    // A change that the scenarios show would only be found again.
                    if outcome.findings.len() == findings {
                        let folder = &lab.limits.scratch.join("found");
                        let hunt = Hunt {
                            lab,
                            extras: &extras,
                            new_cases: NewCases::Pass,
                            seed: self.seed,
                            folder,
                        };
                        hunt.search(
                            name,
                            Budget {
                                cases: Some(self.cases),
                                time: None,
                            },
                            outcome,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A simulation's scenarios on both sides, each once.
    fn scenarios(
        &self,
        simulation: &str,
        rules: u32,
        theirs: &[Arc<Scenario>],
    ) -> Vec<Arc<Scenario>> {
        // The base's files are in its checkout, and have no goldens here.
        let gone = |scenario: &Arc<Scenario>| {
            let origin = scenario
                .path()
                .map_or(Origin::Unsaved, |path| Origin::File(path.to_owned()));
            Arc::new(Scenario {
                origin,
                ..Scenario::clone(scenario)
            })
        };
        let mut all: Vec<_> = self
            .playable
            .iter()
            .cloned()
            .chain(theirs.iter().map(gone))
            .collect();
        let mut seen = HashSet::new();
        all.retain(|each| {
            each.simulation() == simulation
                && each.rules.is_none_or(|own| own == rules)
                && seen.insert(each.hash())
        });
        all
    }

    fn play(&self, scenarios: &[Arc<Scenario>], old: &Arc<Adapter>) -> Result<Vec<Study>> {
        self.lab
            .study_on(scenarios, NewCases::Pass, |_| Ok(vec![Side::plain(old)]))
    }

    fn unchanged(
        &self,
        scenarios: &[Arc<Scenario>],
        (base, old): (&Revision, &Arc<Adapter>),
        theirs: &Inventory,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Self { lab, .. } = self;
        let baseline = Side::plain(&lab.baseline);
        for study in self.play(scenarios, old)? {
            let (scenario, context) = (
                &study.scenario,
                lab.context(&baseline, study.scenario.simulation()),
            );
            let (title, label, hash) = (scenario.title(), &base.label, scenario.hash());
            if !matches!(scenario.origin, Origin::Pinned(_)) {
                study.report_scope(context.rules, outcome);
            }
            study.batch.report_scope(outcome);
            outcome.add_findings(study.batch.findings(context)?);
            if study.faults().next().is_some() {
                continue;
            }
            if !study.revision_agrees() {
                match theirs.scenarios.iter().any(|own| own.hash() == hash) {
                    true => outcome.error(Error::Unable(format!(
                        "{label} cannot play its own scenario {title} here"
                    ))),
                    false => outcome.note(format!(
                        "{title} is not compared with {label}, which cannot play it"
                    )),
                }
                continue;
            }
            // Built today, the base may not play as it did when it was released.
            let Some(actual) = study.golden(context.rules) else {
                continue;
            };
            let is_broken =
                |golden: &&Golden| golden.rules == actual.rules && golden.contradicts(&actual);
            if let Some(released) = theirs.goldens.values().flatten().find(is_broken)
                && let Change::Behaviour(findings) = golden::explain(
                    lab,
                    scenario,
                    (released, &actual),
                    self.revisions,
                    std::slice::from_ref(base),
                )?
            {
                outcome.add_findings(findings);
                outcome.refusals.push(format!(
                    "{title} does not play as {} pins it in {label}",
                    goldens::file(&scenario.name, actual.rules)
                ));
            }
        }
        Ok(())
    }
}

fn release_note(
    simulation: &str,
    base: &str,
    (from, to): (u32, u32),
    studies: &[Study],
) -> RulesChange {
    let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
    for study in studies {
        let title = study.scenario.title();
        match study
            .faults()
            .filter(|fault| fault.is_revision())
            .min_by_key(|fault| fault.tick)
        {
            Some(fault) => {
                let fields = match &fault.kind {
                    Kind::Drift(Ok(pair)) => pair
                        .differences
                        .iter()
                        .take(4)
                        .map(|each| each.path.to_string())
                        .collect(),
                    _ => Vec::new(),
                };
                changed.push((title, fault.tick, fields));
            }
            None if study.revision_agrees() => unchanged.push(title),
            None => {}
        }
    }
    RulesChange {
        simulation: simulation.to_owned(),
        base: base.to_owned(),
        from,
        to,
        changed,
        unchanged,
    }
}

//! What `bless` may do to the goldens of released rules.

use std::sync::Arc;

use crate::check::{NewCases, Study, golden};
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::scenario::{Case, Scenario};
use crate::plan::{Lab, Selection};
use crate::project::goldens;
use crate::report::outcome::{FileChange, Outcome};
use crate::run::Side;
use crate::run::revisions::Revisions;

/// Refuses a golden of released rules unless only the layout of the state has changed.
pub fn protect(
    lab: &Lab<'_>,
    revisions: &Revisions,
    scenario: &Arc<Scenario>,
    old: Option<&Golden>,
    new: &Golden,
    outcome: &mut Outcome,
) -> Result<()> {
    let Some(release) = revisions.release_with(&new.simulation, new.rules)? else {
        return Ok(());
    };
    let file = goldens::file(&scenario.name, new.rules);
    let released = revisions
        .golden(&release, &file)?
        .filter(|golden| golden.is_comparable(new));
    let promised = released
        .as_ref()
        .or(old.filter(|golden| golden.is_comparable(new)));
    let findings = match promised {
        Some(promised) if !promised.contradicts(new) => Vec::new(),
        Some(promised) => {
            let witnesses = [vec![release.clone()], revisions.witnesses(&file)?].concat();
            match golden::explain(lab, scenario, (promised, new), revisions, &witnesses)? {
                golden::Change::Behaviour(findings) => findings,
                golden::Change::Layout => Vec::new(),
            }
        }
        // The scenario is new or edited, so only the release itself can say how it plays.
        None => {
            let (old, baseline) = (
                revisions.adapter(&release, lab)?,
                Side::plain(&lab.baseline),
            );
            let sides = |_: &Case| Ok(vec![Side::plain(&old)]);
            let study = Study::new(scenario, &baseline, sides, NewCases::Pass, &lab.limits)?;
            study.batch.report_scope(outcome);
            study
                .batch
                .findings(lab.context(&baseline, &new.simulation))?
        }
    };
    if !findings.is_empty() {
        outcome.add_findings(findings);
        let Golden {
            simulation, rules, ..
        } = new;
        outcome.refusals.push(format!(
            "{} would change, but rules {rules} of {simulation} were released in {}; \
             undo the change, or raise RULES and bless again",
            scenario.title(),
            release.label
        ));
    }
    Ok(())
}

/// A golden that a release has stays, since `gate` needs it and its scenario.
pub fn remove_unused(
    lab: &Lab<'_>,
    selection: &Selection,
    revisions: &Revisions,
    outcome: &mut Outcome,
) -> Result<()> {
    let root = &lab.workspace.root;
    'files: for file in golden::unused(root, lab.offers(), selection)? {
        for release in revisions.releases()? {
            if revisions.golden(&release, &file)?.is_some() {
                outcome.note(format!(
                    "{file} has no scenario, but was released in {}; restore the scenario",
                    release.label
                ));
                continue 'files;
            }
        }
        let path = root.join(&file);
        std::fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
        outcome.changes.push(FileChange {
            file,
            what: "removed, since its scenario is gone".to_owned(),
        });
    }
    Ok(())
}

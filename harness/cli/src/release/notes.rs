//! What is new since the previous release, and a draft of release notes for raised rules.

use std::sync::Arc;

use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::faults::Kind;
use driftless_core::model::run::Run;
use driftless_core::model::scenario::Scenario;
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::{Conclusion, Subject};
use driftless_core::plan::{self, OldRevision, Planner, SelfChecks};
use driftless_core::run::Adapter;
use driftless_core::verdict::results::{ChangedScenario, Results, RulesChange};
use rayon::prelude::*;

const MAX_FIELDS: usize = 4;

/// How today's simulations differ from those of the release `old`.
pub(super) fn since(
    checker: &Checker<'_>,
    old: &Adapter,
    label: &str,
    scenarios: &[Arc<Scenario>],
) -> Result<Results> {
    let mut results = Results::default();
    for now in checker.offers() {
        let name = &now.name;
        let Some(then) = old.offer(name) else {
            results.notes.push(format!("{name} is new since {label}"));
            continue;
        };
        if then.save && then.rules != now.rules {
            results.notes.push(format!(
                "the saves of {name} from {label} were not loaded, since its rules were raised"
            ));
        } else if then.save && !now.save {
            results.refusals.push(format!(
                "{name} no longer has `Save`, so the saves from {label} cannot be checked; put it \
                 back, and to give them up raise `SAVE_VERSION` and refuse them in `restore`"
            ));
        }
        if then.rules < now.rules {
            let change = rules_change(checker, scenarios, name, label, then.rules, now.rules)?;
            results.release_notes.push(change);
        }
    }
    Ok(results)
}

/// Plays the scenarios beside a base that has rules `from`. Differences are expected, so these
/// comparisons are no part of the verdict.
fn rules_change(
    checker: &Checker<'_>,
    scenarios: &[Arc<Scenario>],
    simulation: &str,
    base: &str,
    from: u32,
    to: u32,
) -> Result<RulesChange> {
    let is_played = |scenario: &&Arc<Scenario>| {
        scenario.simulation() == simulation
            && scenario
                .rules
                .is_none_or(|rules| rules == from || rules == to)
    };
    let subjects = Subject::scenarios(&Vec::from_iter(scenarios.iter().filter(is_played).cloned()));
    let planner = Planner {
        revisions: vec![OldRevision::new(base, vec![simulation.to_owned()])],
        ..checker.platforms.planner(SelfChecks::None).alone()
    };
    let plan = planner.plan(&subjects);
    let parts: Vec<_> = plan::by_subject(&plan).collect();
    let batches = parts
        .par_iter()
        .with_max_len(1)
        .map(|planned| checker.play(planned, Effort::among(1)));

    let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
    for (subject, batch) in subjects.iter().zip(batches.collect::<Result<Vec<_>>>()?) {
        let title = subject.title();
        let first = batch
            .faults()
            .filter(|fault| fault.is_revision())
            .min_by_key(|fault| fault.tick);
        match (first, batch.tally(&Run::of_revision(base))) {
            (Some(fault), _) => {
                let differences = match &fault.kind {
                    Kind::Drift(Ok(pair)) => &pair.differences[..],
                    _ => &[],
                };
                let fields = differences
                    .iter()
                    .take(MAX_FIELDS)
                    .map(|each| each.path.to_string());
                changed.push(ChangedScenario {
                    title,
                    tick: fault.tick,
                    fields: fields.collect(),
                });
            }
            (None, Some(tally)) if matches!(tally.conclusion(&title), Conclusion::Same(_)) => {
                unchanged.push(title)
            }
            _ => {}
        }
    }
    Ok(RulesChange {
        simulation: simulation.to_owned(),
        base: base.to_owned(),
        from,
        to,
        changed,
        unchanged,
    })
}

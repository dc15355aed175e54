//! `cargo driftless compare`.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::options::LabArgs;
use crate::check::{Batch, CaseResult, NewCases, Study, golden};
use crate::error::{Error, Result};
use crate::explain::Context;
use crate::model::platform::Platform;
use crate::model::run::End;
use crate::model::scenario::{Case, Scenario};
use crate::os::progress::Progress;
use crate::plan::Selection;
use crate::project::workspace::Workspace;
use crate::report::outcome::{Coverage, Outcome, PlatformEntry, Status};
use crate::run::bundle::{Bundles, MAX_DIGEST_TICKS, Recorded};
use crate::run::revisions::Revisions;
use crate::run::{Side, bundle};
use crate::{check, plan};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files that `record` wrote, or folders of them
    #[arg(value_name = "BUNDLE", required = true)]
    bundles: Vec<PathBuf>,
    /// Compare the runs only with each other
    #[arg(long)]
    no_goldens: bool,
    #[command(flatten)]
    lab: LabArgs,
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let root = &workspace.root;
        let bundles = Bundles::open(
            &self.bundles,
            workspace,
            Revisions::new(workspace).optional_repository()?,
        )?;
        let (options, offers) = (self.lab.options(), bundles.offers());
        let selection = Selection {
            long: bundles.manifest().long,
            ..Selection::load(root, &[])?
        };
        let scenarios = selection.playable(root, &offers, outcome);
        let generated = bundle::generated(root, &bundles.manifest().generated, &offers)?;
        let mut platforms = Vec::new();
        for Platform { name, .. } in plan::with_host(root, &options.platforms)? {
            match bundles
                .platforms
                .iter()
                .find(|recorded| recorded.name == name)
            {
                Some(recorded) => {
                    platforms.push((recorded.report(&scenarios, &generated, outcome), recorded))
                }
                None => {
                    outcome.error(Error::Unable(format!(
                        "no bundle has {name}; run `cargo driftless record --platform {name}`"
                    )));
                    outcome
                        .platforms
                        .push(PlatformEntry::new(&name, Status::Missing));
                }
            }
        }
        // The baseline is `host`, or else the first platform that has every run.
        platforms.sort_by_key(|(is_whole, _)| !is_whole);
        let Some(((true, first), others)) = platforms.split_first() else {
            return Ok(());
        };
        if others.is_empty() && self.no_goldens {
            return Err(Error::Unable(
                "one platform without the goldens leaves nothing to compare".to_owned(),
            ));
        }
        let (baseline, limits) = (first.side(), &options.limits(workspace)?);
        let sides: Vec<Side> = others.iter().map(|(_, recorded)| recorded.side()).collect();
        let context = |simulation: &str| {
            let rules = offers
                .iter()
                .find(|offer| offer.name == simulation)
                .map_or(0, |offer| offer.rules);
            Context {
                baseline: &baseline,
                root,
                rules,
                limits,
                progress,
            }
        };
        let study = |scenario: &Arc<Scenario>| match scenario.script.ticks > MAX_DIGEST_TICKS {
            true => Ok(by_summaries(scenario, first, &platforms)),
            false => Study::new(
                scenario,
                &baseline,
                |_| Ok(sides.clone()),
                NewCases::Differ,
                limits,
            ),
        };
        for study in scenarios
            .par_iter()
            .map(study)
            .collect::<Result<Vec<_>>>()?
        {
            let (scenario, context) = (&study.scenario, context(study.scenario.simulation()));
            study.report(context, outcome)?;
            for (_, recorded) in &platforms {
                outcome.add_findings(recorded.long_findings(&study, context));
            }
            outcome
                .findings
                .extend(golden::newly_rejected(&study, context).filter(|_| !self.no_goldens));
            if let Some(actual) = study.golden(context.rules).filter(|_| !self.no_goldens)
                && let Some(expected) = golden::differing(root, scenario, &actual, outcome)
            {
                let why =
                    "there are no fields, since no bundle has the golden's run; `check` finds them"
                        .to_owned();
                outcome.findings.push(golden::by_checkpoints(
                    scenario, &expected, &actual, why, context,
                ));
            }
        }
        for cases in generated.chunk_by(|a, b| a.script.simulation == b.script.simulation) {
            compare_generated(cases, &sides, context(&cases[0].script.simulation), outcome)?;
        }
        bundles.add_findings(outcome);
        for bundle in &bundles.bundles {
            outcome.add_modes(&bundle.manifest.modes);
        }
        if self.no_goldens {
            outcome.note("the goldens were left out".to_owned());
            return Ok(());
        }
        golden::report_unused(root, &offers, &selection, outcome)
    }
}

/// A scenario too long for its digests to be kept.
fn by_summaries(
    scenario: &Arc<Scenario>,
    baseline: &Recorded,
    platforms: &[(bool, &Arc<Recorded>)],
) -> Study {
    let result = |case: Case| {
        let run = baseline.run(&case).expect("the baseline has every run");
        let rejected = matches!(run.ended.end, End::Rejected(..))
            .then(|| (run.ended.tick, run.ended.end.clone()));
        CaseResult {
            summary: run.summary.clone(),
            settled_at: None,
            rejected,
            revision: None,
        }
    };
    let ran = platforms
        .iter()
        .filter(|(_, each)| scenario.cases().all(|case| each.run(&case).is_some()))
        .map(|(_, each)| each.name.clone());
    let batch = Batch {
        cases: scenario.cases().map(result).collect(),
        platforms: ran.collect(),
        ..Batch::default()
    };
    Study {
        scenario: Arc::clone(scenario),
        batch,
    }
}

/// The generated cases of one simulation.
pub(super) fn compare_generated(
    cases: &[Case],
    sides: &[Side],
    context: Context<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let simulation = cases[0].script.simulation.clone();
    let mut coverage = Coverage {
        simulation,
        ..Coverage::default()
    };
    let mut all = Batch::default();
    for cases in plan::batches(cases.iter().cloned()) {
        let batch = check::batch(
            context.baseline,
            sides,
            &cases,
            NewCases::Differ,
            context.limits,
        )?;
        batch.count(&cases, NewCases::Differ, &mut coverage);
        all.absorb(batch);
    }
    all.report_scope(outcome);
    outcome.findings.extend(all.findings(context)?);
    outcome.generated.push(coverage);
    Ok(())
}

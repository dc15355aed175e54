//! `cargo driftless record`.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::options::LabArgs;
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::platform::Platform;
use crate::model::scenario::Case;
use crate::os::progress::Progress;
use crate::plan;
use crate::plan::{Extras, Lab, Selection, Shard};
use crate::project::workspace::Workspace;
use crate::report::outcome::{FileChange, Outcome, ScenarioEntry};
use crate::run::bundle::{Manifest, PlatformRuns, Recorder};
use crate::run::revisions::Revisions;
use crate::run::{Side, bundle};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The bundle to write
    #[arg(long, value_name = "FILE", default_value = "driftless.bundle")]
    out: PathBuf,
    /// Also play the scenarios that `generate` wrote to this file
    #[arg(long, value_name = "FILE")]
    generated: Option<PathBuf>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Play only the Ith of N parts of the scenarios
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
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
        let selection = Selection {
            long: self.long,
            shard: self.shard,
            ..Selection::load(root, &[])?
        };
        let codes = self
            .generated
            .as_deref()
            .map(super::generate::read)
            .transpose()?
            .unwrap_or_default();
        let options = self.lab.options();
        // Resolving writes the lock file, if a build would.
        workspace.dependencies()?;
        let revisions = Revisions::new(workspace);
        let identity =
            || crate::project::identity::identity(workspace, revisions.optional_repository()?);
        let source = identity()?;
        let platforms = plan::named(&Platform::load_all(root)?, &options.platforms)?;
        let adapters = plan::ready(workspace, &platforms, &options, progress, outcome)?;
        let (Some(first), true) = (adapters.first(), outcome.errors.is_empty()) else {
            return Ok(());
        };
        let scenarios = selection.playable(root, &first.offers, outcome);
        let generated = Shard::of(self.shard, bundle::generated(root, &codes, &first.offers)?);
        let limits = options.limits(workspace)?;
        let (recorder, mut recorded) = (Recorder::new(&limits)?, Vec::new());
        let extras = Extras {
            sides: Vec::new(),
            neighbours: selection.pinned.clone(),
        };
        for adapter in &adapters {
            let (engine, side) = (&adapter.engine, Side::plain(adapter));
            let mut lab = Lab::of(std::slice::from_ref(adapter), &options, progress)?;
            // Self-checks are for systems that no other job has; under an emulator they cost too much.
            if lab.modes.is_empty()
                && (!engine.traits.runner.is_empty() || engine.traits.debug_assertions)
            {
                lab.modes = vec![Mode::Repeated];
            }
            let earlier = std::mem::take(&mut outcome.scenarios);
            lab.report(&lab.study(&scenarios, &extras)?, outcome)?;
            merge(&mut outcome.scenarios, earlier);
            progress.say(&format!("recording {}", engine.platform));
            let pinned = scenarios
                .iter()
                .flat_map(|scenario| plan::batches(scenario.cases()));
            let batches: Vec<Vec<Case>> = pinned
                .chain(plan::batches(generated.iter().cloned()))
                .collect();
            let runs = batches
                .par_iter()
                .with_max_len(1)
                .map(|cases| recorder.record(&side, cases));
            recorded.push(PlatformRuns {
                name: engine.platform.clone(),
                traits: engine.traits.clone(),
                notes: engine.notes.clone(),
                runs: runs
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            });
        }
        if !outcome.errors.is_empty() {
            return Ok(());
        }
        if identity()? != source {
            return Err(Error::Unable(
                "the working tree changed while it was being recorded".to_owned(),
            ));
        }
        let manifest = Manifest {
            format: bundle::FORMAT,
            encoding: driftless::protocol::ENCODING,
            source,
            simulations: first
                .offers
                .iter()
                .map(|offer| (offer.name.clone(), offer.rules))
                .collect(),
            generated: codes,
            long: self.long,
            platforms: recorded,
            findings: outcome.findings.clone(),
            modes: outcome.modes.clone(),
        };
        bundle::write(&self.out, recorder, &manifest)?;
        let what =
            "written; `cargo driftless compare` holds it against other machines and the goldens"
                .to_owned();
        outcome.changes.push(FileChange {
            file: self.out.display().to_string(),
            what,
        });
        if self.shard.is_some() && scenarios.is_empty() {
            // More shards than scenarios is no fault, and `compare` has the verdict.
            outcome.task = crate::report::outcome::Task::Other;
        }
        Ok(())
    }
}

/// Keeps one entry for each scenario, with all the platforms that have played it.
fn merge(entries: &mut [ScenarioEntry], earlier: Vec<ScenarioEntry>) {
    for (entry, mut earlier) in entries.iter_mut().zip(earlier) {
        earlier.platforms.append(&mut entry.platforms);
        *entry = earlier;
    }
}

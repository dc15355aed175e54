//! `cargo driftless shrink`.

use std::path::PathBuf;
use std::sync::Arc;

use super::options::{self, LabArgs};
use crate::check::NewCases;
use crate::error::{Error, Result};
use crate::model::scenario;
use crate::os::progress::Progress;
use crate::plan::{Lab, Selection};
use crate::project::workspace::Workspace;
use crate::report::outcome::Outcome;
use crate::run::revisions::Revisions;
use crate::search;

/// Drift that shows only sometimes gets this many chances to show at all.
const TRIES: usize = 3;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, a name under golden/scenarios, or a share code. It is left as it is
    scenario: String,
    /// Compare with this git revision too
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Save the result in this folder [default: golden/scenarios/found]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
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
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let revisions = Revisions::new(workspace);
        let against = revisions.resolve(self.against.as_deref())?;
        let lab = Lab::open(workspace, &self.lab.options(), progress, outcome)?;
        let extras = options::extras(&lab, (&selection, &[]), (&revisions, against), outcome)?;
        let scenarios = selection.playable(root, lab.offers(), outcome);
        let folder = match &self.out {
            Some(folder) => {
                std::path::absolute(folder).map_err(|error| Error::io("find", folder, error))?
            }
            None => root.join(scenario::FOLDER).join("found"),
        };
        let mut studies = Vec::new();
        for _ in 0..TRIES {
            studies = lab.study(&scenarios, &extras)?;
            if studies.iter().any(|study| study.faults().next().is_some()) {
                break;
            }
        }
        for study in &studies {
            for found in study.batch.distinct() {
                search::minimise(&lab, found, (&extras, NewCases::Differ), &folder, outcome)?;
            }
        }
        if outcome.findings.is_empty() {
            outcome.note(
                "it shows no finding on these platforms, so there is nothing to shrink".to_owned(),
            );
            return lab.report(&studies, outcome);
        }
        for study in &studies {
            study.report_scope(lab.rules(study.scenario.simulation()), outcome);
        }
        Ok(())
    }
}

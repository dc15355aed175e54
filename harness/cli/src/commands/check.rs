//! `cargo driftless check`.

use std::sync::Arc;

use super::options::{self, LabArgs};
use crate::check::golden;
use crate::error::Result;
use crate::os::progress::Progress;
use crate::plan::{Lab, Selection, Shard};
use crate::project::workspace::Workspace;
use crate::report::outcome::Outcome;
use crate::run::revisions::Revisions;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files, folders, names under golden/scenarios, or share codes [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Compare with this git revision too
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Play only the Ith of N parts of the scenarios
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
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
        let selection = Selection {
            long: self.long,
            shard: self.shard,
            ..Selection::load(root, &self.scenarios)?
        };
        let revisions = Revisions::new(workspace);
        let against = revisions.resolve(self.against.as_deref())?;
        let lab = Lab::open(workspace, &self.lab.options(), progress, outcome)?;
        let extras = options::extras(&lab, (&selection, &[]), (&revisions, against), outcome)?;
        let scenarios = selection.playable(root, lab.offers(), outcome);
        let studies = lab.study(&scenarios, &extras)?;
        lab.report(&studies, outcome)?;
        if self.no_goldens {
            outcome.note("the goldens were left out".to_owned());
            return Ok(());
        }
        golden::check(&lab, &studies, &revisions, outcome)?;
        golden::report_unused(root, lab.offers(), &selection, outcome)
    }
}

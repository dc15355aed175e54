//! `cargo driftless share`.

use std::sync::Arc;

use super::options::RunArgs;
use crate::error::Result;
use crate::model::scenario::code;
use crate::os::progress::Progress;
use crate::plan::{Lab, Selection};
use crate::project::workspace::Workspace;
use crate::report::outcome::Outcome;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, or a name under golden/scenarios
    scenario: String,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let selection = Selection::load(&workspace.root, std::slice::from_ref(&self.scenario))?;
        let scenario = selection.only()?;
        let rules = match scenario.rules {
            Some(rules) => rules,
            None => {
                let lab = Lab::open(workspace, &self.run.on_host(), progress, outcome)?;
                crate::plan::offer(&workspace.root, scenario, lab.offers())?.rules
            }
        };
        outcome.output = Some(code::encode(scenario, rules));
        Ok(())
    }
}

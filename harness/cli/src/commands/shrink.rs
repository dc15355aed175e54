//! `cargo driftless shrink`.

use std::path::PathBuf;
use std::time::Duration;

use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::model::scenario;
use driftless_core::plan::Planner;
use driftless_core::plan::comparison::Subject;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::PlayArgs;
use crate::search::Minimiser;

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
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let options = self.play.options();
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let against = invocation.history.resolve(self.against.as_deref())?;
        let folder = match &self.out {
            Some(folder) => {
                std::path::absolute(folder).map_err(|error| Error::io("find", folder, error))?
            }
            None => root.join(scenario::FOLDER).join("found"),
        };

        let mut checker = invocation.build(&options, &selection)?;
        let (scenarios, left_out) = selection.playable(root, checker.offers());
        let (revisions, about_revision) =
            checker.add_revision(against, &Subject::scenarios(&scenarios))?;
        let mut planner = Planner {
            revisions,
            ..checker.platforms.planner(options.self_checks())
        };
        let mut results = checker
            .platforms
            .results()
            .and(left_out)
            .and(about_revision);
        for scenario in scenarios {
            planner.goldens =
                checker.has_golden(&scenario, &planner.baseline.in_mode(Mode::Golden));
            let minimiser = Minimiser {
                deadline: None,
                patience: Duration::MAX,
                checker: &checker,
                planned: &planner.plan(&[Subject::Scenario(scenario)]),
                folder: &folder,
            };
            results = results.and(minimiser.scenario()?);
        }
        Ok(results)
    }
}

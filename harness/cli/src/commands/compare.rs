//! `cargo driftless compare`.

use std::path::PathBuf;

use driftless_core::check::Platforms;
use driftless_core::error::{Error, Result};
use driftless_core::plan::comparison::{Portion, Subject};
use driftless_core::plan::{Planner, SelfChecks};
use driftless_core::project::generated;
use driftless_core::project::selection::Selection;
use driftless_core::run::bundle::Bundles;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::PlayArgs;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files that `record` wrote, or folders of them
    #[arg(value_name = "BUNDLE", required = true)]
    bundles: Vec<PathBuf>,
    /// Compare the runs only with each other
    #[arg(long)]
    no_goldens: bool,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, history) = (&invocation.workspace, &invocation.history);
        let (root, options) = (&workspace.root, self.play.options());
        let bundles = Bundles::open(&self.bundles, workspace, history.optional_repository()?)?;
        let offers = bundles.offers();
        let selection = Selection {
            long: bundles.manifest().long,
            ..Selection::load(root, &[])?
        };
        let (scenarios, left_out) = selection.playable(root, &offers);
        let cases = generated::cases(root, &bundles.manifest().generated, &offers)?;
        let mut subjects = Subject::scenarios(&scenarios);
        subjects.extend(Subject::listed(&cases, Portion::Whole));

        let platforms = Platforms::of_bundles(&bundles, &options.with_host(workspace)?, &subjects);
        if platforms.recorded.is_empty() {
            return Ok(platforms.results());
        }
        let is_alone = platforms.recorded.len() == 1;
        if is_alone && self.no_goldens && platforms.absent.is_empty() {
            return Err(Error::Unable(
                "one platform without the goldens leaves nothing to compare".to_owned(),
            ));
        }
        let checker = invocation.checker(platforms, &options, &selection)?;
        let planner = Planner {
            goldens: !self.no_goldens,
            ..checker.platforms.planner(SelfChecks::None)
        };
        let mut results = left_out.and(checker.carry_out(&planner.plan(&subjects))?);
        if is_alone && !cases.is_empty() {
            results = results.and(Results::note(
                "the cases from `generate` were not compared, since only one platform has them",
            ));
        }
        let results = bundles.with_self_checks(results, &options.modes);
        Ok(results.and(match self.no_goldens {
            true => Results::note("the goldens were left out"),
            false => selection.golden_gaps(root, &offers)?,
        }))
    }
}

//! `cargo driftless check`.

use driftless_core::error::Result;
use driftless_core::plan::Planner;
use driftless_core::plan::comparison::Subject;
use driftless_core::project::selection::{Selection, Shard};
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::PlayArgs;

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
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        // Read what was asked for, so that bad input is refused before anything is built.
        let root = &invocation.workspace.root;
        let options = self.play.options();
        let selection = Selection {
            long: self.long,
            shard: self.shard,
            ..Selection::load(root, &self.scenarios)?
        };
        let against = invocation.history.resolve(self.against.as_deref())?;

        // Build. Only then is it known which simulations there are, and what they can do.
        let mut checker = invocation.build(&options, &selection)?;
        let (scenarios, left_out) = selection.playable(root, checker.offers());
        let subjects = Subject::scenarios(&scenarios);
        let (revisions, about_revision) = checker.add_revision(against, &subjects)?;

        // Plan: each scenario on each platform, in each self-check, and against its golden.
        let planner = Planner {
            revisions,
            goldens: !self.no_goldens,
            ..checker.platforms.planner(options.self_checks())
        };
        let plan = planner.plan(&subjects);

        // Run, compare and explain. The report takes its verdict from these results alone.
        let compared = checker.with_unused_accepts(checker.carry_out(&plan)?, &options)?;
        let about_goldens = match self.no_goldens {
            true => Results::note("the goldens were left out"),
            false => selection.golden_gaps(root, checker.offers())?,
        };
        Ok(left_out
            .and(about_revision)
            .and(compared)
            .and(about_goldens))
    }
}

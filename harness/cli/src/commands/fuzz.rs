//! `cargo driftless fuzz`.

use std::sync::Arc;
use std::time::Duration;

use super::options::{self, LabArgs};
use crate::check::NewCases;
use crate::error::{Error, Result};
use crate::model::scenario;
use crate::os::progress::Progress;
use crate::plan::{Lab, Selection};
use crate::project::workspace::Workspace;
use crate::report::outcome::Outcome;
use crate::run::revisions::Revisions;
use crate::search::{Budget, Hunt};

const DEFAULT_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Search this simulation, not all; repeat it for more
    #[arg(long = "simulation", value_name = "NAME")]
    simulations: Vec<String>,
    /// Stop after this many cases of each simulation
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Stop after this long, shared among the simulations [default without --cases: 60s]
    #[arg(long, value_parser = options::duration)]
    time: Option<Duration>,
    /// Makes the same cases again [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Compare with this git revision too
    #[arg(long, value_name = "REV")]
    against: Option<String>,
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
        let selection = Selection::load(&workspace.root, &[])?;
        let revisions = Revisions::new(workspace);
        let against = revisions.resolve(self.against.as_deref())?;
        let lab = Lab::open(workspace, &self.lab.options(), progress, outcome)?;
        let mut names: Vec<_> = lab.offers().iter().map(|offer| &offer.name).collect();
        if let Some(unknown) = self.simulations.iter().find(|name| !names.contains(name)) {
            return Err(Error::Input(format!(
                "golden/ has no simulation `{unknown}`; it has {names:?}"
            )));
        }
        names.retain(|name| self.simulations.is_empty() || self.simulations.contains(name));
        let time = self.time.or(self.cases.is_none().then_some(DEFAULT_TIME));
        let budget = Budget {
            cases: self.cases,
            time: time.map(|time| time / names.len() as u32),
        };
        let hunt = Hunt {
            extras: &options::extras(
                &lab,
                (&selection, &self.simulations),
                (&revisions, against),
                outcome,
            )?,
            lab: &lab,
            new_cases: NewCases::Differ,
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            folder: &workspace.root.join(scenario::FOLDER).join("found"),
        };
        names
            .into_iter()
            .try_for_each(|name| hunt.search(name, budget, outcome))
    }
}

//! `cargo driftless fuzz`.

use std::time::Duration;

use driftless::protocol::Offer;
use driftless_core::error::{Error, Result};
use driftless_core::model::scenario;
use driftless_core::plan::Planner;
use driftless_core::plan::comparison::Subject;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::{self, PlayArgs};
use crate::search::{Budget, Guidance, Search, Seeding, select};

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
    /// Add few and short scenarios that play the code that the others do not
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    play: PlayArgs,
}

const DEFAULT_TIME: Duration = Duration::from_secs(60);

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let options = self.play.options();
        let selection = Selection::load(root, &[])?;
        let against = invocation.history.resolve(self.against.as_deref())?;

        let mut checker = invocation.build(&options, &selection)?;
        let subjects = self.subjects(checker.offers())?;
        let (revisions, about_revision) = checker.add_revision(against, &subjects)?;
        let planner = Planner {
            revisions,
            ..checker.platforms.planner(options.self_checks())
        };
        let plan = planner.plan(&subjects);

        let time = self.time.or(self.cases.is_none().then_some(DEFAULT_TIME));
        let guidance = Guidance::new(&checker)?;
        let search = Search {
            checker: &checker,
            guidance: &guidance,
            budget: Budget::Spend {
                cases: self.cases,
                time,
            },
            seeding: Seeding::new(self.seed, fastrand::u32(..).into()),
            folder: root.join(scenario::FOLDER).join("found"),
        };
        let (results, explored) = search.carry_out(&plan);
        let results = about_revision.and(results);
        if !self.keep || !results.findings.is_empty() {
            return Ok(results);
        }
        let (scenarios, _) = selection.playable(root, checker.offers());
        let folder = root.join(scenario::FOLDER).join("kept");
        let kept = select::keep(&checker, &guidance, &explored, &scenarios, &folder);
        Ok(results.and(kept.unwrap_or_else(Results::from)))
    }

    /// A search of each simulation that was named, or else of all.
    fn subjects(&self, offers: &[Offer]) -> Result<Vec<Subject>> {
        let mut names = Vec::from_iter(offers.iter().map(|offer| offer.name.clone()));
        if let Some(unknown) = self.simulations.iter().find(|name| !names.contains(name)) {
            return Err(Error::Input(format!(
                "golden/ has no simulation `{unknown}`; it has {names:?}"
            )));
        }
        names.retain(|name| self.simulations.is_empty() || self.simulations.contains(name));
        let search = |simulation| Subject::Search { simulation };
        Ok(names.into_iter().map(search).collect())
    }
}

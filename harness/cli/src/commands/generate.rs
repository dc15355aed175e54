//! `cargo driftless generate`.

use std::path::PathBuf;
use std::time::Duration;

use driftless_core::error::Result;
use driftless_core::model::scenario::{Scenario, code};
use driftless_core::os::files;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::{self, LimitArgs};
use crate::report::Output;
use crate::search::{Guidance, Seeding, select};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write: one share code a line
    #[arg(long, value_name = "FILE", value_parser = Output::ShareCodes.parser())]
    out: PathBuf,
    /// How many cases of each simulation
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    cases: u32,
    /// Search for no longer than this, shared among the simulations
    #[arg(long, default_value = "5m", value_parser = options::duration)]
    time: Duration,
    /// Makes the same cases again [default: random]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let selection = Selection::load(&invocation.workspace.root, &[])?;
        let checker = invocation.build(&self.limits.on_host(), &selection)?;
        let seeding = Seeding::new(self.seed, fastrand::u32(..).into());
        let guidance = Guidance::new(&checker)?;
        let time_each = self.time / checker.offers().len().max(1) as u32;
        let count = self.cases as usize;
        let mut results = checker.platforms.results().and(guidance.results());
        let mut text = String::new();
        for offer in checker.offers() {
            let (scripts, notes) =
                select::best(&checker, &guidance, &offer.name, count, time_each, seeding)?;
            let code = |script| {
                code::encode(&Scenario::unsaved(String::new(), script), offer.rules) + "\n"
            };
            text.extend(scripts.into_iter().map(code));
            results = results.and(notes);
        }
        files::write(&self.out, text)?;
        let (cases, seed) = (self.cases, seeding.seed);
        let what = format!("{cases} cases of each simulation, from seed {seed}");
        Ok(results.and(Results::change(self.out.display(), what)))
    }
}

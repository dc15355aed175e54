//! `cargo driftless generate`.

use std::path::PathBuf;

use super::Invocation;
use super::options::LimitArgs;
use crate::error::Result;
use crate::model::results::{FileChange, Results};
use crate::model::scenario::{Scenario, code};
use crate::os::files;
use crate::project::selection::Selection;
use crate::search;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write: one share code a line
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many cases of each simulation
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    cases: u32,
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
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let mut text = String::new();
        for offer in checker.offers() {
            let mut generator =
                search::generator(&checker, &offer.name, seed, &[&checker.platforms.built[0]])?;
            for _ in 0..self.cases {
                text += &code::encode(
                    &Scenario::unsaved(String::new(), generator.script()),
                    offer.rules,
                );
                text.push('\n');
            }
        }
        files::write(&self.out, text)?;
        let what = format!("{} cases of each simulation, from seed {seed}", self.cases);
        Ok(checker.platforms.results().and(vec![FileChange {
            file: self.out.display().to_string(),
            what,
        }]))
    }
}

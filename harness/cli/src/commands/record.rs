//! `cargo driftless record`.

use std::path::PathBuf;

use driftless_core::check::Recorder;
use driftless_core::error::{Error, Result};
use driftless_core::plan::comparison::{Portion, Subject};
use driftless_core::project::selection::{Selection, Shard};
use driftless_core::project::{generated, identity};
use driftless_core::run::bundle::{self, Manifest, Writer};
use driftless_core::verdict::results::Results;
use driftless_core::verdict::{self, Task};

use super::Invocation;
use super::options::PlayArgs;
use crate::report::Output;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The bundle to write
    #[arg(long, value_name = "FILE", default_value = "driftless.bundle")]
    #[arg(value_parser = Output::Bundle.parser())]
    out: PathBuf,
    /// Also play the scenarios that `generate` wrote to this file
    #[arg(long, value_name = "FILE")]
    generated: Option<PathBuf>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Play only the Ith of N parts of the scenarios
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, history) = (&invocation.workspace, &invocation.history);
        let (root, options) = (&workspace.root, self.play.options());
        let selection = Selection {
            long: self.long,
            shard: self.shard,
            ..Selection::load(root, &[])?
        };
        let codes = match &self.generated {
            Some(file) => generated::read_list(file)?,
            None => Vec::new(),
        };
        let listing = || identity::listing(workspace, history.optional_repository()?);
        let source = listing()?;

        let checker = invocation.build_only(&options.named(workspace)?, &options, &selection)?;
        let (scenarios, left_out) = selection.playable(root, checker.offers());
        let cases = generated::cases(root, &codes, checker.offers())?;
        let cases = Shard::of(self.shard, cases);
        let mut subjects = Subject::scenarios(&scenarios);
        let portion = self.shard.map_or(Portion::Whole, |_| Portion::Shard);
        subjects.extend(Subject::listed(&cases, portion));
        if subjects.is_empty() && self.shard.is_none() {
            return Ok(left_out.and(Error::Unable(
                "nothing was recorded, since there is no scenario to play".into(),
            )));
        }

        let plan = checker.platforms.plan_each_alone(&subjects, &options);
        let results = left_out.and(checker.carry_out(&plan)?);
        if !verdict::errors(&results, Task::Record).is_empty() {
            return Ok(results);
        }

        let writer = Writer::new(&checker.limits)?;
        let recorder = Recorder { writer: &writer };
        let recorded = checker.platforms.built.iter().map(|adapter| {
            let message = format!("recording {}", adapter.engine.platform);
            invocation.progress.say(&message);
            recorder.platform(adapter, &subjects)
        });
        let manifest = Manifest {
            platforms: recorded.collect::<Result<_>>()?,
            generated: codes,
            long: self.long,
            ..Manifest::new(&source, checker.offers(), &results)
        };
        if listing()? != source {
            return Err(Error::Unable(
                "the working tree changed while it was being recorded".to_owned(),
            ));
        }
        bundle::write(&self.out, writer, &manifest)?;
        let what =
            "written; `cargo driftless compare` compares it with other machines and the goldens";
        Ok(results.and(Results::change(self.out.display(), what)))
    }
}

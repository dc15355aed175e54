//! `cargo driftless coverage`.

use std::path::PathBuf;

use driftless_core::coverage::Instrumented;
use driftless_core::error::{Error, Result};
use driftless_core::os::files;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;
use driftless_languages::cargo::coverage::lines;
use driftless_languages::{javascript, project};

use super::Invocation;
use super::options::LimitArgs;
use crate::report::{Output, coverage};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files, folders, names under golden/scenarios, or share codes [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Also write the lines in lcov's format
    #[arg(long, value_name = "FILE", value_parser = Output::Lcov.parser())]
    lcov: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let selection = Selection {
            long: self.long,
            ..Selection::load(root, &self.scenarios)?
        };
        let checker = invocation.build(&self.limits.on_host(), &selection)?;
        let (scenarios, mut results) = selection.playable(root, checker.offers());

        let host = &checker.platforms.built[0];
        let instrumented = Instrumented::build(host, checker.progress)?;
        let cases = scenarios.iter().flat_map(|it| it.cases());
        let total = instrumented.total(cases, |_| true)?;
        results.coverage = match javascript::coverage::by_file(&instrumented.adapter, &total)? {
            Some(files) => files,
            None => lines::by_file(&project::source(host)?, &instrumented.map, &total, root),
        };
        let first_cases = Vec::from_iter(scenarios.iter().filter_map(|it| it.cases().next()));
        match driftless_explain::hidden_values(host, &first_cases, checker.progress) {
            Ok(hidden) => results.hidden = hidden,
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(why) => (results.notes).push(format!(
                "values outside the state are not listed, since {why}"
            )),
        }
        results.output = Some(coverage::table(&results));
        if let Some(path) = &self.lcov {
            files::write(path, coverage::lcov(&results.coverage))?;
            results = results.and(Results::change(path.display(), "written"));
        }
        Ok(checker.platforms.results().and(results))
    }
}

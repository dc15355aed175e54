//! `cargo driftless bisect`.

use std::collections::HashMap;
use std::path::Path;

use driftless_core::check::Bisection;
use driftless_core::error::{Error, Result};
use driftless_core::model::golden::Golden;
use driftless_core::model::scenario::Scenario;
use driftless_core::project::goldens;
use driftless_core::project::selection::Selection;
use driftless_core::run::revisions::Revisions;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::LimitArgs;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, or a name under golden/scenarios
    scenario: String,
    /// A revision that reproduces the golden [default: the last that wrote it]
    #[arg(long, value_name = "REV")]
    good: Option<String>,
    /// A revision that does not
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, history) = (&invocation.workspace, &invocation.history);
        let root = &workspace.root;
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let scenario = selection.only()?;
        let (file, golden) = latest_golden(root, scenario)?;
        let repository = history.repository()?;
        let good = match &self.good {
            Some(name) => repository.resolve(name)?,
            None => repository.last_writer(&file)?.ok_or_else(|| {
                Error::Input(format!(
                    "no commit wrote {file}; name one that reproduces it with --good"
                ))
            })?,
        };
        let limits = self.limits.on_host().limits(workspace)?;
        let bisection = Bisection {
            root,
            scenario,
            golden,
            revisions: Revisions::new(workspace, history, limits.clone(), invocation.progress),
            progress: invocation.progress,
            tried: HashMap::new(),
        };
        bisection.run(&good, &repository.resolve(&self.bad)?)
    }
}

/// The scenario's golden of the highest rules version, and its file.
fn latest_golden(root: &Path, scenario: &Scenario) -> Result<(String, Golden)> {
    let files = goldens::files(root)?;
    let named = files.iter().filter_map(|it| goldens::name_and_rules(it));
    let own = named.filter(|(name, _)| *name == scenario.name);
    let rules = own.map(|(_, rules)| rules).max();
    let file = goldens::file(&scenario.name, rules.unwrap_or_default());
    match Golden::read(root, &file)? {
        Some(golden) if golden.scenario == scenario.hash() => Ok((file, golden)),
        _ => Err(Error::Input(format!(
            "{} has no golden of the scenario as it is now, so there is nothing to bisect",
            scenario.title()
        ))),
    }
}

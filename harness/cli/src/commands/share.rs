//! `cargo driftless share`.

use driftless_core::error::{Error, Result};
use driftless_core::model::scenario::{code, session};
use driftless_core::project::selection::{self, Selection};
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::LimitArgs;

/// A session with more inputs gets no share code.
const MAX_INPUTS: usize = 100_000;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, or a name under golden/scenarios
    scenario: String,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let scenario = selection.only()?;
        if session::unpacked(&scenario.script, MAX_INPUTS).is_none() {
            return Err(Error::Input(format!(
                "{} has more than {MAX_INPUTS} inputs, or huge ones; share the file itself",
                scenario.title()
            )));
        }
        let (rules, results) = match scenario.rules {
            Some(rules) => (rules, Results::default()),
            None => {
                let checker = invocation.build(&self.limits.on_host(), &selection)?;
                let offer = selection::offer(root, scenario, checker.offers())?;
                (offer.rules, checker.platforms.results())
            }
        };
        Ok(results.and(Results::output(code::encode(scenario, rules))))
    }
}

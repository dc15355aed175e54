//! `cargo driftless share`.

use super::Invocation;
use super::options::LimitArgs;
use crate::error::Result;
use crate::model::results::Results;
use crate::model::scenario::code;
use crate::project::selection::{self, Selection};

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
        let (rules, results) = match scenario.rules {
            Some(rules) => (rules, Results::default()),
            None => {
                let checker = invocation.build(&self.limits.on_host(), &selection)?;
                (
                    selection::offer(root, scenario, checker.offers())?.rules,
                    checker.platforms.results(),
                )
            }
        };
        Ok(Results {
            output: Some(code::encode(scenario, rules)),
            ..results
        })
    }
}

//! `cargo driftless bless`.

use std::sync::Arc;

use driftless_core::error::{Error, Result};
use driftless_core::model::scenario::{self, Origin, Scenario};
use driftless_core::os::process;
use driftless_core::plan::comparison::Subject;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;
use driftless_core::verdict::{self, Task, Verdict};

use super::Invocation;
use super::options::PlayArgs;
use crate::release::{self, Destination, NewGolden};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files, folders or names under golden/scenarios [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Leave the changes for `cargo insta review`
    #[arg(long)]
    review: bool,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let options = self.play.options();
        let selection = Selection {
            long: self.long,
            ..Selection::load(root, &self.scenarios)?
        };
        let is_stray = |it: &&Arc<Scenario>| !matches!(it.origin, Origin::Pinned(_));
        if let Some(stray) = selection.named.iter().find(is_stray) {
            return Err(Error::Input(format!(
                "{} is not under {}, so it can have no golden",
                stray.title(),
                scenario::FOLDER
            )));
        }
        let verdict = |results: &Results| verdict::verdict(results, Task::Compare, invocation.gaps);

        let mut checker = invocation.build(&options, &selection)?;
        let (scenarios, left_out) = selection.playable(root, checker.offers());
        let planner = checker.platforms.planner(options.self_checks());
        let compared = checker.carry_out(&planner.plan(&Subject::scenarios(&scenarios)))?;
        let results = left_out.and(checker.with_unused_accepts(compared, &options)?);
        match verdict(&results) {
            Verdict::Conforms => {}
            Verdict::Drift => {
                return Ok(results.and(Results::refusal(
                    "nothing is blessed while runs disagree or fail",
                )));
            }
            _ => return Ok(results),
        }

        let new = NewGolden::all(root, &results.scenarios);
        let results = results.and(release::protect(&mut checker, &new)?);
        if verdict(&results) != Verdict::Conforms {
            return Ok(results);
        }
        process::check_interrupt()?;
        Ok(match self.review {
            true => results.and(NewGolden::write_all(&new, root, Destination::Review)?),
            false => results
                .and(NewGolden::write_all(&new, root, Destination::Golden)?)
                .and(release::remove_unused(&checker, &selection)?),
        })
    }
}

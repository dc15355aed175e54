//! `cargo driftless desync`.

use std::path::PathBuf;
use std::sync::Arc;

use driftless_core::check::{Options, Platforms};
use driftless_core::error::{Error, Result};
use driftless_core::model::scenario::Scenario;
use driftless_core::plan::SelfChecks;
use driftless_core::plan::comparison::Subject;
use driftless_core::players::Players;
use driftless_core::program::PROGRAM;
use driftless_core::project::selection::{self, Selection};
use driftless_core::project::sessions;
use driftless_core::verdict::results::Results;
use driftless_explain::desync;

use super::Invocation;
use super::options::PlayArgs;
use crate::release;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The sessions of one game, one from each player
    #[arg(value_name = "SESSION", num_args = 2.., required = true)]
    sessions: Vec<PathBuf>,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let options = self.play.options();
        let players = Players::compare(sessions::read(&self.sessions)?)?;
        let (workspace, progress) = (&invocation.workspace, invocation.progress);
        let limits = options.limits(workspace)?;
        let mut results = desync::between_players(&players, workspace, &limits, progress)?;

        // Only a difference that the sessions do not explain needs a build and a replay.
        if let Some(scenario) = desync::to_replay(&players) {
            let replayed = replay(invocation, Arc::new(scenario), &options);
            results = desync::with_replay(results, replayed.unwrap_or_else(Results::from));
        }

        for finding in results
            .findings
            .iter_mut()
            .filter(|it| desync::has_player(it))
        {
            finding.repro = self.command_line();
        }
        Ok(results)
    }

    fn command_line(&self) -> String {
        let paths = Vec::from_iter(self.sessions.iter().map(|path| path.to_string_lossy()));
        PROGRAM.line(
            ["desync"]
                .into_iter()
                .chain(paths.iter().map(AsRef::as_ref)),
        )
    }
}

/// Plays the game here, and compares each player with that.
fn replay(
    invocation: &Invocation<'_>,
    scenario: Arc<Scenario>,
    options: &Options,
) -> Result<Results> {
    let root = &invocation.workspace.root;
    let selection = Selection::with(root, vec![Arc::clone(&scenario)])?;
    let mut checker = invocation.build(options, &selection)?;
    let rules = selection::offer(root, &scenario, checker.offers())?.rules;
    let planner = match scenario.rules.filter(|recorded| *recorded != rules) {
        None => checker.platforms.planner(options.self_checks()),
        Some(recorded) => {
            let release = release::release_with(&checker, scenario.simulation(), recorded)?;
            let release = release.ok_or_else(|| {
                Error::Unable(format!(
                    "the sessions cannot be replayed, since this is rules {rules} \
                     and no release has rules {recorded}"
                ))
            })?;
            Platforms::planner_for(&release::play_on(&mut checker, release)?, SelfChecks::None)
        }
    };
    let plan = planner.plan(&[Subject::Scenario(Arc::clone(&scenario))]);
    let mut results = checker.carry_out(&plan)?;

    desync::blame_setups(&mut results, &scenario, &checker.neighbours);
    Ok(results)
}

//! `cargo driftless platforms`.

use std::sync::Arc;

use crate::build::recipe::{self, Availability};
use crate::error::Result;
use crate::model::platform;
use crate::model::platform::Platform;
use crate::os::progress::Progress;
use crate::project::workspace::Workspace;
use crate::report::outcome::{Outcome, PlatformEntry, Status, Task};
use crate::setup::init;
use crate::setup::init::Draft;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install the toolchains and system packages of platforms
    Install {
        /// [default: all that can run here]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Add the files of known platforms to platforms/
    Add {
        #[arg(value_name = "NAME", required = true, help = known_names())]
        names: Vec<String>,
    },
    /// Print a job matrix for GitHub Actions, with a job for each platform and shard
    Matrix {
        /// Split each platform's scenarios over this many jobs
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
        shards: u8,
    },
}

fn known_names() -> String {
    let names = Vec::from_iter(platform::known().iter().map(|known| known.0));
    format!("Any of {}", names.join(", "))
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let root = &workspace.root;
        let platforms = Platform::load_all(root)?;
        match &self.action {
            None => list(workspace, &platforms, outcome),
            Some(Action::Install { names }) => {
                let platforms = crate::plan::named(&platforms, names)?;
                crate::setup::install(workspace, &platforms, &|message| progress.say(message))?;
                // Its own toolchain may be among what was installed.
                list(&Workspace::find(root)?, &platforms, outcome)
            }
            Some(Action::Add { names }) => {
                outcome.task = Task::Other;
                let mut draft = Draft::default();
                init::add_platforms(&mut draft, root, names)?;
                outcome.changes = draft.apply(root, || Ok(()))?;
                let names = names.join(" ");
                outcome.note(format!(
                    "next, run `cargo driftless platforms install {names}`"
                ));
                Ok(())
            }
            Some(Action::Matrix { shards }) => {
                outcome.task = Task::Other;
                outcome.output = Some(crate::setup::matrix(&platforms, *shards)?);
                Ok(())
            }
        }
    }
}

fn list(workspace: &Workspace, platforms: &[Platform], outcome: &mut Outcome) -> Result<()> {
    for (Platform { name, .. }, availability) in platforms
        .iter()
        .zip(recipe::availability(workspace, platforms)?)
    {
        outcome.platforms.push(match availability {
            Availability::Ready(recipe) => PlatformEntry {
                target: Some(recipe.target),
                compiler: Some(recipe.toolchain.version),
                ..PlatformEntry::new(name, Status::Ready)
            },
            Availability::Missing(what) => PlatformEntry {
                notes: vec![format!(
                    "lacks {what}; run `cargo driftless platforms install {name}`"
                )],
                ..PlatformEntry::new(name, Status::Missing)
            },
            Availability::Elsewhere => PlatformEntry::new(name, Status::Elsewhere),
        });
    }
    Ok(())
}

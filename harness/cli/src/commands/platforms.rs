//! `cargo driftless platforms`.

use driftless_core::error::Result;
use driftless_core::language::NoEngine;
use driftless_core::program::PROGRAM;
use driftless_core::verdict::Task;
use driftless_core::verdict::results::{PlatformEntry, Results, Status};
use driftless_languages::cargo::init::{self, Draft};
use driftless_languages::platform::{self, Platform};
use driftless_languages::project::{self, Ready, Toolchains};
use driftless_languages::{cmake, javascript};

use super::Invocation;
use crate::setup;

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
        /// Also check out the releases that `gate` will build, and install their compilers
        #[arg(long)]
        releases: bool,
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
    let names = |known: &[(&str, _)]| Vec::from_iter(known.iter().map(|it| it.0)).join(", ");
    let (rust, javascript) = (names(platform::known()), names(javascript::KNOWN));
    format!(
        "For Rust, any of {rust}. For JavaScript, any of {javascript}. For C and C++, any of {}",
        names(cmake::KNOWN)
    )
}

impl Args {
    pub(super) fn task(&self) -> Task {
        match self.action {
            None | Some(Action::Install { .. }) => Task::List,
            Some(Action::Add { .. } | Action::Matrix { .. }) => Task::Other,
        }
    }

    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, root) = (&invocation.workspace, &invocation.workspace.root);
        let toolchains = project::toolchains(workspace)?;
        let platforms = Platform::load_all(root)?;
        match &self.action {
            None => list(toolchains, &platforms),
            Some(Action::Install { names, releases }) => {
                let platforms = Platform::load(root, names)?;
                let say = |message: &str| invocation.progress.say(message);
                toolchains.install(&platforms, &say)?;
                let about_releases = match releases {
                    true => setup::install_releases(&invocation.history, workspace, &say)?,
                    false => Results::default(),
                };
                // Its own toolchain may be among what was installed.
                let workspace = project::find(root)?;
                Ok(list(project::toolchains(&workspace)?, &platforms)?.and(about_releases))
            }
            Some(Action::Add { names }) => {
                let mut draft = Draft::default();
                init::add_platforms(&mut draft, root, toolchains.known(), names)?;
                let next = format!(
                    "next, run `{PROGRAM} platforms install {}`",
                    names.join(" ")
                );
                Ok(Results::note(next).and(draft.apply(root, || Ok(()))?))
            }
            Some(Action::Matrix { shards }) => {
                setup::matrix(&platforms, *shards).map(Results::output)
            }
        }
    }
}

fn list(toolchains: &dyn Toolchains, platforms: &[Platform]) -> Result<Results> {
    let availabilities = toolchains.availability(platforms)?;
    let all = platforms.iter().zip(availabilities);
    Ok(Results {
        platforms: all.map(|(it, state)| entry(&it.name, state)).collect(),
        ..Results::default()
    })
}

fn entry(name: &str, availability: Result<Ready, NoEngine>) -> PlatformEntry {
    match availability {
        Ok(ready) => PlatformEntry {
            target: Some(ready.target),
            compiler: Some(ready.compiler),
            ..PlatformEntry::new(name, Status::Ready)
        },
        Err(NoEngine::Missing(what)) => PlatformEntry {
            notes: vec![format!(
                "lacks {what}; run `{PROGRAM} platforms install {name}`"
            )],
            ..PlatformEntry::new(name, Status::Missing)
        },
        Err(NoEngine::Elsewhere) => PlatformEntry::new(name, Status::Elsewhere),
        Err(NoEngine::Failed(_)) => PlatformEntry::new(name, Status::Failed),
    }
}

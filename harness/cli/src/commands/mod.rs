//! The command line. Each command chooses which runs to plan, and fills in an outcome.

mod bless;
mod check;
mod compare;
mod fuzz;
mod gate;
mod generate;
mod init;
mod options;
mod platforms;
mod record;
mod replay;
mod share;
mod shrink;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::os::process;
use crate::os::progress::Progress;
use crate::project::workspace::Workspace;
use crate::report::outcome::{Outcome, Task};
use crate::report::{Console, Reports};

/// Checks that a simulation plays out bit for bit the same on every target, compiler and revision.
///
/// Exits 0 if everything conforms, 1 on a finding or a refusal, 2 on bad usage or input, and 3 if
/// it could not check.
#[derive(Parser)]
#[command(name = "cargo-driftless", bin_name = "cargo driftless", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    reports: Reports,
}

#[derive(Subcommand)]
enum Command {
    /// Add golden/, platforms/ and a GitHub workflow to this package or workspace
    Init(init::Args),
    /// Run scenarios on the platforms, and compare them with each other and with the goldens
    Check(check::Args),
    /// Write golden snapshots
    Bless(bless::Args),
    /// Search generated scenarios for a finding, and shrink it
    Fuzz(fuzz::Args),
    /// Cut a scenario that shows a finding down to the least that still does
    Shrink(shrink::Args),
    /// Decide whether this revision may ship under its rules versions
    Gate(gate::Args),
    /// Play a file or a share code on the rules it was recorded with, and show its states
    Replay(replay::Args),
    /// Print a scenario's share code
    Share(share::Args),
    /// Write generated scenarios to a file, for every machine to record
    Generate(generate::Args),
    /// Write this machine's runs to a bundle
    Record(record::Args),
    /// Compare bundles with each other and with the goldens
    Compare(compare::Args),
    /// Show what can run here, and install the rest
    Platforms(platforms::Args),
}

/// Runs the command in `arguments`, and returns its exit code.
pub fn main(mut arguments: Vec<OsString>) -> u8 {
    // Cargo passes the name of its subcommand on.
    if arguments.get(1).is_some_and(|word| word == "driftless") {
        arguments.remove(1);
    }
    let mut outcome = Outcome {
        strict: in_ci(),
        ..Outcome::default()
    };
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => match Reports::salvage(&arguments).filter(|_| error.use_stderr()) {
            Some(reports) => {
                let message = error.to_string().trim_start_matches("error: ").to_owned();
                outcome.error(Error::Input(message));
                return reports.finish(outcome, None);
            }
            None => error.exit(),
        },
    };
    let mut root = None;
    let result = process::handle_interrupts().and_then(|()| {
        cli.command
            .run(&Console::default(), &mut root, &mut outcome)
    });
    match process::check_interrupt().and(result) {
        Err(error) => outcome.error(error),
        Ok(())
            if outcome.task.has_verdict()
                && outcome.exit_code() == 0
                && outcome.scenarios.is_empty()
                && outcome.generated.is_empty() =>
        {
            outcome.error(Error::Unable(
                "nothing was compared, since there is no scenario to play".into(),
            ));
        }
        Ok(()) => {}
    }
    cli.reports.finish(outcome, root.as_deref())
}

impl Command {
    /// Leaves the root of the workspace in `root`, once that is known.
    fn run(
        &self,
        progress: &dyn Progress,
        root: &mut Option<PathBuf>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        outcome.task = match self {
            Self::Platforms(_) => Task::List,
            Self::Record(_) => Task::Record,
            Self::Init(_) | Self::Replay(_) | Self::Share(_) | Self::Generate(_) => Task::Other,
            _ => Task::Compare,
        };
        let here =
            std::env::current_dir().map_err(|error| Error::io("find", ".".as_ref(), error))?;
        let mut workspace = || {
            let workspace = Workspace::find(&here)?;
            *root = Some(workspace.root.clone());
            Ok::<_, Error>(Arc::new(workspace))
        };
        match self {
            Self::Init(args) => args.run(&here, outcome),
            Self::Check(args) => args.run(&workspace()?, progress, outcome),
            Self::Bless(args) => args.run(&workspace()?, progress, outcome),
            Self::Fuzz(args) => args.run(&workspace()?, progress, outcome),
            Self::Shrink(args) => args.run(&workspace()?, progress, outcome),
            Self::Gate(args) => args.run(&workspace()?, progress, outcome),
            Self::Replay(args) => args.run(&workspace()?, progress, outcome),
            Self::Share(args) => args.run(&workspace()?, progress, outcome),
            Self::Generate(args) => args.run(&workspace()?, progress, outcome),
            Self::Record(args) => args.run(&workspace()?, progress, outcome),
            Self::Compare(args) => args.run(&workspace()?, progress, outcome),
            Self::Platforms(args) => args.run(&workspace()?, progress, outcome),
        }
    }
}

fn in_ci() -> bool {
    std::env::var("CI")
        .is_ok_and(|value| !["", "0", "false"].contains(&value.trim().to_lowercase().as_str()))
}

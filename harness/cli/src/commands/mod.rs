//! The command line. Each command turns its arguments into a plan, and returns the results.

mod bisect;
mod bless;
mod check;
mod cmake_dir;
mod compare;
mod coverage;
mod desync;
mod fuzz;
mod gate;
mod generate;
mod init;
mod isolated;
mod migrate;
mod options;
mod pack;
mod platforms;
mod record;
mod replay;
mod share;
mod shrink;
mod test;

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Parser, Subcommand};
use driftless_core::check::{Checker, Options, Platforms};
use driftless_core::error::{Error, Result};
use driftless_core::language::Workspace;
use driftless_core::os::{environment, files, process, sandbox};
use driftless_core::program::PROGRAM;
use driftless_core::progress::Progress;
use driftless_core::project::history::History;
use driftless_core::project::selection::Selection;
use driftless_core::verdict::results::Results;
use driftless_core::verdict::{Exit, Gaps, Task};
use driftless_languages::project;

use crate::report::{Console, Output, Reports};

/// Checks that a simulation plays out bit for bit the same on every target, compiler and revision.
///
/// Exits 0 if everything conforms, 1 on a finding or a refusal, 2 on bad usage or input, and 3 if
/// it could not check.
#[derive(Parser)]
#[command(name = "cargo-driftless", bin_name = PROGRAM.to_string(), version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    reports: Reports,
    /// Write each run, each piece of evidence and the rule that judged it to this file
    #[arg(long, global = true, value_name = "FILE", help_heading = "Reports")]
    #[arg(value_parser = Output::Report.parser())]
    log: Option<PathBuf>,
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
    /// Show which lines of the engine the scenarios play
    Coverage(coverage::Args),
    /// Cut a scenario that shows a finding down to the least that still does
    Shrink(shrink::Args),
    /// Decide whether this revision may ship under its rules versions
    Gate(gate::Args),
    /// Play a file or a share code on the rules it was recorded with, and show its states
    Replay(replay::Args),
    /// Name the commit that broke a scenario's golden
    Bisect(bisect::Args),
    /// Compare players' sessions, and find out why they differ
    Desync(desync::Args),
    /// Carry the inputs of older rules' recordings over as scenarios
    Migrate(migrate::Args),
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
    /// Print the folder in which CMake finds the package, for an IDE or plain cmake
    CmakeDir(cmake_dir::Args),
    /// Write the npm package, with this program in it, to the current folder
    NpmPack(pack::Args),
    #[command(hide = true)]
    Test(test::Args),
    #[command(hide = true)]
    Isolated(isolated::Args),
}

/// What every command that works in a workspace starts from.
struct Invocation<'a> {
    workspace: Arc<Workspace>,
    history: History,
    progress: &'a dyn Progress,
    gaps: Gaps,
}

/// Runs the command in `arguments`, and reports on it.
pub(crate) fn main(mut arguments: Vec<OsString>) -> Exit {
    // Cargo passes the name of its subcommand on.
    if arguments.get(1).is_some_and(|word| word == "driftless") {
        arguments.remove(1);
    }
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error, &arguments),
    };
    let gaps = match matches!(cli.command, Command::Gate(_)) || environment::in_ci() {
        true => Gaps::Fail,
        false => Gaps::AreListed,
    };
    let mut workspace = None;
    let results = cli.run(gaps, &mut workspace);
    let mut results = match (
        results,
        process::check_interrupt().and(sandbox::check_real_files()),
    ) {
        (Ok(results), Ok(())) => results,
        (Ok(results), Err(interrupted)) => results.and(interrupted),
        (Err(_), Err(error)) | (Err(error), Ok(())) => error.into(),
    };
    if let Some(workspace) = &workspace {
        reword(&mut results, workspace.language.terms());
    }
    let root = workspace.map(|it| it.root.clone());
    cli.reports
        .finish(results, cli.command.task(), gaps, root.as_deref())
}

/// Puts help in the words of the project's language.
fn reword(results: &mut Results, terms: &[(&str, &str)]) {
    let helps = results
        .findings
        .iter_mut()
        .filter_map(|it| it.help.as_mut());
    for text in helps.chain(&mut results.refusals) {
        for (rusts, own) in terms {
            *text = text.replace(rusts, own);
        }
    }
}

/// Writes the reports that were asked for, even though the command line is wrong.
fn report_usage(error: &clap::Error, arguments: &[OsString]) -> Exit {
    let Some(reports) = Reports::salvage(arguments).filter(|_| error.use_stderr()) else {
        error.exit()
    };
    let message = error.to_string().trim_start_matches("error: ").to_owned();
    let results = Error::Input(message).into();
    reports.finish(results, Task::Other, Gaps::AreListed, None)
}

impl Cli {
    /// Leaves the workspace in `found`, once that is known.
    fn run(&self, gaps: Gaps, found: &mut Option<Arc<Workspace>>) -> Result<Results> {
        process::handle_interrupts()?;
        self.log.as_deref().map(start_log).transpose()?;
        let here =
            std::env::current_dir().map_err(|error| Error::io("find", ".".as_ref(), error))?;
        let progress = &Console::default();
        let mut invocation = || {
            let workspace = Arc::new(project::find(&here)?);
            *found = Some(Arc::clone(&workspace));
            Ok::<_, Error>(Invocation {
                history: History::new(&workspace),
                workspace,
                progress,
                gaps,
            })
        };
        match &self.command {
            Command::Init(args) => args.run(&here),
            Command::CmakeDir(args) => args.run(progress),
            Command::NpmPack(args) => args.run(&here, progress),
            Command::Check(args) => args.run(&invocation()?),
            Command::Bless(args) => args.run(&invocation()?),
            Command::Fuzz(args) => args.run(&invocation()?),
            Command::Coverage(args) => args.run(&invocation()?),
            Command::Shrink(args) => args.run(&invocation()?),
            Command::Gate(args) => args.run(&invocation()?),
            Command::Replay(args) => args.run(&invocation()?),
            Command::Bisect(args) => args.run(&invocation()?),
            Command::Desync(args) => args.run(&invocation()?),
            Command::Migrate(args) => args.run(&invocation()?),
            Command::Share(args) => args.run(&invocation()?),
            Command::Generate(args) => args.run(&invocation()?),
            Command::Record(args) => args.run(&invocation()?),
            Command::Compare(args) => args.run(&invocation()?),
            Command::Platforms(args) => args.run(&invocation()?),
            Command::Test(args) => args.run(&invocation()?),
            Command::Isolated(args) => args.run(&invocation()?),
        }
    }
}

impl Command {
    fn task(&self) -> Task {
        match self {
            Self::Check(_)
            | Self::Bless(_)
            | Self::Fuzz(_)
            | Self::Shrink(_)
            | Self::Gate(_)
            | Self::Desync(_)
            | Self::Compare(_) => Task::Compare,
            Self::Record(_) => Task::Record,
            Self::Replay(args) => args.task(),
            Self::Platforms(args) => args.task(),
            Self::Init(_)
            | Self::CmakeDir(_)
            | Self::NpmPack(_)
            | Self::Bisect(_)
            | Self::Coverage(_)
            | Self::Migrate(_)
            | Self::Share(_)
            | Self::Test(_)
            | Self::Isolated(_)
            | Self::Generate(_) => Task::Other,
        }
    }
}

impl Invocation<'_> {
    /// Builds `host` and the platforms that were asked for.
    fn build(&self, options: &Options, selection: &Selection) -> Result<Checker<'_>> {
        self.build_only(&options.with_host(&self.workspace)?, options, selection)
    }

    fn build_only(
        &self,
        wanted: &[String],
        options: &Options,
        selection: &Selection,
    ) -> Result<Checker<'_>> {
        let platforms = Platforms::build(&self.workspace, wanted, options, self.progress)?;
        self.checker(platforms, options, selection)
    }

    fn checker(
        &self,
        platforms: Platforms,
        options: &Options,
        selection: &Selection,
    ) -> Result<Checker<'_>> {
        let limits = options.limits(&self.workspace)?;
        let mut checker = Checker::new(
            &self.workspace,
            &self.history,
            platforms,
            limits,
            self.progress,
            driftless_explain::finding,
        );
        checker.neighbours.clone_from(&selection.pinned);
        Ok(checker)
    }
}

fn start_log(path: &Path) -> Result<()> {
    let file = match files::is_stream(path) {
        true => File::options().append(true).open(path),
        false => File::create(path),
    };
    let file = file.map_err(|error| Error::io("write", path, error))?;
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(Arc::new(file))
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .init();
    Ok(())
}

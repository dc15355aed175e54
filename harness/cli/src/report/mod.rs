//! The report stage: from results to a verdict, and to each format. Only this module prints.

mod console;
pub(crate) mod coverage;
mod escape;
mod github;
mod grid;
mod html;
mod json;
mod junit;
mod markdown;
mod outcome;
mod output;
mod plot;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod trail;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use driftless_core::error::Error;
use driftless_core::os::files;
use driftless_core::verdict::results::Results;
use driftless_core::verdict::{Exit, Gaps, Task};

use self::outcome::Outcome;
pub(crate) use console::Console;
pub(crate) use output::Output;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The reports that were asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Reports {
    /// How to print the outcome
    #[arg(long, global = true, value_enum, default_value_t, help_heading = HEADING)]
    format: Format,
    /// Also write the outcome as JUnit XML
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    #[arg(value_parser = Output::Report.parser())]
    junit: Option<PathBuf>,
    /// Also write it as one self-contained web page
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    #[arg(value_parser = Output::Report.parser())]
    html: Option<PathBuf>,
    /// Also write a summary in Markdown, with the gate's draft of release notes
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    #[arg(value_parser = Output::Report.parser())]
    markdown: Option<PathBuf>,
}

const HEADING: &str = "Reports";

impl Reports {
    /// What a command line that does not parse still asks for, so that no old report outlives it.
    pub(crate) fn salvage(arguments: &[OsString]) -> Option<Self> {
        let value = |flag: &str| {
            let apart = arguments.windows(2).find(|pair| pair[0] == flag);
            let apart = apart.map(|pair| pair[1].clone());
            let joined = |word: &OsString| {
                Some(word.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into())
            };
            (apart.filter(|word| !word.as_encoded_bytes().starts_with(b"-")))
                .or_else(|| arguments.iter().find_map(joined))
        };
        let file =
            |flag| (value(flag).map(PathBuf::from)).filter(|path| Output::Report.may_replace(path));
        let reports = Self {
            format: match value("--format") {
                Some(format) if format == "json" => Format::Json,
                _ => Format::Text,
            },
            junit: file("--junit"),
            html: file("--html"),
            markdown: file("--markdown"),
        };
        (reports != Self::default()).then_some(reports)
    }

    /// Writes and prints the reports. `root` is the workspace's.
    pub(crate) fn finish(
        &self,
        mut results: Results,
        task: Task,
        gaps: Gaps,
        root: Option<&Path>,
    ) -> Exit {
        let outcome = Outcome::of(&results, task, gaps);
        let mut unwritten = self.write(&outcome);
        unwritten.extend(github::add_summary(&outcome).err());
        // The reports that could be written must tell of those that could not.
        if !unwritten.is_empty() {
            results.errors.extend(unwritten);
            self.write(&Outcome::of(&results, task, gaps));
        }

        let outcome = Outcome::of(&results, task, gaps);
        let mut aside = terminal::errors(&outcome.errors);
        if github::is_running() {
            aside += &github::annotations(&outcome, root);
        }
        anstream::stderr().write_all(aside.as_bytes()).ok();
        let report = match self.format {
            Format::Text => terminal::report(&outcome),
            Format::Json => json::report(&outcome),
        };
        let mut stdout = anstream::stdout();
        let printed = stdout.write_all(report.as_bytes());
        match printed.and_then(|()| stdout.flush()) {
            // With nobody reading, as under `| head`, the exit code still tells.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                let error = Error::Unable(format!("cannot write to standard output: {error}"));
                let message = terminal::errors(std::slice::from_ref(&error));
                anstream::stderr().write_all(message.as_bytes()).ok();
                results.errors.push(error);
                let outcome = Outcome::of(&results, task, gaps);
                self.write(&outcome);
                outcome.exit()
            }
            _ => outcome.exit(),
        }
    }

    /// Returns an error for each file that could not be written.
    fn write(&self, outcome: &Outcome<'_>) -> Vec<Error> {
        let write = |path: &Option<PathBuf>, report: fn(&Outcome<'_>) -> String| {
            files::write(path.as_ref()?, report(outcome)).err()
        };
        let errors = [
            write(&self.junit, junit::report),
            write(&self.html, html::report),
            write(&self.markdown, |outcome| {
                markdown::report(outcome, usize::MAX)
            }),
        ];
        errors.into_iter().flatten().collect()
    }
}

//! The report stage. Only this module prints.

mod console;
mod github;
mod grid;
mod html;
mod json;
mod junit;
mod markdown;
pub mod outcome;
mod plot;
mod terminal;
#[cfg(test)]
mod tests;
mod text;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use console::Console;

use crate::os::files;
use crate::report::outcome::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The reports that were asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Reports {
    /// How to print the outcome
    #[arg(long, global = true, value_enum, default_value_t, help_heading = HEADING)]
    format: Format,
    /// Also write the outcome as JUnit XML
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    junit: Option<PathBuf>,
    /// Also write it as one self-contained web page
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    html: Option<PathBuf>,
    /// Also write a summary in Markdown, with the gate's draft of release notes
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    markdown: Option<PathBuf>,
}

const HEADING: &str = "Reports";

impl Reports {
    /// What a command line that does not parse still asks for, so that no old report outlives it.
    pub fn salvage(arguments: &[OsString]) -> Option<Self> {
        let value = |flag: &str| {
            let apart = arguments.windows(2).find(|pair| pair[0] == flag);
            let apart = apart.map(|pair| pair[1].clone());
            let joined = |word: &OsString| {
                Some(word.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into())
            };
            (apart.filter(|word| !word.as_encoded_bytes().starts_with(b"-")))
                .or_else(|| arguments.iter().find_map(joined))
        };
        let reports = Self {
            format: match value("--format") {
                Some(format) if format == "json" => Format::Json,
                _ => Format::Text,
            },
            junit: value("--junit").map(PathBuf::from),
            html: value("--html").map(PathBuf::from),
            markdown: value("--markdown").map(PathBuf::from),
        };
        (reports != Self::default()).then_some(reports)
    }

    /// Writes and prints the outcome, and returns the exit code. `root` is the workspace's.
    pub fn finish(&self, mut outcome: Outcome, root: Option<&Path>) -> u8 {
        let known_errors = outcome.errors.len();
        self.write(&mut outcome);
        if let Err(error) = github::add_summary(&outcome) {
            outcome.error(error);
        }
        // The reports that could be written must tell of those that could not.
        if outcome.errors.len() > known_errors {
            self.write(&mut outcome);
        }
        let report = match self.format {
            Format::Text => terminal::report(&outcome),
            Format::Json => json::report(&outcome),
        };
        let mut aside = terminal::errors(&outcome);
        if github::is_running() {
            aside += &github::annotations(&outcome, root);
        }
        // With nobody reading, as under `| head`, the exit code still tells.
        anstream::stderr().write_all(aside.as_bytes()).ok();
        anstream::stdout().write_all(report.as_bytes()).ok();
        outcome.exit_code()
    }

    fn write(&self, outcome: &mut Outcome) {
        let mut write = |path: &Option<PathBuf>, report: fn(&Outcome) -> String| {
            if let Some(path) = path
                && let Err(error) = files::write(path, report(outcome))
            {
                outcome.error(error);
            }
        };
        write(&self.junit, junit::report);
        write(&self.html, html::report);
        write(&self.markdown, |outcome| {
            markdown::report(outcome, usize::MAX)
        });
    }
}

//! The job summary and the annotations of GitHub Actions.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use driftless_core::error::{Error, Result};
use driftless_core::os::files;

use super::escape::{plain, plain_lines};
use super::markdown;
use super::outcome::Outcome;
use super::text::{self, Problem};

/// GitHub drops the whole summary of a step if it is any larger.
const SUMMARY_LIMIT_BYTES: u64 = 1 << 20;

/// GitHub shows so many of each level for a step, and drops the rest in silence.
const MAX_ANNOTATIONS: usize = 10;

pub(super) fn is_running() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Appends, since other commands of the step write to the same file.
pub(super) fn add_summary(outcome: &Outcome) -> Result<()> {
    let path = env::var_os("GITHUB_STEP_SUMMARY").unwrap_or_default();
    if path.is_empty() || (!outcome.task.has_summary() && outcome.errors.is_empty()) {
        return Ok(());
    }
    let append = || {
        let mut file = File::options().create(true).append(true).open(&path)?;
        let room = SUMMARY_LIMIT_BYTES.saturating_sub(file.metadata()?.len());
        file.write_all(markdown::report(outcome, room as usize).as_bytes())
    };
    append().map_err(|error| Error::io("write the job summary to", path.as_ref(), error))
}

/// Workflow commands. The runner reads them on standard error too, which leaves JSON alone.
pub(super) fn annotations(outcome: &Outcome, root: Option<&Path>) -> String {
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for finding in &outcome.findings {
        let site = finding.site.iter().map(|site| (&site.file, site.line));
        let place = place(site.chain([(&finding.scenario, 1)]), root);
        let title = property(&finding.label());
        let message = format!("{}\n{}", plain(&finding.headline()), text::body(finding));
        errors.push(format!("{place}title={title}::{}", data(&message)));
    }
    for line in outcome.unreached {
        let place = place([(&line.file, line.line.max(1))], root);
        let lacks = line.lacks.as_deref().unwrap_or_default();
        let message = plain(&format!("{}: {}: {lacks}", line.place(), line.quote()));
        errors.push(format!(
            "{place}title=driftless unreached::{}",
            data(&message)
        ));
    }
    for (problem, message) in text::problems(outcome) {
        let (label, message) = (problem.label(), data(&plain_lines(&message)));
        let annotation = format!("title=driftless {label}::{message}");
        match problem {
            Problem::Gap if !outcome.gaps_fail => warnings.push(annotation),
            _ => errors.push(annotation),
        }
    }
    commands("error", errors) + &commands("warning", warnings)
}

fn commands(level: &str, mut annotations: Vec<String>) -> String {
    if annotations.len() > MAX_ANNOTATIONS {
        let more = annotations.drain(MAX_ANNOTATIONS - 1..).count();
        annotations.push(format!(
            "title=driftless::{more} more are in the log and the job summary"
        ));
    }
    let command = |annotation| format!("::{level} {annotation}\n");
    annotations.into_iter().map(command).collect()
}

/// The properties for the first of these lines whose file the repository has, from its top.
fn place<'a>(lines: impl IntoIterator<Item = (&'a String, u32)>, root: Option<&Path>) -> String {
    let place = |(file, line): (&String, u32)| {
        let top = root?
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .or(root)?;
        let path = dunce::canonicalize(root?.join(file))
            .ok()
            .filter(|path| path.starts_with(top))?;
        Some(format!(
            "file={},line={line},",
            property(&files::relative(&path, top))
        ))
    };
    lines.into_iter().find_map(place).unwrap_or_default()
}

fn data(lines: &str) -> String {
    lines.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&plain(text)).replace(':', "%3A").replace(',', "%2C")
}

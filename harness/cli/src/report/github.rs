//! The job summary and the annotations of GitHub Actions.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::markdown;
use super::outcome::Outcome;
use super::text::{self, plain};
use crate::error::{Error, Result};
use crate::model::finding::Finding;
use crate::os::files;

/// GitHub drops the whole summary of a step if it is any larger.
const SUMMARY_LIMIT_BYTES: u64 = 1 << 20;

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
    let mut commands = String::new();
    for finding in outcome.findings {
        let place = root.and_then(|root| place(finding, root));
        let place = place.map_or(String::new(), |(file, line)| {
            format!("file={},line={line},", property(&file))
        });
        let title = property(&finding.label());
        let message = format!("{}\n{}", plain(&finding.headline()), text::body(finding));
        commands += &format!("::error {place}title={title}::{}\n", data(&message));
    }
    for (label, message) in text::problems(outcome) {
        let is_harmless = label == text::GAP && !outcome.gaps_fail;
        let level = if is_harmless { "warning" } else { "error" };
        let message = data(&text::plain_lines(&message));
        commands += &format!("::{level} title=driftless {label}::{message}\n");
    }
    commands
}

/// The site if the repository has that file, or else the scenario, from the repository's top.
fn place(finding: &Finding, root: &Path) -> Option<(String, u32)> {
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    let top = top.unwrap_or(root);
    let site = finding.site.iter().map(|site| (&site.file, site.line));
    site.chain([(&finding.scenario, 1)])
        .find_map(|(file, line)| {
            let path = dunce::canonicalize(root.join(file)).ok()?;
            path.starts_with(top)
                .then(|| (files::relative(&path, top), line))
        })
}

fn data(lines: &str) -> String {
    lines.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&plain(text)).replace(':', "%3A").replace(',', "%2C")
}

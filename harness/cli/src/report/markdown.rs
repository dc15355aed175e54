//! The outcome as a summary in GitHub's Markdown.

use driftless_core::model::finding::Finding;
use driftless_core::verdict::results::RulesChange;

use super::escape::{plain, plain_lines};
use super::grid::{self, Cell};
use super::outcome::Outcome;
use super::text;

const CUT_SHORT: &str = "The rest does not fit here; `--html FILE` writes all of it.\n";

/// Ends early, between two blocks, rather than pass `limit_bytes`.
pub(super) fn report(outcome: &Outcome, limit_bytes: usize) -> String {
    let mut blocks = vec![format!("## driftless: {}\n", text::verdict(outcome))];
    if outcome.task.has_summary() {
        blocks.push(list(text::scope(outcome)));
    }
    for (problem, message) in text::problems(outcome) {
        let label = problem.label();
        blocks.push(match message.contains('\n') {
            true => format!("**{label}:**\n\n{}", fenced(&plain_lines(&message))),
            false => format!("**{label}:** {}\n", escaped(&message)),
        });
    }
    blocks.extend(outcome.findings.iter().map(finding));
    blocks.extend(outcome.release_notes.iter().map(release_notes));
    blocks.extend(scenarios(outcome));
    let notes = text::notes(outcome).into_iter();
    blocks.extend(notes.map(|note| format!("**note:** {}\n", escaped(&note))));

    let mut page = String::new();
    for block in blocks {
        if page.len() + block.len() + CUT_SHORT.len() >= limit_bytes {
            return page + CUT_SHORT;
        }
        page += &block;
        page.push('\n');
    }
    page
}

fn finding(finding: &Finding) -> String {
    let title = format!("{}: {}", finding.label(), finding.headline());
    format!(
        "### {}\n\n{}",
        escaped(&title),
        fenced(&text::body(finding))
    )
}

fn release_notes(change: &RulesChange) -> String {
    let lines = list(text::changes(change));
    format!(
        "### Release notes: {}\n\n{lines}",
        escaped(&text::raised(change))
    )
}

fn scenarios(outcome: &Outcome) -> Option<String> {
    let line = |first: &str, cells: Vec<String>| format!("| {first} | {} |\n", cells.join(" | "));
    let cell = |cell: &Cell| match cell {
        Cell::Same => format!("✅ {cell}"),
        Cell::Diverged { .. } => format!("❌ **{cell}**"),
        _ => cell.to_string(),
    };
    let rows: String = (grid::rows(outcome).iter())
        .map(|row| line(&escaped(&row.title), row.cells.iter().map(cell).collect()))
        .collect();
    let names: Vec<_> = (outcome.platforms.iter())
        .map(|entry| escaped(&entry.name))
        .collect();
    let rule = line("---", vec!["---".to_owned(); names.len()]);
    (!rows.is_empty()).then(|| format!("### Scenarios\n\n{}{rule}{rows}", line("scenario", names)))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let line = |item: String| format!("- {}\n", escaped(&item));
    items.into_iter().map(line).collect()
}

/// Text with no markup, emoji code or formula in it.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in plain(text).chars() {
        if "\\`*_[]<>&|~#$:".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    // Most colons end a label, and are easier to read bare.
    escaped.replace("\\: ", ": ")
}

/// A code block whose fence is longer than any in `lines`.
fn fenced(lines: &str) -> String {
    let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{lines}\n{fence}\n")
}

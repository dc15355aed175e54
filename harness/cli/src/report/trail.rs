//! A finding's trail, with its source lines, in the manner of rustc.

use driftless_core::model::finding::{Finding, Role, TrailEntry};

use super::escape::plain;

/// The lines of text. Entries in a row that share a source line share its excerpt.
pub(super) fn lines(finding: &Finding) -> Vec<String> {
    // A finding from an earlier release's bundle has only its line.
    if finding.trail.is_empty() {
        return Vec::from_iter(finding.site.iter().map(|site| format!("at {site}")));
    }
    let numbers = finding
        .trail
        .iter()
        .map(|entry| entry.site.line.to_string().len());
    let width = numbers.max().unwrap_or(0);
    let mut lines = Vec::new();
    for entries in finding.trail.chunk_by(|a, b| a.is_on(&b.site)) {
        let TrailEntry {
            site, source, role, ..
        } = &entries[0];
        let lead = match role {
            Role::Draw => "first draw that differs:",
            _ if lines.is_empty() => "at",
            _ => "and",
        };
        lines.push(format!("{lead} {site}"));
        let labels = Vec::from_iter(entries.iter().map(label)).join("; ");
        match source.as_deref().map(plain) {
            Some(source) => {
                let code = source.split(" //").next().unwrap_or_default();
                let carets = "^".repeat(code.trim_end().chars().count());
                lines.push(format!("  {:>width$} | {source}", site.line));
                lines.push(format!("  {:width$} | {carets} {labels}", ""));
            }
            None if *role == Role::Panic => {}
            None => lines.push(format!("  {:width$} = {labels}", "")),
        }
    }
    lines
}

fn label(entry: &TrailEntry) -> String {
    let what = match entry.role {
        Role::Source => "the difference enters here",
        Role::Draw => "the draws diverge here",
        Role::Change => "this changed",
        Role::Branch => "the runs take different paths here",
        Role::Value => "the first value that differs",
        Role::Read => "this reads a value that already differs",
        Role::Restore => "restoring or rewinding left that value here",
        Role::Present => "`present` left that value here",
        Role::Caller => "called from here",
        Role::Write => "the field's value is written here",
        Role::Stage => "the state first differs after this has run",
        Role::Panic => "it panicked here",
    };
    match &entry.callee {
        Some(callee) => format!("{what}, in `{callee}`"),
        None => what.to_owned(),
    }
}

//! The outcome as one web page, with no script and nothing to fetch.

use driftless_core::model::finding::Finding;
use driftless_core::verdict::results::{ChangedLine, RulesChange};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::escape::{plain, plain_lines};
use super::grid::{self, Cell};
use super::outcome::Outcome;
use super::plot;
use super::text;

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub(super) fn report(outcome: &Outcome) -> String {
    let verdict = text::verdict(outcome);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "driftless: " (verdict) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "driftless: " span class=(verdict) { (verdict) } }
                @if outcome.task.has_summary() {
                    ul.scope { @for line in text::scope(outcome) { li { (plain(&line)) } } }
                }
                @for (problem, message) in text::problems(outcome) {
                    pre.problem { b { (problem.label()) ": " } (plain_lines(&message)) }
                }
                (scenarios(outcome))
                @for (index, each) in outcome.findings.iter().enumerate() { (finding(index, each)) }
                @for change in outcome.release_notes { (rules_change(change)) }
                (changed_lines("unproven changes", outcome.unreached))
                (changed_lines("exercised changes", outcome.exercised))
                (platforms(outcome))
                ul.scope { @for note in text::notes(outcome) { li { (plain(&note)) } } }
            }
        }
    };
    page.into_string()
}

fn scenarios(outcome: &Outcome) -> Markup {
    let rows = grid::rows(outcome);
    html! {
        @if !rows.is_empty() {
            div.wide { table.grid {
                tr {
                    th { "scenario" }
                    @for entry in &outcome.platforms { th { (plain(&entry.name)) } }
                    @for label in &outcome.revisions { th { (plain(label)) } }
                }
                @for row in &rows {
                    tr {
                        th scope="row" { (plain(&row.title)) }
                        @for cell in row.cells.iter().chain(&row.revisions) {
                            @match cell {
                                Cell::Diverged { finding, .. } => td.diverged {
                                    a href={ "#finding-" (finding.unwrap_or(0)) } { (cell) }
                                },
                                Cell::Same => td.same { (cell) },
                                Cell::Baseline | Cell::Recorded => td.played { (cell) },
                                Cell::Accepted | Cell::Undecided | Cell::NotPlayed(_) => td.unknown { (cell) },
                            }
                        }
                    }
                }
            } }
        }
    }
}

fn finding(index: usize, finding: &Finding) -> Markup {
    let (expected, actual) = text::side_names(finding);
    html! {
        section id={ "finding-" (index) } {
            h2 { span.drift { (finding.label()) } " " (plain(&finding.headline())) }
            (timeline(finding))
            @if !finding.fields.is_empty() {
                table.fields {
                    tr {
                        th { "field" }
                        th.expected { (plain(&expected)) }
                        th.actual { (plain(&actual)) }
                    }
                    @for field in &finding.fields {
                        tr {
                            td { (plain(&field.path)) }
                            td { (marked(&field.expected, &field.actual)) }
                            td { (marked(&field.actual, &field.expected)) }
                        }
                    }
                }
            }
            @if let Some(values) = &finding.plot { (plot::figure(values, finding)) }
            pre { @for line in text::details(finding) { (plain(&line)) "\n" } }
        }
    }
}

/// A track for each run, filled for as long as it is known to agree.
fn timeline(finding: &Finding) -> Markup {
    let width = |ticks: u64| {
        let share = ticks as f64 / finding.ticks.max(1) as f64;
        format!("width:{:.2}%", 100.0 * share.min(1.0))
    };
    html! {
        div.timeline {
            @for (run, tick) in grid::divergences(finding) {
                @let earliest = finding.earliest_tick.unwrap_or(tick).min(tick);
                span { (plain(&run.to_string())) }
                div.track {
                    div.before style=(width(earliest)) {}
                    div.divergence style=(width(tick - earliest)) {}
                }
                span {
                    @if earliest < tick { "ticks " (earliest) " to " } @else { "tick " }
                    (tick) " of " (finding.ticks)
                }
            }
        }
    }
}

/// `value`, marked from the first character that `other` does not share.
fn marked(value: &str, other: &str) -> Markup {
    let (value, other) = (plain(value), plain(other));
    let shared = value.chars().zip(other.chars()).take_while(|(a, b)| a == b);
    let (start, rest) = value.split_at(shared.map(|(c, _)| c.len_utf8()).sum());
    html! { (start) mark { (rest) } }
}

fn changed_lines(title: &str, lines: &[ChangedLine]) -> Markup {
    html! {
        @if !lines.is_empty() {
            section {
                h2 { (title) }
                div.wide { table {
                    tr { th { "where" } th { "code" } th { "cases" } th { "lacks" } th { "id" } }
                    @for line in lines {
                        tr {
                            td { (plain(&line.place())) }
                            td { code { (plain(&line.quote())) } }
                            td { (line.cases) }
                            td { (plain(line.lacks.as_deref().unwrap_or_default())) }
                            td { (plain(&line.id)) }
                        }
                    }
                } }
            }
        }
    }
}

fn rules_change(change: &RulesChange) -> Markup {
    html! {
        section {
            h2 { "raised: " (plain(&text::raised(change))) }
            ul { @for line in text::changes(change) { li { (plain(&line)) } } }
        }
    }
}

fn platforms(outcome: &Outcome) -> Markup {
    html! {
        @if !outcome.platforms.is_empty() {
            table {
                tr { th { "platform" } th { "status" } th { "target" } th { "compiler" } }
                @for entry in &outcome.platforms {
                    tr {
                        td { (plain(&entry.name)) }
                        td { (entry.status) }
                        @for fact in [&entry.target, &entry.compiler] {
                            td { (plain(fact.as_deref().unwrap_or_default())) }
                        }
                    }
                }
            }
        }
    }
}

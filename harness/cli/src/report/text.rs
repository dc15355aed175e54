//! Sentences that every report shares.

use driftless_core::model::finding::{Field, Finding};
use driftless_core::model::run::Run;
use driftless_core::model::scenario;
use driftless_core::verdict::Verdict;
use driftless_core::verdict::results::{ChangedScenario, GeneratedCases, RulesChange, Status};
use driftless_core::verdict::scope::Group;
use indicatif::HumanCount;

use super::escape::plain;
use super::outcome::Outcome;
use super::trail;

/// What keeps a command from conforming, apart from a finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Problem {
    Error,
    Refusal,
    Gap,
}

impl Problem {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Refusal => "refused",
            Self::Gap => "gap",
        }
    }
}

/// The word at the top of a page.
pub(super) fn verdict(outcome: &Outcome) -> String {
    match outcome.verdict {
        Verdict::Done => "nothing compared".to_owned(),
        verdict => verdict.to_string(),
    }
}

/// Each error, refusal and gap, with its message.
pub(super) fn problems(outcome: &Outcome) -> impl Iterator<Item = (Problem, String)> {
    let Outcome {
        errors,
        refusals,
        gaps,
        ..
    } = outcome;
    let errors = errors.iter().map(|it| (Problem::Error, it.to_string()));
    let refusals = refusals.iter().map(|it| (Problem::Refusal, it.clone()));
    let gaps = gaps.iter().map(|it| (Problem::Gap, it.message.clone()));
    errors.chain(refusals).chain(gaps)
}

/// As in `1,200 ticks`.
pub(super) fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", HumanCount(number))
}

pub(super) fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// What the expected and the actual values of a finding come from.
pub(super) fn side_names(finding: &Finding) -> (String, String) {
    let name = |run: Option<&Run>| run.map(Run::to_string).unwrap_or_default();
    (name(finding.baseline.as_ref()), name(finding.runs.first()))
}

/// All that follows a finding's headline, as [`plain`] lines.
pub(super) fn body(finding: &Finding) -> String {
    let lines = fields(finding).chain(details(finding));
    Vec::from_iter(lines.map(|line| plain(&line))).join("\n")
}

fn fields(finding: &Finding) -> impl Iterator<Item = String> {
    const MAX_PATH_WIDTH: usize = 32;
    let (expected, actual) = side_names(finding);
    let widths = finding.fields.iter().map(|it| it.path.chars().count());
    let width = widths.max().unwrap_or(0).min(MAX_PATH_WIDTH);
    let field = move |field: &Field| {
        format!(
            "{:width$}   {} on {expected}, {} on {actual}",
            field.path, field.expected, field.actual
        )
    };
    finding.fields.iter().map(field)
}

/// As in `dungeon, from rules 1 in v1.0.0 to 2`.
pub(super) fn raised(change: &RulesChange) -> String {
    let RulesChange { from, to, base, .. } = change;
    format!("{}, from rules {from} in {base} to {to}", change.simulation)
}

/// What a raised rules version does to each scenario.
pub(super) fn changes(change: &RulesChange) -> impl Iterator<Item = String> {
    let changed = change.changed.iter().map(|scenario| {
        let ChangedScenario {
            title,
            tick,
            fields,
        } = scenario;
        let colon = if fields.is_empty() { "" } else { ": " };
        format!("{title} changes from tick {tick}{colon}{}", join(fields))
    });
    let unchanged = (!change.unchanged.is_empty()).then(|| join(&change.unchanged));
    changed.chain(unchanged.map(|titles| format!("unchanged: {titles}")))
}

/// The lines of a finding that follow its fields.
pub(super) fn details(finding: &Finding) -> Vec<String> {
    let mut lines = Vec::new();
    if finding.more_fields > 0 {
        let more = count(finding.more_fields as u64, "more field");
        lines.push(format!("and {more}"));
    }
    if !finding.inputs.is_empty() {
        lines.push(inputs(finding));
    }
    for text in &finding.evidence {
        lines.extend(text.lines().map(str::to_owned));
    }
    if !finding.candidates.is_empty() {
        let causes: Vec<_> = finding.candidates.iter().map(ToString::to_string).collect();
        lines.push(format!("the evidence fits {}", causes.join(" or ")));
    }
    if !finding.also.is_empty() {
        let runs = finding
            .also
            .iter()
            .map(|(run, tick)| format!("{run} at tick {tick}"));
        lines.push(format!("also differs: {}", join(runs)));
    }
    if !finding.also_in.is_empty() {
        const MAX_NAMED: usize = 3;
        let named = finding.also_in.iter().take(MAX_NAMED);
        let named = named.map(|(title, tick)| format!("{title} at tick {tick}"));
        let more = finding.also_in.len().saturating_sub(MAX_NAMED);
        let more = (more > 0).then(|| format!("and {more} more"));
        lines.push(format!("also in: {}", join(named.chain(more))));
    }
    lines.extend(trail::lines(finding));
    lines.extend(finding.help.iter().map(|help| format!("help: {help}")));
    lines.push(format!("rerun: {}", finding.repro));
    if let Some(code) = &finding.share_code
        && !finding.repro.contains(code)
    {
        lines.push(format!("share code: {code}"));
    }
    lines
}

fn inputs(finding: &Finding) -> String {
    const MAX_SHOWN: usize = 200;
    let all = join(&finding.inputs);
    match all.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("inputs: {}...", &all[..end]),
        None => format!("inputs: {all}"),
    }
}

/// A finding that has yet to be diagnosed, as [`plain`] lines.
pub(super) fn early(finding: &Finding) -> Vec<String> {
    let inputs = (!finding.inputs.is_empty()).then(|| inputs(finding));
    let mut lines = vec![format!("found: {}", finding.headline())];
    lines.extend(fields(finding).chain(inputs).map(|it| format!("  {it}")));
    lines.iter().map(|line| plain(line)).collect()
}

/// What was compared: a verdict means no more than this.
pub(super) fn scope(outcome: &Outcome) -> Vec<String> {
    let named = |status| {
        let entries = outcome.platforms.iter().filter(|it| it.status == status);
        join(entries.map(|entry| &entry.name))
    };
    let mut groups = outcome.scope.groups.iter().map(group);
    let mut lines = vec![groups.next().unwrap_or("nothing was compared".to_owned())];
    lines.extend(groups.map(|line| format!("and {line}")));
    let settled = outcome.scenarios.iter().filter_map(|each| {
        let title = scenario::title(&each.simulation, &each.name);
        Some(format!(
            "{title} after tick {} of {}",
            each.settled_at?, each.ticks
        ))
    });
    let scope = &outcome.scope;
    let revisions = scope.revisions.iter().map(|(label, simulations)| {
        match *simulations == scope.simulations {
            true => label.clone(),
            false => format!("{label} (only {})", join(simulations)),
        }
    });
    let witnessed = scope.witnessed.iter();
    let witnessed = witnessed.map(|(who, ticks)| format!("{} of {who}", count(*ticks, "tick")));
    let lists = [
        ("against", join(revisions)),
        ("players:", join(&outcome.scope.players)),
        ("digests compared:", join(witnessed)),
        (
            "self-checks:",
            join(scope.modes.difference(&scope.partial_modes)),
        ),
        (
            "self-checks of only some scenarios:",
            join(&scope.partial_modes),
        ),
        ("cannot vary here:", join(&outcome.unvaried)),
        ("stopped changing:", join(settled)),
        ("failed:", named(Status::Failed)),
        ("not installed:", named(Status::Missing)),
        ("elsewhere:", named(Status::Elsewhere)),
    ];
    let filled = lists.into_iter().filter(|(_, list)| !list.is_empty());
    lines.extend(filled.map(|(label, list)| format!("{label} {list}")));
    for accept in &outcome.accepted {
        lines.push(format!("accepted: {accept} ({})", accept.reason));
    }
    lines.extend(outcome.generated.iter().copied().map(generated));
    lines
}

/// As in `2 scenarios, 90 ticks and 1,000 generated cases on host, dev`.
fn group(group: &Group) -> String {
    let mut parts = Vec::new();
    if group.scenarios > 0 {
        let ticks = count(group.ticks, "tick");
        parts.push(format!("{}, {ticks}", count(group.scenarios, "scenario")));
    }
    if group.generated > 0 || parts.is_empty() {
        parts.push(count(group.generated, "generated case"));
    }
    let cases = parts.join(" and ");
    match group.platforms.is_empty() {
        true => format!("{cases} as the players computed them"),
        false => format!("{cases} on {}", join(&group.platforms)),
    }
}

fn generated(cases: &GeneratedCases) -> String {
    let mut line = format!("{}: {}", cases.simulation, count(cases.cases, "case"));
    if let Some(seed) = &cases.seed {
        let with = if cases.strategies { "with" } else { "without" };
        line += &format!(" from seed {seed} {with} strategies");
    }
    let (ticks, inputs) = (count(cases.ticks, "tick"), count(cases.inputs, "input"));
    line += &format!(
        ", {} rejected; {ticks}, {inputs}",
        HumanCount(cases.rejected)
    );
    if cases.explored > 0 {
        line += &format!("; {} explored", HumanCount(cases.explored));
    }
    line
}

/// The outcome's notes and those of its platforms, each once.
pub(super) fn notes(outcome: &Outcome) -> Vec<String> {
    let mut lines = outcome.notes.clone();
    for note in outcome.platforms.iter().flat_map(|entry| &entry.notes) {
        let sharing = outcome
            .platforms
            .iter()
            .filter(|entry| entry.notes.contains(note));
        let line = format!("{}: {note}", join(sharing.map(|entry| &entry.name)));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

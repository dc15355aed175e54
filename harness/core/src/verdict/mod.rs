//! The verdict and the exit code, as pure functions of the comparisons and the refusals.

pub mod results;
pub mod scope;

use std::collections::HashSet;
use std::hash::Hash;

use serde::Serialize;

use crate::error::Error;
use crate::model::accept::Accept;
use crate::model::display_as_json;
use crate::plan::comparison::{Comparison, Conclusion, Gap, Reason};
use crate::program::PROGRAM;
use crate::verdict::results::{ChangedLine, Results};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Something was compared, nothing diverged, and every required comparison ran.
    Conforms,
    Drift,
    Refused,
    Incomplete,
    /// A command that owes no comparison has done its job.
    Done,
}

display_as_json!(Verdict);

/// How the program exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// A finding or a refusal. It outranks the others.
    Finding = 1,
    /// Bad usage or bad input.
    BadInput = 2,
    /// A build failed, something required is missing, or nothing was compared.
    CouldNotCheck = 3,
    Interrupted = 130,
}

/// What kind of command it was, which decides what it owes and how its report ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Compare,
    /// It compares each platform only with itself. A shard may have nothing to play.
    Record,
    /// It compares, but what the user came for is the state.
    Replay,
    /// It lists platforms.
    List,
    Other,
}

/// Whether gaps fail the command, as they do in `gate` and in CI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gaps {
    Fail,
    AreListed,
}

impl Task {
    /// Whether reports state a verdict, its scope and a grid.
    pub fn has_summary(self) -> bool {
        matches!(self, Self::Compare | Self::Record)
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub fn verdict(results: &Results, task: Task, gaps: Gaps) -> Verdict {
    if has_drift(results) {
        Verdict::Drift
    } else if !results.refusals.is_empty() {
        Verdict::Refused
    } else if !errors(results, task).is_empty()
        || (gaps == Gaps::Fail && !self::gaps(results).is_empty())
    {
        Verdict::Incomplete
    } else if has_compared(results) && !matches!(task, Task::List | Task::Other) {
        Verdict::Conforms
    } else {
        Verdict::Done
    }
}

pub fn exit(verdict: Verdict, errors: &[Error]) -> Exit {
    match verdict {
        Verdict::Conforms | Verdict::Done => Exit::Success,
        Verdict::Drift | Verdict::Refused => Exit::Finding,
        Verdict::Incomplete if errors.contains(&Error::Interrupted) => Exit::Interrupted,
        Verdict::Incomplete if errors.iter().any(|error| matches!(error, Error::Input(_))) => {
            Exit::BadInput
        }
        Verdict::Incomplete => Exit::CouldNotCheck,
    }
}

/// Each error once. A comparison that was left unfinished is one too, unless something else that
/// went wrong accounts for it.
pub fn errors(results: &Results, task: Task) -> Vec<Error> {
    let stopped = reasons(results).filter_map(|reason| match reason {
        Reason::Failed(error) | Reason::Blocked(error) => Some(error),
        _ => None,
    });
    let unreached = unreached(&results.unreached);
    let errors = distinct(results.errors.iter().chain(stopped).chain(&unreached));
    if !errors.is_empty() || !results.findings.is_empty() || !results.refusals.is_empty() {
        return errors;
    }
    let unexplained = results.comparisons.iter().find_map(unexplained);
    let is_owed = matches!(task, Task::Compare | Task::Replay) && !has_compared(results);
    let why = match results.scenarios.is_empty() {
        true => "there is no scenario to play",
        false => "there is no second platform and no golden",
    };
    let nothing = is_owed.then(|| format!("nothing was compared, since {why}"));
    Vec::from_iter(unexplained.or(nothing).map(Error::Unable))
}

/// What to say of a comparison that did not conform, if no finding or error tells why.
fn unexplained(comparison: &Comparison) -> Option<String> {
    let (baseline, other) = (&comparison.baseline, &comparison.other);
    let what = match comparison.conclusion {
        Conclusion::NotRun(Reason::Unfinished) => format!("was not compared with {baseline}"),
        Conclusion::Diverged { tick } => format!("diverged from {baseline} at tick {tick}"),
        _ => return None,
    };
    Some(format!("{}: {other} {what}", comparison.subject.title()))
}

/// The first few, under their functions. The page and JSON have all.
fn unreached(lines: &[ChangedLine]) -> Option<Error> {
    const MAX_FUNCTIONS: usize = 12;
    const MAX_LINES: usize = 4;
    let first = lines.first()?;
    let (mut list, mut shown) = (String::new(), 0);
    let functions = lines.chunk_by(|a, b| (&a.file, &a.function) == (&b.file, &b.function));
    for (at, line) in functions
        .take(MAX_FUNCTIONS)
        .flat_map(|it| it.iter().take(MAX_LINES).enumerate())
    {
        list += &match at {
            0 => format!("unreached: {}: {}\n", line.place(), line.quote()),
            _ => format!("  and line {}: {}\n", line.line, line.quote()),
        };
        list += &format!(
            "    {} [{}]\n",
            line.lacks.as_deref().unwrap_or_default(),
            line.id
        );
        shown += 1;
    }
    if lines.len() > shown {
        list += &format!(
            "and {} more; --html and --format json list all\n",
            lines.len() - shown
        );
    }
    Some(Error::Unable(format!(
        "these changes are unproven, so they may have changed a rule\n{list}\
         add a scenario that plays them, or accept all with `{PROGRAM} gate --accept-unreached`, \
         or one with `--accept-unreached {} --reason TEXT`",
        first.id
    )))
}

pub fn gaps(results: &Results) -> Vec<Gap> {
    distinct(reasons(results).filter_map(|reason| match reason {
        Reason::Gap(gap) => Some(gap),
        _ => None,
    }))
}

/// The command's own notes, and why each excused comparison was not needed.
pub fn notes(results: &Results) -> Vec<String> {
    let excuses = reasons(results).filter_map(|reason| match reason {
        Reason::Excused(note) => Some(note),
        _ => None,
    });
    distinct(results.notes.iter().chain(excuses))
}

pub fn accepted(results: &Results) -> Vec<Accept> {
    let mut all = distinct(results.comparisons.iter().flat_map(Comparison::accepted));
    all.sort_by_key(Accept::to_string);
    all
}

fn reasons(results: &Results) -> impl Iterator<Item = &Reason> {
    results.comparisons.iter().filter_map(Comparison::reason)
}

fn has_drift(results: &Results) -> bool {
    !results.findings.is_empty() || results.comparisons.iter().any(Comparison::has_diverged)
}

/// Another machine's self-checks alone do not count: they were its verdict, not this command's.
fn has_compared(results: &Results) -> bool {
    results
        .comparisons
        .iter()
        .any(|it| it.agreement().is_some() && !it.is_recorded)
}

fn distinct<'a, T: Clone + Eq + Hash + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).cloned().collect()
}

//! A command's results with all that follows from them. As JSON it is the documented format 1.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use driftless_core::error::Error;
use driftless_core::model::accept::Accept;
use driftless_core::model::finding::Finding;
use driftless_core::model::mode::Mode;
use driftless_core::model::signature;
use driftless_core::plan::comparison::{Comparison, Gap, Reason, Subject};
use driftless_core::verdict::results::{
    ChangedLine, FileChange, FileCoverage, GeneratedCases, PlatformEntry, Replay, Results,
    RulesChange, Status,
};
use driftless_core::verdict::scope::Scope;
use driftless_core::verdict::{self, Exit, Gaps, Task, Verdict};
use serde::Serialize;

/// Made in one step by [`Outcome::of`], and never edited.
#[derive(Debug, Serialize)]
pub(super) struct Outcome<'a> {
    pub(super) verdict: Verdict,
    pub(super) platforms: Vec<PlatformEntry>,
    pub(super) scenarios: Vec<ScenarioEntry>,
    pub(super) findings: Vec<Finding>,
    pub(super) refusals: &'a [String],
    pub(super) gaps: Vec<Gap>,
    #[serde(serialize_with = "messages")]
    pub(super) errors: Vec<Error>,
    /// The self-checks that ran.
    pub(super) modes: BTreeSet<Mode>,
    /// The self-checks that this system cannot make.
    pub(super) unvaried: BTreeSet<Mode>,
    pub(super) accepted: Vec<Accept>,
    /// The other revisions that were played.
    pub(super) revisions: Vec<String>,
    pub(super) generated: Vec<&'a GeneratedCases>,
    pub(super) notes: Vec<String>,
    pub(super) changes: &'a [FileChange],
    pub(super) release_notes: &'a [RulesChange],
    pub(super) unreached: &'a [ChangedLine],
    pub(super) exercised: &'a [ChangedLine],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) coverage: &'a [FileCoverage],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) hidden: &'a BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) replay: Option<&'a Replay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) output: Option<&'a str>,
    #[serde(skip)]
    pub(super) comparisons: &'a [Comparison],
    #[serde(skip)]
    pub(super) times: &'a [(String, Duration)],
    #[serde(skip)]
    pub(super) scope: Scope,
    #[serde(skip)]
    pub(super) task: Task,
    #[serde(skip)]
    pub(super) gaps_fail: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct ScenarioEntry {
    pub(super) simulation: String,
    pub(super) name: String,
    pub(super) ticks: u64,
    /// There is none if the baseline did not reach the last tick.
    pub(super) fingerprint: Option<String>,
    pub(super) members: usize,
    /// The last tick at which the state changed, if that was early.
    pub(super) settled_at: Option<u64>,
    /// The platforms on which it was compared.
    pub(super) platforms: Vec<String>,
}

impl<'a> Outcome<'a> {
    pub(super) fn of(results: &'a Results, task: Task, gaps: Gaps) -> Self {
        let scope = Scope::of(results);
        let mut seen = HashSet::new();
        Self {
            verdict: verdict::verdict(results, task, gaps),
            platforms: platforms(results),
            scenarios: scenarios(results, &scope),
            findings: signature::distinct(&results.findings),
            refusals: &results.refusals,
            gaps: verdict::gaps(results),
            errors: verdict::errors(results, task),
            modes: scope.modes.clone(),
            unvaried: scope.unvaried.clone(),
            accepted: verdict::accepted(results),
            revisions: scope.revisions.iter().map(|it| it.0.clone()).collect(),
            generated: results
                .generated
                .iter()
                .filter(|it| seen.insert(it.subject.id()))
                .collect(),
            notes: verdict::notes(results),
            changes: &results.changes,
            release_notes: &results.release_notes,
            unreached: &results.unreached,
            exercised: &results.exercised,
            coverage: &results.coverage,
            hidden: &results.hidden,
            replay: results.replay.as_ref(),
            output: results.output.as_deref(),
            comparisons: &results.comparisons,
            times: &results.times,
            scope,
            task,
            gaps_fail: gaps == Gaps::Fail,
        }
    }

    pub(super) fn exit(&self) -> Exit {
        verdict::exit(self.verdict, &self.errors)
    }
}

/// Each once, with the status that its comparisons give it.
fn platforms(results: &Results) -> Vec<PlatformEntry> {
    let has_failed = |name: &String| {
        let is_own = |it: &&Comparison| it.other.platform == *name && it.other.revision.is_none();
        results
            .comparisons
            .iter()
            .filter(is_own)
            .any(|it| matches!(it.reason(), Some(Reason::Failed(_))))
    };
    let has_run = |name: &String| {
        let mut ran = results.comparisons.iter().filter(|it| it.has_run());
        ran.any(|it| it.baseline.platform == *name || it.other.platform == *name)
    };
    let mut seen = HashSet::new();
    let entries = results
        .platforms
        .iter()
        .filter(|entry| seen.insert(&entry.name));
    let with_status = |entry: &PlatformEntry| {
        let status = match entry.status {
            Status::Ready if has_failed(&entry.name) => Status::Failed,
            Status::Ready if has_run(&entry.name) => Status::Ran,
            status => status,
        };
        PlatformEntry {
            status,
            ..entry.clone()
        }
    };
    entries.map(with_status).collect()
}

/// Each once, as it was first played.
fn scenarios(results: &Results, scope: &Scope) -> Vec<ScenarioEntry> {
    let mut seen = HashSet::new();
    let entries = results.scenarios.iter().filter_map(|played| {
        let (scenario, subject) = (&played.scenario, Subject::Scenario(played.scenario.clone()));
        seen.insert(subject.id()).then(|| ScenarioEntry {
            simulation: scenario.simulation().to_owned(),
            name: scenario.name.clone(),
            ticks: scenario.script.ticks,
            fingerprint: played
                .golden
                .as_ref()
                .map(|golden| golden.summary.fingerprint.clone()),
            members: scenario.sweep.members(),
            settled_at: played.settled_at,
            platforms: scope.platforms_of(&subject).to_vec(),
        })
    });
    entries.collect()
}

fn messages<S: serde::Serializer>(errors: &[Error], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(errors.iter().map(Error::to_string))
}

//! Telling a renamed field of the state from a changed rule.

use std::collections::BTreeSet;
use std::sync::Arc;

use driftless::state::State;
use driftless_core::check::Checker;
use driftless_core::compare;
use driftless_core::error::{Error, Result};
use driftless_core::model::finding::Finding;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;
use driftless_core::model::scenario::Case;
use driftless_core::plan::comparison::{Conclusion, Reason};
use driftless_core::project::selection::Selection;
use driftless_core::run::{Adapter, Event, Side, Stream, Watch};
use driftless_core::verdict::results::Results;

/// The states of so many ticks are read of each scenario, of which there may be so many.
const TICKS: u64 = 256;
const SCENARIOS: usize = 16;

/// Where new names account for all that differs from a release, the setting that declares them takes
/// the place of the findings. The gate still stops, since the rest was not compared.
pub(crate) fn recognise(checker: &Checker<'_>, mut results: Results) -> Result<Results> {
    let is_old = |run: &Run| run.revision.is_some() || run.mode == Mode::Golden;
    let is_with_old = |finding: &Finding| finding.runs.iter().chain(&finding.baseline).any(is_old);
    let simulations = BTreeSet::from_iter(
        results
            .findings
            .iter()
            .filter(|it| is_with_old(it))
            .map(|it| it.simulation.clone()),
    );
    for simulation in simulations {
        let is_its = |finding: &Finding| finding.simulation == simulation && is_with_old(finding);
        let findings = Vec::from_iter(results.findings.iter().filter(|it| is_its(it)));
        let error = match declaration(checker, &simulation, &findings) {
            Ok(Some(error)) | Err(error @ Error::Interrupted) => error,
            _ => continue,
        };
        results.findings.retain(|it| !is_its(it));
        for comparison in &mut results.comparisons {
            if comparison.has_diverged()
                && is_old(&comparison.other)
                && comparison.subject.simulation() == Some(&simulation)
            {
                comparison.conclusion = Conclusion::NotRun(Reason::Blocked(error.clone()));
            }
        }
        results.errors.push(error);
    }
    Ok(results)
}

fn declaration(
    checker: &Checker<'_>,
    simulation: &str,
    findings: &[&Finding],
) -> Result<Option<Error>> {
    let mut runs = findings
        .iter()
        .flat_map(|it| it.runs.iter().chain(&it.baseline));
    let label = runs.find_map(|it| it.revision.as_ref());
    let base = checker
        .bases
        .iter()
        .find(|it| Some(&it.revision.label) == label);
    let Some((label, old)) = label.zip(base.and_then(|it| it.side.as_ref()?.adapter())) else {
        return Ok(None);
    };
    let workspace = &checker.workspace;
    let declared = workspace
        .settings
        .renamed
        .get(simulation)
        .cloned()
        .unwrap_or_default();
    let mut pairs = Vec::new();
    let mut add = |case: &Case, ticks: (u64, u64)| {
        let (before, now) = (
            states(old, case, ticks)?,
            states(&checker.platforms.built[0], case, ticks)?,
        );
        let is_whole = before.len() == now.len() && !now.is_empty();
        pairs.extend(before.into_iter().zip(now));
        Ok::<_, Error>(is_whole)
    };
    for finding in findings
        .iter()
        .filter(|it| it.runs.iter().all(|it| it.mode != Mode::Golden))
    {
        let file = workspace.root.join(&finding.scenario);
        let name = if file.is_file() {
            file.to_string_lossy().into_owned()
        } else {
            finding.scenario.clone()
        };
        let selection = Selection::load(&workspace.root, &[name])?;
        let case = selection
            .only()?
            .cases()
            .find(|it| it.member == finding.member);
        if !case.map_or(Ok(false), |it| {
            add(&it, (finding.tick, finding.tick + TICKS))
        })? {
            return Ok(None);
        }
    }
    let has_rename =
        |pairs: &[(State, State)]| !compare::guess_renames(pairs, &declared).is_empty();
    if !has_rename(&pairs) {
        return Ok(None);
    }
    let scenarios = checker
        .neighbours
        .iter()
        .filter(|it| it.simulation() == simulation && !it.long);
    for case in scenarios.take(SCENARIOS).flat_map(|it| it.cases().take(1)) {
        let [before, now] =
            [old, &checker.platforms.built[0]].map(|it| states(it, &case, (0, TICKS)));
        pairs.extend(before?.into_iter().zip(now?));
    }
    let guessed = compare::guess_renames(&pairs, &declared);
    let all = declared.into_iter().chain(guessed.clone()).collect();
    if guessed.is_empty()
        || pairs
            .iter()
            .any(|(old, new)| !compare::layout_differences(old, new, &all).is_empty())
    {
        return Ok(None);
    }
    let quoted = |text: &String| toml::Value::from(text.as_str());
    let lines = Vec::from_iter(
        guessed
            .iter()
            .map(|(path, name)| format!("{} = {}", quoted(path), quoted(name))),
    );
    Ok(Some(Error::Unable(format!(
        "{simulation}: fields of {label}'s state have the same values under other names; \
         if they were renamed, add this to {} and run `bless`\n\
         [package.metadata.driftless.renamed.{simulation}]\n{}",
        workspace.manifest,
        lines.join("\n")
    ))))
}

/// Those of the first and the last of these ticks, and of all between.
fn states(adapter: &Arc<Adapter>, case: &Case, ticks: (u64, u64)) -> Result<Vec<State>> {
    let watch = Watch {
        states: Some(ticks),
        ..Watch::default()
    };
    let mut all = Vec::new();
    for event in Stream::open(&Side::plain(adapter), &[case], watch)? {
        match event? {
            Event::State(Some(state)) => all.push(state),
            Event::End(_) => break,
            _ => {}
        }
        // A few of a large state are all that fits into memory.
        if all.len() as u64 > TICKS || all.len() == 2 && compare::is_large(&all[0]) {
            break;
        }
    }
    Ok(all)
}

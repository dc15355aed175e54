//! What `bless` may do to the goldens of released rules.

use std::collections::HashSet;

use driftless_core::check::{Base, Checker};
use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::Run;
use driftless_core::plan::comparison::{Comparison, Reason};
use driftless_core::plan::{OldRevision, Planner, SelfChecks};
use driftless_core::project::history::{History, Release};
use driftless_core::project::selection::Selection;
use driftless_core::run::Side;
use driftless_core::verdict::results::{FileChange, Results};

use super::NewGolden;
use super::bases::tag_notes;

/// Compares the scenarios whose goldens would be written with the releases of their rules, and
/// refuses each one that plays differently.
pub(crate) fn protect(checker: &mut Checker<'_>, changed: &[NewGolden]) -> Result<Results> {
    let releases = if changed.is_empty() {
        Vec::new()
    } else {
        checker.history.releases()?
    };
    let alone = checker.platforms.planner(SelfChecks::None).alone();
    let mut plan = Vec::new();
    for each in changed {
        let (subject, new) = (&each.subject, &each.golden);
        let has_rules =
            |release: &&Release| release.blessed_rules(&new.simulation) == Some(new.rules);
        let mut fingerprints = HashSet::new();
        // Releases that pin it alike need comparing only once, and need no build unless it differs.
        let pins = |release: &&Release| {
            let golden = release
                .goldens
                .iter()
                .find(|it| it.rules == new.rules && it.is_comparable(new));
            golden.is_some_and(|golden| fingerprints.insert(golden.summary.fingerprint.clone()))
        };
        let pinning = Vec::from_iter(releases.iter().filter(has_rules).filter(pins));
        for release in &pinning {
            let golden = Run::of_revision(&release.revision.label).in_mode(Mode::Golden);
            add_base(checker, release, None);
            plan.push(Comparison::new(subject, &alone.baseline, golden));
        }
        // The scenario is new or edited, so only a release itself can say how it plays.
        if let (Some(latest), []) = (releases.iter().find(has_rules), &pinning[..]) {
            let revisions = vec![played_by(checker, latest, &new.simulation)?];
            let planner = Planner {
                revisions,
                ..alone.clone()
            };
            plan.extend(planner.plan(std::slice::from_ref(subject)));
        }
    }

    let mut results = checker.carry_out(&plan)?;
    if changed.iter().any(NewGolden::changes_play) {
        results = results.and(tag_notes(checker.history)?);
    }
    for each in changed {
        let (subject, simulation, rules) =
            (&each.subject, &each.golden.simulation, each.golden.rules);
        let mut diverged = results
            .comparisons
            .iter()
            .filter(|it| it.subject.id() == subject.id() && it.has_diverged());
        if let Some(label) = diverged.find_map(|it| it.other.revision.as_ref()) {
            results.refusals.push(format!(
                "{} would change, but rules {rules} of {simulation} were released in {label}; \
                 undo the change, or raise RULES and bless again",
                subject.title()
            ));
        }
    }
    Ok(results)
}

/// A release that cannot be built does not stop a new golden from being written: `gate` says so.
fn played_by(
    checker: &mut Checker<'_>,
    release: &Release,
    simulation: &str,
) -> Result<OldRevision> {
    let label = &release.revision.label;
    let absence = match checker.revisions.adapter(&release.revision) {
        Ok(adapter) => {
            add_base(checker, release, Some(Side::release(adapter)));
            None
        }
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        Err(error) => Some(Reason::Excused(format!(
            "new scenarios are not compared with {label}: {error}"
        ))),
    };
    Ok(OldRevision {
        absence,
        ..OldRevision::new(label, vec![simulation.to_owned()])
    })
}

fn add_base(checker: &mut Checker<'_>, release: &Release, side: Option<Side>) {
    let Release { revision, goldens } = release;
    let mut bases = checker.bases.iter_mut();
    match bases.find(|base| base.revision == *revision) {
        Some(base) => base.side = base.side.take().or(side),
        None => checker.bases.push(Base {
            revision: revision.clone(),
            side,
            goldens: goldens.clone(),
        }),
    }
}

/// Removes goldens whose scenario is gone. One that a release has stays, since `gate` needs it.
pub(crate) fn remove_unused(checker: &Checker<'_>, selection: &Selection) -> Result<Results> {
    let root = &checker.workspace.root;
    let mut results = Results::default();
    for file in selection.unused_goldens(root, checker.offers())? {
        if let Some(label) = released_in(checker.history, &file)? {
            results.notes.push(format!(
                "{file} has no scenario, but was released in {label}; restore the scenario"
            ));
            continue;
        }
        let path = root.join(&file);
        std::fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
        results.changes.push(FileChange {
            file,
            what: "removed, since its scenario is gone".to_owned(),
        });
    }
    Ok(results)
}

fn released_in(history: &History, file: &str) -> Result<Option<String>> {
    for tag in history.release_tags()? {
        if !history.repository()?.list(&tag, file)?.is_empty() {
            return Ok(Some(tag.label));
        }
    }
    Ok(None)
}

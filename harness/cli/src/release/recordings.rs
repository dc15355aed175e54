//! Which revision replays a recording: the one that has the rules that it was recorded on.

use std::sync::Arc;

use driftless_core::check::{Base, Checker};
use driftless_core::error::{Error, Result};
use driftless_core::project::git::Revision;
use driftless_core::project::history::Release;
use driftless_core::run::{Adapter, Side};

/// Builds a revision so that it can be the baseline, with its own goldens.
pub(crate) fn play_on(checker: &mut Checker<'_>, revision: Revision) -> Result<Arc<Adapter>> {
    let adapter = checker.revisions.adapter(&revision)?;
    let Release { revision, goldens } = checker.history.read(revision)?;
    checker.bases.push(Base {
        revision,
        side: Some(Side::plain(&adapter)),
        goldens,
    });
    Ok(adapter)
}

/// The latest release that has these rules of a simulation, if any has.
pub(crate) fn release_with(
    checker: &Checker<'_>,
    simulation: &str,
    rules: u32,
) -> Result<Option<Revision>> {
    let mut releases = checker.history.releases()?;
    // Those whose goldens say so are first. The others may have raised their rules without blessing.
    releases.retain(|release| release.blessed_rules(simulation) <= Some(rules));
    releases.sort_by_key(|release| release.blessed_rules(simulation) != Some(rules));
    for Release { revision, .. } in releases {
        let adapter = checker.revisions.adapter(&revision)?;
        if adapter
            .offer(simulation)
            .is_some_and(|offer| offer.rules == rules)
        {
            return Ok(Some(revision));
        }
    }
    checker.history.require_all_tags()?;
    let repository = checker.history.optional_repository()?;
    if repository.is_some_and(|it| it.is_shallow) {
        return Err(Error::Unable(format!(
            "this shallow clone has no release of rules {rules}; run `git fetch --unshallow --tags`"
        )));
    }
    Ok(None)
}

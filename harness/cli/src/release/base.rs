//! Which release a revision must keep faith with.

use crate::error::{Error, Result};
use crate::project::git::Revision;
use crate::run::revisions::Revisions;

/// The latest earlier release that has the harness.
/// A tagged commit with uncommitted changes has two: it may be the
/// release that is being gated, or the one that the changes follow.
pub fn bases(revisions: &Revisions) -> Result<Vec<Revision>> {
    let repository = revisions.repository()?;
    let Some(head) = repository.find("HEAD")? else {
        return Ok(Vec::new());
    };
    let is_no_base = |release: &Revision| {
        if revisions.has_harness(release)? {
            return repository.follows_head(release);
        }
        match revisions.moved_harness(release)? {
            None => Ok(true),
            Some(folder) => Err(Error::Unable(format!(
                "{0} has the harness in {folder}; make the same move on a branch from {0}, and name that with --base",
                release.label
            ))),
        }
    };
    choose(
        revisions.releases()?,
        &head.commit,
        repository.is_dirty()?,
        is_no_base,
    )
}

/// `releases` has the highest version first.
fn choose(
    releases: Vec<Revision>,
    head: &str,
    is_dirty: bool,
    is_no_base: impl Fn(&Revision) -> Result<bool>,
) -> Result<Vec<Revision>> {
    let own = releases.iter().position(|release| release.commit == head);
    let mut bases = Vec::from_iter(
        own.filter(|_| is_dirty)
            .map(|index| releases[index].clone()),
    );
    for release in &releases[own.unwrap_or(0)..] {
        if release.commit != head && !is_no_base(release)? {
            bases.push(release.clone());
            break;
        }
    }
    Ok(bases)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(head: &str, is_dirty: bool, later: &str) -> Vec<String> {
        let releases = [("v3", "c"), ("v2", "b"), ("v2-rc", "b"), ("v1", "a")];
        let releases = releases.map(|(label, commit)| Revision {
            label: label.into(),
            commit: commit.into(),
        });
        let bases = choose(releases.into(), head, is_dirty, |release| {
            Ok(release.label == later)
        });
        bases.unwrap().into_iter().map(|base| base.label).collect()
    }

    #[test]
    fn the_base_is_the_latest_release_before_this_one() {
        assert_eq!(chosen("new", false, ""), ["v3"]);
        assert_eq!(chosen("new", true, "v3"), ["v2"]);
        assert_eq!(chosen("b", false, ""), ["v1"]);
        assert!(chosen("a", false, "").is_empty());
    }

    #[test]
    fn changes_on_top_of_a_release_are_held_against_it_and_the_one_before() {
        assert_eq!(chosen("b", true, ""), ["v2", "v1"]);
    }
}

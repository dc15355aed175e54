//! Which releases a revision is compared with: the one before it, and every one that has one of
//! its rules versions, whatever branch that is on.

use driftless::protocol::Offer;
use driftless_core::error::{Error, Result};
use driftless_core::plan::comparison::Reason;
use driftless_core::project::git::{Repository, Revision};
use driftless_core::project::history::{History, Release};
use driftless_core::verdict::results::Results;

/// The releases, and where each stands to the working tree.
pub(crate) struct Lineage {
    /// Without the revision under test.
    releases: Vec<Release>,
    previous: Vec<Release>,
    /// The commits of the releases that no other descends from.
    tips: Vec<String>,
    /// The commits of the releases that `--base` descends from.
    replaced: Vec<String>,
    /// Notes and errors about the tags and `--base`.
    pub results: Results,
}

/// A release that the gate builds.
pub(crate) struct Candidate {
    pub release: Release,
    pub role: Role,
    /// Whether `--base` stands in for it, should it not be possible to rebuild.
    pub is_replaced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The one before this, or the one named. Its goldens and recordings must still be there.
    Previous,
    /// Its goldens are of one of today's rules versions.
    SameRules,
    /// The latest on its branch. It may have raised `RULES` to today's without blessing.
    Tip,
}

/// What to do if there is no release to compare with.
#[derive(Clone, Copy)]
pub(crate) enum Unreleased {
    Allow,
    Refuse,
}

impl Lineage {
    /// Reads only git, so that a missing base is reported before anything is built.
    pub(crate) fn find(
        history: &History,
        named: Option<&str>,
        unreleased: Unreleased,
    ) -> Result<Self> {
        let repository = history.repository()?;
        let named = history.resolve(named)?;
        let mut results = tag_notes(history)?;
        let replaced = match &named {
            Some(named) => tagged_commits(repository, "--merged", named)?,
            None => Vec::new(),
        };
        let mut releases = history.releases()?;
        refuse_moved_harness(history, &releases, &replaced)?;

        let mut previous = Vec::new();
        if let Some(head) = repository.find("HEAD")? {
            let is_dirty = repository.is_dirty()?;
            let ordered = nearest_first(repository, &releases, &head)?;
            let later = tagged_commits(repository, "--contains", &head)?;
            let is_later = |it: &Revision| later.contains(&it.commit);
            let chosen = self::previous(&ordered, &head.commit, is_dirty, is_later);
            let is_chosen = |it: &&Release| chosen.contains(&&it.revision);
            previous.extend(releases.iter().filter(is_chosen).cloned());
            releases.retain(|it| is_dirty || it.revision.commit != head.commit);
        }
        match named {
            Some(named) if repository.is_checked_out(&named)? => {
                results.errors.push(Error::Input(format!(
            "--base {} is the revision under test; name an earlier one, or leave --base out",
            named.label
        )));
            }
            Some(named) => previous = vec![history.read(named)?],
            None if releases.is_empty() => {
                let note = without_release(history, unreleased)?;
                results.notes.push(note);
            }
            None => {}
        }
        let tips = repository.tips(&Vec::from_iter(releases.iter().map(|it| &it.revision)))?;
        Ok(Self {
            releases,
            previous,
            tips,
            replaced,
            results,
        })
    }

    /// The releases to build, given today's simulations. The previous one is first.
    pub(crate) fn candidates(&self, offers: &[Offer]) -> Vec<Candidate> {
        let role = |release: &Release| {
            let blessed = || {
                offers
                    .iter()
                    .filter_map(|it| Some((release.blessed_rules(&it.name)?, it.rules)))
            };
            let may_be_unblessed =
                release.goldens.is_empty() || blessed().any(|(then, now)| then < now);
            if blessed().any(|(then, now)| then == now) {
                Some(Role::SameRules)
            } else {
                (may_be_unblessed && self.tips.contains(&release.revision.commit))
                    .then_some(Role::Tip)
            }
        };
        let is_previous = |release: &Release| {
            self.previous
                .iter()
                .any(|it| it.revision.commit == release.revision.commit)
        };
        let others = self.releases.iter().filter(|release| !is_previous(release));
        let others = others.filter_map(|release| Some((release, role(release)?)));
        let all = self
            .previous
            .iter()
            .map(|release| (release, Role::Previous))
            .chain(others);
        let candidate = |(release, role): (&Release, Role)| Candidate {
            release: release.clone(),
            role,
            is_replaced: role != Role::Previous && self.replaced.contains(&release.revision.commit),
        };
        all.map(candidate).collect()
    }
}

impl Candidate {
    /// What it means for the gate that this release cannot be rebuilt.
    pub(crate) fn reason(&self, error: Error) -> Reason {
        let label = &self.release.revision.label;
        let message = error.to_string();
        let summary = message.lines().next().unwrap_or_default();
        match self.role {
            Role::Tip => Reason::Excused(format!(
                "{label} is taken to have the rules of its goldens: {summary}"
            )),
            _ if self.is_replaced => {
                Reason::Excused(format!("--base stands in for {label}: {summary}"))
            }
            Role::Previous | Role::SameRules => Reason::Blocked(error),
        }
    }
}

/// Notes on tags that may be missing, or that were not taken for releases.
pub(super) fn tag_notes(history: &History) -> Result<Results> {
    let notes = [history.require_all_tags()?, history.passed_over()?];
    Ok(notes.into_iter().flatten().map(Results::note).collect())
}

/// The commits of the tags that a filter of `git tag` lets through.
fn tagged_commits(repository: &Repository, filter: &str, of: &Revision) -> Result<Vec<String>> {
    let tags = repository.tags(&[filter, &of.commit])?;
    Ok(tags.into_iter().map(|tag| tag.commit).collect())
}

/// The releases at `head`, then its nearest released ancestors, then the rest.
fn nearest_first(
    repository: &Repository,
    releases: &[Release],
    head: &Revision,
) -> Result<Vec<Revision>> {
    let ancestors = tagged_commits(repository, "--merged", head)?;
    let is_earlier = |it: &&Revision| ancestors.contains(&it.commit) && it.commit != head.commit;
    let mut all: Vec<_> = releases.iter().map(|it| it.revision.clone()).collect();
    let nearest = repository.tips(&Vec::from_iter(all.iter().filter(is_earlier)))?;
    all.sort_by_key(|it| (it.commit != head.commit, !nearest.contains(&it.commit)));
    Ok(all)
}

/// The release before `head`, from a list that has the nearest first. A tagged commit with
/// uncommitted changes has two: it may be the release that is being gated, or the one that the
/// changes follow.
fn previous<'a>(
    releases: &'a [Revision],
    head: &str,
    is_dirty: bool,
    is_later: impl Fn(&Revision) -> bool,
) -> Vec<&'a Revision> {
    let own = releases.iter().position(|release| release.commit == head);
    let earlier = releases[own.unwrap_or(0)..]
        .iter()
        .find(|it| it.commit != head && !is_later(it));
    let own = own.filter(|_| is_dirty).map(|index| &releases[index]);
    own.into_iter().chain(earlier).collect()
}

/// A release with the harness in another folder has rules too. It may be passed over only once a
/// later release, or `--base`, has the harness here.
fn refuse_moved_harness(
    history: &History,
    releases: &[Release],
    replaced: &[String],
) -> Result<()> {
    let (repository, tags) = (history.repository()?, history.release_tags()?);
    let tips = repository.tips(&Vec::from_iter(&tags))?;
    let is_open = |tag: &&Revision| {
        tips.contains(&tag.commit)
            && !replaced.contains(&tag.commit)
            && releases.iter().all(|it| it.revision.commit != tag.commit)
    };
    for tag in tags.iter().filter(is_open) {
        if let Some(folder) = history.moved_harness(tag)? {
            return Err(Error::Unable(format!(
                "{0} has the harness in {folder}; make the same move on a branch from {0}, and name that with --base",
                tag.label
            )));
        }
    }
    Ok(())
}

/// The note for a gate that has no release to compare with, if it may pass without.
fn without_release(history: &History, unreleased: Unreleased) -> Result<String> {
    if let Some(tags) = history.passed_over()?.filter(|_| !history.has_pattern()) {
        return Err(Error::Unable(format!(
            "there is no release to compare with, but {tags}"
        )));
    }
    let why = match history.release_tags()?.first() {
        Some(latest) if !history.has_harness(latest)? => {
            format!(
                "the latest release, {}, is from before the harness was added",
                latest.label
            )
        }
        _ => "there is no earlier release tag, such as v1.0.0".to_owned(),
    };
    let way = "name a base with --base REV, or pass --allow-unreleased and tag this as the first";
    match unreleased {
        Unreleased::Allow => Ok(format!("{why}, so no revision was compared")),
        Unreleased::Refuse => Err(Error::Unable(format!("{why}; {way}"))),
    }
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
        let bases = previous(&releases, head, is_dirty, |release| release.label == later);
        bases.into_iter().map(|base| base.label.clone()).collect()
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

//! The project's past, as far as it can be read from git without building anything.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git::{Repository, Revision};
use super::goldens;
use crate::error::{Error, Result};
use crate::language::Workspace;
use crate::model::golden::Golden;

const MAX_NAMED_TAGS: usize = 5;

/// Git is asked only when something needs it, so a plain `check` works without.
pub struct History {
    root: PathBuf,
    manifest: &'static str,
    /// The setting `release-tags`.
    pattern: Option<String>,
    repository: OnceLock<Result<Option<Repository>>>,
}

/// A revision that has the harness, with its goldens.
#[derive(Clone, Debug)]
pub struct Release {
    pub revision: Revision,
    pub goldens: Vec<Golden>,
}

impl History {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            root: workspace.root.clone(),
            manifest: workspace.manifest,
            pattern: workspace.settings.release_tags.clone(),
            repository: OnceLock::new(),
        }
    }

    /// One that answers every question with this reason, so that no old revision is built.
    pub fn closed(workspace: &Workspace, why: &str) -> Self {
        Self {
            repository: Err(Error::Unable(why.to_owned())).into(),
            ..Self::new(workspace)
        }
    }

    pub fn optional_repository(&self) -> Result<Option<&Repository>> {
        let found = self
            .repository
            .get_or_init(|| Repository::around(&self.root));
        found.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    pub fn repository(&self) -> Result<&Repository> {
        let none = || {
            Error::Unable("other revisions need a git repository, and git finds none here".into())
        };
        self.optional_repository()?.ok_or_else(none)
    }

    pub fn resolve(&self, name: Option<&str>) -> Result<Option<Revision>> {
        name.map(|name| self.repository()?.resolve(name))
            .transpose()
    }

    /// Every release tag, with or without the harness. The highest version is first.
    pub fn release_tags(&self) -> Result<Vec<Revision>> {
        let repository = self.optional_repository()?;
        repository.map_or(Ok(Vec::new()), |it| it.releases(self.pattern.as_deref()))
    }

    /// The releases that have the harness, each commit once. The highest version is first.
    pub fn releases(&self) -> Result<Vec<Release>> {
        let mut releases: Vec<Release> = Vec::new();
        for tag in self.release_tags()? {
            if releases.iter().all(|it| it.revision.commit != tag.commit)
                && self.has_harness(&tag)?
            {
                releases.push(self.read(tag)?);
            }
        }
        Ok(releases)
    }

    pub fn read(&self, revision: Revision) -> Result<Release> {
        let files = self.repository()?.read_all(&revision, goldens::FOLDER)?;
        let snapshots = files
            .iter()
            .filter(|(file, _)| goldens::name_and_rules(file).is_some());
        let goldens = snapshots
            .filter_map(|(_, text)| Golden::parse(text).ok())
            .collect();
        Ok(Release { revision, goldens })
    }

    /// A sentence on the tags that have the harness and are not taken for releases, if there are
    /// any.
    pub fn passed_over(&self) -> Result<Option<String>> {
        let Some(repository) = self.optional_repository()? else {
            return Ok(None);
        };
        let releases = self.release_tags()?;
        let mut names = Vec::new();
        for tag in repository.tags(&[])? {
            if names.len() < MAX_NAMED_TAGS
                && releases.iter().all(|it| it.commit != tag.commit)
                && self.has_harness(&tag)?
            {
                names.push(tag.label);
            }
        }
        Ok((!names.is_empty()).then(|| {
            format!(
                "tags such as {} are not taken for releases; \
                 `release-tags` in {} says which are",
                names.join(", "),
                self.manifest
            )
        }))
    }

    /// Whether the user has said which tags are releases.
    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// Fails if there are releases that this clone lacks. Returns a note if the remote cannot be
    /// asked.
    pub fn require_all_tags(&self) -> Result<Option<String>> {
        let Some(repository) = self.optional_repository()? else {
            return Ok(None);
        };
        let fetch = if repository.is_shallow {
            "git fetch --unshallow --tags"
        } else {
            "git fetch --tags"
        };
        let unable = |cause: &str| Err(Error::Unable(format!("{cause}; run `{fetch}`")));
        let (here, remote) = (self.release_tags()?, repository.remote()?);
        let mut may_lack_tags = repository.is_shallow;
        if let Some(remote) = &remote {
            if let Some(there) = repository.remote_releases(remote, self.pattern.as_deref())? {
                let is_missing = |name: &&String| here.iter().all(|tag| tag.label != **name);
                return match there.iter().find(is_missing) {
                    Some(name) => unable(&format!("this clone lacks the release {name}")),
                    None => Ok(None),
                };
            }
            may_lack_tags |= repository.skips_tags(remote)?;
        }
        if here.is_empty() && may_lack_tags {
            return unable("this clone was made without its tags");
        }
        let known = "so only the releases that this clone has are known";
        Ok(remote.map(|remote| format!("{remote} cannot be reached, {known}")))
    }

    pub fn has_harness(&self, revision: &Revision) -> Result<bool> {
        Ok(!self.repository()?.list(revision, self.manifest)?.is_empty())
    }

    /// The folder of a harness that a revision has and the working tree has not, as after a move.
    pub fn moved_harness(&self, revision: &Revision) -> Result<Option<String>> {
        let repository = self.repository()?;
        let is_gone = |file: &String| {
            Path::new(file).ends_with(self.manifest) && !repository.top().join(file).exists()
        };
        let gone = repository.list_all(revision)?.into_iter().find(is_gone);
        Ok(gone.map(|file| file.trim_end_matches(|it| it != '/').to_owned()))
    }

    /// The revisions that may have produced a golden: HEAD, its last writer, the latest release.
    pub fn writers(&self, golden: &str) -> Result<Vec<Revision>> {
        let Some(repository) = self.optional_repository()? else {
            return Ok(Vec::new());
        };
        let Some(head) = repository.find("HEAD")? else {
            return Ok(Vec::new());
        };
        // With nothing uncommitted, HEAD is the very tree that differs.
        let mut seen = Vec::from_iter((!repository.is_dirty()?).then(|| head.commit.clone()));
        let all = [
            Some(head),
            repository.last_writer(golden)?,
            self.release_tags()?.into_iter().next(),
        ];
        let mut writers = Vec::new();
        for revision in all.into_iter().flatten() {
            if !seen.contains(&revision.commit) && self.has_harness(&revision)? {
                seen.push(revision.commit.clone());
                writers.push(revision);
            }
        }
        Ok(writers)
    }

    pub fn why_no_writer(&self) -> &'static str {
        match self.optional_repository() {
            Ok(Some(repository)) if repository.is_shallow => {
                "this clone is shallow; run `git fetch --unshallow --tags`"
            }
            Ok(Some(_)) => "no earlier commit wrote it, as after a squash",
            _ => "this is no git repository",
        }
    }
}

impl Release {
    /// The highest rules version of a simulation that it has a golden of. Its real `RULES` can be
    /// higher, if it was tagged without blessing; only a build tells.
    pub fn blessed_rules(&self, simulation: &str) -> Option<u32> {
        let own = self
            .goldens
            .iter()
            .filter(|golden| golden.simulation == simulation);
        own.map(|golden| golden.rules).max()
    }
}

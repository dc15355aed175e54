//! Git revisions as sides of the comparison.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::build::BuildKind;
use crate::build::checkout::Checkout;
use crate::build::recipe::{self, Availability};
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::platform::Platform;
use crate::plan::Lab;
use crate::project::git::{Repository, Revision};
use crate::project::goldens;
use crate::project::workspace::Workspace;
use crate::run::Adapter;

const MANIFEST: &str = "golden/Cargo.toml";

/// The checkout is kept from eviction for as long as the adapter may run.
type Built = (Arc<Adapter>, Checkout);

/// Finds and builds revisions when they are first needed, and keeps them for one command.
pub struct Revisions {
    workspace: Arc<Workspace>,
    repository: OnceCell<Result<Option<Repository>>>,
    built: RefCell<HashMap<String, Result<Built>>>,
}

impl Revisions {
    pub fn new(workspace: &Arc<Workspace>) -> Self {
        Self {
            workspace: Arc::clone(workspace),
            repository: OnceCell::new(),
            built: RefCell::default(),
        }
    }

    pub fn optional_repository(&self) -> Result<Option<&Repository>> {
        let found = self
            .repository
            .get_or_init(|| Repository::around(&self.workspace.root));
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

    /// The highest version first.
    pub fn releases(&self) -> Result<Vec<Revision>> {
        let pattern = self.workspace.settings.release_tags.as_deref();
        self.optional_repository()?
            .map_or(Ok(Vec::new()), |repository| repository.releases(pattern))
    }

    pub fn has_harness(&self, revision: &Revision) -> Result<bool> {
        Ok(!self.repository()?.list(revision, MANIFEST)?.is_empty())
    }

    /// The folder of a harness that a revision has and the working tree has not, as after a move.
    pub fn moved_harness(&self, revision: &Revision) -> Result<Option<String>> {
        let repository = self.repository()?;
        let is_gone = |file: &String| {
            Path::new(file).ends_with(MANIFEST) && !repository.top().join(file).exists()
        };
        let gone = repository.list_all(revision)?.into_iter().find(is_gone);
        Ok(gone.map(|file| file.trim_end_matches("Cargo.toml").to_owned()))
    }

    /// The revisions that may have produced a golden: HEAD, its last writer, the latest release.
    pub fn witnesses(&self, golden: &str) -> Result<Vec<Revision>> {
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
            self.releases()?.into_iter().next(),
        ];
        let mut witnesses = Vec::new();
        for revision in all.into_iter().flatten() {
            if !seen.contains(&revision.commit) && self.has_harness(&revision)? {
                seen.push(revision.commit.clone());
                witnesses.push(revision);
            }
        }
        Ok(witnesses)
    }

    pub fn why_no_witness(&self) -> &'static str {
        match self.optional_repository() {
            Ok(Some(Repository {
                is_shallow: true, ..
            })) => "this clone is shallow; run `git fetch --unshallow --tags`",
            Ok(Some(_)) => "no earlier commit wrote it, as after a squash",
            _ => "this is no git repository",
        }
    }

    /// The latest release whose goldens show these rules of a simulation.
    pub fn release_with(&self, simulation: &str, rules: u32) -> Result<Option<Revision>> {
        for release in self.releases()? {
            if self.blessed_rules(&release, simulation)? == Some(rules) {
                return Ok(Some(release));
            }
        }
        Ok(None)
    }

    /// The releases that may have these rules, judged without a build: the one whose goldens say
    /// so, and then those that may have raised their rules without blessing.
    pub fn releases_likely_with(&self, simulation: &str, rules: u32) -> Result<Vec<Revision>> {
        let (mut likely, mut possible) = (Vec::new(), Vec::new());
        for release in self.releases()? {
            match self.blessed_rules(&release, simulation)? {
                Some(latest) if latest == rules => likely.push(release),
                Some(latest) if latest > rules => {}
                _ if self.has_harness(&release)? => possible.push(release),
                _ => {}
            }
        }
        Ok([likely, possible].concat())
    }

    /// The highest rules version of a simulation that a revision has a golden of.
    fn blessed_rules(&self, revision: &Revision, simulation: &str) -> Result<Option<u32>> {
        let files = self.repository()?.list(revision, goldens::FOLDER)?;
        let mut files: Vec<_> = files
            .iter()
            .filter_map(|file| Some((goldens::name_and_rules(file)?.1, file)))
            .collect();
        files.sort();
        for (rules, file) in files.into_iter().rev() {
            if self
                .golden(revision, file)?
                .is_some_and(|golden| golden.simulation == simulation)
            {
                return Ok(Some(rules));
            }
        }
        Ok(None)
    }

    pub fn golden(&self, revision: &Revision, file: &str) -> Result<Option<Golden>> {
        Ok(self
            .repository()?
            .show(revision, file)?
            .and_then(|text| Golden::parse(&text).ok()))
    }

    /// The revision's own `host`, built from its own checkout.
    pub fn adapter(&self, revision: &Revision, lab: &Lab<'_>) -> Result<Arc<Adapter>> {
        let mut built = self.built.borrow_mut();
        let entry = built
            .entry(revision.commit.clone())
            .or_insert_with(|| self.build(revision, lab));
        entry
            .as_ref()
            .map(|(adapter, _)| Arc::clone(adapter))
            .map_err(Clone::clone)
    }

    fn build(&self, revision: &Revision, lab: &Lab<'_>) -> Result<Built> {
        let label = &revision.label;
        if !self.has_harness(revision)? {
            return Err(Error::Unable(format!(
                "{label} has no golden/ here, as before the harness was added; commit it on a branch from {label}, and name that"
            )));
        }
        let checkout = Checkout::new(self.repository()?, revision)?;
        let build = || {
            let workspace = Arc::new(Workspace::checkout(
                &checkout.workspace_root,
                checkout.target_dir.clone(),
            )?);
            let host = Platform::load_all(&workspace.root)?.remove(0);
            let recipe = match recipe::availability(&workspace, &[host])?.remove(0) {
                Availability::Ready(recipe) => recipe,
                Availability::Missing(what) => {
                    let root = workspace.root.display();
                    let way = format!("run `cargo driftless platforms install host` in {root}");
                    return Err(Error::Unable(format!("it lacks {what}; {way}")));
                }
                Availability::Elsewhere => {
                    return Err(Error::Unable("its host is another system".into()));
                }
            };
            Adapter::build(
                &workspace,
                &[recipe],
                (BuildKind::Plain, Some(label)),
                &lab.limits,
                lab.progress,
            )
            .remove(0)
        };
        match build() {
            Ok(adapter) => Ok((adapter, checkout)),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(error) => Err(Error::Unable(format!("cannot build {label}: {error}"))),
        }
    }
}

//! Old revisions, built when they are first needed and kept for one command.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Adapter, Limits};
use crate::error::{Error, Result};
use crate::language::BuildKind;
use crate::language::Workspace;
use crate::model::run::HOST;
use crate::progress::Progress;
use crate::project::checkout::{self, Checkout};
use crate::project::git::Revision;
use crate::project::history::History;

/// The checkout is kept from eviction for as long as the adapter may run.
type Built = (Arc<Adapter>, Checkout);

pub struct Revisions<'a> {
    workspace: Arc<Workspace>,
    history: &'a History,
    limits: Arc<Limits>,
    progress: &'a dyn Progress,
    /// By label.
    built: Mutex<HashMap<String, Result<Built>>>,
}

impl<'a> Revisions<'a> {
    pub fn new(
        workspace: &Arc<Workspace>,
        history: &'a History,
        limits: Arc<Limits>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            workspace: Arc::clone(workspace),
            history,
            limits,
            progress,
            built: Mutex::default(),
        }
    }

    /// The revision's own `host`, built from its own checkout.
    pub fn adapter(&self, revision: &Revision) -> Result<Arc<Adapter>> {
        let mut built = self.built.lock().expect("building does not panic");
        let entry = built
            .entry(revision.label.clone())
            .or_insert_with(|| self.build(revision));
        entry
            .as_ref()
            .map(|(adapter, _)| Arc::clone(adapter))
            .map_err(Clone::clone)
    }

    fn build(&self, revision: &Revision) -> Result<Built> {
        let label = &revision.label;
        if !self.history.has_harness(revision)? {
            return Err(Error::Unable(format!(
                "{label} has no golden/ here, as before the harness was added; \
                 commit it on a branch from {label}, and name that"
            )));
        }
        let checkout = Checkout::new(self.history.repository()?, revision)?;
        match self.build_host(&checkout, label) {
            Ok(adapter) => Ok((adapter, checkout)),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(error) => Err(Error::Unable(format!("cannot build {label}: {error}"))),
        }
    }

    fn build_host(&self, checkout: &Checkout, label: &str) -> Result<Arc<Adapter>> {
        let (root, target_dir) = (&checkout.workspace_root, checkout.target_dir.clone());
        let workspace = Arc::new(self.workspace.language.revision(root, target_dir)?);
        let (limits, progress) = (&self.limits, self.progress);
        Adapter::build_one(
            &workspace,
            HOST,
            BuildKind::Plain,
            Some(label),
            limits,
            progress,
        )
    }
}

/// Old checkouts are evicted only at the end, so that a command that needs many of them finds them
/// all again the next time.
impl Drop for Revisions<'_> {
    fn drop(&mut self) {
        let has_built = self.built.get_mut().is_ok_and(|built| !built.is_empty());
        if has_built && let Ok(repository) = self.history.repository() {
            checkout::tidy(repository).ok();
        }
    }
}

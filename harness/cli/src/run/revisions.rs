//! Old revisions, built when they are first needed and kept for one command.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Adapter, Limits};
use crate::build::BuildKind;
use crate::build::checkout::{self, Checkout};
use crate::build::recipe::{self, Availability};
use crate::error::{Error, Result};
use crate::model::platform::Platform;
use crate::os::progress::Progress;
use crate::project::git::Revision;
use crate::project::history::History;
use crate::project::workspace::Workspace;

/// The checkout is kept from eviction for as long as the adapter may run.
type Built = (Arc<Adapter>, Checkout);

pub(crate) struct Revisions<'a> {
    history: &'a History,
    limits: Limits,
    progress: &'a dyn Progress,
    /// By label.
    built: Mutex<HashMap<String, Result<Built>>>,
}

impl<'a> Revisions<'a> {
    pub(crate) fn new(history: &'a History, limits: Limits, progress: &'a dyn Progress) -> Self {
        Self {
            history,
            limits,
            progress,
            built: Mutex::default(),
        }
    }

    /// The revision's own `host`, built from its own checkout.
    pub(crate) fn adapter(&self, revision: &Revision) -> Result<Arc<Adapter>> {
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
        let workspace = Arc::new(Workspace::checkout(
            &checkout.workspace_root,
            checkout.target_dir.clone(),
        )?);
        let host = Platform::load_all(&workspace.root)?.remove(0);
        let recipe = match recipe::availability(&workspace, &[host])?.remove(0) {
            Availability::Ready(recipe) => recipe,
            Availability::Missing(what) => {
                let root = workspace.root.display();
                return Err(Error::Unable(format!(
                    "it lacks {what}; run `cargo driftless platforms install --releases`, \
                     or `platforms install host` in {root}"
                )));
            }
            Availability::Elsewhere => {
                return Err(Error::Unable("its host is another system".into()));
            }
        };
        Adapter::build(
            &workspace,
            &[recipe],
            BuildKind::Plain,
            Some(label),
            &self.limits,
            self.progress,
            None,
        )
        .remove(0)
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

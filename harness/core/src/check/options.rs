//! How the command line asks to play, and on which platforms.

use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::language::Workspace;
use crate::model::mode::Mode;
use crate::model::run::HOST;
use crate::plan::SelfChecks;
use crate::run::Limits;

/// What the command line says about how to play.
#[derive(Clone, Debug)]
pub struct Options {
    /// Empty for all.
    pub platforms: Vec<String>,
    /// Empty for all.
    pub modes: Vec<Mode>,
    pub timeout: Duration,
    pub memory_mib: u64,
    pub diagnoses: bool,
}

impl Options {
    pub fn limits(&self, workspace: &Workspace) -> Result<Arc<Limits>> {
        let scratch = workspace.target_dir.join("driftless");
        std::fs::create_dir_all(&scratch).map_err(|error| Error::io("create", &scratch, error))?;
        Ok(Arc::new(Limits {
            timeout: self.timeout,
            memory_mib: self.memory_mib,
            scratch,
            diagnoses: self.diagnoses,
            accepted: workspace.settings.accept.clone().into(),
        }))
    }

    /// The platforms that were named, or else all.
    pub fn named(&self, workspace: &Workspace) -> Result<Vec<String>> {
        named(workspace.language.platforms()?, &self.platforms)
    }

    /// As [`Self::named`], with `host` first whether it was named or not.
    pub fn with_host(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let host = (!self.platforms.is_empty()).then(|| HOST.to_owned());
        let names = [&self.platforms, host.as_slice()].concat();
        named(workspace.language.platforms()?, &names)
    }

    pub fn self_checks(&self) -> SelfChecks {
        match self.modes.is_empty() {
            true => SelfChecks::All,
            false => SelfChecks::Only(self.modes.clone()),
        }
    }
}

/// The platforms with these names, or all if there are no names.
pub fn named(mut all: Vec<String>, wanted: &[String]) -> Result<Vec<String>> {
    if let Some(name) = wanted.iter().find(|name| !all.contains(name)) {
        return Err(Error::Input(format!(
            "there is no platforms/{name}.toml; there are {}",
            all.join(", ")
        )));
    }
    all.retain(|name| wanted.is_empty() || wanted.contains(name));
    Ok(all)
}

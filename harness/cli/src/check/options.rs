//! How the command line asks to play, and on which platforms.

use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::platform::{HOST, Platform};
use crate::plan::SelfChecks;
use crate::project::workspace::Workspace;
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
    pub fn limits(&self, workspace: &Workspace) -> Result<Limits> {
        let scratch = workspace.target_dir.join("driftless");
        std::fs::create_dir_all(&scratch).map_err(|error| Error::io("create", &scratch, error))?;
        Ok(Limits {
            timeout: self.timeout,
            memory_mib: self.memory_mib,
            scratch,
            diagnoses: self.diagnoses,
            accepted: workspace.settings.accept.clone().into(),
            has_written: Arc::default(),
        })
    }

    /// The platforms that were named, or else all.
    pub fn named(&self, workspace: &Workspace) -> Result<Vec<Platform>> {
        named(&Platform::load_all(&workspace.root)?, &self.platforms)
    }

    /// As [`Self::named`], with `host` first whether it was named or not.
    pub fn with_host(&self, workspace: &Workspace) -> Result<Vec<Platform>> {
        let host = (!self.platforms.is_empty()).then(|| HOST.to_owned());
        let names = [&self.platforms, host.as_slice()].concat();
        named(&Platform::load_all(&workspace.root)?, &names)
    }

    pub fn self_checks(&self) -> SelfChecks {
        match self.modes.is_empty() {
            true => SelfChecks::All,
            false => SelfChecks::Only(self.modes.clone()),
        }
    }
}

/// The platforms with these names, or all if there are no names.
pub(crate) fn named(all: &[Platform], wanted: &[String]) -> Result<Vec<Platform>> {
    let names: Vec<_> = all.iter().map(|platform| platform.name.as_str()).collect();
    if let Some(name) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(Error::Input(format!(
            "there is no platforms/{name}.toml; there are {names}"
        )));
    }
    let is_wanted = |platform: &&Platform| wanted.is_empty() || wanted.contains(&platform.name);
    Ok(all.iter().filter(is_wanted).cloned().collect())
}

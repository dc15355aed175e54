//! Which language a project is in, and what only setting it up needs of that language.

use std::any::Any;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::{NoEngine, Say, Settings, Workspace};
use driftless_core::os::files;
use driftless_core::program::PROGRAM;

use crate::cargo::CargoWorkspace;
use crate::javascript::{self, JsWorkspace};
use crate::platform::Platform;

/// Finds and installs what a language's platforms need.
pub trait Toolchains {
    /// The name and the file of each platform that comes with driftless.
    fn known(&self) -> &'static [(&'static str, &'static str)];

    /// Answers in the order of `platforms`, and builds nothing.
    fn availability(&self, platforms: &[Platform]) -> Result<Vec<Result<Ready, NoEngine>>>;

    fn install(&self, platforms: &[Platform], say: Say<'_>) -> Result<()>;
}

/// What a platform would be built with.
pub struct Ready {
    pub target: String,
    pub compiler: String,
}

/// The project around `here`. The nearest `golden/` decides its language.
pub fn find(here: &Path) -> Result<Workspace> {
    let is_cargos = |folder: &Path| folder.join("golden/Cargo.toml").is_file();
    let has_harness = |it: &&Path| is_cargos(it) || javascript::entry_in(it).is_some();
    match (here.ancestors().find(has_harness), npm_package(here)?) {
        (Some(root), _) if !is_cargos(root) => JsWorkspace::load(root).map(Workspace::from),
        (None, Some(root)) => Err(Error::Input(format!(
            "{} has no golden/main.ts; add one with `{PROGRAM} init`",
            root.display()
        ))),
        _ => CargoWorkspace::find(here).map(Workspace::from),
    }
}

/// The nearest package around `here`, if it is npm's and not Cargo's.
pub fn npm_package(here: &Path) -> Result<Option<PathBuf>> {
    let here = dunce::canonicalize(here).map_err(|error| files::bad_input(here, error))?;
    let has = |folder: &Path, name| folder.join(name).is_file();
    let nearest = (here.ancestors()).find(|it| has(it, "Cargo.toml") || has(it, "package.json"));
    Ok(nearest
        .filter(|it| !has(it, "Cargo.toml"))
        .map(Path::to_owned))
}

pub fn toolchains(workspace: &Workspace) -> Result<&dyn Toolchains> {
    let language: &dyn Any = &*workspace.language;
    match language.downcast_ref::<JsWorkspace>() {
        Some(project) => Ok(project),
        None => Ok(CargoWorkspace::of(workspace)?),
    }
}

/// Those of a project outside Cargo.
pub(crate) fn settings(root: &Path) -> Result<Settings> {
    const SETTINGS: &str = "golden/driftless.toml";
    let path = root.join(SETTINGS);
    if path.symlink_metadata().is_err() {
        return Ok(Settings::default());
    }
    let text = files::read_text(&path, 1 << 20)?;
    toml::from_str(&text).map_err(|error| crate::platform::bad_toml(SETTINGS, &text, &error))
}

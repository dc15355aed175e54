//! Which language a project is in, and what only setting it up needs of that language.

use std::any::Any;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::{NoEngine, Say, Settings, Workspace};
use driftless_core::os::files;
use driftless_core::program::PROGRAM;
use driftless_core::run::Adapter;

use crate::cargo::CargoWorkspace;
use crate::cargo::coverage::source::Source;
use crate::cmake::{self, CmakeWorkspace};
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
    let harness = |root: &Path| {
        let has = |file| root.join(file).is_file();
        match () {
            () if has("golden/Cargo.toml") => Some(Kind::Cargo),
            () if has(cmake::MANIFEST) => Some(Kind::Cmake(root.to_owned())),
            () => javascript::entry_in(root).map(|_| Kind::Npm(root.to_owned())),
        }
    };
    let lacks = |root: PathBuf, file| {
        let root = root.display();
        Err(Error::Input(format!(
            "{root} has no {file}; add one with `{PROGRAM} init`"
        )))
    };
    match (here.ancestors().find_map(harness), kind_around(here)?) {
        (Some(Kind::Npm(root)), _) => JsWorkspace::load(&root).map(Workspace::from),
        (Some(Kind::Cmake(root)), _) => CmakeWorkspace::load(&root).map(Workspace::from),
        (None, Kind::Npm(root)) => lacks(root, "golden/main.ts"),
        (None, Kind::Cmake(root)) => lacks(root, cmake::MANIFEST),
        _ => CargoWorkspace::find(here).map(Workspace::from),
    }
}

/// What builds a project, and its root unless cargo knows that.
pub enum Kind {
    Cargo,
    Npm(PathBuf),
    Cmake(PathBuf),
}

/// By the nearest manifest around `here`.
pub fn kind_around(here: &Path) -> Result<Kind> {
    let here = dunce::canonicalize(here).map_err(|error| files::bad_input(here, error))?;
    let has = |folder: &Path, name| folder.join(name).is_file();
    let kind = |folder: &Path| {
        // Each folder of a CMake project may have one.
        let top = folder
            .ancestors()
            .take_while(|it| has(it, "CMakeLists.txt"))
            .last();
        match top {
            _ if has(folder, "Cargo.toml") => Some(Kind::Cargo),
            Some(top) => Some(Kind::Cmake(top.to_owned())),
            None => has(folder, "package.json").then(|| Kind::Npm(folder.to_owned())),
        }
    };
    Ok(here.ancestors().find_map(kind).unwrap_or(Kind::Cargo))
}

pub fn toolchains(workspace: &Workspace) -> Result<&dyn Toolchains> {
    let language: &dyn Any = &*workspace.language;
    match (
        language.downcast_ref::<JsWorkspace>(),
        language.downcast_ref::<CmakeWorkspace>(),
    ) {
        (Some(project), _) => Ok(project),
        (_, Some(project)) => Ok(project),
        _ => Ok(CargoWorkspace::of(workspace)?),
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

/// The functions and definitions that an adapter was compiled from.
pub fn source(adapter: &Adapter) -> Result<Source> {
    match CmakeWorkspace::of(&adapter.workspace) {
        Ok(project) => project.source(&adapter.engine),
        Err(_) => Source::of(adapter),
    }
}

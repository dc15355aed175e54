//! What `init` needs to know of a workspace that has no harness yet.

use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, Package};
use driftless_core::error::{Error, Result};
use driftless_core::os::files;
use driftless_core::project::git::Repository;
use semver::Version;

use super::guess::{Members, is_library, use_of};
use crate::cargo::bevy;
use crate::cargo::toolchain::{self, Toolchain};
use crate::cargo::workspace::{self, canonical};

pub struct Project {
    pub(super) root: PathBuf,
    /// The top of the repository, or else `root`.
    pub top: PathBuf,
    /// A name for the golden package that no member has.
    pub(super) golden: String,
    pub(super) simulation: String,
    /// A workspace of binaries has none.
    pub(super) engine: Option<Engine>,
    pub(super) ships: Option<String>,
    /// What was guessed of those two, and why.
    pub(super) guesses: Vec<String>,
    pub(super) framework: Framework,
    /// Those of the game that can change play.
    pub(super) bevy_features: Vec<&'static str>,
    /// The highest that a member declares.
    pub(super) rust_version: Option<Version>,
}

/// What the game is built on, which decides its adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framework {
    None,
    Bevy,
    BevyGgrs,
    /// A version that `driftless-bevy` is not made for.
    OtherBevy,
}

/// A crate that `driftless-bevy` is built on.
pub(super) struct BevyCrate {
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    /// What it needs in a browser.
    pub(super) web_feature: &'static str,
}

pub(super) const BEVY: BevyCrate = BevyCrate {
    name: "bevy",
    version: "0.19",
    web_feature: "web",
};
pub(super) const BEVY_GGRS: BevyCrate = BevyCrate {
    name: "bevy_ggrs",
    version: "0.22",
    web_feature: "wasm-bindgen",
};

impl Framework {
    /// Those that its adapter depends on.
    pub(super) fn crates(self) -> &'static [BevyCrate] {
        match self {
            Self::None | Self::OtherBevy => &[],
            Self::Bevy => &[BEVY],
            Self::BevyGgrs => &[BEVY, BEVY_GGRS],
        }
    }

    fn of(packages: &[&Package]) -> Self {
        let fits = |BevyCrate { name, version, .. }| {
            let mut all = packages.iter().flat_map(|it| &it.dependencies);
            let found = all.find(|it| it.kind == DependencyKind::Normal && it.name == name)?;
            let asked = found.req.comparators.first();
            let asked = asked.map(|it| format!("{}.{}", it.major, it.minor.unwrap_or(0)));
            Some(asked.as_deref() == Some(version))
        };
        match (fits(BEVY), fits(BEVY_GGRS)) {
            (None, None) => Self::None,
            (Some(false), _) | (_, Some(false)) => Self::OtherBevy,
            (_, Some(true)) => Self::BevyGgrs,
            (_, None) => Self::Bevy,
        }
    }
}

/// The library to play, with the features that the shipping package asks of it.
pub(super) struct Engine {
    pub(super) name: String,
    pub(super) folder: PathBuf,
    pub(super) default_features: bool,
    pub(super) features: Vec<String>,
}

impl Project {
    /// The workspace around `here`. The two packages are guessed unless they are named.
    pub fn find(here: &Path, engine: Option<&str>, ships: Option<&str>) -> Result<Self> {
        let here = canonical(here)?;
        let mut manifests = here.ancestors().map(|folder| folder.join("Cargo.toml"));
        let Some(nearest) = manifests.find(|path| path.is_file()) else {
            return Err(Error::Input(format!(
                "{} is not in a Cargo package or workspace; go to your engine's, or run `cargo init`",
                here.display()
            )));
        };
        let chosen = toolchain::chosen_by_user(&here)?;
        let (toolchain, _) = Toolchain::for_folder(&here, chosen.as_deref())?;
        let cargo = toolchain.run_cargo(&toolchain.cargo, &here);
        let metadata = workspace::metadata(cargo, &["--no-deps"])?;
        let members = &metadata.packages;
        let root = canonical(metadata.workspace_root.as_ref())?;
        let is_nearest =
            |it: &&Package| canonical(it.manifest_path.as_ref()).is_ok_and(|own| own == nearest);
        let current = members.iter().find(is_nearest);

        let workspace = Members::new(&metadata, current);
        let (engine, why_engine) = match member(members, engine)? {
            Some(named) if !is_library(named) => {
                return Err(Error::Input(format!(
                    "{} has no library for golden/ to depend on; give it a src/lib.rs",
                    named.name
                )));
            }
            Some(named) => (Some(named), None),
            None => workspace.rules()?.unzip(),
        };
        let (ships, why_ships) = match member(members, ships)? {
            Some(named) => (Some(named), None),
            None => workspace.game(engine)?.unzip(),
        };
        let simulation = engine.or(ships).map_or("game", |it| it.name.as_str());
        let golden = match members.iter().any(|it| it.name == "golden") {
            true => "driftless-golden",
            false => "golden",
        };
        let both = Vec::from_iter(engine.into_iter().chain(ships));
        Ok(Self {
            top: Repository::around(&root)?.map_or(root.clone(), |it| it.top().to_owned()),
            golden: golden.to_owned(),
            simulation: simulation.to_owned(),
            framework: Framework::of(&both),
            bevy_features: bevy::features_of(&both),
            engine: engine.map(|it| Engine::new(it, ships)).transpose()?,
            ships: ships.map(|it| it.name.to_string()),
            rust_version: members
                .iter()
                .filter_map(|it| it.rust_version.clone())
                .max(),
            guesses: why_engine.into_iter().chain(why_ships).collect(),
            root,
        })
    }
}

impl Engine {
    fn new(package: &Package, ships: Option<&Package>) -> Result<Self> {
        let shipped = ships.and_then(|ships| use_of(ships, package));
        Ok(Self {
            name: package.name.to_string(),
            folder: canonical(package.manifest_path.with_file_name("").as_ref())?,
            default_features: shipped.is_none_or(|it| it.uses_default_features),
            features: shipped.map(|it| it.features.clone()).unwrap_or_default(),
        })
    }
}

fn member<'a>(members: &'a [Package], name: Option<&str>) -> Result<Option<&'a Package>> {
    let find = |name: &str| {
        members.iter().find(|it| it.name == name).ok_or_else(|| {
            let names = Vec::from_iter(members.iter().map(|it| it.name.as_str())).join(", ");
            Error::Input(format!(
                "the workspace has no package `{name}`; it has {names}"
            ))
        })
    };
    name.map(find).transpose()
}

/// The way from one absolute path to another, with forward slashes.
pub(super) fn route(from: &Path, to: &Path) -> String {
    let mut folders = from.ancestors().enumerate();
    let Some((up, shared)) = folders.find(|(_, folder)| to.starts_with(folder)) else {
        return files::relative(to, from);
    };
    let route = "../".repeat(up) + &files::relative(to, shared);
    match route.trim_end_matches('/') {
        "" => ".".to_owned(),
        route => route.to_owned(),
    }
}

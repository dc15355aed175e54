//! The user's Cargo workspace, and the `golden` package in it.

mod dependencies;
mod source_state;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use cargo_metadata::{Metadata, MetadataCommand, Package};
use driftless_core::error::{Error, Result};
use driftless_core::language::Settings;
use driftless_core::os::files;
use serde::Deserialize;

pub(super) use self::dependencies::Resolved;
pub(super) use self::source_state::{SourceState, last_change};
use super::{command, lockfile};
use crate::cargo::toolchain::{self, Toolchain};

pub(crate) use self::dependencies::Crate;

pub(super) const LIBRARY: &str = "driftless";

#[derive(Clone, Debug)]
pub struct CargoWorkspace {
    pub root: PathBuf,
    pub target_dir: PathBuf,
    pub settings: Settings,
    /// The name of the package in `golden/`.
    pub package: String,
    /// The name of that package's binary.
    pub binary: String,
    /// What a platform without a `toolchain` key is built with.
    pub toolchain: Toolchain,
    /// The channel in the toolchain file, if it is not installed. `toolchain` is then a stand-in,
    /// good only for reading manifests.
    pub missing_pin: Option<String>,
    /// What the golden package calls the driftless library.
    pub library: String,
    pub members: Vec<String>,
    /// For an old revision, the top of its checkout, which it must be built from alone.
    pub checkout: Option<PathBuf>,
    /// The source of the first build, which every later build must have too.
    pub(super) first_built: Arc<OnceLock<SourceState>>,
    pub(super) features: BTreeSet<String>,
}

impl CargoWorkspace {
    /// The workspace around `dir`.
    pub fn find(dir: &Path) -> Result<Self> {
        let dir = canonical(dir)?;
        Self::load(&dir, toolchain::chosen_by_user(&dir)?.as_deref())
    }

    /// An old revision, whose workspace is at `root` in a checkout outside the repository. Fails
    /// if its lock file does not say which versions it was released with.
    ///
    /// `target_dir` lies beside the checkout. So the checkout's top is the outermost folder around
    /// `root` that does not hold `target_dir`.
    pub fn checkout(root: &Path, target_dir: PathBuf) -> Result<Self> {
        let around = root
            .ancestors()
            .take_while(|it| !target_dir.starts_with(it));
        let top = canonical(around.last().unwrap_or(root))?;
        let workspace = Self {
            target_dir: std::path::absolute(&target_dir)
                .map_err(|error| Error::io("find", &target_dir, error))?,
            checkout: Some(top.clone()),
            ..Self::load(&canonical(root)?, None)?
        };
        if !workspace.root.starts_with(&top) {
            return Err(Error::Unable(format!(
                "its workspace is {}, which is outside its own checkout",
                workspace.root.display()
            )));
        }
        lockfile::hold_to_release(&workspace, &top)?;
        Ok(workspace)
    }

    fn load(dir: &Path, chosen: Option<&str>) -> Result<Self> {
        if !dir.ancestors().any(|dir| dir.join("Cargo.toml").is_file()) {
            return Err(Error::Input(format!(
                "{} is not in a Cargo workspace; run `cargo driftless init` in your engine's",
                dir.display()
            )));
        }
        let (toolchain, missing_pin) = Toolchain::for_folder(dir, chosen)?;
        let metadata = metadata(toolchain.run_cargo(&toolchain.cargo, dir), &["--no-deps"])?;
        let root = canonical(metadata.workspace_root.as_std_path())?;
        let (toolchain, missing_pin) = if root == dir {
            (toolchain, missing_pin)
        } else {
            Toolchain::for_folder(&root, chosen)?
        };
        let golden = golden_package(&metadata, &root)?;
        let bad = |cause: String| Error::Input(format!("{}: {cause}", golden.manifest_path));
        let library = golden.dependencies.iter().find(|it| it.name == LIBRARY);
        let alias = library.and_then(|it| it.rename.clone());
        let members = metadata.packages.iter().map(|it| it.name.to_string());
        Ok(Self {
            target_dir: metadata.target_directory.clone().into(),
            settings: settings_of(golden).map_err(bad)?,
            package: golden.name.to_string(),
            binary: binary_of(golden).map_err(bad)?,
            library: alias.unwrap_or(LIBRARY.into()),
            members: members.collect(),
            features: golden.features.keys().cloned().collect(),
            checkout: None,
            first_built: Arc::default(),
            root,
            toolchain,
            missing_pin,
        })
    }

    pub(super) fn cargo(&self) -> Command {
        self.toolchain.run_cargo(&self.toolchain.cargo, &self.root)
    }
}

pub(super) fn metadata(mut cargo: Command, options: &[&str]) -> Result<Metadata> {
    cargo.args(["metadata", "--format-version=1"]).args(options);
    MetadataCommand::parse(command::text(cargo)?)
        .map_err(|error| Error::Unable(format!("cannot read `cargo metadata`: {error}")))
}

fn golden_package<'a>(metadata: &'a Metadata, root: &Path) -> Result<&'a Package> {
    let shown = root.display();
    let Ok(manifest) = canonical(&root.join("golden/Cargo.toml")) else {
        return Err(Error::Input(format!(
            "{shown} has no golden/Cargo.toml; add one with `cargo driftless init`"
        )));
    };
    let is_golden = |package: &&Package| {
        canonical(package.manifest_path.as_std_path()).is_ok_and(|path| path == manifest)
    };
    let found = metadata.workspace_packages().into_iter().find(is_golden);
    found.ok_or_else(|| {
        Error::Input(format!(
            "golden/ is not a member of the workspace at {shown}; \
             add it to `members` under [workspace] in Cargo.toml"
        ))
    })
}

fn settings_of(golden: &Package) -> Result<Settings, String> {
    let table = golden.metadata.get(LIBRARY);
    let settings = table.map_or(Ok(Settings::default()), Settings::deserialize);
    settings.map_err(|error| format!("in [package.metadata.driftless]: {error}"))
}

fn binary_of(golden: &Package) -> Result<String, String> {
    let binaries: Vec<_> = golden.targets.iter().filter(|t| t.is_bin()).collect();
    match (&golden.default_run, &binaries[..]) {
        (Some(name), _) => Ok(name.clone()),
        (None, [only]) => Ok(only.name.clone()),
        (None, []) => Err("no binary; add a src/main.rs that calls `driftless::main!`".into()),
        (None, _) => Err("several binaries; name the adapter in `default-run`".into()),
    }
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).map_err(|error| files::bad_input(path, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A workspace whose golden package ends in `rest`, and which has an `engine` and a `game`.
    fn workspace(rest: &str) -> (tempfile::TempDir, Result<CargoWorkspace>) {
        let dir = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| files::write(&dir.path().join(path), text).unwrap();
        write(
            "Cargo.toml",
            "[workspace]\nresolver = '2'\nmembers = ['golden', 'game']",
        );
        for (name, file, rest) in [
            ("golden", "main", rest),
            ("engine", "lib", "[features]\nfast = []"),
            (
                "game",
                "main",
                "[dependencies]\nengine = { path = '../engine', features = ['fast'] }",
            ),
        ] {
            let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\n{rest}");
            write(&format!("{name}/Cargo.toml"), &manifest);
            write(&format!("{name}/src/{file}.rs"), "");
        }
        let found = CargoWorkspace::find(&dir.path().join("game/src"));
        if let Ok(workspace) = &found {
            lockfile::update(workspace).unwrap();
        }
        (dir, found)
    }

    const USES_ENGINE: &str = "[dependencies]\nengine = { path = '../engine' }";

    #[test]
    fn ships_is_one_name_or_a_list() {
        for value in ["'game'", "['game']"] {
            let (_dir, found) =
                workspace(&format!("[package.metadata.driftless]\nships = {value}"));
            assert_eq!(found.unwrap().settings.ships, ["game"]);
        }
    }

    #[test]
    fn an_unknown_setting_is_bad_input() {
        let (_dir, found) = workspace("[package.metadata.driftless]\nship = 'game'");
        assert!(matches!(found, Err(Error::Input(text)) if text.contains("unknown field `ship`")));
    }

    #[test]
    fn a_workspace_without_golden_is_pointed_to_init() {
        let (dir, _) = workspace("");
        std::fs::remove_dir_all(dir.path().join("golden")).unwrap();
        files::write(
            &dir.path().join("Cargo.toml"),
            "[workspace]\nmembers = ['game']",
        )
        .unwrap();
        let found = CargoWorkspace::find(dir.path());
        assert!(matches!(found, Err(Error::Input(text)) if text.contains("cargo driftless init")));
    }

    #[test]
    fn only_what_golden_links_counts_as_its_source() {
        let (_dir, found) = workspace(USES_ENGINE);
        let found = found.unwrap();
        assert_eq!(
            found.dependencies().unwrap(),
            [("engine".into(), "0.1.0".into())]
        );
        assert_eq!(
            found.local_sources().unwrap(),
            ["engine", "golden"].map(|name| found.root.join(name))
        );
    }

    #[test]
    fn one_members_features_do_not_leak_into_anothers() {
        let (_dir, found) = workspace(USES_ENGINE);
        let found = found.unwrap();
        let is_fast = |name| {
            found
                .resolve(name)
                .unwrap()
                .iter()
                .any(|p| p.features.contains("fast"))
        };
        assert_eq!(["golden", "game"].map(is_fast), [false, true]);
    }
}

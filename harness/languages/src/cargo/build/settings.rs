//! Everything but the source that decides what a binary is. Equal settings share one build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use cargo_config2::{Config, PathAndArgs, ResolveOptions};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::os::process;

use super::rustflags;
use super::store::Store;
use crate::cargo::build::recipe::{Recipe, Std};
use crate::cargo::toolchain::{Toolchain, config_error, tool};
use crate::cargo::workspace::CargoWorkspace;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    pub(super) compiler: Compiler,
    pub(super) features: Vec<String>,
    pub(super) kind: BuildKind,
    /// The `[env]` table of cargo's configuration, which a build script may read without saying so.
    variables: Vec<(String, OsString)>,
}

/// The settings that get a target directory of their own. Builds that differ only in features or
/// kind share one, since cargo keeps those apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Compiler {
    pub(super) toolchain: Toolchain,
    pub(super) cargo: PathBuf,
    pub(super) target: String,
    pub(super) profile: String,
    pub(super) std: Std,
    /// The user's, then the platform's.
    pub(super) rustflags: Vec<String>,
    /// By target, where they are not the ones that cargo would pick.
    pub(super) linkers: Vec<(String, PathBuf)>,
    /// The target's, with its time, so that a replaced one gets a new directory. Cargo would not see
    /// to that.
    pub(super) linker: Option<(PathBuf, Option<SystemTime>)>,
    /// What rustc makes of the flags, which for `target-cpu=native` depends on the machine.
    cfg: String,
}

impl Settings {
    pub(super) fn of(workspace: &CargoWorkspace, recipe: &Recipe, kind: BuildKind) -> Result<Self> {
        let Recipe {
            platform,
            target,
            toolchain,
            std,
            ..
        } = recipe;
        let options = ResolveOptions::default()
            .rustc(PathAndArgs::new(&toolchain.rustc))
            .host_triple(&toolchain.host);
        let config = Config::load_with_options(&workspace.root, options).map_err(config_error)?;
        let own = config.target(target).map_err(config_error)?;

        let mut linkers = Vec::new();
        let host = &toolchain.host;
        // conda's rustc expects conda's C compiler, which would link against another C library.
        if toolchain.is_conda() && config.linker(host).map_err(config_error)?.is_none() {
            linkers.push((host.clone(), "cc".into()));
        }
        linkers.extend(recipe.linker.clone().map(|linker| (target.clone(), linker)));
        let linker = recipe.linker.clone().or(own.linker).unwrap_or("cc".into());
        let linker = which::which(linker).ok();
        let modified = |path: &Path| path.metadata().ok()?.modified().ok();

        // An old cargo may not understand the workspace's other members, but only a toolchain's
        // own cargo can build its standard library.
        let newest = match workspace.toolchain.release > toolchain.release {
            true => &workspace.toolchain,
            false => toolchain,
        };
        let mut compiler = Compiler {
            cargo: match std {
                Std::Prebuilt => newest.cargo.clone(),
                Std::Source { .. } => toolchain.cargo.clone(),
            },
            toolchain: toolchain.clone(),
            target: target.clone(),
            profile: platform.profile().to_owned(),
            std: std.clone(),
            rustflags: Vec::new(),
            linkers,
            linker: linker.map(|path| (path.clone(), modified(&path))),
            cfg: String::new(),
        };
        compiler.rustflags = compiler.users_rustflags(workspace, &newest.cargo)?;
        compiler.rustflags.extend_from_slice(&platform.rustflags);

        let mut query = tool(&toolchain.rustc);
        query.current_dir(&workspace.root);
        query
            .args(["--print=cfg", "--target", target])
            .args(&compiler.rustflags);
        // Cargo passes its `[env]` table to rustc, and `RUSTC_BOOTSTRAP` there changes the answer.
        let unset = config
            .env
            .iter()
            .filter(|(name, v)| v.force || std::env::var_os(name).is_none());
        query.envs(unset.map(|(name, variable)| (name, &variable.value)));
        compiler.allow_nightly_flags(&mut query);
        compiler.cfg = process::text(query)?;

        let mut features = platform.features.clone();
        features.sort();
        features.dedup();
        Ok(Self {
            compiler,
            features,
            kind,
            variables: config
                .env
                .into_iter()
                .map(|(name, it)| (name, it.value))
                .collect(),
        })
    }

    /// Whether both compile build scripts and procedural macros alike.
    pub(super) fn has_host_of(&self, other: &Self) -> bool {
        let host = |it: &Self| {
            (
                it.compiler.toolchain.clone(),
                it.compiler.cargo.clone(),
                it.compiler.profile.clone(),
                it.compiler.bootstraps(),
            )
        };
        host(self) == host(other) && self.variables == other.variables
    }
}

impl Compiler {
    /// Whether a stable compiler has to pose as a nightly one, to build the standard library.
    pub(super) fn bootstraps(&self) -> bool {
        self.std != Std::Prebuilt && !self.toolchain.release.pre.starts_with("nightly")
    }

    /// What `cargo build` in the workspace would pass to this compiler for this target.
    fn users_rustflags(&self, workspace: &CargoWorkspace, cargo: &Path) -> Result<Vec<String>> {
        let identity = (&workspace.root, &self.toolchain, &self.target, cargo);
        let store = Store::open(&workspace.target_dir, identity)?;
        let mut cargo = self.toolchain.run_cargo(cargo, &workspace.root);
        self.set_linkers(&mut cargo);
        self.allow_nightly_flags(&mut cargo);
        rustflags::ask(cargo, &self.target, &store)
    }

    pub(super) fn set_linkers(&self, cargo: &mut Command) {
        for (target, linker) in &self.linkers {
            let target = target.to_uppercase().replace(['-', '.'], "_");
            cargo.env(format!("CARGO_TARGET_{target}_LINKER"), linker);
        }
    }

    pub(super) fn allow_nightly_flags(&self, command: &mut Command) {
        if self.bootstraps() {
            command.env("RUSTC_BOOTSTRAP", "1");
        }
    }

    /// The values of a `cfg` key, such as `target_feature`.
    pub(super) fn cfg<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let value = move |line: &'a str| {
            line.strip_prefix(key)?
                .strip_prefix("=\"")?
                .strip_suffix('"')
        };
        self.cfg.lines().filter_map(value)
    }
}

/// Whether a crate has debug assertions, given its profile and the flags that follow cargo's own.
pub(super) fn debug_assertions(opt_level: &str, in_profile: bool, rustflags: &[String]) -> bool {
    let mut optimized = opt_level != "0";
    // Cargo names the option only where it is not rustc's default for the level.
    let mut explicit = (in_profile == optimized).then_some(in_profile);
    for flag in rustflags {
        let option = flag
            .trim_start_matches("--codegen=")
            .trim_start_matches("-C")
            .replace('_', "-");
        match option.split_once('=').unwrap_or((&option, "on")) {
            ("-O", _) => optimized = true,
            ("opt-level", level) => optimized = level != "0",
            ("debug-assertions", value) => {
                explicit = Some(matches!(value, "y" | "yes" | "on" | "true"))
            }
            _ => {}
        }
    }
    explicit.unwrap_or(!optimized)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(opt_level: &str, in_profile: bool, flags: &str) -> bool {
        let flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
        debug_assertions(opt_level, in_profile, &flags)
    }

    #[test]
    fn without_flags_the_profile_decides_debug_assertions() {
        for level in ["0", "3", "s"] {
            assert!(with(level, true, "-Ctarget-cpu=native"));
            assert!(!with(level, false, ""));
        }
    }

    #[test]
    fn the_last_flag_for_debug_assertions_wins() {
        assert!(with("3", false, "-C debug-assertions"));
        assert!(with(
            "3",
            false,
            "-Cdebug-assertions=no --codegen=debug_assertions=yes"
        ));
        assert!(!with("0", true, "-Cdebug-assertions=off"));
    }

    #[test]
    fn an_optimization_flag_moves_only_a_default() {
        assert!(!with("0", true, "-Copt-level=2"));
        assert!(!with("0", true, "-O"));
        assert!(with("3", false, "-C opt-level=0"));
        assert!(with("1", true, "-Copt-level=2"));
    }
}

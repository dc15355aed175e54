//! Whether a platform can run on this machine, and with which tools.

use std::fmt;
use std::path::{Path, PathBuf};

use driftless_core::error::Result;
use driftless_core::language::NoEngine;
use driftless_core::model::target::{System, Triple};
use rayon::prelude::*;

use super::launcher::Launcher;
use super::node::{Bindgen, OLDEST_NODE};
use crate::cargo::toolchain::Toolchain;
use crate::cargo::workspace::CargoWorkspace;
use crate::platform::{Keys, Platform};

/// A platform, and the installed tools that build and start it.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub platform: Platform,
    pub target: String,
    pub toolchain: Toolchain,
    pub std: Std,
    pub linker: Option<PathBuf>,
    pub launcher: Launcher,
    pub bindgen: Option<Bindgen>,
}

/// Where the target's standard library comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Std {
    Prebuilt,
    /// Compiled with the engine. On WASI that takes the system's C library too.
    Source {
        wasi_libc: Option<PathBuf>,
    },
}

/// Something that is not installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Toolchain {
        channel: String,
    },
    Std {
        toolchain: Box<Toolchain>,
        target: String,
    },
    Program {
        name: String,
    },
    /// A program that every platform of its language needs, and Debian's package for it.
    Packaged {
        name: &'static str,
        package: &'static str,
    },
    Node,
    Bindgen(Bindgen),
    WasiLibc,
    WinePrefix {
        wine: PathBuf,
        prefix: PathBuf,
    },
}

impl Need {
    pub fn list(needs: &[Self]) -> String {
        Vec::from_iter(needs.iter().map(Self::to_string)).join(", ")
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Toolchain { channel } => write!(f, "Rust {channel}"),
            Self::Std { target, .. } => write!(f, "the standard library for {target}"),
            Self::Program { name } => f.write_str(name),
            Self::Packaged { name, .. } => f.write_str(name),
            Self::Node => write!(f, "Node {OLDEST_NODE} or later"),
            Self::Bindgen(bindgen) => write!(f, "wasm-bindgen {}", bindgen.version),
            Self::WasiLibc => f.write_str("a prebuilt standard library or wasi-libc"),
            Self::WinePrefix { .. } => f.write_str("a Wine prefix"),
        }
    }
}

/// Looks at what is installed, for each platform in turn. Installs and downloads nothing.
pub fn availability(
    workspace: &CargoWorkspace,
    platforms: &[Platform],
) -> Result<Vec<Result<Recipe, NoEngine>>> {
    let one = |platform| {
        let mut needs = Vec::new();
        let recipe = survey(workspace, platform, &mut needs)?;
        if needs.is_empty() {
            return Ok(recipe.ok_or(NoEngine::Elsewhere));
        }
        Ok(Err(NoEngine::Missing(Need::list(&needs))))
    };
    platforms.par_iter().map(one).collect()
}

/// Adds to `needs` what the platform lacks. The recipe is good only if that is nothing.
pub fn survey(
    workspace: &CargoWorkspace,
    platform: &Platform,
    needs: &mut Vec<Need>,
) -> Result<Option<Recipe>> {
    platform.require_only(Keys::Cargo)?;
    let host = &workspace.toolchain.host;
    let Some(launcher) = Launcher::choose(platform, Triple(host), &workspace.root, needs)? else {
        return Ok(None);
    };
    let linker = platform
        .linker
        .as_ref()
        .filter(|_| platform.target.as_ref() != Some(host));
    let linker = linker.map(|linker| locate(linker, &workspace.root, needs));
    let mut toolchain = workspace.toolchain.clone();
    if let Some(channel) = platform
        .toolchain
        .as_ref()
        .or(workspace.missing_pin.as_ref())
    {
        let Some(named) = toolchain.sibling(channel)? else {
            needs.push(Need::Toolchain {
                channel: channel.clone(),
            });
            return Ok(None);
        };
        toolchain = named;
    }
    let target = platform.target.as_ref().unwrap_or(&toolchain.host).clone();
    let bindgen = match Triple(&target).system() {
        System::Web => Bindgen::of(workspace, &target, &platform.features, needs)?,
        _ => None,
    };
    let Some((toolchain, std)) = with_std(&toolchain, &target, needs)? else {
        needs.push(Need::Std {
            toolchain: toolchain.into(),
            target,
        });
        return Ok(None);
    };
    let platform = platform.clone();
    Ok(Some(Recipe {
        platform,
        target,
        toolchain,
        std,
        linker,
        launcher,
        bindgen,
    }))
}

/// `toolchain`, or conda's copy of the same compiler, whichever is better equipped for `target`.
pub(crate) fn with_std(
    toolchain: &Toolchain,
    target: &str,
    needs: &mut Vec<Need>,
) -> Result<Option<(Toolchain, Std)>> {
    if toolchain.has_std(target) {
        return Ok(Some((toolchain.clone(), Std::Prebuilt)));
    }
    let copy = Toolchain::from_conda(&toolchain.release.to_string())?;
    if let Some(copy) = copy.clone().filter(|copy| copy.has_std(target)) {
        return Ok(Some((copy, Std::Prebuilt)));
    }
    let mut both = [Some(toolchain.clone()), copy].into_iter().flatten();
    let Some(with_source) = both.find(Toolchain::has_std_source) else {
        return Ok(None);
    };
    let mut wasi_libc = None;
    if Triple(target).system() == System::Wasi {
        let mut folders = [target, "wasm32-wasi"]
            .into_iter()
            .map(|t| Path::new("/usr/lib").join(t));
        wasi_libc = folders.find(|folder| folder.join("crt1-command.o").is_file());
        if wasi_libc.is_none() {
            needs.push(Need::WasiLibc);
        }
    }
    Ok(Some((with_source, Std::Source { wasi_libc })))
}

/// Finds a program on `PATH`, or by its path from the workspace's root.
pub fn locate(name: &str, root: &Path, needs: &mut Vec<Need>) -> PathBuf {
    which::which_in(name, std::env::var_os("PATH"), root).unwrap_or_else(|_| {
        needs.push(Need::Program {
            name: name.to_owned(),
        });
        name.into()
    })
}

//! Whether a platform can be built on this machine, and with which programs.

use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::NoEngine;
use driftless_core::model::target::Triple;
use driftless_core::os::{files, process};

use crate::cargo::build::launcher::Launcher;
use crate::cargo::build::recipe::{self, Need, Recipe};
use crate::cargo::toolchain::{Toolchain, tool};
use crate::platform::{Keys, Platform};

macro_rules! templates {
    ($($name:literal)+) => {
        &[$(($name, include_str!(concat!("../../templates/cmake/platforms/", $name, ".toml")))),+]
    };
}

/// The name and the file of each platform that comes with driftless.
pub const KNOWN: &[(&str, &str)] = templates!("host" "arm64" "clang" "clang-libcxx" "dev" "gcc" "i586" "i686" "macos" "native" "windows" "wine");

/// Debian calls its clangs `clang-19` and so on.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;
/// The first whose IR has one type for all pointers, as the gate expects.
pub(super) const OLDEST_ANALYST: u32 = 16;
pub(super) const ANALYST_PACKAGES: [&str; 2] = ["clang-19", "libclang-rt-19-dev"];

#[derive(Clone, Debug)]
pub(super) struct Tools {
    /// How the guest is compiled, and the binary started.
    pub(super) recipe: Recipe,
    pub(super) cmake: PathBuf,
    /// Without it, CMake chooses how to build.
    pub(super) ninja: Option<PathBuf>,
    pub(super) compilers: Compilers,
}

/// Where there is none, CMake chooses.
#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Compilers {
    pub(super) c: Option<PathBuf>,
    pub(super) cxx: Option<PathBuf>,
}

/// The Rust that compiles the guest, whatever the project's folder may pin.
pub(super) fn rust() -> Result<Toolchain> {
    let folder = files::cache_dir()?;
    std::fs::create_dir_all(&folder).map_err(|error| Error::io("create", &folder, error))?;
    Ok(Toolchain::for_folder(&folder, None)
        .map_err(|error| match error {
            Error::Unable(why) => Error::Unable(format!(
                "a C or C++ project needs Rust, to compile the guest once: {why}"
            )),
            other => other,
        })?
        .0)
}

impl Tools {
    pub(super) fn find(
        platform: &Platform,
        root: &Path,
        rust: &Toolchain,
    ) -> Result<Result<Self, NoEngine>> {
        let mut needs = Vec::new();
        let tools = Self::survey(platform, root, rust, &mut needs)?;
        Ok(match needs.is_empty() {
            true => tools.ok_or(NoEngine::Elsewhere),
            false => Err(NoEngine::Missing(Need::list(&needs))),
        })
    }

    /// Adds to `needs` what the platform lacks. The tools are good only if that is nothing.
    pub(super) fn survey(
        platform: &Platform,
        root: &Path,
        rust: &Toolchain,
        needs: &mut Vec<Need>,
    ) -> Result<Option<Self>> {
        platform.require_only(Keys::Cmake)?;
        let Some(launcher) = Launcher::choose(platform, Triple(&rust.host), root, needs)? else {
            return Ok(None);
        };
        let has = |name| which::which(name).ok();
        let mut require = |is_there: bool, name, package| {
            needs.extend((!is_there).then_some(Need::Packaged { name, package }))
        };
        let cmake = has("cmake");
        require(cmake.is_some(), "cmake", "cmake");
        // Outside a developer's prompt, only Visual Studio's own generator finds MSVC.
        let ninja = has("ninja").filter(|_| !cfg!(windows) || has("cl").is_some());
        require(
            cfg!(windows) || ninja.is_some() || has("make").is_some(),
            "ninja or make",
            "ninja-build",
        );
        let is_chosen =
            platform.cc.is_some() || platform.cxx.is_some() || std::env::var_os("CXX").is_some();
        require(
            cfg!(windows)
                || is_chosen
                || ["c++", "g++", "clang++"]
                    .into_iter()
                    .any(|it| has(it).is_some()),
            "a C++ compiler",
            "g++",
        );

        let compilers = Compilers::of(platform, root, needs);
        let target = platform.target.as_ref().unwrap_or(&rust.host).clone();
        let Some((toolchain, std)) = recipe::with_std(rust, &target, needs)? else {
            needs.push(Need::Std {
                toolchain: rust.clone().into(),
                target,
            });
            return Ok(None);
        };
        let linker = compilers.c.clone().filter(|_| target != rust.host);
        Ok(Some(Self {
            recipe: Recipe {
                platform: platform.clone(),
                target,
                toolchain,
                std,
                linker,
                launcher,
                bindgen: None,
            },
            cmake: cmake.unwrap_or_default(),
            ninja,
            compilers,
        }))
    }

    pub(super) fn is_cross(&self) -> bool {
        self.recipe.target != self.recipe.toolchain.host
    }

    /// The first line that its compiler prints of itself, unless CMake alone can find that.
    pub(super) fn compiler_version(&self) -> String {
        let default = std::env::var_os("CXX").map_or("c++".into(), PathBuf::from);
        let mut command = tool(
            self.compilers
                .cxx
                .as_ref()
                .or(self.compilers.c.as_ref())
                .unwrap_or(&default),
        );
        command.arg("--version");
        let printed = process::text(command).unwrap_or_default();
        printed
            .lines()
            .next()
            .unwrap_or("CMake's default")
            .to_owned()
    }
}

impl Compilers {
    fn of(platform: &Platform, root: &Path, needs: &mut Vec<Need>) -> Self {
        let library = library(platform);
        let [c, cxx] = [&platform.cc, &platform.cxx].map(Option::as_deref);
        if c.is_none_or(|it| it == "clang") && cxx == Some("clang++") {
            return Self::clangs()
                .find(|it| it.macros(library).is_some())
                .unwrap_or_else(|| {
                    let name = library.map_or("clang++".into(), |it| format!("clang++ with {it}"));
                    needs.push(Need::Program { name });
                    Self::default()
                });
        }
        let [c, cxx] = [c, cxx].map(|it| it.map(|name| recipe::locate(name, root, needs)));
        Self { c, cxx }
    }

    /// The default one, and then the others from the newest on.
    fn clangs() -> impl Iterator<Item = Self> {
        let suffixes = [String::new()]
            .into_iter()
            .chain(CLANG_VERSIONS.rev().map(|it| format!("-{it}")));
        suffixes.filter_map(|suffix| {
            Some(Self {
                cxx: Some(which::which(format!("clang++{suffix}")).ok()?),
                c: Some(which::which(format!("clang{suffix}")).ok()?),
            })
        })
    }

    /// Those that it defines, if it has this standard library.
    fn macros(&self, library: Option<&String>) -> Option<String> {
        let mut command = tool(self.cxx.as_ref()?);
        command
            .args(library)
            .args(["-E", "-dM", "-xc++", "-include", "cstddef", "-"]);
        process::text(command).ok()
    }

    /// The clang that makes the builds for the search and the gate, whichever compiler the game ships with.
    pub(super) fn analyst(platform: &Platform) -> Result<Self> {
        let library = library(platform);
        let version = |it: &Self| {
            let macros = it.macros(library)?;
            macros.lines().find_map(|line| {
                line.strip_prefix("#define __clang_major__ ")?
                    .parse::<u32>()
                    .ok()
            })
        };
        Self::clangs()
            .find(|it| version(it) >= Some(OLDEST_ANALYST))
            .ok_or_else(|| {
                Error::Unable(format!(
                    "it takes clang {OLDEST_ANALYST} or later, which `platforms install` gets"
                ))
            })
    }
}

/// The flag that chooses the platform's standard library.
fn library(platform: &Platform) -> Option<&String> {
    let mut flags = platform.flags.iter().chain(&platform.cxxflags);
    flags.rfind(|it| it.starts_with("-stdlib="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_is_listed_and_has_only_cmakes_keys() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates/cmake/platforms");
        assert_eq!(files::under(&folder, "toml").unwrap().len(), KNOWN.len());
        for (name, text) in KNOWN {
            Platform::parse(name, text)
                .unwrap()
                .require_only(Keys::Cmake)
                .unwrap();
        }
    }
}

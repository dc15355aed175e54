//! Configuring and building `golden/` for one platform.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use driftless_core::error::{Error, Result};
use driftless_core::language::{BuildKind, Say};
use driftless_core::model::target::{System, Triple};
use driftless_core::os::{files, process};

use super::flags::Flags;
use super::freshness::{self, Keep, Record, Stamps};
use super::package::{self, spelt};
use super::tools::{Compilers, Tools};
use super::units::{Adapter, Made, Ownership, Unit};
use super::workspace::CmakeWorkspace;
use crate::cargo::build::shim::Shim;
use crate::cargo::build::store::{KeptBinary, Store};
use crate::cargo::toolchain::tool;

/// CMake reads these once, and keeps them in its cache.
const VARIABLES: [&str; 8] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CPATH",
    "PKG_CONFIG_PATH",
    "SDKROOT",
];
const MAX_MESSAGE_LINES: usize = 60;

pub(super) struct Build<'a> {
    pub(super) workspace: &'a CmakeWorkspace,
    pub(super) tools: &'a Tools,
    pub(super) kind: BuildKind,
}

pub(super) struct Built {
    pub(super) binary: KeptBinary,
    pub(super) adapter: Adapter,
    pub(super) made: Made,
}

impl Build<'_> {
    pub(super) fn shim(&self) -> Option<Shim> {
        Shim::for_recipe(&self.tools.recipe, &self.workspace.target_dir)
    }

    /// `tree` is how the project's files were just before.
    pub(super) fn run(&self, tree: &Stamps, say: Say<'_>) -> Result<Built> {
        let platform = &self.tools.recipe.platform;
        let compilers = match self.kind {
            BuildKind::Counted { .. } => Compilers::analyst(platform)?,
            _ => self.tools.compilers.clone(),
        };
        let library = package::library(
            &self.tools.recipe.target,
            matches!(self.kind, BuildKind::Counted { .. }),
            say,
        )?;
        let mut configure = self.configure(&compilers)?;
        let is_cached = |name: &OsString| {
            name.to_str()
                .is_some_and(|it| VARIABLES.contains(&it) || it.starts_with("CMAKE_"))
        };
        let variables = BTreeSet::from_iter(std::env::vars_os().filter(|it| is_cached(&it.0)));
        let defaults = ["cc", "c++"].map(|it| which::which(it).ok());
        let words = Vec::from_iter(configure.get_args());
        let store = Store::open(
            &self.workspace.target_dir,
            (words, &platform.env, variables, defaults),
        )?;
        let (folder, record_file) = (store.folder().join("cmake"), store.digests_file());
        configure
            .arg("-B")
            .arg(&folder)
            .arg(format!("-DDRIFTLESS_LIBRARY={}", spelt(&library)));
        if Flags::of(self.kind)?.is_logged {
            let no_shim =
                || Error::Unable(format!("{} can load no shim", self.tools.recipe.target));
            configure.arg(format!(
                "-DDRIFTLESS_SHIM={}",
                spelt(&self.shim().ok_or_else(no_shim)?.path()?)
            ));
        }

        let earlier = Record::load(&record_file);
        match earlier.as_ref().map_or(Keep::Nothing, |it| it.keep(tree)) {
            Keep::Nothing if folder.exists() => {
                std::fs::remove_dir_all(&folder).map_err(|it| Error::io("remove", &folder, it))?
            }
            Keep::Objects => drop(std::fs::remove_file(folder.join("CMakeCache.txt"))),
            _ => {}
        }
        let earlier = earlier.unwrap_or_default();
        let is_news = earlier.tree != *tree || earlier.ended.is_none();
        let mut record = Record {
            tree: tree.clone(),
            read: freshness::stamps(earlier.read.into_keys()),
            compilers: freshness::stamps(earlier.compilers.into_keys()),
            ended: None,
        };
        record.save(&record_file)?;
        if is_news {
            say(&format!("building {}", platform.name));
        }
        let outcome = self.make(configure, &folder);
        let cache = files::cache_dir()?;
        let ownership = Ownership {
            root: self.workspace.root.clone(),
            builds: folder.clone(),
            cache: dunce::canonicalize(&cache).unwrap_or(cache),
        };
        let (made, adapter) = (Made::read(&folder, ownership), Adapter::read(&folder));
        let mut read = BTreeSet::from_iter(made.units.iter().flat_map(Unit::inputs));
        read.extend(made.opaque.iter().cloned());
        read.extend(
            adapter
                .iter()
                .flat_map(|it| &it.folders)
                .map(|it| it.join("CMakeLists.txt")),
        );
        let read = BTreeSet::from_iter(
            read.iter()
                .flat_map(dunce::canonicalize)
                .filter(|it| !it.starts_with(&folder)),
        );
        // Those from before the build show an edit that was made during it.
        record.read = freshness::stamps(read.iter().cloned())
            .into_iter()
            .chain(record.read)
            .collect();
        record.compilers.extend(freshness::stamps(
            adapter.iter().flat_map(|it| it.compilers.clone()),
        ));
        record.ended = Some(SystemTime::now());
        record.save(&record_file)?;
        outcome?;

        let adapter = adapter?;
        require_compilers(&compilers, &made.units, &platform.name)?;
        let binary = store.keep("adapter", &adapter.binary, None)?;
        Ok(Built {
            binary,
            adapter,
            made,
        })
    }

    /// All but what may change without making it another build.
    fn configure(&self, compilers: &Compilers) -> Result<Command> {
        let (Tools { recipe, ninja, .. }, package) = (self.tools, package::folder()?);
        let (platform, flags) = (&recipe.platform, Flags::of(self.kind)?);
        let mut cmake = self.cmake();
        cmake.arg("-S").arg(self.workspace.root.join("golden"));
        cmake.args(platform.preset.iter().map(|it| format!("--preset={it}")));
        cmake.args(["-Wno-dev", "-Wno-deprecated", "--no-warn-unused-cli"]);
        cmake.args(ninja.as_ref().map(|_| "-GNinja"));
        let mut define = |name: &str, value: &str| {
            cmake.arg(format!("-D{name}={value}"));
        };
        define("driftless_DIR", &spelt(&package));
        define(
            "CMAKE_PROJECT_INCLUDE",
            &spelt(&package.join("instrument.cmake")),
        );
        define("CMAKE_EXPORT_COMPILE_COMMANDS", "ON");
        // Each build configures anyway.
        define("CMAKE_SUPPRESS_REGENERATION", "ON");
        match (platform.profile.as_deref(), &platform.preset) {
            (None, Some(_)) => {}
            (None | Some("release"), _) => define("CMAKE_BUILD_TYPE", "Release"),
            (Some("dev"), _) => define("CMAKE_BUILD_TYPE", "Debug"),
            (Some(other), _) => define("CMAKE_BUILD_TYPE", other),
        }
        compilers
            .c
            .iter()
            .for_each(|it| define("CMAKE_C_COMPILER", &spelt(it)));
        compilers
            .cxx
            .iter()
            .for_each(|it| define("CMAKE_CXX_COMPILER", &spelt(it)));
        if self.tools.is_cross() {
            let target = Triple(&recipe.target);
            define(
                "CMAKE_SYSTEM_NAME",
                match target.system() {
                    System::Windows => "Windows",
                    System::MacOs => "Darwin",
                    _ => "Linux",
                },
            );
            define("CMAKE_SYSTEM_PROCESSOR", target.arch());
            let runner = recipe.launcher.words(&self.workspace.target_dir)?;
            define(
                "CMAKE_CROSSCOMPILING_EMULATOR",
                &runner.join(";".as_ref()).to_string_lossy(),
            );
        }
        // CMake drops the quotes around a value that begins with one.
        define("DRIFTLESS_FLAGS", &format!(" {}", joined(&platform.flags)?));
        define(
            "DRIFTLESS_CXX_FLAGS",
            &format!(" {}", joined(&platform.cxxflags)?),
        );
        define("DRIFTLESS_GCC_FLAGS", &flags.gcc.join(" "));
        define("DRIFTLESS_CLANG_FLAGS", &flags.clang.join(" "));
        define("DRIFTLESS_TOOL_FLAGS", &flags.tools.join(";"));
        cmake.args(&platform.cmake);
        // The project's own tests of the compiler must see the platform's flags too.
        let cxx = [&platform.flags[..], &platform.cxxflags].concat();
        for (name, flags) in [("CFLAGS", &platform.flags), ("CXXFLAGS", &cxx)] {
            let mut all = process::variable(&cmake, name).unwrap_or_default();
            all.extend([" ".into(), OsString::from(joined(flags)?)]);
            cmake.env(name, all);
        }
        Ok(cmake)
    }

    fn cmake(&self) -> Command {
        let (recipe, mut cmake) = (&self.tools.recipe, tool(&self.tools.cmake));
        cmake.current_dir(&self.workspace.root);
        // For the tools that a build runs, which may be instrumented too.
        cmake.envs([
            ("ASAN_OPTIONS", "detect_leaks=0"),
            ("LLVM_PROFILE_FILE", "/dev/null"),
        ]);
        cmake.envs(recipe.launcher.env()).envs(&recipe.platform.env);
        cmake
    }

    fn make(&self, configure: Command, folder: &Path) -> Result<()> {
        run(configure, "golden/ does not configure").inspect_err(|_| {
            std::fs::remove_file(folder.join("CMakeCache.txt")).ok();
        })?;
        let adapter = Adapter::read(folder)?;
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        let mut build = self.cmake();
        build.arg("--build").arg(folder);
        build.args(["--target", &adapter.target, "--config", &adapter.build_type]);
        if std::env::var_os("CMAKE_BUILD_PARALLEL_LEVEL").is_none() {
            build.arg(format!("--parallel={jobs}"));
        }
        if self.tools.ninja.is_some() {
            build.args(["--", "-d", "keepdepfile"]);
        }
        run(build, "golden/ does not build")
    }
}

fn joined(flags: &[String]) -> Result<String> {
    shlex::try_join(flags.iter().map(String::as_str))
        .map_err(|_| Error::Input("a platform's flag holds a NUL".into()))
}

fn run(cmake: Command, failure: &str) -> Result<()> {
    tracing::debug!(?cmake, "running cmake");
    let output = process::output(cmake)?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Err(Error::Unable(format!(
        "{failure}:\n{}",
        complaint(&printed)
    )))
}

/// Without the lines of progress, and the whole command that ninja repeats.
fn complaint(printed: &str) -> String {
    let (mut lines, mut previous) = (Vec::new(), "");
    for line in printed.lines() {
        let is_noise = ["-- ", "[", "FAILED: ", "ninja: build stopped"]
            .iter()
            .any(|it| line.starts_with(it));
        let is_command = std::mem::replace(&mut previous, line).starts_with("FAILED: ");
        lines.extend((!is_noise && !is_command).then_some(line));
    }
    if lines.len() > MAX_MESSAGE_LINES {
        lines.splice(
            MAX_MESSAGE_LINES * 3 / 4..lines.len() - MAX_MESSAGE_LINES / 4,
            ["..."],
        );
    }
    lines.join("\n").trim().to_owned()
}

/// A project may set its own, and every platform would then be the same.
fn require_compilers(wanted: &Compilers, units: &[Unit], platform: &str) -> Result<()> {
    let real = |path: &Path| dunce::canonicalize(which::which(path).ok()?).ok();
    for unit in units {
        let wanted = match unit.source.extension().and_then(|it| it.to_str()) {
            Some("c") => &wanted.c,
            Some("cc" | "cpp" | "cxx") => &wanted.cxx,
            _ => continue,
        };
        if let Some(wanted) = wanted
            .as_deref()
            .filter(|it| real(it) != real(unit.words[0].as_ref()))
        {
            return Err(Error::Unable(format!(
                "{} was compiled by {}, and {platform} names {}; let the project set its compiler only if none is given",
                unit.source.display(),
                unit.words[0],
                wanted.display()
            )));
        }
    }
    Ok(())
}

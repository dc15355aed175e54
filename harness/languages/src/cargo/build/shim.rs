//! Compiling the shim, once for each toolchain and target, and getting it into an engine's process.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use driftless::protocol::SHIM_INTERFACE;
use driftless_core::error::{Error, Result};
use driftless_core::language::Preload;
use driftless_core::os::{files, lock, process};
use driftless_shim::{FLAGS, INTERFACE, SOURCES};

use super::recipe::{Recipe, Std};
use super::settings::Compiler;
use crate::cargo::toolchain::{Toolchain, tool};
use crate::cargo::workspace::CargoWorkspace;

const FILE: &str = "libdriftless_shim.so";

#[derive(Debug)]
pub(crate) struct Shim {
    toolchain: Toolchain,
    target: String,
    /// With the time at which it was last changed.
    linker: Option<(PathBuf, Option<SystemTime>)>,
    /// Where it is kept if the user has no cache folder to write in.
    fallback: PathBuf,
}

impl Shim {
    /// None unless the engine is linked dynamically with glibc, and has a prebuilt standard library.
    pub(super) fn of(workspace: &CargoWorkspace, compiler: &Compiler) -> Option<Self> {
        let is_static = compiler.cfg("target_feature").any(|it| it == "crt-static");
        (is_able(&compiler.target, &compiler.std) && !is_static).then(|| Self {
            toolchain: compiler.toolchain.clone(),
            target: compiler.target.clone(),
            linker: compiler.linker.clone(),
            fallback: workspace.target_dir.join("driftless"),
        })
    }

    /// For an engine that cargo does not build.
    pub(crate) fn for_recipe(recipe: &Recipe, target_dir: &Path) -> Option<Self> {
        let linker = recipe.linker.clone().or(which::which("cc").ok());
        let modified = linker
            .as_ref()
            .and_then(|it| it.metadata().ok()?.modified().ok());
        is_able(&recipe.target, &recipe.std).then(|| Self {
            toolchain: recipe.toolchain.clone(),
            target: recipe.target.clone(),
            linker: linker.map(|it| (it, modified)),
            fallback: target_dir.join("driftless"),
        })
    }

    /// Compiles it, unless that has been done.
    pub(crate) fn path(&self) -> Result<PathBuf> {
        let Self {
            toolchain,
            target,
            linker,
            ..
        } = self;
        let identity = (&toolchain.version, linker, SOURCES, SHIM_INTERFACE, FLAGS);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(identity);
        let name = format!("shim/{target}-{hash:016x}");
        let is_there = |folder: &PathBuf| std::fs::create_dir_all(folder).is_ok();
        let cached = files::cache_dir().ok().map(|cache| cache.join(&name));
        let folder = cached.filter(is_there).unwrap_or(self.fallback.join(name));
        let path = folder.join(FILE);
        if !path.is_file() {
            let _lock = lock::exclusive(&folder.join("lock"))?;
            if !path.is_file() {
                self.compile(&folder.join("build"), &path)?;
            }
        }
        Ok(path)
    }

    fn compile(&self, folder: &Path, path: &Path) -> Result<()> {
        for (name, text) in SOURCES.iter().chain([&(INTERFACE, SHIM_INTERFACE)]) {
            files::write(&folder.join(name), text)?;
        }
        let mut rustc = tool(&self.toolchain.rustc);
        rustc.current_dir(folder).arg(SOURCES[0].0).args(FLAGS);
        rustc.args(["-o", FILE, "--target", &self.target]);
        if let Some((linker, _)) = &self.linker {
            rustc.arg(joined([OsStr::new("-Clinker"), linker.as_os_str()], "="));
        }
        process::text(rustc)?;
        std::fs::rename(folder.join(FILE), path)
            .and_then(|()| std::fs::remove_dir_all(folder))
            .map_err(|error| Error::io("write", path, error))
    }
}

fn is_able(target: &str, std: &Std) -> bool {
    target.contains("-linux-gnu") && *std == Std::Prebuilt
}

impl Preload for Shim {
    fn add_to(&self, command: &mut Command) -> Result<()> {
        let path = self.path()?;
        let mut variables = vec![("LD_PRELOAD", path.as_os_str())];
        // The loader splits that list at spaces, but not its list of folders.
        if let (true, Some(folder)) = (path.to_string_lossy().contains(' '), path.parent()) {
            variables = vec![
                ("LD_PRELOAD", FILE.as_ref()),
                ("LD_LIBRARY_PATH", folder.as_os_str()),
            ];
        }
        let program = Path::new(command.get_program()).file_name();
        let is_qemu = program.is_some_and(|it| it.as_encoded_bytes().starts_with(b"qemu-"));
        for (name, ours) in variables {
            let list = in_front(command, name, ours, ":");
            if is_qemu {
                // It is for the program that qemu runs, and would not load into qemu itself.
                let setting = joined([name.as_ref(), &list], "=");
                let settings = in_front(command, "QEMU_SET_ENV", &setting, ",");
                command.env("QEMU_SET_ENV", settings);
            } else {
                command.env(name, list);
            }
        }
        Ok(())
    }
}

/// `ours`, and then whatever list the command would have had in this variable.
fn in_front(command: &Command, name: &str, ours: &OsStr, separator: &str) -> OsString {
    match process::variable(command, name).filter(|it| !it.is_empty()) {
        Some(theirs) => joined([ours, &theirs], separator),
        None => ours.to_owned(),
    }
}

fn joined(parts: [&OsStr; 2], separator: &str) -> OsString {
    parts.join(OsStr::new(separator))
}

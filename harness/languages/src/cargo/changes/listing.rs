//! The IR of one revision's own crates, and linking it again with probes.

use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::{BuildKind, Engine, Say};
use driftless_core::os::{files, process};
use walkdir::WalkDir;

use crate::cargo::CargoWorkspace;
use crate::cargo::build::recipe::Recipe;
use crate::cargo::build::{self, LINK_EXTENSION};
use crate::llvm::{self, Linkable};

pub(super) struct Listing {
    engine: Engine,
    /// The command that linked it, with the variables in front.
    link: Vec<String>,
    /// The adapter's is the last.
    pub(super) crates: Vec<String>,
    pub(super) texts: Vec<String>,
    pub(super) sysroot: PathBuf,
}

pub(super) type Listings = crate::llvm::Listings<Listing>;

impl Listing {
    pub(super) fn build(workspace: &CargoWorkspace, recipe: &Recipe, say: Say<'_>) -> Result<Self> {
        let recipes = std::slice::from_ref(recipe);
        let engine = build::build(workspace, recipes, BuildKind::Listed, say).remove(0)?;
        let lacks = |what: &str| Error::Unable(format!("rustc has left no {what}"));
        let (link, binary) =
            link_of(&engine.binary).ok_or_else(|| lacks("command that links the adapter"))?;
        let libraries = link.iter().map(Path::new).filter_map(|it| {
            let stem = it
                .file_name()?
                .to_str()?
                .strip_prefix("lib")?
                .strip_suffix(".rlib")?;
            Some(it.with_file_name(format!("{stem}.ll"))).filter(|it| it.is_file())
        });
        let modules = Vec::from_iter(libraries.chain([binary.with_extension("ll")]));
        let name = |file: &PathBuf| Some(file.file_stem()?.to_str()?.split('-').next()?.to_owned());
        let crates = Vec::from_iter(modules.iter().filter_map(name));
        let read = |file: &PathBuf| {
            std::fs::read_to_string(file).map_err(|error| Error::io("read", file, error))
        };
        Ok(Self {
            texts: modules.iter().map(read).collect::<Result<_>>()?,
            sysroot: recipe.toolchain.sysroot.clone(),
            engine,
            link,
            crates,
        })
    }

    /// Fails if a crate of the user's is linked and has no IR, since its changes would go unseen.
    pub(super) fn require(&self, name: &str) -> Result<()> {
        let is_linked = self
            .link
            .iter()
            .any(|it| it.contains(&format!("lib{name}-")) && it.ends_with(".rlib"));
        match is_linked && !self.crates.iter().any(|it| it == name) {
            true => Err(Error::Unable(format!("rustc has left no IR of {name}"))),
            false => Ok(()),
        }
    }
}

impl Linkable for Listing {
    fn texts(&self) -> &[String] {
        &self.texts
    }

    fn compile(&self, module: &Path, object: &Path) -> Result<()> {
        llvm::library::compile(&llvm_library(&self.sysroot)?, module, object)
    }

    /// Links these modules in front of the libraries, whose own copies are then never used.
    fn link(&self, mut objects: Vec<PathBuf>, folder: &Path) -> Result<Engine> {
        let binary = folder.join(self.engine.binary.file_name().unwrap_or_default());
        let (mut command, mut previous) = (Command::new("env"), "");
        for word in self.link.iter().skip_while(|it| *it == "env") {
            match word.as_str() {
                _ if previous == "-o" => command.arg(&binary),
                _ if word.contains("-cgu.") => command.args(objects.drain(..)),
                _ if word.ends_with("symbols.o") => &mut command,
                _ => command.arg(word),
            };
            previous = word;
        }
        command.current_dir(&self.engine.root);
        let output = process::output(command)?;
        if !output.status.success() {
            return Err(Error::Unable(format!(
                "cannot link the probes: {}",
                String::from_utf8_lossy(&output.stderr)
            )));
        }
        Ok(Engine {
            binary,
            ..self.engine.clone()
        })
    }
}

/// Cargo keeps a binary for each set of features, so the one that it has chosen is found by its bytes.
fn link_of(kept: &Path) -> Option<(Vec<String>, PathBuf)> {
    let bytes = std::fs::read(kept).ok()?;
    let all = WalkDir::new(kept.ancestors().nth(3)?).into_iter().flatten();
    let mut commands = all
        .map(|it| it.into_path())
        .filter(|it| files::has_extension(it, LINK_EXTENSION));
    commands.find_map(|file| {
        let binary = file.with_extension(kept.extension().unwrap_or_default());
        let is_it = binary.metadata().ok()?.len() == bytes.len() as u64
            && std::fs::read(&binary).ok()? == bytes;
        let words = shlex::split(&std::fs::read_to_string(&file).ok().filter(|_| is_it)?)?;
        Some((words, binary))
    })
}

/// A distribution's rustc has no LLVM of its own, but its driver is linked with the system's.
fn llvm_library(sysroot: &Path) -> Result<PathBuf> {
    const LEAST_BYTES: u64 = 1 << 20;
    let entries = Vec::from_iter(
        sysroot
            .join("lib")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path()),
    );
    let find = |start: &str| {
        let is_named = |path: &&PathBuf| {
            path.file_name()
                .is_some_and(|it| it.to_string_lossy().starts_with(start))
        };
        entries
            .iter()
            .filter(is_named)
            .find(|it| it.metadata().is_ok_and(|it| it.len() > LEAST_BYTES))
    };
    let found = find("libLLVM").or_else(|| find("librustc_driver")).cloned();
    found.ok_or_else(|| Error::Unable("this toolchain has LLVM in no shared library".to_owned()))
}

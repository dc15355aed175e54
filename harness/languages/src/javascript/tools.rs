//! The bundler and the runtimes that driftless installs for itself, in the user's cache.

use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::{files, lock, process};

use super::runtime::Runtime;
use crate::cargo::install::{apt, conda};
use crate::guest::Guest;

/// Pinned, since another version may make other code of the same source.
const ESBUILD: &str = "esbuild@0.28.2";
const BUN: &str = "bun@1";
/// What `host` gets on a machine without Node.
const DEFAULT_NODE: u32 = 24;

fn folder(name: &str) -> Result<PathBuf> {
    Ok(files::cache_dir()?.join("javascript").join(name))
}

/// The folder of that package, which is installed the first time.
pub(super) fn esbuild(node: &Path, say: Say<'_>) -> Result<PathBuf> {
    Ok(from_npm(ESBUILD, node, say)?.join("node_modules/esbuild"))
}

/// The guest as WebAssembly. The npm package brings it along, for machines without Rust.
pub(super) fn guest(say: Say<'_>) -> Result<PathBuf> {
    let guest = Guest {
        package: "guest",
        target: "wasm32-unknown-unknown",
        crate_type: "cdylib",
        features: &[],
        file: "guest.wasm",
    };
    std::env::var_os("DRIFTLESS_GUEST").map_or_else(|| guest.compiled(say), |it| Ok(it.into()))
}

/// Where a runtime is, if [`install`] has put it there.
pub(super) fn installed(runtime: Runtime) -> Result<Vec<PathBuf>> {
    Ok(match runtime {
        Runtime::Node(major) => {
            let prefix = node_prefix(major)?;
            vec![prefix.join("bin/node"), prefix.join("node")]
        }
        // It comes in a package for each kind of machine, and the first that starts will do.
        Runtime::Bun => {
            let packages = folder(BUN)?.join("node_modules/@oven").read_dir();
            let packages = packages.into_iter().flatten().flatten();
            let mut all = Vec::from_iter(packages.map(|it| it.path().join("bin/bun")));
            all.sort();
            all
        }
        Runtime::Chromium | Runtime::Firefox => Vec::new(),
    })
}

fn node_prefix(major: Option<u32>) -> Result<PathBuf> {
    folder(&format!("node-{}", major.unwrap_or(DEFAULT_NODE)))
}

/// `node` finds the Node whose npm installs packages.
pub(super) fn install(
    runtime: Runtime,
    node: impl FnOnce() -> Result<PathBuf>,
    say: Say<'_>,
) -> Result<()> {
    let _turn = lock::exclusive(&files::cache_dir()?.join("install.lock"))?;
    let from_apt = |package: &str| {
        say(&format!("installing {package} with apt"));
        apt(&[package.to_owned()].into())
    };
    let installed = match runtime {
        Runtime::Node(major) => {
            let version = major.unwrap_or(DEFAULT_NODE);
            say(&format!("installing Node {version} from conda-forge"));
            conda(&node_prefix(major)?, &[format!("nodejs={version}")])
        }
        Runtime::Bun => from_npm(BUN, &node()?, say).map(drop),
        Runtime::Chromium => from_apt("chromium"),
        Runtime::Firefox => from_apt("firefox-esr"),
    };
    installed.map_err(|error| match error {
        Error::Unable(why) => Error::Unable(format!(
            "cannot install {runtime}; put it on PATH, or name it as the platform's `runner`\n{why}"
        )),
        other => other,
    })
}

/// A package manager, which finds this Node first.
pub(super) fn manager(name: &str, node: &Path) -> Result<Command> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = node.parent().map(Path::to_owned).into_iter();
    let path = std::env::join_paths(std::env::split_paths(&inherited).chain(folders));
    let path = path.unwrap_or(inherited);
    let program = which::which_in(name, Some(&path), ".");
    let mut command =
        Command::new(program.map_err(|_| Error::Unable(format!("`{name}` is not on PATH")))?);
    command.env("PATH", path);
    Ok(command)
}

/// Installs one package in a folder of its own, unless that has been done, and returns the folder.
fn from_npm(package: &str, node: &Path, say: Say<'_>) -> Result<PathBuf> {
    let folder = folder(package)?;
    let complete = folder.join("complete");
    if !complete.is_file() {
        let _turn = lock::exclusive(&folder.join(lock::NAME))?;
        if !complete.is_file() {
            say(&format!("installing {package} from npm"));
            files::write(&folder.join("package.json"), "{}")?;
            let mut npm = manager("npm", node)?;
            // Its program comes as an optional dependency, and needs no script.
            let options = [
                "--ignore-scripts",
                "--include=optional",
                "--no-audit",
                "--no-fund",
            ];
            npm.current_dir(&folder)
                .args(["install", package])
                .args(options);
            npm.arg("--prefix").arg(&folder);
            process::text(npm)?;
            files::write(&complete, "")?;
        }
    }
    Ok(folder)
}

//! The bundler and the runtimes that driftless installs for itself, in the user's cache.

use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::scratch::ScratchFolder;
use driftless_core::os::{files, lock, process};
use driftless_core::program::PROGRAM;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::runtime::Runtime;
use crate::cargo::install::{apt, conda};
use crate::guest::Guest;

/// Pinned, since another version may make other code of the same source.
const ESBUILD: &str = "esbuild@0.28.2";
/// What the analyses need besides.
const PARSER: [&str; 2] = ["acorn@8.19.2", "eslint-scope@9.1.3"];
const BUN: &str = "bun@1";
/// What `host` gets on a machine without Node.
const DEFAULT_NODE: u32 = 24;

pub(super) const GUEST_VARIABLE: &str = "DRIFTLESS_GUEST";
pub(super) const GUEST: Guest<'_> = Guest {
    package: "guest",
    target: "wasm32-unknown-unknown",
    crate_type: "cdylib",
    features: &[],
    file: "guest.wasm",
};

fn folder(name: &str) -> Result<PathBuf> {
    Ok(files::cache_dir()?.join("javascript").join(name))
}

/// The folder of the packages that the scripts need, which are installed the first time.
pub(super) fn modules(parses: bool, node: &Path, say: Say<'_>) -> Result<PathBuf> {
    let all = [ESBUILD, PARSER[0], PARSER[1]];
    Ok(from_npm(&all[..if parses { 3 } else { 1 }], node, say)?.join("node_modules"))
}

/// The guest as WebAssembly. The npm package brings it along, for machines without Rust.
pub(super) fn guest(say: Say<'_>) -> Result<PathBuf> {
    std::env::var_os(GUEST_VARIABLE).map_or_else(|| GUEST.compiled(say), |it| Ok(it.into()))
}

/// The Node that bundles, and that serves the browsers.
pub(super) fn node(root: &Path) -> Result<PathBuf> {
    let any = Runtime::Node(None);
    let missing = |_| {
        Error::Unable(format!(
            "this takes {any}; run `{PROGRAM} platforms install host`"
        ))
    };
    any.find(None, root)?.map(|it| it.program).map_err(missing)
}

/// The source of `driftless-js`, in a folder that lasts as long as this does.
pub(super) struct Scripts {
    scratch: ScratchFolder,
    node: PathBuf,
}

impl Scripts {
    pub(super) fn new(parent: &Path, node: &Path) -> Result<Self> {
        let scripts = Self {
            scratch: ScratchFolder::new(parent),
            node: node.to_owned(),
        };
        for (name, text) in driftless_js::SOURCES {
            put(&scripts.path("source").join(name), text.as_bytes())?;
        }
        Ok(scripts)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs one, and reads what it prints.
    pub(super) fn run<T: DeserializeOwned>(
        &self,
        name: &str,
        mut job: Value,
        parses: bool,
        say: Say<'_>,
    ) -> Result<T> {
        job["modules"] = modules(parses, &self.node, say)?.to_str().into();
        put(&self.path("job.json"), job.to_string().as_bytes())?;
        let mut command = Command::new(&self.node);
        command.args([self.path("source").join(name), self.path("job.json")]);
        serde_json::from_str(&process::text(command)?)
            .map_err(|error| Error::Unable(format!("cannot read what {name} printed: {error}")))
    }
}

/// For a scratch folder, which no one else reads.
pub(super) fn put(path: &Path, contents: &[u8]) -> Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::fs::write(path, contents))
        .map_err(|error| Error::io("write", path, error))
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
        Runtime::Bun => from_npm(&[BUN], &node()?, say).map(drop),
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

/// Installs packages in a folder of their own, unless that has been done, and returns the folder.
fn from_npm(packages: &[&str], node: &Path, say: Say<'_>) -> Result<PathBuf> {
    let folder = folder(&packages.join("+"))?;
    let complete = folder.join("complete");
    if !complete.is_file() {
        let _turn = lock::exclusive(&folder.join(lock::NAME))?;
        if !complete.is_file() {
            say(&format!("installing {} from npm", packages.join(", ")));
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
                .arg("install")
                .args(packages)
                .args(options);
            npm.arg("--prefix").arg(&folder);
            process::text(npm)?;
            files::write(&complete, "")?;
        }
    }
    Ok(folder)
}

//! The build stage: bundles the game and the adapter around it into a folder that never changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::scratch::ScratchFolder;
use driftless_core::os::{files, lock, process};
use driftless_core::program::PROGRAM;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::runtime::{self, Kind};
use super::tools;
use super::workspace::JsWorkspace;

const KEPT_BUILDS: usize = 12;

/// Other contents for some files.
pub(super) type Texts = BTreeMap<PathBuf, String>;

/// One way to bundle the game.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Order {
    pub(super) kind: Kind,
    /// A bundler puts some variables into the code.
    pub(super) env: BTreeMap<String, String>,
    pub(super) texts: Texts,
}

#[derive(Clone, Debug)]
pub(super) struct Built {
    pub(super) folder: PathBuf,
    pub(super) in_use: Arc<File>,
    pub(super) inputs: Inputs,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Inputs {
    pub(super) files: BTreeSet<PathBuf>,
    /// Those of them that are imported as text.
    pub(super) texts: BTreeSet<PathBuf>,
}

impl JsWorkspace {
    /// Answers in the order of `orders`, which all have the same texts.
    pub(super) fn bundle(
        &self,
        orders: &[Order],
        node: &Path,
        say: Say<'_>,
    ) -> Result<Vec<Result<Built>>> {
        let built = self.bundle_once(orders, node, say)?;
        if built.iter().all(Result::is_ok) || !self.lacks_dependencies() {
            return Ok(built);
        }
        // Only now, since most of a project's packages are tools that the rules do not import.
        if self.checkout.is_some() {
            self.install_dependencies(node, say)?;
            return self.bundle_once(orders, node, say);
        }
        let hint = |error| {
            Error::Unable(format!(
                "{error}\nthe project's dependencies are not installed; run `{PROGRAM} platforms install host`"
            ))
        };
        Ok(built.into_iter().map(|it| it.map_err(hint)).collect())
    }

    fn bundle_once(
        &self,
        orders: &[Order],
        node: &Path,
        say: Say<'_>,
    ) -> Result<Vec<Result<Built>>> {
        let (esbuild, wasm) = (tools::esbuild(node, say)?, tools::guest(say)?);
        let wasm = fs::read(&wasm).map_err(|error| Error::io("read", &wasm, error))?;
        let own = self.target_dir.join("driftless");
        files::write_if_changed(&own.join(".gitignore"), "*\n")?;
        let scratch = ScratchFolder::new(&own);
        let source = scratch.path().join("source");
        for (name, text) in driftless_js::SOURCES {
            put(&source.join(name), text.as_bytes())?;
        }
        let folder = |index: usize| scratch.path().join(index.to_string());
        let bundle = |(index, it): (usize, &Order)| json!({ "kind": it.kind, "env": it.env, "target": runtime::target(), "folder": folder(index).to_str() });
        let texts = orders.iter().flat_map(|it| &it.texts);
        let job = json!({
            "esbuild": esbuild.to_str(),
            "root": self.root.to_str(),
            "entry": self.entry,
            "texts": BTreeMap::from_iter(texts.map(|(path, text)| (path.to_string_lossy(), text))),
            "bundles": Vec::from_iter(orders.iter().enumerate().map(bundle)),
        });
        put(&source.join("job.json"), job.to_string().as_bytes())?;
        let mut command = Command::new(node);
        command.current_dir(&self.root);
        command.args(["build.mjs", "job.json"].map(|it| source.join(it)));
        let results: Vec<Result<Inputs, String>> = serde_json::from_str(&process::text(command)?)
            .map_err(|error| {
            Error::Unable(format!("cannot read what the bundler printed: {error}"))
        })?;

        let keep = |(index, result): (usize, Result<Inputs, String>)| {
            let failed = |why| Error::Unable(format!("{} does not build:\n{why}", self.entry));
            let inputs = result.map_err(failed)?;
            self.check_inputs(&inputs.files)?;
            put(&folder(index).join("guest.wasm"), &wasm)?;
            keep(&folder(index), &own.join("build"), inputs)
        };
        let built = results.into_iter().enumerate().map(keep).collect();
        lock::keep_newest(&own.join("build"), KEPT_BUILDS);
        Ok(built)
    }
}

/// For a scratch folder, which no one else reads.
fn put(path: &Path, contents: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .map_err(|error| Error::io("write", path, error))
}

/// Moves a build to a folder that is named after its contents, unless that has them already.
fn keep(fresh: &Path, store: &Path, inputs: Inputs) -> Result<Built> {
    let listed = fresh
        .read_dir()
        .map_err(|it| Error::io("read", fresh, it))?;
    let mut hasher = Sha256::new();
    for file in BTreeSet::from_iter(listed.flatten().map(|it| it.path())) {
        hasher.update(fs::read(&file).map_err(|it| Error::io("read", &file, it))?);
    }
    let home = store.join(hex::encode(&hasher.finalize()[..8]));
    let in_use = Arc::new(lock::shared(&home.join(lock::NAME))?);
    let folder = home.join("adapter");
    if let Err(error) = fs::rename(fresh, &folder)
        && !folder.is_dir()
    {
        return Err(Error::io("write", &folder, error));
    }
    Ok(Built {
        folder,
        in_use,
        inputs,
    })
}

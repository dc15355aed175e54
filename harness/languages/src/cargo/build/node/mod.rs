//! Node, which starts WebAssembly, and the glue that wasm-bindgen makes for a browser's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::model::target::System;
use driftless_core::os::{files, lock, process};

use super::recipe::Need;
use crate::cargo::toolchain::{COMPLETE, Toolchain, tool};
use crate::cargo::workspace::CargoWorkspace;
use crate::cargo::{command, lockfile};

pub const OLDEST_NODE: u32 = 20;
const WASI: (&str, &str) = ("wasi.cjs", include_str!("wasi.cjs"));
const WEB: (&str, &str) = ("web.mjs", include_str!("web.mjs"));

/// wasm-bindgen's own CLI takes many times as long to compile. Its `main` is called by our script, once
/// that has the memory.
const GENERATOR: &str = r#"fn main() {
    let paths = Vec::from_iter(std::env::args_os().skip(1));
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(&paths[0]).out_name("game").emit_start(false).web(true).unwrap();
    if let Err(error) = bindgen.generate(&paths[1]) {
        eprintln!("{error:#}");
        std::process::exit(1);
    }
}
"#;
const IMPORTS: &str = "export const { driftless_read, driftless_write, driftless_now, driftless_asset } = globalThis.driftless;\n";

/// The one on `PATH` if that is new enough, and else the one that `platforms install` has fetched.
pub(super) fn locate(needs: &mut Vec<Need>) -> Result<PathBuf> {
    let is_new_enough = |node: &PathBuf| {
        let mut command = tool(node);
        command.arg("--version");
        let version = process::text(command).unwrap_or_default();
        let major = version
            .trim_start_matches('v')
            .split('.')
            .next()
            .and_then(|it| it.parse::<u32>().ok());
        major >= Some(OLDEST_NODE)
    };
    let prefix = own_prefix()?;
    let own = prefix.join(if cfg!(windows) {
        "node.exe"
    } else {
        "bin/node"
    });
    let found = which::which("node")
        .ok()
        .filter(is_new_enough)
        .or(prefix.join(COMPLETE).is_file().then_some(own));
    needs.extend(found.is_none().then_some(Need::Node));
    Ok(found.unwrap_or_default())
}

pub fn own_prefix() -> Result<PathBuf> {
    Ok(files::cache_dir()?.join("node"))
}

/// Node's arguments before the binary. Its script is written into `folder`.
pub(super) fn arguments(system: System, folder: &Path) -> Result<Vec<OsString>> {
    let (name, text) = if system == System::Web { WEB } else { WASI };
    let script = folder.join(name);
    files::write_if_changed(&script, text)?;
    // Node's fast path for WASI calls can crash when one of them collects garbage.
    Ok(vec![
        "--no-warnings".into(),
        "--no-turbo-fast-api-calls".into(),
        script.into(),
    ])
}

/// The generator of glue for one version of the `wasm-bindgen` crate. No other version will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bindgen {
    pub version: String,
    folder: PathBuf,
}

impl Bindgen {
    /// None if the engine does not link that crate on this target.
    pub(super) fn of(
        workspace: &CargoWorkspace,
        target: &str,
        features: &[String],
        needs: &mut Vec<Need>,
    ) -> Result<Option<Self>> {
        // Asking cargo takes longer than looking.
        if std::fs::read_to_string(lockfile::path(&workspace.root))
            .is_ok_and(|it| !it.contains("wasm-bindgen"))
        {
            return Ok(None);
        }
        let mut linked = workspace
            .resolve_for(&workspace.package, target, features)?
            .into_iter();
        let Some(version) = linked
            .find(|it| it.name == "wasm-bindgen")
            .map(|it| it.version)
        else {
            return Ok(None);
        };
        let bindgen = Self {
            folder: files::cache_dir()?.join(format!("wasm-bindgen-{version}")),
            version,
        };
        needs.extend((!bindgen.program().is_file()).then(|| Need::Bindgen(bindgen.clone())));
        Ok(Some(bindgen))
    }

    fn program(&self) -> PathBuf {
        self.folder
            .join(format!("bin/bindgen{}", std::env::consts::EXE_SUFFIX))
    }

    pub fn install(&self, toolchain: &Toolchain) -> Result<()> {
        let source = self.folder.join("source");
        let manifest = format!(
            "[package]\nname = 'bindgen'\nversion = '0.0.0'\nedition = '2021'\n[workspace]\nresolver = '3'\n\
             [dependencies]\nwasm-bindgen-cli-support = '={}'\n[profile.release]\nopt-level = 1\n",
            self.version
        );
        files::write(&source.join("Cargo.toml"), manifest)?;
        files::write(&source.join("src/main.rs"), GENERATOR)?;
        let mut command = toolchain.run_cargo(&toolchain.cargo, &source);
        command.args([
            "install",
            "--quiet",
            "--path=.",
            "--root=..",
            "--target-dir=target",
        ]);
        command::text(command)?;
        std::fs::remove_dir_all(&source).map_err(|error| Error::io("remove", &source, error))
    }

    /// Writes the folder `glue` beside a binary that needs it, unless it is there.
    pub(super) fn generate(&self, binary: &Path) -> Result<()> {
        let (glue, partial) = (
            binary.with_file_name("glue"),
            binary.with_file_name("partial"),
        );
        let _turn = lock::exclusive(&binary.with_file_name("glue.lock"))?;
        let needs_glue = || {
            std::fs::read(binary)
                .is_ok_and(|it| memchr::memmem::find(&it, b"__wbindgen_placeholder__").is_some())
        };
        if glue.exists() || !needs_glue() {
            return Ok(());
        }
        let mut command = tool(self.program());
        command.args([binary, &partial]);
        process::text(command)?;
        files::write(&partial.join("package.json"), r#"{ "type": "module" }"#)?;
        files::write(&partial.join("driftless.mjs"), IMPORTS)?;
        let is_old = semver::Version::parse(&self.version)
            .is_ok_and(|it| it < semver::Version::new(0, 2, 93));
        let argument = if is_old { "module" } else { "{ module }" };
        let start = format!(
            "import {{ initSync }} from './game.js';\nexport const start = (module) => initSync({argument});\n"
        );
        files::write(&partial.join("start.mjs"), start)?;
        std::fs::rename(&partial, &glue).map_err(|error| Error::io("create", &glue, error))
    }
}

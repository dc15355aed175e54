//! One run of cargo.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use cargo_metadata::Message;
use driftless_core::error::{Error, Result};

use super::freshness::CompiledFiles;
use super::inputs::{self, Inputs};
use super::settings::{Compiler, Settings, debug_assertions};
use super::store::{KeptBinary, Store};
use super::{additions, mirror, shared};
use crate::cargo::build::recipe::Std;
use crate::cargo::workspace::{CargoWorkspace, canonical};
use crate::cargo::{command, lockfile};

#[derive(Clone, Debug)]
pub(super) struct Built {
    pub(super) binary: KeptBinary,
    pub(super) debug_assertions: bool,
    pub(super) inputs: Arc<Inputs>,
}

/// What a build may keep from earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reuse {
    /// Whatever has not changed.
    Everything,
    /// Only crates from registries and git. Local packages are compiled again.
    Dependencies,
}

/// Whether nothing has been built with these settings yet.
pub(super) fn is_cold(workspace: &CargoWorkspace, settings: &Settings) -> bool {
    !Store::folder_of(&workspace.target_dir, (&workspace.root, &settings.compiler)).exists()
}

/// `names` are the platforms that share this build.
pub(super) fn compile(
    workspace: &CargoWorkspace,
    settings: &Settings,
    names: &str,
    reuse: Reuse,
) -> Result<Built> {
    let compiler = &settings.compiler;
    // Workspaces can share a target directory, and cargo would take one's files for the other's.
    let store = Store::open(&workspace.target_dir, (&workspace.root, compiler))?;
    let mut compiled = CompiledFiles::load(&store.digests_file()).unwrap_or_default();
    let mut stale = compiled.find_stale_scripts(workspace);
    if compiled.find_hidden_edits(store.last_build()) || reuse == Reuse::Dependencies {
        stale.extend(compiled.packages.iter().cloned());
    }
    if !stale.is_empty() || reuse == Reuse::Dependencies {
        clean(workspace, compiler, &store, &stale)?;
    }
    compiled.save(&store.digests_file())?;
    shared::take(settings, &store);

    let output = command::output(build(workspace, settings, &store)?)?;
    let is_users = |path: &Path| !path.starts_with(compiler.toolchain.sysroot.join("lib/rustlib"));
    let (mut local, mut scripts, mut foreign, mut outputs) =
        (Vec::new(), Vec::new(), HashSet::new(), Vec::new());
    for message in Message::parse_stream(&output.stdout[..]).flatten() {
        match message {
            Message::CompilerArtifact(artifact) => {
                let is_local = artifact.package_id.repr.contains("path+file:")
                    && is_users(artifact.manifest_path.as_ref());
                // Cargo names a package outside the workspace by its whole path, so no revision has another of that name.
                let manifest = artifact.manifest_path.as_std_path();
                let is_outside = |path: &Path| !path.starts_with(&workspace.root);
                if !is_local
                    || is_outside(manifest) && canonical(manifest).is_ok_and(|it| is_outside(&it))
                {
                    foreign.insert(artifact.package_id.clone());
                    outputs.extend(artifact.filenames.iter().map(PathBuf::from));
                }
                local.extend(is_local.then_some(artifact));
            }
            Message::BuildScriptExecuted(script) => scripts.push(script),
            _ => {}
        }
    }
    // Also after a failure, which stale native code can cause by lacking a function.
    let mut is_current = true;
    for program in local.iter().filter(|it| it.target.is_custom_build()) {
        for run in scripts
            .iter()
            .filter(|it| it.package_id == program.package_id)
        {
            is_current &= compiled.add_script(workspace, program, run);
        }
    }
    compiled.save(&store.digests_file())?;
    if !is_current {
        drop(store);
        return compile(workspace, settings, names, reuse);
    } else if !output.status.success() {
        let message = without_progress(&String::from_utf8_lossy(&output.stderr));
        let error = Error::Unable(format!(
            "cannot build {names}:\n{message}{}",
            help(compiler)
        ));
        return Err(lockfile::explain(error, workspace));
    }
    outputs.extend(
        scripts
            .iter()
            .filter(|it| foreign.contains(&it.package_id))
            .map(|it| PathBuf::from(&it.out_dir)),
    );
    shared::offer(settings, &store, &outputs);
    let mut binaries = local.iter().filter(|a| a.target.name == workspace.binary);
    let Some((path, artifact)) = binaries.find_map(|a| Some((a.executable.as_ref()?, a))) else {
        return Err(Error::Unable(format!("cargo made no binary for {names}")));
    };

    let rule = path.with_extension("d");
    let rule =
        fs::read_to_string(&rule).map_err(|error| Error::io("read", rule.as_ref(), error))?;
    let listed = inputs::in_rule(&rule).into_iter();
    let listed = listed.map(|input| workspace.root.join(input));
    // What build scripts write changes during a build, and follows from the other inputs.
    let listed = listed.filter(|input| {
        is_users(input)
            && !input.starts_with(store.target_dir())
            && !mirror::holds(workspace, input)
    });
    compiled.add_new(listed.clone());
    let ids = local
        .iter()
        .map(|artifact| artifact.package_id.repr.clone());
    compiled.packages.extend(ids);
    compiled.keep_scripts(&local);
    compiled.save(&store.digests_file())?;
    let inputs = Inputs::of(workspace, listed, &local, &scripts);
    if let Some(checkout) = &workspace.checkout {
        inputs.check_inside(workspace, checkout)?;
    }

    // On Windows, backtraces need the debug information to lie beside the binary.
    let symbols = artifact
        .filenames
        .iter()
        .find(|file| file.extension() == Some("pdb"));
    let kind = (&settings.features, settings.kind);
    let profile = &artifact.profile;
    Ok(Built {
        binary: store.keep(kind, path.as_ref(), symbols.map(AsRef::as_ref))?,
        debug_assertions: debug_assertions(
            &profile.opt_level,
            profile.debug_assertions,
            &compiler.rustflags,
        ),
        inputs: Arc::new(inputs),
    })
}

/// For an engine that may build everywhere but on this target.
fn help(
    Compiler {
        target, toolchain, ..
    }: &Compiler,
) -> String {
    if *target == toolchain.host {
        return String::new();
    }
    format!(
        "\nhelp: if it builds on host, a dependency may need a feature on this target, as `getrandom` \
         does for browsers. Switch that on in golden/Cargo.toml, under [target.{target}.dependencies]. \
         If you do not ship to this target, remove its file from platforms/"
    )
}

/// Makes cargo forget what it built of these packages, or failing that everything.
fn clean(
    workspace: &CargoWorkspace,
    compiler: &Compiler,
    store: &Store,
    packages: &BTreeSet<String>,
) -> Result<()> {
    let mut cargo = command("clean", workspace, compiler, store);
    cargo.args(packages.iter().map(|id| format!("--package={id}")));
    let folder = store.target_dir();
    if command::output(cargo)?.status.success() || !folder.exists() {
        return Ok(());
    }
    fs::remove_dir_all(&folder).map_err(|error| Error::io("remove", &folder, error))
}

fn command(verb: &str, workspace: &CargoWorkspace, compiler: &Compiler, store: &Store) -> Command {
    let mut cargo = compiler
        .toolchain
        .run_cargo(&compiler.cargo, &workspace.root);
    cargo
        .args([verb, "--locked"])
        .arg("--manifest-path")
        .arg(workspace.root.join("golden/Cargo.toml"));
    cargo.args(["--target", &compiler.target, "--profile", &compiler.profile]);
    store.direct(&mut cargo);
    cargo
}

fn build(workspace: &CargoWorkspace, settings: &Settings, store: &Store) -> Result<Command> {
    let compiler = &settings.compiler;
    let mut cargo = command("rustc", workspace, compiler, store);
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.arg(format!("--bin={}", workspace.binary));
    compiler.set_linkers(&mut cargo);

    let mut rustflags = compiler.rustflags.clone();
    if let Std::Source { wasi_libc } = &compiler.std {
        cargo.arg("-Zbuild-std=std,panic_abort");
        compiler.allow_nightly_flags(&mut cargo);
        if let Some(libc) = wasi_libc.as_deref().map(Path::display) {
            rustflags.push("-Clink-self-contained=no".into());
            rustflags.push(format!("-Clink-arg={libc}/crt1-command.o"));
            rustflags.push(format!("-Lnative={libc}"));
        }
    }
    // Cargo ignores every other source of rustflags once this is set, so it holds the user's too.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", rustflags.join("\x1f"));

    additions::apply(&mut cargo, workspace, settings)?;
    Ok(cargo)
}

/// What cargo printed, without the lines that only say what it was busy with.
fn without_progress(stderr: &str) -> String {
    const VERBS: [&str; 7] = [
        "Adding",
        "Blocking",
        "Compiling",
        "Downloaded",
        "Downloading",
        "Locking",
        "Updating",
    ];
    // Cargo aligns its verbs to the right, in twelve columns.
    let is_progress = |line: &str| {
        line.get(..12)
            .is_some_and(|verb| VERBS.contains(&verb.trim_start()))
    };
    let lines: Vec<_> = stderr.lines().filter(|line| !is_progress(line)).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_keeps_the_compilers_words_and_drops_cargos_progress() {
        let stderr =
            "   Compiling golden v0.1.0\nerror[E0425]: no `é` here\n --> src/main.rs:1:1\n";
        assert_eq!(
            without_progress(stderr),
            "error[E0425]: no `é` here\n --> src/main.rs:1:1"
        );
    }
}

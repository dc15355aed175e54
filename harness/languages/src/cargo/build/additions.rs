//! What each kind of build adds to the engine: a feature, flags for the user's own packages, and for
//! the log, the shim at the link. A plain build gets nothing.

use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::BuildKind;
use driftless_core::model::target::{System, Triple};

use super::settings::Settings;
use super::shim::Shim;
use super::{instrument, mirror};
use crate::cargo::workspace::CargoWorkspace;

const LOG_FLAGS: [&str; 9] = [
    // Full debug information also gives each variable a store of its own.
    "-Cdebuginfo=2",
    "-Cstrip=none",
    "-Cforce-frame-pointers=yes",
    // These names hold a generic function's types.
    "-Csymbol-mangling-version=v0",
    // Else an unoptimised dependency lends its copies of std's generic code, which have no callbacks.
    "-Zshare-generics=no",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-trace-pc",
    "-Cllvm-args=-sanitizer-coverage-trace-loads",
    "-Cllvm-args=-sanitizer-coverage-trace-stores",
];

const LISTING_FLAGS: [&str; 8] = [
    instrument::EMIT_IR,
    // For lines, and for the field at each offset.
    "-Cdebuginfo=2",
    "-Ccodegen-units=1",
    // Not even `#[inline(always)]` is followed.
    "-Cno-prepopulate-passes",
    "-Cpasses=name-anon-globals",
    "-Csymbol-mangling-version=v0",
    // Else what a generic function does would be hidden whenever a dependency has a copy.
    "-Zshare-generics=no",
    "-Awarnings",
];

/// Only a build that the shim logs has this flag.
pub(super) const LOG_BLOCKS: &str = "-Cllvm-args=-sanitizer-coverage-level=2";

/// Completes a `cargo rustc` command.
pub(super) fn apply(
    cargo: &mut Command,
    workspace: &CargoWorkspace,
    settings: &Settings,
) -> Result<()> {
    let Settings { compiler, kind, .. } = settings;
    let has_shim =
        matches!(kind, BuildKind::Logged { .. }) && workspace.library_has_feature("adapter")?;
    let flags = flags(settings, has_shim);
    if !flags.is_empty() {
        let optimized = !matches!(
            kind,
            BuildKind::Listed
                | BuildKind::Traced { optimized: false }
                | BuildKind::Logged { optimized: false }
        );
        let mut names = Vec::from_iter(workspace.local_packages()?.into_iter().map(|it| it.name));
        if matches!(kind, BuildKind::Counted { .. }) {
            names.extend(workspace.wrapped_packages()?);
        }
        instrument::packages(cargo, &names, &compiler.profile, &flags, optimized)?;
    }
    cargo.args(
        settings
            .features
            .iter()
            .map(|it| format!("--features={it}")),
    );
    let of_library = |feature| format!("--features={}/{feature}", workspace.library);
    match kind {
        BuildKind::Plain => cargo,
        // With LTO, the adapter's IR would be that of all crates at once.
        BuildKind::Listed => cargo
            .arg(format!("--config=profile.'{}'.lto=false", compiler.profile))
            .env("CARGO_INCREMENTAL", "0"),
        BuildKind::Strategies => cargo.arg("--features=strategies"),
        // An explorer catches panics, where an abort would cost it a new process each time.
        BuildKind::Counted { .. } => cargo.arg(of_library("coverage")).arg(format!(
            "--config=profile.'{}'.panic='unwind'",
            compiler.profile
        )),
        BuildKind::Logged { .. } if has_shim => {
            let no_shim = || Error::Unable(format!("{} can load no shim", compiler.target));
            let shim = Shim::of(workspace, compiler).ok_or_else(no_shim)?.path()?;
            cargo.args(["--", &format!("-Clink-arg={}", shim.display())])
        }
        // An earlier library keeps the log itself, under this feature.
        BuildKind::Traced { .. } | BuildKind::Logged { .. } => cargo.arg(of_library("trace")),
        BuildKind::Sanitized
        | BuildKind::Pinned(_)
        | BuildKind::Locals { .. }
        | BuildKind::OtherRand => {
            return Err(Error::Unable("only C and C++ have such a build".to_owned()));
        }
        BuildKind::OtherLineEndings(number) => {
            cargo.env(mirror::VARIABLE, mirror::folder(workspace, *number))
        }
    };
    Ok(())
}

/// For rustc, on the user's own packages.
fn flags(Settings { compiler, kind, .. }: &Settings, has_shim: bool) -> Vec<String> {
    let system = Triple(&compiler.target).system();
    let flags = match kind {
        BuildKind::Listed => LISTING_FLAGS.into(),
        BuildKind::Counted { has_threads } => {
            // rustc counts with atomic instructions, which take most of a busy tick. Older
            // compilers have another name for the pass that makes them plain.
            let can_lower = !has_threads && compiler.toolchain.release.minor >= 82;
            let lowering = can_lower.then_some("-Cpasses=lower-atomic");
            coverage_flags(system).into_iter().chain(lowering).collect()
        }
        BuildKind::Traced { .. } => trace_flags(system, compiler.target == compiler.toolchain.host),
        BuildKind::Logged { .. } if has_shim => [&LOG_FLAGS[..], &[LOG_BLOCKS]].concat(),
        // An earlier library takes every block for a call.
        BuildKind::Logged { .. } => {
            [&LOG_FLAGS[..], &["-Cllvm-args=-sanitizer-coverage-level=1"]].concat()
        }
        BuildKind::OtherLineEndings(number) => {
            return vec![format!("--cfg=driftless_mirror_{number}")];
        }
        _ => Vec::new(),
    };
    flags.into_iter().map(str::to_owned).collect()
}

fn trace_flags(system: System, is_for_host: bool) -> Vec<&'static str> {
    let mut flags = vec!["-Cdebuginfo=2", "-Cstrip=none"];
    // A bundle of symbols would stay behind when the binary is kept.
    flags.extend((system == System::MacOs).then_some("-Csplit-debuginfo=unpacked"));
    // A function that ends in a call of system maths would jump there, and leave the stack.
    // `-disable-tail-calls` has no effect under rustc, but the quick selector makes none.
    flags.extend((system == System::Linux && is_for_host).then_some("-Cllvm-args=-fast-isel"));
    flags
}

fn coverage_flags(system: System) -> Vec<&'static str> {
    let mut flags = vec![
        "-Cinstrument-coverage",
        "-Cstrip=none",
        "-Cpasses=sancov-module",
        "-Cllvm-args=-sanitizer-coverage-level=3",
        "-Cllvm-args=-sanitizer-coverage-trace-compares",
    ];
    // Without it, GNU ld keeps the counters of code that the adapter does not link.
    flags.extend((system == System::Linux).then_some("-Clink-arg=-Wl,-z,start-stop-gc"));
    flags
}

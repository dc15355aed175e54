//! What each kind of build adds to the engine: features of the library, flags for the user's own
//! packages, and wrappers at the link.
//!
//! A feature makes cargo compile the library again, so the kinds that most findings need have none.

use std::process::Command;

use driftless::protocol::WRAPPED;
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::target::{System, Triple};

use super::settings::Settings;
use super::{instrument, mirror};
use crate::cargo::workspace::{CargoWorkspace, LIBRARY};

/// Asks the library for the log and the wrappers.
const INSTRUMENTS: &str = "DRIFTLESS_INSTRUMENTS";
/// Tells `main!` that the link has wrappers.
const WRAPS: &str = "DRIFTLESS_WRAPS";

const LOG_FLAGS: [&str; 9] = [
    // Full debug information also gives each variable a store of its own.
    "-Cdebuginfo=2",
    "-Cstrip=none",
    "-Cforce-frame-pointers=yes",
    // These names hold a generic function's types.
    "-Csymbol-mangling-version=v0",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=1",
    "-Cllvm-args=-sanitizer-coverage-trace-pc",
    "-Cllvm-args=-sanitizer-coverage-trace-loads",
    "-Cllvm-args=-sanitizer-coverage-trace-stores",
];

/// Completes a `cargo rustc` command.
pub(super) fn apply(
    cargo: &mut Command,
    workspace: &CargoWorkspace,
    settings: &Settings,
) -> Result<()> {
    let profile = &settings.compiler.profile;
    set_library_up(cargo, settings);

    let flags = flags(settings);
    if !flags.is_empty() {
        instrument::local_packages(cargo, workspace, profile, &flags)?;
    }
    match settings.kind {
        BuildKind::Logged => {
            for package in workspace.local_packages()? {
                instrument::set(cargo, profile, &package.spec, "opt-level=0");
            }
        }
        BuildKind::OtherLineEndings(number) => {
            cargo.env(mirror::VARIABLE, mirror::folder(workspace, number));
        }
        _ => {}
    }
    let features = features(workspace, settings)?;
    cargo.args(features.iter().map(|it| format!("--features={it}")));

    cargo.env_remove(WRAPS);
    if settings.probes() {
        cargo.env(WRAPS, "1").arg("--");
        cargo.args(
            WRAPPED
                .iter()
                .map(|it| format!("-Clink-arg=-Wl,--wrap={it}")),
        );
    }
    Ok(())
}

/// The library is the largest crate of a small engine's build, so it gets settings that compile
/// quickly. Its generic code, such as the digest, is compiled with the adapter and keeps the profile's.
fn set_library_up(cargo: &mut Command, settings: &Settings) {
    let profile = &settings.compiler.profile;
    cargo
        .env("DRIFTLESS_INTERPOSE", "1")
        .env_remove(INSTRUMENTS);
    // Nearly every finding is traced on the host, so its plain build has the library for that already.
    let level = if settings.is_like_host || settings.logs() || settings.kind == BuildKind::Probed {
        cargo.env(INSTRUMENTS, "1");
        // At a lower level, it would lend its copies of std's generic code to the logged packages.
        "opt-level=2"
    } else if profile != "dev" {
        "opt-level='s'"
    } else {
        return;
    };
    for setting in [level, "codegen-units=1"] {
        instrument::set(cargo, profile, LIBRARY, setting);
    }
}

fn features(workspace: &CargoWorkspace, settings: &Settings) -> Result<Vec<String>> {
    let of_library = |feature| format!("{}/{feature}", workspace.library);
    let mut features = settings.features.clone();
    features.extend(match settings.kind {
        BuildKind::Strategies => Some("strategies".to_owned()),
        BuildKind::Coverage => Some(of_library("coverage")),
        BuildKind::Traced | BuildKind::Unoptimized | BuildKind::Debuggable => {
            Some(of_library("trace"))
        }
        _ => None,
    });
    // The first release's library has its wrappers behind a feature, and cannot log.
    if settings.probes() && !settings.logs() && workspace.library_has_feature("probe")? {
        features.push(of_library("probe"));
    }
    Ok(features)
}

/// For rustc, on the user's own packages.
fn flags(settings: &Settings) -> Vec<String> {
    let system = Triple(&settings.compiler.target).system();
    let flags = match settings.kind {
        BuildKind::Plain | BuildKind::Probed | BuildKind::Strategies => Vec::new(),
        BuildKind::Coverage => coverage_flags(system),
        BuildKind::Logged | BuildKind::LoggedOptimized => LOG_FLAGS.into(),
        BuildKind::Debuggable => vec!["-Cdebuginfo=2", "-Cstrip=none"],
        // A function that ends in a call of system maths would jump there, and leave the stack.
        // `-disable-tail-calls` has no effect under rustc, but the quick selector makes none.
        BuildKind::Traced if settings.is_like_host && settings.probes() => {
            [trace_flags(system), vec!["-Cllvm-args=-fast-isel"]].concat()
        }
        BuildKind::Traced => trace_flags(system),
        BuildKind::Unoptimized => [trace_flags(system), vec!["-Copt-level=0"]].concat(),
        BuildKind::OtherLineEndings(number) => {
            return vec![format!("--cfg=driftless_mirror_{number}")];
        }
    };
    flags.into_iter().map(str::to_owned).collect()
}

fn trace_flags(system: System) -> Vec<&'static str> {
    let mut flags = vec!["-Cdebuginfo=1", "-Cstrip=none"];
    // A bundle of symbols would stay behind when the binary is kept.
    flags.extend((system == System::MacOs).then_some("-Csplit-debuginfo=unpacked"));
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

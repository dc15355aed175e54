//! Instrumenting only the user's own packages, so that their dependencies are not compiled again.
//!
//! Stable cargo has no flags for single packages, but it has profiles for them. Each package gets
//! a number of codegen units that nobody would choose, which makes cargo keep that build apart.
//! This program then stands in front of rustc, and adds the flags where it sees the number.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use driftless_core::error::{Error, Result};
use sha2::{Digest, Sha256};

use super::{additions, mirror, native};

/// The marker and then the flags, separated as in `CARGO_ENCODED_RUSTFLAGS`.
const VARIABLE: &str = "DRIFTLESS_INSTRUMENT";

pub(super) const EMIT_IR: &str = "--emit=llvm-ir";
/// Of the file beside a binary with IR that holds the command which linked it.
pub(crate) const LINK_EXTENSION: &str = "link";

/// Makes a cargo command compile these packages with these flags. They go by their bare names, as in a
/// manifest's own override, since cargo refuses two spellings.
pub(super) fn packages(
    cargo: &mut Command,
    names: &[String],
    profile: &str,
    flags: &[String],
    optimized: bool,
) -> Result<()> {
    let flags = flags.join("\x1f");
    // Cargo does not see the flags, so other flags must have another number.
    let hash = Sha256::digest(&flags);
    let units = 1000 + u32::from(u16::from_le_bytes([hash[0], hash[1]]));
    for name in names {
        let table = format!("--config=profile.'{profile}'.package.'{name}'");
        cargo.arg(format!("{table}.codegen-units={units}"));
        cargo.args((!optimized).then(|| format!("{table}.opt-level=0")));
    }
    let program = std::env::current_exe()
        .map_err(|error| Error::Unable(format!("cannot find this program: {error}")))?;
    cargo
        .env("RUSTC_WRAPPER", program)
        .env(VARIABLE, format!("codegen-units={units}\x1f{flags}"));
    Ok(())
}

/// Runs rustc if cargo has started this program in front of it, and else does nothing.
pub fn wrap_rustc(arguments: &[OsString]) -> Option<ExitCode> {
    let setting = std::env::var(VARIABLE).ok()?;
    let (marker, flags) = setting.split_once('\x1f')?;
    let [_, rustc, arguments @ ..] = arguments else {
        return None;
    };
    // Build scripts and macros are compiled without `--target`, and do not link the callbacks.
    let is_marked = [marker, "--target"]
        .iter()
        .all(|word| arguments.iter().any(|it| it == word));
    let flags = flags.split('\x1f').filter(|_| is_marked);
    let mut rustc = Command::new(rustc);
    let arguments = &if is_marked {
        without_remapping(arguments)
    } else {
        arguments.to_vec()
    };
    match std::env::var_os(mirror::VARIABLE).filter(|_| is_marked) {
        Some(folder) => mirror::compile_in(folder.as_ref(), &mut rustc, arguments),
        None => drop(rustc.args(arguments)),
    }
    if is_marked && setting.contains("\x1f-Z") {
        rustc.env("RUSTC_BOOTSTRAP", "1");
    }
    let binary = binary_of(arguments).filter(|_| is_marked && setting.contains(EMIT_IR));
    if let Some(binary) = &binary {
        // The object files stay, since the binary is linked again with probes.
        let objects = binary.with_extension("objects");
        std::fs::remove_dir_all(&objects).ok();
        std::fs::create_dir_all(&objects).ok();
        let link = binary.with_extension(LINK_EXTENSION);
        rustc.args([
            "-Csave-temps",
            &format!("-Ztemps-dir={}", objects.display()),
        ]);
        rustc
            .arg(format!("--print=link-args={}", link.display()))
            .env("TMPDIR", objects);
    }
    let status = rustc.args(flags).status();
    let beside = binary
        .iter()
        .filter_map(|it| it.parent()?.read_dir().ok())
        .flatten()
        .flatten();
    for temporary in beside.filter(|it| {
        ["rustc", "rmeta"]
            .iter()
            .any(|start| it.file_name().to_string_lossy().starts_with(start))
            && it.path().extension().is_none()
    }) {
        std::fs::remove_dir_all(temporary.path()).ok();
    }
    let logs = setting.contains(additions::LOG_BLOCKS) && arguments.iter().any(|it| it == marker);
    let script = binary_of(arguments).filter(|it| logs && native::is_build_script(it));
    let is_built = status.is_ok_and(|status| status.success())
        && script.is_none_or(|it| native::wrap(&it).is_ok());
    Some(match is_built {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    })
}

/// The paths in an instrumented build must lead to the source.
fn without_remapping(arguments: &[OsString]) -> Vec<OsString> {
    const FLAG: &str = "--remap-path-prefix";
    let is_remapping = |at: &usize| {
        arguments[*at].to_string_lossy().starts_with(FLAG) || *at > 0 && arguments[at - 1] == FLAG
    };
    let kept = (0..arguments.len()).filter(|at| !is_remapping(at));
    kept.map(|at| arguments[at].clone()).collect()
}

/// What rustc writes with these arguments, without its extension, if that is a program.
fn binary_of(arguments: &[OsString]) -> Option<PathBuf> {
    let after = |flag: &str| {
        arguments
            .iter()
            .skip_while(|it| *it != flag)
            .nth(1)?
            .to_str()
    };
    let suffix = arguments
        .iter()
        .find_map(|it| it.to_str()?.strip_prefix("extra-filename="));
    let name = format!("{}{}", after("--crate-name")?, suffix.unwrap_or_default());
    (after("--crate-type")? == "bin").then_some(Path::new(after("--out-dir")?).join(name))
}

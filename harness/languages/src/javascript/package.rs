//! Making the npm package: this program, the guest, and the recorder and validator with their types.

use std::fs;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::{files, process};
use serde_json::json;

use super::tools::{self, Scripts};
use crate::guest::Guest;

/// Whether this program came in that package.
pub fn is_installed() -> bool {
    std::env::var_os(tools::GUEST_VARIABLE).is_some()
}

/// Writes the archive into `folder`, and returns its path. `others` are this program for further
/// systems, by Node's names, such as `darwin-arm64`.
pub fn pack(folder: &Path, others: &[(String, PathBuf)], say: Say<'_>) -> Result<PathBuf> {
    let node = tools::node(folder)?;
    let sessions = Guest {
        features: &["sessions"],
        ..tools::GUEST
    };
    let (guest, sessions) = (tools::guest(say)?, sessions.compiled(say)?);
    let scripts = Scripts::new(&files::cache_dir()?.join("javascript/packing"), &node)?;
    let package = scripts.path("source/package");
    let job = json!({ "folder": package.to_str(), "sessions": sessions.to_str() });
    scripts.run::<serde_json::Value>("pack.mjs", job, false, say)?;

    let manifest = files::read_text(&package.join("manifest.json"), 1 << 20)?;
    files::write(
        &package.join("package.json"),
        manifest.replace("@VERSION@", env!("CARGO_PKG_VERSION")),
    )?;
    fs::remove_file(package.join("manifest.json")).ok();
    let system = std::env::consts::OS
        .replace("macos", "darwin")
        .replace("windows", "win32");
    let cpu = std::env::consts::ARCH
        .replace("x86_64", "x64")
        .replace("aarch64", "arm64");
    let own = std::env::current_exe()
        .map_err(|error| Error::io("find", "this program".as_ref(), error))?;
    let mut copies = vec![(guest, "guest.wasm".to_owned())];
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        copies.push((package.with_file_name(licence), licence.to_owned()));
    }
    for (name, program) in [(format!("{system}-{cpu}"), own)].iter().chain(others) {
        let extension = if name.starts_with("win32") {
            ".exe"
        } else {
            ""
        };
        copies.push((program.clone(), format!("bin/{name}/driftless{extension}")));
    }
    for (from, name) in copies {
        let to = package.join(name);
        fs::create_dir_all(to.parent().unwrap_or(&package))
            .and_then(|()| fs::copy(&from, &to))
            .map_err(|error| files::bad_input(&from, error))?;
    }

    let mut npm = tools::manager("npm", &node)?;
    npm.current_dir(&package).args(["pack", "--silent"]);
    let name = process::text(npm)?.trim().to_owned();
    let archive =
        fs::read(package.join(&name)).map_err(|error| Error::io("read", name.as_ref(), error))?;
    files::write(&folder.join(&name), archive)?;
    Ok(folder.join(name))
}

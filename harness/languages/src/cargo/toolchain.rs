//! Finding the Rust toolchains that are installed. Nothing here downloads one.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::env::{self};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use driftless_core::error::{Error, Result};
use driftless_core::os::{files, process};
use semver::Version;

use crate::platform::is_safe_name;

/// Written last into a folder that we install, so that half of one is never used.
pub(crate) const COMPLETE: &str = "driftless-complete";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toolchain {
    /// What `rustc --version` prints.
    pub version: String,
    pub release: Version,
    /// The target that the compiler itself runs on.
    pub host: String,
    pub sysroot: PathBuf,
    pub rustc: PathBuf,
    pub cargo: PathBuf,
}

impl Toolchain {
    /// The toolchain that a folder asks for. If that is pinned but not installed, another one
    /// stands in to read manifests, and the pinned channel comes with it.
    pub fn for_folder(dir: &Path, chosen: Option<&str>) -> Result<(Self, Option<String>)> {
        let config = cargo_config2::Config::load_with_cwd(dir).map_err(config_error)?;
        if let Some(rustc) = config.build.rustc {
            let found = Self::behind(&rustc, dir, chosen)?;
            return Ok((Self { rustc, ..found }, None));
        }
        let rustc = Path::new("rustc");
        let found = Self::behind(rustc, dir, chosen);
        // rustup has weighed the toolchain file against its own overrides already.
        let settled = chosen.is_some() || found.as_ref().is_ok_and(|t| t.rustup_name().is_some());
        let pin = if settled { None } else { pinned_channel(dir)? };
        let Some(channel) = pin else {
            return Ok((found?, None));
        };
        let other = found.or_else(|_| Self::behind(rustc, &env::temp_dir(), None))?;
        Ok(match other.sibling(&channel)? {
            Some(pinned) => (pinned, None),
            None => (other, Some(channel)),
        })
    }

    /// The installed toolchain for a channel such as `1.85.1` or `nightly`, on the same host.
    pub fn sibling(&self, channel: &str) -> Result<Option<Self>> {
        if let Some(folder) = rustup_toolchains() {
            for name in [format!("{channel}-{}", self.host), channel.to_owned()] {
                if program(&folder.join(&name), "rustc").is_file() {
                    return Self::at(&folder.join(name)).map(Some);
                }
            }
        }
        if self.serves(channel) {
            return Ok(Some(self.clone()));
        }
        Self::from_conda(channel)
    }

    pub fn from_conda(version: &str) -> Result<Option<Self>> {
        let prefix = conda_prefix(version)?;
        if !prefix.join(COMPLETE).is_file() {
            return Ok(None);
        }
        let sysroot = if cfg!(windows) {
            prefix.join("Library")
        } else {
            prefix
        };
        Self::at(&sysroot).map(Some)
    }

    /// The toolchain that `rustc`, which may be one of rustup's proxies, stands for in `dir`.
    fn behind(rustc: &Path, dir: &Path, chosen: Option<&str>) -> Result<Self> {
        let mut command = tool(rustc);
        command.args(["--print", "sysroot"]).current_dir(dir);
        command.envs(chosen.map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command.env("RUST_BACKTRACE", "0");
        Self::at(Path::new(process::text(command)?.trim()))
    }

    fn at(sysroot: &Path) -> Result<Self> {
        static SEEN: Mutex<BTreeMap<PathBuf, Toolchain>> = Mutex::new(BTreeMap::new());
        let seen = || SEEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(toolchain) = seen().get(sysroot) {
            return Ok(toolchain.clone());
        }
        let locate = |name: &str| {
            let own = program(sysroot, name);
            if own.is_file() { own } else { name.into() }
        };
        let rustc = locate("rustc");
        let mut command = tool(&rustc);
        command.arg("-vV");
        let text = process::text(command)?;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let release = field("release: ").and_then(|release| release.parse().ok());
        let (Some(release), Some(host)) = (release, field("host: ")) else {
            let rustc = rustc.display();
            return Err(Error::Unable(format!(
                "`{rustc} -vV` names no version:\n{text}"
            )));
        };
        let toolchain = Self {
            version: text.lines().next().unwrap_or_default().to_owned(),
            release,
            host: host.to_owned(),
            sysroot: sysroot.to_owned(),
            cargo: locate("cargo"),
            rustc,
        };
        seen().insert(sysroot.to_owned(), toolchain.clone());
        Ok(toolchain)
    }

    fn serves(&self, channel: &str) -> bool {
        let Version {
            major, minor, pre, ..
        } = &self.release;
        match channel {
            "stable" => pre.is_empty(),
            "beta" | "nightly" => pre.starts_with(channel),
            _ => {
                pre.is_empty()
                    && [self.release.to_string(), format!("{major}.{minor}")]
                        .contains(&channel.into())
            }
        }
    }

    pub fn rustup_name(&self) -> Option<&str> {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let managed = real(self.sysroot.parent()?)? == real(&rustup_toolchains()?)?;
        self.sysroot.file_name()?.to_str().filter(|_| managed)
    }

    pub fn is_conda(&self) -> bool {
        self.sysroot.join("conda-meta").is_dir()
    }

    pub fn has_std(&self, target: &str) -> bool {
        let folder = self.sysroot.join("lib/rustlib").join(target).join("lib");
        let mut files = folder.read_dir().into_iter().flatten().flatten();
        files.any(|file| file.file_name().to_string_lossy().starts_with("libstd-"))
    }

    pub fn has_std_source(&self) -> bool {
        self.sysroot
            .join("lib/rustlib/src/rust/library/std/Cargo.toml")
            .is_file()
    }

    /// Starts `cargo` in `dir` with this compiler, whichever toolchain that cargo came with.
    pub fn run_cargo(&self, cargo: &Path, dir: &Path) -> Command {
        let mut command = tool(cargo);
        command.current_dir(dir).env("RUSTC", &self.rustc);
        command.env("CARGO_TERM_COLOR", "never");
        // For build scripts that call a proxy by name.
        command.envs(self.rustup_name().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command
    }
}

/// The toolchain that the user named, as in `cargo +nightly driftless`. rustup's proxies set the
/// same variable whenever they start anything, and then it must not override a toolchain file.
pub(crate) fn chosen_by_user(dir: &Path) -> Result<Option<String>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let proxies = variable("RUST_RECURSION_COUNT");
    let deliberate = match variable("RUSTUP_TOOLCHAIN_SOURCE").as_deref() {
        Some("cli") => true,
        // A second proxy takes the first one's choice for the user's.
        Some("env") => proxies.is_none_or(|count| count == "1"),
        Some(_) => false,
        // Before 1.29, rustup does not say.
        None => proxies.is_none() || pinned_channel(dir)?.is_none(),
    };
    Ok(variable("RUSTUP_TOOLCHAIN").filter(|_| deliberate))
}

/// The channel in the nearest toolchain file.
fn pinned_channel(dir: &Path) -> Result<Option<String>> {
    let names = ["rust-toolchain", "rust-toolchain.toml"];
    let mut paths = dir
        .ancestors()
        .flat_map(|dir| names.map(|name| dir.join(name)));
    let Some(path) = paths.find(|path| path.is_file()) else {
        return Ok(None);
    };
    let text = files::read_text(&path, 1 << 20)?;
    if is_safe_name(text.trim()) {
        return Ok(Some(text.trim().to_owned()));
    }
    let bad = |cause: String| Error::Input(format!("{}: {cause}", path.display()));
    let table: toml::Table = toml::from_str(&text).map_err(|error| bad(error.to_string()))?;
    match table
        .get("toolchain")
        .and_then(|table| table.get("channel")?.as_str())
    {
        Some(channel) if !is_safe_name(channel) => Err(bad(format!("{channel:?} is no channel"))),
        channel => Ok(channel.map(str::to_owned)),
    }
}

/// A command without what rustup and `cargo run` added to our own environment.
pub(crate) fn tool(program: impl AsRef<OsStr>) -> Command {
    const LEAKS: [&str; 9] = [
        "CARGO_BIN_",
        "CARGO_CRATE_NAME",
        "CARGO_MAKEFLAGS",
        "CARGO_MANIFEST_",
        "CARGO_PKG_",
        "CARGO_PRIMARY_PACKAGE",
        "CARGO_TARGET_TMPDIR",
        "RUSTUP_TOOLCHAIN",
        "RUST_RECURSION_COUNT",
    ];
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text == "CARGO" || LEAKS.iter().any(|leak| text.starts_with(leak)) {
            command.env_remove(&name);
        }
    }
    // With another toolchain's libraries on its path, rustc takes that toolchain's sysroot.
    for name in ["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"] {
        let Some(paths) = env::var_os(name) else {
            continue;
        };
        let ours = |path: &Path| path.join("rustlib").is_dir() && !path.starts_with("/usr");
        match env::join_paths(env::split_paths(&paths).filter(|path| !ours(path))) {
            Ok(rest) if !rest.is_empty() => command.env(name, rest),
            _ => command.env_remove(name),
        };
    }
    command.env("RUSTUP_AUTO_INSTALL", "0");
    command
}

pub(crate) fn config_error(error: cargo_config2::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Error::Unable(format!(
        "cannot read cargo's configuration: {}",
        causes.join(": ")
    ))
}

pub(crate) fn conda_prefix(version: &str) -> Result<PathBuf> {
    Ok(files::cache_dir()?.join(format!("rust-{version}")))
}

fn rustup_toolchains() -> Option<PathBuf> {
    let home = env::var_os("RUSTUP_HOME").map(PathBuf::from);
    Some(
        home.or_else(|| Some(dirs::home_dir()?.join(".rustup")))?
            .join("toolchains"),
    )
}

fn program(sysroot: &Path, name: &str) -> PathBuf {
    sysroot.join("bin").join(format!("{name}{EXE_SUFFIX}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(name: &str, text: &str) -> Result<Option<String>> {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join(name), text).unwrap();
        pinned_channel(&dir.path().join("member"))
    }

    #[test]
    fn both_forms_of_toolchain_file_pin_the_folders_below() {
        let expected = Ok(Some("1.85.1".into()));
        assert_eq!(pinned("rust-toolchain", "1.85.1\r\n"), expected);
        assert_eq!(
            pinned("rust-toolchain.toml", "toolchain.channel = '1.85.1'"),
            expected
        );
    }

    #[test]
    fn a_channel_cannot_be_a_path() {
        let found = pinned("rust-toolchain.toml", "toolchain.channel = '../other'");
        assert!(matches!(found, Err(Error::Input(_))));
    }
}

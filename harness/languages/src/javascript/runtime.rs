//! The runtime that a platform names, and finding it on this machine.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::NoEngine;
use driftless_core::model::target::Triple;
use driftless_core::os::process;
use serde::Serialize;

use super::tools;
use crate::platform::{Keys, Platform};

macro_rules! templates {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../templates/javascript/platforms/", $name, ".toml")))),*]
    };
}

/// The name and the file of each platform that comes with driftless.
pub const KNOWN: &[(&str, &str)] =
    templates!("host", "bun", "chromium", "firefox", "node-22", "node-24");

/// The adapter's own code needs it.
const OLDEST_NODE: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runtime {
    /// With its major version, unless any will do.
    Node(Option<u32>),
    Bun,
    Chromium,
    Firefox,
}

/// Runtimes of one kind get the same bundle. Packages may have other code for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Node,
    Bun,
    Browser,
}

/// A runtime that is installed.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub(super) runtime: Runtime,
    pub(super) program: PathBuf,
    /// Its name and version, as the adapter will report them from inside it.
    pub(super) identity: String,
}

impl Runtime {
    pub(super) fn of(platform: &Platform) -> Result<Self> {
        let bad =
            |cause: String| Error::Input(format!("platforms/{}.toml: {cause}", platform.name));
        platform.require_only(Keys::JavaScript)?;
        let name = platform.runtime.as_deref().unwrap_or("node");
        let major = name.strip_prefix("node-").and_then(|it| it.parse().ok());
        match name {
            "node" => Ok(Self::Node(None)),
            "bun" => Ok(Self::Bun),
            "chromium" => Ok(Self::Chromium),
            "firefox" => Ok(Self::Firefox),
            _ if major >= Some(OLDEST_NODE) => Ok(Self::Node(major)),
            _ => Err(bad(format!(
                "`{name}` is no runtime; choose bun, chromium, firefox, node, or node-{OLDEST_NODE} or later"
            ))),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Node(_) => "node",
            Self::Bun => "bun",
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        }
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Node(_) => Kind::Node,
            Self::Bun => Kind::Bun,
            Self::Chromium | Self::Firefox => Kind::Browser,
        }
    }

    /// Names on the `PATH` and whole paths, the likeliest first.
    fn candidates(self) -> Result<Vec<PathBuf>> {
        let names: &[&str] = match self {
            Self::Node(_) => &["node"],
            Self::Bun => &["bun"],
            Self::Chromium => &[
                "chromium",
                "google-chrome",
                "google-chrome-stable",
                "chromium-browser",
                "/Applications/Chromium.app/Contents/MacOS/Chromium",
                "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            ],
            Self::Firefox => &[
                "firefox-esr",
                "firefox",
                "/Applications/Firefox.app/Contents/MacOS/firefox",
            ],
        };
        let names = names.iter().map(PathBuf::from);
        Ok(names.chain(tools::installed(self)?).collect())
    }

    /// `own` is the program that a platform names, from the folder `root`.
    pub(super) fn find(self, own: Option<&String>, root: &Path) -> Result<Result<Found, NoEngine>> {
        let candidates = own.map_or_else(|| self.candidates(), |it| Ok(vec![it.into()]))?;
        for name in candidates {
            let Ok(program) = which::which_in(name, std::env::var_os("PATH"), root) else {
                continue;
            };
            let mut command = Command::new(&program);
            command.arg("--version").current_dir(root);
            let printed = process::text(command);
            process::check_interrupt()?;
            if let Some(identity) = printed.ok().and_then(|it| self.identity(&it)) {
                return Ok(Ok(Found {
                    runtime: self,
                    program,
                    identity,
                }));
            }
        }
        Ok(Err(NoEngine::Missing(match own {
            Some(program) => format!("{self} as `{program}`"),
            None => self.to_string(),
        })))
    }

    /// From what `--version` prints. None if that version will not do.
    fn identity(self, printed: &str) -> Option<String> {
        let words = printed
            .split_whitespace()
            .map(|it| it.trim_start_matches('v'));
        let (major, version) = words
            .filter_map(|it| Some((it.split_once('.')?.0.parse::<u32>().ok()?, it)))
            .next()?;
        match self {
            Self::Node(wanted) if major < OLDEST_NODE || wanted.is_some_and(|it| it != major) => {
                None
            }
            // A page is told only that much.
            Self::Chromium | Self::Firefox => Some(format!("{} {major}", self.name())),
            Self::Node(_) | Self::Bun => Some(format!("{} {version}", self.name())),
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(None) => write!(f, "Node {OLDEST_NODE} or later"),
            Self::Node(Some(major)) => write!(f, "Node {major}"),
            Self::Bun => f.write_str("Bun"),
            Self::Chromium => f.write_str("Chromium"),
            Self::Firefox => f.write_str("Firefox"),
        }
    }
}

/// What reports call the machine that a runtime is on.
pub(super) fn target() -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    format!("{}-{system}-js", std::env::consts::ARCH)
}

/// The platform's runtime, or why this machine has none.
pub(super) fn find(platform: &Platform, root: &Path) -> Result<Result<Found, NoEngine>> {
    let (runtime, here) = (Runtime::of(platform)?, target());
    let is_here = |host: &String| Triple(&here).runs(Triple(host));
    match platform.hosts.is_empty() || platform.hosts.iter().any(is_here) {
        true => runtime.find(platform.runner.first(), root),
        false => Ok(Err(NoEngine::Elsewhere)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runtime(text: &str) -> Result<Runtime> {
        Runtime::of(&Platform::parse("it", text).unwrap())
    }

    #[test]
    fn every_template_is_listed_and_names_a_runtime() {
        let parse = |&(name, text)| Platform::parse(name, text).unwrap();
        let listed = Vec::from_iter(KNOWN.iter().map(parse));
        let templates = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/javascript");
        assert_eq!(Platform::load_all(templates.as_ref()).unwrap(), listed);
        assert!(listed.iter().all(|it| Runtime::of(it).is_ok()));
    }

    #[test]
    fn a_file_that_would_be_played_as_host_in_silence_is_refused() {
        for text in [
            "profile = 'dev'",
            "runtime = 'safari'",
            "runtime = 'node-8'",
        ] {
            assert!(matches!(runtime(text), Err(Error::Input(_))), "{text}");
        }
        assert_eq!(runtime("runtime = 'node-26'"), Ok(Runtime::Node(Some(26))));
    }

    #[test]
    fn a_version_is_read_from_what_each_runtime_prints() {
        for (runtime, printed, expected) in [
            (Runtime::Node(None), "v20.20.2\n", Some("node 20.20.2")),
            (Runtime::Node(None), "v18.19.0\n", None),
            (Runtime::Node(Some(22)), "v24.1.0\n", None),
            (Runtime::Bun, "1.3.4\n", Some("bun 1.3.4")),
            (
                Runtime::Chromium,
                "Google Chrome 156.0.8.7 on 12.1",
                Some("chromium 156"),
            ),
            (
                Runtime::Firefox,
                "Mozilla Firefox 153.9.0esr",
                Some("firefox 153"),
            ),
            (Runtime::Firefox, "install it with snap", None),
        ] {
            assert_eq!(runtime.identity(printed).as_deref(), expected, "{printed}");
        }
    }
}

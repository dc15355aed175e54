//! How a platform's binary is started on this host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::model::target::{System, Triple};
use driftless_core::os::files;
use driftless_core::os::process;

use super::node;
use super::recipe::{Need, locate};
use crate::cargo::toolchain;
use crate::platform::Platform;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launcher {
    Direct,
    /// A program and its first arguments.
    Runner(PathBuf, Vec<String>),
    /// Wine and its first arguments, with a prefix of our own.
    Wine(PathBuf, Vec<String>, PathBuf),
    /// Node, with our script for this system.
    Node(PathBuf, System),
}

impl Launcher {
    /// `None` if this host can never start the platform's binaries.
    pub fn choose(
        platform: &Platform,
        host: Triple,
        root: &Path,
        needs: &mut Vec<Need>,
    ) -> Result<Option<Self>> {
        if !platform.hosts.is_empty() && !platform.hosts.iter().any(|name| name == host.0) {
            return Ok(None);
        }
        let target = platform.target.as_deref().map(Triple);
        // With a target, a runner is for the hosts that need one. Without, it always applies.
        if target.map_or(platform.runner.is_empty(), |target| host.runs(target)) {
            return Ok(Some(Self::Direct));
        }
        let target = target.unwrap_or(host);
        let Some((program, arguments)) = platform.runner.split_first() else {
            if target.is_for_node() {
                return Ok(Some(Self::Node(node::locate(needs)?, target.system())));
            }
            if host.leaves_to_another_host(target) {
                return Ok(None);
            }
            return Err(Error::Input(format!(
                "platforms/{}.toml: this machine cannot start a binary for {}; add a `runner` \
                 that can, or list in `hosts` only the machines that need none",
                platform.name, target.0
            )));
        };
        if target.system() == System::Linux && host.system() != System::Linux {
            return Ok(None);
        }
        if host.extends(target)
            && let Some(loader) = Self::loader(arguments)
        {
            return Ok(Some(loader));
        }
        let (program, arguments) = (locate(program, root, needs), arguments.to_vec());
        let is_wine = program
            .file_name()
            .is_some_and(|name| name == "wine" || name == "wine64");
        if !is_wine || platform.env.contains_key("WINEPREFIX") {
            return Ok(Some(Self::Runner(program, arguments)));
        }
        let prefix = files::cache_dir()?.join("wine");
        if !prefix.join(toolchain::COMPLETE).is_file() {
            needs.push(Need::WinePrefix {
                wine: program.clone(),
                prefix: prefix.clone(),
            });
        }
        Ok(Some(Self::Wine(program, arguments, prefix)))
    }

    /// The 32-bit loader in the sysroot that qemu would be given, if the kernel can run it.
    fn loader(qemu_arguments: &[String]) -> Option<Self> {
        let [option, sysroot] = qemu_arguments else {
            return None;
        };
        let libraries = format!("{sysroot}/lib");
        let loader = Path::new(&libraries).join("ld-linux.so.2");
        let mut trial = toolchain::tool(&loader);
        trial.arg("--version");
        let works = option == "-L" && process::text(trial).is_ok();
        works.then(|| Self::Runner(loader, vec!["--library-path".into(), libraries]))
    }

    /// The words that go before the binary. What they refer to is written into `folder`.
    pub fn words(&self, folder: &Path) -> Result<Vec<OsString>> {
        let (program, arguments) = match self {
            Self::Direct => return Ok(Vec::new()),
            Self::Runner(program, arguments) | Self::Wine(program, arguments, _) => {
                (program, arguments.iter().map(OsString::from).collect())
            }
            Self::Node(program, system) => (program, node::arguments(*system, folder)?),
        };
        Ok([vec![program.into()], arguments].concat())
    }

    /// The variables that the runner itself needs.
    pub fn env(&self) -> BTreeMap<OsString, OsString> {
        match self {
            Self::Wine(_, _, prefix) => wine_env(prefix),
            _ => BTreeMap::new(),
        }
    }
}

pub fn wine_env(prefix: &Path) -> BTreeMap<OsString, OsString> {
    BTreeMap::from([
        ("WINEPREFIX".into(), prefix.into()),
        ("WINEDEBUG".into(), "-all".into()),
        // No offer to download .NET or a browser, no menu entries, and no debugger after a crash.
        (
            "WINEDLLOVERRIDES".into(),
            "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=".into(),
        ),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    const X86_LINUX: &str = "x86_64-unknown-linux-gnu";
    const ARM_LINUX: &str = "aarch64-unknown-linux-gnu";

    fn choose(text: &str, host: &str) -> (Option<Launcher>, Vec<Need>) {
        let platform = Platform::parse("test", text).unwrap();
        let mut needs = Vec::new();
        let launcher = Launcher::choose(&platform, Triple(host), Path::new("."), &mut needs);
        (launcher.unwrap(), needs)
    }

    fn known_on(name: &str, host: &str) -> Option<Launcher> {
        let (_, text) = crate::platform::known()
            .iter()
            .find(|known| known.0 == name)
            .unwrap();
        choose(text, host).0
    }

    #[test]
    fn a_runner_is_used_only_where_the_host_needs_it() {
        assert_eq!(known_on("arm64", ARM_LINUX), Some(Launcher::Direct));
        assert!(matches!(
            known_on("arm64", X86_LINUX),
            Some(Launcher::Runner(..))
        ));
    }

    #[test]
    fn native_platforms_run_on_their_own_host_alone() {
        let own = [
            ("windows", "x86_64-pc-windows-msvc"),
            ("windows-arm64", "aarch64-pc-windows-msvc"),
            ("macos", "aarch64-apple-darwin"),
            ("macos-intel", "x86_64-apple-darwin"),
        ];
        for (name, home) in own {
            for host in own
                .map(|(_, host)| host)
                .into_iter()
                .chain([X86_LINUX, ARM_LINUX])
            {
                let expected = (host == home).then_some(Launcher::Direct);
                assert_eq!(known_on(name, host), expected, "{name} on {host}");
            }
        }
    }

    #[test]
    fn off_linux_only_wasm_is_emulated() {
        for host in ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"] {
            for name in ["arm64", "i686", "s390x", "wine", "no-fma"] {
                assert_eq!(known_on(name, host), None, "{name} on {host}");
            }
            assert!(matches!(known_on("wasm", host), Some(Launcher::Node(..))));
        }
    }

    #[test]
    fn a_runner_without_a_target_is_always_needed() {
        let name = "no-such-runner".to_owned();
        assert_eq!(
            choose("runner = ['no-such-runner']", X86_LINUX).1,
            [Need::Program { name }]
        );
    }
}

//! Installing what platforms lack: Rust from rustup or conda-forge, the rest from apt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use driftless_core::error::{Error, Result};
use driftless_core::os::{files, lock, process};

use crate::cargo::build::launcher::wine_env;
use crate::cargo::build::node::{self, Bindgen, OLDEST_NODE};
use crate::cargo::build::recipe::{Need, Recipe, Std, survey, with_std};
use crate::cargo::toolchain::{self, COMPLETE, Toolchain, tool};
use crate::cargo::workspace::CargoWorkspace;
use crate::platform::{self, Platform};

pub fn install(
    workspace: &CargoWorkspace,
    platforms: &[Platform],
    progress: &dyn Fn(&str),
) -> Result<()> {
    let installer = Installer {
        rust: &workspace.toolchain,
        known: platform::known(),
        survey: &|platform, needs| survey(workspace, platform, needs),
    };
    installer.install(platforms, progress)
}

/// For one language's platforms.
pub(crate) struct Installer<'a> {
    pub(crate) rust: &'a Toolchain,
    pub(crate) known: &'static [(&'static str, &'static str)],
    pub(crate) survey: Survey<'a>,
}

/// As [`survey`].
type Survey<'a> = &'a dyn Fn(&Platform, &mut Vec<Need>) -> Result<Option<Recipe>>;

impl Installer<'_> {
    /// Installs all that it can, and then reports what it could not. Platforms that run elsewhere are
    /// passed over.
    pub(crate) fn install(&self, platforms: &[Platform], progress: &dyn Fn(&str)) -> Result<()> {
        let _turn = lock::exclusive(&files::cache_dir()?.join("install.lock"))?;
        let mut failures = Vec::new();
        let mut tried = BTreeSet::new();
        // A step may reveal another or make one needless, so the plan is made again after each.
        loop {
            let (steps, lacking) = plan(self, platforms)?;
            let Some(step) = steps
                .into_iter()
                .find(|step| tried.insert(step.to_string()))
            else {
                if lacking.is_empty() {
                    return Ok(());
                }
                return Err(Error::Unable([lacking, failures].concat().join("\n")));
            };
            progress(&format!("installing {step}"));
            match step.take(self.rust) {
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                outcome => failures.extend(outcome.err().map(|error| error.to_string())),
            }
        }
    }
}

/// The toolchain of a folder, or a copy of it, with std for `target` or else its source. That is
/// installed if need be.
pub(crate) fn toolchain_for(
    target: &str,
    folder: &Path,
    say: &dyn Fn(&str),
) -> Result<(Toolchain, Std)> {
    let (own, _) = Toolchain::for_folder(folder, None)?;
    let equipped = || with_std(&own, target, &mut Vec::new());
    if let Some(found @ (_, Std::Prebuilt)) = equipped()? {
        return Ok(found);
    }
    let _turn = lock::exclusive(&files::cache_dir()?.join("install.lock"))?;
    let take = |step: Step| {
        say(&format!("installing {step}"));
        step.take(&own)
    };
    or_else(
        take(Step::Std(own.clone(), target.to_owned())),
        || match equipped()? {
            Some(_) => Ok(()),
            None => take(Step::StdSource(own.clone())),
        },
    )?;
    equipped()?.ok_or_else(|| Error::Unable(format!("there is no std for {target}")))
}

enum Step {
    Toolchain(String),
    Std(Toolchain, String),
    StdSource(Toolchain),
    Apt(BTreeSet<String>),
    Node,
    Bindgen(Bindgen),
    WinePrefix { wine: PathBuf, prefix: PathBuf },
}

/// What could be done next, best first, and a line for each platform that cannot run yet.
fn plan(installer: &Installer<'_>, platforms: &[Platform]) -> Result<(Vec<Step>, Vec<String>)> {
    let (mut steps, mut lacking) = (Vec::new(), Vec::new());
    let mut packages = BTreeSet::new();
    for platform in platforms {
        let mut needs = Vec::new();
        let recipe = (installer.survey)(platform, &mut needs)?;
        let mut lacks =
            |what: String| lacking.push(format!("{} still lacks {what}", platform.name));
        let libraries = own_packages(platform, installer.known)
            .filter(|it| recipe.is_some() && lacks_package(it));
        let libraries = Vec::from_iter(libraries.cloned());
        if !libraries.is_empty() {
            lacks(libraries.join(", "));
            packages.extend(libraries);
        }
        // The source would do, but users ship with the prebuilt library.
        let from_source = recipe.filter(|recipe| recipe.std != Std::Prebuilt);
        steps.extend(from_source.map(|recipe| Step::Std(recipe.toolchain, recipe.target)));
        if !needs.is_empty() {
            lacks(Need::list(&needs));
        }
        for need in needs {
            match need {
                Need::Toolchain { channel } => steps.push(Step::Toolchain(channel)),
                Need::Std { toolchain, target } => {
                    steps.push(Step::Std(*toolchain.clone(), target));
                    steps.push(Step::StdSource(*toolchain));
                }
                Need::Node => steps.push(Step::Node),
                Need::Bindgen(bindgen) => steps.push(Step::Bindgen(bindgen)),
                Need::Program { .. } => packages.extend(platform.apt.iter().cloned()),
                Need::Packaged { package, .. } => packages.extend([package.into()]),
                Need::WasiLibc => packages.extend(["wasi-libc".into()]),
                Need::WinePrefix { wine, prefix } if wine.is_file() => {
                    steps.push(Step::WinePrefix { wine, prefix });
                }
                Need::WinePrefix { .. } => {}
            }
        }
    }
    steps.extend((!packages.is_empty()).then_some(Step::Apt(packages)));
    Ok((steps, lacking))
}

/// The apt packages that the user has added, such as a sound library. Those of a known platform
/// hold only its linker and its runner, which may have been installed in another way.
fn own_packages<'a>(
    platform: &'a Platform,
    known: &[(&str, &'static str)],
) -> impl Iterator<Item = &'a String> + use<'a> {
    let known = platform::template(known, &platform.name)
        .and_then(|it| Platform::parse(&platform.name, it));
    let tools = known.map(|it| it.apt).unwrap_or_default();
    platform.apt.iter().filter(move |it| !tools.contains(it))
}

/// False on a system that has no such packages.
fn lacks_package(name: &str) -> bool {
    let mut query = tool("dpkg-query");
    query.args(["--show", "--showformat=${db:Status-Status}\n", name]);
    process::output(query).is_ok_and(|it| {
        !String::from_utf8_lossy(&it.stdout)
            .lines()
            .any(|it| it == "installed")
    })
}

impl Step {
    fn take(&self, default: &Toolchain) -> Result<()> {
        let host = &default.host;
        let add = |toolchain: &Toolchain, [kind, name]: [&str; 2], package: &str| {
            let from_conda = || conda_rust(&toolchain.release.to_string(), host, Some(package));
            match toolchain.rustup_name() {
                Some(own) => or_else(rustup(&[kind, "add", "--toolchain", own, name]), from_conda),
                None => from_conda(),
            }
        };
        match self {
            Self::Toolchain(channel) => {
                let words = [
                    "toolchain",
                    "install",
                    channel,
                    "--profile=minimal",
                    "--no-self-update",
                ];
                or_else(rustup(&words), || conda_rust(channel, host, None))
            }
            Self::Std(toolchain, target) => {
                add(toolchain, ["target", target], &format!("rust-std-{target}"))
            }
            Self::StdSource(toolchain) => add(toolchain, ["component", "rust-src"], "rust-src"),
            Self::Apt(packages) => apt(packages),
            // Debian 12's own is too old.
            Self::Node => or_else(
                conda(&node::own_prefix()?, &[format!("nodejs>={OLDEST_NODE}")]),
                || apt(&["nodejs".into()].into()),
            ),
            Self::Bindgen(bindgen) => bindgen.install(default),
            Self::WinePrefix { wine, prefix } => wine_prefix(wine, prefix),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Toolchain(channel) => write!(f, "Rust {channel}"),
            Self::Std(toolchain, target) => write!(f, "std {} for {target}", toolchain.release),
            Self::StdSource(toolchain) => write!(
                f,
                "the source of std {}, as none is prebuilt",
                toolchain.release
            ),
            Self::Apt(packages) => f.write_str(&Vec::from_iter(packages.clone()).join(" ")),
            Self::Node => f.write_str("Node"),
            Self::Bindgen(bindgen) => write!(f, "wasm-bindgen {}", bindgen.version),
            Self::WinePrefix { .. } => f.write_str("a Wine prefix"),
        }
    }
}

/// Tries a second way if the first has failed. If both do, the error holds both reasons.
fn or_else(first: Result<()>, second: impl FnOnce() -> Result<()>) -> Result<()> {
    let Err(Error::Unable(reason)) = first else {
        return first;
    };
    second().map_err(|error| match error {
        Error::Unable(next) => Error::Unable(format!("{reason}\n{next}")),
        other => other,
    })
}

fn rustup(arguments: &[&str]) -> Result<()> {
    let mut command = tool("rustup");
    command.args(arguments).env("RUST_BACKTRACE", "0");
    process::text(command).map(drop)
}

/// Puts Rust `version`, and another package of that version, in an environment of our own.
fn conda_rust(version: &str, host: &str, package: Option<&str>) -> Result<()> {
    if !version.split('.').all(|part| part.parse::<u32>().is_ok()) {
        return Err(Error::Unable(format!("only rustup has Rust {version}")));
    }
    let own_std = format!("rust-std-{host}");
    let packages = ["rust", &own_std]
        .into_iter()
        .chain(package)
        .map(|name| format!("{name}={version}"));
    // The dependencies are a C compiler and its sysroot, where we use the system's.
    conda(
        &toolchain::conda_prefix(version)?,
        &Vec::from_iter(packages.chain(["--no-deps".into()])),
    )
}

pub(crate) fn conda(prefix: &Path, arguments: &[String]) -> Result<()> {
    let micromamba = which::which("micromamba").map_err(|_| {
        Error::Unable(
            "conda-forge has it too, but `micromamba` is not on PATH; get it from your package \
             manager, or as the Mamba documentation describes under \"Micromamba Installation\""
                .into(),
        )
    })?;
    let marker = prefix.join(COMPLETE);
    let exists = marker.is_file();
    if !exists && prefix.exists() {
        fs::remove_dir_all(prefix).map_err(|error| Error::io("remove", prefix, error))?;
    }
    let mut command = tool(micromamba);
    command.arg(if exists { "install" } else { "create" });
    command.args([
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel=conda-forge",
    ]);
    command
        .arg("--root-prefix")
        .arg(files::cache_dir()?.join("mamba"));
    command.arg("--prefix").arg(prefix).args(arguments);
    fs::remove_file(&marker).ok();
    let outcome = process::text(command);
    // micromamba undoes a change that fails, unless it was killed.
    if outcome.is_ok() || (exists && outcome != Err(Error::Interrupted)) {
        files::write(&marker, "")?;
    }
    outcome.map(drop)
}

pub(crate) fn apt(packages: &BTreeSet<String>) -> Result<()> {
    let packages: Vec<_> = packages.iter().map(String::as_str).collect();
    let list = packages.join(" ");
    let apt_get = |sudo: bool, arguments: &[&str]| {
        let mut command = tool(if sudo { "sudo" } else { "env" });
        if sudo {
            command.args(["--non-interactive", "env"]);
        }
        command.args([
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "-oDPkg::Lock::Timeout=300",
        ]);
        command.args(arguments);
        process::text(command).map(drop)
    };
    let attempt = || {
        which::which("apt-get").map_err(|_| Error::Unable("this system has no apt".into()))?;
        let mut user = tool("id");
        user.arg("-u");
        let sudo = process::text(user)?.trim() != "0";
        let install = [
            &["install", "--yes", "--no-install-recommends"][..],
            &packages,
        ]
        .concat();
        // Package lists are often absent or old, in containers above all.
        apt_get(sudo, &install)
            .or_else(|_| apt_get(sudo, &["update"]).and_then(|()| apt_get(sudo, &install)))
    };
    attempt().map_err(|error| match error {
        Error::Unable(reason) => Error::Unable(format!(
            "{reason}\ninstall the system packages yourself; on Debian or Ubuntu:\n    \
             sudo apt-get update && sudo apt-get install --no-install-recommends {list}"
        )),
        other => other,
    })
}

/// Wine would do this on its first start, under a run's time limit and in several runs at once.
fn wine_prefix(wine: &Path, prefix: &Path) -> Result<()> {
    let mut command = tool(wine);
    command.args(["wineboot", "--init"]).envs(wine_env(prefix));
    process::text(command)?;
    files::write(&prefix.join(COMPLETE), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_way_is_tried_only_after_a_failure() {
        let fails = |reason: &str| Err(Error::Unable(reason.into()));
        assert_eq!(or_else(Ok(()), || fails("conda")), Ok(()));
        assert_eq!(
            or_else(Err(Error::Interrupted), || Ok(())),
            Err(Error::Interrupted)
        );
        assert_eq!(or_else(fails("rustup"), || Ok(())), Ok(()));
        assert_eq!(
            or_else(fails("rustup"), || fails("conda")),
            fails("rustup\nconda")
        );
    }
}

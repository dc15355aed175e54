//! Adding the harness to a user's workspace.

mod draft;
mod guess;
mod manifest;
mod name;
mod origin;
mod project;
pub(crate) mod workflow;

use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::program::PROGRAM;
use driftless_core::verdict::results::Results;
use semver::Version;

use self::project::{BEVY, BEVY_GGRS, Framework};
use crate::cargo::lockfile;
use crate::cargo::workspace::CargoWorkspace;
use crate::platform::{self, Platform};
pub use draft::Draft;
pub(crate) use name::simulation_name;
pub use origin::LibraryOrigin;
pub use project::Project;

const ADAPTER: &str = include_str!("../../../templates/init/main.rs");
const BEVY_ADAPTER: &str = include_str!("../../../templates/init/bevy.rs");
const GGRS_ADAPTER: &str = include_str!("../../../templates/init/ggrs.rs");
const BEVY_SCENARIO: &str = include_str!("../../../templates/init/bevy.json");
const TESTS: &str = include_str!("../../../templates/init/goldens.rs");
const SCENARIO: &str = include_str!("../../../templates/init/first.json");
const ATTRIBUTES: &str = include_str!("../../../templates/init/gitattributes");
/// Each differs from `host` in a way of its own, and has a prebuilt standard library.
const PLATFORMS: [&str; 7] = ["host", "dev", "arm64", "wasm", "web", "windows", "macos"];
const NEXT: &str = "next, put your engine in golden/src/main.rs, and run
cargo driftless platforms install   # optional: CI has them all
cargo driftless check
cargo driftless bless
then commit everything, with Cargo.lock";

/// Writes all of it, or nothing.
pub fn add_harness(project: &Project, origin: &LibraryOrigin) -> Result<Results> {
    let root = &project.root;
    let golden = free_golden(root)?;
    let named = |template: &str| template.replace("@NAME@", &project.simulation);
    let mut draft = Draft::default();
    draft.edit(root.join("Cargo.toml"), "golden is a member", |text| {
        manifest::with_golden(text, origin.inside(root).as_deref())
    })?;
    draft.add(golden.join("Cargo.toml"), manifest::golden(project, origin));
    let (adapter, scenario) = match project.framework {
        Framework::None | Framework::OtherBevy => (ADAPTER, SCENARIO),
        Framework::Bevy => (BEVY_ADAPTER, BEVY_SCENARIO),
        Framework::BevyGgrs => (GGRS_ADAPTER, BEVY_SCENARIO),
    };
    draft.add(golden.join("src/main.rs"), named(adapter));
    draft.add(golden.join("scenarios/first.json"), named(scenario));
    draft.add(
        golden.join("tests/goldens.rs"),
        TESTS.replace("@NAME@", &project.golden),
    );
    let mut platforms = PLATFORMS.to_vec();
    if !project.framework.crates().is_empty() {
        // A Bevy game ships to `web`, and its dependencies are not made for WASI.
        platforms.retain(|it| *it != "wasm");
    }
    platforms.extend(project.rust_version.as_ref().and_then(oldest_compiler));
    add_platforms(&mut draft, root, platform::known(), &platforms)?;
    add_attributes(&mut draft, root)?;
    draft.add(
        workflow::path(&project.top, root),
        workflow::text(project, origin),
    );
    let lock = lockfile::path(root);
    let (is_locked, mut moved) = (lock.exists(), Vec::new());
    if is_locked {
        draft.expect_edit(lock, "golden is added")?;
    }
    let changes = draft.apply(root, || {
        let workspace = CargoWorkspace::find(root)?;
        Platform::load_all(root)?;
        if is_locked {
            moved = lockfile::extend(&workspace)?;
        }
        Ok(())
    })?;

    let mut results = Results::from(changes);
    results.notes = [project.guesses.clone(), moved].concat();
    if matches!(origin, LibraryOrigin::Checkout(_)) && origin.inside(&project.top).is_none() {
        results.notes.push(
            "golden/Cargo.toml and the workflow take driftless from a folder outside the \
             repository, which CI will not have; `init --library-git URL` takes it from git"
                .to_owned(),
        );
    }
    if !project.framework.crates().is_empty() {
        results.notes.push(format!(
            "each of the {} platforms compiles Bevy once, which takes minutes and about a gigabyte, \
             and far more if the rules keep Bevy's default features; `check --platform host` \
             builds only one",
            platforms.len()
        ));
    }
    if project.framework == Framework::OtherBevy {
        results.notes.push(format!(
            "driftless-bevy is for Bevy {} and bevy_ggrs {}, so this is the plain adapter",
            BEVY.version, BEVY_GGRS.version
        ));
    }
    Ok(results.and(Results::note(NEXT)))
}

/// The folder that the adapter goes in, which must not be there yet.
pub(crate) fn free_golden(root: &Path) -> Result<PathBuf> {
    let golden = root.join("golden");
    if golden.symlink_metadata().is_ok() {
        return Err(Error::Input(format!(
            "{} exists already; run `{PROGRAM} check` if it is the harness, or else move it",
            golden.display()
        )));
    }
    Ok(golden)
}

pub(crate) fn add_attributes(draft: &mut Draft, root: &Path) -> Result<()> {
    draft.edit(root.join(".gitattributes"), "line endings", |text| {
        Ok(match text {
            "" => ATTRIBUTES.to_owned(),
            _ if text.contains(ATTRIBUTES) => text.to_owned(),
            _ => format!("{text}\n{ATTRIBUTES}"),
        })
    })
}

pub fn add_platforms(
    draft: &mut Draft,
    root: &Path,
    known: &[(&str, &'static str)],
    names: &[impl AsRef<str>],
) -> Result<()> {
    for name in names.iter().map(AsRef::as_ref) {
        let text = platform::template(known, name)?.to_owned();
        draft.add(root.join(format!("platforms/{name}.toml")), text);
    }
    Ok(())
}

/// The known platform with the oldest compiler that `rust_version` allows.
fn oldest_compiler(rust_version: &Version) -> Option<&'static str> {
    let compilers = platform::known().iter().filter_map(|&(name, text)| {
        let toolchain = Platform::parse(name, text).ok()?.toolchain?;
        Some((Version::parse(&toolchain).ok()?, name))
    });
    let allowed = compilers.filter(|(version, _)| version >= rust_version);
    allowed.min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_compiler_is_older_than_the_project_allows() {
        assert_eq!(
            [70, 80, 81, 85, 86].map(|minor| oldest_compiler(&Version::new(1, minor, 0))),
            ["rust-1.80", "rust-1.80", "rust-1.85", "rust-1.85", ""]
                .map(|name| Some(name).filter(|name| !name.is_empty()))
        );
    }
}

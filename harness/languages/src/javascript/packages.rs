//! The project's own dependencies, as its lock file pins them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::{files, process};
use serde::Deserialize;

use super::tools;
use super::workspace::JsWorkspace;

const MAX_JSON_BYTES: u64 = 256 << 20;

/// Each lock file, and the command that installs exactly what it pins.
const MANAGERS: [(&str, &[&str]); 6] = [
    ("npm-shrinkwrap.json", NPM),
    ("package-lock.json", NPM),
    ("pnpm-lock.yaml", &["pnpm", "install", "--frozen-lockfile"]),
    ("yarn.lock", &["yarn", "install", "--frozen-lockfile"]),
    ("bun.lock", &["bun", "install", "--frozen-lockfile"]),
    ("bun.lockb", &["bun", "install", "--frozen-lockfile"]),
];
const NPM: &[&str] = &["npm", "ci", "--include=dev", "--no-audit", "--no-fund"];

/// A `package.json`, or an entry of npm's lock file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Package {
    pub(super) name: Option<String>,
    version: Option<String>,
    dependencies: BTreeMap<String, serde_json::Value>,
    #[serde(rename = "devDependencies")]
    dev_dependencies: BTreeMap<String, serde_json::Value>,
    workspaces: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NpmLock {
    /// By folder.
    packages: BTreeMap<String, Package>,
}

fn read<T: for<'de> Deserialize<'de>>(path: &Path) -> Result<T> {
    let text = files::read_text(path, MAX_JSON_BYTES)?;
    serde_json::from_str(&text).map_err(|error| files::bad_input(path, error))
}

impl Package {
    pub(super) fn in_folder(folder: &Path) -> Result<Self> {
        read(&folder.join("package.json"))
    }
}

/// The folder of the installed package that a file belongs to.
pub(super) fn package_of(file: &Path) -> Option<&Path> {
    let is_modules = |it: Option<&Path>| it.is_some_and(|it| it.ends_with("node_modules"));
    let is_scope = |it: &Path| {
        it.file_name()
            .is_some_and(|it| it.to_string_lossy().starts_with('@'))
    };
    file.ancestors().find(|folder| match folder.parent() {
        Some(scope) if is_scope(scope) => is_modules(scope.parent()),
        parent => is_modules(parent),
    })
}

/// The name and the version of each installed package that has one of these files.
pub(super) fn used_by(files: &BTreeSet<PathBuf>) -> BTreeMap<&Path, (String, String)> {
    let folders = BTreeSet::from_iter(files.iter().filter_map(|it| package_of(it)));
    let named = |folder| {
        let package = Package::in_folder(folder).ok()?;
        Some((folder, package.name.zip(package.version)?))
    };
    folders.into_iter().filter_map(named).collect()
}

impl JsWorkspace {
    /// The nearest one, which in a workspace of several packages lies further up.
    fn lock_file(&self) -> Option<(PathBuf, &'static [&'static str])> {
        for folder in self.root.ancestors() {
            let mut all = MANAGERS.iter().map(|it| (folder.join(it.0), it.1));
            let found = all.find(|it| it.0.is_file());
            if found.is_some()
                || folder.join(".git").exists()
                || self.checkout.as_deref() == Some(folder)
            {
                return found;
            }
        }
        None
    }

    /// By folder. Only npm's lock file is read.
    pub(super) fn locked(&self) -> Result<BTreeMap<PathBuf, (String, String)>> {
        let Some((path, _)) = self.lock_file().filter(|it| it.1 == NPM) else {
            return Ok(BTreeMap::new());
        };
        let entry = |(folder, package): (String, Package)| {
            let name = package
                .name
                .or(Some(folder.rsplit_once("node_modules/")?.1.to_owned()));
            Some((path.with_file_name(folder), name.zip(package.version)?))
        };
        let lock: NpmLock = read(&path)?;
        Ok(lock.packages.into_iter().filter_map(entry).collect())
    }

    /// Fails if a bundle has other code than a fresh clone would get.
    pub(super) fn check_inputs(&self, inputs: &BTreeSet<PathBuf>) -> Result<()> {
        let top = self.checkout.as_ref();
        if let Some(file) = top.and_then(|top| inputs.iter().find(|it| !it.starts_with(top))) {
            let message = format!(
                "it imports {}, from outside its own checkout",
                file.display()
            );
            return Err(Error::Unable(message));
        }
        let used = used_by(inputs);
        let locked = match used.is_empty() {
            true => return Ok(()),
            false => self.locked()?,
        };
        for (folder, (name, version)) in used {
            if let Some((_, pinned)) = locked.get(folder).filter(|it| it.1 != version) {
                return Err(Error::Unable(format!(
                    "{name} {version} is installed, but the lock file has {pinned}; run `npm ci`"
                )));
            }
        }
        Ok(())
    }

    /// Whether the project has dependencies, and none of them is installed.
    pub(super) fn lacks_dependencies(&self) -> bool {
        let lock = self.lock_file();
        let top = lock
            .as_ref()
            .and_then(|it| it.0.parent())
            .unwrap_or(&self.root);
        let declares = |folder: &Path| {
            Package::in_folder(folder).is_ok_and(|it| {
                it.dependencies.len() + it.dev_dependencies.len() > 0 || it.workspaces.is_some()
            })
        };
        let installed = top.join("node_modules").read_dir().into_iter().flatten();
        let is_package = |it: &std::fs::DirEntry| !files::is_litter(&it.path());
        (declares(top) || declares(&self.root)) && !installed.flatten().any(|it| is_package(&it))
    }

    /// Installs what the lock file pins. The working tree may do without one, and then gets one.
    pub(super) fn install_dependencies(&self, node: &Path, say: Say<'_>) -> Result<()> {
        let (lock, words) = match (self.lock_file(), &self.checkout) {
            (Some(found), _) => found,
            (None, None) => (self.root.join(MANAGERS[1].0), &["npm", "install"][..]),
            (None, Some(_)) => {
                return Err(Error::Unable(
                    "it has no lock file, which would say what it was released with".to_owned(),
                ));
            }
        };
        say(&format!("running `{} {}`", words[0], words[1]));
        let mut command = tools::manager(words[0], node)?;
        command
            .args(&words[1..])
            .current_dir(lock.parent().unwrap_or(&self.root));
        process::text(command).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_the_innermost_package_around_it() {
        for (file, expected) in [
            ("g/node_modules/a/lib/x.js", Some("g/node_modules/a")),
            (
                "node_modules/a/node_modules/@s/b/x.js",
                Some("node_modules/a/node_modules/@s/b"),
            ),
            ("g/src/@types/x.ts", None),
        ] {
            assert_eq!(package_of(file.as_ref()), expected.map(Path::new), "{file}");
        }
    }

    #[test]
    fn a_package_that_is_not_the_locked_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| files::write(&folder.path().join(file), text).unwrap();
        write("game/golden/main.ts", "");
        write(
            "package-lock.json",
            r#"{"packages": {"": {}, "node_modules/dice": {"version": "2.0.0"}}}"#,
        );
        let workspace = JsWorkspace::load(&folder.path().join("game")).unwrap();
        let inputs = [workspace.root.with_file_name("node_modules/dice/index.js")].into();
        for (version, is_fine) in [("1.0.0", false), ("2.0.0", true)] {
            let manifest = format!(r#"{{"name": "dice", "version": "{version}"}}"#);
            write("node_modules/dice/package.json", &manifest);
            assert_eq!(workspace.check_inputs(&inputs).is_ok(), is_fine);
        }
    }
}

//! The dependencies and the compiler, where they are not the release's.

use std::collections::{BTreeMap, BTreeSet};

use driftless_core::error::Result;
use driftless_core::language::changes::{Change, ChangeKind, Goal, Need, Tree, key};

use super::inputs::contents;
use super::{Analysis, Revision};
use crate::cargo::lockfile;
use crate::llvm::Comparison;
use crate::platform::Platform;

impl Analysis<'_> {
    /// A package, and those from outside that depend on it.
    pub(super) fn dependents(&self, package: &str) -> BTreeSet<String> {
        let (mut all, mut pending) = (BTreeSet::new(), vec![package]);
        while let Some(name) = pending.pop() {
            if all.insert(name.to_owned()) {
                let foreign = self.revisions[1].crates.iter().filter(|it| !it.is_local);
                let users = foreign.filter(|it| it.dependencies.iter().any(|it| it == name));
                pending.extend(users.map(|it| it.package.as_str()));
            }
        }
        all
    }

    /// A package counts as called when one that depends on it is. One that nothing calls is no change.
    pub(super) fn dependencies(&self, on_host: Option<&Comparison>) -> Vec<Change> {
        let change =
            |file, words: &str| Change::of_file(ChangeKind::Dependency, file, words, key(&words));
        let mut all =
            Vec::from_iter(other_compiler(&self.revisions).map(|it| change("Cargo.toml", &it)));
        for (package, words) in &self.moved {
            let mut change = change("Cargo.lock", words);
            let is_on_host = self.revisions[1]
                .crates
                .iter()
                .any(|it| it.package == *package);
            let users = self.dependents(package);
            match on_host.filter(|_| is_on_host) {
                None => change.kind = ChangeKind::Source,
                Some(comparison) if !comparison.called_by_harness.is_disjoint(&users) => {}
                Some(comparison) => {
                    let calls = users.iter().filter_map(|it| comparison.calls.get(it));
                    let probes = Vec::from_iter(calls.flatten().copied());
                    if probes.is_empty() {
                        continue;
                    }
                    change.needs.push(Need {
                        goal: Goal::Ran,
                        tree: Tree::Working,
                        probes,
                    });
                }
            }
            all.push(change);
        }
        all
    }
}

/// The packages that these platforms link in another version or with other features, each in words.
pub(super) fn moved(
    revisions: &[Revision<'_>; 2],
    platforms: &[Platform],
) -> Result<BTreeMap<String, String>> {
    let [old, new] = revisions.each_ref().map(|it| it.workspace);
    let (locked_then, locked_now) = (lockfile::read(old)?, lockfile::read(new)?);
    let (repinned, mut moved) = (
        locked_now.moved_since(&locked_then, &new.members),
        BTreeMap::new(),
    );
    for platform in platforms {
        let target = platform.target.as_ref().unwrap_or(&new.toolchain.host);
        // The release may lack a feature that the platform now names.
        let before = old
            .resolve_for(&old.package, target, &platform.features)
            .or_else(|_| old.resolve_for(&old.package, target, &[]))?;
        for now in new.resolve_for(&new.package, target, &platform.features)? {
            let is_local = revisions[1]
                .crates
                .iter()
                .any(|it| it.package == now.name && (it.is_local || it.is_harness));
            let Some(then) = before
                .iter()
                .rfind(|it| it.name == now.name)
                .filter(|_| !is_local)
            else {
                continue;
            };
            let how = match before
                .iter()
                .any(|it| (&it.name, &it.version) == (&now.name, &now.version))
            {
                false => format!("{}, was {}", now.version, then.version),
                true if repinned.contains(&*now.name) => {
                    format!("{} from another source", now.version)
                }
                true if before.contains(&now) => continue,
                true => format!(
                    "{} with the features {:?}",
                    now.version,
                    Vec::from_iter(&now.features)
                ),
            };
            moved.insert(now.name.clone(), format!("{} {how}", now.name));
        }
    }
    Ok(moved)
}

/// In words, if the compiler, its flags or the profiles differ.
fn other_compiler(revisions: &[Revision<'_>; 2]) -> Option<String> {
    let profiles = |revision: &Revision<'_>| {
        let tables = ["Cargo.toml", ".cargo/config.toml"].map(|file| {
            let table: toml::Table = String::from_utf8(contents(revision, file.as_ref())?)
                .ok()?
                .parse()
                .ok()?;
            table.get("profile").cloned()
        });
        (tables, revision.engine.traits.clone())
    };
    let [old, new] = revisions.each_ref().map(profiles);
    match old.1.compiler == new.1.compiler {
        false => Some(format!("{}, was {}", new.1.compiler, old.1.compiler)),
        true => (old != new).then(|| format!("{} with other settings", new.1.compiler)),
    }
}

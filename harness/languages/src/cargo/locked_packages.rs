//! The packages in a `Cargo.lock`, told apart into the user's and the driftless library's.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::workspace::LIBRARY;

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct LockedPackages {
    #[serde(default, rename = "package")]
    packages: BTreeSet<Package>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Package {
    name: String,
    version: String,
    /// None for a package in a local folder.
    source: Option<String>,
    /// Each is `name`, `name version` or `name version (source)`: as much as tells it apart.
    #[serde(default)]
    dependencies: Vec<String>,
}

/// What tells one package from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Id<'a> {
    name: &'a str,
    version: &'a str,
    source: Option<&'a str>,
}

impl Package {
    fn id(&self) -> Id<'_> {
        Id {
            name: &self.name,
            version: &self.version,
            source: self.source.as_deref(),
        }
    }

    fn is_library(&self) -> bool {
        self.name == LIBRARY && self.source.is_none()
    }

    fn answers_to(&self, dependency: &str) -> bool {
        let mut words = dependency.split(' ');
        // A dependency names a git source without its commit.
        let is_source = |source: &str| {
            let own = self.source.as_deref().and_then(|own| own.split('#').next());
            own == source.trim_matches(['(', ')']).split('#').next()
        };
        words.next() == Some(&self.name)
            && words.next().is_none_or(|version| version == self.version)
            && words.next().is_none_or(is_source)
    }
}

impl LockedPackages {
    pub(super) fn names_and_versions(self) -> Vec<(String, String)> {
        let all = self.packages.into_iter();
        all.map(|it| (it.name, it.version)).collect()
    }

    /// The names of the library and of the local packages that only it depends on.
    pub(super) fn library_names(&self, members: &[String]) -> BTreeSet<&str> {
        let local = self.of_library(members).filter(|it| it.source.is_none());
        local.map(|package| package.name.as_str()).collect()
    }

    /// The names of the crates from outside that the members use, and that `old` pins otherwise.
    pub(super) fn moved_since<'a>(
        &'a self,
        old: &'a Self,
        members: &[String],
    ) -> BTreeSet<&'a str> {
        let ids = |locked: &'a Self| {
            let used = locked.of_members(members).into_iter().map(Package::id);
            BTreeSet::from_iter(used.filter(|id| id.source.is_some()))
        };
        ids(self).difference(&ids(old)).map(|id| id.name).collect()
    }

    /// Whether the library has another version or other dependencies in `new`.
    pub(super) fn library_differs(&self, new: &Self, members: &[String]) -> bool {
        !self.of_library(members).eq(new.of_library(members))
    }

    /// The name of a package that the members use, and that `new` adds, drops or pins otherwise.
    pub(super) fn first_moved<'a>(&'a self, new: &'a Self, members: &[String]) -> Option<&'a str> {
        let (before, after) = (self.of_members(members), new.of_members(members));
        for package in &after {
            let Some(old) = before.iter().find(|old| old.id() == package.id()) else {
                // What a registry's crate gains is judged below, with that crate.
                if package.source.is_none() {
                    return Some(&package.name);
                }
                continue;
            };
            let (was, is) = (self.pins_of(old), new.pins_of(package));
            // The library's features can switch a shared crate's optional dependencies on or off.
            let has = |ids: &BTreeSet<Id<'_>>, name: &str| ids.iter().any(|id| id.name == name);
            let is_in_both = |name| has(&was, name) && has(&is, name);
            let mut moved = was.symmetric_difference(&is).map(|id| id.name);
            if let Some(name) = moved.find(|name| package.source.is_none() || is_in_both(*name)) {
                return Some(name);
            }
        }
        None
    }

    fn pins_of<'a>(&'a self, package: &'a Package) -> BTreeSet<Id<'a>> {
        self.dependencies(package).map(Package::id).collect()
    }

    /// A package's direct dependencies, without the library.
    fn dependencies<'a>(&'a self, package: &'a Package) -> impl Iterator<Item = &'a Package> {
        // Of packages with one name and version, the local one sorts first and needs no source.
        let find = |name: &String| self.packages.iter().find(|it| it.answers_to(name));
        let all = package.dependencies.iter().filter_map(find);
        all.filter(|package| !package.is_library())
    }

    /// The members, and all that they depend on other than through the library.
    fn of_members(&self, members: &[String]) -> BTreeSet<&Package> {
        let is_member = |it: &&Package| it.source.is_none() && members.contains(&it.name);
        let mut pending: Vec<_> = self.packages.iter().filter(is_member).collect();
        let mut reached = BTreeSet::new();
        while let Some(package) = pending.pop() {
            if reached.insert(package) {
                pending.extend(self.dependencies(package));
            }
        }
        reached
    }

    /// The rest: the library, and what only it depends on.
    fn of_library(&self, members: &[String]) -> impl Iterator<Item = &Package> {
        let used = self.of_members(members);
        self.packages.iter().filter(move |it| !used.contains(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is `name version: dependency, ...`. Only `golden` and the library are local.
    fn locked(entries: &[&str]) -> LockedPackages {
        let package = |entry: &&str| {
            let (package, dependencies) = entry.split_once(':').unwrap();
            let (name, version) = package.split_once(' ').unwrap();
            let dependencies = dependencies.split_terminator(',');
            Package {
                name: name.into(),
                version: version.into(),
                source: (!["golden", LIBRARY].contains(&name)).then(|| "registry".into()),
                dependencies: dependencies.map(|it| it.trim().to_owned()).collect(),
            }
        };
        let packages = entries.iter().map(package).collect();
        LockedPackages { packages }
    }

    fn moved(new: &[&str]) -> Option<String> {
        let old = [
            "golden 1: driftless, rand",
            "driftless 1:",
            "rand 1: core",
            "core 1:",
        ];
        let (old, new) = (locked(&old), locked(new));
        old.first_moved(&new, &["golden".into()]).map(str::to_owned)
    }

    #[test]
    fn the_library_may_bring_its_own_version_of_a_shared_crate() {
        let new = [
            "golden 1: driftless, rand 1",
            "driftless 2: rand 2",
            "rand 1: core",
            "rand 2:",
            "core 1:",
        ];
        assert_eq!(moved(&new), None);
    }

    #[test]
    fn an_indirect_dependency_may_not_move() {
        let new = [
            "golden 1: driftless, rand",
            "driftless 2: core",
            "rand 1: core",
            "core 2:",
        ];
        assert_eq!(moved(&new).unwrap(), "core");
    }

    #[test]
    fn a_member_may_not_gain_a_dependency() {
        let new = [
            "golden 1: core, driftless, rand",
            "driftless 2:",
            "rand 1: core",
            "core 1:",
        ];
        assert_eq!(moved(&new).unwrap(), "core");
    }
}

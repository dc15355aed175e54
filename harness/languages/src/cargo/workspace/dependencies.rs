//! Asking cargo what a package links.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cargo_metadata::{DependencyKind, Metadata, NodeDep, Package, PackageId};
use driftless_core::error::Result;

use super::{CargoWorkspace, LIBRARY, canonical, golden_package, metadata};
use crate::cargo::bevy::Brought;
use crate::cargo::{command, lockfile};

const BEVY_LIBRARY: &str = "driftless-bevy";

/// The golden package, or one of its path dependencies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalPackage {
    pub folder: PathBuf,
    pub name: String,
    pub version: String,
}

/// A package that the adapter may link on this host, as the compiler knows it.
#[derive(Clone, Debug)]
pub(crate) struct Crate {
    pub package: String,
    /// Of its library, as in a path.
    pub name: String,
    pub folder: PathBuf,
    /// Whether it comes from a folder, and not from a registry or git.
    pub is_local: bool,
    pub is_harness: bool,
    pub has_script: bool,
    /// Whether it has dependencies for some targets only.
    pub depends_on_target: bool,
    /// By the names of their packages.
    pub dependencies: Vec<String>,
}

/// A package as one build resolves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resolved {
    pub name: String,
    pub version: String,
    pub features: BTreeSet<String>,
}

impl CargoWorkspace {
    /// Name and version of everything that the golden package links on this host.
    pub fn dependencies(&self) -> Result<Vec<(String, String)>> {
        let all = self.resolve(&self.package)?.into_iter();
        let others = all.filter(|package| package.name != self.package);
        let pairs = BTreeSet::from_iter(others.map(|package| (package.name, package.version)));
        Ok(pairs.into_iter().collect())
    }

    /// The folders of the golden package and its path dependencies, without the driftless library.
    pub fn local_sources(&self) -> Result<Vec<PathBuf>> {
        let packages = self.local_packages()?.into_iter();
        Ok(packages.map(|package| package.folder).collect())
    }

    /// Whether the driftless library that the golden package links declares this feature.
    pub fn library_has_feature(&self, feature: &str) -> Result<bool> {
        let metadata = self.graph()?;
        let golden = golden_package(&metadata, &self.root)?;
        let mut linked = linked_by(&metadata, &golden.id).map(|id| &metadata[id]);
        Ok(linked.any(|it| it.name == LIBRARY && it.features.contains_key(feature)))
    }

    pub(in crate::cargo) fn brought_by_bevy(&self) -> Result<Brought> {
        let (metadata, mut brought) = (self.graph()?, Brought::default());
        let bevy = metadata.packages.iter().filter(|it| it.name == "bevy");
        let bevy = Vec::from_iter(bevy.map(|it| &it.id));
        let all = below(&metadata, bevy.clone()).into_iter().chain(bevy);
        (brought.crates).extend(all.map(|id| metadata[id].name.to_string()));
        let members = metadata.workspace_packages();
        let named = members.iter().flat_map(|it| &it.dependencies);
        for each in named.filter(|it| it.name.split('_').next() != Some("bevy")) {
            let features = each.features.iter().cloned();
            (brought.asked).extend(features.map(|it| (each.name.clone(), it)));
        }
        Ok(brought)
    }

    fn graph(&self) -> Result<Metadata> {
        lockfile::ensure(self)?;
        let options = ["--locked", "--filter-platform", &self.toolchain.host];
        metadata(self.cargo(), &options).map_err(|error| lockfile::explain(error, self))
    }

    pub fn local_packages(&self) -> Result<Vec<LocalPackage>> {
        self.local_packages_in(&self.graph()?)
    }

    /// The names of the packages that may be the engine, where that is none of the workspace's: those
    /// that the adapter alone depends on.
    pub(crate) fn wrapped_packages(&self) -> Result<Vec<String>> {
        let metadata = self.graph()?;
        if self.local_packages_in(&metadata)?.len() > 1 {
            return Ok(Vec::new());
        }
        let golden = &golden_package(&metadata, &self.root)?.id;
        let direct = Vec::from_iter(linked_by(&metadata, golden));
        let shared = below(&metadata, direct.clone());
        let own = direct.into_iter().filter(|it| !shared.contains(it));
        let packages = own.map(|id| &metadata[id]).filter(|it| !is_harness(it));
        Ok(packages.map(|it| it.name.to_string()).collect())
    }

    /// All packages, and the folders of the local ones.
    pub(crate) fn crates(&self) -> Result<(Vec<Crate>, Vec<PathBuf>)> {
        let metadata = self.graph()?;
        let of = |package: &Package| {
            let library = package
                .targets
                .iter()
                .find(|it| it.is_lib() || it.is_rlib());
            Ok(Crate {
                package: package.name.to_string(),
                name: library
                    .map_or(package.name.as_str(), |it| &it.name)
                    .replace('-', "_"),
                folder: match package.source {
                    Some(_) => package
                        .manifest_path
                        .with_file_name("")
                        .components()
                        .collect(),
                    None => LocalPackage::of(package)?.folder,
                },
                is_local: package.source.is_none(),
                is_harness: is_harness(package),
                has_script: package.targets.iter().any(|it| it.is_custom_build()),
                depends_on_target: package.dependencies.iter().any(|it| it.target.is_some()),
                dependencies: linked_by(&metadata, &package.id)
                    .map(|it| metadata[it].name.to_string())
                    .collect(),
            })
        };
        let folders = self
            .local_packages_in(&metadata)?
            .into_iter()
            .map(|it| it.folder);
        Ok((
            metadata.packages.iter().map(of).collect::<Result<_>>()?,
            folders.collect(),
        ))
    }

    fn local_packages_in(&self, metadata: &Metadata) -> Result<Vec<LocalPackage>> {
        let mut pending = vec![&golden_package(metadata, &self.root)?.id];
        let mut packages = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let package = &metadata[id];
            if package.source.is_none()
                && !is_harness(package)
                && packages.insert(LocalPackage::of(package)?)
            {
                pending.extend(linked_by(metadata, id));
            }
        }
        Ok(packages.into_iter().collect())
    }

    /// What a build of `package` alone links. `cargo metadata` cannot tell: it unifies the features
    /// of the whole workspace.
    pub fn resolve(&self, package: &str) -> Result<BTreeSet<Resolved>> {
        self.resolve_for(package, &self.toolchain.host, &[])
    }

    pub fn resolve_for(
        &self,
        package: &str,
        target: &str,
        features: &[String],
    ) -> Result<BTreeSet<Resolved>> {
        lockfile::ensure(self)?;
        let mut command = self.cargo();
        command.args([
            "tree",
            "--locked",
            "--edges=normal,no-proc-macro",
            "--prefix=none",
        ]);
        command.args(["--format={f}|{p}", "--target", target]);
        command.args(features.iter().map(|it| format!("--features={it}")));
        command.arg(format!("--package={package}"));
        let tree = command::text(command).map_err(|error| lockfile::explain(error, self))?;
        Ok(tree.lines().filter_map(Resolved::parse).collect())
    }
}

impl LocalPackage {
    fn of(package: &Package) -> Result<Self> {
        let manifest = package.manifest_path.as_std_path();
        Ok(Self {
            folder: canonical(manifest.parent().unwrap_or(manifest))?,
            name: package.name.to_string(),
            version: package.version.to_string(),
        })
    }
}

impl Resolved {
    /// Reads a line such as `alloc,std|serde v1.0.200 (*)`.
    pub fn parse(line: &str) -> Option<Self> {
        let (features, package) = line.split_once('|')?;
        let mut words = package.split(' ');
        Some(Self {
            name: words.next()?.to_owned(),
            version: words.next()?.strip_prefix('v')?.to_owned(),
            features: features.split_terminator(',').map(str::to_owned).collect(),
        })
    }
}

fn is_harness(package: &Package) -> bool {
    [LIBRARY, BEVY_LIBRARY].contains(&package.name.as_str())
}

/// All that these packages link, directly or not.
fn below<'a>(metadata: &'a Metadata, mut pending: Vec<&'a PackageId>) -> BTreeSet<&'a PackageId> {
    let mut found = BTreeSet::new();
    while let Some(id) = pending.pop() {
        pending.extend(linked_by(metadata, id).filter(|it| found.insert(*it)));
    }
    found
}

/// A package's direct dependencies, without those of its build script and its tests.
fn linked_by<'a>(metadata: &'a Metadata, id: &PackageId) -> impl Iterator<Item = &'a PackageId> {
    let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let edges = nodes.filter(move |it| it.id == *id).flat_map(|it| &it.deps);
    let is_linked = |edge: &&NodeDep| {
        let mut kinds = edge.dep_kinds.iter();
        kinds.any(|it| it.kind == DependencyKind::Normal)
    };
    edges.filter(is_linked).map(|edge| &edge.pkg)
}

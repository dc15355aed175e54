//! A Cargo workspace behind the core's seam.

use std::any::Any;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless::protocol::Literals;
use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Changes, Since};
use driftless_core::language::coverage::Map;
use driftless_core::language::{BuildKind, Engine, Language, Linked, NoEngine, Say, Workspace};

use super::build::{self, mirror, recipe};
use super::coverage::source::{Item, Source};
use super::coverage::{literals, map};
use super::{CargoWorkspace, changes, lockfile};
use crate::platform::{self, Platform};
use crate::project::{Ready, Toolchains};

impl From<CargoWorkspace> for Workspace {
    fn from(cargo: CargoWorkspace) -> Self {
        Self {
            root: cargo.root.clone(),
            target_dir: cargo.target_dir.clone(),
            settings: cargo.settings.clone(),
            manifest: "golden/Cargo.toml",
            source_extensions: &["rs", "toml", "lock"],
            language: Box::new(cargo),
        }
    }
}

impl CargoWorkspace {
    /// For the work that only this language has, such as reading its source.
    pub fn of(workspace: &Workspace) -> Result<&Self> {
        let language: &dyn Any = &*workspace.language;
        let other = || Error::Unable("this needs a Cargo workspace".to_owned());
        language.downcast_ref().ok_or_else(other)
    }
}

impl Toolchains for CargoWorkspace {
    fn known(&self) -> &'static [(&'static str, &'static str)] {
        platform::known()
    }

    fn availability(&self, platforms: &[Platform]) -> Result<Vec<Result<Ready, NoEngine>>> {
        let ready = |recipe: recipe::Recipe| Ready {
            target: recipe.target,
            compiler: recipe.toolchain.version,
        };
        let all = recipe::availability(self, platforms)?.into_iter();
        Ok(all.map(|it| it.map(ready)).collect())
    }

    fn install(&self, platforms: &[Platform], say: Say<'_>) -> Result<()> {
        super::install(self, platforms, say)
    }
}

impl Language for CargoWorkspace {
    fn platforms(&self) -> Result<Vec<String>> {
        let all = Platform::load_all(&self.root)?.into_iter();
        Ok(all.map(|it| it.name).collect())
    }

    fn build(
        &self,
        platforms: &[String],
        kind: BuildKind,
        say: Say<'_>,
    ) -> Result<Vec<Result<Engine, NoEngine>>> {
        let platforms = Platform::load(&self.root, platforms)?;
        let is_shipped = kind == BuildKind::Plain && self.checkout.is_none();
        let (features, recipes) = rayon::join(
            || is_shipped.then(|| build::check_features(self)).transpose(),
            || recipe::availability(self, &platforms),
        );
        let recipes = features.and(recipes)?;
        let ready = Vec::from_iter(recipes.iter().flatten().cloned());
        let mut engines = build::build(self, &ready, kind, say).into_iter();
        let mut next = |_| {
            let engine = engines.next().expect("one for each recipe");
            engine.map_err(NoEngine::Failed)
        };
        Ok(recipes
            .into_iter()
            .map(|it| it.and_then(&mut next))
            .collect())
    }

    fn revision(&self, root: &Path, target_dir: PathBuf) -> Result<Workspace> {
        let is_configured = |top: &Path| top.join(".git").exists() && top.join(".cargo").exists();
        if (self.root.ancestors()).any(|top| root.starts_with(top) && is_configured(top)) {
            return Err(Error::Unable(
                "the cache folder is inside the repository, whose .cargo an old revision would \
                 inherit; set XDG_CACHE_HOME to a folder outside it"
                    .to_owned(),
            ));
        }
        Self::checkout(root, target_dir).map(Workspace::from)
    }

    fn pin_dependencies(&self) -> Result<()> {
        lockfile::ensure(self)
    }

    fn pinned(&self) -> Result<Vec<(String, String)>> {
        Ok(lockfile::read(self)?.names_and_versions())
    }

    fn linked(&self) -> Result<Linked> {
        let (own, packages) = (self.local_packages()?, self.dependencies()?);
        let is_foreign = |(name, version): &&(String, String)| {
            own.iter()
                .all(|it| (&it.name, &it.version) != (name, version))
        };
        Ok(Linked {
            foreign: packages
                .iter()
                .filter(is_foreign)
                .map(|it| it.0.clone())
                .collect(),
            folders: own.into_iter().map(|it| it.folder).collect(),
            packages,
        })
    }

    fn changes(&self, since: &Since<'_>, say: Say<'_>) -> Result<Changes> {
        changes::between(self, since, say)
    }

    fn embedded_files(&self, engine: &Engine) -> BTreeSet<PathBuf> {
        mirror::embedded_files(engine)
    }

    fn with_contents(&self, engine: &Engine, files: &[(PathBuf, Vec<u8>)]) -> Result<BuildKind> {
        mirror::make(self, engine, files)
    }

    fn has_strategies(&self) -> bool {
        self.features.contains("strategies")
    }

    fn coverage_map(&self, engine: &Engine) -> Result<Map> {
        map::read(&engine.binary)
    }

    fn literals(&self, engine: &Engine) -> Result<Literals> {
        let source = Source::read(engine, &self.local_sources()?)?;
        Ok(literals::among(source.items.iter().flat_map(Item::texts)))
    }
}

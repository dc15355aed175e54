//! A CMake project behind the core's seam.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless::protocol::Literals;
use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Changes, Since};
use driftless_core::language::coverage::Map;
use driftless_core::language::{BuildKind, Engine, Language, Linked, NoEngine, Say, Workspace};
use rayon::prelude::*;

use super::build::Build;
use super::tools::{self, ANALYST_PACKAGES, Compilers, KNOWN, Tools};
use super::workspace::{CmakeWorkspace, MANIFEST, SOURCE_EXTENSIONS};
use super::{changes, freshness, help, package, syntax};
use crate::cargo::coverage::source::{Item, Source};
use crate::cargo::coverage::{literals, map};
use crate::cargo::install::{self, Installer};
use crate::platform::{Keys, Platform};
use crate::project::{Ready, Toolchains};

/// How often a build begins anew because a file was edited during it.
const ATTEMPTS: usize = 3;

impl From<CmakeWorkspace> for Workspace {
    fn from(project: CmakeWorkspace) -> Self {
        Self {
            root: project.root.clone(),
            target_dir: project.target_dir.clone(),
            settings: project.settings.clone(),
            manifest: MANIFEST,
            source_extensions: SOURCE_EXTENSIONS,
            language: Box::new(project),
        }
    }
}

impl CmakeWorkspace {
    pub(crate) fn source(&self, engine: &Engine) -> Result<Source> {
        let files = self.made(engine)?.sources;
        Ok(Source {
            items: files
                .iter()
                .flat_map(|it| syntax::of_file(it).items)
                .collect(),
        })
    }

    pub(super) fn tools(&self, platforms: &[Platform]) -> Result<Vec<Result<Tools, NoEngine>>> {
        let rust = tools::rust()?;
        platforms
            .par_iter()
            .map(|it| Tools::find(it, &self.root, &rust))
            .collect()
    }
}

impl Language for CmakeWorkspace {
    fn platforms(&self) -> Result<Vec<String>> {
        let all = Platform::load_all(&self.root)?.into_iter();
        all.map(|it| it.require_only(Keys::Cmake).map(|()| it.name))
            .collect()
    }

    fn build(
        &self,
        platforms: &[String],
        kind: BuildKind,
        say: Say<'_>,
    ) -> Result<Vec<Result<Engine, NoEngine>>> {
        let all = self.tools(&Platform::load(&self.root, platforms)?)?;
        self.hide_builds()?;
        for _ in 0..ATTEMPTS {
            let tree = freshness::tree(self);
            let build = |tools: &Result<Tools, NoEngine>| {
                let build = Build {
                    workspace: self,
                    tools: tools.as_ref().map_err(NoEngine::clone)?,
                    kind,
                };
                let built = build.run(&tree, say);
                built
                    .and_then(|it| build.engine(&it, &tree))
                    .map_err(NoEngine::Failed)
            };
            // Threads of their own, since each mostly waits.
            let engines = std::thread::scope(|scope| {
                let threads = Vec::from_iter(all.iter().map(|it| scope.spawn(|| build(it))));
                Vec::from_iter(
                    threads
                        .into_iter()
                        .map(|it| it.join().expect("building does not panic")),
                )
            });
            let mut files = engines.iter().flatten().flat_map(|it| &it.files);
            if files.all(|file| {
                tree.get(file)
                    .is_none_or(|it| freshness::stamp(file) == Some(*it))
            }) {
                return Ok(engines);
            }
        }
        Err(Error::Unable(
            "the source keeps changing while it is built".into(),
        ))
    }

    fn revision(&self, root: &Path, target_dir: PathBuf) -> Result<Workspace> {
        Self::revision_at(root, target_dir).map(Workspace::from)
    }

    fn pin_dependencies(&self) -> Result<()> {
        // CMake has no lock file.
        Ok(())
    }

    fn pinned(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn linked(&self) -> Result<Linked> {
        let builds = self.builds();
        let sources = builds
            .values()
            .flat_map(|it| &it.units)
            .map(|it| &it.source);
        let beside = sources
            .filter(|it| !it.starts_with(&self.root))
            .filter_map(|it| it.parent());
        let folders = BTreeSet::from_iter(beside.chain([&*self.root]).map(Path::to_owned));
        Ok(Linked {
            folders: Vec::from_iter(folders),
            ..Linked::default()
        })
    }

    fn changes(&self, since: &Since<'_>, say: Say<'_>) -> Result<Changes> {
        changes::between(self, since, say)
    }

    fn coverage_map(&self, engine: &Engine) -> Result<Map> {
        map::read(&engine.binary)
    }

    fn literals(&self, engine: &Engine) -> Result<Literals> {
        let source = self.source(engine)?;
        Ok(literals::among(
            source
                .items
                .iter()
                .flat_map(Item::texts)
                .map(syntax::as_in_rust),
        ))
    }

    fn embedded_files(&self, _: &Engine) -> BTreeSet<PathBuf> {
        BTreeSet::new()
    }

    fn with_contents(&self, _: &Engine, _: &[(PathBuf, Vec<u8>)]) -> Result<BuildKind> {
        Err(Error::Unable("C and C++ embed no text files".into()))
    }

    fn advice(&self, rule: &str) -> Option<&'static str> {
        help::advice(rule)
    }

    fn terms(&self) -> &'static [(&'static str, &'static str)] {
        help::TERMS
    }
}

impl Toolchains for CmakeWorkspace {
    fn known(&self) -> &'static [(&'static str, &'static str)] {
        KNOWN
    }

    fn availability(&self, platforms: &[Platform]) -> Result<Vec<Result<Ready, NoEngine>>> {
        let ready = |tools: Tools| Ready {
            compiler: tools.compiler_version(),
            target: tools.recipe.target,
        };
        Ok(self
            .tools(platforms)?
            .into_iter()
            .map(|it| it.map(ready))
            .collect())
    }

    fn install(&self, platforms: &[Platform], say: Say<'_>) -> Result<()> {
        let rust = tools::rust()?;
        let survey = |platform: &Platform, needs: &mut _| {
            Ok(Tools::survey(platform, &self.root, &rust, needs)?.map(|it| it.recipe))
        };
        let installed = Installer {
            rust: &rust,
            known: KNOWN,
            survey: &survey,
        }
        .install(platforms, say);
        if cfg!(target_os = "linux") && Compilers::analyst(&Platform::default()).is_err() {
            say("installing clang, for the search and the gate");
            match install::apt(&ANALYST_PACKAGES.map(str::to_owned).into()) {
                Err(Error::Unable(why)) => say(&format!("both will have to do without it: {why}")),
                outcome => outcome?,
            }
        }
        for tools in self.tools(platforms)?.iter().flatten() {
            package::library(&tools.recipe.target, false, say)?;
        }
        installed
    }
}

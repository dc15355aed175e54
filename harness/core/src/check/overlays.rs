//! The files that modes `line-endings` and `leftovers` show a run in place of the real ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use driftless::protocol::Capability;

use super::Checker;
use crate::error::{Error, Result};
use crate::os::files;
use crate::os::scratch::ScratchFolder;
use crate::passes::digests::{self, Played};
use crate::passes::tries::Effort;
use crate::project::assets::Assets;
use crate::run::{Adapter, ModeSpec, Overlay, Side, copy_tree, sources};

/// Of the other scenarios that write what a run reads, so many are tried.
const MAX_WRITERS: usize = 8;

/// What is worked out only once in a command.
#[derive(Default)]
pub(super) struct Overlays {
    assets: OnceLock<Result<Assets>>,
    /// By the files that were read.
    converted: Memo<BTreeSet<String>, Option<Overlay>>,
    copied: OnceLock<Result<Option<ModeSpec>>>,
    /// By binary.
    embedded: Memo<PathBuf, Option<Side>>,
    /// What each scenario of a simulation leaves behind.
    written: Memo<String, Vec<Overlay>>,
}

type Memo<K, V> = Mutex<HashMap<K, Result<V>>>;

fn once<K: Eq + Hash, V: Clone>(
    memo: &Memo<K, V>,
    key: K,
    work: impl FnOnce() -> Result<V>,
) -> Result<V> {
    memo.lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(key)
        .or_insert_with(work)
        .clone()
}

impl Checker<'_> {
    fn assets(&self) -> Result<&Assets> {
        let assets = self
            .overlays
            .assets
            .get_or_init(|| Assets::of(&self.workspace.root));
        assets.as_ref().map_err(Error::clone)
    }

    /// The runs with the other line ending: in the files that are read, and in those that are built in.
    pub(super) fn line_endings(
        &self,
        adapter: &Arc<Adapter>,
        played: &[Played],
    ) -> Result<Vec<Side>> {
        let Overlays {
            converted, copied, ..
        } = &self.overlays;
        let read: BTreeSet<_> = played.iter().flat_map(|it| it.uses.read.clone()).collect();
        let overlay = match read.is_empty() {
            true => None,
            false => once(converted, read.clone(), || self.converted_files(&read))?,
        };
        let spec = match adapter.has(Capability::Interposes) {
            true => overlay.map(ModeSpec::LineEndings),
            false => copied
                .get_or_init(|| self.converted_copy(adapter))
                .clone()?,
        };
        let mut sides = Vec::from_iter(spec.map(|it| Side::live(adapter, it)));
        sides.extend(self.with_embedded_texts(adapter)?);
        Ok(sides)
    }

    /// Copies, with the other line ending, of those of these files that git may convert.
    fn converted_files(&self, read: &BTreeSet<String>) -> Result<Option<Overlay>> {
        // Git knows a file by its own path, and the engine may reach it through a link.
        let mut spellings = BTreeMap::<_, Vec<_>>::new();
        for path in read {
            if let Ok(file) = dunce::canonicalize(path) {
                spellings.entry(file).or_default().push(path);
            }
        }
        let folder = ScratchFolder::new(&self.limits.scratch);
        let mut files = Vec::new();
        for (file, contents) in self.assets()?.converted(spellings.keys().cloned())? {
            let copy = folder.path().join(files.len().to_string());
            files::write(&copy, contents)?;
            for &path in &spellings[&file] {
                files.push((path.clone(), Some(copy.to_string_lossy().into_owned())));
            }
        }
        Ok((!files.is_empty()).then(|| Overlay {
            files,
            folder: Some(Arc::new(folder)),
        }))
    }

    /// Where nothing shows which files the engine reads, it gets a workspace with all of them converted.
    fn converted_copy(&self, adapter: &Adapter) -> Result<Option<ModeSpec>> {
        let (workspace, assets) = (&adapter.workspace, self.assets()?);
        let is_asset = |path: &PathBuf| {
            !files::has_extension(path, "rs")
                && !path.starts_with(workspace.root.join("golden/scenarios"))
                && !path.starts_with(workspace.root.join("golden/snapshots"))
        };
        let converted = assets.converted(
            sources(&workspace.root, &workspace.target_dir)
                .map(|it| it.into_path())
                .filter(is_asset),
        )?;
        if converted.is_empty() {
            return Ok(None);
        }
        let folder = ScratchFolder::new(&self.limits.scratch);
        let copy = folder
            .path()
            .join(workspace.root.file_name().unwrap_or_default());
        copy_tree(&workspace.root, &copy, &workspace.target_dir)
            .map_err(|error| Error::io("copy the workspace to", &copy, error))?;
        for (path, contents) in converted {
            files::write(
                &copy.join(path.strip_prefix(&workspace.root).unwrap_or(&path)),
                contents,
            )?;
        }
        Ok(Some(ModeSpec::Converted(copy, Arc::new(folder))))
    }

    /// Another build, if the binary holds a text file that git may convert.
    pub(super) fn with_embedded_texts(&self, adapter: &Arc<Adapter>) -> Result<Option<Side>> {
        let engine = &adapter.engine;
        once(&self.overlays.embedded, engine.binary.clone(), || {
            let language = &adapter.workspace.language;
            let embedded = language.embedded_files(engine);
            let converted = if embedded.is_empty() {
                Vec::new()
            } else {
                self.assets()?.converted(embedded)?
            };
            if converted.is_empty() {
                return Ok(None);
            }
            let kind = language.with_contents(engine, &converted)?;
            let spec = ModeSpec::Embedded(converted.into_iter().map(|it| it.0).collect());
            Ok(Some(Side::live(
                &adapter.built_as(kind, &self.limits, self.progress)?,
                spec,
            )))
        })
    }

    /// The runs that start from other files: those that this run leaves, those that other scenarios
    /// leave, and none of either, as on a machine that has never run the game.
    pub(super) fn leftovers(
        &self,
        adapter: &Arc<Adapter>,
        played: &[Played],
        effort: Effort,
    ) -> Result<Vec<Side>> {
        let read: BTreeSet<_> = played
            .iter()
            .flat_map(|it| &it.uses.read)
            .map(Path::new)
            .collect();
        let mut all = Vec::from_iter(played.iter().find_map(left_by));
        if all.is_empty() && read.is_empty() {
            return Ok(Vec::new());
        }
        let assets = self.assets()?;
        if matches!(effort, Effort::Spare(_)) && !read.is_empty() {
            let is_read = |path: &Path| {
                read.contains(path) || path.parent().is_some_and(|it| read.contains(it))
            };
            let others = self
                .written_by_scenarios(adapter, &played[0].case.script.simulation)?
                .into_iter();
            all.extend(
                others
                    .filter(|it| it.files.iter().any(|file| is_read(file.0.as_ref())))
                    .take(MAX_WRITERS),
            );
        }
        let written: BTreeSet<_> = all
            .iter()
            .flat_map(|it| &it.files)
            .map(|it| &it.0)
            .collect();
        let is_left = |path: &&String| Path::new(path).is_file() && !assets.is_tracked(path);
        let files = Vec::from_iter(
            written
                .into_iter()
                .filter(is_left)
                .map(|path| (path.clone(), None)),
        );
        all.extend((!files.is_empty()).then_some(Overlay {
            files,
            folder: None,
        }));
        Ok(all
            .into_iter()
            .map(|it| Side::live(adapter, ModeSpec::Leftovers(it)))
            .collect())
    }

    fn written_by_scenarios(
        &self,
        adapter: &Arc<Adapter>,
        simulation: &str,
    ) -> Result<Vec<Overlay>> {
        once(&self.overlays.written, simulation.to_owned(), || {
            let own = self
                .neighbours
                .iter()
                .filter(|it| it.simulation() == simulation && !it.long);
            let cases = Vec::from_iter(own.filter_map(|it| it.cases().next()));
            let played =
                digests::baseline(&Side::live(adapter, ModeSpec::Sparse), &cases, &self.limits)?;
            Ok(played.iter().filter_map(left_by).collect())
        })
    }
}

/// The files that a run wrote or removed.
fn left_by(played: &Played) -> Option<Overlay> {
    let file = |(path, copy): &(String, String)| {
        (path.clone(), Path::new(copy).exists().then(|| copy.clone()))
    };
    let files = Vec::from_iter(played.uses.written.iter().map(file));
    (!files.is_empty()).then(|| Overlay {
        files,
        folder: played.folder.clone(),
    })
}

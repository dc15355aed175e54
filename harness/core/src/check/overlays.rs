//! The files that modes `line-endings` and `leftovers` show a run in place of the real ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use driftless::protocol::Capability;
use walkdir::{DirEntry, WalkDir};

use super::Checker;
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::os::files;
use crate::os::scratch::ScratchFolder;
use crate::passes::digests::{self, Played};
use crate::passes::tries::Effort;
use crate::project::assets::Assets;
use crate::run::{Adapter, Change, ModeSpec, Overlay, Side};

/// Of the other scenarios that write what a run reads, so many are tried.
const MAX_WRITERS: usize = 8;

/// What is worked out only once in a command.
#[derive(Default)]
pub(super) struct Overlays {
    assets: OnceLock<Result<Assets>>,
    /// By the files that were read, if that is known.
    converted: Memo<Option<BTreeSet<PathBuf>>, Option<Overlay>>,
    /// By binary.
    embedded: Memo<PathBuf, Option<Side>>,
    /// What each scenario of a simulation leaves behind.
    written: Memo<String, Vec<Overlay>>,
}

pub(super) type Memo<K, V> = Mutex<HashMap<K, Result<V>>>;

pub(super) fn once<K: Eq + Hash, V: Clone>(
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
    pub(super) fn assets(&self) -> Result<&Assets> {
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
        let read = adapter.has(Capability::Interposes).then(|| read_by(played));
        let overlay = once(&self.overlays.converted, read.clone(), || {
            self.converted_files(&read.unwrap_or_else(|| self.all_assets()))
        })?;
        let side = |overlay| Side::live(adapter, Mode::LineEndings.by(Change::Files(overlay)));
        let mut sides = Vec::from_iter(overlay.map(side));
        sides.extend(self.with_embedded_texts(adapter)?);
        Ok(sides)
    }

    /// Copies, with the other line ending, of those of these files that git may convert.
    fn converted_files(&self, read: &BTreeSet<PathBuf>) -> Result<Option<Overlay>> {
        if read.is_empty() {
            return Ok(None);
        }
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
            let paths = BTreeSet::from_iter(spellings[&file].iter().copied().chain([&file]));
            files.extend(paths.into_iter().map(|it| (it.clone(), Some(copy.clone()))));
        }
        let folders = vec![Arc::new(folder)];
        Ok((!files.is_empty()).then_some(Overlay { files, folders }))
    }

    /// What the engine may read, for where nothing shows what it does.
    fn all_assets(&self) -> BTreeSet<PathBuf> {
        let (root, target_dir) = (&self.workspace.root, &self.workspace.target_dir);
        let others = [
            root.join("golden/scenarios"),
            root.join("golden/snapshots"),
            target_dir.clone(),
        ];
        let is_asset = |entry: &DirEntry| {
            let path = entry.path();
            !(others.iter().any(|it| it == path)
                || files::has_extension(path, "rs")
                || path.ends_with(".git")
                || path.join("CACHEDIR.TAG").exists())
        };
        let walk = WalkDir::new(root).follow_links(true).into_iter();
        walk.filter_entry(is_asset)
            .flatten()
            .map(DirEntry::into_path)
            .collect()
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
            let spec = Mode::LineEndings.by(Change::Embedded(
                converted.into_iter().map(|it| it.0).collect(),
            ));
            Ok(Some(Side::live(
                &adapter.built_as(kind, self.progress)?,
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
        let read = read_by(played);
        let mut all = Vec::from_iter(played.iter().find_map(left_by));
        if all.is_empty() && read.is_empty() {
            return Ok(Vec::new());
        }
        let assets = self.assets()?;
        let is_read = |left: &Overlay| {
            let is_listed = |path: &Path| path.parent().is_some_and(|it| read.contains(it));
            left.files
                .iter()
                .any(|it| read.contains(&it.0) || is_listed(&it.0))
        };
        // The baseline's cases shared a process, so each but the first began with such files already.
        let may_read = |left| is_read(left) || !adapter.has(Capability::Interposes);
        if played.len() > 1 && all.iter().any(may_read) {
            all.push(Overlay::default());
        }
        if matches!(effort, Effort::Spare(_)) && !read.is_empty() {
            let others = self.written_by_scenarios(adapter, &played[0].case.script.simulation)?;
            all.extend(others.into_iter().filter(is_read).take(MAX_WRITERS));
        }
        let written: BTreeSet<_> = all
            .iter()
            .flat_map(|it| &it.files)
            .map(|it| &it.0)
            .collect();
        let is_left = |path: &&PathBuf| path.is_file() && !assets.is_tracked(path);
        let files = Vec::from_iter(
            written
                .into_iter()
                .filter(is_left)
                .map(|path| (path.clone(), None)),
        );
        all.extend((!files.is_empty()).then_some(Overlay {
            files,
            folders: Vec::new(),
        }));
        Ok(all
            .into_iter()
            .map(|it| Side::live(adapter, Mode::Leftovers.by(Change::Files(it))))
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
            let side = Side::live(adapter, ModeSpec::SPARSE);
            let left = |cases| {
                let played = digests::baseline(&side, cases)?;
                Ok(played.iter().find_map(left_by))
            };
            // Most engines write nothing, and one process shows that.
            match left(&cases)? {
                None => Ok(Vec::new()),
                Some(_) => cases
                    .chunks(1)
                    .filter_map(|it| left(it).transpose())
                    .collect(),
            }
        })
    }
}

pub(super) fn read_by(played: &[Played]) -> BTreeSet<PathBuf> {
    let read = played.iter().flat_map(|it| &it.uses.read);
    read.map(PathBuf::from).collect()
}

fn left_by(played: &Played) -> Option<Overlay> {
    played.written.get().cloned()
}

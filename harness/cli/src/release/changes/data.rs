//! The files that differ from the release's, and that a run may read.
//!
//! A file counts if a scenario reads it or one beside it. One that is read only late in a game counts
//! too, since the code has its name or its folder's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless::protocol::Capability;
use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::language::changes::{Change, ChangeKind, key};
use driftless_core::os::files;
use driftless_core::run::{Adapter, Event, ModeSpec, Side, Stream, Watch};
use walkdir::WalkDir;

/// The harness reads these, and no engine.
const HARNESS: [&str; 4] = [
    "golden/scenarios",
    "golden/snapshots",
    "golden/unreached.toml",
    "platforms",
];

pub(super) struct Files {
    /// Those of the language, which it has not compiled for `host`.
    pub(super) sources: Vec<PathBuf>,
    changed: Vec<File>,
    /// What git ignores is in no release, so it may differ without being a change.
    ignored: Vec<File>,
}

struct File {
    path: PathBuf,
    /// Its own name, and those of the folders around it that are no packages.
    names: Vec<String>,
}

impl Files {
    pub(super) fn since(checker: &Checker<'_>, base: &Adapter) -> Result<Self> {
        let (repository, workspace) = (checker.history.repository()?, &checker.workspace);
        let (root, top) = (&workspace.root, repository.top());
        let compiled = checker.platforms.built[0].engine.files.iter();
        let compiled = BTreeSet::from_iter(compiled.flat_map(dunce::canonicalize));
        let manifest = Path::new(workspace.manifest)
            .file_name()
            .unwrap_or_default();
        let extension = workspace.source_extensions.first();
        let is_source = |path: &PathBuf| extension.is_some_and(|it| files::has_extension(path, it));
        let file = |name: String| {
            let path = top.join(name);
            let is_code = compiled.contains(&path) || is_source(&path);
            let is_ours = HARNESS.iter().any(|it| path.starts_with(root.join(it)))
                || workspace.target_dir.starts_with(&path);
            let is_folder = |it: &&Path| {
                it.starts_with(top)
                    && *it != top
                    && !root.starts_with(it)
                    && !it.join(manifest).exists()
            };
            let names = path
                .ancestors()
                .take(1)
                .chain(path.ancestors().skip(1).filter(is_folder));
            let names = names
                .filter_map(|it| Some(it.file_name()?.to_str()?.to_owned()))
                .collect();
            (!is_code && !is_ours).then_some(File { path, names })
        };
        let mut revisions = checker.bases.iter().map(|it| &it.revision);
        let revision = revisions.find(|it| Some(&it.label) == base.revision.as_ref());
        let changed = revision
            .map(|it| repository.changed_since(it))
            .transpose()?;
        let checkout = repository.top_of(&base.workspace.root);
        let differs = |name: &String| {
            top.join(name).is_dir()
                || files::digest(&top.join(name)) != files::digest(&checkout.join(name))
        };
        let changed = Vec::from_iter(changed.into_iter().flatten().filter(differs));
        let paths = changed.iter().map(|it| top.join(it));
        Ok(Self {
            sources: paths
                .filter(|it| is_source(it) && !compiled.contains(it))
                .collect(),
            changed: changed.into_iter().filter_map(file).collect(),
            ignored: repository
                .ignored_and_links()?
                .into_iter()
                .filter_map(file)
                .collect(),
        })
    }

    pub(super) fn is_named_by(&self, text: &str) -> bool {
        self.changed
            .iter()
            .chain(&self.ignored)
            .any(|it| it.is_named_by(text))
    }

    /// `texts` are the code's strings that name any of the files.
    pub(super) fn changes(
        &self,
        checker: &Checker<'_>,
        texts: &BTreeSet<String>,
    ) -> Result<Vec<Change>> {
        if self.changed.is_empty() {
            return Ok(Vec::new());
        }
        let (read, root) = (read_by_scenarios(checker)?, &checker.workspace.root);
        let change = |file: &File| {
            let is_beside = |it: &PathBuf| {
                file.names.len() > 1
                    && (it.parent() == file.path.parent() || Some(&**it) == file.path.parent())
            };
            let why = match () {
                () if read.iter().any(|it| it.starts_with(&file.path)) => {
                    "a scenario reads this file"
                }
                () if texts.iter().any(|it| file.is_named_by(it)) => {
                    "the code names this file or its folder"
                }
                () if read.iter().any(is_beside) => "a scenario reads this file's folder",
                () => return None,
            };
            // A submodule changes as a whole.
            let parts = WalkDir::new(&file.path)
                .sort_by_file_name()
                .into_iter()
                .flatten();
            let name = files::relative(&file.path, root);
            let key = key(&(
                &name,
                Vec::from_iter(parts.filter_map(|it| files::digest(it.path()))),
            ));
            Some(Change::of_file(ChangeKind::File, &name, why, key))
        };
        Ok(self.changed.iter().filter_map(change).collect())
    }
}

impl File {
    fn is_named_by(&self, text: &str) -> bool {
        let is_apart = |it: Option<char>| it.is_none_or(|it| !it.is_alphanumeric());
        let is_part = |(number, name): (usize, &String)| {
            text.match_indices(name.as_str()).any(|(at, _)| {
                let (before, after) = (
                    text[..at].chars().next_back(),
                    text[at + name.len()..].chars().next(),
                );
                let is_path =
                    text == name || after == Some('/') || (before, after) == (Some('/'), None);
                // A compiler may put a string's length in front of it.
                (is_apart(before) || after == Some('/'))
                    && (is_path || number == 0 && name.contains('.') && is_apart(after))
            })
        };
        self.names.iter().enumerate().any(is_part)
    }
}

/// What they open, list or look for in vain. It is nothing where there is no shim to see that.
fn read_by_scenarios(checker: &Checker<'_>) -> Result<BTreeSet<PathBuf>> {
    let (host, mut read) = (&checker.platforms.built[0], BTreeSet::new());
    let scenarios = checker
        .neighbours
        .iter()
        .filter(|it| !it.long && host.offer(it.simulation()).is_some());
    let cases = Vec::from_iter(scenarios.flat_map(|it| it.cases().take(1)));
    let watch = Watch {
        observes: true,
        ..Watch::default()
    };
    let mut played = 0;
    while played < cases.len() && host.has(Capability::Interposes) {
        let rest = Vec::from_iter(&cases[played..]);
        for event in Stream::open(&Side::live(host, ModeSpec::SPARSE), &rest, watch)? {
            match event? {
                Event::Uses(uses) => read.extend(
                    uses.read
                        .iter()
                        .map(|it| files::locate(it.as_ref()).unwrap_or(it.into())),
                ),
                Event::End(ended) => {
                    played += 1;
                    if played == cases.len() || ended.end.is_failure() {
                        break;
                    }
                }
                _ => {}
            }
        }
    }
    Ok(read)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_its_name_or_by_a_path_through_its_folder() {
        let file = File {
            path: PathBuf::new(),
            names: ["boss.txt", "waves", "assets"].map(String::from).into(),
        };
        for text in [
            "assets/waves/boss.txt",
            "boss.txt",
            "waves",
            "\u{6}waves/\u{fffd}.txt",
            "../assets",
        ] {
            assert!(file.is_named_by(text), "{text}");
        }
        for text in ["three waves of orcs", "miniboss.txt", "boss", "microwaves"] {
            assert!(!file.is_named_by(text), "{text}");
        }
    }
}

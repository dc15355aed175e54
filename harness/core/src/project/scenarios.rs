//! The scenario files of a workspace.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::json::Step;

use crate::error::{Error, Result};
use crate::model::scenario::{FOLDER, MAX_BYTES, Origin, Scenario, code, line_of, parse, session};
use crate::os::files;

pub(super) enum Loaded {
    Scenario(Scenario),
    /// The file is past the limits, as a long recording may be, and need not be invalid.
    TooLong(Error),
}

impl Scenario {
    /// Every `.json` and `.session` under the workspace's scenario folder, by path.
    pub fn paths(root: &Path) -> Result<Vec<PathBuf>> {
        let paths = files_under(&root.join(FOLDER))?;
        let mut names = HashSet::new();
        let is_taken = |path: &&PathBuf| !names.insert(path.with_extension(""));
        match paths.iter().find(is_taken) {
            Some(path) => Err(Error::Input(format!(
                "{}: another scenario has this name, and they would share a golden; rename one",
                files::relative(path, root)
            ))),
            None => Ok(paths),
        }
    }

    pub fn load_all(root: &Path) -> Result<Vec<Arc<Self>>> {
        let load = |path: PathBuf| Self::load(root, &path).map(Arc::new);
        Self::paths(root)?.into_iter().map(load).collect()
    }

    pub fn load(root: &Path, path: &Path) -> Result<Self> {
        match Self::load_unless_too_long(root, path)? {
            Loaded::Scenario(scenario) => Ok(scenario),
            Loaded::TooLong(error) => Err(error),
        }
    }

    pub(super) fn load_unless_too_long(root: &Path, path: &Path) -> Result<Loaded> {
        let shown = files::relative(path, root);
        let scenario = if is_session(path) {
            let player = path.file_name().unwrap_or_default().display().to_string();
            session::read(&files::read(path, session::MAX_BYTES)?, player)
                .map_err(|cause| Error::Input(format!("{shown}: {cause}")))?
        } else {
            let is_too_long = path.metadata().is_ok_and(|it| it.len() > MAX_BYTES);
            let error = |bad| Error::Input(format!("{shown}:{bad}"));
            match files::read_text(path, MAX_BYTES).map(|text| parse(&text)) {
                Ok(Ok(scenario)) => scenario,
                Ok(Err(bad)) if bad.is_too_long => return Ok(Loaded::TooLong(error(bad))),
                Ok(Err(bad)) => return Err(error(bad)),
                Err(error) if is_too_long => return Ok(Loaded::TooLong(error)),
                Err(error) => return Err(error),
            }
        };
        let (name, origin) = Self::place(root, path);
        Ok(Loaded::Scenario(Self {
            name,
            origin,
            ..scenario
        }))
    }

    /// The name and origin of a scenario that is kept at `path`.
    pub fn place(root: &Path, path: &Path) -> (String, Origin) {
        let bare = path.with_extension("");
        match bare.strip_prefix(root.join(FOLDER)) {
            Ok(inside) => (
                files::relative(inside, root),
                Origin::Pinned(path.to_owned()),
            ),
            Err(_) => {
                let stem = bare.file_name().unwrap_or_default().to_string_lossy();
                (stem.into_owned(), Origin::File(path.to_owned()))
            }
        }
    }

    /// What a command line names: a file, a folder of them, a pinned scenario, or a share code.
    pub fn resolve(root: &Path, argument: &str) -> Result<Vec<Self>> {
        let folder = root.join(FOLDER);
        let mut places = [argument.into(), root.join(argument), folder.join(argument)];
        // A file comes first: the crate in `dungeon/` must not hide the scenario `dungeon`.
        let by_name = ["json", "JSON", session::EXTENSION]
            .map(|end| folder.join(format!("{argument}.{end}")));
        let is_file = |path: &&PathBuf| path.exists() && !path.is_dir();
        let file = places.iter().chain(&by_name).find(is_file).cloned();
        // Nor may it hide a folder of scenarios, unless it is named as `./dungeon`.
        if !argument.starts_with('.') {
            places.reverse();
        }
        let Some(path) = &file.or_else(|| places.into_iter().find(|path| path.is_dir())) else {
            return match code::looks_like(argument) {
                true => Ok(vec![code::decode(argument)?]),
                false => Err(Error::Input(format!(
                    "`{argument}` is no file, no scenario under {FOLDER} and no share code"
                ))),
            };
        };
        let paths = if path.is_dir() {
            files_under(path)?
        } else {
            vec![path.clone()]
        };
        if paths.is_empty() {
            return Err(Error::Input(format!(
                "{argument} holds no .json or .session file"
            )));
        }
        let pinned = PinnedPaths::list(root)?;
        let load = |path: &PathBuf| Self::load(root, &pinned.spelling_of(path)?);
        paths.iter().map(load).collect()
    }

    /// The error for a member that the engine rejects at `tick`.
    pub fn rejection(
        &self,
        root: &Path,
        member: usize,
        tick: u64,
        path: &[Step],
        message: &str,
    ) -> Error {
        let label = self.sweep.member(member, &self.script).label;
        let member = label.map_or(String::new(), |label| format!(" (member {label})"));
        if !path.is_empty() {
            return self.blame(root, path, &format!("{message}{member}"));
        }
        let given = (self.script.inputs.iter())
            .position(|input| (input.tick..=input.until).contains(&tick));
        let path = given.map(|index| [Step::Key("inputs".into()), Step::Index(index as u64)]);
        let message = format!(
            "{} rejects it at tick {tick}: {message}{member}",
            self.simulation()
        );
        self.blame(root, path.as_ref().map_or(&[], |path| path), &message)
    }

    /// An error that names the line of the part at `path`, if the scenario is a file.
    pub fn blame(&self, root: &Path, path: &[Step], message: &str) -> Error {
        let place = match self.path() {
            None => self.title(),
            Some(file) if is_session(file) => files::relative(file, root),
            Some(file) => {
                let text = files::read_text(file, MAX_BYTES).unwrap_or_default();
                format!("{}:{}", files::relative(file, root), line_of(&text, path))
            }
        };
        let steps = path.iter().map(|step| match step {
            Step::Key(key) => format!(".{key}"),
            Step::Index(index) => format!("[{index}]"),
        });
        let steps: String = steps.collect();
        match steps.trim_start_matches('.') {
            "" => Error::Input(format!("{place}: {message}")),
            steps => Error::Input(format!("{place}: {steps}: {message}")),
        }
    }
}

fn is_session(path: &Path) -> bool {
    files::has_extension(path, session::EXTENSION)
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files::under(folder, "json")?;
    paths.extend(files::under(folder, session::EXTENSION)?);
    paths.sort();
    Ok(paths)
}

/// The pinned scenarios, under each path that leads to them. A scenario's golden is named after
/// its path under [`FOLDER`], so any other path to the file has to be turned into that one.
struct PinnedPaths(HashMap<PathBuf, PathBuf>);

impl PinnedPaths {
    fn list(root: &Path) -> Result<Self> {
        let mut all = Vec::new();
        for path in Scenario::paths(root)? {
            let ranked = spellings(&path).into_iter().enumerate();
            all.extend(ranked.filter_map(|(rank, it)| Some((rank, it?, path.clone()))));
        }
        // Links can pin one file under two names, and then the closest spelling decides.
        all.sort();
        let mut by_spelling = HashMap::new();
        for (_, spelling, path) in all {
            by_spelling.entry(spelling).or_insert(path);
        }
        Ok(Self(by_spelling))
    }

    /// The path under [`FOLDER`] that leads to the same file, or else `path` in full.
    fn spelling_of(&self, path: &Path) -> Result<PathBuf> {
        let mut spellings = spellings(path).into_iter().flatten();
        match spellings.find_map(|spelling| self.0.get(&spelling)) {
            Some(pinned) => Ok(pinned.clone()),
            None => files::locate(path),
        }
    }
}

/// `path` as it was written, with linked folders resolved, and with every link resolved.
fn spellings(path: &Path) -> [Option<PathBuf>; 3] {
    [
        std::path::absolute(path).ok(),
        files::locate(path).ok(),
        dunce::canonicalize(path).ok(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crates_folder_does_not_hide_a_folder_of_scenarios() {
        let root = tempfile::tempdir().unwrap();
        let text = r#"{ "simulation": "arena", "seed": 1, "ticks": 1 }"#;
        for file in ["arena/mine.json", "golden/scenarios/arena/duel.json"] {
            files::write(&root.path().join(file), text).unwrap();
        }
        let name = |argument| {
            Scenario::resolve(root.path(), argument)
                .unwrap()
                .remove(0)
                .name
        };
        assert_eq!(["arena", "./arena"].map(name), ["arena/duel", "mine"]);
    }
}

//! What CMake says that it has built.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::os::files;
use serde::Deserialize;

/// What `instrument.cmake` writes down.
#[derive(Debug, Default)]
pub(super) struct Adapter {
    pub(super) target: String,
    pub(super) binary: PathBuf,
    pub(super) build_type: String,
    pub(super) compilers: Vec<PathBuf>,
    /// Those that have a `CMakeLists.txt`.
    pub(super) folders: Vec<PathBuf>,
    pub(super) shared_libraries: Vec<PathBuf>,
}

impl Adapter {
    pub(super) fn read(build: &Path) -> Result<Self> {
        let mut adapter = Self::default();
        let path = build.join("driftless-adapter.txt");
        let text =
            std::fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))?;
        for (key, value) in text
            .lines()
            .filter_map(|it| it.split_once(' '))
            .filter(|it| !it.1.is_empty())
        {
            match key {
                "target" => adapter.target = value.into(),
                "binary" => adapter.binary = value.into(),
                "type" => adapter.build_type = value.into(),
                "compiler" => adapter.compilers.push(value.into()),
                "folder" => adapter.folders.push(value.into()),
                _ => adapter.shared_libraries.push(value.into()),
            }
        }
        Ok(adapter)
    }
}

/// What has gone into one binary.
#[derive(Clone, Debug)]
pub(super) struct Made {
    /// Where CMake has built it.
    pub(super) folder: PathBuf,
    pub(super) units: Vec<Unit>,
    pub(super) link: Option<Link>,
    pub(super) ownership: Ownership,
    /// The user's C and C++, with what their build has generated or fetched.
    pub(super) sources: BTreeSet<PathBuf>,
    /// Their assembly, and their libraries that were built already.
    pub(super) opaque: BTreeSet<PathBuf>,
}

impl Made {
    pub(super) fn read(folder: &Path, ownership: Ownership) -> Self {
        let (units, link) = (Unit::all(folder), Link::read(folder));
        let own = |files: Vec<PathBuf>| {
            BTreeSet::from_iter(
                files
                    .iter()
                    .flat_map(dunce::canonicalize)
                    .filter(|it| ownership.has(it)),
            )
        };
        let inputs = |is_c| {
            Vec::from_iter(
                units
                    .iter()
                    .filter(|it| it.is_c() == is_c)
                    .flat_map(Unit::inputs),
            )
        };
        let linked = link
            .iter()
            .flat_map(|it| it.words[1..].iter().map(|word| it.folder.join(word)));
        let prebuilt = linked.filter(|it| it.is_file() && !it.starts_with(folder));
        Self {
            sources: own(inputs(true)),
            opaque: own(prebuilt.chain(inputs(false)).collect()),
            folder: folder.to_owned(),
            units,
            link,
            ownership,
        }
    }
}

/// Tells the user's files from the system's and from ours. It goes by exclusion, since theirs may be anywhere.
#[derive(Clone, Debug, Default)]
pub(super) struct Ownership {
    pub(super) root: PathBuf,
    pub(super) builds: PathBuf,
    pub(super) cache: PathBuf,
}

impl Ownership {
    pub(super) fn has(&self, file: &Path) -> bool {
        const SYSTEM: [&str; 6] = ["/usr", "/opt", "/lib", "/nix", "/Applications", "/Library"];
        let is_in = |folder: &str| file.starts_with(folder);
        let is_ours = ["cmake", "guest", "shim"]
            .iter()
            .any(|it| file.starts_with(self.cache.join(it)));
        !is_ours
            && (file.starts_with(&self.root)
                || file.starts_with(&self.builds)
                || !SYSTEM.into_iter().any(is_in))
    }
}

/// The run of the linker that made the adapter.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub(super) folder: PathBuf,
    pub(super) words: Vec<String>,
}

impl Link {
    fn read(build: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(build.join("driftless-link")).ok()?;
        let mut words = text.split_terminator('\0').map(str::to_owned);
        Some(Self {
            folder: words.next()?.into(),
            words: words.collect(),
        })
        .filter(|it| !it.words.is_empty())
    }
}

/// One run of the compiler.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub(super) folder: PathBuf,
    pub(super) source: PathBuf,
    pub(super) words: Vec<String>,
    pub(super) object: PathBuf,
}

impl Unit {
    /// Those that have been compiled, which are the adapter's and its libraries'. Visual Studio lists none.
    fn all(build: &Path) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Entry {
            directory: PathBuf,
            file: PathBuf,
            command: String,
        }
        let unit = |it: Entry| {
            let words = match cfg!(windows) {
                true => it.command.split_whitespace().map(str::to_owned).collect(),
                false => shlex::split(&it.command)?,
            };
            let object = it
                .directory
                .join(words.iter().skip_while(|it| *it != "-o").nth(1)?);
            object.is_file().then(|| Self {
                source: it.directory.join(it.file),
                folder: it.directory,
                words,
                object,
            })
        };
        let text = std::fs::read(build.join("compile_commands.json")).unwrap_or_default();
        let entries: Vec<Entry> = serde_json::from_slice(&text).unwrap_or_default();
        entries.into_iter().filter_map(unit).collect()
    }

    /// Or C++.
    pub(super) fn is_c(&self) -> bool {
        ["c", "cc", "cpp", "cxx", "c++"]
            .iter()
            .any(|it| files::has_extension(&self.source, it))
    }

    /// Its source, and every file that the compiler has read with it.
    pub(super) fn inputs(&self) -> BTreeSet<PathBuf> {
        let mut list = self.object.clone().into_os_string();
        list.push(".d");
        let list = files::read_text(list.as_ref(), 1 << 26).unwrap_or_default();
        let listed = prerequisites(&list)
            .into_iter()
            .map(|it| self.folder.join(it));
        listed.chain([self.source.clone()]).collect()
    }
}

/// Of the first rule in a file for make.
fn prerequisites(rules: &str) -> Vec<String> {
    let rules = rules.replace("\\\r\n", " ").replace("\\\n", " ");
    let rule = rules
        .lines()
        .next()
        .and_then(|it| it.split_once(": "))
        .unwrap_or_default()
        .1;
    let rule = rule
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    rule.split_whitespace()
        .map(|it| it.replace('\0', " "))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_headers_may_have_spaces_and_several_lines() {
        let rules = "a.o: /my\\ game/a.cpp \\\n /my\\ game/c\\#.h b$$.h\nother.h:\n";
        assert_eq!(
            prerequisites(rules),
            ["/my game/a.cpp", "/my game/c#.h", "b$.h"]
        );
    }
}

//! The files that an engine reads, as git sees them: which it tracks, and whose line endings it
//! may convert.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::git::{Repository, WorkingFiles};
use crate::error::Result;

/// A larger file is left as it is.
const MAX_TEXT_BYTES: u64 = 64 << 20;
/// Git looks at this much of a file to tell whether it is binary.
const SNIFFED_BYTES: u64 = 8000;
/// How many paths safely fit on one command line.
const PATHS_AT_ONCE: usize = 256;

pub struct Assets {
    root: PathBuf,
    repository: Option<Repository>,
    files: WorkingFiles,
}

impl Assets {
    pub fn of(root: &Path) -> Result<Self> {
        let repository = Repository::around(root)?;
        let files = repository.as_ref().map(Repository::files).transpose()?;
        Ok(Self {
            root: root.to_owned(),
            repository,
            files: files.unwrap_or_default(),
        })
    }

    pub fn is_tracked(&self, path: impl AsRef<Path>) -> bool {
        self.files.tracked.contains(path.as_ref())
    }

    /// The top of the repository, or of the workspace if there is none.
    pub fn top(&self) -> &Path {
        self.repository.as_ref().map_or(&self.root, Repository::top)
    }

    /// Whether every checkout has this file or folder. With no repository, it has the whole workspace.
    pub fn is_given(&self, path: &Path) -> bool {
        let holds_one = || self.files.tracked.iter().any(|it| it.starts_with(path));
        match self.repository {
            Some(_) => self.is_tracked(path) || path.is_dir() && holds_one(),
            None => path.starts_with(&self.root),
        }
    }

    /// Those of the files that another machine's checkout may have with other line endings, each
    /// with that text.
    pub fn converted(
        &self,
        files: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let is_checked_out = |path: &PathBuf| match self.repository {
            Some(_) => self.is_tracked(path) || self.files.new.contains(path),
            None => path.starts_with(&self.root),
        };
        let convert = |path: PathBuf| {
            let text = other_line_endings(&read_text(&path)?);
            Some((path, text))
        };
        let checked_out = files.into_iter().filter(is_checked_out);
        let mut texts: Vec<_> = checked_out.filter_map(convert).collect();
        if let Some(repository) = &self.repository {
            let paths = Vec::from_iter(texts.iter().filter_map(|(path, _)| path.to_str()));
            let fixed = with_fixed_endings(repository, &paths)?;
            texts.retain(|(path, _)| !fixed.contains(path));
        }
        Ok(texts)
    }
}

/// Those of the paths to which `.gitattributes` gives the same line endings in every checkout.
fn with_fixed_endings(repository: &Repository, paths: &[&str]) -> Result<HashSet<PathBuf>> {
    let mut fixed = HashSet::new();
    for paths in paths.chunks(PATHS_AT_ONCE) {
        let question = ["check-attr", "-z", "text", "eol", "--"];
        let answer = repository.text(&[&question, paths].concat())?;
        let words = Vec::from_iter(answer.split('\0'));
        for attribute in words.as_chunks().0 {
            if let [path, "text", "unset"] | [path, "eol", "lf" | "crlf"] = attribute {
                fixed.insert(PathBuf::from(path));
            }
        }
    }
    Ok(fixed)
}

/// The file's bytes, if it has lines and git takes it for text.
fn read_text(path: &Path) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    if file.metadata().ok()?.len() > MAX_TEXT_BYTES {
        return None;
    }
    // Most assets are binary, and their start shows it.
    let mut bytes = Vec::new();
    (&mut file)
        .take(SNIFFED_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    if bytes.contains(&0) {
        return None;
    }
    file.read_to_end(&mut bytes).ok()?;
    is_text(&bytes).then_some(bytes)
}

fn is_text(bytes: &[u8]) -> bool {
    let is_odd = |byte: &&u8| byte.is_ascii_control() && !b"\n\r\t\x08\x0c\x1b".contains(byte);
    let has_lone_return = bytes
        .windows(2)
        .any(|pair| pair[0] == b'\r' && pair[1] != b'\n');
    bytes.contains(&b'\n')
        && !bytes.contains(&0)
        && !has_lone_return
        && bytes.iter().filter(is_odd).count() <= bytes.len() / 128
}

fn other_line_endings(text: &[u8]) -> Vec<u8> {
    match text.contains(&b'\r') {
        true => text.iter().copied().filter(|byte| *byte != b'\r').collect(),
        false => Vec::from_iter(text.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_converted_either_way_and_other_bytes_are_no_text() {
        assert_eq!(other_line_endings(b"a\n\nb\n"), b"a\r\n\r\nb\r\n");
        assert_eq!(other_line_endings(b"a\r\nb"), b"a\nb");
        assert_eq!(
            [&b"a\n"[..], b"\xe9\r\n", b"a", b"\x01\n", b"a\rb\n"].map(is_text),
            [true, true, false, false, false]
        );
    }
}

//! The files that the command line names as outputs. Each may replace only a file of its own kind,
//! since a flag that is taken for a switch swallows the next word, which may be a player's session.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use driftless_core::model::scenario::code;
use driftless_core::os::files;
use driftless_core::project::identity;

/// Enough of a file's start to tell its kind.
const HEAD_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    /// A report in any format, or the log.
    Report,
    Lcov,
    Bundle,
    ShareCodes,
}

impl Output {
    /// The `value_parser` of each flag that names such a file.
    pub(crate) fn parser(self) -> impl TypedValueParser<Value = PathBuf> {
        PathBufValueParser::new().try_map(move |path| match self.may_replace(&path) {
            true => Ok(path),
            false => Err(format!(
                "this flag names a file to write, and it replaces only {}; \
                 name another file, or delete this one first",
                self.description()
            )),
        })
    }

    pub(super) fn may_replace(self, path: &Path) -> bool {
        if !path.exists() || files::is_stream(path) {
            return true;
        }
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        read.is_ok() && (head.is_empty() || self.starts_as(&String::from_utf8_lossy(&head)))
    }

    fn starts_as(self, head: &str) -> bool {
        match self {
            Self::Report => {
                head.starts_with("## driftless: ")
                    || head.starts_with("<!DOCTYPE html>") && head.contains("<title>driftless: ")
                    || head.starts_with("<?xml") && head.contains("<testsuites name=\"driftless\"")
                    || is_log(head)
            }
            Self::Lcov => head.starts_with("SF:"),
            Self::Bundle => head.as_bytes().starts_with(identity::BUNDLE_MARK),
            Self::ShareCodes => code::looks_like(head),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Report => "an earlier report or log",
            Self::Lcov => "an earlier lcov file",
            Self::Bundle => "an earlier bundle",
            Self::ShareCodes => "an earlier list of share codes",
        }
    }
}

/// A line of the log starts as in `0.0012s DEBUG cargo_driftless::os::process:`. A game's own log
/// may have the same layout, but not our modules.
fn is_log(head: &str) -> bool {
    let words = Vec::from_iter(head.split_whitespace().take(3));
    matches!(words[..], [time, "DEBUG", module] if time.ends_with('s') && module.contains("driftless"))
}

#[cfg(test)]
mod tests {
    use super::Output::{self, Bundle, Lcov, Report, ShareCodes};

    #[test]
    fn an_output_replaces_only_its_own_kind() {
        let all = [Report, Lcov, Bundle, ShareCodes];
        let files: [(&str, &[Output]); 13] = [
            ("", &all),
            ("## driftless: conforms\n", &[Report]),
            (
                "<!DOCTYPE html><html><head><title>driftless: drift",
                &[Report],
            ),
            (
                "<?xml version=\"1.0\"?>\n<testsuites name=\"driftless\" tests",
                &[Report],
            ),
            (
                "   0.0012s DEBUG cargo_driftless::project::cargo: running",
                &[Report],
            ),
            ("SF:src/lib.rs\n", &[Lcov]),
            ("driftless bundle\n\0\0", &[Bundle]),
            ("dl1-abc\ndl1-def\n", &[ShareCodes]),
            ("{\"simulation\": \"game\"}", &[]),
            ("## Notes on driftless: 1\n", &[]),
            ("<!DOCTYPE html><html><head><title>My game", &[]),
            (
                "<?xml version=\"1.0\"?>\n<testsuites name=\"nextest-run\"",
                &[],
            ),
            ("   0.0012s DEBUG game::net: connected", &[]),
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for kind in all {
            assert!(kind.may_replace(&path) && !kind.may_replace(folder.path()));
        }
        for (contents, kinds) in files {
            std::fs::write(&path, contents).unwrap();
            let allowed = Vec::from_iter(all.into_iter().filter(|it| it.may_replace(&path)));
            assert_eq!(allowed, kinds, "{contents}");
        }
    }
}

//! The golden files of a workspace.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::os::files;
use crate::program::PROGRAM;

pub const FOLDER: &str = "golden/snapshots";
const MAX_BYTES: u64 = 4 << 20;

/// Where a scenario's golden is, from the workspace root.
pub fn file(name: &str, rules: u32) -> String {
    format!("{FOLDER}/{name}@rules-{rules}.snap")
}

/// The scenario name and the rules version that [`file()`] was given.
pub fn name_and_rules(file: &str) -> Option<(&str, u32)> {
    let rest = file
        .strip_prefix(FOLDER)?
        .strip_prefix('/')?
        .strip_suffix(".snap")?;
    let (name, rules) = rest.rsplit_once("@rules-")?;
    Some((name, rules.parse().ok()?))
}

/// Every golden's path from the workspace root.
pub fn files(root: &Path) -> Result<Vec<String>> {
    let paths = files::under(&root.join(FOLDER), "snap")?;
    let relative = |path: PathBuf| files::relative(&path, root);
    Ok((paths.into_iter().map(relative))
        .filter(|file| name_and_rules(file).is_some())
        .collect())
}

impl Golden {
    pub fn read(root: &Path, file: &str) -> Result<Option<Self>> {
        let path = root.join(file);
        if !path.exists() {
            return Ok(None);
        }
        let bad = |cause: String| {
            Error::Input(format!(
                "{file}: {cause}; restore it from git, or run `{PROGRAM} bless`"
            ))
        };
        // Not `insta::Snapshot::from_file`, which takes a byte-order mark for its legacy format.
        let text = files::read_text(&path, MAX_BYTES)?;
        Self::parse(&text).map(Some).map_err(bad)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scenario;
    use crate::model::trajectory::Summary;

    #[test]
    fn a_golden_reads_back_through_insta_with_either_line_ending() {
        let summary = Summary {
            fingerprint: "ab".repeat(32),
            checkpoints: vec![(0, "00ff".into()), (9, "ff00".into())],
        };
        let root = tempfile::tempdir().unwrap();
        for (rest, cases) in [
            (r#""seed": 1"#, 1),
            (r#""sweep": {"seed": {"from": 0, "count": 20}}"#, 20),
        ] {
            let text = format!(r#"{{ "simulation": "game", "ticks": 9, {rest} }}"#);
            let golden = Golden::new(
                &scenario::parse(&text).unwrap(),
                2,
                &vec![summary.clone(); cases],
            );
            for ending in ["\n", "\r\n"] {
                let file = file("a b/c: d", 2);
                let snapshot = golden.snapshot("a b/c: d").replace('\n', ending);
                files::write(&root.path().join(file.replace(':', "")), snapshot).unwrap();
                assert_eq!(
                    Golden::read(root.path(), &file.replace(':', "")),
                    Ok(Some(golden.clone()))
                );
                let path = root.path().join(file.replace(':', ""));
                let by_insta = insta::Snapshot::from_file(&path).unwrap();
                let body = by_insta.as_text().unwrap().to_string();
                assert_eq!(Golden::parse(&body), Ok(golden.clone()));
                assert_eq!(name_and_rules(&file), Some(("a b/c: d", 2)));
            }
        }
    }
}

//! The file that `generate` writes, with one share code a line, for every machine to play.

use std::path::Path;

use driftless::protocol::Offer;

use super::selection;
use crate::error::{Error, Result};
use crate::model::scenario::{self, Case, code};
use crate::os::files;

/// The codes in a file that `generate` wrote.
pub fn read_list(path: &Path) -> Result<Vec<String>> {
    let text = files::read_text(path, scenario::MAX_BYTES)?;
    let mut codes = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if !line.is_empty() {
            let located = |error| Error::Input(format!("{}:{number}: {error}", path.display()));
            code::decode(line).map_err(located)?;
            codes.push(line.to_owned());
        }
    }
    Ok(codes)
}

/// The cases of generated scenarios' share codes.
pub fn cases(root: &Path, codes: &[String], offers: &[Offer]) -> Result<Vec<Case>> {
    let case = |(number, text): (usize, &String)| {
        let scenario = code::decode(text)?;
        selection::offer(root, &scenario, offers)?;
        Ok(Case::unsaved(
            format!("generated-{number}"),
            scenario.script,
        ))
    };
    codes.iter().enumerate().map(case).collect()
}

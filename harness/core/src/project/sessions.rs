//! The session files of one game, one from each player.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::model::scenario::{Origin, Scenario, session};
use crate::os::files::{self, bad_input};

/// Each as a scenario with one witness. All must be of one simulation.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Scenario>> {
    let read = |path: &PathBuf| read_one(path, paths);
    let sessions = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    for (session, path) in sessions.iter().zip(paths) {
        let (own, first) = (session.simulation(), sessions[0].simulation());
        if own != first {
            let cause =
                format!("the session is of another simulation, `{own}`, than the first, `{first}`");
            return Err(bad_input(path, cause));
        }
    }
    Ok(sessions)
}

/// The player is named after the file, or after its whole path if two of `all` have that name.
fn read_one(path: &Path, all: &[PathBuf]) -> Result<Scenario> {
    let located = files::locate(path);
    if all.iter().filter(|it| files::locate(it) == located).count() > 1 {
        return Err(bad_input(path, "it is named twice"));
    }
    let namesakes = all.iter().filter(|it| it.file_name() == path.file_name());
    let player = match path.file_name() {
        Some(name) if namesakes.count() == 1 => name,
        _ => path.as_os_str(),
    };
    let bytes = files::read(path, session::MAX_BYTES)?;
    let scenario = session::read(&bytes, player.display().to_string())
        .map_err(|cause| bad_input(path, cause))?;
    Ok(Scenario {
        name: path.file_stem().unwrap_or_default().display().to_string(),
        origin: Origin::File(located?),
        ..scenario
    })
}

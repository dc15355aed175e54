//! The platform files of a workspace.

use std::io::ErrorKind;
use std::path::Path;

use crate::error::{Error, Result};
use crate::model::platform::{HOST, Platform};
use crate::os::files;

const FILE_LIMIT_BYTES: u64 = 1 << 20;

impl Platform {
    /// Every platform of the workspace at `root`: `host`, then the others by name.
    pub fn load_all(root: &Path) -> Result<Vec<Self>> {
        let folder = root.join("platforms");
        let unreadable = |error| Error::Input(format!("{}: {error}", folder.display()));
        let entries = match folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries.and_then(Iterator::collect).map_err(unreadable)?,
        };
        let mut platforms = Vec::new();
        for entry in entries {
            let file = entry.file_name().to_string_lossy().into_owned();
            // Editors and file managers leave hidden files around.
            if let Some(name) = file
                .strip_suffix(".toml")
                .filter(|_| !file.starts_with('.'))
            {
                let text = files::read_text(&entry.path(), FILE_LIMIT_BYTES)?;
                platforms.push(Self::parse(name, &text)?);
            }
        }
        if !platforms.iter().any(|platform| platform.name == HOST) {
            platforms.push(Self::parse(HOST, "")?);
        }
        platforms.sort_by_key(|platform| (platform.name != HOST, platform.name.clone()));
        Ok(platforms)
    }
}

//! The platform files of a workspace.

use std::path::Path;

use driftless_core::check::named;
use driftless_core::error::{Error, Result};
use driftless_core::model::run::HOST;
use driftless_core::os::files;
use walkdir::{DirEntry, WalkDir};

use crate::platform::Platform;

const FOLDER: &str = "platforms";
const FILE_LIMIT_BYTES: u64 = 1 << 20;
/// How deep to look for a platform that was filed in a subfolder.
const SEARCH_DEPTH: usize = 3;
/// Extensions of a copy, or of a platform that was switched off on purpose.
const SET_ASIDE: [&str; 6] = ["bak", "disabled", "off", "old", "orig", "rej"];
/// Extensions that are typed in place of `toml`.
const MISTAKEN: [&str; 5] = ["tml", "tom", "tmol", "yaml", "yml"];

impl Platform {
    /// The platforms with these names, or all if there are no names.
    pub fn load(root: &Path, names: &[String]) -> Result<Vec<Self>> {
        let mut all = Self::load_all(root)?;
        let names = named(all.iter().map(|it| it.name.clone()).collect(), names)?;
        all.retain(|it| names.contains(&it.name));
        Ok(all)
    }

    /// Every platform of the workspace at `root`: `host`, then the others by name. A file that was
    /// meant as one and would not be read is an error, since its platform would go unchecked.
    pub fn load_all(root: &Path) -> Result<Vec<Self>> {
        let mut platforms: Vec<Self> = Vec::new();
        for entry in entries(root)? {
            let (path, shown) = (entry.path(), files::relative(entry.path(), root));
            if entry.depth() == 1 && files::has_extension(path, "toml") {
                let text = files::read_text(path, FILE_LIMIT_BYTES)?;
                let platform = Self::parse_file(&entry.file_name().to_string_lossy(), &text)?;
                check_name(&platform.name, &platforms)
                    .map_err(|cause| Error::Input(format!("{shown}: {cause}")))?;
                platforms.push(platform);
            } else if is_meant_as_platform(&entry) {
                return Err(Error::Input(format!(
                    "{shown}: this looks like a platform, but only {FOLDER}/NAME.toml is read; \
                     rename it, or add `.disabled` to its name"
                )));
            }
        }
        if !platforms.iter().any(|platform| platform.name == HOST) {
            platforms.push(Self::parse(HOST, "")?);
        }
        platforms.sort_by_key(|platform| (platform.name != HOST, platform.name.clone()));
        Ok(platforms)
    }
}

/// What the folder holds, without litter.
fn entries(root: &Path) -> Result<Vec<DirEntry>> {
    let folder = root.join(FOLDER);
    if folder.symlink_metadata().is_err() {
        let mut beside = root.read_dir().into_iter().flatten().flatten();
        let is_misspelled = |entry: &std::fs::DirEntry| {
            entry.file_name().eq_ignore_ascii_case(FOLDER)
                && walk(&entry.path())
                    .flatten()
                    .any(|file| is_meant_as_platform(&file))
        };
        return match beside.find(is_misspelled) {
            None => Ok(Vec::new()),
            Some(entry) => Err(Error::Input(format!(
                "{}/ is not read; rename it to {FOLDER}/",
                entry.file_name().display()
            ))),
        };
    }
    let entries = walk(&folder).collect::<Result<_, _>>();
    entries.map_err(|error| Error::Input(format!("{FOLDER}/: {error}")))
}

fn walk(folder: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(SEARCH_DEPTH);
    let walk = walk.sort_by_file_name().into_iter();
    walk.filter_entry(|entry| !files::is_litter(entry.path()))
}

/// Windows and macOS take names that differ only in case for one file.
fn check_name(name: &str, earlier: &[Platform]) -> Result<(), String> {
    if name != HOST && name.eq_ignore_ascii_case(HOST) {
        return Err(format!("the baseline's file is {HOST}.toml, in lower case"));
    }
    match earlier.iter().find(|it| it.name.eq_ignore_ascii_case(name)) {
        None => Ok(()),
        Some(Platform { name, .. }) => Err(format!(
            "its name differs only in case from that of the platform {name}; rename or remove one"
        )),
    }
}

/// Notes, runner scripts and the like may share the folder, so this goes by name and contents.
fn is_meant_as_platform(entry: &DirEntry) -> bool {
    let path = entry.path();
    let ends_in = |ends: &[&str]| ends.iter().any(|end| files::has_extension(path, end));
    if !path.is_file() || ends_in(&SET_ASIDE) {
        return false;
    }
    // As in `dev.toml.txt`, which Notepad makes.
    let is_misnamed = files::has_extension(&path.with_extension(""), "toml") || ends_in(&MISTAKEN);
    let reads_as_one = || {
        let text = files::read_text(path, FILE_LIMIT_BYTES).unwrap_or_default();
        toml::from_str::<Platform>(&text).is_ok_and(|platform| platform != Platform::default())
    };
    (entry.depth() == 1 && is_misnamed) || reads_as_one()
}

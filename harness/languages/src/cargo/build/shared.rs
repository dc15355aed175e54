//! Giving a new build folder the dependencies that this command has compiled in another.
//!
//! Platforms share build scripts and procedural macros, and a revision shares all its dependencies.
//! Nothing of the workspace's own is ever handed on, and cargo still checks each unit's fingerprint.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use driftless_core::os::files;
use walkdir::WalkDir;

use super::settings::Settings;
use super::store::Store;

struct Offer {
    settings: Settings,
    folder: PathBuf,
    /// The hashes in the names of the units' files and folders.
    units: HashSet<String>,
}

static OFFERS: Mutex<Vec<Arc<Offer>>> = Mutex::new(Vec::new());

/// Offers the units that have these outputs, which a build has just found fresh or compiled.
pub(super) fn offer(settings: &Settings, store: &Store, outputs: &[PathBuf]) {
    let inside = outputs
        .iter()
        .filter_map(|it| it.strip_prefix(store.target_dir()).ok());
    let offer = Offer {
        settings: settings.clone(),
        folder: store.folder().to_owned(),
        units: inside.filter_map(unit).map(str::to_owned).collect(),
    };
    OFFERS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(Arc::new(offer));
}

/// The hash in a path such as `release/deps/libserde-0123456789abcdef.rlib`.
fn unit(path: &Path) -> Option<&str> {
    let mut words = path.to_str()?.split(['/', '\\', '-', '.']);
    words.find(|word| word.len() == 16 && word.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// Fills a store that has no build yet. If that fails, cargo compiles it all.
pub(super) fn take(settings: &Settings, store: &Store) {
    let offers = OFFERS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    let fitting = offers
        .iter()
        .rev()
        .filter(|it| it.settings.has_host_of(settings) && it.folder != store.folder());
    let best = fitting.max_by_key(|it| it.settings.compiler == settings.compiler);
    let Some(offer) = best.filter(|_| !store.target_dir().exists()) else {
        return;
    };
    let partial = store.folder().join("partial");
    fs::remove_dir_all(&partial).ok();
    let outcome = Store::at(offer.folder.clone())
        .map_err(io::Error::other)
        .and_then(|source| {
            copy(
                offer,
                &source.target_dir(),
                &partial,
                offer.settings.compiler == settings.compiler,
            )
        })
        .and_then(|()| fs::rename(&partial, store.target_dir()));
    tracing::debug!(from = ?offer.folder, ?outcome, "took dependencies");
}

fn copy(offer: &Offer, from: &Path, to: &Path, with_target: bool) -> io::Result<()> {
    let for_target = from.join(&offer.settings.compiler.target);
    for entry in WalkDir::new(from)
        .into_iter()
        .filter_entry(|it| with_target || it.path() != for_target)
    {
        let entry = entry?;
        let inside = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        if !unit(inside).is_some_and(|it| offer.units.contains(it)) {
            continue;
        }
        let copy = to.join(inside);
        fs::create_dir_all(if entry.file_type().is_dir() {
            &copy
        } else {
            copy.parent().unwrap_or(to)
        })?;
        // These are large, and are replaced and never written over.
        let is_library = ["rlib", "rmeta"]
            .iter()
            .any(|it| files::has_extension(inside, it));
        if entry.file_type().is_dir() || is_library && fs::hard_link(entry.path(), &copy).is_ok() {
            continue;
        }
        fs::copy(entry.path(), &copy)?;
        // Windows needs write access for that. Elsewhere, a program that is open for writing cannot start.
        let file = fs::File::options()
            .read(true)
            .write(cfg!(windows))
            .open(&copy)?;
        file.set_modified(entry.metadata()?.modified()?)?;
    }
    Ok(())
}

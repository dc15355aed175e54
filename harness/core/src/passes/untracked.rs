//! Telling a change of rules from a file that an old revision's checkout lacks.
//!
//! A checkout has only what git tracks. An engine may also read a file that git ignores, or one
//! behind a link that leads out of the repository, and the old revision then plays otherwise than
//! it did. Lending it the working tree's files shows whether that is the whole difference.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::digests;
use crate::error::{Error, Result};
use crate::language::Workspace;
use crate::model::scenario::Case;
use crate::os::sandbox;
use crate::project::git::Repository;
use crate::run::Side;

/// Only so many files are tried one by one, or named.
const MAX_TRIED_ALONE: usize = 32;

/// Why `old` cannot be compared, if a file that it lacks explains how it played `case`.
pub fn lacking_file(baseline: &Side, old: &Side, case: &Case) -> Result<Option<Error>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (Some(ours), Some(theirs), Some(label)) =
        (baseline.adapter(), old.adapter(), old.revision())
    else {
        return Ok(None);
    };
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut lacking = lacking_files(&ours.workspace, &theirs.workspace)?;
    let agrees_with = |files: &[Lacking]| {
        let _links: Vec<_> = files.iter().map(Link::new).collect();
        let played = digests::pair(baseline, std::slice::from_ref(old), case)?;
        Ok::<_, Error>(matches!(&played.sides[..], [(_, it)] if it.is_alike()))
    };
    if lacking.is_empty() || !agrees_with(&lacking)? {
        return Ok(None);
    }
    for file in lacking.clone().into_iter().take(MAX_TRIED_ALONE) {
        if agrees_with(std::slice::from_ref(&file))? {
            lacking = vec![file];
            break;
        }
    }
    let names = file_list(&lacking);
    Ok(Some(Error::Unable(format!(
        "{label} cannot be rebuilt as it was released: it reads {names}, which git does not hold; \
         commit what it read on a branch from {label}, and name that branch"
    ))))
}

/// A file or folder of the working tree that no checkout can have.
#[derive(Clone)]
pub struct Lacking {
    /// From the top of the repository.
    name: String,
    ours: PathBuf,
    /// Where the checkout would have it.
    theirs: PathBuf,
}

pub fn lacking_files(ours: &Workspace, theirs: &Workspace) -> Result<Vec<Lacking>> {
    let Some(repository) = Repository::around(&ours.root)? else {
        return Ok(Vec::new());
    };
    let checkout = repository.top_of(&theirs.root);
    let place = |name: String| Lacking {
        ours: repository.top().join(&name),
        theirs: checkout.join(&name),
        name,
    };
    let is_lacking = |file: &Lacking| {
        !ours.target_dir.starts_with(&file.ours) && file.ours.exists() && !file.theirs.exists()
    };
    Ok(repository
        .ignored_and_links()?
        .into_iter()
        .map(place)
        .filter(is_lacking)
        .collect())
}

pub fn file_list(files: &[Lacking]) -> String {
    let names = files.iter().map(|file| file.name.as_str());
    Vec::from_iter(names.take(MAX_TRIED_ALONE)).join(", ")
}

/// Lends a file to a checkout until it is dropped. Where the system allows no links, nothing is lent
/// and the drift stands.
struct Link(Option<PathBuf>);

impl Link {
    fn new(Lacking { ours, theirs, .. }: &Lacking) -> Self {
        let made = std::fs::create_dir_all(theirs.parent().unwrap_or(theirs))
            .and_then(|()| symlink::symlink_auto(ours, theirs));
        sandbox::distrust_copies();
        Self(made.ok().map(|()| theirs.clone()))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // One that stays is removed when the checkout is next used.
        self.0
            .iter()
            .for_each(|path| drop(symlink::remove_symlink_auto(path)));
        sandbox::distrust_copies();
    }
}

//! What has changed between two revisions of a Cargo workspace, as rustc sees it.

mod inputs;
pub(crate) mod lines;
mod listing;
mod packages;
mod platforms;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};

use std::path::PathBuf;

use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{ChangeKind, Changes, Since};
use driftless_core::language::{Engine, Say};
use driftless_core::os::files;
use driftless_core::os::scratch::ScratchFolder;

use self::lines::Sources;
use self::listing::{Listing, Listings};
use self::symbols::Symbols;
use super::CargoWorkspace;
use super::build::recipe::{self, Recipe};
use super::coverage::literals;
use super::workspace::Crate;
use crate::llvm::{self, Comparison};
use crate::platform::Platform;

/// Arrays of two have the release first.
struct Revision<'a> {
    workspace: &'a CargoWorkspace,
    /// Of `host`.
    engine: &'a Engine,
    crates: Vec<Crate>,
    /// Of the user's packages that the adapter links.
    folders: Vec<PathBuf>,
}

impl Revision<'_> {
    fn own_crates(&self) -> impl Iterator<Item = &Crate> {
        self.crates
            .iter()
            .filter(|it| self.folders.contains(&it.folder))
    }

    fn has_script(&self) -> bool {
        self.own_crates().any(|it| it.has_script)
    }
}

struct Analysis<'a> {
    revisions: [Revision<'a>; 2],
    since: &'a Since<'a>,
    say: Say<'a>,
    /// Each package that is linked otherwise, and how in words.
    moved: BTreeMap<String, String>,
}

pub(super) fn between<'a>(
    workspace: &'a CargoWorkspace,
    since: &'a Since<'a>,
    say: Say<'a>,
) -> Result<Changes> {
    let revision = |workspace: &'a CargoWorkspace, engine| {
        let (crates, folders) = workspace.crates()?;
        Ok::<_, Error>(Revision {
            workspace,
            engine,
            crates,
            folders,
        })
    };
    let release = CargoWorkspace::of(since.release)?;
    let (old, new) = rayon::join(
        || revision(release, since.released),
        || revision(workspace, since.engine),
    );
    let revisions = [old?, new?];
    let platforms = platforms::distinct(workspace, since.platforms)?;
    let other_sources = if platforms.len() > 1 {
        since.other_sources
    } else {
        &[]
    };
    let differing = inputs::differing(&revisions, other_sources);
    let names_a_file = || {
        inputs::strings(&revisions[1])
            .iter()
            .any(|it| (since.names_a_file)(it))
    };
    if inputs::are_alike(&revisions, &differing) && !names_a_file() {
        return Ok(Changes::default());
    }
    let has_other_packages = differing.iter().any(|it| !files::has_extension(it, "rs"));
    let moved = match has_other_packages {
        true => packages::moved(&revisions, &platforms)?,
        false => BTreeMap::new(),
    };
    let analysis = Analysis {
        revisions,
        since,
        say,
        moved,
    };
    let mut changes = analysis.changes(&platforms)?;
    let (revisions, has_ir) = (&analysis.revisions, changes.prober.is_some());
    if !has_ir {
        changes.texts.extend(inputs::strings(&revisions[1]));
    }
    changes.texts.retain(|it| (since.names_a_file)(it));
    changes
        .list
        .extend(inputs::unseen_files(revisions, &differing, has_ir));
    changes.fingerprint = inputs::fingerprint(revisions, &differing);
    Ok(changes)
}

impl Analysis<'_> {
    /// `host` is the first of the platforms.
    fn changes(&self, platforms: &[Platform]) -> Result<Changes> {
        let mut sources = Sources::read(&self.revisions)?;
        let mut changes = Changes {
            literals: literals::among(sources.changed_literals().iter().map(String::as_str)),
            ..Changes::default()
        };
        let (comparison, listings) = match self.compare(&platforms[0]) {
            Ok(both) => both,
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => {
                changes.notes.push(format!(
                    "the compiled code could not be compared, so the source was: {error}"
                ));
                changes.list = self.dependencies(None);
                changes
                    .list
                    .extend(sources.changed_items(&ChangeKind::Source, |_| true));

                changes.needs_search = true;
                return Ok(changes);
            }
        };
        changes.list = self.dependencies(Some(&comparison));
        changes
            .list
            .extend(sources.changes(comparison.differences, self.since.wants_former_keys));
        changes.texts = comparison.texts;
        changes.needs_search = comparison.has_other_glue;
        changes.prober = Some(Box::new(listings));
        self.add_platforms(platforms, &comparison.functions, &mut sources, &mut changes)?;
        Ok(changes)
    }

    /// Both are built with today's compiler, so that only the user's own changes show.
    fn compare(&self, platform: &Platform) -> Result<(Comparison, Listings)> {
        let [old, new] = self.revisions.each_ref().map(|it| it.workspace);
        let recipe = recipe::availability(new, std::slice::from_ref(platform))?.remove(0);
        let recipe =
            recipe.map_err(|_| Error::Unable(format!("{} cannot be built here", platform.name)))?;
        let theirs = Platform::load_all(&old.root)?
            .into_iter()
            .find(|it| it.name == platform.name);
        let theirs = Recipe {
            platform: theirs.unwrap_or(platform.clone()),
            ..recipe.clone()
        };
        let (say, label) = (self.say, self.since.label);
        let (before, now) = rayon::join(
            || {
                Listing::build(old, &theirs, &|it| {
                    say(&format!("{it} at {label} to find the changes"))
                })
            },
            || {
                Listing::build(new, &recipe, &|it| {
                    say(&format!("{it} to find the changes"))
                })
            },
        );
        let mut both = [before?, now?];
        for (listing, revision) in both.iter().zip(&self.revisions) {
            revision
                .own_crates()
                .try_for_each(|it| listing.require(&it.name))?;
        }
        let moved = BTreeSet::from_iter(self.moved.keys().cloned());
        let asked = BTreeSet::from_iter(moved.iter().flat_map(|it| self.dependents(it)));
        let crates = self.revisions.each_ref().map(|it| &it.crates);
        let symbols = [0, 1].map(|side| Symbols {
            crates: crates[side],
            own: &both[side].crates,
            moved: &moved,
            sysroot: both[side].sysroot.clone(),
        });
        let texts = both.each_ref().map(|it| &it.texts[..]);
        let (comparison, probed) = llvm::compare_texts(texts, [&symbols[0], &symbols[1]], &asked)?;
        both.iter_mut()
            .zip(probed)
            .for_each(|(listing, texts)| listing.texts = texts);
        let folder = ScratchFolder::new(&new.target_dir.join("driftless"));
        Ok((comparison, Listings { both, folder }))
    }
}

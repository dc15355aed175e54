//! What has changed between two revisions of a CMake project, as clang sees it.

mod elsewhere;
mod listing;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Change, ChangeKind, Changes, Since, key};
use driftless_core::language::{Engine, Say};
use driftless_core::os::files;
use driftless_core::os::scratch::ScratchFolder;

use self::listing::{Listing, Listings};
use self::symbols::Symbols;
use super::syntax::{self, Syntax};
use super::tools::Compilers;
use super::units::Made;
use super::workspace::{CmakeWorkspace, MANIFEST};
use crate::cargo::changes::lines::Sources;
use crate::cargo::coverage::literals;
use crate::cargo::coverage::source::{Item, Source};
use crate::llvm::{self, Comparison};
use crate::platform::Platform;

/// With these, code goes on after a jump that the comparison takes for the end of the game.
const HANDLERS: [&str; 4] = ["catch", "longjmp", "_longjmp", "siglongjmp"];

/// Arrays of two have the release first.
struct Revision<'a> {
    workspace: &'a CmakeWorkspace,
    /// Of `host`.
    engine: &'a Engine,
    made: Made,
    /// The files that `host` compiles.
    compiled: BTreeMap<PathBuf, Syntax>,
}

impl<'a> Revision<'a> {
    fn of(workspace: &'a CmakeWorkspace, engine: &'a Engine) -> Result<Self> {
        let made = workspace.made(engine)?;
        let compiled = made
            .sources
            .iter()
            .map(|it| (it.clone(), syntax::of_file(it)))
            .collect();
        Ok(Self {
            workspace,
            engine,
            made,
            compiled,
        })
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.compiled.values().flat_map(|it| &it.items)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.items().flat_map(Item::texts)
    }

    /// As it would be in any checkout.
    fn portable(&self, text: &str) -> String {
        let [build, root] =
            [&self.made.folder, &self.workspace.root].map(|it| it.to_string_lossy());
        text.replace(&*build, "(build)").replace(&*root, ".")
    }

    fn digests<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p PathBuf>,
    ) -> BTreeMap<String, Option<String>> {
        let entry = |path: &PathBuf| (self.portable(&path.to_string_lossy()), files::digest(path));
        paths.into_iter().map(entry).collect()
    }

    /// Of the compiler and the linker.
    fn commands(&self) -> [Vec<String>; 2] {
        let compiles = self.made.units.iter().flat_map(|it| &it.words);
        let is_built = |word: &&String| {
            !word.starts_with('-') && (word.ends_with(".o") || !Path::new(word).is_absolute())
        };
        let links = self
            .made
            .link
            .iter()
            .flat_map(|it| &it.words)
            .filter(|it| !is_built(it));
        [
            compiles.map(|it| self.portable(it)).collect(),
            links.map(|it| self.portable(it)).collect(),
        ]
    }
}

pub(super) fn between(
    workspace: &CmakeWorkspace,
    since: &Since<'_>,
    say: Say<'_>,
) -> Result<Changes> {
    let both = [
        Revision::of(CmakeWorkspace::of(since.release)?, since.released)?,
        Revision::of(workspace, since.engine)?,
    ];
    let mut changes = Changes {
        list: unseen(&both),
        ..Changes::default()
    };
    let strings = both[1]
        .words()
        .filter_map(|it| it.split_once('"')?.1.strip_suffix('"'));
    let texts = BTreeSet::from_iter(
        strings
            .filter(|it| (since.names_a_file)(it))
            .map(str::to_owned),
    );
    let [old, new] = both
        .each_ref()
        .map(|it| (it.digests(&it.made.sources), it.commands()));
    if old == new && texts.is_empty() && since.other_sources.is_empty() {
        return Ok(changes);
    }
    let roots = both.each_ref().map(|it| it.workspace.root.clone());
    let mut sources = Sources::new(
        roots,
        both.each_ref().map(|it| Source {
            items: it.items().cloned().collect(),
        }),
    );
    let literals = sources.changed_literals();
    changes.literals = literals::among(literals.iter().map(|it| syntax::as_in_rust(it)));

    say("compiling both revisions with clang to find the changes");
    let listings = match compare(&both) {
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        Err(error) => {
            changes.notes.push(format!(
                "the compiled code could not be compared, so the source was: {error}"
            ));
            changes
                .list
                .extend(sources.changed_items(&ChangeKind::Source, |_| true));
            let definitions = both.each_ref().map(Revision::definitions);
            if definitions[0] != definitions[1] {
                let words = "the compiler is given other definitions";
                changes.list.push(Change::of_file(
                    ChangeKind::Source,
                    MANIFEST,
                    words,
                    key(&definitions),
                ));
            }
            changes.texts = texts;
            None
        }
        Ok((comparison, listings)) => {
            changes
                .list
                .extend(sources.changes(comparison.differences, false));
            changes.texts = BTreeSet::from_iter(
                comparison
                    .texts
                    .iter()
                    .map(|it| it.trim_end_matches('\0').to_owned()),
            );
            changes.texts.retain(|it| (since.names_a_file)(it));
            Some(listings)
        }
    };
    let others = elsewhere::changes(&both, listings.as_ref(), since, &changes.list)?;
    changes.list.extend(others);
    changes.prober = listings.map(|it| Box::new(it) as _);
    Ok(changes)
}

impl Revision<'_> {
    fn definitions(&self) -> BTreeSet<String> {
        let [compiles, _] = self.commands();
        let mut all = BTreeSet::from_iter(
            compiles
                .into_iter()
                .filter(|it| it.starts_with("-D") || it.starts_with("-U")),
        );
        // Visual Studio lists no commands, so any edit of CMake's files may have changed one.
        let scripts = self
            .engine
            .files
            .iter()
            .filter(|it| self.made.units.is_empty() && !self.made.sources.contains(*it));
        all.extend(self.digests(scripts).into_values().flatten());
        all
    }
}

/// What goes into the binary and has no IR: the compiler's settings, assembly and prebuilt libraries.
fn unseen(both: &[Revision<'_>; 2]) -> Vec<Change> {
    let [old, new] = both.each_ref().map(|it| it.digests(&it.made.opaque));
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()))
        .into_iter()
        .filter(|it| old.get(*it) != new.get(*it));
    let file = |name: &String| {
        let key = key(&(old.get(name), new.get(name)));
        Change::of_file(
            ChangeKind::File,
            name.trim_start_matches("./"),
            "the build reads this file",
            key,
        )
    };
    let mut all = Vec::from_iter(names.map(file));
    let settings = both
        .each_ref()
        .map(|it| (&it.engine.traits, it.commands()[1].clone()));
    if settings[0] != settings[1] {
        let words = format!(
            "{}, or its flags or libraries",
            both[1].engine.traits.compiler
        );
        all.push(Change::of_file(
            ChangeKind::Dependency,
            MANIFEST,
            &words,
            key(&words),
        ));
    }
    all
}

/// Both are compiled by today's clang, so that only the user's own changes show.
fn compare(both: &[Revision<'_>; 2]) -> Result<(Comparison, Listings)> {
    if let Some(word) = both
        .iter()
        .flat_map(Revision::words)
        .find(|word| HANDLERS.contains(word))
    {
        return Err(Error::Unable(format!(
            "it has `{word}`, and what follows a jump is not compared"
        )));
    }
    let workspace = both[1].workspace;
    let clang = Compilers::analyst(&Platform::load_all(&workspace.root)?[0])?;
    let listing = |it: &Revision<'_>| Listing::of(&it.made, it.engine, &clang);
    let (old, new) = rayon::join(|| listing(&both[0]), || listing(&both[1]));
    let mut listings = [old?, new?];

    let [old, new] = both
        .each_ref()
        .map(|it| BTreeSet::from_iter(it.items().flat_map(syntax::types)));
    let renamed = &old
        .symmetric_difference(&new)
        .map(|it| (*it).to_owned())
        .collect();
    let symbols = both.each_ref().map(|it| Symbols {
        ownership: &it.made.ownership,
        renamed,
        has_unseen_callers: !it.made.opaque.is_empty(),
    });
    let texts = listings.each_ref().map(|it| &it.texts[..]);
    let (comparison, probed) =
        llvm::compare_texts(texts, [&symbols[0], &symbols[1]], &BTreeSet::new())?;
    listings
        .iter_mut()
        .zip(probed)
        .for_each(|(listing, texts)| listing.texts = texts);
    let folder = ScratchFolder::new(&workspace.target_dir.join("driftless"));
    Ok((
        comparison,
        Listings {
            both: listings,
            folder,
        },
    ))
}

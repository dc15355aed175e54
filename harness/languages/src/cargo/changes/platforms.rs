//! The changes that only another platform's build has. Releases play on `host`, so no case can vouch
//! for them.

use std::collections::{BTreeSet, HashSet};

use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Change, ChangeKind, Changes};
use driftless_core::model::run::HOST;
use driftless_core::model::target::Triple;

use super::lines::Sources;
use super::{Analysis, Revision};
use crate::cargo::CargoWorkspace;
use crate::cargo::coverage::source::Item;
use crate::platform::Platform;

/// `host`, and one for each other way in which these platforms choose what is compiled.
pub(super) fn distinct(workspace: &CargoWorkspace, names: &[String]) -> Result<Vec<Platform>> {
    let (mut all, mut seen) = (Platform::load_all(&workspace.root)?, BTreeSet::new());
    all.retain(|it| {
        let target = it.target.as_ref().unwrap_or(&workspace.toolchain.host);
        let way = (target.clone(), it.features.clone(), it.rustflags.clone());
        (it.name == HOST || names.contains(&it.name)) && seen.insert(way)
    });
    match all.first() {
        Some(first) if first.name == HOST => Ok(all),
        _ => Err(Error::Unable(format!("there is no platform {HOST}"))),
    }
}

impl Analysis<'_> {
    /// `on_host` are the names of the functions that `host` can reach, in either revision.
    pub(super) fn add_platforms(
        &self,
        platforms: &[Platform],
        on_host: &BTreeSet<String>,
        sources: &mut Sources,
        changes: &mut Changes,
    ) -> Result<()> {
        let host = &platforms[0];
        let mut crates = self.revisions.iter().flat_map(Revision::own_crates);
        let has_own_conditions = crates.any(|it| it.has_script || it.depends_on_target);
        let mut needs_narrow = sources.has_other_count_of(&["usize", "isize"]);
        for platform in &platforms[1..] {
            let is_set_alike =
                (&platform.features, &platform.rustflags) == (&host.features, &host.rustflags);
            let is_conditional =
                |item: &Item| has_condition(item, is_set_alike && !has_own_conditions);
            let may_differ = sources.items().any(is_conditional) || self.revisions[1].has_script();
            let is_narrow = platform.target.as_ref().is_some_and(|it| {
                Triple(it).arch().ends_with("32") || Triple(it).arch().ends_with("86")
            });
            if !(may_differ || is_narrow && needs_narrow) {
                continue;
            }
            let kind = ChangeKind::Platforms(vec![platform.name.clone()]);
            let found = match self.compare(platform) {
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(_) => {
                    let names = named_by(sources, is_conditional, on_host);
                    sources
                        .changed_items(&kind, |it| is_conditional(it) || names.contains(&it.name))
                }
                Ok((comparison, _)) => {
                    needs_narrow &= !is_narrow;
                    changes.texts.extend(comparison.texts);
                    sources.changes(comparison.differences, false)
                }
            };
            for change in found {
                add(&mut changes.list, change, &platform.name, may_differ);
            }
        }
        Ok(())
    }
}

/// A line that has changed on `host` too keeps its entry. It is a value if conditions make it one here.
fn add(list: &mut Vec<Change>, change: Change, platform: &str, has_conditions: bool) {
    let place = |it: &Change| (it.file.clone(), it.line, it.is_removed);
    let known = list.iter_mut().find(|it| place(it) == place(&change));
    match known.map(|it| &mut it.kind) {
        Some(ChangeKind::Platforms(names)) if names.iter().all(|it| it != platform) => {
            names.push(platform.to_owned())
        }
        Some(on_host @ ChangeKind::Code) if has_conditions && change.kind == ChangeKind::Value => {
            *on_host = ChangeKind::Value
        }
        Some(_) => {}
        None => list.push(Change {
            kind: ChangeKind::Platforms(vec![platform.to_owned()]),
            needs: Vec::new(),
            new_arms: Vec::new(),
            ..change
        }),
    }
}

/// Whether a `cfg` is on it, in it or around it. Features and the like count only if they may differ.
fn has_condition(item: &Item, is_only_target_other: bool) -> bool {
    let words = || {
        item.conditions
            .iter()
            .chain(item.tokens.iter().map(|it| &it.text))
    };
    let is_of_target = |word: &String| {
        ["target_", "unix", "windows"]
            .iter()
            .any(|it| word.contains(it))
    };
    words().any(|it| it.starts_with("cfg")) && (!is_only_target_other || words().any(is_of_target))
}

/// The items that conditional code names, however indirectly, other than through what `host` has too.
fn named_by(
    sources: &Sources,
    is_conditional: impl Fn(&Item) -> bool,
    on_host: &BTreeSet<String>,
) -> HashSet<String> {
    let (mut pending, mut rest): (Vec<_>, Vec<_>) =
        sources.items().partition(|it| is_conditional(it));
    let shared = rest
        .iter()
        .filter(|it| it.is_function && on_host.contains(&it.name));
    let shared = HashSet::<_>::from_iter(shared.flat_map(|it| it.texts()));
    rest.retain(|it| match it.is_function {
        true => !on_host.contains(&it.name),
        false => !it.name.is_empty() && !shared.contains(&*it.name),
    });
    let mut names = HashSet::new();
    while !pending.is_empty() {
        let words = HashSet::<_>::from_iter(pending.iter().flat_map(|it| it.texts()));
        (pending, rest) = rest.into_iter().partition(|it| words.contains(&*it.name));
        names.extend(pending.iter().map(|it| it.name.clone()));
    }
    names
}

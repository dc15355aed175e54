//! The committed list of changes that may ship although they are unproven.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use driftless_core::check::Checker;
use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Change, key};
use driftless_core::os::files;
use driftless_core::verdict::results::Results;
use serde::{Deserialize, Serialize};

use super::few;

const FILE: &str = "golden/unreached.toml";
const MAX_BYTES: u64 = 16 << 20;
const HEADER: &str =
    "# Unproven changes that may ship, written by `cargo driftless gate --accept-unreached`.
# An entry lapses when its change does.\n\n";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Accepted {
    accepted: Vec<Entry>,
}

/// The first four are for whoever reviews the file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    file: String,
    function: String,
    code: String,
    reason: Option<String>,
    id: String,
    /// Stands for the compiler and the target, on which `id` depends. The first format has none.
    build: Option<String>,
    /// Takes the place of `id` in any other build.
    source: Option<String>,
}

/// What the user has asked to accept.
pub(crate) struct Acceptance {
    /// With none, all that is unproven.
    pub(crate) ids: Vec<String>,
    pub(crate) reason: Option<String>,
}

fn tidy(id: &str) -> String {
    id.trim().to_lowercase()
}

impl Accepted {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        match path.exists() {
            true => Self::parse(&files::read_text(&path, MAX_BYTES)?),
            false => Ok(Self::default()),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| Error::Input(format!("{FILE}: {error}")))
    }

    pub(super) fn has_former_entries(&self) -> bool {
        self.accepted.iter().any(|it| it.build.is_none())
    }

    /// The entry that accepts each of the changes, if one does, and the entries that have lapsed.
    fn matches(&self, changes: &[Change], build: &str) -> (Vec<Option<&Entry>>, Vec<&Entry>) {
        let mut by_key = HashMap::new();
        for (at, entry) in self.accepted.iter().enumerate() {
            let is_foreign = entry.build.as_deref().is_some_and(|it| tidy(it) != build);
            let source = entry.source.iter().filter(|_| is_foreign);
            by_key.extend(source.chain([&entry.id]).map(|key| (tidy(key), at)));
        }
        let mut used = BTreeSet::new();
        let entry = |change: &Change| {
            let keys = [&change.key, &change.source_key]
                .into_iter()
                .chain(&change.former_keys);
            let found = Vec::from_iter(keys.filter_map(|it| by_key.get(it).copied()));
            used.extend(found.iter().copied());
            found.first().map(|at| &self.accepted[*at])
        };
        let entries = changes.iter().map(entry).collect();
        let lapsed = (0..self.accepted.len()).filter(|at| !used.contains(at));
        (entries, lapsed.map(|at| &self.accepted[at]).collect())
    }

    /// The keys of the changes that are accepted. An `acceptance` rewrites the file, without what has lapsed.
    pub(super) fn apply(
        &self,
        checker: &Checker<'_>,
        changes: &[Change],
        unproven: &[&Change],
        acceptance: Option<&Acceptance>,
    ) -> Result<(BTreeSet<String>, Results)> {
        let (traits, path) = (
            &checker.platforms.built[0].engine.traits,
            checker.workspace.root.join(FILE),
        );
        let build = key(&(&traits.compiler, &traits.target));
        let (entries, lapsed) = self.matches(changes, &build);
        let unproven = BTreeSet::from_iter(unproven.iter().map(|it| it.key.clone()));
        let named =
            BTreeSet::from_iter(acceptance.iter().flat_map(|it| &it.ids).map(|it| tidy(it)));
        if let Some(unknown) = named.difference(&unproven).next() {
            return Err(Error::Input(format!(
                "no unproven change has the id {unknown}; run the gate again for today's ids"
            )));
        }
        let asked = if named.is_empty() { &unproven } else { &named };
        let mut kept = Vec::new();
        for (change, entry) in changes.iter().zip(entries) {
            let acceptance = acceptance
                .filter(|_| asked.contains(&change.key) && (entry.is_none() || !named.is_empty()));
            if entry.is_some() || acceptance.is_some() {
                kept.push(Entry {
                    file: change.file.clone(),
                    function: change.function.clone(),
                    code: change.code.clone(),
                    reason: acceptance
                        .and_then(|it| it.reason.clone())
                        .or(entry.and_then(|it| it.reason.clone())),
                    id: change.key.clone(),
                    build: Some(build.clone()),
                    source: Some(change.source_key.clone()),
                });
            }
        }
        let (keys, mut results) = (
            BTreeSet::from_iter(kept.iter().map(|it| it.id.clone())),
            Results::default(),
        );
        if acceptance.is_some() && (!kept.is_empty() || path.exists()) {
            let text = toml::to_string(&Self { accepted: kept }).expect("it holds only strings");
            files::write(&path, HEADER.to_owned() + &text)?;
            results = Results::change(
                FILE,
                format!("written with {} entries; commit it", keys.len()),
            );
        } else if !lapsed.is_empty() {
            let places = lapsed
                .iter()
                .map(|it| format!("`{}` in {}", it.code, it.file));
            results.notes.push(format!(
                "entries of {FILE} have lapsed, since their changes are gone or are others now: {}",
                few(places.collect())
            ));
        }
        let count = keys.intersection(&unproven).count();
        results.notes.extend((count > 0).then(|| {
            format!("{FILE} accepts changed code that is unproven, in {count} of its entries")
        }));
        Ok((keys, results))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "[[accepted]]\nfile = 'a.rs'\nfunction = 'step'\ncode = 'x += 1;'\n";

    fn accepts(keys: &str, build: &str) -> bool {
        let change = Change {
            key: "aa".into(),
            source_key: "bb".into(),
            former_keys: vec!["cc".into()],
            ..Change::default()
        };
        let accepted = Accepted::parse(&format!("{ENTRY}{keys}")).unwrap();
        let (entries, lapsed) = accepted.matches(&[change], build);
        assert_eq!(entries[0].is_some(), lapsed.is_empty());
        lapsed.is_empty()
    }

    #[test]
    fn the_source_stands_in_only_for_another_compiler() {
        assert!(accepts("id = ' AA '\r\nbuild = '1'\nsource = '0'", "1"));
        assert!(!accepts("id = '0'\nbuild = '1'\nsource = 'bb'", "1"));
        assert!(accepts("id = '0'\nbuild = '1'\nsource = 'bb'", "2"));
    }

    #[test]
    fn an_entry_of_the_first_format_holds_while_its_function_is_as_it_was() {
        assert!(accepts("id = 'cc'", "1"));
        assert!(!accepts("id = 'dd'", "1"));
    }
}

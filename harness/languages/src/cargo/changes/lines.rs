//! From the compiler's differences to the lines that a reader would point at.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use driftless_core::error::Result;
use driftless_core::language::changes::{Change, ChangeKind, Users, key};
use driftless_core::os::files;
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag};

use super::{Revision, symbols};
use crate::cargo::coverage::source::{Item, Source};
use crate::llvm::{Difference, Line};

const MAX_CODE_CHARACTERS: usize = 100;
const PATIENCE: Duration = Duration::from_secs(1);

/// The source of the release and of the working tree.
pub(crate) struct Sources {
    roots: [PathBuf; 2],
    sources: [Source; 2],
    /// The lines of each file that has been looked at, in each.
    texts: HashMap<(usize, String), Vec<String>>,
    /// The lines of code in the working tree's files that the release's lack.
    edited: HashMap<String, BTreeSet<u32>>,
    /// The indexes of the items in each that the other lacks.
    unshared: [BTreeSet<usize>; 2],
}

impl Sources {
    pub(super) fn read(revisions: &[Revision<'_>; 2]) -> Result<Self> {
        let [old, new] = revisions
            .each_ref()
            .map(|it| Source::read(it.engine, &it.folders));
        Ok(Self::new(
            revisions.each_ref().map(|it| it.workspace.root.clone()),
            [old?, new?],
        ))
    }

    pub(crate) fn new(roots: [PathBuf; 2], sources: [Source; 2]) -> Self {
        let keys = sources
            .each_ref()
            .map(|it| Vec::from_iter(it.items.iter().map(item_key)));
        let unshared = [0, 1].map(|side| {
            let theirs = HashSet::<_>::from_iter(&keys[1 - side]);
            (0..keys[side].len())
                .filter(|at| !theirs.contains(&keys[side][*at]))
                .collect()
        });
        Self {
            texts: HashMap::new(),
            edited: HashMap::new(),
            roots,
            sources,
            unshared,
        }
    }

    fn unshared(&self, side: usize) -> impl Iterator<Item = &Item> {
        self.unshared[side]
            .iter()
            .map(move |at| &self.sources[side].items[*at])
    }

    /// Of both revisions.
    pub(super) fn items(&self) -> impl Iterator<Item = &Item> {
        self.sources.iter().flat_map(|it| &it.items)
    }

    /// Whether one revision has these words more often than the other.
    pub(super) fn has_other_count_of(&self, words: &[&str]) -> bool {
        let count = |side| {
            self.unshared(side)
                .flat_map(Item::texts)
                .filter(|it| words.contains(it))
                .count()
        };
        count(0) != count(1)
    }

    pub(crate) fn changed_literals(&self) -> Vec<String> {
        let tokens = self
            .unshared(0)
            .chain(self.unshared(1))
            .flat_map(|it| &it.tokens);
        let is_literal = |text: &&String| {
            text.starts_with(|it: char| it.is_ascii_digit()) || text.ends_with(['"', '\''])
        };
        Vec::from_iter(BTreeSet::from_iter(
            tokens.map(|it| &it.text).filter(is_literal).cloned(),
        ))
    }

    fn lines(&mut self, side: usize, file: &str) -> &[String] {
        self.texts
            .entry((side, file.to_owned()))
            .or_insert_with(|| {
                let text = std::fs::read(self.roots[side].join(file)).unwrap_or_default();
                String::from_utf8_lossy(&text)
                    .lines()
                    .map(|it| it.trim().to_owned())
                    .collect()
            })
    }

    fn code(&mut self, side: usize, file: &str, line: u32) -> String {
        let text = self.lines(side, file).get((line as usize).wrapping_sub(1));
        text.map_or(String::new(), |it| {
            it.chars().take(MAX_CODE_CHARACTERS).collect()
        })
    }

    fn edited(&mut self, file: &str) -> &BTreeSet<u32> {
        if !self.edited.contains_key(file) {
            let (old, new) = (self.lines(0, file).to_vec(), self.lines(1, file));
            let steps = similar::capture_diff_slices_deadline(
                Algorithm::Patience,
                &old,
                new,
                Some(Instant::now() + PATIENCE),
            );
            let lines = steps
                .iter()
                .filter(|it| it.tag() != DiffTag::Equal)
                .flat_map(|it| it.new_range())
                .filter(|at| !new[*at].is_empty() && !new[*at].starts_with("//"));
            let lines = lines.map(|it| it as u32 + 1).collect();
            self.edited.insert(file.to_owned(), lines);
        }
        &self.edited[file]
    }

    fn name(&self, side: usize, file: &Path) -> String {
        files::relative(
            &dunce::canonicalize(file).unwrap_or(file.to_owned()),
            &self.roots[side],
        )
    }

    fn item_at(&self, file: &str, line: u32) -> Option<&Item> {
        let path = self.roots[1].join(file);
        let mut items = self.sources[1].items.iter();
        items.rfind(|it| it.lines().contains(&line) && it.file == path)
    }

    /// The compiler puts a value where it is used. This is where it was edited: further down in that
    /// statement, or in the definitions that the statement names, however indirectly.
    fn origins(&mut self, file: &str, line: u32) -> Vec<(String, u32, Option<String>)> {
        let (mut depth, mut last, mut names) = (0, line, Vec::new());
        let tokens = self
            .item_at(file, line)
            .into_iter()
            .flat_map(|it| &it.tokens);
        for token in tokens.skip_while(|it| it.at.line < line) {
            if depth <= 0 && token.at.line > last {
                break;
            }
            depth +=
                i32::from("([{".contains(&token.text)) - i32::from(")]}".contains(&token.text));
            last = token.at.line;
            names.push(token.text.clone());
        }
        if let Some(edited) = self.edited(file).range(line..=last).next() {
            return vec![(file.to_owned(), *edited, None)];
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (at, item) in self.sources[1].items.iter().enumerate() {
            if !item.is_function || item.tokens[0].text == "const" {
                by_name.entry(&item.name).or_default().push((at, item));
            }
        }
        let mut found = Vec::new();
        while let Some(name) = names.pop() {
            for (at, item) in by_name.remove(&name).unwrap_or_default() {
                match self.unshared[1].contains(&at) {
                    true => found.push((self.name(1, &item.file), item.lines(), name.clone())),
                    false => names.extend(item.tokens.iter().map(|it| it.text.clone())),
                }
            }
        }
        let place = |(file, lines, name): (String, RangeInclusive<u32>, String)| {
            let edited = self.edited(&file).range(lines.clone()).next();
            let line = *edited.unwrap_or(lines.start());
            (file, line, Some(name))
        };
        found.into_iter().map(place).collect()
    }

    /// A function's result has the line of its closing brace. The last edit above says more.
    fn leave_bracket(&mut self, change: &mut Change) {
        if change.is_removed || change.code.contains(char::is_alphanumeric) {
            return;
        }
        let start = change
            .within
            .first()
            .map_or(change.line, |it| *it.1.start());
        if let Some(&line) = self
            .edited(&change.file)
            .range(start..=change.line)
            .next_back()
        {
            (change.line, change.code) = (line, self.code(1, &change.file, line));
        }
    }

    /// The ids that the token rules gave to code on this line: they hash its whole function.
    fn former_keys(&mut self, file: &str, line: u32) -> Vec<String> {
        const MAX_TOKENS: usize = 4096;
        let edited = self.edited(file).clone();
        let Some(item) = self
            .item_at(file, line)
            .filter(|it| edited.contains(&line) && it.tokens.len() < MAX_TOKENS)
        else {
            return Vec::new();
        };
        let texts = format!("{:?}", item.texts());
        let id = |at| hex::encode(&Sha256::digest(format!("{} {at} {texts}", item.name))[..8]);
        (0..item.tokens.len())
            .filter(|at| edited.contains(&item.tokens[*at].at.line))
            .map(id)
            .collect()
    }

    pub(crate) fn changes(
        &mut self,
        differences: Vec<Difference>,
        wants_former_keys: bool,
    ) -> Vec<Change> {
        let mut all = BTreeMap::<_, Change>::new();
        for (number, difference) in differences.into_iter().enumerate() {
            let mut change = self.change(difference);
            self.leave_bracket(&mut change);
            let is_value = change.kind == ChangeKind::Value && !change.is_removed;
            let origins = is_value.then(|| self.origins(&change.file, change.line));
            let mut placed = Vec::new();
            for (file, line, name) in origins.into_iter().flatten() {
                placed.push(Change {
                    code: self.code(1, &file, line),
                    function: name.unwrap_or(change.function.clone()),
                    file,
                    line,
                    ..change.clone()
                });
            }
            if placed.is_empty() {
                placed.push(change);
            }
            for mut change in placed {
                if wants_former_keys {
                    change.former_keys = self.former_keys(&change.file, change.line);
                }
                // All uses of one value are one change.
                let is_apart = !is_value || !change.new_arms.is_empty();
                let place = (change.file.clone(), change.line, is_apart.then_some(number));
                match all.get_mut(&place) {
                    Some(first) => merge(first, change),
                    None => drop(all.insert(place, change)),
                }
            }
        }

        all.into_values().collect()
    }

    fn change(&mut self, difference: Difference) -> Change {
        let mut spelt = |side, line: &Option<Line>| {
            let (file, number) = line
                .as_ref()
                .map(|it| (self.name(side, &it.file), it.number))?;
            Some((self.code(side, &file, number), file, number))
        };
        let (old, new) = (spelt(0, &difference.old_line), spelt(1, &difference.line));
        let codes =
            [&old, &new].map(|it| it.as_ref().map(|it| it.0.replace(char::is_whitespace, "")));
        let code = (if difference.is_removed { &old } else { &new })
            .clone()
            .unwrap_or_default()
            .0;
        let (_, file, line) = new.clone().or(old).unwrap_or_default();
        let function = new.and_then(|_| self.item_at(&file, line));
        let lines = function
            .filter(|it| it.is_function)
            .map_or(line..=line, |it| it.lines());
        let name = difference.function.short;
        Change {
            kind: difference.kind,
            key: key(&(&name, difference.key)),
            source_key: key(&(&name, codes, difference.values)),
            path: symbols::plain_path(&difference.function.name),
            within: vec![(file.clone(), lines)],
            is_removed: difference.is_removed,
            former_keys: Vec::new(),
            users: difference.users,
            needs: difference.needs.into_iter().collect(),
            new_arms: difference.new_arms,
            function: name,
            file,
            line,
            code,
        }
    }

    /// For where the compiler cannot be asked: each of the wanted items that differs.
    pub(crate) fn changed_items(
        &mut self,
        kind: &ChangeKind,
        is_wanted: impl Fn(&Item) -> bool,
    ) -> Vec<Change> {
        let names = HashSet::<_>::from_iter(self.unshared(1).map(|it| it.name.clone()));
        let is_wanted = |item: &&Item| is_wanted(item);
        let removed = self
            .unshared(0)
            .filter(is_wanted)
            .filter(|it| !names.contains(&it.name));
        let all = self
            .unshared(1)
            .filter(is_wanted)
            .map(|it| (1, it))
            .chain(removed.map(|it| (0, it)));
        let mut changes = Vec::new();
        for (side, item) in Vec::from_iter(all.map(|(side, item)| (side, item.clone()))) {
            let (file, lines) = (self.name(side, &item.file), item.lines());
            let edited = self
                .edited(&file)
                .range(lines.clone())
                .next()
                .filter(|_| side == 1);
            let line = *edited.unwrap_or(lines.start());
            changes.push(Change {
                kind: kind.clone(),
                code: self.code(side, &file, line),
                is_removed: side == 0,
                key: item_key(&item),
                source_key: item_key(&item),
                within: vec![(file.clone(), lines)],
                users: Users::any(),
                function: item.name,
                file,
                line,
                ..Change::default()
            });
        }
        changes
    }
}

/// A number may be spelt in any base.
fn item_key(item: &Item) -> String {
    let plain = |text: &str| {
        let number = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(start, base)| u128::from_str_radix(text.strip_prefix(start)?, base).ok());
        number.map_or(text.to_owned(), |it| it.to_string())
    };
    key(&(
        &item.name,
        Vec::from_iter(item.texts().into_iter().map(plain)),
        &item.conditions,
    ))
}

fn merge(first: &mut Change, other: Change) {
    let shared = first
        .path
        .split("::")
        .zip(other.path.split("::"))
        .take_while(|it| it.0 == it.1);
    first.path = Vec::from_iter(shared.map(|it| it.0)).join("::");
    first.key = key(&(&first.key, other.key));
    first.source_key = key(&(&first.source_key, other.source_key));
    first.users.add(&other.users);
    first.within.extend(other.within);
    first.needs.extend(other.needs);
}

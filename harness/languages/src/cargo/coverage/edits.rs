//! Which tokens differ between two revisions, apart from renamed and moved ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::source::{Item, Kind, Source};

/// So many tokens in a row that leave one function and turn up in another have only moved.
const MOVED_TOKENS: usize = 8;
/// Tokens that only give code its shape.
pub(super) const PUNCTUATION: [&str; 4] = ["{", "}", ",", ";"];

/// An item that was added, removed or changed.
pub(super) struct Edit<'a> {
    pub(super) old: Option<&'a Item>,
    pub(super) new: Option<&'a Item>,
    pub(super) hunks: Vec<Hunk>,
}

/// The indexes of some old tokens, and of the new ones in their place. Either may be empty.
pub(super) struct Hunk {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

pub(super) fn between<'a>(old: &'a Source, new: &'a Source) -> Vec<Edit<'a>> {
    let mut edits = pair(old, new);
    for edit in &mut edits {
        edit.hunks = hunks(edit, old, new);
    }
    edits.retain(|edit| !edit.hunks.is_empty() || edit.has_other_attributes());
    edits
}

/// Some of an item's names, and some of its tokens.
type Key<'a> = [Vec<&'a str>; 2];

/// Matches items up by their names, wherever they are, and leaves out those that are the same.
fn pair<'a>(old: &'a Source, new: &'a Source) -> Vec<Edit<'a>> {
    let (mut gone, mut came) = (Vec::from_iter(&old.items), Vec::from_iter(&new.items));
    let mut edits = Vec::new();
    let edit = |old, new| Edit {
        old,
        new,
        hunks: Vec::new(),
    };
    // The best match first: unchanged, with other attributes, edited, moved, renamed, and renamed
    // with its contents.
    let keys: [fn(&'a Item) -> Key<'a>; 6] = [
        |item| [names_and_attributes(item), item.texts()],
        |item| [vec![&item.owner, &item.name], item.texts()],
        |item| [vec![&item.owner, &item.name], Vec::new()],
        |item| [vec![&item.name], item.texts()],
        |item| [Vec::new(), item.texts()],
        |item| [Vec::new(), without_words(item)],
    ];
    for key in keys {
        let mut waiting = HashMap::<_, Vec<&Item>>::new();
        for item in gone.iter().rev() {
            waiting.entry(key(item)).or_default().push(item);
        }
        came.retain(|&new| {
            let old = waiting.get_mut(&key(new)).and_then(Vec::pop);
            if old.is_some_and(|old| old.texts() != new.texts() || old.attributes != new.attributes)
            {
                edits.push(edit(old, Some(new)));
            }
            old.is_none()
        });
        let left: HashSet<_> = waiting
            .into_values()
            .flatten()
            .map(std::ptr::from_ref)
            .collect();
        gone.retain(|&item| left.contains(&std::ptr::from_ref(item)));
    }
    edits.extend(gone.into_iter().map(|old| edit(Some(old), None)));
    edits.extend(came.into_iter().map(|new| edit(None, Some(new))));
    edits
}

fn names_and_attributes(item: &Item) -> Vec<&str> {
    let all = [&item.owner, &item.name]
        .into_iter()
        .chain(&item.attributes);
    all.map(String::as_str).collect()
}

fn without_words(item: &Item) -> Vec<&str> {
    let mut texts = item.texts();
    for text in &mut texts {
        if text.starts_with(char::is_alphabetic) {
            *text = "";
        }
    }
    texts
}

/// False for a constant that got another value with its new name. Its two definitions are not
/// paired, so only its uses can show the change.
fn keeps_value(old: &Source, before: &str, new: &Source, after: &str) -> bool {
    fn values<'a>(source: &'a Source, name: &str) -> HashSet<Vec<&'a str>> {
        let named = source.items.iter().filter(|item| item.name == name);
        let definitions = named.filter(|it| matches!(it.kind, Kind::Definition | Kind::Table));
        // The source's own names may have been renamed too.
        let unless_own = |text| {
            if source.declared.contains(text) {
                ""
            } else {
                text
            }
        };
        let value = |item: &'a Item| item.texts().into_iter().map(unless_own).collect();
        definitions.map(value).collect()
    }
    values(new, after).is_subset(&values(old, before))
}

/// The differences within an item, apart from renames.
fn hunks(edit: &Edit<'_>, old_source: &Source, new_source: &Source) -> Vec<Hunk> {
    let [old, new] = [edit.old, edit.new].map(|item| item.map(Item::texts).unwrap_or_default());
    let (old_names, new_names) = (&old_source.declared, &new_source.declared);
    let is_local = |item: Option<&Item>, name: &str| {
        item.is_some_and(|item| item.bindings.iter().any(|it| it.names.contains(name)))
    };
    // One of the source's own names has gone from the item for a new one, and unless it was the
    // item's own variable, from everywhere else too.
    let is_renamed = |(&before, &after): (&&str, &&str)| {
        let are_own = old_names.contains(before) && new_names.contains(after);
        let is_gone = !new_names.contains(before) && !old_names.contains(after);
        are_own
            && !new.contains(&before)
            && !old.contains(&after)
            && (is_gone || is_local(edit.old, before) && is_local(edit.new, after))
            && keeps_value(old_source, before, new_source, after)
    };
    let mut hunks = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (tag, before, after) = operation.as_tag_tuple();
        let mut pairs = old[before.clone()].iter().zip(&new[after.clone()]);
        if tag != DiffTag::Equal && !(before.len() == after.len() && pairs.all(is_renamed)) {
            hunks.push(Hunk {
                old: before,
                new: after,
            });
        }
    }
    hunks
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Old,
    New,
}

/// Each run of [`MOVED_TOKENS`] at a difference on one side, and whether an item that only that
/// side has holds it.
pub(super) struct Runs<'a>(HashMap<Vec<&'a str>, bool>);

impl<'a> Runs<'a> {
    pub(super) fn of(edits: &[Edit<'a>], side: Side) -> Self {
        let mut runs = HashMap::new();
        for edit in edits {
            for (_, run) in edit.runs(side) {
                *runs.entry(run).or_default() |= edit.is_whole();
            }
        }
        Self(runs)
    }
}

impl<'a> Edit<'a> {
    /// Whether the whole item was added or removed.
    fn is_whole(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }

    /// Whether both sides have the item, and its code differs.
    pub(super) fn has_other_tokens(&self) -> bool {
        !self.is_whole() && !self.hunks.is_empty()
    }

    pub(super) fn has_other_attributes(&self) -> bool {
        let both = self.old.zip(self.new);
        both.is_some_and(|(old, new)| old.attributes != new.attributes)
    }

    fn side(&self, side: Side) -> (Vec<&'a str>, Vec<Range<usize>>) {
        let (item, range): (_, fn(&Hunk) -> Range<usize>) = match side {
            Side::Old => (self.old, |hunk| hunk.old.clone()),
            Side::New => (self.new, |hunk| hunk.new.clone()),
        };
        let texts = item.map(Item::texts).unwrap_or_default();
        (texts, self.hunks.iter().map(range).collect())
    }

    /// The runs that overlap a difference, with their starts. A diff cuts moved code into pieces
    /// wherever it has a token in common with what took its place.
    fn runs(&self, side: Side) -> Vec<(usize, Vec<&'a str>)> {
        let (texts, stretches) = self.side(side);
        let starts = stretches
            .into_iter()
            .flat_map(|it| (it.start + 1).saturating_sub(MOVED_TOKENS)..it.end);
        starts
            .filter_map(|start| Some((start, texts.get(start..start + MOVED_TOKENS)?.to_vec())))
            .collect()
    }

    /// The tokens that one side alone has, apart from those that moved into a new item or out of
    /// a lost one. Code that moves between two lasting items runs at other times.
    pub(super) fn tokens(&self, side: Side, other_side: &Runs<'_>) -> BTreeSet<usize> {
        let (texts, stretches) = self.side(side);
        let has_moved = |(_, run): &(usize, Vec<&str>)| {
            other_side
                .0
                .get(run)
                .is_some_and(|is_whole| *is_whole || self.is_whole())
        };
        let moved: HashSet<_> = self
            .runs(side)
            .into_iter()
            .filter(has_moved)
            .flat_map(|(start, _)| start..start + MOVED_TOKENS)
            .collect();
        stretches
            .into_iter()
            .flatten()
            .filter(|at| !PUNCTUATION.contains(&texts[*at]) && !moved.contains(at))
            .collect()
    }
}

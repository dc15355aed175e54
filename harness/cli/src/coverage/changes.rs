//! Which code differs between two revisions, token by token, and where each change takes effect.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::source::{Item, Kind, Position, Source};

/// So many tokens in a row that leave one function and turn up in another have only moved.
const MOVED_TOKENS: usize = 8;
/// Tokens that only give code its shape.
const PUNCTUATION: [&str; 4] = ["{", "}", ",", ";"];
const BRANCHING: [&str; 12] = [
    "if", "else", "match", "=>", "while", "for", "return", "break", "continue", "&&", "||", "?",
];

/// What must run before a change can be said to have been compared.
#[derive(Debug, Default)]
pub(crate) struct Changes<'a> {
    /// In the new revision.
    pub(crate) added: Vec<Changed<'a>>,
    /// In the old one, where it had branches that are gone.
    pub(crate) removed: Vec<Changed<'a>>,
    /// Tables with another element. Running a use is no evidence of reading that element.
    pub(crate) tables: Vec<Changed<'a>>,
    /// Changed items that no function of the source uses, or that are no function themselves.
    pub(crate) untraced: Vec<&'a Item>,
    /// The items on both sides that differ.
    pub(crate) edited: Vec<&'a Item>,
}

#[derive(Debug)]
pub(crate) struct Changed<'a> {
    pub(crate) item: &'a Item,
    /// By their indexes.
    pub(crate) tokens: BTreeSet<usize>,
    /// The ends of changed `if`s with no `else`, whose conditions must also have been false.
    pub(crate) otherwise: Vec<Position>,
    /// For removed code, the item that took its place.
    pub(crate) successor: Option<&'a Item>,
}

/// An item that is not the same on both sides, and the stretches of each side's tokens that differ.
struct Edit<'a> {
    old: Option<&'a Item>,
    new: Option<&'a Item>,
    hunks: Vec<(Range<usize>, Range<usize>)>,
}

pub(crate) fn between<'a>(old: &'a Source, new: &'a Source) -> Changes<'a> {
    let mut edits = pair(old, new);
    for edit in &mut edits {
        edit.hunks = hunks(edit, (old, new));
    }
    edits.retain(|edit| !edit.hunks.is_empty());

    let mut changes = Changes::default();
    let mut own = HashMap::<*const Item, BTreeSet<usize>>::new();
    let [removed, added] = [Side::Old, Side::New].map(|side| Runs::of(&edits, side));
    for edit in &edits {
        changes.edited.extend(edit.old.into_iter().chain(edit.new));
        let [gone, mut came] = [(Side::Old, &added), (Side::New, &removed)]
            .map(|(side, other)| edit.tokens(side, other));
        if let Some(item) = edit.old.filter(|item| item.is_function())
            && gone
                .iter()
                .any(|&at| BRANCHING.contains(&&*item.tokens[at].text))
        {
            changes.removed.push(Changed {
                successor: edit.new,
                ..spread(item, gone.clone())
            });
        }
        let Some(item) = edit.new else { continue };
        // The place where code was taken out must be passed too.
        let cuts = edit
            .hunks
            .iter()
            .filter(|(old, new)| new.is_empty() && gone.range(old.clone()).next().is_some());
        came.extend(
            cuts.map(|(_, new)| new.start.saturating_sub(1))
                .filter(|at| *at < item.tokens.len()),
        );
        match item.kind {
            Kind::Table if edit.old.is_some() => changes.tables.push(spread(item, came)),
            Kind::Expansion => changes.untraced.push(item),
            _ => drop(own.insert(item, came)),
        }
    }

    let names = changed_names(new, &edits);
    for item in new.items.iter().filter(|item| item.is_function()) {
        let mut tokens = own.remove(&std::ptr::from_ref(item)).unwrap_or_default();
        tokens.extend(
            (0..item.tokens.len()).filter(|&at| names.contains(item.tokens[at].text.as_str())),
        );
        changes
            .added
            .extend((!tokens.is_empty()).then(|| spread(item, tokens)));
    }
    let is_used = |name: &str| {
        new.items
            .iter()
            .any(|item| item.kind != Kind::Expansion && item.texts().contains(&name))
    };
    let is_untraced =
        |item: &&Item| !item.is_function() && item.kind != Kind::Expansion && !is_used(&item.name);
    changes.untraced.extend(
        edits
            .iter()
            .filter_map(|edit| edit.old.and(edit.new))
            .filter(is_untraced),
    );
    changes
}

/// Matches items up by their names, wherever they are, and leaves out those that are the same.
fn pair<'a>(old: &'a Source, new: &'a Source) -> Vec<Edit<'a>> {
    let (mut gone, mut came) = (Vec::from_iter(&old.items), Vec::from_iter(&new.items));
    let mut edits = Vec::new();
    // An equal item, then one of the same name, an equal one that was moved or renamed, and
    // last one that differs only in words.
    let keys: [fn(&'a Item) -> [Vec<&'a str>; 2]; 5] = [
        |item| [vec![&item.owner, &item.name], item.texts()],
        |item| [vec![&item.owner, &item.name], Vec::new()],
        |item| [vec![&item.name], item.texts()],
        |item| [Vec::new(), item.texts()],
        |item| {
            [
                Vec::new(),
                item.texts()
                    .into_iter()
                    .map(|text| {
                        if text.starts_with(char::is_alphabetic) {
                            ""
                        } else {
                            text
                        }
                    })
                    .collect(),
            ]
        },
    ];
    for key in keys {
        let mut waiting = HashMap::<_, Vec<&Item>>::new();
        for item in gone.iter().rev() {
            waiting.entry(key(item)).or_default().push(item);
        }
        came.retain(|&new| {
            let old = waiting.get_mut(&key(new)).and_then(Vec::pop);
            edits.extend(
                old.filter(|old| old.texts() != new.texts())
                    .map(|old| (Some(old), Some(new))),
            );
            old.is_none()
        });
        let left: HashSet<_> = waiting
            .into_values()
            .flatten()
            .map(std::ptr::from_ref)
            .collect();
        gone.retain(|&item| left.contains(&std::ptr::from_ref(item)));
    }
    edits.extend(
        gone.into_iter()
            .map(|old| (Some(old), None))
            .chain(came.into_iter().map(|new| (None, Some(new)))),
    );
    edits
        .into_iter()
        .map(|(old, new)| Edit {
            old,
            new,
            hunks: Vec::new(),
        })
        .collect()
}

fn hunks(edit: &Edit<'_>, sources: (&Source, &Source)) -> Vec<(Range<usize>, Range<usize>)> {
    let [old, new] = [edit.old, edit.new].map(|item| item.map(Item::texts).unwrap_or_default());
    let is_local = |item: Option<&Item>, name: &str| {
        item.is_some_and(|it| {
            it.bindings
                .iter()
                .any(|(_, names)| names.iter().any(|it| it == name))
        })
    };
    // One of the source's own names has gone from the item for a new one, and unless it was the
    // item's own variable, from everywhere else too.
    let is_renamed = |(before, after): (&&str, &&str)| {
        let are_own = sources.0.declared.contains(*before) && sources.1.declared.contains(*after);
        let is_gone = !sources.1.declared.contains(*before) && !sources.0.declared.contains(*after);
        are_own
            && !new.contains(before)
            && !old.contains(after)
            && (is_gone || is_local(edit.old, before) && is_local(edit.new, after))
    };
    let operations = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    let differs = |(tag, before, after): &(DiffTag, Range<usize>, Range<usize>)| {
        let only_names = before.len() == after.len()
            && old[before.clone()]
                .iter()
                .zip(&new[after.clone()])
                .all(is_renamed);
        *tag != DiffTag::Equal && !only_names
    };
    let all = operations.iter().map(|operation| operation.as_tag_tuple());
    all.filter(differs)
        .map(|(_, before, after)| (before, after))
        .collect()
}

#[derive(Clone, Copy)]
enum Side {
    Old,
    New,
}

/// Each run of [`MOVED_TOKENS`] at a difference on one side, and whether an item that only that
/// side has holds it.
struct Runs<'a>(HashMap<Vec<&'a str>, bool>);

impl<'a> Runs<'a> {
    fn of(edits: &[Edit<'a>], side: Side) -> Self {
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
    fn is_whole(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }

    fn side(&self, side: Side) -> (Vec<&'a str>, Vec<Range<usize>>) {
        let (item, stretches) = match side {
            Side::Old => (
                self.old,
                self.hunks.iter().map(|hunk| hunk.0.clone()).collect(),
            ),
            Side::New => (
                self.new,
                self.hunks.iter().map(|hunk| hunk.1.clone()).collect(),
            ),
        };
        (item.map(Item::texts).unwrap_or_default(), stretches)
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
    fn tokens(&self, side: Side, other_side: &Runs<'_>) -> BTreeSet<usize> {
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

/// The names of the definitions that have another value, also through those that they are made of.
fn changed_names<'a>(new: &'a Source, edits: &[Edit<'a>]) -> HashSet<&'a str> {
    let edited = edits
        .iter()
        .filter_map(|edit| edit.new.filter(|_| edit.old.is_some()));
    let mut changed: Vec<&Item> = edited
        .filter(|item| !matches!(item.kind, Kind::Function | Kind::Expansion))
        .collect();
    let mut next = 0;
    while let Some(name) = changed.get(next).map(|item| item.name.as_str()) {
        let is_made_of_it = |item: &&Item| {
            matches!(item.kind, Kind::Definition | Kind::Table) && item.texts().contains(&name)
        };
        for item in new.items.iter().filter(is_made_of_it) {
            if changed.iter().all(|other| other.name != item.name) {
                changed.push(item);
            }
        }
        next += 1;
    }
    changed
        .into_iter()
        .filter(|item| !item.is_function())
        .map(|item| item.name.as_str())
        .collect()
}

/// A changed variable takes effect where it is used, and a changed condition in its branches.
fn spread(item: &Item, mut tokens: BTreeSet<usize>) -> Changed<'_> {
    let touches =
        |tokens: &BTreeSet<usize>, span| tokens.range(item.indexes(span)).next().is_some();
    let direct = tokens.clone();
    for (span, names) in item
        .bindings
        .iter()
        .filter(|(span, _)| touches(&direct, span))
    {
        let is_use =
            |at: &usize| names.contains(&item.tokens[*at].text) && item.tokens[at - 1].text != ".";
        tokens.extend((item.indexes(span).end..item.tokens.len()).filter(is_use));
    }
    let decisions: Vec<_> = item
        .decisions
        .iter()
        .filter(|it| touches(&tokens, &it.condition))
        .collect();
    for branch in decisions.iter().flat_map(|decision| &decision.branches) {
        tokens.extend(
            item.indexes(branch)
                .find(|&at| !PUNCTUATION.contains(&&*item.tokens[at].text)),
        );
    }
    let otherwise = decisions
        .iter()
        .filter_map(|decision| decision.otherwise)
        .collect();
    Changed {
        item,
        tokens,
        otherwise,
        successor: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "const BONUS: u32 = 1000;
const DOUBLE: u32 = BONUS * 2;
const PRICES: [u32; 2] = [3, 4];
fn step(gold: &mut u32, id: u16) {
    let rate = 3;
    if id == 7 {
        *gold += rate;
    } else {
        *gold = gold.saturating_add(DOUBLE + PRICES[0]);
    }
    match id {
        1 => *gold = 0,
        _ => unreachable!(\"no\"),
    }
}
impl Display for Game { fn fmt(&self) { write(1) } }
#[cfg(test)] mod tests { fn check() { step(1) } }";

    /// The lines that must run after these replacements: new ones, old ones, and tables.
    fn lines(replacements: &[(&str, &str)]) -> [Vec<u32>; 3] {
        let source = |text: &str| {
            let mut source = Source::default();
            source.add("lib.rs".into(), text.into());
            assert!(source.other_files.is_empty(), "{text}");
            source
        };
        let replace = |text: String, (from, to): &(&str, &str)| {
            assert!(text.contains(from), "{from}");
            text.replace(from, to)
        };
        let (old, new) = (
            source(OLD),
            source(&replacements.iter().fold(OLD.to_owned(), replace)),
        );
        let Changes {
            added,
            removed,
            tables,
            ..
        } = between(&old, &new);
        [added, removed, tables].map(|all| {
            let lines = all
                .iter()
                .flat_map(|it| it.tokens.iter().map(|&at| it.item.tokens[at].at.line));
            BTreeSet::from_iter(lines).into_iter().collect()
        })
    }

    #[test]
    fn what_is_no_rule_is_no_change() {
        for harmless in [
            &[("let rate = 3;", "/// Why.\n// So.\nlet rate\n= 3;")][..],
            &[("1000", "1_000"), ("[3, 4]", "[3, 4,]")],
            &[
                ("write(1)", "write(2)"),
                ("step(1)", "step(2)"),
                ("\"no\"", "\"never\""),
            ],
            &[
                ("rate", "pace"),
                ("BONUS", "PRIZE"),
                ("fn step", "pub fn advance"),
            ],
            &[
                ("fn step", "mod rules { fn step"),
                ("impl Display", "} impl Display"),
            ],
            &[("let rate", "debug_assert!(id > 0); let rate")],
        ] {
            assert_eq!(lines(harmless), <[Vec<u32>; 3]>::default(), "{harmless:?}");
        }
    }

    #[test]
    fn a_change_counts_where_it_takes_effect() {
        let added = |from, to| lines(&[(from, to)])[0].clone();
        assert_eq!(added("saturating_add", "wrapping_add"), [9]);
        assert_eq!(added("rate = 3", "rate = 4"), [5, 7]);
        assert_eq!(added("id == 7", "id == 8"), [6, 7, 9]);
        assert_eq!(added("1000", "1001"), [9]);
        assert_eq!(added("1 =>", "2 =>"), [12]);
        assert_eq!(added("*gold += rate;", ""), [6]);
    }

    #[test]
    fn a_removed_branch_and_an_edited_table_are_listed_apart() {
        assert_eq!(lines(&[("1 => *gold = 0,", "")])[1], [12]);
        assert_eq!(lines(&[("[3, 4]", "[3, 5]")])[2], [3]);
    }

    #[test]
    fn code_that_moves_between_two_lasting_functions_counts() {
        let source = |first: &str, second: &str| {
            let mut source = Source::default();
            source.add(
                "lib.rs".into(),
                format!("fn buy() {{ {first} }} fn sell() {{ {second} }}").into(),
            );
            source
        };
        let fee = "self.gold = self.gold.saturating_sub(FEE);";
        assert_eq!(between(&source(fee, ""), &source("", fee)).added.len(), 2);
    }

    #[test]
    fn code_that_moves_into_a_new_function_leaves_only_the_call() {
        let moved = "*gold = gold.saturating_add(DOUBLE + PRICES[0]);";
        let function = format!("fn pay(gold: &mut u32) {{\n{moved}\n}}\nimpl Display");
        assert!(!lines(&[(moved, "pay(gold);"), ("impl Display", &function)])[0].contains(&17));
    }
}

//! Where each difference between two revisions takes effect.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ptr;

use super::edits::{self, Edit, Hunk, PUNCTUATION, Runs, Side};
use super::source::{Binding, Item, Kind, Position, Source};

const BRANCHING: [&str; 12] = [
    "if", "else", "match", "=>", "while", "for", "return", "break", "continue", "&&", "||", "?",
];

/// What must run before a change can be said to have been compared.
#[derive(Debug, Default)]
pub struct Changes<'a> {
    /// In the new revision.
    pub added: Vec<Changed<'a>>,
    /// In the old one, where it had branches that are gone.
    pub removed: Vec<Changed<'a>>,
    /// Tables with another element. Running a use is no evidence of reading that element.
    pub tables: Vec<Changed<'a>>,
    /// Changed declarations, items with other attributes, and changed definitions that nothing
    /// in the source names.
    pub untraced: Vec<&'a Item>,
    /// The items on both sides that differ.
    pub edited: Vec<&'a Item>,
}

#[derive(Debug)]
pub struct Changed<'a> {
    pub item: &'a Item,
    /// By their indexes.
    pub tokens: BTreeSet<usize>,
    /// Those of them that were added, with nothing taken out in their place.
    pub inserted: BTreeSet<usize>,
    /// The ends of changed `if`s with no `else`, whose conditions must also have been false.
    pub otherwise: Vec<Position>,
    /// For removed code, the item that took its place.
    pub successor: Option<&'a Item>,
}

pub fn between<'a>(old: &'a Source, new: &'a Source) -> Changes<'a> {
    let edits = edits::between(old, new);
    let mut changes = Changes::default();
    let mut functions = HashMap::new();
    let [removed, added] = [Side::Old, Side::New].map(|side| Runs::of(&edits, side));
    for edit in &edits {
        changes.edited.extend(edit.old.into_iter().chain(edit.new));
        let gone = edit.tokens(Side::Old, &added);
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
        let (mut came, mut inserted) = (edit.tokens(Side::New, &removed), BTreeSet::new());
        for Hunk { old, new } in &edit.hunks {
            if gone.range(old.clone()).next().is_none() {
                inserted.extend(new.clone());
            } else if new.is_empty() && !item.tokens.is_empty() {
                // The place where code was taken out must be passed too.
                came.insert(new.start.saturating_sub(1));
            }
        }
        let mut is_untraced = edit.has_other_attributes() || item.kind == Kind::Declaration;
        if item.is_function() {
            functions.insert(ptr::from_ref(item), (came, inserted));
        } else if item.kind != Kind::Declaration && edit.has_other_tokens() {
            is_untraced |= !is_used(new, item);
            if item.kind == Kind::Table {
                changes.tables.push(spread(item, came));
            }
        }
        if is_untraced && !item.name.is_empty() {
            changes.untraced.push(item);
        }
    }

    let names = changed_names(new, &edits);
    for item in new.items.iter().filter(|item| item.is_function()) {
        let (mut tokens, inserted) = functions.remove(&ptr::from_ref(item)).unwrap_or_default();
        tokens.extend((0..item.tokens.len()).filter(|&at| names.contains(&*item.tokens[at].text)));
        if !tokens.is_empty() {
            changes.added.push(Changed {
                inserted,
                ..spread(item, tokens)
            });
        }
    }
    changes
}

fn is_used(source: &Source, definition: &Item) -> bool {
    let mut items = source.items.iter();
    items.any(|item| item.kind != Kind::Declaration && item.mentions(&definition.name))
}

/// The names of the definitions that have another value, also through those that they are made of.
fn changed_names<'a>(new: &'a Source, edits: &[Edit<'a>]) -> HashSet<&'a str> {
    let edited = edits
        .iter()
        .filter(|edit| edit.has_other_tokens())
        .filter_map(|edit| edit.new);
    let mut changed: Vec<&Item> = edited
        .filter(|item| !matches!(item.kind, Kind::Function | Kind::Declaration))
        .collect();
    let mut next = 0;
    while let Some(name) = changed.get(next).map(|item| item.name.as_str()) {
        let is_made_of_it = |item: &&Item| {
            matches!(item.kind, Kind::Definition | Kind::Table) && item.mentions(name)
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
    let bindings = item.bindings.iter();
    for Binding { span, names } in bindings.filter(|it| touches(&direct, &it.span)) {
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
        inserted: BTreeSet::new(),
        otherwise,
        successor: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cargo::coverage::syntax;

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

    fn source(text: &str) -> Source {
        let source = syntax::read(vec![("lib.rs".into(), text.into())]);
        assert!(source.other_files.is_empty(), "{text}");
        source
    }

    /// The lines that must run after these replacements: new ones, old ones, and tables.
    fn lines(replacements: &[(&str, &str)]) -> [Vec<u32>; 3] {
        let replace = |text: String, (from, to): &(&str, &str)| {
            assert!(text.contains(from), "{from}");
            text.replace(from, to)
        };
        let old = source(OLD);
        let new = source(&replacements.iter().fold(OLD.to_owned(), replace));
        let changes = between(&old, &new);
        [changes.added, changes.removed, changes.tables].map(|all| {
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
    fn a_constant_that_is_renamed_and_changed_counts_where_it_is_used() {
        assert_eq!(lines(&[("DOUBLE", "TRIPLE"), ("* 2", "* 3")])[0], [9]);
        assert_eq!(lines(&[("BONUS", "PRIZE"), ("1000", "1001")])[0], [9]);
        assert!(lines(&[("BONUS", "PRIZE"), ("DOUBLE", "TWICE")])[0].is_empty());
        let [old, new] = [("HARD", true), ("IS_HARD", false)].map(|(name, value)| {
            source(&format!(
                "const {name}: bool = {value}; fn step() {{ pay({name}) }}"
            ))
        });
        assert_eq!(between(&old, &new).added.len(), 1);
    }

    #[test]
    fn a_removed_branch_and_an_edited_table_are_listed_apart() {
        assert_eq!(lines(&[("1 => *gold = 0,", "")])[1], [12]);
        assert_eq!(lines(&[("[3, 4]", "[3, 5]")])[2], [3]);
    }

    #[test]
    fn a_branch_that_never_ends_need_not_run() {
        assert_eq!(
            lines(&[("let rate", "if id == 9 { loop {\nwait()\n} } let rate")])[0],
            [5]
        );
    }

    #[test]
    fn a_changed_type_is_listed_apart() {
        let [old, new] = ["enum Rank { Low, High }", "pub enum Rank { High, Low }"].map(source);
        assert_eq!(between(&old, &new).untraced[0].name, "Rank");
    }

    #[test]
    fn an_assertion_counts_only_if_what_it_tests_has_an_effect() {
        let methods = "impl Purse { fn spend(&mut self) {} fn has(&self) {} fn fits(&mut self) {} }
                       impl Bag { fn fits(&self) {} }";
        let counts = |assertion: &str| {
            let [old, new] = ["1", "2"].map(|number| {
                let step = format!("fn step() {{ {} }}", assertion.replace('N', number));
                syntax::read(vec![
                    ("step.rs".into(), step.into()),
                    ("purse.rs".into(), methods.into()),
                ])
            });
            !between(&old, &new).added.is_empty()
        };
        for rule in [
            "assert!(self.purses[0].spend(N));",
            "assert!(seen.insert(N), \"twice\");",
            "assert_eq!(3, pay(&mut gold, N));",
            "assert!(self.purse.borrow_mut().spend(N));",
            "assert!(self.gold.fetch_sub(N, Relaxed) > 0);",
        ] {
            assert!(counts(rule), "{rule}");
        }
        for harmless in [
            "assert!(purse.has(N) && bag.fits(N));",
            "assert!(purse.clone().spend(N));",
            "assert!(purse.spend(3), \"{}\", purse.spend(N));",
            "assert_eq!(purse.spend(3), N);",
            "debug_assert!(purse.spend(N));",
        ] {
            assert!(!counts(harmless), "{harmless}");
        }
    }

    #[test]
    fn an_item_under_other_attributes_is_listed_apart() {
        for item in [
            "fn bonus() -> u32 { # }",
            "impl Game { fn bonus() -> u32 { # } }",
            "mod rules { pub fn bonus() -> u32 { # } }",
            "const BONUS: u32 = #;",
            "static BONUSES: [u32; 2] = [#, 0];",
            "macro_rules! bonus { () => { # } }",
        ] {
            let twin = |cfg, bonus| format!("#[cfg({cfg})] {}\n", item.replace('#', bonus));
            let old = twin("unix", "1") + &twin("windows", "2");
            let listed = |new: String| {
                let [old, new] = [&old, &new].map(|text| source(&format!("{text} fn step() {{}}")));
                let changes = between(&old, &new);
                assert!(changes.added.is_empty() && changes.tables.is_empty());
                changes.untraced.len()
            };
            let swapped = twin("windows", "1") + &twin("unix", "2");
            assert_eq!(listed(swapped), 2, "{item}");
            assert_eq!(listed(format!("#[memoize] {old}")), 1, "{item}");
            assert_eq!(listed(twin("windows", "2") + &twin("unix", "1")), 0);
            assert_eq!(listed(format!("/// Why.\n#[allow(unused)] {old}")), 0);
        }
    }

    #[test]
    fn code_that_moves_between_two_lasting_functions_counts() {
        let source = |buy, sell| source(&format!("fn buy() {{ {buy} }} fn sell() {{ {sell} }}"));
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

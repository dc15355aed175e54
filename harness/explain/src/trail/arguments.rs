//! Finding a statement whose result depends on the order in which its arguments are evaluated.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use driftless::protocol::{Action, Phase};

use super::history::History;

/// The first difference may be this many calls below the statement.
const MAX_DEPTH: usize = 5;

/// The access at or above `origin` that belongs to such a statement.
pub(super) fn unsequenced(history: &History, origin: usize) -> Option<usize> {
    let outwards = std::iter::successors(Some(origin), |&it| history.caller(it));
    // The values may show only where the statement's result is next used.
    let began = history.accesses[origin].activation.began;
    let before = (0..origin)
        .rev()
        .filter(|&it| history.accesses[it].activation.began == began);
    let feeds = |it: &usize| {
        history
            .site(*it)
            .zip(history.site(origin))
            .is_some_and(|(from, to)| history.text.feeds(from, to))
    };
    outwards
        .take(MAX_DEPTH)
        .chain(before.take(64).filter(feeds))
        .find(|&it| is_unsequenced(history, it) == Some(true))
}

/// An access of the step's one such statement, if it has no other.
pub(super) fn only_unsequenced(history: &History) -> Option<usize> {
    let mut lines = HashSet::new();
    let firsts = history.during(Phase::Step).filter(|&it| {
        history
            .site(it)
            .is_some_and(|site| lines.insert((&site.file, site.line)))
    });
    let mut found = firsts.filter(|&it| is_unsequenced(history, it) == Some(true));
    let statement = |index| history.site(index).map(|it| history.text.statement(it).0);
    found
        .next()
        .filter(|&first| found.all(|it| statement(it) == statement(first)))
}

fn is_unsequenced(history: &History, index: usize) -> Option<bool> {
    let site = history.site(index)?;
    let (lines, text) = history.text.statement(site);
    let operands = side_by_side(&text);
    let (changes, calls): (Vec<&str>, Vec<&str>) =
        operands.iter().partition(|it| it.starts_with(['+', '-']));
    if operands.len() < 2 {
        return Some(false);
    }
    let is_twice = |names: &[&str], name: &str| names.iter().filter(|it| **it == name).count() > 1;
    // The C library is not instrumented.
    if changes.len() > 1
        || ["rand", "random", "getc", "fgetc"]
            .iter()
            .any(|it| is_twice(&calls, it))
    {
        return Some(true);
    }
    let activation = history.accesses[index].activation.began;
    let is_direct = |at: &usize| history.accesses[*at].activation.began == activation;
    let is_inside = |at: &usize| {
        let is_here = history
            .site(*at)
            .is_none_or(|it| it.file == site.file && lines.contains(&it.line));
        history.accesses[*at].activation.began > activation || is_direct(at) && is_here
    };
    let start = (0..index)
        .rev()
        .take_while(is_inside)
        .last()
        .unwrap_or(index);
    let end = (index..history.accesses.len())
        .take_while(is_inside)
        .last()?;
    Some(have_a_conflict(history, start..end + 1, |at| {
        is_direct(&at) && history.is(at, Action::Call) && history.operation(at).is_own()
    }))
}

/// Whether one of the calls changes what it has read, and another reads that too.
fn have_a_conflict(
    history: &History,
    accesses: Range<usize>,
    begins_a_call: impl Fn(usize) -> bool,
) -> bool {
    let (mut readers, mut changed) = (HashMap::<u64, HashSet<usize>>::new(), HashSet::new());
    let (mut call, mut written) = (0, HashSet::new());
    let mut first_values = HashMap::new();
    for at in accesses {
        let address = history.accesses[at].address;
        if begins_a_call(at) {
            call += 1;
            written.clear();
        } else if history.is(at, Action::Load) && !written.contains(&address) {
            readers.entry(address).or_default().insert(call);
            // gcc leaves some stores out.
            let (value, seen) = (history.accesses[at].value, first_values.entry(address));
            changed.extend((*seen.or_insert(value) != value).then_some(address));
        } else if history.is(at, Action::Store) {
            written.insert(address);
            changed.extend(
                readers
                    .get(&address)
                    .is_some_and(|it| it.contains(&call))
                    .then_some(address),
            );
        }
    }
    changed.iter().any(|it| readers[it].len() > 1)
}

/// The calls that hold no other, and the increments, in the part of a statement that has most. `&&`, `||`,
/// `?`, a semicolon and the commas in braces fix an order, so they end a part.
fn side_by_side(statement: &str) -> Vec<&str> {
    let (mut most, mut found, mut open) =
        (Vec::new(), Vec::new(), Vec::<(char, &str, usize)>::new());
    for (at, character) in statement.char_indices() {
        let (before, rest) = statement.split_at(at);
        let is_in_braces = open.last().is_none_or(|it| it.0 == '{');
        match character {
            '(' | '{' => {
                let name = before
                    .trim_end()
                    .rsplit(|it: char| !it.is_alphanumeric() && it != '_' && it != ')')
                    .next();
                open.push((character, name.unwrap_or_default(), found.len()));
            }
            ')' if open
                .last()
                .is_some_and(|it| ["if", "for", "while", "switch"].contains(&it.1)) =>
            {
                open.pop();
                found.clear();
            }
            // No word can follow a call, so this is a macro that begins a declaration.
            ')' if rest[1..].trim_start().starts_with(char::is_alphabetic) => drop(open.pop()),
            ')' | '}' => found.extend(
                open.pop()
                    .filter(|it| it.0 == '(' && !it.1.is_empty() && it.2 >= found.len())
                    .map(|it| it.1),
            ),
            _ if rest.starts_with("++") || rest.starts_with("--") => found.push(&rest[..2]),
            _ if "?;".contains(character)
                || rest.starts_with("&&")
                || rest.starts_with("||")
                || character == ',' && is_in_braces =>
            {
                found.clear()
            }
            _ => {}
        }
        if found.len() > most.len() {
            most.clone_from(&found);
        }
    }
    most
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_operands_with_no_order_between_them_stand_side_by_side() {
        let count = |statement| side_by_side(statement).len();
        assert_eq!(side_by_side("hit(dice.roll(6), next());"), ["roll", "next"]);
        assert_eq!(
            ["x = a() - b(c());", "put(at[i++], at[i++]);"].map(count),
            [2, 2]
        );
        assert_eq!(
            [
                "f(g(h()));",
                "if (a() && b()) c();",
                "Point p{a(), b()};",
                "a(); b();",
                "GAME(Cast) void advance() { x = 1;"
            ]
            .map(count),
            [1; 5]
        );
    }
}

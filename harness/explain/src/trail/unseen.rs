//! Where a trail begins at a call of code that is not the user's, such as a script's interpreter.

use driftless::protocol::Phase;
use driftless_core::model::finding::Role;

use super::entries::Leg;
use super::history::History;
use super::names::Name;
use super::program::Program;
use super::text::words;

/// Their functions are mostly inlined, so a name proves no call. The suspects speak for std.
const ALWAYS_LINKED: [&str; 5] = ["core::", "alloc::", "std::", "serde", "driftless::"];

/// The function that made a leg's first difference, if the log cannot follow it inside.
pub(super) fn callee(history: &History, leg: &Leg, program: &Program) -> Option<String> {
    let origin = leg.entries.first()?;
    if ![Role::Value, Role::Branch].contains(&origin.role) {
        return None;
    }
    let is_foreign = |name: &Name| !ALWAYS_LINKED.iter().any(|it| name.owner.starts_with(it));
    let on_line = history
        .during(Phase::Step)
        .filter(|&it| history.site(it).is_some_and(|site| origin.is_on(site)))
        .map(|it| history.operation(it));
    let mut logged = Vec::new();
    for operation in on_line {
        match operation.callee.as_deref().map(Name::of) {
            Some(name) if is_foreign(&name) && origin.callee == Some(name.to_string()) => {
                return Some(name.to_string());
            }
            name => logged.extend(name),
        }
        logged.extend(operation.entered.as_deref().map(Name::of));
    }
    // A function with no callbacks leaves nothing in the log, so the line's text must name it.
    let line = history.text.line(&origin.site);
    let mut called = words(line).filter(|word| {
        line.contains(&format!("{word}(")) && logged.iter().all(|it| it.function != *word)
    });
    called.find_map(|word| {
        let symbols = program.foreign_functions(word);
        let symbol = symbols
            .iter()
            .find(|symbol| !ALWAYS_LINKED.iter().any(|it| symbol.contains(it)))?;
        Some(Name::of(symbol).to_string())
    })
}

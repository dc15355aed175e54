//! A graph as a tree. Each value is shown whole at the place that is nearest to the root, and every
//! other link to it as the path of that place.

use std::collections::VecDeque;

use driftless::state::{State, Width};
use driftless::{Error, Result};

/// A value that lies deeper moves to a list beside the root, as the tail of a linked list does.
const MAX_NESTING: usize = 32;
const DEEP: &str = "(deep)";

/// A link while the graph is read. No other value of a tape has this width.
pub(super) fn link(to: u32) -> State {
    State::Unsigned(Width::W128, to.into())
}

/// Where a value is shown.
struct Home {
    path: String,
    depth: usize,
}

/// `nodes` come in the order in which links first lead to them.
pub(super) fn unfold(mut nodes: Vec<State>) -> Result<State> {
    let root = Home {
        path: "state".into(),
        depth: 0,
    };
    let (mut homes, mut deep) = (vec![root], Vec::new());
    for (index, node) in nodes.iter_mut().enumerate() {
        let Some(Home { path, depth }) = homes.get(index) else {
            return Err(Error::msg("nothing links to a value of the graph"));
        };
        let (path, depth) = (path.clone(), depth + 1);
        for (step, part) in links(node) {
            let State::Unsigned(_, to) = *part else {
                continue;
            };
            let is_first = to == homes.len() as u128;
            if is_first && depth <= MAX_NESTING {
                let path = format!("{path}{step}");
                homes.push(Home { path, depth });
                continue;
            }
            if is_first {
                let path = format!("{DEEP}[{}]", deep.len());
                deep.push(homes.len());
                homes.push(Home { path, depth: 0 });
            }
            let home = usize::try_from(to).ok().and_then(|to| homes.get(to));
            let home = home.ok_or_else(|| Error::msg("a link leads too far ahead"))?;
            let name = format!("-> {}", home.path.trim_start_matches("state."));
            *part = State::Variant(name.into(), Box::new(State::UnitStruct));
        }
    }
    if homes.len() != nodes.len() {
        return Err(Error::msg("a link leads out of the graph"));
    }
    // Only first links are left, and each leads to a later value.
    for index in (0..nodes.len()).rev() {
        let (earlier, later) = nodes.split_at_mut(index + 1);
        for (_, part) in links(&mut earlier[index]) {
            if let State::Unsigned(_, to) = *part {
                *part = std::mem::replace(&mut later[to as usize - index - 1], State::Unit);
            }
        }
    }
    let mut take = |index: usize| std::mem::replace(&mut nodes[index], State::Unit);
    let (root, deep) = (take(0), Vec::from_iter(deep.into_iter().map(&mut take)));
    Ok(match deep.is_empty() {
        true => root,
        // Paths leave a field without a name out.
        false => State::Struct(vec![("".into(), root), (DEEP.into(), State::Tuple(deep))]),
    })
}

/// The links directly in a value, in the tape's order, each with the step that leads to it.
fn links(node: &mut State) -> Vec<(String, &mut State)> {
    let is_link = |it: &State| matches!(it, State::Unsigned(Width::W128, _));
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from([node]));
    while let Some(node) = waiting.pop_front() {
        match node {
            State::Newtype(inner) | State::Variant(_, inner) => waiting.push_back(inner),
            State::Seq(_, items) => {
                let items = items.iter_mut().enumerate().filter(|it| is_link(it.1));
                found.extend(items.map(|(at, item)| (format!("[{at}]"), item)));
            }
            State::Struct(fields) => {
                let fields = fields.iter_mut().filter(|it| is_link(&it.1));
                found.extend(fields.map(|(name, value)| (step_to(name), value)));
            }
            State::Map(_, entries) => {
                for (at, (key, value)) in entries.iter_mut().enumerate() {
                    found.extend(is_link(key).then(|| (format!(".keys()[{at}]"), key)));
                    found.extend(is_link(value).then(|| (format!(".values()[{at}]"), value)));
                }
            }
            _ => {}
        }
    }
    found
}

/// Odd names are quoted, so that no two places have one path.
fn step_to(name: &str) -> String {
    match !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_') {
        true => format!(".{name}"),
        false => format!("[{name:?}]"),
    }
}

//! Finding the code that only a new variant of an enum leads to, as when the game has a new input.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::flow::{Flow, Label, Site, Target};
use super::index::Id;
use super::pairs::{NEW, OLD, Walk};
use super::program::Program;

/// A way out of a branch, for a value that the old revision's compiler knew to be impossible.
pub(super) type Arm = (Site, Label);

/// An instruction, by its function and its index.
type Node = (Id, usize);

#[derive(Default)]
pub(super) struct Arms {
    pub(super) all: HashSet<Arm>,
    /// The arms that lead to each instruction that nothing else leads to.
    pub(super) leading_to: HashMap<Node, Vec<Arm>>,
}

impl Arms {
    pub(super) fn of(program: &Program<'_>, walk: &Walk) -> Self {
        let (mut arms, mut starts, mut flows) = (Self::default(), Vec::new(), HashMap::new());
        for pair in &walk.pairs {
            let (Some(function), old, new) = (
                pair.functions[NEW],
                &pair.versions[OLD],
                &pair.versions[NEW],
            ) else {
                continue;
            };
            flows.insert(function, Rc::clone(&new.flow));
            for &(at, label) in &new.rerouted {
                let (op, before) = (
                    &new.flow.ops[at],
                    new.partners[at].map(|it| &old.flow.ops[it]),
                );
                if label.is_some() && before.is_some_and(|it| it.target(label) == Target::Never) {
                    arms.all.insert((op.site, label));
                    starts.extend(
                        op.target(label)
                            .op()
                            .map(|to| ((op.site, label), (function, to))),
                    );
                }
            }
        }
        if starts.is_empty() {
            return arms;
        }
        let flow =
            |id: Id| -> Rc<Flow> { flows.get(&id).cloned().unwrap_or_else(|| program.flow(id)) };
        let entry = |id: Id| Some((id, flow(id).entry.op()?));
        let spread = |mut pending: Vec<Node>, known: &HashSet<Node>, passes_arms: bool| {
            let mut seen = HashSet::new();
            while let Some(node @ (function, at)) = pending.pop() {
                let flow = flow(function);
                if let Some(op) = flow
                    .ops
                    .get(at)
                    .filter(|_| !known.contains(&node) && seen.insert(node))
                {
                    let open = op
                        .next
                        .iter()
                        .filter(|it| passes_arms || !arms.all.contains(&(op.site, it.0)));
                    pending.extend(open.filter_map(|it| Some((function, it.1.op()?))));
                    pending.extend(program.callees(op).into_iter().filter_map(entry));
                }
            }
            seen
        };
        let entries = walk.uses[NEW].entries.iter().filter_map(|it| entry(*it));
        let as_before = spread(entries.collect(), &HashSet::new(), false);
        let mut leading_to = HashMap::<_, Vec<_>>::new();
        for (arm, start) in starts {
            for node in spread(vec![start], &as_before, true) {
                leading_to.entry(node).or_default().push(arm);
            }
        }
        Self { leading_to, ..arms }
    }
}

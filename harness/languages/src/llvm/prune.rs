//! Taking out of a flow all that nothing depends on, such as what is computed for a log line.

use std::collections::HashMap;
use std::ops::Range;

use super::flow::{Base, Flow, Kind, Op, Operand, Target};

pub(super) fn prune(mut flow: Flow) -> Flow {
    // A branch may choose between two ways that have become empty, and its condition is then unused.
    loop {
        let before = flow.ops.len();
        for op in &mut flow.ops {
            let mut ways = op
                .next
                .iter()
                .map(|it| it.1)
                .filter(|it| *it != Target::Never);
            let first = ways.next().unwrap_or(Target::Never);
            if op.kind == Kind::Branch && ways.all(|it| it == first) {
                (op.kind, op.next) = (Kind::Jump, vec![(None, first)]);
            }
        }
        let live = needed(&flow, true);
        flow = only(flow, &live);
        if flow.ops.len() == before {
            break;
        }
    }
    order_expressions(&mut flow);
    let all = vec![true; flow.ops.len()];
    flow = only(flow, &all);
    let without_guards = needed(&flow, false);
    for (op, is_needed) in flow.ops.iter_mut().zip(without_guards) {
        op.only_guards = !is_needed;
    }
    flow
}

/// Loads and arithmetic with no effect between them may come in any order, and a `let` or an extracted
/// function changes it. This puts each in front of its first use, from the left operand to the right.
fn order_expressions(flow: &mut Flow) {
    fn visit(
        flow: &Flow,
        at: usize,
        run: &Range<usize>,
        order: &mut Vec<usize>,
        is_seen: &mut [bool],
    ) {
        if !std::mem::replace(&mut is_seen[at], true) {
            for base in flow.ops[at].operands.iter().filter_map(Operand::base) {
                if let Base::Op(used) = base
                    && run.contains(&used)
                {
                    visit(flow, used, run, order, is_seen);
                }
            }
            order.push(at);
        }
    }
    let leaders = flow.leaders();
    let is_pure = |at: usize| {
        let op = &flow.ops[at];
        matches!(op.kind, Kind::Value | Kind::Element | Kind::Load)
            && op.opcode() != "phi"
            && leaders.get(at + 1) == Some(&leaders[at])
    };
    let (mut orders, mut is_seen, mut start) = (Vec::new(), vec![false; leaders.len()], 0);
    for end in (0..leaders.len()).filter(|at| !is_pure(*at)) {
        let (run, mut order) = (start..end, Vec::new());
        visit(flow, end, &run, &mut order, &mut is_seen);
        order.pop();
        run.clone()
            .for_each(|at| visit(flow, at, &run, &mut order, &mut is_seen));
        order.push(end);
        orders.push((start, order));
        start = end + 1;
    }
    let firsts = HashMap::<_, _>::from_iter(
        orders
            .iter()
            .map(|it| (Target::Op(it.0), Target::Op(it.1[0]))),
    );
    let ways = flow
        .ops
        .iter_mut()
        .flat_map(|it| &mut it.next)
        .map(|it| &mut it.1);
    for target in ways.chain([&mut flow.entry]) {
        *target = firsts.get(target).copied().unwrap_or(*target);
    }
    for pair in orders.iter().flat_map(|it| it.1.windows(2)) {
        flow.ops[pair[0]].next = vec![(None, Target::Op(pair[1]))];
    }
}

/// Which instructions have an effect, or feed one that has.
fn needed(flow: &Flow, with_guards: bool) -> Vec<bool> {
    let (mut writers, mut pending) = (vec![Vec::new(); flow.locals], Vec::new());
    for (at, op) in flow.ops.iter().enumerate() {
        let is_root = match (op.kind, flow.written(op)) {
            (Kind::Branch, _) => with_guards || !op.is_guard(),
            (Kind::Return, _) | (_, Some(Base::Parameter(_))) => true,
            (Kind::Call { panics: true, .. }, _) if with_guards => true,
            _ => flow.has_effect(op),
        };
        pending.extend(is_root.then_some(at));
        if let Some(Base::Local(local)) = flow.written(op) {
            writers[local].push(at);
        }
    }
    let mut is_needed = vec![false; flow.ops.len()];
    while let Some(at) = pending.pop() {
        if std::mem::replace(&mut is_needed[at], true) {
            continue;
        }
        for base in flow.ops[at].operands.iter().filter_map(Operand::base) {
            match base {
                Base::Op(used) => pending.push(used),
                Base::Local(local) => pending.append(&mut writers[local]),
                Base::Parameter(_) => {}
            }
        }
    }
    is_needed
}

/// The flow with only these instructions, in reverse postorder.
fn only(mut flow: Flow, is_kept: &[bool]) -> Flow {
    let mut resolved: Vec<Option<Target>> = vec![None; flow.ops.len()];
    let mut resolve = |ops: &[Op], mut target: Target| {
        let mut passed = Vec::new();
        while let Target::Op(at) = target
            && !is_kept[at]
        {
            // To come by here again is an empty loop, which ends the game as a panic does.
            let known = resolved[at].replace(Target::Panic);
            passed.push(at);
            target = known.unwrap_or(ops[at].target(None));
        }
        passed
            .into_iter()
            .for_each(|at| resolved[at] = Some(target));
        target
    };
    let entry = resolve(&flow.ops, flow.entry);
    for at in (0..flow.ops.len()).filter(|at| is_kept[*at]) {
        for way in 0..flow.ops[at].next.len() {
            flow.ops[at].next[way].1 = resolve(&flow.ops, flow.ops[at].next[way].1);
        }
    }
    let next = |at: usize| {
        flow.ops[at]
            .next
            .iter()
            .filter_map(|it| it.1.op())
            .collect()
    };
    let order = reverse_postorder(entry.op(), flow.ops.len(), next);
    let mut numbers = vec![None; flow.ops.len()];
    for (number, at) in order.iter().enumerate() {
        numbers[*at] = Some(number);
    }
    let renumber = |target: Target| {
        target
            .op()
            .and_then(|at| numbers[at])
            .map_or(target, Target::Op)
    };
    let mut all = Vec::from_iter(flow.ops.drain(..).map(Some));
    for mut op in order.iter().filter_map(|at| all[*at].take()) {
        op.next.iter_mut().for_each(|it| it.1 = renumber(it.1));
        for operand in &mut op.operands {
            if let Operand::Value(value) = operand
                && let Base::Op(at) = &mut value.base
            {
                match numbers[*at] {
                    Some(number) => *at = number,
                    None => *operand = Operand::Unused,
                }
            }
        }
        flow.ops.push(op);
    }
    flow.entry = renumber(entry);
    flow
}

/// The nodes that can be reached, each before those that it leads to, other than by a loop.
pub(super) fn reverse_postorder(
    start: Option<usize>,
    count: usize,
    next: impl Fn(usize) -> Vec<usize>,
) -> Vec<usize> {
    let (mut is_seen, mut order) = (vec![false; count], Vec::new());
    let mut stack = Vec::from_iter(start.map(|at| (at, next(at))));
    start.into_iter().for_each(|at| is_seen[at] = true);
    while let Some((at, rest)) = stack.last_mut() {
        match rest.pop() {
            Some(to) if std::mem::replace(&mut is_seen[to], true) => {}
            Some(to) => stack.push((to, next(to))),
            None => {
                order.push(*at);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

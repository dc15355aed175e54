//! Matching the instructions of two versions of a function.
//!
//! The alignment is only a guess. Each matched pair is then checked for the same operands and the
//! same successors, so a bad guess lists too much, and never too little.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::flow::{Base, Flow, Kind, Label, Op, Operand, Target};
use super::hash;
use super::program::Program;

/// For one stretch of a function. What is not aligned by then counts as changed.
const PATIENCE: Duration = Duration::from_secs(2);

/// One revision's side of a comparison of two functions.
#[derive(Default)]
pub(super) struct Version {
    pub(super) flow: Rc<Flow>,
    /// For each instruction, a hash of all but where its operands come from.
    pub(super) keys: Vec<u64>,
    /// Likewise, with how they are computed.
    pub(super) deep_keys: Vec<u64>,
    /// Each instruction's counterpart in the other revision.
    pub(super) partners: Vec<Option<usize>>,
    /// For each instruction, the other revision's that follows the last match before it.
    pub(super) places: Vec<usize>,
    /// The instructions that have no partner, or that differ from theirs.
    pub(super) changed: BTreeSet<usize>,
    /// The ways out of other instructions that lead somewhere else than they did.
    pub(super) rerouted: Vec<(usize, Label)>,
}

impl Version {
    pub(super) fn new(program: &Program<'_>, flow: Rc<Flow>) -> Self {
        let (mut keys, mut deep_keys) = (Vec::new(), Vec::<u64>::new());
        for op in &flow.ops {
            let fixed = |operand: &Operand| match operand {
                Operand::Value(_) => 0,
                Operand::Unused => 1,
                Operand::Constant(text) => hash(text),
                Operand::Symbol(id, offset) => hash((program.key(*id), offset)),
            };
            let computed = |operand: &Operand| match operand {
                Operand::Value(value) => {
                    let source = match value.base {
                        Base::Op(at) => deep_keys.get(at).copied().unwrap_or(0),
                        Base::Parameter(_) => 1,
                        Base::Local(_) => 2,
                    };
                    let field = value.fields.first().copied();
                    source ^ field.unwrap_or(value.offset as u64).rotate_left(17)
                }
                _ => 0,
            };
            let key = hash((&op.shape, Vec::from_iter(op.operands.iter().map(fixed))));
            let deep = hash((key, Vec::from_iter(op.operands.iter().map(computed))));
            keys.push(key);
            deep_keys.push(deep);
        }
        Self {
            partners: vec![None; keys.len()],
            changed: (0..keys.len()).collect(),
            places: Vec::new(),
            rerouted: Vec::new(),
            flow,
            keys,
            deep_keys,
        }
    }

    pub(super) fn is_changed(&self) -> bool {
        !self.changed.is_empty() || !self.rerouted.is_empty()
    }
}

/// Fills in the partners of both, and leaves as changed only what is.
pub(super) fn align(old: &mut Version, new: &mut Version) {
    let shapes = |it: &Version| {
        // A call has no partner but a call of the same function.
        let shape = |(op, key): (&Op, &u64)| match op.kind {
            Kind::Call { .. } => *key,
            _ => hash(&op.shape),
        };
        Vec::from_iter(it.flow.ops.iter().zip(&it.keys).map(shape))
    };
    let shapes = [shapes(old), shapes(new)];
    let passes = [
        [&old.deep_keys[..], &new.deep_keys],
        [&old.keys, &new.keys],
        [&shapes[0], &shapes[1]],
    ];
    let mut pairs = Vec::new();
    match old.keys == new.keys {
        true => pairs.extend((0..old.keys.len()).map(|at| (at, at))),
        false => match_up(&passes, 0..old.keys.len(), 0..new.keys.len(), &mut pairs),
    }
    for (before, now) in pairs {
        (old.partners[before], new.partners[now]) = (Some(now), Some(before));
    }
    if old.keys != new.keys {
        follow_ways(old, new);
    }
    let pair = |(now, before): (usize, &Option<usize>)| Some(((*before)?, now));
    let pairs = Vec::from_iter(new.partners.iter().enumerate().filter_map(pair));
    for version in [&mut *old, &mut *new] {
        let after = |next: &mut usize, partner: &Option<usize>| {
            Some(std::mem::replace(next, partner.map_or(*next, |it| it + 1)))
        };
        version.places = version.partners.iter().scan(0, after).collect();
    }
    let mut bases = Bases::default();
    for &(before, now) in &pairs {
        let mut operands = (old.flow.ops[before].operands.iter()).zip(&new.flow.ops[now].operands);
        let mut agree = |(a, b): (&Operand, &Operand)| match (a, b) {
            (Operand::Value(a), Operand::Value(b)) => {
                a.is_same_field(b) && bases.correspond(old, new, a.base, b.base)
            }
            _ => true,
        };
        if old.keys[before] == new.keys[now] && operands.all(&mut agree) {
            old.changed.remove(&before);
            new.changed.remove(&now);
        }
    }
    reroute(old, new, &pairs);
}

/// Matches by the first keys, and what lies between those matches by the next.
fn match_up(
    passes: &[[&[u64]; 2]],
    old: Range<usize>,
    new: Range<usize>,
    pairs: &mut Vec<(usize, usize)>,
) {
    let [[before, now], looser @ ..] = passes else {
        return;
    };
    if old.is_empty() || new.is_empty() {
        return;
    }
    let (deadline, mut from) = (Some(Instant::now() + PATIENCE), (old.start, new.start));
    let (a, b) = (old.clone(), new.clone());
    for step in similar::capture_diff_deadline(Algorithm::Myers, *before, a, *now, b, deadline) {
        if let DiffOp::Equal {
            old_index,
            new_index,
            len,
        } = step
        {
            match_up(looser, from.0..old_index, from.1..new_index, pairs);
            pairs.extend((0..len).map(|at| (old_index + at, new_index + at)));
            from = (old_index + len, new_index + len);
        }
    }
    match_up(looser, from.0..old.end, from.1..new.end, pairs);
}

/// A new arm of a `match` can put the other arms in another order, which a diff takes for edits. So
/// like instructions that follow a matched pair are matched too, unless one has a better claim.
fn follow_ways(old: &mut Version, new: &mut Version) {
    let ways_in = |flow: &Flow| {
        let mut all = vec![Vec::new(); flow.ops.len()];
        for (from, op) in flow.ops.iter().enumerate() {
            (op.next.iter().filter_map(|it| it.1.op())).for_each(|to| all[to].push(from));
        }
        all
    };
    // Whether it has a like partner, and something that leads to it has one that leads there.
    let is_settled = |ours: &Version, theirs: &Version, from: &[usize], at: usize| {
        let like = ours.partners[at].filter(|it| theirs.deep_keys[*it] == ours.deep_keys[at]);
        let mut before = from.iter().filter_map(|it| ours.partners[*it]);
        like.is_some_and(|partner| {
            let leads_there = |way: &(Label, Target)| way.1 == Target::Op(partner);
            before.any(|it| theirs.flow.ops[it].next.iter().any(leads_there))
        })
    };
    let flows = [&old.flow, &new.flow].map(Rc::clone);
    let [old_ways, new_ways] = flows.each_ref().map(|it| ways_in(it));
    for (now, op) in flows[1].ops.iter().enumerate() {
        let Some(before) = new.partners[now] else {
            continue;
        };
        for &(label, target) in &op.next {
            if let (Target::Op(x), Target::Op(y)) = (flows[0].ops[before].target(label), target)
                && y > now
                && old.deep_keys[x] == new.deep_keys[y]
                && !is_settled(old, new, &old_ways[x], x)
                && !is_settled(new, old, &new_ways[y], y)
            {
                if let Some(left) = old.partners[x].replace(y) {
                    new.partners[left] = None;
                }
                if let Some(left) = new.partners[y].replace(x) {
                    old.partners[left] = None;
                }
            }
        }
    }
}

/// Which of the old function's variables and unmatched values each of the new one's stands for.
#[derive(Default)]
struct Bases {
    forward: HashMap<Base, Base>,
    taken: HashSet<Base>,
}

impl Bases {
    fn correspond(&mut self, old: &Version, new: &Version, before: Base, now: Base) -> bool {
        let is_free = match (before, now) {
            (Base::Op(a), Base::Op(b)) if old.partners[a] == Some(b) => return true,
            // The value that takes another's place is a change of its own, so its uses are none.
            (Base::Op(a), Base::Op(b)) => old.changed.contains(&a) && new.changed.contains(&b),
            (Base::Parameter(a), Base::Parameter(b))
                if old.flow.parameters == new.flow.parameters =>
            {
                return a == b;
            }
            // With other parameters, every call has changed.
            (Base::Parameter(_), Base::Parameter(_)) | (Base::Local(_), Base::Local(_)) => true,
            _ => false,
        };
        if is_free && !self.forward.contains_key(&before) && self.taken.insert(now) {
            self.forward.insert(before, now);
        }
        self.forward.get(&before) == Some(&now)
    }
}

/// Finds the ways between matched instructions that differ. Code that is put in or taken out in
/// front of an instruction, for all the ways to it, is a change of its own and reroutes none.
fn reroute(old: &mut Version, new: &mut Version, pairs: &[(usize, usize)]) {
    let mut ways = vec![(None, old.flow.entry, new.flow.entry)];
    for &(before, now) in pairs {
        let (a, b) = (&old.flow.ops[before], &new.flow.ops[now]);
        let labels = BTreeSet::from_iter(a.next.iter().chain(&b.next).map(|it| it.0));
        let way = |label| (Some((before, now, label)), a.target(label), b.target(label));
        ways.extend(labels.into_iter().map(way));
    }
    let (mut forward, mut backward) = (HashMap::new(), HashMap::new());
    for &(_, a, b) in &ways {
        forward.entry(a).or_insert_with(HashSet::new).insert(b);
        backward.entry(b).or_insert_with(HashSet::new).insert(a);
    }
    for (from, a, b) in ways {
        let is_same = match (a, b) {
            (Target::Op(x), Target::Op(y)) if old.partners[x] == Some(y) => true,
            (Target::Op(x), Target::Op(y)) => {
                let is_uniform = forward[&a].len() == 1 && backward[&b].len() == 1;
                is_uniform && (old.partners[x].is_none() || new.partners[y].is_none())
            }
            _ => a == b,
        };
        match from {
            _ if is_same => {}
            Some((before, now, label)) => {
                let has = |op: &Op| op.next.iter().any(|it| it.0 == label);
                old.rerouted
                    .extend(has(&old.flow.ops[before]).then_some((before, label)));
                new.rerouted
                    .extend(has(&new.flow.ops[now]).then_some((now, label)));
            }
            None => {
                old.changed.extend(a.op());
                new.changed.extend(b.op());
            }
        }
    }
}

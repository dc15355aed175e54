//! One revision of a function that differs: what uses each result, and how it can be perturbed.

use std::collections::{HashMap, HashSet, VecDeque};

use super::align::Version;
use super::flow::{Base, Flow, Kind, Operand};
use super::pairs::Pair;
use super::probes::Action;
use super::{Line, hash};

pub(super) struct Body<'a> {
    pub(super) side: usize,
    pub(super) pair: &'a Pair,
    pub(super) flow: &'a Flow,
    pub(super) lines: &'a [Vec<Line>; 2],
    /// The instructions that use each value or variable.
    users: HashMap<Base, Vec<usize>>,

    pub(super) leaders: Vec<usize>,
    /// For each instruction, a hash that also tells which parameters and variables it comes from.
    pub(super) keys: Vec<u64>,
    /// For each instruction, a hash that it shares with its like in the function's other copies.
    pub(super) identities: Vec<u64>,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        side: usize,
        pair: &'a Pair,
        lines: &'a [Vec<Line>; 2],
        identities: &[Vec<u64>; 2],
    ) -> Self {
        let flow = &*pair.versions[side].flow;
        // Copies that are alike now may have differed, and then the change is another in each.
        let theirs = pair.versions[1 - side].changed.iter();
        let theirs = hash(Vec::from_iter(theirs.map(|at| identities[1 - side][*at])));
        let mut users = HashMap::<_, Vec<_>>::new();
        for (at, op) in flow.ops.iter().enumerate() {
            let read = op
                .operands
                .iter()
                .enumerate()
                .filter(|it| Some(it.0) != op.destination());
            let written = op
                .destination()
                .filter(|_| flow.has_effect(op))
                .and_then(|it| op.operands.get(it));
            for base in read.map(|it| it.1).chain(written).filter_map(Operand::base) {
                users.entry(base).or_default().push(at);
            }
        }
        Self {
            side,
            pair,
            flow,
            lines,
            users,
            leaders: flow.leaders(),
            identities: identities[side]
                .iter()
                .map(|it| hash((it, theirs)))
                .collect(),
            keys: keys(&pair.versions[side]),
        }
    }

    /// The instructions that use its result, also by way of a variable.
    pub(super) fn users(&self, at: usize) -> &[usize] {
        let variable = self
            .flow
            .written(&self.flow.ops[at])
            .filter(|it| matches!(it, Base::Local(_)));
        self.users
            .get(&variable.unwrap_or(Base::Op(at)))
            .map_or(&[], Vec::as_slice)
    }

    /// For an old instruction, the new one that has taken its place.
    pub(super) fn successor(&self, at: usize) -> Option<usize> {
        const NEARBY: usize = 256;
        let [old, new] = &self.pair.versions;
        if old.partners[at].is_some() {
            return old.partners[at];
        }
        let start = old.places[at];
        let gap = (start..new.keys.len())
            .take_while(|it| new.partners[*it].is_none())
            .take(NEARBY);
        let is_alike = |it: &usize| new.flow.ops[*it].shape == old.flow.ops[at].shape;
        gap.clone().find(is_alike).or(gap.last())
    }

    /// For an old instruction, the new one that follows where it was.
    pub(super) fn neighbour(&self, at: usize) -> Option<usize> {
        let [old, new] = &self.pair.versions;
        Some(old.places[at].min(new.keys.len().checked_sub(1)?))
    }

    /// Whether it only hands on what is in a variable, or a constant such as the `Ok` of a result.
    pub(super) fn only_passes_on(&self, at: usize) -> bool {
        let op = &self.flow.ops[at];
        let is_plain = |operand: &Operand| match operand {
            Operand::Value(value) => match value.base {
                Base::Parameter(number) => number == 0 && self.flow.has_result_slot,
                Base::Op(_) => value.offset == 0,
                Base::Local(_) => true,
            },
            other => other.symbol().is_none(),
        };
        !matches!(op.kind, Kind::Call { .. } | Kind::Element)
            && !self.flow.has_effect(op)
            && op.operands.iter().all(is_plain)
    }

    /// Of these instructions. One that has none, as for a pointer, has those of its nearest uses.
    pub(super) fn perturbations_from(&self, starts: Vec<usize>) -> Vec<(usize, Action)> {
        const MAX_STEPS: usize = 256;
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = VecDeque::from_iter(starts.into_iter().rev());
        while let Some(at) = pending.pop_front().filter(|_| seen.len() < MAX_STEPS) {
            if seen.insert(at) {
                let own = self.perturbations(at);
                pending.extend(self.users(at).iter().filter(|_| own.is_empty()));
                found.extend(own);
            }
        }
        found
    }

    /// For a call that returns its result in memory. They may hit a pointer, so they are the last resort.
    pub(super) fn slot_perturbations(&self, at: usize) -> Vec<(usize, Action)> {
        match self.flow.ops[at].kind {
            Kind::Call {
                has_result_slot: true,
                ..
            } => vec![
                (at, Action::FlipsWord { last: false }),
                (at, Action::FlipsWord { last: true }),
            ],
            _ => Vec::new(),
        }
    }

    pub(super) fn perturbations(&self, at: usize) -> Vec<(usize, Action)> {
        let op = &self.flow.ops[at];
        let is_used = !self.users(at).is_empty();
        let mut all = Vec::new();
        match op.kind {
            _ if op.only_guards => {}
            Kind::Branch => all.extend(
                op.next
                    .iter()
                    .filter(|it| it.1.op().is_some())
                    .map(|it| Action::Forces(it.0)),
            ),
            Kind::Call {
                has_result_slot: false,
                ..
            } if !is_used => all.push(Action::Skips),
            Kind::Store | Kind::Copy(_) if self.flow.has_effect(op) && !op.is_scalar => {
                all.push(Action::Skips)
            }
            // An address as a number is only ever tested for null.
            _ if op.opcode() == "ptrtoint" => {}
            _ if op.is_scalar => all.extend([Action::FlipsLowest, Action::FlipsAll]),
            _ => {}
        }
        all.into_iter().map(|action| (at, action)).collect()
    }
}

/// A variable is known by the first value that is put in it.
fn keys(version: &Version) -> Vec<u64> {
    let (mut all, mut variables) = (Vec::new(), HashMap::new());
    for (op, own) in version.flow.ops.iter().zip(&version.deep_keys) {
        let source = |base| match base {
            Base::Op(at) => all.get(at).copied(),
            Base::Parameter(number) => Some(number as u64),
            Base::Local(_) => variables.get(&base).copied(),
        };
        let key = hash((
            own,
            Vec::from_iter(op.operands.iter().filter_map(Operand::base).map(source)),
        ));
        if let Some(variable) = version.flow.written(op) {
            variables.entry(variable).or_insert(key);
        }
        all.push(key);
    }
    all
}

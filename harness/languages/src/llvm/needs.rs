//! From changed instructions to lines of the source, each with what cases must show of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use driftless_core::error::Result;
use driftless_core::language::changes::{ChangeKind, Goal, Need, Probe, Tree};
use driftless_core::os::process;

use super::arms::{Arm, Arms};
use super::body::Body;
use super::copies::Copies;
use super::flow::{Base, Flow, Kind, Label, Op, Operand, Target};
use super::index::Id;
use super::kinds::{self, Judged};
use super::pairs::{NEW, OLD, Walk};
use super::probes::{Action, Probes};
use super::program::Program;
use super::{Comparison, Difference, Line, hash};

const TREES: [Tree; 2] = [Tree::Release, Tree::Working];
/// How many perturbations are tried for one result.
const MAX_PERTURBATIONS: usize = 6;
const MAX_CALLS_OF_A_PACKAGE: usize = 256;

/// What makes changed instructions one difference.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    line: Option<Line>,
    /// For code that has gone with nothing in its place.
    removed: Option<Line>,
    arms: Vec<Arm>,
}

struct Collector<'a> {
    programs: &'a [Program<'a>; 2],
    walk: &'a Walk,
    arms: Arms,
    probes: [Probes; 2],
    differences: BTreeMap<Place, Difference>,
    copies: [Copies<'a>; 2],
    /// By the identity of what is needed, which several copies of a function may share.
    needs: BTreeMap<(Place, Goal, Tree, u64), Vec<Probe>>,
    /// The user's functions that each revision's changed instructions may call.
    called: [BTreeSet<Id>; 2],
}

pub(super) fn of<'a>(
    programs: &'a [Program<'a>; 2],
    walk: &'a Walk,
    packages: &BTreeSet<String>,
) -> Result<Comparison> {
    let called = [OLD, NEW].map(|side| {
        let versions = walk.pairs.iter().map(|it| &it.versions[side]);
        let ops = versions.flat_map(|it| it.changed.iter().map(|at| &it.flow.ops[*at]));
        programs[side].closure(ops.flat_map(|it| programs[side].callees(it)).collect())
    });
    let mut collector = Collector {
        arms: Arms::of(&programs[NEW], walk),
        probes: Default::default(),
        differences: BTreeMap::new(),
        copies: programs.each_ref().map(Copies::new),
        needs: BTreeMap::new(),
        programs,
        walk,
        called,
    };
    for (pair, judged) in walk.pairs.iter().zip(kinds::of(programs, walk)) {
        process::check_interrupt()?;
        let lines = [OLD, NEW].map(|side| lines(&programs[side], &pair.versions[side].flow));
        let identities = [OLD, NEW]
            .map(|side| collector.copies[side].identities(&pair.versions[side].flow, &lines[side]));
        for side in [NEW, OLD] {
            let body = Body::new(side, pair, &lines, &identities);
            collector.add(&body, &judged[side]);
        }
    }
    for ((place, goal, tree, _), probes) in collector.needs {
        if let Some(difference) = collector.differences.get_mut(&place) {
            difference.needs.insert(Need { goal, tree, probes });
        }
    }
    let [old_probes, new_probes] = collector.probes;
    let mut comparison = Comparison {
        differences: collector.differences.into_values().collect(),
        old_probes,
        new_probes,
        ..Comparison::default()
    };
    for (side, program) in programs.iter().enumerate() {
        let mut seen = HashSet::new();
        for &id in walk.uses[side].users.keys() {
            let name = &program.index.symbols[id].about.short;
            comparison.functions.insert(name.clone());
            for op in &program.flow(id).ops {
                op.symbols()
                    .for_each(|it| program.texts(it, &mut seen, &mut comparison.texts));
                for reached in op
                    .symbols()
                    .filter(|_| side == NEW)
                    .map(|it| program.reached(it))
                {
                    for package in reached.packages.intersection(packages) {
                        let calls = comparison.calls.entry(package.clone()).or_default();
                        if calls.len() < MAX_CALLS_OF_A_PACKAGE {
                            calls.push(comparison.new_probes.add(op.site, Action::Runs));
                        }
                    }
                }
            }
        }
    }
    let [old, new] = programs
        .each_ref()
        .map(|it| Vec::from_iter(it.index.roots.iter().map(|root| it.reached(*root))));
    comparison
        .called_by_harness
        .extend(new.iter().flat_map(|it| &it.packages).cloned());
    let [old, new] = [old, new].map(|all| BTreeSet::from_iter(all.iter().map(|it| it.values)));
    comparison.has_other_glue = old != new;
    Ok(comparison)
}

/// An instruction with no line of its own has that of the one before it.
fn lines(program: &Program<'_>, flow: &Flow) -> Vec<Line> {
    let (index, mut all) = (program.index, Vec::<Line>::new());
    for Op { site, node, .. } in &flow.ops {
        let own = node.and_then(|it| index.line(site.function, it));
        let header = || index.line(site.function, index.symbols[site.function].node?);
        all.push(
            own.or_else(|| all.last().cloned())
                .or_else(header)
                .unwrap_or_default(),
        );
    }
    all
}

/// Whether this operand of a comparison of integers can be greater than the other by two or more.
fn can_lead_by_two(op: &Op, leader: usize) -> bool {
    let words = Vec::from_iter(op.shape.split(' '));
    let ["icmp", predicate, of] = words[..] else {
        return false;
    };
    let Some(bits @ 2..=128) = of.strip_prefix('i').and_then(|it| it.parse::<u32>().ok()) else {
        return false;
    };
    // LLVM writes every constant as signed. This is its place among the values, from the least.
    let (greatest, is_signed) = (u128::MAX >> (128 - bits), predicate.starts_with('s'));
    let rank = |at: usize| match op.operands.get(at)? {
        Operand::Constant(text) => {
            let value = text.parse::<i128>().ok()?.cast_unsigned();
            Some(value.wrapping_add(u128::from(is_signed) << (bits - 1)) & greatest)
        }
        _ => None,
    };
    rank(leader)
        .unwrap_or(greatest)
        .saturating_sub(rank(1 - leader).unwrap_or(0))
        >= 2
}

impl Collector<'_> {
    fn add(&mut self, body: &Body<'_>, judged: &BTreeMap<usize, Judged>) {
        let (side, version) = (body.side, &body.pair.versions[body.side]);
        let is_in_play =
            body.pair.functions[side].is_some_and(|it| self.walk.uses[side].in_play.contains(&it));
        let mut results = BTreeMap::<Place, Vec<usize>>::new();
        for (&at, Judged { kind, is_moved }) in judged {
            let op = &body.flow.ops[at];
            // No replay exists of a game in which the release panicked.
            if side == OLD && op.only_guards {
                continue;
            }
            let place = self.note(body, at, kind.clone(), body.keys[at]);
            // That the code in its place has run shows that it would have.
            let is_replaced = side == OLD && place.removed.is_none();
            if !is_replaced {
                self.need_event(body, &place, Goal::Ran, at, Action::Runs);
            }
            if op.only_guards {
                continue;
            }
            self.need_outcomes(body, &place, at, *is_moved);
            self.need_callees(body, &place, op);
            if is_in_play && body.flow.has_effect(op) && !(is_replaced && *is_moved) {
                self.need_effect(body, &place, &[at]);
            } else if is_in_play && !is_replaced {
                results.entry(place).or_default().push(at);
            }
        }
        for (place, all) in results {
            self.need_effect(body, &place, &all);
        }
        for &(at, label) in &version.rerouted {
            if let Some(place) = self.need_way(body, at, label).filter(|_| is_in_play) {
                self.need_other_way(body, &place, at, label);
            }
        }
        // A branch that has stayed, on a condition that has not.
        for (at, op) in body.flow.ops.iter().enumerate() {
            if let (Kind::Branch, [_, _], Some(Base::Op(tested))) = (
                op.kind,
                &op.next[..],
                op.operands.first().and_then(Operand::base),
            ) && judged.contains_key(&tested)
                && !op.only_guards
            {
                let place = self.place(body, tested).0;
                for way in &op.next {
                    self.need_event(body, &place, Goal::Branch, at, Action::Goes(way.0));
                }
            }
        }
    }

    /// Where an instruction is listed, and the function that it is listed under.
    fn place(&self, body: &Body<'_>, at: usize) -> (Place, (usize, Id)) {
        let successor = if body.side == NEW {
            Some(at)
        } else {
            body.successor(at)
        };
        let arms = body.pair.functions[NEW]
            .zip(successor)
            .filter(|_| body.side == NEW);
        let place = Place {
            line: successor
                .or_else(|| body.neighbour(at))
                .map(|it| body.lines[NEW][it].clone()),
            removed: successor.is_none().then(|| body.lines[OLD][at].clone()),
            arms: arms
                .and_then(|it| self.arms.leading_to.get(&it).cloned())
                .unwrap_or_default(),
        };
        let (side, at) = successor.map_or((OLD, at), |it| (NEW, it));
        (
            place,
            (side, body.pair.versions[side].flow.ops[at].site.function),
        )
    }

    /// Adds an instruction to the difference of its line.
    fn note(&mut self, body: &Body<'_>, at: usize, kind: ChangeKind, key: u64) -> Place {
        let (place, (owner, function)) = self.place(body, at);
        let arms = place
            .arms
            .iter()
            .map(|it| self.probes[NEW].add(it.0, Action::Goes(it.1)));
        let difference = self
            .differences
            .entry(place.clone())
            .or_insert_with(|| Difference {
                function: self.programs[owner].index.symbols[function].about.clone(),
                line: place.line.clone(),
                is_removed: place.removed.is_some(),
                new_arms: arms.collect(),
                ..Difference::default()
            });
        let side = body.side;
        difference.kind = kind.max(difference.kind.clone());
        // Sums, since the order of a generic function's copies is the compiler's choice.
        let values = self.programs[side].values(&body.flow.ops[at]);
        difference.key = difference.key.wrapping_add(hash((side as u8, key)));
        difference.values = (values.iter().map(|it| hash((side as u8, it))))
            .fold(difference.values, u64::wrapping_add);
        if side == OLD {
            difference
                .old_line
                .get_or_insert_with(|| body.lines[OLD][at].clone());
        }
        if let Some(users) =
            body.pair.functions[side].and_then(|it| self.walk.uses[side].users.get(&it))
        {
            difference.users.add(users);
        }
        place
    }

    fn need(&mut self, side: usize, place: &Place, goal: Goal, identity: u64, probes: &[Probe]) {
        let key = (place.clone(), goal, TREES[side], identity);
        let all = self.needs.entry(key).or_default();
        let new = Vec::from_iter(probes.iter().filter(|it| !all.contains(it)));
        all.extend(new);
    }

    fn need_event(
        &mut self,
        body: &Body<'_>,
        place: &Place,
        goal: Goal,
        at: usize,
        action: Action,
    ) {
        let (probed, to) = match action {
            Action::Runs => (body.leaders[at], None),
            Action::Goes(label) => (at, body.flow.ops[at].target(label).op()),
            _ => (at, None),
        };
        let probe = self.probes[body.side].add(body.flow.ops[probed].site, action);
        let identity = hash((
            body.identities[at],
            action,
            to.map(|it| body.identities[it]),
        ));
        self.need(body.side, place, goal, identity, &[probe]);
    }

    fn need_outcomes(&mut self, body: &Body<'_>, place: &Place, at: usize, is_moved: bool) {
        let op = &body.flow.ops[at];
        if op.kind == Kind::Branch {
            op.next
                .iter()
                .for_each(|way| drop(self.need_way(body, at, way.0)));
        }
        let is_comparison = ["icmp", "fcmp"].contains(&op.opcode()) && op.is_scalar;
        if is_comparison || op.shape.starts_with("call zeroext i1") && !body.users(at).is_empty() {
            for outcome in [false, true] {
                self.need_event(body, place, Goal::Branch, at, Action::Yields(outcome));
            }
        }
        let is_ordering = ["lt ", "le ", "gt ", "ge "]
            .iter()
            .any(|it| op.shape.contains(it));
        if is_comparison && is_ordering && !is_moved {
            self.need_event(body, place, Goal::Boundary, at, Action::Ties);
            // While `n` is 0 or 1, `n > 0` is only `n` itself.
            for leader in (0..2).filter(|it| can_lead_by_two(op, *it)) {
                self.need_event(body, place, Goal::Apart, at, Action::Leads(leader));
            }
        }
    }

    /// A way into changed code is listed with that code, and any other with its start.
    fn need_way(&mut self, body: &Body<'_>, from: usize, label: Label) -> Option<Place> {
        let (op, version) = (&body.flow.ops[from], &body.pair.versions[body.side]);
        let (at, kind) = match op.target(label) {
            Target::Op(to) if version.changed.contains(&to) && !body.flow.ops[to].only_guards => {
                (to, ChangeKind::Code)
            }
            Target::Op(_) => (from, ChangeKind::Code),
            Target::Panic if body.side == NEW => (from, ChangeKind::Panic),
            Target::Panic | Target::Never => return None,
        };
        let to = op.target(label).op().map(|it| body.keys[it]);
        let place = self.note(body, at, kind, hash((label, to)));
        match op.kind {
            Kind::Branch => self.need_event(body, &place, Goal::Branch, from, Action::Goes(label)),
            _ => self.need_event(body, &place, Goal::Ran, from, Action::Runs),
        }
        Some(place)
    }

    /// For a branch that now leads to other code, which both revisions have.
    fn need_other_way(&mut self, body: &Body<'_>, place: &Place, from: usize, label: Label) {
        let (ours, theirs) = (
            &body.pair.versions[body.side],
            &body.pair.versions[1 - body.side],
        );
        let op = &ours.flow.ops[from];
        let to = op
            .target(label)
            .op()
            .filter(|it| !ours.changed.contains(it));
        let Some(to) =
            to.filter(|_| op.kind == Kind::Branch && !op.only_guards && body.side == NEW)
        else {
            return;
        };
        self.need_effect(body, place, &[from]);
        // Two arms that have swapped their values.
        let before = ours.partners[from].and_then(|it| theirs.flow.ops[it].target(label).op());
        let (now, before) = (&ours.flow.ops[to], before.map(|it| &theirs.flow.ops[it]));
        if before.is_some_and(|it| {
            it.shape == now.shape && self.programs[OLD].values(it) != self.programs[NEW].values(now)
        }) {
            self.note(body, from, ChangeKind::Value, 0);
        }
    }

    /// What it newly calls is no change itself, but its branches may never have mattered here.
    fn need_callees(&mut self, body: &Body<'_>, place: &Place, op: &Op) {
        let (side, program) = (body.side, &self.programs[body.side]);
        let is_newly_called = |id: Id| {
            let namesake = program.other.own.get(program.label(id));
            namesake.is_some_and(|it| !self.called[1 - side].contains(it))
        };
        let callees = program.closure(program.callees(op)).into_iter();
        for id in Vec::from_iter(callees.filter(|it| is_newly_called(*it))) {
            let (flow, name) = (program.flow(id), &program.index.symbols[id].about.short);
            let function = hash((name, self.copies[side].function(id)));
            let ops = flow.ops.iter().enumerate();
            for (at, op) in ops.filter(|it| it.1.kind == Kind::Branch && !it.1.only_guards) {
                for way in op.next.iter().filter(|it| it.1.op().is_some()) {
                    let probe = self.probes[side].add(op.site, Action::Goes(way.0));
                    self.need(
                        side,
                        place,
                        Goal::Callee,
                        hash((function, at, way.0)),
                        &[probe],
                    );
                }
            }
        }
    }

    /// The digests must move when what these instructions compute is perturbed.
    fn need_effect(&mut self, body: &Body<'_>, place: &Place, all: &[usize]) {
        let is_inner = |at: &usize| {
            let users = body.users(*at);
            !users.is_empty() && users.iter().all(|it| all.binary_search(it).is_ok())
        };
        let (inner, last): (Vec<usize>, Vec<usize>) = all.iter().partition(|it| is_inner(it));
        let mut found = body.perturbations_from(last);
        if found.is_empty() {
            found.extend(inner.iter().rev().flat_map(|at| body.perturbations(*at)));
        }
        if found.is_empty() {
            found.extend(all.iter().rev().flat_map(|at| body.slot_perturbations(*at)));
        }
        if found.is_empty() && all.iter().all(|at| body.only_passes_on(*at)) {
            return;
        }
        let found = found.into_iter().take(MAX_PERTURBATIONS);
        let probes =
            found.map(|(at, action)| self.probes[body.side].add(body.flow.ops[at].site, action));
        let probes = Vec::from_iter(probes);
        let identity = hash(Vec::from_iter(all.iter().map(|at| body.identities[*at])));
        self.need(body.side, place, Goal::State, identity, &probes);
    }
}

//! Telling changed code, which running can vouch for, from changed values and limits.
//!
//! A case that runs `x & 0x7ff` says nothing of the operands for which `x & 0xfff` differs. So
//! whatever matters only for some operands, and is not merely moved, needs a difference or a human.

use std::collections::{BTreeMap, HashMap, HashSet};

use driftless_core::language::changes::ChangeKind;

use super::flow::{Kind, Op, Operand};
use super::hash;
use super::pairs::{NEW, OLD, Pair, Walk};
use super::program::Program;

/// With another constant, these give another result for every operand.
const TOTAL: [&str; 11] = [
    "add", "sub", "mul", "xor", "shl", "fadd", "fsub", "fmul", "fdiv", "store", "ret",
];
/// Flags, indexes into pairs and the numbers of variants. Compilers make these up all the time.
const TRIVIAL: [&str; 7] = ["0", "1", "-1", "true", "false", "null", "zeroinitializer"];

#[derive(Clone)]
pub(super) struct Judged {
    pub(super) kind: ChangeKind,
    /// Whether the other revision has such an instruction among its changed ones.
    pub(super) is_moved: bool,
}

/// A multiset of what one revision's changed instructions have.
#[derive(Default)]
struct Pool(HashMap<u64, usize>);

impl Pool {
    fn add(&mut self, key: u64) {
        *self.0.entry(key).or_default() += 1;
    }

    fn take(&mut self, key: u64) -> bool {
        let left = self.0.get_mut(&key).filter(|it| **it > 0);
        left.map(|it| *it -= 1).is_some()
    }
}

/// What one revision's changed instructions have, in one function.
#[derive(Default)]
struct Contents {
    values: HashSet<u64>,
    /// The members of each family.
    families: HashMap<u64, HashSet<u64>>,
}

impl Contents {
    fn of(program: &Program<'_>, pair: &Pair, side: usize) -> Self {
        let mut contents = Self::default();
        for (_, op) in changed(pair, side) {
            contents.values.extend(program.values(op));
            for (_, family, member) in families(program, op) {
                contents.families.entry(family).or_default().insert(member);
            }
        }
        contents
    }
}

/// For each pair and revision, the changed instructions by their indexes.
pub(super) fn of(programs: &[Program<'_>; 2], walk: &Walk) -> Vec<[BTreeMap<usize, Judged>; 2]> {
    let (mut keys, mut callees) = <([Pool; 2], [Pool; 2])>::default();
    let mut all_values = [OLD, NEW].map(|_| HashSet::new());
    for (pair, side) in walk.pairs.iter().flat_map(|it| [(it, OLD), (it, NEW)]) {
        for (at, op) in changed(pair, side) {
            keys[side].add(pair.versions[side].keys[at]);
            all_values[side].extend(programs[side].values(op));
            library_call(&programs[side], op)
                .into_iter()
                .for_each(|it| callees[side].add(it));
        }
    }
    let judge = |pair: &Pair| {
        let contents = [OLD, NEW].map(|side| Contents::of(&programs[side], pair, side));
        [OLD, NEW].map(|side| {
            let (program, other) = (&programs[side], 1 - side);
            let (ours, theirs) = (&contents[side], &contents[other]);
            let has_lost_a_value = side == NEW && !theirs.values.is_subset(&ours.values);
            let known = if pair.functions[other].is_some() {
                &theirs.values
            } else {
                &all_values[other]
            };
            let judge = |(at, op): (usize, &Op)| {
                let is_moved = keys[other].take(pair.versions[side].keys[at]);
                let is_new_call =
                    library_call(program, op).is_some_and(|it| !callees[other].take(it));
                let values = program.values(op);
                let partner =
                    pair.versions[side].partners[at].map(|it| &pair.versions[other].flow.ops[it]);
                let is_new =
                    |value: &u64| !known.contains(value) && !TRIVIAL.map(hash).contains(value);
                let has_new_value = partner.is_some_and(|it| programs[other].values(it) != values)
                    || (has_lost_a_value || !TOTAL.contains(&op.opcode()))
                        && values.iter().any(is_new);
                let replaces = |(_, family, member): &(ChangeKind, u64, u64)| {
                    let theirs = theirs.families.get(family);
                    theirs.is_some_and(|it| {
                        !it.contains(member) && !it.is_subset(&ours.families[family])
                    })
                };
                let replaced = families(program, op)
                    .into_iter()
                    .filter(replaces)
                    .map(|it| it.0)
                    .max();
                let is_on_numbers =
                    !op.shape.contains("ptr") && program.facts(op.callee()).has_cases;
                let kind = match replaced {
                    Some(kind) if !op.only_guards => kind,
                    _ if is_moved => ChangeKind::Code,
                    _ if op.only_guards
                        && (is_new_call
                            || !only_fails(op)
                            || op
                                .callee()
                                .is_some_and(|it| program.index.is_own_function(it))) =>
                    {
                        ChangeKind::Panic
                    }
                    _ if has_new_value || op.opcode() == "trunc" && !op.shape.ends_with(" i1") => {
                        ChangeKind::Value
                    }
                    _ if is_new_call && is_on_numbers => ChangeKind::Limit,
                    _ if is_new_call && only_fails(op) && side == NEW => ChangeKind::Panic,
                    _ => ChangeKind::Code,
                };
                (at, Judged { kind, is_moved })
            };
            changed(pair, side).map(judge).collect()
        })
    };
    walk.pairs.iter().map(judge).collect()
}

fn changed(pair: &Pair, side: usize) -> impl Iterator<Item = (usize, &Op)> {
    let version = &pair.versions[side];
    version
        .changed
        .iter()
        .map(|at| (*at, &version.flow.ops[*at]))
}

/// Whether it is a call that changes nothing and may panic, such as `unwrap` or an index.
fn only_fails(op: &Op) -> bool {
    matches!(
        op.kind,
        Kind::Call {
            writes: false,
            panics: true,
            ..
        }
    )
}

/// Which function it calls, if that runs none of the user's. `expect` counts as `unwrap`.
fn library_call(program: &Program<'_>, op: &Op) -> Option<u64> {
    let callee = op
        .callee()
        .filter(|it| program.reached(*it).own.is_empty())?;
    Some(if only_fails(op) && op.shape.contains("ptr") {
        hash(&op.shape)
    } else {
        program.contents(callee)
    })
}

/// Hashes of the families of near twins that an instruction is in, and of which member it is. To put
/// one member in another's place is a change of that kind.
fn families(program: &Program<'_>, op: &Op) -> Vec<(ChangeKind, u64, u64)> {
    let (values, mut all) = (program.values(op), Vec::new());
    let mut add = |kind, family, member| all.push((kind, family, member));
    if let Some(callee) = op.callee() {
        let (about, reached) = (
            &program.index.symbols[callee].about,
            program.reached(callee),
        );
        let is_own = program.index.is_own_function(callee);
        // `max(0)` and `max(1)`, and a generic function that has the user's constants compiled in.
        let name = if is_own {
            program.key(callee)
        } else {
            program.contents(callee)
        };
        if !values.is_empty() || !is_own {
            add(
                ChangeKind::Value,
                hash((name, values.len())),
                hash((&values, reached.values)),
            );
        }
        if !is_own {
            // `parse::<u8>` and `parse::<u16>`.
            let words = about.name.split(|it: char| !it.is_alphanumeric());
            let (numbers, rest): (Vec<_>, Vec<_>) = words.partition(|it| is_number_type(it));
            add(ChangeKind::Value, hash(rest), hash(numbers));
        }
        let is_in_place = matches!(
            op.kind,
            Kind::Call {
                writes: true,
                has_result_slot: false,
                ..
            }
        );
        if !is_own && !op.shape.contains("ptr") {
            // The same sum in another width.
            add(ChangeKind::Value, hash(&about.short), hash(&op.shape));
        } else if !is_own
            && (is_in_place || !reached.own.is_empty())
            && program.facts(Some(callee)).has_cases
        {
            // `sort` and `sort_unstable`, or `find` and `rfind`.
            add(
                ChangeKind::Limit,
                hash((&op.shape, reached.own.len())),
                hash(&about.short),
            );
        }
    } else if let (Kind::Store, [Operand::Value(place), Operand::Constant(_)]) =
        (op.kind, &op.operands[..])
    {
        // Two fields that have swapped their values.
        if !place.fields.is_empty() || !TRIVIAL.map(hash).contains(&values[0]) {
            add(
                ChangeKind::Value,
                hash((
                    &op.shape,
                    place.fields.first(),
                    place.fields.is_empty().then_some(place.offset),
                )),
                values[0],
            );
        }
    } else if let Some(name) = operation(op) {
        // The same operation in another width, or with another sign.
        add(ChangeKind::Value, hash((name, values)), hash(&op.shape));
    }
    all
}

fn is_number_type(word: &str) -> bool {
    let width = word.strip_prefix(['i', 'u', 'f']);
    width.is_some_and(|it| ["8", "16", "32", "64", "128", "size"].contains(&it))
}

fn operation(op: &Op) -> Option<&str> {
    let mut words = op.shape.split(' ');
    Some(match words.next()? {
        "icmp" => words.next()?.trim_start_matches(['s', 'u']),
        "ashr" | "lshr" => "shr",
        name @ ("sdiv" | "udiv" | "srem" | "urem" | "sext" | "zext") => &name[1..],
        name if TOTAL.contains(&name) && op.kind == Kind::Value => name,
        _ => return None,
    })
}

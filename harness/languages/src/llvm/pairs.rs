//! Walking two programs side by side from their entry points. Functions are paired by the places
//! that call them, so it does not matter what they are called, or where they stand.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use driftless_core::error::Result;
use driftless_core::language::changes::Users;
use driftless_core::os::process;

use super::align::{self, Version};
use super::flow::Flow;
use super::index::Id;
use super::program::Program;
use super::{Role, hash, prune};

/// Arrays of two have the old revision's first.
pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;

/// How deep functions that were extracted, or merged into their callers, are followed.
const INLINING_DEPTH: usize = 3;
const MAX_INLINED_CALLS: usize = 64;

pub(super) struct Walk {
    /// The functions that differ, and those that only one revision has.
    pub(super) pairs: Vec<Pair>,
    pub(super) uses: [Uses; 2],
}

pub(super) struct Pair {
    pub(super) functions: [Option<Id>; 2],
    pub(super) versions: [Version; 2],
}

/// How the user's functions are reached in one revision.
#[derive(Default)]
pub(super) struct Uses {
    /// Those that the harness calls.
    pub(super) entries: Vec<Id>,
    /// Of all that can be reached.
    pub(super) users: BTreeMap<Id, Users>,
    /// Those that not only observers reach.
    pub(super) in_play: BTreeSet<Id>,
}

impl Uses {
    fn of(program: &Program<'_>) -> Self {
        let symbols = &program.index.symbols;
        let mut names = HashMap::new();
        for (id, symbol) in symbols.iter().enumerate() {
            if symbol.about.role == Role::NamesSimulation {
                let mut texts = BTreeSet::new();
                for &data in &program.facts(Some(id)).symbols {
                    program.texts(data, &mut HashSet::new(), &mut texts);
                }
                names.insert(&symbol.about.owner, texts);
            }
        }
        let counts = |id: &Id| match symbols[*id].about.role {
            Role::OutsidePlay => false,
            // One that only this revision has, such as a first `save`, has nothing to agree with.
            Role::Observes => program
                .other
                .short_names
                .contains(&symbols[*id].about.short),
            _ => true,
        };
        let (mut uses, roots) = (Self::default(), program.index.roots.iter());
        uses.entries = roots
            .flat_map(|it| program.reached(*it).own.clone())
            .filter(counts)
            .collect();
        let mut groups = BTreeMap::<_, Vec<Id>>::new();
        for &entry in &uses.entries {
            let about = &symbols[entry].about;
            let named = names.get(&about.owner).filter(|it| !it.is_empty());
            groups
                .entry((named, about.role == Role::Observes))
                .or_default()
                .push(entry);
        }
        for ((named, observes), entries) in groups {
            let users = Users {
                named: named.cloned().unwrap_or_default(),
                has_others: named.is_none(),
            };
            for id in program.closure(entries) {
                uses.users.entry(id).or_default().add(&users);
                uses.in_play.extend((!observes).then_some(id));
            }
        }
        uses
    }
}

struct Walker<'a> {
    programs: &'a [Program<'a>; 2],
    walk: Walk,
    pending: VecDeque<[Option<Id>; 2]>,
    seen: HashSet<[Option<Id>; 2]>,
    paired: [HashSet<Id>; 2],
    /// Functions that are called from a place that has no counterpart.
    loose: [BTreeSet<Id>; 2],
}

pub(super) fn walk<'a>(programs: &'a [Program<'a>; 2]) -> Result<Walk> {
    let uses = programs.each_ref().map(Uses::of);
    let entries = uses.each_ref().map(|it| it.entries.clone());
    let mut walker = Walker {
        programs,
        walk: Walk {
            pairs: Vec::new(),
            uses,
        },
        pending: VecDeque::new(),
        seen: HashSet::new(),
        paired: Default::default(),
        loose: Default::default(),
    };
    walker.pair_by(entries, |side, id| hash(programs[side].label(id)));
    while !walker.pending.is_empty() || walker.pair_loose() {
        if let Some(functions) = walker.pending.pop_front() {
            process::check_interrupt()?;
            walker.compare(functions);
        }
    }
    process::check_interrupt()?;
    Ok(walker.walk)
}

impl Walker<'_> {
    fn add(&mut self, functions: [Option<Id>; 2]) {
        if self.seen.insert(functions) {
            self.pending.push_back(functions);
            self.paired[OLD].extend(functions[OLD]);
            self.paired[NEW].extend(functions[NEW]);
        }
    }

    /// Pairs those with equal keys in their order, and leaves the rest loose.
    fn pair_by(&mut self, [old, new]: [Vec<Id>; 2], key: impl Fn(usize, Id) -> u64) {
        let mut waiting = BTreeMap::<_, VecDeque<Id>>::new();
        for id in old {
            waiting.entry(key(OLD, id)).or_default().push_back(id);
        }
        for id in new {
            match waiting.get_mut(&key(NEW, id)).and_then(VecDeque::pop_front) {
                Some(partner) => self.add([Some(partner), Some(id)]),
                None => self.loose[NEW].extend([id]),
            }
        }
        self.loose[OLD].extend(waiting.into_values().flatten());
    }

    fn take_loose(&mut self) -> [Vec<Id>; 2] {
        [OLD, NEW].map(|side| {
            let all = std::mem::take(&mut self.loose[side]).into_iter();
            all.filter(|it| !self.paired[side].contains(it)).collect()
        })
    }

    /// The function of this name that the other revision can reach.
    fn namesake(&self, side: usize, id: Id) -> Option<Id> {
        let program = &self.programs[side];
        let other = *program.other.own.get(program.label(id))?;
        self.walk.uses[1 - side]
            .users
            .contains_key(&other)
            .then_some(other)
    }

    /// Pairs loose functions by name, or else by their code, and says whether there were any.
    fn pair_loose(&mut self) -> bool {
        for (side, all) in self.take_loose().into_iter().enumerate() {
            for id in all {
                match self.namesake(side, id) {
                    Some(other) if side == OLD => self.add([Some(id), Some(other)]),
                    Some(other) => self.add([Some(other), Some(id)]),
                    None => self.loose[side].extend([id]),
                }
            }
        }
        let programs = self.programs;
        let code =
            |side: usize, id| hash(Version::new(&programs[side], programs[side].flow(id)).keys);
        let short = |side: usize, id: Id| hash(&programs[side].index.symbols[id].about.short);
        for key in [&code as &dyn Fn(usize, Id) -> u64, &short] {
            if self.pending.is_empty() {
                let loose = self.take_loose();
                self.pair_by(loose, key);
            }
        }
        if self.pending.is_empty() {
            let [old, new] = self.take_loose();
            old.into_iter().for_each(|id| self.add([Some(id), None]));
            new.into_iter().for_each(|id| self.add([None, Some(id)]));
        }
        !self.pending.is_empty()
    }

    fn compare(&mut self, functions: [Option<Id>; 2]) {
        let programs = self.programs;
        let flow = |side: usize| functions[side].map(|id| programs[side].flow(id));
        let mut flows = [OLD, NEW].map(|side| flow(side).unwrap_or_default());
        let mut versions = self.aligned(&flows);
        for _ in (0..INLINING_DEPTH).filter(|_| !functions.contains(&None)) {
            let inlined = [OLD, NEW].map(|side| self.inlined(side, &versions[side]));
            if inlined.iter().all(Option::is_none) {
                break;
            }
            for (flow, inlined) in flows.iter_mut().zip(inlined) {
                *flow = inlined.map_or(Rc::clone(flow), Rc::new);
            }
            versions = self.aligned(&flows);
        }
        let callees = |side: usize, at: usize| programs[side].callees(&flows[side].ops[at]);
        for (at, partner) in versions[OLD].partners.iter().enumerate() {
            let theirs = partner.map_or(Vec::new(), |it| callees(NEW, it));
            self.pair_by([callees(OLD, at), theirs], |side, id| {
                hash(programs[side].label(id))
            });
        }
        for at in (0..flows[NEW].ops.len()).filter(|at| versions[NEW].partners[*at].is_none()) {
            self.loose[NEW].extend(callees(NEW, at));
        }
        if versions.iter().any(Version::is_changed) {
            self.walk.pairs.push(Pair {
                functions,
                versions,
            });
        }
    }

    fn aligned(&self, flows: &[Rc<Flow>; 2]) -> [Version; 2] {
        let version = |side: usize| Version::new(&self.programs[side], Rc::clone(&flows[side]));
        let [mut old, mut new] = [OLD, NEW].map(version);
        align::align(&mut old, &mut new);
        [old, new]
    }

    /// With the bodies of the functions that only this revision has and calls here, if there are any.
    fn inlined(&self, side: usize, version: &Version) -> Option<Flow> {
        let program = &self.programs[side];
        let unmatched = version
            .changed
            .iter()
            .filter(|at| version.partners[**at].is_none());
        let calls = unmatched.filter_map(|at| Some((*at, version.flow.ops[*at].callee()?)));
        let is_extracted = |id| program.index.is_own_function(id) && program.label(id).is_empty();
        let calls = Vec::from_iter(
            calls
                .filter(|it| is_extracted(it.1))
                .take(MAX_INLINED_CALLS),
        );
        let mut flow = calls.first().map(|_| Flow::clone(&version.flow))?;
        let done = calls
            .iter()
            .filter_map(|(at, id)| flow.inline(*at, &program.flow(*id)));
        (done.count() > 0).then(|| prune::prune(flow))
    }
}

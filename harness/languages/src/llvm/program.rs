//! One revision's program: what its functions do, and which of the user's each symbol leads to.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use driftless_core::os::process;

use super::fields::{Part, Type};
use super::flow::{Base, Flow, Kind, Op, Operand, Target};
use super::index::{Id, Index};
use super::{Origin, Role, hash, read, text};

type Memo<K, V> = RefCell<HashMap<K, V>>;

/// Everything is worked out once, when it is first asked for.
pub(super) struct Program<'a> {
    pub(super) index: &'a Index<'a>,
    /// The revision that it is compared with.
    pub(super) other: &'a Index<'a>,
    pub(super) parts: Memo<(Type, u64), Rc<[Part]>>,
    facts: Memo<Id, Rc<Facts>>,
    reached: Memo<Id, Rc<Reached>>,
    contents: Memo<Id, u64>,
    keys: Memo<Id, u64>,
}

#[derive(Default)]
pub(super) struct Facts {
    pub(super) writes: bool,
    pub(super) panics: bool,
    /// Whether it treats some arguments otherwise than the rest, for all that is known.
    pub(super) has_cases: bool,
    /// The parameters on which nothing depends but a log line or a panic's text.
    pub(super) unused: Vec<usize>,
    runs_own_code: bool,
    /// Kept only for the user's code, and code that may have their constants.
    pub(super) flow: Option<Rc<Flow>>,
    /// The functions and data that it names.
    pub(super) symbols: Vec<Id>,
}

/// What a symbol leads to without passing through the user's code.
#[derive(Default)]
pub(super) struct Reached {
    pub(super) own: Vec<Id>,
    pub(super) packages: BTreeSet<String>,
    /// A hash of the constants on the way that may be the user's.
    pub(super) values: u64,
}

impl Facts {
    fn unknown() -> Self {
        Self {
            writes: true,
            panics: true,
            has_cases: true,
            ..Self::default()
        }
    }
}

impl<'a> Program<'a> {
    pub(super) fn new(index: &'a Index<'a>, other: &'a Index<'a>) -> Self {
        Self {
            index,
            other,
            parts: Memo::default(),
            facts: Memo::default(),
            reached: Memo::default(),
            contents: Memo::default(),
            keys: Memo::default(),
        }
    }

    /// Of a symbol, or of a function that is called through a pointer.
    pub(super) fn facts(&self, id: Option<Id>) -> Rc<Facts> {
        let Some(id) = id else {
            return Rc::new(Facts::unknown());
        };
        if let Some(known) = self.facts.borrow().get(&id) {
            return Rc::clone(known);
        }
        // What a recursive call finds.
        let meanwhile = Facts {
            runs_own_code: true,
            ..Facts::unknown()
        };
        self.facts.borrow_mut().insert(id, Rc::new(meanwhile));
        let facts = Rc::new(self.find_facts(id));
        self.facts.borrow_mut().insert(id, Rc::clone(&facts));
        facts
    }

    fn find_facts(&self, id: Id) -> Facts {
        let symbol = &self.index.symbols[id];
        let about = &symbol.about;
        // After Ctrl-C the result is thrown away.
        if about.role == Role::MakesError || process::check_interrupt().is_err() {
            return Facts::default();
        }
        let runs_own_code = |all: &[Id]| all.iter().any(|it| self.facts(Some(*it)).runs_own_code);
        if !symbol.is_function {
            let symbols = self.pointers(id);
            return Facts {
                runs_own_code: runs_own_code(&symbols),
                symbols,
                ..Facts::unknown()
            };
        }
        let Some(flow) = read::flow(self, id) else {
            let is_intrinsic = about.name.starts_with("llvm.");
            let is_harmless = is_intrinsic || matches!(about.role, Role::Formats | Role::Frees);
            return Facts {
                writes: !is_harmless,
                panics: !is_harmless,
                ..Facts::unknown()
            };
        };
        let ops = || flow.ops.iter();
        let mut seen = HashSet::new();
        let symbols = Vec::from_iter(ops().flat_map(Op::symbols).filter(|it| seen.insert(*it)));
        let used: HashSet<_> = ops()
            .flat_map(|it| &it.operands)
            .map(Operand::base)
            .collect();
        let is_unused = |at: &usize| !used.contains(&Some(Base::Parameter(*at)));
        let runs_own_code = about.origin == Origin::Own || runs_own_code(&symbols);
        let is_harmless =
            about.role == Role::Formats || about.role == Role::Frees && !runs_own_code;
        let panics = |op: &Op| {
            matches!(op.kind, Kind::Call { panics: true, .. })
                || op.next.iter().any(|it| it.1 == Target::Panic)
        };
        let has_cases = |op: &Op| match op.kind {
            Kind::Call { .. } => self.facts(op.callee()).has_cases,
            kind => kind == Kind::Branch || op.opcode() == "select",
        };
        let has_own_values = matches!(
            about.origin,
            Origin::Library {
                has_own_values: true,
                ..
            }
        );
        Facts {
            writes: !is_harmless && ops().any(|it| flow.has_effect(it)),
            panics: !is_harmless && (flow.entry == Target::Panic || ops().any(panics)),
            has_cases: ops().any(has_cases),
            unused: (0..flow.parameters.len()).filter(is_unused).collect(),
            runs_own_code,
            symbols,
            flow: (about.origin == Origin::Own || has_own_values).then(|| Rc::new(flow)),
        }
    }

    /// Of one of the user's functions.
    pub(super) fn flow(&self, id: Id) -> Rc<Flow> {
        self.facts(Some(id)).flow.clone().unwrap_or_default()
    }

    /// For a function that does not return: whether it may do more than panic.
    pub(super) fn may_play_for_ever(&self, id: Id) -> bool {
        let facts = self.facts(Some(id));
        let only_panics = facts
            .flow
            .as_ref()
            .is_some_and(|it| it.entry == Target::Panic);
        facts.runs_own_code && !only_panics
    }

    fn data_tokens(&self, id: Id) -> Vec<&'a str> {
        let line = self.index.definition(id).map_or("", |it| it.1[0]);
        text::tokens(line).into_iter().skip(2).collect()
    }

    /// The symbols that a piece of data points to.
    fn pointers(&self, id: Id) -> Vec<Id> {
        let names = self.index.definition(id).map(|it| &it.0.names);
        let tokens = self
            .data_tokens(id)
            .into_iter()
            .filter(|it| it.starts_with('@'));
        tokens.filter_map(|it| names?.get(it).copied()).collect()
    }

    /// The strings in a piece of data, and in all that it points to.
    pub(super) fn texts(&self, id: Id, seen: &mut HashSet<Id>, texts: &mut BTreeSet<String>) {
        const MAX_BYTES: usize = 1 << 16;
        if self.index.symbols[id].is_function || !seen.insert(id) || self.is_location(id) {
            return;
        }
        let tokens = self
            .data_tokens(id)
            .into_iter()
            .filter(|it| it.len() < MAX_BYTES);
        let quoted = tokens.filter_map(|it| it.strip_prefix("c\"")?.strip_suffix('"'));
        texts.extend(quoted.map(text::unescape));
        for pointee in self.pointers(id) {
            self.texts(pointee, seen, texts);
        }
    }

    fn is_location(&self, id: Id) -> bool {
        let is_source_name = |token: &str| {
            let name = token.strip_prefix("c\"").map(|it| it.trim_end_matches('"'));
            name.is_some_and(|it| {
                self.index
                    .dialect
                    .is_source_name(it.trim_end_matches("\\00"))
            })
        };
        let is_name = |id: Id| self.data_tokens(id).into_iter().any(is_source_name);
        matches!(self.pointers(id)[..], [only] if is_name(only))
    }

    /// A hash of a piece of data, and of all that it points to.
    pub(super) fn contents(&self, id: Id) -> u64 {
        if let Some(known) = self.contents.borrow().get(&id) {
            return *known;
        }
        self.contents.borrow_mut().insert(id, 0);
        let (symbol, tokens) = (&self.index.symbols[id], self.data_tokens(id));
        let about = &symbol.about;
        let contents = if self.index.is_own_function(id) {
            0
        } else if symbol.is_function || tokens.is_empty() {
            hash(&about.name)
        } else if about.role == Role::MethodTable || self.is_location(id) {
            0
        } else {
            let start = tokens
                .iter()
                .position(|it| ["constant", "global"].contains(it));
            let value = text::parts(&tokens[start.unwrap_or(0)..])
                .into_iter()
                .take(1)
                .flatten();
            let words = Vec::from_iter(value.filter(|it| !it.starts_with(['@', '%'])));
            let pointees =
                Vec::from_iter(self.pointers(id).into_iter().map(|it| self.contents(it)));
            // Two variables that start with one value are still two.
            let is_variable =
                tokens.contains(&"global") && self.other.own.contains_key(&about.name);
            hash((words, pointees, is_variable.then_some(&about.name)))
        };
        self.contents.borrow_mut().insert(id, contents);
        contents
    }

    pub(super) fn reached(&self, start: Id) -> Rc<Reached> {
        if let Some(known) = self.reached.borrow().get(&start) {
            return Rc::clone(known);
        }
        let (mut reached, mut values) = (Reached::default(), BTreeSet::new());
        let (mut pending, mut seen) = (vec![start], HashSet::from([start]));
        while let Some(id) = pending.pop() {
            if self.index.is_own_function(id) {
                reached.own.push(id);
                continue;
            }
            let facts = self.facts(Some(id));
            if let Origin::Library { package, .. } = &self.index.symbols[id].about.origin
                && !reached.packages.contains(package)
            {
                reached.packages.insert(package.clone());
            }

            values.extend(facts.flow.as_ref().map(|it| self.constants(id, it)));
            pending.extend(facts.symbols.iter().rev().filter(|it| seen.insert(**it)));
        }
        reached.values = hash(values);
        let reached = Rc::new(reached);
        self.reached.borrow_mut().insert(start, Rc::clone(&reached));
        reached
    }

    /// A hash of the constants in a library's function. What was inlined there holds sizes of types.
    fn constants(&self, id: Id, flow: &Flow) -> u64 {
        let module = self.index.definition(id).map(|it| it.0);
        let is_inlined = |op: &&Op| {
            module
                .zip(op.node)
                .and_then(|(it, node)| it.link(node, "inlinedAt"))
                .is_some()
        };
        let written = flow.ops.iter().filter(|it| !is_inlined(it));
        let values = Vec::from_iter(written.flat_map(|it| self.values(it)));
        hash(values)
    }

    /// Hashes of the constants and the data that an instruction uses.
    pub(super) fn values(&self, op: &Op) -> Vec<u64> {
        let value = |operand: &Operand| match operand {
            Operand::Constant(text) => Some(hash(text)),
            Operand::Symbol(id, _) if !self.index.symbols[*id].is_function => {
                Some(self.contents(*id)).filter(|it| *it != 0)
            }
            _ => None,
        };
        op.operands.iter().filter_map(value).collect()
    }

    /// What one of the user's functions is known by: as much of its name as the other revision has.
    /// Those with equal labels in matching places are compared with each other.
    pub(super) fn label(&self, id: Id) -> &'a str {
        let about = &self.index.symbols[id].about;
        match about.is_anonymous {
            false if self.other.own.contains_key(&about.name) => &about.name,
            false if self.other.short_names.contains(&about.short) => &about.short,
            _ => "",
        }
    }

    /// Equal in both revisions if the symbol does the same, apart from the user's functions.
    pub(super) fn key(&self, id: Id) -> u64 {
        if let Some(known) = self.keys.borrow().get(&id) {
            return *known;
        }
        let reached = self.reached(id);
        let labels = Vec::from_iter(reached.own.iter().map(|it| self.label(*it)));
        let key = hash((self.contents(id), labels, reached.values));
        self.keys.borrow_mut().insert(id, key);
        key
    }

    /// The user's functions that an instruction may call.
    pub(super) fn callees(&self, op: &Op) -> Vec<Id> {
        op.symbols()
            .flat_map(|it| self.reached(it).own.clone())
            .collect()
    }

    /// These functions of the user's, and all that they may call.
    pub(super) fn closure(&self, mut pending: Vec<Id>) -> BTreeSet<Id> {
        let mut all = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if all.insert(id) {
                let symbols = &self.facts(Some(id)).symbols;
                pending.extend(symbols.iter().flat_map(|it| self.reached(*it).own.clone()));
            }
        }
        all
    }
}

//! A function as a graph of instructions, with no blocks and no names.

use std::rc::Rc;

use super::index::Id;

#[derive(Clone, Debug, Default)]
pub(super) struct Flow {
    /// Once pruned, in reverse postorder, so that a value comes before its uses.
    pub(super) ops: Vec<Op>,
    pub(super) entry: Target,
    /// The types of its parameters.
    pub(super) parameters: Vec<String>,
    /// Whether the first parameter points to where the result goes.
    pub(super) has_result_slot: bool,
    pub(super) locals: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Op {
    pub(super) site: Site,
    pub(super) kind: Kind,
    /// Its opcode and types.
    pub(super) shape: String,
    /// A call has the function first, and a store or a copy its destination.
    pub(super) operands: Vec<Operand>,
    /// Sorted by label.
    pub(super) next: Vec<(Label, Target)>,
    /// Its node of debug information.
    pub(super) node: Option<u32>,
    /// Whether it yields, stores or returns a number.
    pub(super) is_scalar: bool,
    /// Whether all that depends on it is whether the game panics.
    pub(super) only_guards: bool,
}

/// An instruction's place in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Site {
    pub(super) function: Id,
    /// From the function's header.
    pub(super) line: usize,
}

/// The value for which a branch goes this way. `None` is every other, and the way on from the rest.
pub(super) type Label = Option<i128>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Op(usize),
    Panic,
    /// The compiler knows that it cannot happen.
    #[default]
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It has a result and no effect.
    Value,
    /// A pointer to an element of what its first operand points to.
    Element,
    Load,
    Store,
    /// `memcpy` and its like. The number of bytes is layout, and no operand.
    Copy(Option<u64>),
    Call {
        /// Whether the first argument points to where the result goes.
        has_result_slot: bool,
        /// To anything but that.
        writes: bool,
        panics: bool,
    },
    /// Any other effect, such as an atomic one.
    Effect,
    Branch,
    Return,
    Jump,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Value(Value),
    Constant(String),
    /// With an offset in bytes.
    Symbol(Id, i64),
    /// An argument that the function does not use.
    Unused,
}

/// A value, or for a pointer, some bytes past it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) base: Base,
    pub(super) offset: i64,
    /// Hashes of the paths of the fields that start there, if the type is known.
    pub(super) fields: Rc<[u64]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Op(usize),
    Parameter(usize),
    /// The address of a variable on the stack.
    Local(usize),
}

impl Operand {
    pub(super) fn of(base: Base) -> Self {
        Self::Value(Value {
            base,
            offset: 0,
            fields: Rc::default(),
        })
    }

    pub(super) fn base(&self) -> Option<Base> {
        match self {
            Self::Value(value) => Some(value.base),
            _ => None,
        }
    }

    pub(super) fn symbol(&self) -> Option<Id> {
        match self {
            Self::Symbol(id, _) => Some(*id),
            _ => None,
        }
    }

    pub(super) fn moved_by(mut self, bytes: i64) -> Self {
        if let Self::Value(Value { offset, .. }) | Self::Symbol(_, offset) = &mut self {
            *offset = offset.wrapping_add(bytes);
        }
        self
    }
}

impl Op {
    pub(super) fn opcode(&self) -> &str {
        self.shape.split(' ').next().unwrap_or_default()
    }

    /// The function that it calls by name.
    pub(super) fn callee(&self) -> Option<Id> {
        let first = self.operands.first()?.symbol();
        first.filter(|_| matches!(self.kind, Kind::Call { .. }))
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().filter_map(Operand::symbol)
    }

    /// The index of the operand that points to where it puts its result.
    pub(super) fn destination(&self) -> Option<usize> {
        match self.kind {
            Kind::Store | Kind::Copy(_) => Some(0),
            Kind::Call {
                has_result_slot, ..
            } => has_result_slot.then_some(1),
            _ => None,
        }
    }

    /// Whether it only chooses between going on and a panic.
    pub(super) fn is_guard(&self) -> bool {
        let onward = self.next.iter().filter(|it| matches!(it.1, Target::Op(_)));
        self.kind == Kind::Branch && onward.count() <= 1
    }

    /// Where a branch goes for this value.
    pub(super) fn target(&self, label: Label) -> Target {
        let find = |label| self.next.binary_search_by_key(&label, |it| it.0);
        let found = find(label).or(find(None));
        found.map_or(Target::Never, |at| self.next[at].1)
    }
}

impl Flow {
    /// For each instruction, the first of those in a row that always run with it.
    pub(super) fn leaders(&self) -> Vec<usize> {
        let mut ways_in = vec![0; self.ops.len()];
        let targets = self
            .ops
            .iter()
            .flat_map(|it| &it.next)
            .filter_map(|it| it.1.op());
        targets.for_each(|to| ways_in[to] += 1);
        let mut leaders = Vec::new();
        for (at, ways_in) in ways_in.into_iter().enumerate() {
            let follows =
                at > 0 && ways_in == 1 && self.ops[at - 1].next == [(None, Target::Op(at))];
            leaders.push(if follows { leaders[at - 1] } else { at });
        }
        leaders
    }

    /// What a pointer points into.
    pub(super) fn root(&self, pointer: &Operand) -> Option<Base> {
        match pointer.base()? {
            Base::Op(at) if self.ops[at].kind == Kind::Element => {
                self.root(self.ops[at].operands.first()?)
            }
            base => Some(base),
        }
    }

    /// What an instruction puts its result in.
    pub(super) fn written(&self, op: &Op) -> Option<Base> {
        self.root(op.operands.get(op.destination()?)?)
    }

    /// Whether it may change anything but the function's variables and its result.
    pub(super) fn has_effect(&self, op: &Op) -> bool {
        let is_private = |base| {
            matches!(base, Base::Local(_)) || self.has_result_slot && base == Base::Parameter(0)
        };
        matches!(op.kind, Kind::Effect | Kind::Call { writes: true, .. })
            || op.destination().is_some() && !self.written(op).is_some_and(is_private)
    }

    /// Puts the body of the function that is called at `at` in place of the call. It needs pruning then.
    pub(super) fn inline(&mut self, at: usize, callee: &Self) -> Option<()> {
        let call = self.ops[at].clone();
        let mut returns = callee.ops.iter().filter(|it| it.kind == Kind::Return);
        let (result, None) = (returns.next()?.operands.as_slice(), returns.next()) else {
            return None;
        };
        if call.operands.len() != callee.parameters.len() + 1 || result.len() > 1 {
            return None;
        }
        let (first, first_local) = (self.ops.len(), self.locals);
        let target = |target| match target {
            Target::Op(to) => Target::Op(first + to),
            other => other,
        };
        let operand = |operand: &Operand| match operand {
            Operand::Value(value) => match value.base {
                Base::Op(to) => value.on(&Operand::of(Base::Op(first + to))),
                Base::Local(to) => value.on(&Operand::of(Base::Local(first_local + to))),
                Base::Parameter(to) => value.on(&call.operands[to + 1]),
            },
            other => other.clone(),
        };
        if let Some(result) = result.first().map(operand) {
            for used in self.ops.iter_mut().flat_map(|it| &mut it.operands) {
                match used {
                    Operand::Value(value) if value.base == Base::Op(at) => {
                        *used = value.on(&result)
                    }
                    _ => {}
                }
            }
        }
        for mut op in callee.ops.iter().cloned() {
            op.operands = op.operands.iter().map(operand).collect();
            op.next.iter_mut().for_each(|it| it.1 = target(it.1));
            if op.kind == Kind::Return {
                (op.kind, op.next) = (Kind::Jump, call.next.clone());
            }
            self.ops.push(op);
        }
        self.ops[at].kind = Kind::Jump;
        self.ops[at].next = vec![(None, target(callee.entry))];
        self.locals += callee.locals;
        Some(())
    }
}

impl Value {
    /// With `base` in place of its own. Paths are lost if both lead into a struct.
    fn on(&self, base: &Operand) -> Operand {
        let mut moved = base.clone().moved_by(self.offset);
        if let (Operand::Value(moved), Operand::Value(base)) = (&mut moved, base) {
            if base.offset == 0 && !self.fields.is_empty() {
                moved.fields = Rc::clone(&self.fields);
            } else if self.offset != 0 {
                moved.fields = Rc::default();
            }
        }
        moved
    }

    pub(super) fn is_same_field(&self, other: &Self) -> bool {
        match self.fields.is_empty() || other.fields.is_empty() {
            true => self.offset == other.offset,
            false => self.fields.iter().any(|it| other.fields.contains(it)),
        }
    }
}

impl Target {
    pub(super) fn op(self) -> Option<usize> {
        match self {
            Self::Op(at) => Some(at),
            _ => None,
        }
    }
}

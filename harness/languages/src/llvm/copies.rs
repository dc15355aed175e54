//! Recognising one instruction in the several copies of a generic function.
//!
//! An arm may be out of reach in one copy for good, as when a variant of a processor lacks an
//! instruction. Where the copies do the same there, any of them can vouch for it.

use std::cell::RefCell;
use std::collections::HashMap;

use super::flow::{Flow, Op, Operand};
use super::index::Id;
use super::program::Program;
use super::{Line, hash};

pub(super) struct Copies<'a> {
    program: &'a Program<'a>,
    functions: RefCell<HashMap<Id, u64>>,
}

impl<'a> Copies<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Self {
        Self {
            functions: RefCell::default(),
            program,
        }
    }

    /// For each instruction, a hash that it shares only with its like in another copy.
    pub(super) fn identities(&self, flow: &Flow, lines: &[Line]) -> Vec<u64> {
        let mut counts = HashMap::<u64, u32>::new();
        let identity = |(op, line): (&Op, &Line)| {
            let function = &self.program.index.symbols[op.site.function].about.short;
            let own = hash((function, line.number, self.instruction(op)));
            let count = counts.entry(own).and_modify(|it| *it += 1).or_default();
            hash((own, *count))
        };
        flow.ops.iter().zip(lines).map(identity).collect()
    }

    /// A hash of what it does, with all that it calls.
    fn instruction(&self, op: &Op) -> u64 {
        let program = self.program;
        let operand = |operand: &Operand| match operand {
            Operand::Value(value) => value.fields.first().copied().unwrap_or(hash(value.offset)),
            Operand::Constant(text) => hash(text),
            Operand::Symbol(id, offset) => {
                let reached = program.reached(*id);
                let own = Vec::from_iter(reached.own.iter().map(|it| self.function(*it)));
                hash((program.contents(*id), offset, reached.values, own))
            }
            Operand::Unused => 0,
        };
        hash((&op.shape, Vec::from_iter(op.operands.iter().map(operand))))
    }

    /// The same for one of the user's functions. One that calls itself is like no other.
    pub(super) fn function(&self, id: Id) -> u64 {
        if let Some(known) = self.functions.borrow().get(&id) {
            return *known;
        }
        self.functions.borrow_mut().insert(id, hash(id));
        let whole = |op: &Op| {
            let sources = Vec::from_iter(op.operands.iter().map(Operand::base));
            hash((self.instruction(op), sources, &op.next))
        };
        let all = hash(Vec::from_iter(self.program.flow(id).ops.iter().map(whole)));
        self.functions.borrow_mut().insert(id, all);
        all
    }
}

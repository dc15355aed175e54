//! Naming the field behind each offset, so that a field that has moved is still the same field.

use std::collections::HashMap;
use std::rc::Rc;

use super::flow::{Base, Flow, Kind, Op, Operand};
use super::index::{Id, Index};
use super::program::Program;
use super::{hash, text};

/// A node of debug information, and the module that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Type(usize, u32);

/// Something that starts at some offset into a type.
#[derive(Clone, Copy)]
pub(super) struct Part {
    /// A hash of the fields that lead to it.
    path: u64,
    of: Type,
    is_leaf: bool,
}

/// Fills in the `fields` of each pointer whose type follows from the function's `variables`.
pub(super) fn name(program: &Program<'_>, id: Id, flow: &mut Flow, variables: &[(Base, u32)]) {
    let mut types = Types {
        program,
        pointees: HashMap::new(),
    };
    let module = program.index.symbols[id].copies[0].0;
    for &(base, variable) in variables {
        let declared = Type(module, variable).link(program.index, "type");
        types.learn(Some(base), declared);
    }
    let slot = flow.has_result_slot.then_some(Base::Parameter(0));
    types.learn(slot, result(program.index, id));
    // Twice, since a temporary is filled before it is copied to where its type shows.
    for (at, op) in (0..2).flat_map(|_| flow.ops.iter().enumerate()) {
        types.infer(flow, Base::Op(at), op);
    }
    for op in &mut flow.ops {
        let is_access = matches!(op.kind, Kind::Load | Kind::Store);
        for (number, operand) in op.operands.iter_mut().enumerate() {
            let parts = types.parts(operand);
            let meant = parts
                .iter()
                .filter(|it| it.is_leaf || !is_access || number > 0);
            if let Operand::Value(value) = operand {
                value.fields = meant.map(|it| it.path).collect();
            }
        }
    }
}

fn result(index: &Index<'_>, function: Id) -> Option<Type> {
    let symbol = &index.symbols[function];
    let number = symbol.copies.first()?.0;
    let module = &index.modules[number];
    let signature = module.link(symbol.node?, "type")?;
    Some(Type(number, (*module.list(signature, "types").first()?)?))
}

struct Types<'a> {
    program: &'a Program<'a>,
    /// What each pointer points to.
    pointees: HashMap<Base, Type>,
}

impl Types<'_> {
    fn learn(&mut self, pointer: Option<Base>, pointee: Option<Type>) {
        if let Some((pointer, pointee)) = pointer.zip(pointee) {
            self.pointees.entry(pointer).or_insert(pointee);
        }
    }

    fn infer(&mut self, flow: &Flow, own: Base, op: &Op) {
        let index = self.program.index;
        let whole = |at: usize| match op.operands.get(at) {
            Some(Operand::Value(value)) if value.offset == 0 => Some(value.base),
            _ => None,
        };
        let parts = |at: usize| {
            op.operands
                .get(at)
                .map(|it| self.parts(it))
                .unwrap_or_default()
        };
        let returned = |call: &Op| result(index, call.callee()?);
        let returned_pointer = |call: &Op| pointee(index, &self.parts_of(returned(call)?, 0));
        let (pointer, pointee) = match op.kind {
            Kind::Load if op.shape == "load ptr ptr" => (Some(own), pointee(index, &parts(0))),
            Kind::Store if op.shape == "store ptr ptr" => (whole(1), pointee(index, &parts(0))),
            Kind::Call { .. } if op.destination().is_some() => (whole(1), returned(op)),
            Kind::Call { .. } if op.shape.starts_with("call ptr") => {
                (Some(own), returned_pointer(op))
            }
            Kind::Copy(Some(bytes)) => {
                let known = usize::from(parts(0).is_empty());
                let fits = |it: &Type| it.number(index, "size") == bytes.saturating_mul(8);
                (
                    whole(1 - known),
                    parts(known).iter().map(|it| it.of).find(fits),
                )
            }
            Kind::Element => {
                let all = parts(0);
                let array = all
                    .iter()
                    .find(|it| it.of.tag(index) == "DW_TAG_array_type");
                // With no array there, it points into a slice.
                let element = match (op.shape.starts_with("element _"), array, whole(0)) {
                    (false, ..) => None,
                    (_, Some(array), _) => array.of.link(index, "baseType"),
                    (_, None, base) => base.and_then(|it| self.pointees.get(&it).copied()),
                };
                (Some(own), element)
            }
            Kind::Value if op.shape.starts_with("extractvalue { ptr") => match op.operands[..] {
                [Operand::Value(ref from), Operand::Constant(ref at)] if at == "0" => {
                    match from.base {
                        Base::Op(call) => (Some(own), returned_pointer(&flow.ops[call])),
                        _ => return,
                    }
                }
                _ => return,
            },
            _ => return,
        };
        self.learn(pointer, pointee);
    }

    fn parts(&self, pointer: &Operand) -> Rc<[Part]> {
        match pointer {
            Operand::Value(value) if value.offset >= 0 => match self.pointees.get(&value.base) {
                Some(pointee) => {
                    self.parts_of(*pointee, value.offset.unsigned_abs().saturating_mul(8))
                }
                None => Rc::default(),
            },
            _ => Rc::default(),
        }
    }

    /// All that starts so many bits into a type, the outermost first. An enum has each variant's.
    fn parts_of(&self, of: Type, bits: u64) -> Rc<[Part]> {
        let Program { index, parts, .. } = self.program;
        if let Some(known) = parts.borrow().get(&(of, bits)) {
            return Rc::clone(known);
        }
        let module = &index.modules[of.0];
        let has_members =
            !["DW_TAG_array_type", "DW_TAG_enumeration_type"].contains(&of.tag(index));
        let members = module.list(of.1, "elements").into_iter().flatten();
        let members = members.chain(module.link(of.1, "discriminator"));
        let members = Vec::from_iter(members.filter(|_| has_members).map(|it| Type(of.0, it)));
        let whole = Part {
            path: 0,
            of,
            is_leaf: members.is_empty(),
        };
        let mut found = Vec::from_iter((bits == 0).then_some(whole));
        let element = of.link(index, "baseType");
        let is_inside_array = bits > 0 && of.tag(index) == "DW_TAG_array_type";
        if let Some(element) = element.filter(|_| is_inside_array)
            && let size @ 1.. = element.number(index, "size")
        {
            found.extend(self.parts_of(element, bits % size).iter().map(|it| Part {
                path: hash((bits / size, it.path)),
                ..*it
            }));
        }
        for (position, member) in members.into_iter().enumerate() {
            let start = member.number(index, "offset");
            if (start..start.saturating_add(member.number(index, "size"))).contains(&bits) {
                let label = self.label(of, member, position);
                let inner = member.link(index, "baseType").unwrap_or(member);
                let inner = self.parts_of(inner, bits - start);
                let path = |part: &Part| hash((label, part.path));
                found.extend(inner.iter().map(|it| Part {
                    path: path(it),
                    ..*it
                }));
            }
        }
        let found = Rc::from(found);
        parts.borrow_mut().insert((of, bits), Rc::clone(&found));
        found
    }

    /// A field is known by its name if the other revision has that too, and else by its position.
    fn label(&self, owner: Type, member: Type, position: usize) -> u64 {
        let Program { index, other, .. } = self.program;
        let Some(name) = member.field(index, "name") else {
            return 0;
        };
        let has_it = |(module, node): (usize, u32)| {
            let mut members = other.modules[module]
                .list(node, "elements")
                .into_iter()
                .flatten();
            members.any(|it| Type(module, it).field(other, "name") == Some(name))
        };
        let owner = owner.field(index, "name").unwrap_or_default();
        let mut namesakes = other
            .modules
            .iter()
            .enumerate()
            .flat_map(|(number, module)| {
                let nodes = module.structs.get(owner).into_iter().flatten();
                nodes.map(move |node| (number, *node))
            });
        match namesakes.any(has_it) {
            true => hash(name),
            false => hash(position as u64),
        }
    }
}

/// What the pointer among these parts points to, unless that depends on an enum's variant.
fn pointee(index: &Index<'_>, parts: &[Part]) -> Option<Type> {
    let pointers = parts
        .iter()
        .filter(|it| it.of.tag(index) == "DW_TAG_pointer_type");
    let mut pointees = pointers.filter_map(|it| it.of.link(index, "baseType"));
    let first = pointees.next()?;
    pointees.all(|it| it == first).then_some(first)
}

impl Type {
    fn field<'t>(self, index: &Index<'t>, name: &str) -> Option<&'t str> {
        text::field(index.modules[self.0].node(self.1), name)
    }

    fn tag<'t>(self, index: &Index<'t>) -> &'t str {
        self.field(index, "tag").unwrap_or_default()
    }

    fn number(self, index: &Index<'_>, name: &str) -> u64 {
        let value = self.field(index, name).and_then(|it| it.parse().ok());
        value.unwrap_or(0)
    }

    fn link(self, index: &Index<'_>, name: &str) -> Option<Self> {
        Some(Self(self.0, index.modules[self.0].link(self.1, name)?))
    }
}

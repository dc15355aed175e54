//! From the text of a function to its flow.

use std::collections::HashMap;

use super::flow::{Base, Flow, Kind, Label, Op, Operand, Site, Target};
use super::index::{Id, Module};
use super::program::Program;
use super::{Role, fields, prune, text};

/// They promise something to the optimiser, and change no result.
const HINTS: [&str; 7] = [
    "nuw", "nsw", "inbounds", "tail", "noundef", "nonnull", "exact",
];
const COMMUTATIVE: [&str; 5] = ["add", "mul", "and", "or", "xor"];

struct Instruction<'t> {
    line: usize,
    result: Option<&'t str>,
    /// After the `=`.
    tokens: Vec<&'t str>,
}

#[derive(Default)]
struct Block<'t> {
    instructions: Vec<Instruction<'t>>,
    next: Vec<(Label, usize)>,
    /// How every way through it ends, if none returns.
    doom: Option<Target>,
}

struct Reader<'a, 't> {
    program: &'a Program<'a>,
    module: &'a Module<'t>,
    values: HashMap<&'t str, Operand>,
}

pub(super) fn flow(program: &Program<'_>, id: Id) -> Option<Flow> {
    let (module, lines) = program.index.definition(id)?;
    let header = text::tokens(lines[0]);
    let parameters = text::arguments(&header, text::callee(&header)?);
    let mut reader = Reader {
        program,
        module,
        values: HashMap::new(),
    };
    let mut flow = Flow {
        has_result_slot: parameters.first().is_some_and(|it| it.contains(&"sret")),
        parameters: parameters.iter().map(|it| it[0].to_owned()).collect(),
        ..Flow::default()
    };
    for (number, parameter) in parameters.iter().enumerate() {
        let operand = Operand::of(Base::Parameter(number));
        reader.values.insert(parameter.last()?, operand);
    }
    let mut blocks = blocks(lines);
    let order = reader.live_blocks(&mut blocks);

    let (mut kept, mut starts, mut variables) = (Vec::new(), HashMap::new(), Vec::new());
    for block in order {
        starts.insert(block, kept.len());
        for instruction in &blocks[block].instructions {
            let tokens = &instruction.tokens;
            let mut alias = reader.field_address(tokens);
            if tokens[0] == "alloca" {
                alias = Some(Operand::of(Base::Local(flow.locals)));
                flow.locals += 1;
            } else if tokens.iter().take(3).any(|it| is_debug_record(it)) {
                variables.extend(reader.variable(tokens));
                continue;
            }
            let value = alias.unwrap_or_else(|| {
                kept.push((block, instruction));
                Operand::of(Base::Op(kept.len() - 1))
            });
            reader.values.extend(instruction.result.zip(Some(value)));
        }
    }
    let start = |block: usize| {
        blocks[block]
            .doom
            .unwrap_or_else(|| Target::Op(starts[&block]))
    };
    for (at, &(block, instruction)) in kept.iter().enumerate() {
        let is_last = kept.get(at + 1).is_none_or(|next| next.0 != block);
        let mut op = reader.op(id, instruction);
        op.next = match is_last {
            true => Vec::from_iter(blocks[block].next.iter().map(|it| (it.0, start(it.1)))),
            false => vec![(None, Target::Op(at + 1))],
        };
        // A match on two variants is compiled otherwise than one on three.
        if op.kind == Kind::Branch
            && let Some(Base::Op(tested)) = op.operands.first().and_then(Operand::base)
            && kept[tested].1.tokens.starts_with(&["trunc", "nuw"])
            && tested < at
            && op.next.len() == 2
        {
            op.operands = flow.ops[tested].operands.clone();
        }
        flow.ops.push(op);
    }
    flow.entry = start(0);
    if program.index.is_own_function(id) {
        fields::name(program, id, &mut flow, &variables);
    }
    Some(prune::prune(flow))
}

fn is_debug_record(token: &str) -> bool {
    token.starts_with("#dbg_") || token.starts_with("@llvm.dbg.")
}

fn blocks<'t>(lines: &[&'t str]) -> Vec<Block<'t>> {
    let (mut blocks, mut numbers) = (vec![Block::default()], HashMap::new());
    for (line, whole) in lines.iter().enumerate().skip(1) {
        let mut tokens = text::tokens(whole);
        let last = blocks.len() - 1;
        let instructions = &mut blocks[last].instructions;
        match (tokens.as_slice(), instructions.last_mut()) {
            ([] | ["}"], _) => {}
            ([label, ":"], previous) => {
                let is_new = previous.is_some();
                numbers.insert(*label, last + usize::from(is_new));
                blocks.extend(is_new.then(Block::default));
            }
            (_, Some(previous)) if text::continues(whole) => previous.tokens.extend(tokens),
            (start, _) => {
                let result = matches!(start, [_, "=", _, ..]).then_some(start[0]);
                tokens.drain(..result.map_or(0, |_| 2));
                instructions.push(Instruction {
                    line,
                    result,
                    tokens,
                });
            }
        }
    }
    for block in &mut blocks {
        let edges = successors(&block.instructions).into_iter();
        let known = edges.filter_map(|(label, name)| Some((label, *numbers.get(&name[1..])?)));
        block.next = known.collect();
        block.next.sort_unstable();
    }
    blocks
}

/// Without the way that a panic unwinds, and those that a constant rules out.
fn successors<'t>(instructions: &[Instruction<'t>]) -> Vec<(Label, &'t str)> {
    let tokens = instructions.last().map_or(&[][..], |it| &it.tokens);
    let is_false = |name| {
        let mut all = instructions.iter();
        all.any(|it| it.result == Some(name) && it.tokens.starts_with(&["and", "i1", "false"]))
    };
    match *tokens {
        ["br", "i1", condition, ",", _, yes, ",", _, no, ..] => match condition {
            "true" => vec![(None, yes)],
            _ if condition == "false" || is_false(condition) => vec![(None, no)],
            _ => vec![(Some(0), no), (Some(1), yes)],
        },
        _ => {
            let edge = |words: &[&'t str]| match *words {
                [_, "unwind", ..] => None,
                [value, ",", "label", to] if !value.starts_with('%') => Some((label(value), to)),
                [_, _, "label", to] => Some((None, to)),
                _ => None,
            };
            let padded = [&["", ""], tokens].concat();
            let mut all = Vec::from_iter(padded.windows(4).filter_map(edge));
            // The first way of a switch is for all other values, whatever it tests.
            all.iter_mut().take(1).for_each(|first| first.0 = None);
            all
        }
    }
}

fn label(value: &str) -> Label {
    value.parse().ok().or(Some(i128::from(value == "true")))
}

impl<'t> Reader<'_, 't> {
    /// Marks the blocks that are doomed, and lists the others that can be reached.
    fn live_blocks(&self, blocks: &mut [Block<'t>]) -> Vec<usize> {
        let order = |blocks: &[Block<'t>]| {
            let is_live = |at: &usize| blocks[*at].doom.is_none();
            let next = |at: usize| {
                blocks[at]
                    .next
                    .iter()
                    .map(|it| it.1)
                    .filter(is_live)
                    .collect()
            };
            prune::reverse_postorder(Some(0).filter(is_live), blocks.len(), next)
        };
        for at in order(blocks).into_iter().rev() {
            let block = &blocks[at];
            let dooms = Vec::from_iter(block.next.iter().map(|it| blocks[it.1].doom));
            let tokens = || block.instructions.iter().map(|it| &it.tokens);
            if dooms.contains(&None) || tokens().any(|it| it[0] == "ret") {
                continue;
            }
            let calls = tokens().filter(|it| !it.iter().take(3).any(|it| is_debug_record(it)));
            let last_call = calls
                .filter_map(|it| Some(it[text::callee(it)?]))
                .next_back();
            // A function that never returns may be a loop that plays the game.
            let callee = last_call.and_then(|it| self.module.names.get(it));
            blocks[at].doom = match last_call {
                _ if dooms.contains(&Some(Target::Panic)) => Some(Target::Panic),
                _ if callee.is_some_and(|it| self.program.may_play_for_ever(*it)) => None,
                Some(_) => Some(Target::Panic),
                None => Some(Target::Never),
            };
        }
        order(blocks)
    }

    fn operand(&self, token: &str) -> Option<Operand> {
        match token.as_bytes()[0] {
            b'%' => self.values.get(token).cloned(),
            b'@' => Some(Operand::Symbol(*self.module.names.get(token)?, 0)),
            _ => text::is_constant(token).then(|| Operand::Constant(token.to_owned())),
        }
    }

    /// For an instruction that only adds a fixed number of bytes to a pointer.
    fn field_address(&self, tokens: &[&str]) -> Option<Operand> {
        let parts = text::parts(tokens.strip_prefix(&["getelementptr"])?);
        match parts[..] {
            [[.., "i8"], ["ptr", base], [_, bytes], ..] => {
                let base = self
                    .operand(base)
                    .filter(|it| !matches!(it, Operand::Constant(_)));
                Some(base?.moved_by(bytes.parse().ok()?))
            }
            _ => None,
        }
    }

    /// Where a variable of the source lives, and its node.
    fn variable(&self, tokens: &[&str]) -> Option<(Base, u32)> {
        let is_whole = tokens
            .windows(3)
            .any(|it| it == ["!DIExpression", "(", ")"]);
        let is_declared = tokens.iter().take(3).any(|it| it.ends_with("declare"));
        let base = tokens.iter().find_map(|it| self.operand(it)?.base())?;
        let node = tokens.iter().find_map(|it| text::node(it))?;
        (is_whole && is_declared).then_some((base, node))
    }

    /// Adds the operands in these tokens to an instruction, and the rest to its shape.
    fn add(&self, op: &mut Op, tokens: &[&str]) {
        let mut at = 0;
        while let Some(&token) = tokens.get(at) {
            let next = tokens.get(at + 1).copied().unwrap_or_default();
            let is_attribute = next == "(" && token.starts_with(char::is_alphabetic);
            let is_expression =
                ["inbounds", "nuw", "getelementptr", "inttoptr", "splat"].contains(&token);
            if token == "align" || token.starts_with('!') {
                at += 1;
            } else if is_attribute && !is_expression {
                at = text::closing(tokens, at + 1);
            } else if let Some(operand) = self.operand(token).filter(|_| next != "x") {
                op.operands.push(operand);
            } else if !HINTS.contains(&token) && !token.starts_with(['%', '#', ',']) {
                op.shape
                    .extend([if op.shape.is_empty() { "" } else { " " }, token]);
            }
            at += 1;
        }
    }

    fn op(&self, function: Id, instruction: &Instruction<'_>) -> Op {
        let (tokens, line) = (&instruction.tokens[..], instruction.line);
        let mut op = Op {
            site: Site { function, line },
            kind: Kind::Value,
            shape: String::new(),
            operands: Vec::new(),
            next: Vec::new(),
            node: text::debug_node(tokens),
            is_scalar: text::scalar_result(tokens).is_some(),
            only_guards: false,
        };
        match (tokens[0], &text::parts(tokens)[..]) {
            ("call" | "invoke" | "tail" | "musttail" | "notail", _) => self.call(&mut op, tokens),
            ("br" | "switch", [tested, ..]) => {
                op.operands
                    .extend(tested.last().and_then(|it| self.operand(it)));
                (op.kind, op.shape) = (Kind::Branch, "branch".to_owned());
            }
            ("unreachable", _) | ("store", [[.., "undef"], ..]) => op.kind = Kind::Jump,
            ("store", [value, destination, ..]) => {
                op.kind = Kind::Store;
                self.add(&mut op, &[&["store"], *destination, &value[1..]].concat());
            }
            ("getelementptr", [element, rest @ ..]) => {
                // The size of anything but a number is layout.
                let element = element.last().filter(|it| text::is_scalar(it));
                op.kind = Kind::Element;
                op.shape = format!("element {}", element.unwrap_or(&"_"));
                self.add(&mut op, &rest.concat());
            }
            (opcode, _) => {
                op.kind = match opcode {
                    "load" => Kind::Load,
                    "ret" => Kind::Return,
                    "atomicrmw" | "cmpxchg" | "va_arg" => Kind::Effect,
                    _ if instruction.result.is_none() => Kind::Effect,
                    _ => Kind::Value,
                };
                self.add(&mut op, tokens);
                put_constant_last(&mut op);
            }
        }
        op
    }

    fn call(&self, op: &mut Op, tokens: &[&str]) {
        let Some(at) = text::callee(tokens).filter(|_| !tokens.contains(&"asm")) else {
            op.kind = Kind::Effect;
            return self.add(op, tokens);
        };
        let (name, arguments) = (tokens[at], text::arguments(tokens, at));
        if let (true, [destination, source, length, ..]) =
            (name.starts_with("@llvm.mem"), &arguments[..])
        {
            let bytes = length.last().and_then(|it| it.parse().ok());
            let length = if bytes.is_some() { &[][..] } else { length };
            op.kind = Kind::Copy(bytes);
            return self.add(op, &[&["copy"], *destination, source, length].concat());
        } else if name.starts_with("@llvm.expect.") {
            return self.add(op, &[&["expect"], arguments[0]].concat());
        }
        let callee = self.module.names.get(name).copied();
        let facts = self.program.facts(callee);
        let role = callee.map(|it| self.program.index.symbols[it].about.role);
        let has_result_slot = arguments.first().is_some_and(|it| it.contains(&"sret"));
        op.kind = Kind::Call {
            has_result_slot,
            writes: facts.writes,
            panics: facts.panics,
        };
        self.add(op, &[&["call"], &tokens[1..=at]].concat());
        for (number, argument) in arguments.iter().enumerate() {
            match number {
                0 if has_result_slot => self.add(op, argument),
                _ if role == Some(Role::MakesError) => {}
                _ if facts.unused.contains(&number) => op.operands.push(Operand::Unused),
                _ => self.add(op, argument),
            }
        }
    }
}

/// So that `5 ^ x` is `x ^ 5`, and `600 < x` is `x > 600`.
fn put_constant_last(op: &mut Op) {
    if !matches!(op.operands[..], [Operand::Constant(_), Operand::Value(_)]) {
        return;
    }
    if op.opcode() == "icmp" {
        let pairs = [
            ("lt ", "gt "),
            ("gt ", "lt "),
            ("le ", "ge "),
            ("ge ", "le "),
        ];
        if let Some((from, to)) = pairs.iter().find(|it| op.shape.contains(it.0)) {
            op.shape = op.shape.replace(from, to);
        }
    } else if !COMMUTATIVE.contains(&op.opcode()) {
        return;
    }
    op.operands.swap(0, 1);
}

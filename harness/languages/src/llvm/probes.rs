//! Writing IR that tells what it ran, and perturbs one result when it is told to.
//!
//! No probe adds a block or a numbered value, so the rest of the text stays as it is.

use std::collections::{BTreeMap, HashMap};

use driftless_core::language::changes::{PERTURB_VARIABLE, PROBE_MARK, Probe};

use super::flow::{Label, Site};
use super::index::Index;
use super::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// These tell that the instruction ran, went this way, had this result, or had equal operands.
    Runs,
    Goes(Label),
    Yields(bool),
    Ties,
    /// This tells that the operand with this index was greater than the other by two or more.
    Leads(usize),
    /// These change the number that it yields, stores or returns, leave it out, or send it one way.
    FlipsLowest,
    FlipsAll,
    Skips,
    Forces(Label),
    /// This changes the first byte of the first or last word of a result that is returned in memory.
    FlipsWord {
        last: bool,
    },
}

#[derive(Default)]
pub struct Probes {
    all: Vec<(Site, Action)>,
    numbers: HashMap<(Site, Action), Probe>,
}

const DECLARATIONS: &str = "declare void @driftless.tell(i1, i32)
declare i1 @driftless.perturbs(i32)
declare void @driftless.nothing()
@driftless.elsewhere = external global [64 x i8]
";

impl Probes {
    pub(super) fn add(&mut self, site: Site, action: Action) -> Probe {
        *self.numbers.entry((site, action)).or_insert_with(|| {
            self.all.push((site, action));
            self.all.len() as Probe - 1
        })
    }

    /// The text of each of the index's modules with its probes, and then of a module that they call.
    pub fn modules(&self, index: &Index<'_>) -> Vec<String> {
        let mut wanted = vec![BTreeMap::<usize, Vec<_>>::new(); index.modules.len()];
        for (number, (site, action)) in self.all.iter().enumerate() {
            let copies = &index.symbols[site.function].copies;
            for (module, lines) in copies.iter().filter(|it| it.1.len() == copies[0].1.len()) {
                let at = lines.start + site.line;
                wanted[*module]
                    .entry(at)
                    .or_default()
                    .push((number, *action));
            }
        }
        let rewritten = index.modules.iter().zip(wanted);
        let mut all =
            Vec::from_iter(rewritten.map(|(module, wanted)| rewrite(&module.lines, &wanted)));
        let is_target = |line: &&&str| line.starts_with("target ");
        let target = index
            .modules
            .iter()
            .take(1)
            .flat_map(|it| it.lines.iter().take(8).filter(is_target));
        all.push(Vec::from_iter(target.copied()).join("\n") + &runtime(self.all.len()));
        all
    }
}

fn rewrite(lines: &[&str], wanted: &BTreeMap<usize, Vec<(usize, Action)>>) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for (&at, actions) in wanted {
        lines[done..at]
            .iter()
            .for_each(|line| out.extend([line, "\n"]));
        done = at
            + 1
            + lines[at + 1..]
                .iter()
                .take_while(|it| text::continues(it))
                .count();
        let tokens = lines[at..done].iter().flat_map(|it| text::tokens(it));
        out += &Probed::new(at, tokens.collect()).with(actions);
    }
    lines[done..]
        .iter()
        .for_each(|line| out.extend([line, "\n"]));
    out + DECLARATIONS
}

/// One instruction, and the code around it.
struct Probed<'t> {
    /// Makes its new values' names unique.
    line: usize,
    count: usize,
    result: Option<&'t str>,
    original: Vec<&'t str>,
    tokens: Vec<String>,
    code: String,
}

impl<'t> Probed<'t> {
    fn new(line: usize, mut original: Vec<&'t str>) -> Self {
        let result = matches!(original[..], [_, "=", ..])
            .then(|| original.drain(..2).next())
            .flatten();
        Self {
            tokens: original.iter().map(|it| it.to_string()).collect(),
            code: String::new(),
            count: 0,
            line,
            result,
            original,
        }
    }

    fn with(mut self, actions: &[(usize, Action)]) -> String {
        let opcode = self.original[0];
        let is_flip = |it: Action| matches!(it, Action::FlipsLowest | Action::FlipsAll);
        let is_later = |it: Action| {
            self.result.is_some() && is_flip(it)
                || matches!(it, Action::Yields(_) | Action::FlipsWord { .. })
        };
        let (later, earlier): (Vec<_>, Vec<_>) = actions.iter().partition(|it| is_later(it.1));
        // Nothing may stand in front of a `phi`, so its probes stay silent.
        for (number, action) in earlier.into_iter().filter(|_| opcode != "phi") {
            self.before(number, action);
        }
        let typed = self.result.zip(text::scalar_result(&self.original));
        let slot = self.result_slot();
        if later.is_empty() || typed.is_none() && slot.is_none() {
            let start = self.result.map_or(String::new(), |it| format!("{it} = "));
            return format!("{}{start}{}\n", self.code, self.tokens.join(" "));
        }
        // Nothing can follow an `invoke` in its block. As a call it skips only the clean-up after a panic.
        let mut jump = String::new();
        if let ("invoke", Some(at)) = (opcode, self.original.iter().rposition(|it| *it == "to")) {
            jump = format!("br label {}\n", self.original[at + 2]);
            self.tokens.drain(at..at + 6);
            self.tokens[0] = "call".to_owned();
        }
        let Some((result, scalar)) = typed else {
            self.code += &(self.tokens.join(" ") + "\n");
            for ((number, action), (pointer, bytes)) in later.into_iter().zip(slot.iter().cycle()) {
                let is_last = action == Action::FlipsWord { last: true };
                let offset = if is_last {
                    bytes.saturating_sub(1) / 8 * 8
                } else {
                    0
                };
                let at = self.value(format!("getelementptr i8, ptr {pointer}, i64 {offset}"));
                let byte = self.value(format!("load i8, ptr {at}"));
                let byte = self.flipped(number, Action::FlipsLowest, "i8", &byte);
                self.code += &format!("store i8 {byte}, ptr {at}\n");
            }
            return self.code + &jump;
        };
        let mut value = self.value(self.tokens.join(" "));
        for (number, action) in later {
            match action {
                Action::Yields(outcome) => {
                    let is_it = self.value(format!("icmp eq i1 {value}, {outcome}"));
                    self.tell(number, &is_it);
                }
                _ => value = self.flipped(number, action, scalar, &value),
            }
        }
        format!(
            "{}{result} = bitcast {scalar} {value} to {scalar}\n{jump}",
            self.code
        )
    }

    /// For a call that returns its result in memory, the pointer to that and its size in bytes.
    fn result_slot(&self) -> Option<(&'t str, u64)> {
        let arguments = text::arguments(&self.original, text::callee(&self.original)?);
        let slot = arguments.first()?;
        let size = slot.windows(4).find(|it| it[..3] == ["sret", "(", "["])?[3];
        Some((*slot.last()?, size.parse().ok().filter(|it| *it > 0)?))
    }

    fn before(&mut self, number: usize, action: Action) -> Option<()> {
        let original = self.original.clone();
        // The first operand, after its type, and before a comma or the end.
        let parts = text::parts(&original);
        let first = parts.first()?.len().checked_sub(1)?;
        let (of, tested) = (
            original[first.checked_sub(1).unwrap_or(first)],
            original[first],
        );
        let cases = original
            .windows(4)
            .skip(3)
            .filter(|it| it[0] == of && it[2..] == [",", "label"]);
        let cases = Vec::from_iter(cases.map(|it| it[1]));
        match action {
            Action::Runs | Action::Yields(_) => self.tell(number, "true"),
            Action::Goes(Some(label)) => {
                let is_it = self.value(format!("icmp eq {of} {tested}, {label}"));
                self.tell(number, &is_it);
            }
            Action::Goes(None) => {
                let mut is_other = "true".to_owned();
                for case in cases {
                    let differs = self.value(format!("icmp ne {of} {tested}, {case}"));
                    is_other = self.value(format!("and i1 {is_other}, {differs}"));
                }
                self.tell(number, &is_other);
            }
            Action::Ties => {
                let equal = if original[0] == "fcmp" {
                    "fcmp oeq"
                } else {
                    "icmp eq"
                };
                let is_tie = self.value(format!(
                    "{equal} {of} {tested}, {}",
                    parts.get(1)?.join(" ")
                ));
                self.tell(number, &is_tie);
            }
            Action::Leads(leader) => {
                let mut operands = [tested, parts.get(1)?.first()?];
                // The flow has a constant last.
                operands.sort_by_key(|it| text::is_constant(it));
                let (high, low) = (operands[leader], operands[1 - leader]);
                let sign = &original[first.checked_sub(2)?][..1];
                let is_greater = self.value(format!("icmp {sign}gt {of} {high}, {low}"));
                let gap = self.value(format!("sub {of} {high}, {low}"));
                let is_wide = self.value(format!("icmp ne {of} {gap}, 1"));
                let is_it = self.value(format!("and i1 {is_greater}, {is_wide}"));
                self.tell(number, &is_it);
            }
            Action::FlipsLowest | Action::FlipsAll if text::is_scalar(of) => {
                self.tokens[first] = self.flipped(number, action, of, &self.tokens[first].clone());
            }
            Action::FlipsLowest | Action::FlipsAll | Action::FlipsWord { .. } => {}
            Action::Forces(label) => {
                let unlisted = || (0..).find(|it: &i128| !cases.contains(&&*it.to_string()));
                self.replace(number, first, of, &label.or_else(unlisted)?.to_string());
            }
            Action::Skips => match text::callee(&original) {
                Some(at) if original[at].starts_with("@llvm.mem") => {
                    let arguments = text::arguments(&original, at);
                    let end = at + 3 + arguments.get(..3)?.iter().map(|it| it.len()).sum::<usize>();
                    self.replace(number, end, arguments[2][0], "0");
                }
                Some(at)
                    if !original[at].starts_with(['"']) && !original[at].starts_with("@llvm.") =>
                {
                    self.replace(number, at, "ptr", "@driftless.nothing");
                }
                None if original[0] == "store" && parts.get(1)?.len() == 2 => {
                    self.replace(number, first + 3, "ptr", "@driftless.elsewhere");
                }
                _ => {}
            },
        }
        Some(())
    }

    /// Adds an instruction, and names its result.
    fn value(&mut self, instruction: String) -> String {
        self.count += 1;
        let name = format!("%driftless.{}.{}", self.line, self.count);
        self.code += &format!("{name} = {instruction}\n");
        name
    }

    fn tell(&mut self, number: usize, condition: &str) {
        self.code += &format!("call void @driftless.tell(i1 {condition}, i32 {number})\n");
    }

    fn either(&mut self, number: usize, of: &str, perturbed: &str, usual: &str) -> String {
        let is_on = self.value(format!("call i1 @driftless.perturbs(i32 {number})"));
        self.value(format!("select i1 {is_on}, {of} {perturbed}, {of} {usual}"))
    }

    fn replace(&mut self, number: usize, at: usize, of: &str, perturbed: &str) {
        self.tokens[at] = self.either(number, of, perturbed, &self.tokens[at].clone());
    }

    fn flipped(&mut self, number: usize, action: Action, of: &str, value: &str) -> String {
        let flipped = self.value(match (of.starts_with('i'), action) {
            (true, Action::FlipsLowest) => format!("xor {of} {value}, 1"),
            (true, _) => format!("xor {of} {value}, -1"),
            (false, Action::FlipsLowest) => format!("fadd {of} {value}, 1.0"),
            (false, _) => format!("fmul {of} {value}, -2.0"),
        });
        self.either(number, of, &flipped, value)
    }
}

/// It needs only the C library. A probe tells its number once in a process, on standard error.
/// It has no constructor, since LLVM's C interface puts those in a section that lld does not run.
fn runtime(probes: usize) -> String {
    let (format_bytes, name_bytes) = (PROBE_MARK.len() + 5, PERTURB_VARIABLE.len() + 1);
    format!(
        r#"
@told = internal global [{probes} x i8] zeroinitializer
@chosen = internal global i32 -1
@has_chosen = internal global i1 false
@format = private constant [{format_bytes} x i8] c"\0A{PROBE_MARK}%d\0A\00"
@name = private constant [{name_bytes} x i8] c"{PERTURB_VARIABLE}\00"
@driftless.elsewhere = global [64 x i8] zeroinitializer, align 64
declare ptr @getenv(ptr)
declare i32 @atoi(ptr)
declare i32 @dprintf(i32, ptr, ...)

define internal void @choose() {{
  %has_chosen = load i1, ptr @has_chosen
  br i1 %has_chosen, label %done, label %look
look:
  store i1 true, ptr @has_chosen
  %text = call ptr @getenv(ptr @name)
  %is_set = icmp ne ptr %text, null
  br i1 %is_set, label %read, label %done
read:
  %number = call i32 @atoi(ptr %text)
  store i32 %number, ptr @chosen
  br label %done
done:
  ret void
}}

define void @driftless.tell(i1 %happened, i32 %number) {{
  %flag = getelementptr i8, ptr @told, i32 %number
  %told = load i8, ptr %flag
  %is_first = icmp eq i8 %told, 0
  %is_news = and i1 %happened, %is_first
  br i1 %is_news, label %tell, label %done
tell:
  store i8 1, ptr %flag
  %written = call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @format, i32 %number)
  br label %done
done:
  ret void
}}

define i1 @driftless.perturbs(i32 %number) {{
  call void @driftless.tell(i1 true, i32 %number)
  call void @choose()
  %chosen = load i32, ptr @chosen
  %is_chosen = icmp eq i32 %chosen, %number
  ret i1 %is_chosen
}}

define void @driftless.nothing() {{
  ret void
}}
"#
    )
}

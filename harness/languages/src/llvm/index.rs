//! Where the functions, the data and the debug information are in the text of a program's modules.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use driftless_core::error::Result;
use driftless_core::os::process;

use super::{Description, Dialect, Line, Origin, text};

/// The index of a symbol.
pub(super) type Id = usize;

pub struct Index<'t> {
    pub(super) dialect: &'t dyn Dialect,
    pub(super) modules: Vec<Module<'t>>,
    pub(super) symbols: Vec<Symbol>,
    /// What other code may start: `main`, constructors and whatever has a C name.
    pub(super) roots: Vec<Id>,
    /// The user's functions and variables, by their names.
    pub(super) own: HashMap<String, Id>,
    pub(super) short_names: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Module<'t> {
    pub(super) lines: Vec<&'t str>,
    nodes: HashMap<u32, &'t str>,
    /// The nodes of the structs with each name.
    pub(super) structs: HashMap<&'t str, Vec<u32>>,
    pub(super) names: HashMap<&'t str, Id>,
}

pub(super) struct Symbol {
    pub(super) is_function: bool,
    pub(super) about: Description,
    /// The module and the lines of each definition. Inlinable and generic functions have several.
    pub(super) copies: Vec<(usize, Range<usize>)>,
    /// Its node of debug information, in the module of the first copy.
    pub(super) node: Option<u32>,
}

impl<'t> Index<'t> {
    pub fn new(texts: &'t [String], dialect: &'t dyn Dialect) -> Result<Self> {
        let mut index = Self {
            dialect,
            modules: texts.iter().map(|it| Module::new(it)).collect(),
            symbols: Vec::new(),
            roots: Vec::new(),
            own: HashMap::new(),
            short_names: HashSet::new(),
        };
        let mut by_identity = HashMap::new();
        // Definitions come first, so that a declaration finds the one in another module.
        for wants_definitions in [true, false] {
            for module in 0..texts.len() {
                for at in 0..index.modules[module].lines.len() {
                    let line = index.modules[module].lines[at];
                    let is_data = line.starts_with('@');
                    let is_definition =
                        line.starts_with("define ") || is_data && !line.contains(" = external ");
                    if (is_definition || is_data || line.starts_with("declare "))
                        && is_definition == wants_definitions
                    {
                        process::check_interrupt()?;
                        index.add(module, at, is_definition, &mut by_identity);
                    }
                }
            }
        }
        Ok(index)
    }

    fn add(&mut self, number: usize, at: usize, is_defined: bool, known: &mut HashMap<String, Id>) {
        let module = &mut self.modules[number];
        let tokens = text::tokens(module.lines[at]);
        let Some(name) = tokens.iter().copied().find(|it| it.starts_with('@')) else {
            return;
        };
        let (is_function, node) = (tokens[0] != name, text::debug_node(&tokens));
        let file = node.and_then(|it| module.file(it));
        let symbol = name[1..].trim_matches('"');
        let about = self.dialect.describe(symbol, file.as_deref());
        // Unnamed data is numbered in each module anew.
        let is_plain = about.identity == symbol;
        let is_local = tokens.iter().any(|it| ["private", "internal"].contains(it));
        let identity = match is_plain && is_local || symbol.starts_with("llvm.") && !is_function {
            true => format!("{number} {symbol}"),
            false => about.identity.clone(),
        };
        let id = *known.entry(identity).or_insert(self.symbols.len());
        module.names.insert(name, id);
        if id == self.symbols.len() {
            if about.origin == Origin::Own {
                self.own.insert(about.name.clone(), id);
                self.short_names.insert(about.short.clone());
            }
            if is_defined && is_plain && !is_local && self.dialect.is_root(symbol) {
                self.roots.push(id);
            }
            self.symbols.push(Symbol {
                is_function,
                about,
                copies: Vec::new(),
                node,
            });
        }
        if is_defined {
            let is_last = |line: &&str| !is_function || *line == "}";
            let length = module.lines[at..].iter().position(is_last).unwrap_or(0);
            self.symbols[id].copies.push((number, at..at + length + 1));
        }
    }

    /// The module and the lines of a symbol's first definition.
    pub(super) fn definition(&self, id: Id) -> Option<(&Module<'t>, &[&'t str])> {
        let (module, lines) = self.symbols[id].copies.first()?;
        let module = &self.modules[*module];
        Some((module, &module.lines[lines.clone()]))
    }

    pub(super) fn is_own_function(&self, id: Id) -> bool {
        let symbol = &self.symbols[id];
        symbol.is_function && symbol.about.origin == Origin::Own && !symbol.copies.is_empty()
    }

    /// The line of the user's source that a node in a function's module stands for.
    pub(super) fn line(&self, function: Id, node: u32) -> Option<Line> {
        let (module, _) = self.definition(function)?;
        let mut inlined = std::iter::successors(Some(node), |it| module.link(*it, "inlinedAt"));
        inlined.find_map(|node| {
            let number = text::field(module.node(node), "line")?.parse().ok()?;
            let file = module.file(node)?;
            (number > 0 && self.dialect.is_own(&file)).then_some(Line { file, number })
        })
    }
}

impl<'t> Module<'t> {
    fn new(text: &'t str) -> Self {
        let mut module = Self {
            lines: text.lines().collect(),
            ..Self::default()
        };
        for line in module.lines.iter().filter(|it| it.starts_with('!')) {
            if let Some((name, body)) = line.split_once(" = ")
                && let Some(number) = text::node(name)
            {
                module.nodes.insert(number, body);
                let body = body.trim_start_matches("distinct ");
                if body.starts_with("!DICompositeType(tag: DW_TAG_structure_type")
                    && let Some(name) = text::field(body, "name")
                {
                    module.structs.entry(name).or_default().push(number);
                }
            }
        }
        module
    }

    pub(super) fn node(&self, number: u32) -> &'t str {
        self.nodes.get(&number).copied().unwrap_or_default()
    }

    /// The node that a field of another names.
    pub(super) fn link(&self, node: u32, field: &str) -> Option<u32> {
        text::node(text::field(self.node(node), field)?)
    }

    /// The members of the list that a field names. A `null` among them is `None`.
    pub(super) fn list(&self, node: u32, field: &str) -> Vec<Option<u32>> {
        let list = self.link(node, field).map_or("", |it| self.node(it));
        let members = list.trim_matches(['!', '{', '}']).split_terminator(", ");
        let number = |it: &str| it.trim_start_matches('!').parse().ok();
        members.map(number).collect()
    }

    fn file(&self, node: u32) -> Option<PathBuf> {
        let around = |it: &u32| self.link(*it, "scope").or(self.link(*it, "var"));
        let mut scopes = std::iter::successors(Some(node), around);
        let file = self.node(scopes.find_map(|it| self.link(it, "file"))?);
        let part = |name| text::field(file, name).map(text::unescape);
        Some(PathBuf::from(part("directory")?).join(part("filename")?))
    }
}

//! The engine's source as functions and constants made of tokens. Comments, layout, tests,
//! formatting impls and paths that only panic are left out, since none of them is a rule.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use driftless_core::error::Result;
use driftless_core::run::Adapter;

use super::syntax;
use crate::cargo::CargoWorkspace;

/// As coverage maps have it: both from 1, and the column in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub at: Position,
    /// Whether it opens a call's arguments, or is in one in which nothing branches.
    pub is_argument: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// A function that may also run while compiling.
    ConstFunction,
    /// A constant, a static, a discriminant or a macro: it takes effect where its name is used.
    Definition,
    /// A definition with elements, any one of which a use may never read.
    Table,
    /// A type, a macro's call outside any function, or a `use`, which has no name. Its derives, or
    /// what it expands to, have no line here.
    Declaration,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub file: PathBuf,
    /// The type and trait of its `impl`, if it is in one.
    pub owner: String,
    pub name: String,
    pub kind: Kind,
    pub span: Range<Position>,
    /// Without its name.
    pub tokens: Vec<Token>,
    /// The tokens of the attributes on it and around it, such as `#[cfg]`, that may change it.
    pub attributes: Vec<String>,
    pub decisions: Vec<Decision>,
    pub bindings: Vec<Binding>,
}

/// A `let` or an inner constant.
#[derive(Clone, Debug)]
pub struct Binding {
    pub span: Range<Position>,
    pub names: BTreeSet<String>,
}

/// A condition or a pattern, and the branches that it chooses between.
#[derive(Clone, Debug)]
pub struct Decision {
    pub condition: Range<Position>,
    pub branches: Vec<Range<Position>>,
    /// Where an `if` with no `else` ends.
    pub otherwise: Option<Position>,
}

/// The files that an adapter was compiled from, apart from registries' and driftless's own.
#[derive(Debug, Default)]
pub struct Source {
    pub items: Vec<Item>,
    /// Every name of a variable, a field, a variant, a type or an item.
    pub declared: BTreeSet<String>,
    /// The contents of files that do not parse as Rust: included data, mostly.
    pub other_files: BTreeMap<PathBuf, Vec<u8>>,
}

/// An adapter, with the source that it was compiled from.
pub struct Compiled {
    pub adapter: Arc<Adapter>,
    pub source: Source,
}

impl Compiled {
    pub fn read(adapter: &Arc<Adapter>) -> Result<Self> {
        Ok(Self {
            adapter: Arc::clone(adapter),
            source: Source::of(adapter)?,
        })
    }
}

impl Source {
    pub fn of(adapter: &Adapter) -> Result<Self> {
        let folders = CargoWorkspace::of(&adapter.workspace)?.local_sources()?;
        let mut files = Vec::new();
        for file in adapter.engine.files.iter().flat_map(dunce::canonicalize) {
            let is_manifest = file.file_stem().is_some_and(|stem| stem == "Cargo");
            let is_local = folders.iter().any(|it| file.starts_with(it));
            if is_local
                && !is_manifest
                && let Ok(bytes) = std::fs::read(&file)
            {
                files.push((file, bytes));
            }
        }
        Ok(syntax::read(files))
    }
}

impl Item {
    pub fn is_function(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::ConstFunction)
    }

    pub fn texts(&self) -> Vec<&str> {
        self.tokens
            .iter()
            .map(|token| token.text.as_str())
            .collect()
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.tokens.iter().any(|token| token.text == name)
    }

    /// The indexes of the tokens in a stretch of it.
    pub fn indexes(&self, span: &Range<Position>) -> Range<usize> {
        let index = |position| self.tokens.partition_point(|token| token.at < position);
        index(span.start)..index(span.end)
    }
}

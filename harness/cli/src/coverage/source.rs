//! The engine's source as functions and constants made of tokens. Comments, layout, tests,
//! formatting impls and paths that only panic are left out, since none of them is a rule.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::syntax;
use crate::error::Result;
use crate::run::Adapter;

/// As coverage maps have it: both from 1, and the column in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) column: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) text: String,
    pub(crate) at: Position,
    /// Whether it opens a call's arguments, or is in one in which nothing branches.
    pub(crate) is_argument: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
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
pub(crate) struct Item {
    pub(crate) file: PathBuf,
    /// The type and trait of its `impl`, if it is in one.
    pub(crate) owner: String,
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) span: Range<Position>,
    /// Without its name.
    pub(crate) tokens: Vec<Token>,
    /// The tokens of the attributes on it and around it, such as `#[cfg]`, that may change it.
    pub(crate) attributes: Vec<String>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) bindings: Vec<Binding>,
}

/// A `let` or an inner constant.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) span: Range<Position>,
    pub(crate) names: BTreeSet<String>,
}

/// A condition or a pattern, and the branches that it chooses between.
#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub(crate) condition: Range<Position>,
    pub(crate) branches: Vec<Range<Position>>,
    /// Where an `if` with no `else` ends.
    pub(crate) otherwise: Option<Position>,
}

/// The files that an adapter was compiled from, apart from registries' and driftless's own.
#[derive(Debug, Default)]
pub(crate) struct Source {
    pub(crate) items: Vec<Item>,
    /// Every name of a variable, a field, a variant, a type or an item.
    pub(crate) declared: BTreeSet<String>,
    /// The contents of files that do not parse as Rust: included data, mostly.
    pub(crate) other_files: BTreeMap<PathBuf, Vec<u8>>,
}

/// An adapter, with the source that it was compiled from.
pub(crate) struct Compiled {
    pub(crate) adapter: Arc<Adapter>,
    pub(crate) source: Source,
}

impl Compiled {
    pub(crate) fn read(adapter: &Arc<Adapter>) -> Result<Self> {
        Ok(Self {
            adapter: Arc::clone(adapter),
            source: Source::of(adapter)?,
        })
    }
}

impl Source {
    pub(crate) fn of(adapter: &Adapter) -> Result<Self> {
        let folders = adapter.workspace.local_sources()?;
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
    pub(crate) fn is_function(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::ConstFunction)
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        self.tokens
            .iter()
            .map(|token| token.text.as_str())
            .collect()
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.tokens.iter().any(|token| token.text == name)
    }

    /// The indexes of the tokens in a stretch of it.
    pub(crate) fn indexes(&self, span: &Range<Position>) -> Range<usize> {
        let index = |position| self.tokens.partition_point(|token| token.at < position);
        index(span.start)..index(span.end)
    }
}

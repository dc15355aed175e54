//! The engine's source as functions and definitions made of tokens, without comments and tests.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use driftless_core::error::Result;
use driftless_core::language::Engine;
pub use driftless_core::language::coverage::Position;
use driftless_core::os::{files, process};
use driftless_core::run::Adapter;
use proc_macro2::{Delimiter, LineColumn, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature};

use crate::cargo::CargoWorkspace;

#[derive(Clone, Debug, Default)]
pub struct Token {
    pub text: String,
    pub at: Position,
}

/// A function, or else a constant, a type, a macro or a `use`.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub file: PathBuf,
    pub name: String,
    pub is_function: bool,
    pub span: Range<Position>,
    /// A function's are without its name and its attributes.
    pub tokens: Vec<Token>,
    /// The `cfg` attributes on it and around it.
    pub conditions: Vec<String>,
}

/// The files that an adapter was compiled from, apart from registries' and driftless's own, and
/// their modules for other targets.
#[derive(Debug, Default)]
pub struct Source {
    pub items: Vec<Item>,
}

impl Source {
    pub fn of(adapter: &Adapter) -> Result<Self> {
        let folders = CargoWorkspace::of(&adapter.workspace)?.local_sources()?;
        Self::read(&adapter.engine, &folders)
    }

    pub(crate) fn read(engine: &Engine, folders: &[PathBuf]) -> Result<Self> {
        let mut compiled = Vec::from_iter(engine.files.iter().flat_map(dunce::canonicalize));
        compiled.retain(|file| {
            files::has_extension(file, "rs") && folders.iter().any(|it| file.starts_with(it))
        });
        let mut pending = Vec::from_iter(compiled.iter().rev().map(|it| (it.clone(), Vec::new())));
        let mut source = Self::default();
        while let Some((file, conditions)) = pending.pop() {
            process::check_interrupt()?;
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            for (module, conditions) in source.add(&file, &text, conditions) {
                let folders = [file.with_extension(""), file.with_file_name("")];
                let places = folders.iter().flat_map(|it| {
                    [
                        it.join(format!("{module}.rs")),
                        it.join(&module).join("mod.rs"),
                    ]
                });
                for found in places
                    .filter(|it| it.is_file() && !compiled.contains(it))
                    .collect::<Vec<_>>()
                {
                    compiled.push(found.clone());
                    pending.push((found, conditions.clone()));
                }
            }
        }
        Ok(source)
    }

    /// Adds a file's items, and returns the modules that it declares under conditions.
    pub(crate) fn add(
        &mut self,
        file: &Path,
        text: &str,
        conditions: Vec<String>,
    ) -> Vec<(String, Vec<String>)> {
        let text = text.trim_start_matches('\u{feff}');
        let mut items = Items {
            file,
            lines: Lines::of(text),
            conditions,
            modules: Vec::new(),
            source: self,
        };
        match syn::parse_file(text) {
            Ok(syntax) => items.visit_file(&syntax),
            // `include!` may take a bare expression.
            Err(_) => items.add(&"", false, text.parse().unwrap_or_default()),
        }
        items.modules
    }
}

impl Item {
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.span.start.line..=self.span.end.line
    }

    pub fn texts(&self) -> Vec<&str> {
        self.tokens.iter().map(|it| it.text.as_str()).collect()
    }
}

/// The words of a file, which do not depend on its layout and comments. `None` if it is not Rust.
pub(crate) fn words(text: &str) -> Option<Vec<String>> {
    fn add(stream: TokenStream, words: &mut Vec<String>) {
        for tree in stream {
            match tree {
                TokenTree::Group(group)
                    if is_doc(&group)
                        && words.last().is_some_and(|it| it.starts_with(['#', '!'])) =>
                {
                    words.pop_if(|it| it.starts_with('!'));
                    words.pop_if(|it| it.starts_with('#'));
                }
                TokenTree::Group(group) => {
                    words.push(format!("{:?}", group.delimiter()));
                    add(group.stream(), words);
                    words.push(String::new());
                }
                TokenTree::Punct(mark) => words.push(format!("{mark}{:?}", mark.spacing())),
                other => words.push(other.to_string()),
            }
        }
    }
    let mut words = Vec::new();
    add(
        text.trim_start_matches('\u{feff}').parse().ok()?,
        &mut words,
    );
    Some(words)
}

fn is_doc(group: &proc_macro2::Group) -> bool {
    let mut trees = group.stream().into_iter();
    group.delimiter() == Delimiter::Bracket
        && matches!((trees.next(), trees.next()), (Some(TokenTree::Ident(name)), Some(TokenTree::Punct(mark)))
            if name == "doc" && mark.as_char() == '=')
}

/// Collects the items of a file, and does not look inside functions for more.
struct Items<'a> {
    file: &'a Path,
    lines: Lines<'a>,
    conditions: Vec<String>,
    modules: Vec<(String, Vec<String>)>,
    source: &'a mut Source,
}

impl Items<'_> {
    fn add(&mut self, name: &dyn ToString, is_function: bool, code: TokenStream) {
        let (name, mut tokens) = (name.to_string(), Vec::new());
        self.lines.flatten(code, &mut tokens);
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
            return;
        };
        // A function's first region starts at any `pub` in front of it.
        let span = Position {
            column: 0,
            ..first.at
        }..Position {
            column: last.at.column + 1,
            ..last.at
        };
        if let Some(at) = tokens
            .iter()
            .position(|it| it.text == name)
            .filter(|_| is_function)
        {
            tokens.remove(at);
        }
        self.source.items.push(Item {
            file: self.file.to_owned(),
            conditions: self.conditions.clone(),
            name,
            is_function,
            span,
            tokens,
        });
    }

    /// Reads what these attributes stand on, unless they make it a test.
    fn under(&mut self, attributes: &[Attribute], read: impl FnOnce(&mut Self)) {
        let texts = Vec::from_iter(
            attributes
                .iter()
                .map(|it| it.meta.to_token_stream().to_string()),
        );
        if texts.iter().all(|it| it != "test" && it != "cfg (test)") {
            let outer = self.conditions.len();
            self.conditions
                .extend(texts.into_iter().filter(|it| it.starts_with("cfg")));
            read(self);
            self.conditions.truncate(outer);
        }
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        self.under(attributes, |it| {
            it.add(&signature.ident, true, quote!(#signature #block))
        });
    }

    fn definition(&mut self, attributes: &[Attribute], name: &dyn ToString, code: &dyn ToTokens) {
        self.under(attributes, |it| it.add(name, false, code.to_token_stream()));
    }
}

impl Visit<'_> for Items<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        use syn::Item::*;
        match item {
            Fn(it) => self.function(&it.attrs, &it.sig, &it.block),
            Const(it) => self.definition(&it.attrs, &it.ident, it),
            Static(it) => self.definition(&it.attrs, &it.ident, it),
            Struct(it) => self.definition(&it.attrs, &it.ident, it),
            Enum(it) => self.definition(&it.attrs, &it.ident, it),
            Type(it) => self.definition(&it.attrs, &it.ident, it),
            Macro(it) => self.definition(&it.attrs, &it.ident.to_token_stream(), it),
            Use(it) => self.definition(&it.attrs, &"", it),
            Mod(it) if it.content.is_none() => self.under(&it.attrs, |items| {
                let is_conditional = !items.conditions.is_empty();
                items.modules.extend(
                    is_conditional.then(|| (it.ident.to_string(), items.conditions.clone())),
                );
            }),
            Mod(syn::ItemMod { attrs, .. })
            | Impl(syn::ItemImpl { attrs, .. })
            | Trait(syn::ItemTrait { attrs, .. }) => {
                self.under(attrs, |it| visit::visit_item(it, item));
            }
            other => self.definition(&[], &"", other),
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        match item {
            syn::ImplItem::Fn(it) => self.function(&it.attrs, &it.sig, &it.block),
            syn::ImplItem::Const(it) => self.definition(&it.attrs, &it.ident, it),
            syn::ImplItem::Type(it) => self.definition(&it.attrs, &it.ident, it),
            other => self.definition(&[], &"", other),
        }
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        match item {
            syn::TraitItem::Fn(syn::TraitItemFn {
                attrs,
                sig,
                default: Some(block),
                ..
            }) => self.function(attrs, sig, block),
            syn::TraitItem::Const(it) => self.definition(&it.attrs, &it.ident, it),
            _ => {}
        }
    }
}

/// The lines of a file that are not ASCII, where the parser's columns are not bytes.
struct Lines<'a>(Vec<Option<&'a str>>);

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        Self(
            text.lines()
                .map(|it| (!it.is_ascii()).then_some(it))
                .collect(),
        )
    }

    fn token(&self, text: String, LineColumn { line, column }: LineColumn) -> Token {
        let whole = self.0.get(line.wrapping_sub(1)).copied().flatten();
        let bytes = whole.map_or(column, |it| {
            it.chars().take(column).map(char::len_utf8).sum()
        });
        let at = Position {
            line: line as u32,
            column: bytes as u32 + 1,
        };
        Token { text, at }
    }

    fn flatten(&self, stream: TokenStream, tokens: &mut Vec<Token>) {
        let mut is_joined = false;
        for tree in stream {
            match (&tree, tokens.last_mut()) {
                (TokenTree::Punct(mark), Some(last)) if is_joined => last.text.push(mark.as_char()),
                (TokenTree::Group(group), Some(last)) if last.text == "#" && is_doc(group) => {
                    drop(tokens.pop())
                }
                (TokenTree::Group(group), _) => {
                    let [open, close] = match group.delimiter() {
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
                    };
                    tokens.push(self.token(open.into(), group.span_open().start()));
                    self.flatten(group.stream(), tokens);
                    // A formatter adds and removes the comma before a closing bracket.
                    tokens.pop_if(|last| last.text == ",");
                    tokens.push(self.token(close.into(), group.span_close().start()));
                }
                _ => {
                    let mut text = tree.to_string();
                    if text.starts_with(|c: char| c.is_ascii_digit()) {
                        text.retain(|c| c != '_');
                    }
                    tokens.push(self.token(text, tree.span().start()));
                }
            }
            // Only these join into one operator. Any other pair is the same with a space between.
            is_joined = matches!(&tree, TokenTree::Punct(mark)
            if mark.spacing() == Spacing::Joint && "=&|".contains(mark.as_char()));
        }
    }
}

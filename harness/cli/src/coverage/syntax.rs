//! From the text of a Rust file to its items.

use std::ops::Range;
use std::path::Path;

use proc_macro2::{Delimiter, LineColumn, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Stmt};

use super::source::{Decision, Item, Kind, Position, Source, Token};

const FORMATTING: [&str; 9] = [
    "Debug", "Display", "Binary", "Octal", "LowerHex", "UpperHex", "LowerExp", "UpperExp",
    "Pointer",
];
const PANICS: [&str; 4] = ["panic", "unreachable", "todo", "unimplemented"];

/// Adds a file's items to `source`. `None` if it is not a whole Rust file.
pub(super) fn read(file: &Path, text: &str, source: &mut Source) -> Option<()> {
    let text = text.trim_start_matches('\u{feff}');
    let syntax = syn::parse_file(text).ok()?;
    let lines = Lines(text.lines().collect());
    Items {
        file,
        lines: &lines,
        owner: String::new(),
        source,
    }
    .visit_file(&syntax);
    Names(source).visit_file(&syntax);
    Some(())
}

struct Lines<'a>(Vec<&'a str>);

impl Lines<'_> {
    fn position(&self, LineColumn { line, column }: LineColumn) -> Position {
        let text = self
            .0
            .get(line.wrapping_sub(1))
            .copied()
            .unwrap_or_default();
        let bytes: usize = text.chars().take(column).map(char::len_utf8).sum();
        Position {
            line: line as u32,
            column: bytes as u32 + 1,
        }
    }

    fn span(&self, syntax: &impl Spanned) -> Range<Position> {
        let span = syntax.span();
        self.position(span.start())..self.position(span.end())
    }

    fn flatten(&self, stream: TokenStream, tokens: &mut Vec<Token>) {
        let mut is_joined = false;
        for tree in stream {
            let token = |text: &str, at| Token {
                text: text.to_owned(),
                at: self.position(at),
            };
            let follows_hash = tokens.last().is_some_and(|token| token.text == "#");
            match (&tree, tokens.last_mut().filter(|_| is_joined)) {
                (TokenTree::Punct(mark), Some(last)) => last.text.push(mark.as_char()),
                (TokenTree::Group(group), _)
                    if follows_hash && group.stream().to_string().starts_with("doc ") =>
                {
                    drop(tokens.pop())
                }
                (TokenTree::Group(group), _) => {
                    let [open, close] = match group.delimiter() {
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
                    };
                    tokens.push(token(open, group.span_open().start()));
                    self.flatten(group.stream(), tokens);
                    tokens.push(token(close, group.span_close().start()));
                }
                _ => {
                    let text = tree.to_string();
                    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
                    tokens.push(token(
                        &if is_number {
                            text.replace('_', "")
                        } else {
                            text
                        },
                        tree.span().start(),
                    ));
                }
            }
            // Only these join into one operator. Any other pair is the same with a space between.
            is_joined = matches!(&tree, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint && "=&|".contains(mark.as_char()));
        }
    }
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg") => list.tokens.to_string() == "test",
        meta => meta
            .path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "test"),
    })
}

fn last_name(path: &syn::Path) -> String {
    path.segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default()
}

/// Collects the items of a file, and does not look inside functions for more.
struct Items<'a> {
    file: &'a Path,
    lines: &'a Lines<'a>,
    owner: String,
    source: &'a mut Source,
}

impl Items<'_> {
    fn add(&mut self, name: &dyn ToString, kind: Kind, code: TokenStream) -> &mut Item {
        let mut tokens = Vec::new();
        let span = self.lines.span(&code);
        self.lines.flatten(code, &mut tokens);
        // A formatter adds and removes the comma before a closing bracket.
        let closes = |index: usize| {
            tokens
                .get(index + 1)
                .is_some_and(|next| [")", "]", "}"].contains(&&*next.text))
        };
        let kept = tokens
            .iter()
            .enumerate()
            .filter(|(index, token)| token.text != "," || !closes(*index));
        let tokens: Vec<_> = kept.map(|(_, token)| token.clone()).collect();
        let has_elements = tokens.iter().any(|token| token.text == "[")
            && tokens.iter().any(|token| token.text == ",");
        self.source.items.push(Item {
            file: self.file.to_owned(),
            owner: self.owner.clone(),
            name: name.to_string(),
            kind: if kind == Kind::Table && !has_elements {
                Kind::Definition
            } else {
                kind
            },
            span,
            tokens,
            decisions: Vec::new(),
            bindings: Vec::new(),
        });
        self.source.items.last_mut().expect("just pushed")
    }

    fn declaration(&mut self, name: &dyn ToString, code: &dyn ToTokens) {
        self.add(name, Kind::Declaration, code.to_token_stream())
            .tokens
            .retain(|token| token.text != "pub");
    }

    fn constant(&mut self, name: &syn::Ident, kind: &syn::Type, value: &Expr) {
        self.add(name, Kind::Table, quote::quote!(#kind #value));
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        if is_test(attributes) {
            return;
        }
        let mut body = Body {
            lines: self.lines,
            decisions: Vec::new(),
            bindings: Vec::new(),
            left_out: vec![self.lines.span(&signature.ident)],
        };
        body.visit_block(block);
        let kind = if signature.constness.is_some() {
            Kind::ConstFunction
        } else {
            Kind::Function
        };
        let item = self.add(&signature.ident, kind, quote::quote!(#signature #block));
        // Its first region starts at any `pub` in front of it.
        item.span.start.column = 0;
        item.tokens
            .retain(|token| !body.left_out.iter().any(|span| span.contains(&token.at)));
        (item.decisions, item.bindings) = (body.decisions, body.bindings);
    }
}

impl Visit<'_> for Items<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if !is_test(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let name = item
            .trait_
            .as_ref()
            .map(|(_, path, _)| last_name(path))
            .unwrap_or_default();
        if !is_test(&item.attrs) && !FORMATTING.contains(&name.as_str()) {
            self.owner = format!("{} {name}", item.self_ty.to_token_stream());
            visit::visit_item_impl(self, item);
            self.owner.clear();
        }
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.function(&item.attrs, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.function(&item.attrs, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        item.default
            .iter()
            .for_each(|block| self.function(&item.attrs, &item.sig, block));
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.constant(&item.ident, &item.ty, &item.expr);
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.constant(&item.ident, &item.ty, &item.expr);
    }

    fn visit_trait_item_const(&mut self, item: &syn::TraitItemConst) {
        item.default
            .iter()
            .for_each(|(_, value)| self.constant(&item.ident, &item.ty, value));
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.constant(&item.ident, &item.ty, &item.expr);
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.declaration(&item.ident, item);
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.declaration(&item.ident, item);
        visit::visit_item_enum(self, item);
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        self.declaration(&item.ident, item);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.declaration(&"", &item.tree);
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        if let Some((_, value)) = &variant.discriminant {
            self.add(&variant.ident, Kind::Definition, value.to_token_stream());
        }
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let code = item.mac.tokens.clone();
        match &item.ident {
            _ if is_test(&item.attrs) => {}
            Some(name) => drop(self.add(name, Kind::Definition, code)),
            None => drop(self.add(&last_name(&item.mac.path), Kind::Declaration, code)),
        }
    }
}

/// What a function's body says about how a change in it spreads.
struct Body<'a> {
    lines: &'a Lines<'a>,
    decisions: Vec<Decision>,
    bindings: Vec<(Range<Position>, Vec<String>)>,
    left_out: Vec<Range<Position>>,
}

impl Body<'_> {
    fn decide(&mut self, condition: Range<Position>, branches: Vec<Range<Position>>) {
        self.decisions.push(Decision {
            condition,
            branches,
            otherwise: None,
        });
    }
}

fn panics(statement: &Stmt) -> bool {
    match statement {
        Stmt::Macro(syn::StmtMacro { mac, .. })
        | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => {
            PANICS.contains(&last_name(&mac.path).as_str())
        }
        _ => false,
    }
}

fn may_leave(statement: &Stmt) -> bool {
    let text = statement.to_token_stream().to_string();
    ["return", "break", "continue", "?"]
        .iter()
        .any(|word| text.contains(word))
}

impl Visit<'_> for Body<'_> {
    fn visit_block(&mut self, block: &Block) {
        // An earlier statement that returns, or any other way out, makes it more than a panic.
        match block.stmts.split_last() {
            Some((last, before)) if panics(last) && !before.iter().any(may_leave) => {
                self.left_out.push(self.lines.span(block))
            }
            _ => visit::visit_block(self, block),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        if PANICS.contains(&name.as_str())
            || name.trim_start_matches("debug_").starts_with("assert")
        {
            self.left_out.push(self.lines.span(call));
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "expect" {
            self.left_out
                .extend(call.args.iter().map(|message| self.lines.span(message)));
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_if(&mut self, syntax: &syn::ExprIf) {
        let then = self.lines.span(&syntax.then_branch);
        // No case that takes such a branch ends, so none could be compared.
        if matches!(&syntax.then_branch.stmts[..], [only @ Stmt::Expr(Expr::Loop(_), _)] if !may_leave(only))
        {
            self.left_out.push(then.clone());
        }
        let other = syntax
            .else_branch
            .as_ref()
            .map(|(_, branch)| self.lines.span(branch));
        self.decisions.push(Decision {
            condition: self.lines.span(&syntax.cond),
            otherwise: other.is_none().then_some(then.end),
            branches: [then].into_iter().chain(other).collect(),
        });
        visit::visit_expr_if(self, syntax);
    }

    fn visit_expr_while(&mut self, syntax: &syn::ExprWhile) {
        self.decide(
            self.lines.span(&syntax.cond),
            vec![self.lines.span(&syntax.body)],
        );
        visit::visit_expr_while(self, syntax);
    }

    fn visit_expr_match(&mut self, syntax: &syn::ExprMatch) {
        let bodies: Vec<_> = syntax
            .arms
            .iter()
            .map(|arm| self.lines.span(&arm.body))
            .collect();
        for (arm, body) in syntax.arms.iter().zip(&bodies) {
            if panics(&Stmt::Expr((*arm.body).clone(), None)) {
                self.left_out.push(self.lines.span(arm));
            }
            self.decide(
                self.lines.span(&arm.pat).start..body.start,
                vec![body.clone()],
            );
        }
        self.decide(self.lines.span(&syntax.expr), bodies);
        visit::visit_expr_match(self, syntax);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let mut names = Source::default();
        Names(&mut names).visit_pat(&local.pat);
        self.bindings
            .push((self.lines.span(local), names.declared.into_iter().collect()));
        visit::visit_local(self, local);
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.bindings
            .push((self.lines.span(item), vec![item.ident.to_string()]));
    }
}

/// Collects the names that the source itself gives, which a refactor is free to change.
struct Names<'a>(&'a mut Source);

macro_rules! names {
    ($($method:ident($syntax:ty),)+) => {$(
        fn $method(&mut self, syntax: &$syntax) {
            self.0.declared.insert(syntax.ident.to_token_stream().to_string());
            visit::$method(self, syntax);
        }
    )+};
}

impl Visit<'_> for Names<'_> {
    names! {
        visit_pat_ident(syn::PatIdent),
        visit_field(syn::Field),
        visit_variant(syn::Variant),
        visit_signature(Signature),
        visit_item_const(syn::ItemConst),
        visit_impl_item_const(syn::ImplItemConst),
        visit_item_static(syn::ItemStatic),
        visit_item_struct(syn::ItemStruct),
        visit_item_enum(syn::ItemEnum),
        visit_item_mod(syn::ItemMod),
    }
}

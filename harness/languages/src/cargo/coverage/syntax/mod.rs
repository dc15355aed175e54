//! From the text of Rust files to their items.

mod body;
mod effects;
mod names;
mod tokens;

use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature};

use self::body::Body;
use self::effects::Methods;
use self::names::Names;
use self::tokens::Lines;
use super::source::{Item, Kind, Source};

const FORMATTING: [&str; 9] = [
    "Debug", "Display", "Binary", "Octal", "LowerHex", "UpperHex", "LowerExp", "UpperExp",
    "Pointer",
];
/// Attributes that leave what an item computes alone, by the first word of their paths.
const INERT: [&str; 13] = [
    "allow",
    "clippy",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "rustfmt",
    "track_caller",
    "warn",
];

/// Reads files together, since one may call the methods that another declares.
pub(super) fn read(files: Vec<(PathBuf, Vec<u8>)>) -> Source {
    let (mut source, mut methods, mut parsed) = (Source::default(), Methods::default(), Vec::new());
    for (file, bytes) in files {
        if let Some((text, syntax)) = parse(&file, &bytes) {
            methods.visit_file(&syntax);
            parsed.push((file, text, syntax));
        } else {
            source.other_files.insert(file, bytes);
        }
    }
    for (file, text, syntax) in &parsed {
        Items {
            file,
            lines: &Lines(text.lines().collect()),
            methods: &methods,
            owner: String::new(),
            attributes: Vec::new(),
            source: &mut source,
        }
        .visit_file(syntax);
        Names(&mut source.declared).visit_file(syntax);
    }
    source
}

/// `None` if it is not a whole Rust file.
fn parse(file: &Path, bytes: &[u8]) -> Option<(String, syn::File)> {
    let is_rust = file.extension().is_some_and(|end| end == "rs");
    let text = str::from_utf8(bytes).ok().filter(|_| is_rust)?;
    let text = text.trim_start_matches('\u{feff}');
    Some((text.to_owned(), syn::parse_file(text).ok()?))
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

fn is_inert(attribute: &Attribute) -> bool {
    let first = attribute.path().segments.first();
    first.is_some_and(|first| INERT.iter().any(|it| first.ident == it))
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
    methods: &'a Methods,
    owner: String,
    /// Those of the item that is being read, and of all that it is in.
    attributes: Vec<String>,
    source: &'a mut Source,
}

impl Items<'_> {
    fn add(&mut self, name: &dyn ToString, kind: Kind, code: TokenStream) -> &mut Item {
        let span = self.lines.span(&code);
        let tokens = self.lines.tokens(code);
        self.source.items.push(Item {
            file: self.file.to_owned(),
            owner: self.owner.clone(),
            name: name.to_string(),
            kind,
            span,
            tokens,
            attributes: self.attributes.clone(),
            decisions: Vec::new(),
            bindings: Vec::new(),
        });
        self.source.items.last_mut().expect("just pushed")
    }

    /// Reads what these attributes stand on, unless they make it a test.
    fn under(&mut self, attributes: &[Attribute], read: impl FnOnce(&mut Self)) {
        if is_test(attributes) {
            return;
        }
        let outer = self.attributes.len();
        let active = attributes.iter().filter(|it| !is_inert(it));
        let tokens = self.lines.tokens(quote::quote!(#(#active)*));
        self.attributes.extend(tokens.into_iter().map(|it| it.text));
        read(self);
        self.attributes.truncate(outer);
    }

    fn declaration(&mut self, name: &dyn ToString, code: &dyn ToTokens) {
        self.add(name, Kind::Declaration, code.to_token_stream())
            .tokens
            .retain(|token| token.text != "pub");
    }

    fn constant(&mut self, name: &syn::Ident, ty: &syn::Type, value: &Expr) {
        let item = self.add(name, Kind::Definition, quote::quote!(#ty #value));
        let texts = item.texts();
        if texts.contains(&"[") && texts.contains(&",") {
            item.kind = Kind::Table;
        }
    }

    fn function(&mut self, signature: &Signature, block: &Block) {
        let mut body = Body {
            lines: self.lines,
            methods: self.methods,
            decisions: Vec::new(),
            bindings: Vec::new(),
            left_out: vec![self.lines.span(&signature.ident)],
            arguments: Vec::new(),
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
        for token in &mut item.tokens {
            token.is_argument = body.arguments.iter().any(|span| span.contains(&token.at));
        }
        (item.decisions, item.bindings) = (body.decisions, body.bindings);
    }
}

impl Visit<'_> for Items<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.under(&item.attrs, |it| visit::visit_item_mod(it, item));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let name = item
            .trait_
            .as_ref()
            .map(|(_, path, _)| last_name(path))
            .unwrap_or_default();
        if !FORMATTING.contains(&name.as_str()) {
            self.owner = format!("{} {name}", item.self_ty.to_token_stream());
            self.under(&item.attrs, |it| visit::visit_item_impl(it, item));
            self.owner.clear();
        }
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.under(&item.attrs, |it| it.function(&item.sig, &item.block));
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.under(&item.attrs, |it| it.function(&item.sig, &item.block));
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        if let Some(block) = &item.default {
            self.under(&item.attrs, |it| it.function(&item.sig, block));
        }
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.under(&item.attrs, |it| {
            it.constant(&item.ident, &item.ty, &item.expr)
        });
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.under(&item.attrs, |it| {
            it.constant(&item.ident, &item.ty, &item.expr)
        });
    }

    fn visit_trait_item_const(&mut self, item: &syn::TraitItemConst) {
        if let Some((_, value)) = &item.default {
            self.under(&item.attrs, |it| it.constant(&item.ident, &item.ty, value));
        }
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.under(&item.attrs, |it| {
            it.constant(&item.ident, &item.ty, &item.expr)
        });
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
        self.under(&item.attrs, |it| match &item.ident {
            Some(name) => drop(it.add(name, Kind::Definition, code)),
            None => drop(it.add(&last_name(&item.mac.path), Kind::Declaration, code)),
        });
    }
}

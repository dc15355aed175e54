//! The names that the source itself gives, which a refactor is free to change.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::visit::{self, Visit};

pub(super) struct Names<'a>(pub(super) &'a mut BTreeSet<String>);

macro_rules! names {
    ($($method:ident($syntax:ty),)+) => {$(
        fn $method(&mut self, syntax: &$syntax) {
            self.0.insert(syntax.ident.to_token_stream().to_string());
            visit::$method(self, syntax);
        }
    )+};
}

impl Visit<'_> for Names<'_> {
    names! {
        visit_pat_ident(syn::PatIdent),
        visit_field(syn::Field),
        visit_variant(syn::Variant),
        visit_signature(syn::Signature),
        visit_item_const(syn::ItemConst),
        visit_impl_item_const(syn::ImplItemConst),
        visit_item_static(syn::ItemStatic),
        visit_item_struct(syn::ItemStruct),
        visit_item_enum(syn::ItemEnum),
        visit_item_mod(syn::ItemMod),
    }
}

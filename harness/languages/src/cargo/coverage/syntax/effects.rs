//! Whether an expression changes anything, as far as can be told without types.

use std::collections::BTreeMap;

use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Signature, Type};

/// Methods of the standard library that change their receiver, and return something to assert.
const STANDARD: [&str; 11] = [
    "borrow_mut",
    "fetch_add",
    "fetch_sub",
    "insert",
    "pop",
    "pop_back",
    "pop_first",
    "pop_front",
    "pop_last",
    "remove",
    "swap_remove",
];

/// For each name of a method in the source, whether all that have it take `&mut self`.
#[derive(Default)]
pub(super) struct Methods(BTreeMap<String, bool>);

impl Visit<'_> for Methods {
    fn visit_signature(&mut self, signature: &Signature) {
        if let Some(FnArg::Receiver(receiver)) = signature.inputs.first() {
            let is_mutable =
                matches!(&*receiver.ty, Type::Reference(it) if it.mutability.is_some());
            *self.0.entry(signature.ident.to_string()).or_insert(true) &= is_mutable;
        }
    }
}

impl Methods {
    /// False in any doubt, since an assertion that only looks is no rule.
    pub(super) fn has_effect(&self, expression: &Expr) -> bool {
        let mut search = Search {
            methods: self,
            is_found: false,
        };
        search.visit_expr(expression);
        search.is_found
    }

    fn changes_receiver(&self, name: &str) -> bool {
        let declared = self.0.get(name).copied();
        declared.unwrap_or_else(|| STANDARD.contains(&name))
    }
}

struct Search<'a> {
    methods: &'a Methods,
    is_found: bool,
}

impl Visit<'_> for Search<'_> {
    fn visit_expr_reference(&mut self, borrow: &syn::ExprReference) {
        self.is_found |= borrow.mutability.is_some() && is_place(&borrow.expr);
        visit::visit_expr_reference(self, borrow);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let name = call.method.to_string();
        self.is_found |= self.methods.changes_receiver(&name) && is_place(&call.receiver);
        visit::visit_expr_method_call(self, call);
    }
}

/// A variable or a part of one. Changing a temporary, such as a clone, has no effect.
fn is_place(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) => true,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => is_place(inner),
        _ => false,
    }
}

//! What a function's body says about how a change in it spreads.

use std::collections::BTreeSet;
use std::ops::Range;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Stmt};

use super::effects::Methods;
use super::last_name;
use super::names::Names;
use super::tokens::Lines;
use crate::cargo::coverage::source::{Binding, Decision, Position};

const PANICS: [&str; 4] = ["panic", "unreachable", "todo", "unimplemented"];

type Arguments = Punctuated<Expr, syn::Token![,]>;

pub(super) struct Body<'a> {
    pub(super) lines: &'a Lines<'a>,
    pub(super) methods: &'a Methods,
    pub(super) decisions: Vec<Decision>,
    pub(super) bindings: Vec<Binding>,
    /// Code that is no rule: assertions that change nothing, messages, and paths that only panic
    /// or never end.
    pub(super) left_out: Vec<Range<Position>>,
    /// What runs as a whole with a call: its opening bracket, and its plain arguments.
    pub(super) arguments: Vec<Range<Position>>,
}

impl Body<'_> {
    fn decide(&mut self, condition: Range<Position>, branches: Vec<Range<Position>>) {
        self.decisions.push(Decision {
            condition,
            branches,
            otherwise: None,
        });
    }

    fn call(&mut self, brackets: syn::token::Paren, arguments: &Arguments) {
        self.arguments.push(self.lines.span(&brackets.span.open()));
        arguments.iter().for_each(|it| self.argument(it));
    }

    fn argument(&mut self, argument: &Expr) {
        let text = argument.to_token_stream().to_string();
        if !["{", "|", "&&", "?"].iter().any(|it| text.contains(it)) {
            self.arguments.push(self.lines.span(argument));
        }
    }

    /// Leaves out all of an assertion but what it tests, and that too unless it has an effect.
    fn assertion(&mut self, name: &str, call: &syn::Macro) {
        // The rest is a message, which only a failure works out.
        let tested = match name {
            "assert_eq" | "assert_ne" => 2,
            _ => 1,
        };
        let arguments = call.parse_body_with(Arguments::parse_terminated);
        let mut rest = self.lines.span(call);
        for argument in arguments.iter().flatten().take(tested) {
            if self.methods.has_effect(argument) {
                let kept = self.lines.span(argument);
                self.left_out.push(rest.start..kept.start);
                rest.start = kept.end;
                self.argument(argument);
                self.visit_expr(argument);
            }
        }
        self.left_out.push(rest);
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
        if name.starts_with("assert") {
            self.assertion(&name, call);
        } else if PANICS.contains(&name.as_str()) || name.starts_with("debug_assert") {
            self.left_out.push(self.lines.span(call));
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "expect" {
            self.left_out
                .extend(call.args.iter().map(|message| self.lines.span(message)));
        }
        self.call(call.paren_token, &call.args);
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        self.call(call.paren_token, &call.args);
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_if(&mut self, syntax: &syn::ExprIf) {
        let then = self.lines.span(&syntax.then_branch);
        // No case that takes such a branch ends, so none could be compared.
        if let [only @ Stmt::Expr(Expr::Loop(_), _)] = &syntax.then_branch.stmts[..]
            && !may_leave(only)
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
        let (span, mut names) = (self.lines.span(local), BTreeSet::new());
        Names(&mut names).visit_pat(&local.pat);
        self.bindings.push(Binding { span, names });
        visit::visit_local(self, local);
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        let (span, names) = (self.lines.span(item), [item.ident.to_string()].into());
        self.bindings.push(Binding { span, names });
    }
}

//! From the parser's token trees to flat tokens that do not depend on layout.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, LineColumn, Spacing, TokenStream, TokenTree};
use syn::spanned::Spanned;

use crate::cargo::coverage::source::{Position, Token};

/// A file's lines, to turn the parser's columns, which count characters, into bytes.
pub(super) struct Lines<'a>(pub(super) Vec<&'a str>);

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

    pub(super) fn span(&self, syntax: &impl Spanned) -> Range<Position> {
        let span = syntax.span();
        self.position(span.start())..self.position(span.end())
    }

    pub(super) fn tokens(&self, stream: TokenStream) -> Vec<Token> {
        let mut tokens = Vec::new();
        self.flatten(stream, &mut tokens);
        tokens
    }

    fn flatten(&self, stream: TokenStream, tokens: &mut Vec<Token>) {
        let token = |text: &str, at| Token {
            text: text.to_owned(),
            at: self.position(at),
            is_argument: false,
        };
        let mut is_joined = false;
        for tree in stream {
            match (&tree, tokens.last_mut()) {
                (TokenTree::Punct(mark), Some(last)) if is_joined => last.text.push(mark.as_char()),
                (TokenTree::Group(group), Some(last)) if last.text == "#" && is_doc(group) => {
                    tokens.pop();
                }
                (TokenTree::Group(group), _) => {
                    let [open, close] = match group.delimiter() {
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
                    };
                    tokens.push(token(open, group.span_open().start()));
                    self.flatten(group.stream(), tokens);
                    // A formatter adds and removes the comma before a closing bracket.
                    tokens.pop_if(|last| last.text == ",");
                    tokens.push(token(close, group.span_close().start()));
                }
                _ => {
                    let mut text = tree.to_string();
                    if text.starts_with(|c: char| c.is_ascii_digit()) {
                        text.retain(|c| c != '_');
                    }
                    tokens.push(token(&text, tree.span().start()));
                }
            }
            // Only these join into one operator. Any other pair is the same with a space between.
            is_joined = matches!(&tree, TokenTree::Punct(mark)
            if mark.spacing() == Spacing::Joint && "=&|".contains(mark.as_char()));
        }
    }
}

fn is_doc(attribute: &Group) -> bool {
    attribute.stream().to_string().starts_with("doc ")
}

//! C and C++ source as functions and definitions made of tokens. It is not preprocessed, so it has the
//! code of every platform.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::cargo::coverage::source::{Item, Position, Token};

const LONG_OPERATORS: [&str; 24] = [
    "<<=", ">>=", "...", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##",
];
const TYPE_KEYWORDS: [&str; 5] = ["struct", "class", "union", "enum", "namespace"];

/// What one file holds.
#[derive(Default)]
pub(super) struct Syntax {
    pub(super) items: Vec<Item>,
    /// The lines between one conditional directive and the next, inside any `#if` but an include guard.
    pub(super) conditional: Vec<RangeInclusive<u32>>,
}

/// Without comments. A directive is all the tokens from its `#` to a `\n`.
fn tokens(text: &str) -> Vec<Token> {
    let (mut all, mut rest) = (Vec::new(), text.trim_start_matches('\u{feff}'));
    let (mut at, mut is_in_directive) = (Position { line: 1, column: 1 }, false);
    while !rest.is_empty() {
        let (text, after) = rest.split_at(length(rest));
        let is_blank = text.trim().is_empty()
            || ["//", "/*", "\\\n", "\\\r"]
                .iter()
                .any(|it| text.starts_with(it));
        if !is_blank || text == "\n" && std::mem::take(&mut is_in_directive) {
            is_in_directive |= text == "#";
            all.push(Token {
                text: text.replace("\r\n", "\n"),
                at,
            });
        }
        at = match text.rsplit_once('\n') {
            Some((_, last)) => Position {
                line: at.line + text.matches('\n').count() as u32,
                column: last.len() as u32 + 1,
            },
            None => Position {
                column: at.column + text.len() as u32,
                ..at
            },
        };
        rest = after;
    }
    all
}

/// Of the token, comment or blank that `rest` begins with.
fn length(rest: &str) -> usize {
    let through = |from: usize, end: &str| {
        rest[from..]
            .find(end)
            .map_or(rest.len(), |at| from + at + end.len())
    };
    // Up to the first `end` that no backslash precedes.
    let escaped = |end: char| {
        let mut is_escaped = false;
        let ends = |(_, it): &(usize, char)| {
            let was = is_escaped;
            is_escaped = if *it == '\r' {
                was
            } else {
                *it == '\\' && (!was || end == '\n')
            };
            !was && (*it == end || *it == '\n')
        };
        rest.char_indices()
            .skip(1)
            .find(ends)
            .map_or(rest.len(), |(at, it)| at + usize::from(it != '\n'))
    };
    let word = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
    match rest.as_bytes() {
        [b'/', b'/', ..] => escaped('\n'),
        [b'/', b'*', ..] => through(2, "*/"),
        [b'\\', b'\r' | b'\n', ..] => through(0, "\n"),
        [quote @ (b'"' | b'\''), ..] => escaped(char::from(*quote)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let goes_on = |it: &[u8]| {
                it[1].is_ascii_alphanumeric()
                    || b"._'".contains(&it[1])
                    || b"+-".contains(&it[1]) && b"eEpP".contains(&it[0])
            };
            1 + rest
                .as_bytes()
                .windows(2)
                .take_while(|it| goes_on(it))
                .count()
        }
        _ if ["R", "u8R", "uR", "UR", "LR"].contains(&&rest[..word])
            && rest[word..].starts_with('"') =>
        {
            let delimiter = rest[word + 1..].split('(').next().unwrap_or_default();
            through(word + 1, &format!("){delimiter}\""))
        }
        _ if word > 0 => word,
        _ => match LONG_OPERATORS.iter().find(|it| rest.starts_with(**it)) {
            Some(operator) => operator.len(),
            None => rest.chars().next().map_or(1, char::len_utf8),
        },
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_$".contains(character)
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| is_in_word(it) && !it.is_ascii_digit()) && !text.ends_with('"')
}

/// The types and namespaces that an item declares or names as such.
pub(super) fn types(item: &Item) -> impl Iterator<Item = &str> {
    let pairs = item
        .tokens
        .windows(2)
        .filter(|it| TYPE_KEYWORDS.contains(&&*it[0].text) && is_name(&it[1].text));
    pairs
        .map(|it| it[1].text.as_str())
        .filter(|it| !TYPE_KEYWORDS.contains(it))
}

pub(super) fn of_file(file: &Path) -> Syntax {
    read(
        file,
        &String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()),
    )
}

/// A literal without the suffix that only C knows.
pub(super) fn as_in_rust(token: &str) -> &str {
    match token.as_bytes() {
        [b'0', b'x', ..] => token.trim_end_matches(['u', 'U', 'l', 'L']),
        [b'0'..=b'9', ..] => token.trim_end_matches(['u', 'U', 'l', 'L', 'f', 'F']),
        _ => token,
    }
}

fn read(file: &Path, text: &str) -> Syntax {
    let mut reader = Reader {
        file,
        syntax: Syntax::default(),
        scopes: Vec::new(),
        conditions: Vec::new(),
        held: Vec::new(),
        depth: 0,
        since: 0,
    };
    let all = tokens(text);
    let mut rest = &all[..];
    while let [first, after @ ..] = rest {
        if first.text == "#" {
            let end = rest
                .iter()
                .position(|it| it.text == "\n")
                .unwrap_or(rest.len());
            reader.directive(&rest[..end], rest.get(end + 1..).unwrap_or_default());
            rest = rest.get(end + 1..).unwrap_or_default();
        } else {
            reader.token(first.clone());
            rest = after;
        }
    }
    // Braces under conditions need not match.
    reader.end_item();
    while !reader.scopes.is_empty() {
        reader.leave_scope();
        reader.end_item();
    }
    reader.syntax
}

struct Reader<'a> {
    file: &'a Path,
    syntax: Syntax,
    /// The namespaces and classes around, each with its tokens that are in no function.
    scopes: Vec<Scope>,
    /// For each open `#if`, all its directives so far. An include guard has none.
    conditions: Vec<String>,
    /// The item that has begun.
    held: Vec<Token>,
    /// Of the brackets in that.
    depth: usize,
    /// The line after the latest conditional directive.
    since: u32,
}

struct Scope {
    is_class: bool,
    tokens: Vec<Token>,
    name: String,
}

impl Reader<'_> {
    fn directive(&mut self, tokens: &[Token], after: &[Token]) {
        let words = Vec::from_iter(tokens.iter().map(|it| it.text.as_str()));
        let (keyword, line) = (words.get(1).copied().unwrap_or_default(), tokens[0].at.line);
        let is_conditional =
            keyword.starts_with("if") || keyword.starts_with("el") || keyword == "endif";
        if is_conditional && self.conditions.iter().any(|it| !it.is_empty()) && self.since < line {
            self.syntax.conditional.push(self.since..=line - 1);
        }
        let next = Vec::from_iter(after.iter().take(4).map(|it| it.text.as_str()));
        let is_guard =
            matches!(words[..], [_, "ifndef", name] if next == ["#", "define", name, "\n"]);
        match keyword {
            _ if is_guard => self.conditions.push(String::new()),
            _ if keyword.starts_with("if") => self.conditions.push(words.join(" ")),
            "endif" => drop(self.conditions.pop()),
            _ if is_conditional => self
                .conditions
                .iter_mut()
                .rev()
                .take(1)
                .for_each(|it| *it += &words.join(" ")),
            _ => {}
        }
        if is_conditional {
            self.since = tokens[tokens.len() - 1].at.line + 1;
        }
        if !self.held.is_empty() {
            self.held.extend_from_slice(tokens);
        } else if let Some(class) = self.scopes.last_mut().filter(|it| it.is_class) {
            class.tokens.extend_from_slice(tokens);
        }
        if !is_conditional {
            let name = words
                .get(2)
                .filter(|_| keyword == "define")
                .unwrap_or(&"")
                .to_string();
            // A space decides whether a macro has parameters.
            let mut tokens = tokens.to_vec();
            if tokens
                .get(3)
                .is_some_and(|it| it.at.column == tokens[2].at.column + name.len() as u32)
            {
                tokens[1].text.push('(');
            }
            self.add(name, false, tokens);
        }
    }

    fn token(&mut self, token: Token) {
        let text = token.text.clone();
        if text == "}" && self.depth == 0 && !self.scopes.is_empty() {
            self.end_item();
            self.leave_scope();
            self.held.extend((!self.held.is_empty()).then_some(token));
            return;
        }
        self.held.push(token);
        match text.as_str() {
            "{" if self.depth == 0 && self.opens_scope() => {
                let tokens = std::mem::take(&mut self.held);
                let is_class = !tokens
                    .iter()
                    .any(|it| ["namespace", "extern"].contains(&&*it.text));
                self.scopes.push(Scope {
                    is_class,
                    name: declared(&tokens).0,
                    tokens,
                });
            }
            "(" | "[" | "{" => self.depth += 1,
            ")" | "]" | "}" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if self.depth == 0 && (text == ";" || text == "}" && declared(&self.held).1) {
            self.end_item();
        }
    }

    /// Whether the brace that is held last begins a namespace or a class.
    fn opens_scope(&self) -> bool {
        let keyword = self
            .held
            .iter()
            .rposition(|it| TYPE_KEYWORDS.contains(&&*it.text) || it.text == "extern");
        let is_enum = self.held.iter().any(|it| it.text == "enum");
        keyword.is_some_and(|at| {
            !is_enum
                && self.held[at..]
                    .iter()
                    .all(|it| !["(", ")", "="].contains(&&*it.text))
        })
    }

    /// A class goes on to its semicolon.
    fn leave_scope(&mut self) {
        self.held = self
            .scopes
            .pop()
            .filter(|it| it.is_class)
            .map_or(Vec::new(), |it| it.tokens);
    }

    fn end_item(&mut self) {
        let (tokens, (name, is_function)) = (self.held.clone(), declared(&self.held));
        let is_static = tokens.iter().any(|it| it.text == "static");
        (self.held, self.depth) = (Vec::new(), 0);
        match self.scopes.last_mut().filter(|it| it.is_class) {
            // The order of its members counts.
            Some(class) if !is_function && !is_static => class.tokens.extend(tokens),
            _ if tokens.iter().all(|it| it.text == ";") => {}
            _ => self.add(
                name,
                is_function && tokens.last().is_some_and(|it| it.text == "}"),
                tokens,
            ),
        }
    }

    fn add(&mut self, name: String, is_function: bool, mut tokens: Vec<Token>) {
        let last = tokens[tokens.len() - 1].at;
        let span = tokens[0].at..Position {
            column: last.column + 1,
            ..last
        };
        // The same words may mean another thing in another place.
        let scopes = self.scopes.iter().map(|it| it.name.as_str());
        let place = Vec::from_iter(
            self.file
                .file_name()
                .and_then(|it| it.to_str())
                .into_iter()
                .chain(scopes),
        );
        tokens.push(Token {
            text: format!("@{}", place.join("::")),
            at: last,
        });
        let conditions = self
            .conditions
            .iter()
            .filter(|it| !it.is_empty())
            .cloned()
            .collect();
        self.syntax.items.push(Item {
            file: self.file.to_owned(),
            name,
            is_function,
            span,
            tokens,
            conditions,
        });
    }
}

/// The name that these tokens declare, and whether that is a function's.
fn declared(tokens: &[Token]) -> (String, bool) {
    let (mut name, mut angles) = ("", 0_i32);
    for (at, token) in tokens.iter().enumerate() {
        match token.text.as_str() {
            "operator" => return ("operator".to_owned(), true),
            "<" => angles += 1,
            ">" | ">>" => angles -= token.text.len() as i32,
            _ if angles > 0 => {}
            "(" if !name.starts_with("__") && !["alignas", "decltype"].contains(&name) => {
                return (name.to_owned(), true);
            }
            "[" if name.is_empty() => {}
            // A typedef of a struct has its name last.
            "{" if tokens[0].text == "typedef" => {
                return (
                    declared(&tokens[tokens.len().saturating_sub(2).max(at + 1)..]).0,
                    false,
                );
            }
            "=" | "[" | "{" | ";" | ":" if !["public", "protected", "private"].contains(&name) => {
                break;
            }
            word if is_name(word) && word != "final" => name = word,
            _ => {}
        }
    }
    (name.to_owned(), false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(text: &str) -> Vec<(String, bool, u32)> {
        let items = read("a.cpp".as_ref(), text).items.into_iter();
        items
            .map(|it| (it.name, it.is_function, it.span.start.line))
            .collect()
    }

    fn words(text: &str) -> Vec<String> {
        tokens(text).into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn comments_and_layout_are_no_tokens_but_what_looks_like_them_in_a_string_is() {
        let plain = words("#define A 1'0e-3\nx = \"/*\\\"\" + R\"z(\")//)z\";");
        assert_eq!(
            plain,
            [
                "#",
                "define",
                "A",
                "1'0e-3",
                "\n",
                "x",
                "=",
                "\"/*\\\"\"",
                "+",
                "R\"z(\")//)z\"",
                ";"
            ]
        );
        let spread = "\u{feff}#define A \\\r\n 1'0e-3 // c \\\r\n d\r\nx/* \n */=\"/*\\\"\"+R\"z(\")//)z\" ;";
        assert_eq!(words(spread), plain);
    }

    #[test]
    fn functions_are_found_in_namespaces_and_classes() {
        let text = "namespace a {\nconstexpr int K = f(1);\ntemplate <class T> struct S : B<T> {\n int x{1};\n int get() const { return x; }\n};\n}\nstruct S* make(void) { return 0; }\ntypedef struct { int y; } T;";
        let expected = [
            ("K", false, 2),
            ("get", true, 5),
            ("S", false, 3),
            ("make", true, 8),
            ("T", false, 9),
        ];
        assert_eq!(
            items(text),
            expected.map(|(name, is_function, line)| (name.to_owned(), is_function, line))
        );
    }

    #[test]
    fn an_include_guard_is_no_condition() {
        let text =
            "#ifndef H\n#define H\nint a;\n#ifdef WIN\nint b;\n#else\nint c;\n#endif\n#endif\n";
        let syntax = read("a.h".as_ref(), text);
        assert_eq!(syntax.conditional, [5..=5, 7..=7]);
        assert_eq!(
            Vec::from_iter(syntax.items.iter().map(|it| it.conditions.len())),
            [0, 0, 1, 1]
        );
    }

    #[test]
    fn no_token_is_lost_from_source_that_is_cut_short() {
        for text in [
            "struct A { int f() { return 7",
            "} ) 7 #",
            "namespace { class { 7 '",
            "\"\\",
            "R\"7",
        ] {
            let items = read("a.c".as_ref(), text).items;
            let has_it = items
                .iter()
                .flat_map(|it| &it.tokens)
                .any(|it| it.text.contains('7'));
            assert_eq!(has_it, text.contains('7'), "{text}");
        }
    }
}

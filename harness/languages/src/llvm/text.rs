//! The words of LLVM's assembly language.

/// Names keep their sigils, and strings their quotes. A comment ends the line.
pub(super) fn tokens(line: &str) -> Vec<&str> {
    let bytes = line.as_bytes();
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"._$-+".contains(&byte) || byte > 127;
    let (mut all, mut at) = (Vec::new(), 0);
    while at < bytes.len() && bytes[at] != b';' {
        let start = at;
        at += 1;
        if is_word(bytes[start]) || b"%@!#\"".contains(&bytes[start]) {
            let mut is_quoted = bytes[start] == b'"';
            while !is_quoted && at < bytes.len() && (is_word(bytes[at]) || bytes[at] == b'"') {
                is_quoted = bytes[at] == b'"';
                at += 1;
            }
            if is_quoted {
                at = memchr::memchr(b'"', &bytes[at..]).map_or(bytes.len(), |end| at + end + 1);
            }
        }
        if !bytes[start].is_ascii_whitespace() {
            all.push(&line[start..at]);
        }
    }
    all
}

/// Whether a line of a function goes on with the instruction above it, as the arms of a switch do.
pub(super) fn continues(line: &str) -> bool {
    line.starts_with("  ]") || line.starts_with("    ") && !line.starts_with("    #")
}

fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" | "<" => 1,
        ")" | "]" | "}" | ">" => -1,
        _ => 0,
    }
}

/// The index of the bracket that closes the one at `open`, or else the end.
pub(super) fn closing(tokens: &[&str], open: usize) -> usize {
    let mut depth = 0;
    let closes = |at: &usize| {
        depth += nesting(tokens[*at]);
        depth <= 0
    };
    (open..tokens.len()).find(closes).unwrap_or(tokens.len())
}

/// Splits at the commas that are in no brackets.
pub(super) fn parts<'a, 't>(tokens: &'a [&'t str]) -> Vec<&'a [&'t str]> {
    let mut depth = 0;
    let all = tokens.split(|token| {
        depth += nesting(token);
        depth == 0 && *token == ","
    });
    all.filter(|part| !part.is_empty()).collect()
}

/// In a call or a function's header, the index of the function, which its arguments follow.
pub(super) fn callee(tokens: &[&str]) -> Option<usize> {
    let is_called = |pair: &[&str]| pair[0].starts_with(['@', '%', '"']) && pair[1] == "(";
    tokens.windows(2).position(is_called)
}

pub(super) fn arguments<'a, 't>(tokens: &'a [&'t str], callee: usize) -> Vec<&'a [&'t str]> {
    parts(&tokens[callee + 2..closing(tokens, callee + 1)])
}

/// The number of the metadata node that a token such as `!12` names.
pub(super) fn node(token: &str) -> Option<u32> {
    token.strip_prefix('!')?.parse().ok()
}

/// The node that follows `!dbg`.
pub(super) fn debug_node(tokens: &[&str]) -> Option<u32> {
    node(tokens.get(tokens.iter().rposition(|it| *it == "!dbg")? + 1)?)
}

/// The value of a field in the text of a metadata node.
pub(super) fn field<'t>(node: &'t str, name: &str) -> Option<&'t str> {
    let is_whole = |(at, _): &(usize, &str)| {
        node[..*at].ends_with([' ', '(']) && node[at + name.len()..].starts_with(": ")
    };
    let rest = &node[node.match_indices(name).find(is_whole)?.0 + name.len() + 2..];
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ')']).next(),
    }
}

/// The text between quotes, in which `\5C` is a byte.
pub(super) fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let [first, after @ ..] = rest {
        let coded = after.get(..2).and_then(|it| hex::decode(it).ok());
        let (byte, used) = match (first, coded) {
            (b'\\', Some(byte)) => (byte[0], 2),
            (b'\\', None) => (b'\\', 1),
            _ => (*first, 0),
        };
        bytes.push(byte);
        rest = after.get(used..).unwrap_or_default();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether it is the type of a number.
pub(super) fn is_scalar(token: &str) -> bool {
    let is_width = |it: &str| it.parse::<u32>().is_ok();
    token.strip_prefix('i').is_some_and(is_width) || ["float", "double"].contains(&token)
}

pub(super) fn is_constant(token: &str) -> bool {
    token.starts_with(|it: char| it.is_ascii_digit() || it == '-')
        || token.starts_with("c\"")
        || ["true", "false", "null", "zeroinitializer"].contains(&token)
}

/// The type of an instruction's result if that is a number, from its tokens after the `=`.
pub(super) fn scalar_result<'t>(tokens: &[&'t str]) -> Option<&'t str> {
    let is_type = |it: &&&str| is_scalar(it) || ["ptr", "{", "<", "[", "void"].contains(it);
    let first_type = |tokens: &[&'t str]| tokens.iter().find(is_type).copied();
    let parts = parts(tokens);
    let found = match *tokens.first()? {
        "icmp" | "fcmp" => first_type(tokens).filter(|it| *it != "<").and(Some("i1")),
        "call" | "invoke" | "tail" => Some(tokens[callee(tokens)?.checked_sub(1)?]),
        "select" => first_type(parts.get(1)?),
        "extractvalue" if tokens.get(1) == Some(&"{") => {
            let members = self::parts(&tokens[2..closing(tokens, 1)]);
            let index: usize = parts.get(1)?[0].parse().ok()?;
            Some(members.get(index)?[0])
        }
        "getelementptr" | "alloca" | "phi" | "extractvalue" | "cmpxchg" => None,
        _ => match parts.first()? {
            [.., "to", target] => Some(*target),
            first => first_type(first),
        },
    };
    found.filter(|it| is_scalar(it))
}

//! Numbers and words from the engine's source, which are likely to matter as values too.

use std::collections::BTreeSet;

use driftless::protocol::Literals;
use syn::Lit;

const MAX_WORD_BYTES: usize = 64;

/// Those among these tokens. Each list is sorted and has no repeats.
pub fn among<'a>(tokens: impl IntoIterator<Item = &'a str>) -> Literals {
    let (mut integers, mut floats, mut words) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::<String>::new());
    let may_be_literal = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_digit()) || text.ends_with(['"', '\'', '#'])
    };
    for text in BTreeSet::from_iter(tokens.into_iter().filter(may_be_literal)) {
        match syn::parse_str(text) {
            Ok(Lit::Int(number)) => integers.extend(number.base10_parse::<u64>()),
            Ok(Lit::Byte(byte)) => integers.extend([u64::from(byte.value())]),
            Ok(Lit::Float(number)) => floats.extend([number.base10_digits().to_owned()]),
            Ok(Lit::Char(character)) => words.extend([character.value().to_string()]),
            Ok(Lit::Str(word)) => words.extend([word.value()]),
            Ok(Lit::ByteStr(word)) => words.extend(String::from_utf8(word.value())),
            _ => {}
        }
    }
    words.retain(|word| word.len() <= MAX_WORD_BYTES);
    Literals {
        integers: Vec::from_iter(integers),
        floats: Vec::from_iter(floats),
        words: Vec::from_iter(words),
    }
}

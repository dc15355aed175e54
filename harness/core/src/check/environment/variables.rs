//! Other values for the variables that an engine asks for.

use std::collections::BTreeSet;
use std::ffi::OsString;

use crate::language::Engine;
use crate::os::process;
use crate::os::{sandbox, symbols};
use crate::run::environment::Setting;
use crate::run::environment::everyday_values;

/// Prefixes of what the standard library and the loader read for themselves, and what `threads` varies.
const NO_INPUTS: &str =
    "RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_MIN_STACK LD_ GLIBC_TUNABLES RAYON_";
/// So many of the words that follow a variable's name in the source are tried as its value.
const MAX_WORDS: usize = 4;
/// And so many words of its file make up a list.
const MAX_LISTED: usize = 64;
const MAX_WORD_BYTES: usize = 40;
/// One variable may override another, so up to this many are also changed alone.
const MAX_ALONE: usize = 16;

/// The short quoted texts in an engine's source, in order. They are only guesses to try.
pub(super) struct Words {
    by_file: Vec<Vec<String>>,
    /// Whether it is linked with the list of all variables, which it can search unseen.
    may_walk: bool,
}

impl Words {
    pub(super) fn of(engine: &Engine) -> Self {
        let is_word = |text: &&str| {
            let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"_-.".contains(&it);
            (1..=MAX_WORD_BYTES).contains(&text.len()) && text.bytes().all(is_plain)
        };
        let own = engine
            .files
            .iter()
            .filter(|it| it.starts_with(&engine.root));
        let words = |text: String| text.split('"').filter(is_word).map(str::to_owned).collect();
        let by_file = own.flat_map(std::fs::read_to_string).map(words).collect();
        let may_walk = !symbols::imports(&engine.binary, &["environ", "__environ"]).is_empty();
        Self { by_file, may_walk }
    }

    /// The names that a walk may look for. One that ends in `_` is a prefix.
    fn names(&self) -> impl Iterator<Item = String> {
        let names = self
            .by_file
            .iter()
            .flatten()
            .filter(|it| self.may_walk && is_name(it));
        names.map(|it| it.clone() + if it.ends_with('_') { "X" } else { "" })
    }

    /// The words after the name, and then all those of its file as a list of flags, and of levels.
    fn values_of(&self, name: &str) -> Vec<String> {
        let mut files = self.by_file.iter();
        let file = files
            .find(|it| it.iter().any(|it| it == name))
            .map_or(&[][..], Vec::as_slice);
        let at = file.iter().position(|it| it == name).unwrap_or(0);
        let words = file[at..]
            .iter()
            .chain(&file[..at])
            .filter(|it| !is_name(it));
        let words = Vec::from_iter(words.take(MAX_LISTED).cloned());
        let lists = [words.join(","), words.join("=9,") + "=9"];
        let lists = lists.into_iter().filter(|_| !words.is_empty());
        words.iter().take(MAX_WORDS).cloned().chain(lists).collect()
    }
}

fn is_name(word: &str) -> bool {
    word.len() > 2
        && word.starts_with(|it: char| it.is_ascii_uppercase())
        && word
            .bytes()
            .all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Each try gives every variable its next value. The last ones change one variable each.
pub(super) fn tries<'a>(
    engine: &Engine,
    words: &Words,
    seen: impl Iterator<Item = &'a String>,
) -> Vec<Vec<Setting>> {
    let names = BTreeSet::from_iter(seen.cloned().chain(words.names()));
    let settings = |name: &String| {
        let setting = |value| Setting::Variable((name.into(), value));
        Vec::from_iter(values(engine, words, name).into_iter().map(setting))
    };
    let each = Vec::from_iter(names.iter().map(settings).filter(|it| !it.is_empty()));
    let nth = |nth| Vec::from_iter(each.iter().filter_map(|it: &Vec<_>| it.get(nth).cloned()));
    let together = (0..).map(nth).take_while(|it| !it.is_empty());
    let alone = each.iter().filter(|_| each.len() > 1).take(MAX_ALONE);
    together.chain(alone.map(|it| it[..1].to_vec())).collect()
}

fn values(engine: &Engine, words: &Words, name: &str) -> Vec<Option<OsString>> {
    let command = engine.command();
    let is_ignored = name.contains('=') || NO_INPUTS.split(' ').any(|it| name.starts_with(it));
    if is_ignored || process::pinned(&command, name).is_some() {
        return Vec::new();
    }
    let now = process::variable(&command, name);
    let is_needed = name == "PATH" || sandbox::is_place(name);
    let mut values = Vec::from_iter(now.as_ref().filter(|_| !is_needed).map(|_| None));
    match &now {
        // Another player's folder would hold the same files, so it only gets another spelling.
        Some(path) if is_needed || !path.is_empty() && engine.root.join(path).is_dir() => {
            values.push(Some(
                [&**path, "/.".as_ref()].join("".as_ref() as &std::ffi::OsStr),
            ));
        }
        None if is_needed => values.push(Some(std::env::temp_dir().into())),
        _ => {
            let made_up = || {
                let [first, last] = [&["1", "trace", "0"][..], &["true", "1000"]]
                    .map(|it| it.iter().map(|it| it.to_string()));
                first.chain(words.values_of(name)).chain(last).collect()
            };
            for value in everyday_values(name).unwrap_or_else(made_up) {
                let value = Some(value.into());
                values.extend((value != now && !values.contains(&value)).then_some(value));
            }
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unset_variable_gets_the_words_beside_it_and_a_pinned_one_stays() {
        let mut engine = Engine::default();
        engine.runner.push("game".into());
        engine.traits.env.insert("PINNED".into(), "x".into());
        let words = Words {
            by_file: vec![
                ["early", "NO_SUCH_MODE", "easy", "GAME_"]
                    .map(String::from)
                    .into(),
            ],
            may_walk: true,
        };
        let values = |name| Vec::from_iter(values(&engine, &words, name).into_iter().flatten());
        assert_eq!(
            values("NO_SUCH_MODE"),
            [
                "1",
                "trace",
                "0",
                "easy",
                "early",
                "easy,early",
                "easy=9,early=9",
                "true",
                "1000"
            ]
        );
        assert!(values("PINNED").is_empty() && values("RUST_MIN_STACK").is_empty());
        assert_eq!(Vec::from_iter(words.names()), ["NO_SUCH_MODE", "GAME_X"]);
    }
}

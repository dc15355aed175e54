//! A symbol's name without its generic arguments.

use std::fmt::{self, Display};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Name {
    /// The path of its type or its module.
    pub(crate) owner: String,
    /// A closure counts as the function around it.
    pub(crate) function: String,
}

impl Name {
    pub(crate) fn of(symbol: &str) -> Self {
        // `<Type as Trait>::f` and `<Type>::f` keep the type, and all other brackets go.
        let kept = usize::from(symbol.starts_with('<'));
        let (mut plain, mut depth, mut is_past_type) = (String::new(), 0_usize, false);
        for c in symbol.replace("->", "").chars() {
            match c {
                '<' => depth += 1,
                '>' => {
                    depth = depth.saturating_sub(1);
                    is_past_type |= depth == 0;
                    if depth == 0
                        && let Some(end) = plain.find(" as ")
                    {
                        plain.truncate(end);
                    }
                }
                _ if depth == 0 || depth == kept && !is_past_type => plain.push(c),
                _ => {}
            }
        }
        let parts = plain
            .split("::")
            .filter(|part| !part.is_empty() && !part.starts_with('{'));
        let mut parts: Vec<_> = parts.collect();
        Self {
            function: parts.pop().unwrap_or_default().to_owned(),
            owner: parts.join("::"),
        }
    }
}

/// A demangled function of C++ without its result, its parameters and its library's inner namespaces.
/// Rust's have none of those.
pub(crate) fn without_signature(symbol: &str) -> String {
    let noise = ["(anonymous namespace)::", "__1::", "__cxx11::"];
    let mut symbol = noise
        .iter()
        .fold(symbol.to_owned(), |symbol, it| symbol.replace(it, ""));
    while let Some((before, after)) = symbol.split_once("[abi:") {
        symbol = format!("{before}{}", after.split_once(']').unwrap_or_default().1);
    }
    let (mut depth, mut start) = (0_usize, 0);
    for (at, character) in symbol.char_indices() {
        let is_operator = || {
            symbol[at..].strip_prefix("operator").is_some_and(|it| {
                it.contains('(')
                    && !it.starts_with(|c: char| c.is_alphanumeric() || "_:".contains(c))
            })
        };
        match character {
            '<' => depth += 1,
            '>' if !symbol[..at].ends_with('-') => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            ' ' => start = at + 1,
            '(' => return symbol[start..at].to_owned(),
            'o' if is_operator() => return format!("{}operator", &symbol[start..at]),
            _ => {}
        }
    }
    symbol
}

/// As a programmer would write it, such as `HashMap::keys`.
impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.owner.rsplit("::").next().unwrap_or_default() {
            owner if owner.is_empty() || self.owner.starts_with(['[', '(', '*']) => {
                f.write_str(&self.function)
            }
            owner => write!(f, "{owner}::{}", self.function),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_of_cpp_is_named_as_one_of_rust_is() {
        let short = |symbol| Name::of(&without_signature(symbol)).to_string();
        assert_eq!(
            short("void std::__1::sort[abi:ne19]<Unit*, f()::$_0>(Unit*, Unit*)"),
            "std::sort"
        );
        assert_eq!(
            short("game::World<a::B>::step(int) const::{lambda()#1}::operator()()"),
            "World::step"
        );
        assert_eq!(
            short("bool (anonymous namespace)::Id::operator<(Id)"),
            "Id::operator"
        );
        assert_eq!(short("<(u8, u8) as core::cmp::Ord>::cmp"), "cmp");
    }

    #[test]
    fn a_name_loses_its_generics_its_trait_and_its_closures() {
        let short = |symbol| Name::of(symbol).to_string();
        assert_eq!(
            short("<std::map::Keys<u32, fn() -> u8> as core::Iterator>::next"),
            "Keys::next"
        );
        assert_eq!(
            short("<game::World>::step::<u8>::{closure#0}"),
            "World::step"
        );
        assert_eq!(short("std::env::var::<&str>"), "env::var");
        assert_eq!(short("<[game::Unit]>::sort_unstable"), "sort_unstable");
    }
}

//! A symbol's name without its generic arguments.

use std::fmt::{self, Display};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Name {
    /// The path of its type or its module.
    pub(super) owner: String,
    /// A closure counts as the function around it.
    pub(super) function: String,
}

impl Name {
    pub(super) fn of(symbol: &str) -> Self {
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

//! Whether floats can have a part in a fault at all.

use driftless_core::model::finding::{Role, TrailEntry};

use super::evidence::Evidence;
use super::experiments::Experiments;

impl Experiments<'_> {
    /// They cannot if the difference is seen to arise in the user's own code, and none of its files has one.
    pub(super) fn may_use_floats(&self, evidence: &Evidence<'_>, trail: &[TrailEntry]) -> bool {
        let (Some(origin), Some(adapter)) = (trail.first(), self.context.baseline.adapter()) else {
            return true;
        };
        let has_one = |entry: &TrailEntry| {
            let text = std::fs::read_to_string(adapter.engine.root.join(&entry.site.file));
            text.ok().is_none_or(|it| has_floats(&it))
        };
        evidence.follows_maths
            || evidence.rounds()
            || ![Role::Value, Role::Branch].contains(&origin.role)
            || origin.callee.is_some()
            || trail.iter().any(has_one)
    }
}

/// Whether source code names a float type or has such a literal. A comment that does counts too.
fn has_floats(source: &str) -> bool {
    let tokens = source.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    tokens.into_iter().any(|token| {
        let is_literal = token.starts_with(|c: char| c.is_ascii_digit())
            && token.replace("..", "").contains('.');
        is_literal
            || ["f32", "f64", "float", "double"]
                .iter()
                .any(|name| token.contains(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_or_a_field_of_a_tuple_is_no_float() {
        let sources = [
            "for n in 0..3 { at.0 += n }",
            "let half = 0.5;",
            "x as f32",
            "double x;",
        ];
        assert_eq!(sources.map(has_floats), [false, true, true, true]);
    }
}

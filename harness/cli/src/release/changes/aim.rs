//! Steering the search to the changes, and taking the cases that it leaves.

use driftless::protocol::Literals;
use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::language::changes::Change;
use driftless_core::model::scenario::Case;

use crate::search::{Aim, Explored, Guidance};

pub(super) fn guidance(
    checker: &Checker<'_>,
    changes: &[&Change],
    literals: &Literals,
) -> Result<Guidance> {
    let (mut guidance, root) = (Guidance::new(checker)?, &checker.workspace.root);
    guidance.changed_literals = literals.clone();
    for change in changes {
        for (file, lines) in &change.within {
            guidance.aim_at(&root.join(file), lines.clone(), Aim::Near);
        }
        if !change.is_removed && change.new_arms.is_empty() && change.line > 0 {
            guidance.aim_at(
                &root.join(&change.file),
                change.line..=change.line,
                Aim::Wanted,
            );
        }
    }
    Ok(guidance)
}

/// Each case of a search, and whether a release has played it too.
pub(super) fn cases(explored: &Explored) -> impl Iterator<Item = (Case, bool)> {
    let compared = explored.news.iter().chain(&explored.latest);
    let unshared = explored.unshared.iter().map(|it| (it.clone(), false));
    compared.map(|it| (it.clone(), true)).chain(unshared)
}

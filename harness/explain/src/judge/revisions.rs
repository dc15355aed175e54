//! Judging two revisions that play a scenario differently.

use driftless_core::model::finding::Cause::{Float, Rng, Rules};

use super::{Diagnosis, Evidence, because};
use crate::draws::DrawChange;

const CHANGED: &str = "the revisions play it differently";
const RAISE: &str = "if the change is meant, raise RULES and run `cargo driftless bless`";

impl Evidence<'_> {
    pub(super) fn revision(&self) -> Diagnosis {
        let other = self.differing[0].1;
        let same_build =
            (&other.compiler, &other.flags) == (&self.baseline.compiler, &self.baseline.flags);
        let traced_a_draw = self.trace.as_ref().map(|trace| trace.counts != (0, 0));
        let drew = traced_a_draw.or(self.generator_moved);
        if let Some(diagnosis) = self.upgrade(drew) {
            return diagnosis;
        }
        match (self.draw_change(), drew) {
            _ if self.only_rounds() && !same_build => because(
                "new-build-rounding",
                &[Float],
                "the compiler or its flags changed",
                RAISE,
            ),
            _ if !same_build => {
                let evidence = format!("{CHANGED}, and the compiler or its flags changed");
                because("new-build", &[], evidence, RAISE)
            }
            (Some(DrawChange::Swapped | DrawChange::Width), _) => {
                let help = format!("put the draws back as they were, or {RAISE}");
                because("draws-rearranged", &[Rng], CHANGED, help)
            }
            _ if self.draws_differ() || self.reseeded() => because(
                "new-draws",
                &[Rng, Rules],
                format!("{CHANGED}, with other draws"),
                RAISE,
            ),
            _ if self.rounds() => because("new-rounding", &[Float, Rules], CHANGED, RAISE),
            (None, Some(true)) => {
                let evidence = format!("{CHANGED}, with as many draws, whose order is not traced");
                because("draws-untraced", &[Rng, Rules], evidence, RAISE)
            }
            _ => because("new-rules", &[Rules], CHANGED, RAISE),
        }
    }

    /// An upgraded crate for random numbers is the cause only if the draws are seen to differ.
    /// With equal draws it may still map them to other values, but so may any changed rule.
    fn upgrade(&self, drew: Option<bool>) -> Option<Diagnosis> {
        let (old, new) = self.upgraded.as_ref().filter(|_| drew != Some(false))?;
        let upgrade = format!("{old} became {new}");
        let help = format!("another version may sample other values; pin {old}, or {RAISE}");
        match self.draw_change() {
            // No upgrade reorders the engine's own lines.
            Some(DrawChange::Swapped) => None,
            change
                if change == Some(DrawChange::Values) || self.draws_differ() || self.reseeded() =>
            {
                Some(because("upgrade-draws", &[Rng], upgrade, help))
            }
            _ => {
                let evidence = format!("{upgrade}, but no draw is seen to differ");
                Some(because("upgrade-alone", &[Rng, Rules], evidence, help))
            }
        }
    }
}

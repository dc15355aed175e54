//! Judging by what the adapter has shown through its hooks.

use driftless::protocol::{Blame, Choice};
use driftless_core::model::finding::Cause;

use super::{Diagnosis, because, rule};
use crate::remarks::Insight;

pub(super) fn choice(Choice { blame, what, help }: &Choice) -> Diagnosis {
    let cause = match blame {
        Blame::Ordering => Cause::Ordering,
        Blame::HiddenState => Cause::HiddenState,
        Blame::Presentation => Cause::Presentation,
    };
    because(
        rule::CHOICE,
        &[cause],
        format!("it differs when {what}"),
        help,
    )
}

pub(super) fn add_stage(diagnosis: &mut Diagnosis, insight: &Insight) {
    if let Some(choice) = insight
        .choice
        .as_ref()
        .filter(|_| diagnosis.rule != rule::CHOICE)
    {
        diagnosis
            .evidence
            .push(format!("it also differs when {}", choice.what));
    }
    let Some(stage) = &insight.stage else { return };
    diagnosis
        .evidence
        .push(format!("the state first differs after {}", stage.name));
    if diagnosis.rule == rule::ROLLBACK {
        diagnosis.evidence.extend(stage.leftovers.iter().cloned());
        diagnosis.help.clone_from(&stage.help);
    }
}

//! From evidence to a cause. A wrong cause is worse than none, so where the evidence fits two,
//! both are named and neither is chosen.

mod facts;
mod help;
mod origin;
mod pattern;
mod rules;
mod seen;
#[cfg(test)]
mod tests;
mod undefined;

use driftless_core::model::finding::Cause::{Environment, Rng};
use driftless_core::model::finding::{Cause, Role, Site, TrailEntry};

use super::draws::{DrawChange, Trace};
use super::evidence::Evidence;
use super::generator;
use super::remarks::Insight;
pub(super) use help::failure_help;
pub(super) use undefined::help as undefined_help;

#[derive(Clone, Debug, Default)]
pub(super) struct Diagnosis {
    /// The id of the rule that judged.
    pub(super) rule: &'static str,
    is_guess: bool,
    /// The causes that fit. Unless there is exactly one, the cause is unknown.
    pub(super) causes: Vec<Cause>,
    pub(super) evidence: Vec<String>,
    pub(super) site: Option<Site>,
    /// Whether `site` is that of a draw, and not of a call to the system.
    is_draw: bool,
    /// Empty if there is none.
    pub(super) help: String,
    /// Whether an experiment has removed the cause and seen the drift go.
    pub(super) is_confirmed: bool,
}

/// Applies the first rule that fits.
pub(super) fn judge(evidence: &Evidence<'_>) -> Diagnosis {
    let sections = rules::TABLE.iter().filter(|it| (it.applies)(evidence));
    let (rule, mut diagnosis) = (sections.flat_map(|it| it.rules))
        .find_map(|rule| Some((rule, (rule.fit)(evidence)?)))
        .expect("the last rule fits any evidence");
    (diagnosis.rule, diagnosis.is_guess) = (rule.id, rule.is_guess);
    if diagnosis.causes.is_empty() {
        diagnosis.causes = rule.causes.to_vec();
    }
    diagnosis.add_insight(&evidence.insight);
    if let Some(trace) = &evidence.trace {
        diagnosis.add_draws(trace);
    }
    tracing::debug!(rule = rule.id, causes = ?diagnosis.causes, "judged");
    diagnosis
}

impl Diagnosis {
    /// The line that an experiment has named.
    pub(super) fn entry(&self) -> Option<TrailEntry> {
        let role = if self.is_draw {
            Role::Draw
        } else {
            Role::Source
        };
        Some(TrailEntry::new(self.site.clone()?, role))
    }

    /// For a game that has none. Help that was for all the open causes goes too.
    pub(super) fn rule_out_floats(&mut self) {
        if self.causes.contains(&Cause::Float) {
            self.causes.retain(|it| *it != Cause::Float);
            self.help.clear();
        }
    }

    /// Adds what the adapter has shown through its hooks.
    fn add_insight(&mut self, Insight { choice, stage, .. }: &Insight) {
        let choice = choice.iter().filter(|_| self.rule != rules::CHOICE);
        self.evidence
            .extend(choice.map(|it| format!("it also differs when {}", it.what)));
        let Some(stage) = stage else { return };
        self.evidence
            .push(format!("the state first differs after {}", stage.name));
        if self.rule == rules::ROLLBACK {
            self.evidence.extend(stage.leftovers.iter().cloned());
            self.help.clone_from(&stage.help);
        }
    }

    /// Says how the traced draws differ, if they bear on one of the causes.
    fn add_draws(&mut self, trace: &Trace) {
        if !self.causes.iter().any(|it| [Rng, Environment].contains(it)) {
            return;
        }
        let (expected, actual) = trace.counts;
        let counts = format!("{} against {actual}", generator::count(expected as u64));
        self.evidence.push(match trace.change {
            DrawChange::None => return,
            DrawChange::Swapped => format!("the same places draw in another order ({counts})"),
            DrawChange::Width => "one draw takes 32 bits on one side and 64 on the other".into(),
            DrawChange::Values => "the generator yields other numbers".into(),
            DrawChange::Count => format!("traced in this tick: {counts}"),
        });
        (self.site, self.is_draw) = (trace.site.clone(), true);
    }

    fn confirmed(self) -> Self {
        Self {
            is_confirmed: true,
            ..self
        }
    }

    fn at(self, site: Option<&Site>) -> Self {
        Self {
            site: site.cloned(),
            ..self
        }
    }
}

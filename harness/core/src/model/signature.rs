//! The one definition of "the same fault". It decides what is reported once, and what shrinking
//! must keep.

use std::collections::BTreeSet;

use super::finding::{Cause, Field, Finding, Role, Site};
use super::run::Run;

/// What stays the same when one fault shows in another scenario.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The runs that show it.
    pub runs: Vec<Run>,
    pub symptom: Symptom,
    /// The cause with its line, and with the stage of the tick that it is in, where those are known.
    pub origins: Vec<(Cause, Site)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The fields that differ, without indexes. Empty if they are not known.
    Drift(BTreeSet<String>),
    /// Only one side rejects the scenario.
    Rejection,
    /// The cause, and the line or else the message without its numbers.
    Failure(Cause, String),
}

impl Signature {
    /// Two faults are one if they share an origin, or if one run shows both in the same way.
    pub fn is_same_fault(&self, other: &Self) -> bool {
        let shares_a_run = self.runs.iter().any(|run| other.runs.contains(run));
        let looks_alike = self.symptom.resembles(&other.symptom);
        let shares_an_origin = self.origins.iter().any(|it| other.origins.contains(it));
        shares_an_origin || (shares_a_run && looks_alike)
    }
}

impl Symptom {
    /// A fault may reach fewer fields in a smaller scenario, but not other ones.
    pub fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Drift(a), Self::Drift(b)) => a.is_subset(b) || b.is_subset(a),
            _ => self == other,
        }
    }

    pub fn of_failure(cause: Cause, site: Option<&Site>, message: &str) -> Self {
        let first_line = message.lines().next().unwrap_or_default();
        let text = match (cause, site) {
            // Its message holds only the time limit, which shrinking shortens.
            (Cause::Timeout, _) => String::new(),
            (_, Some(site)) => site.to_string(),
            (_, None) => first_line.replace(|c: char| c.is_ascii_digit() || c == '-', ""),
        };
        Self::Failure(cause, text)
    }
}

impl Finding {
    pub fn signature(&self) -> Signature {
        let without_indexes = |field: &Field| {
            let parts = field.path.split('[');
            parts.filter_map(|part| part.rsplit(']').next()).collect()
        };
        let symptom = if self.cause.is_failure() {
            let message = self.evidence.first().map_or("", String::as_str);
            Symptom::of_failure(self.cause, self.site.as_ref(), message)
        } else {
            Symptom::Drift(self.fields.iter().map(without_indexes).collect())
        };
        let stages = self.trail.iter().filter(|it| it.role == Role::Stage);
        let sites = self.site.iter().chain(stages.map(|it| &it.site));
        Signature {
            runs: self.runs.clone(),
            symptom,
            origins: sites.map(|site| (self.cause, site.clone())).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drift(platform: &str, fields: &[&str]) -> Signature {
        Signature {
            runs: vec![Run::plain(platform)],
            symptom: Symptom::Drift(fields.iter().map(|&field| field.to_owned()).collect()),
            origins: Vec::new(),
        }
    }

    #[test]
    fn a_fault_may_lose_fields_but_not_trade_them_or_move_to_another_run() {
        let fault = drift("dev", &["x", "y"]);
        assert!(fault.is_same_fault(&drift("dev", &["y"])));
        assert!(!fault.is_same_fault(&drift("dev", &["y", "z"])));
        assert!(!fault.is_same_fault(&drift("wasm", &["x", "y"])));
    }

    #[test]
    fn faults_with_one_cause_and_line_are_one_wherever_they_show() {
        let at = |line, signature| {
            let site = Site {
                file: "a.rs".into(),
                line,
                function: None,
            };
            Signature {
                origins: vec![(Cause::Rng, site)],
                ..signature
            }
        };
        let fault = at(7, drift("dev", &["x"]));
        assert!(fault.is_same_fault(&at(7, drift("wasm", &["y"]))));
        assert!(!fault.is_same_fault(&at(8, drift("wasm", &["y"]))));
    }
}

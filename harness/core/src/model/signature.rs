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

impl Finding {
    /// Whether two diagnosed findings are one fault, in whichever scenarios and runs. Where they have
    /// lines, those decide: two faults can reach the same field.
    fn has_origin_of(&self, other: &Self) -> bool {
        let against = |it: &Self| {
            it.baseline
                .as_ref()
                .map(|run| (run.revision.clone(), run.mode))
        };
        if (&self.simulation, self.cause, against(self))
            != (&other.simulation, other.cause, against(other))
        {
            return false;
        }
        match (self.hidden.first(), other.hidden.first()) {
            (Some(ours), Some(theirs)) if self.cause == Cause::HiddenState => ours == theirs,
            _ if self.site.is_some() || other.site.is_some() => {
                // A helper, such as a generator's, is the first line of many faults.
                let caller = |it: &Self| {
                    let next = it.trail.get(1).filter(|_| it.trail[0].role != Role::Source);
                    next.filter(|it| it.role == Role::Caller)
                        .map(|it| it.site.clone())
                };
                (&self.site, caller(self)) == (&other.site, caller(other))
            }
            // With neither a line nor a field, nothing shows that two scenarios share a fault.
            _ if !self.cause.is_failure()
                && (self.fields.is_empty() || other.fields.is_empty()) =>
            {
                false
            }
            _ => self.signature().is_same_fault(&other.signature()),
        }
    }

    /// Counts a finding that shows the same fault.
    fn absorb(&mut self, other: &Self) {
        if other.title() != self.title() && self.also_in.iter().all(|it| it.0 != other.title()) {
            self.also_in.push((other.title(), other.tick));
        }
        let runs = other.runs.iter().map(|run| (run.clone(), other.tick));
        for (run, tick) in runs.chain(other.also.iter().cloned()) {
            if !self.runs.contains(&run) && self.also.iter().all(|it| it.0 != run) {
                self.also.push((run, tick));
            }
        }
    }
}

/// One finding for each fault: the first that shows it.
pub fn distinct(findings: &[Finding]) -> Vec<Finding> {
    let mut distinct = Vec::<Finding>::new();
    for finding in findings {
        match distinct.iter_mut().find(|it| it.has_origin_of(finding)) {
            Some(first) => first.absorb(finding),
            None => distinct.push(finding.clone()),
        }
    }
    distinct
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

//! Judging one change by what the compared cases have shown.

use driftless_core::error::Result;
use driftless_core::language::changes::{Change, ChangeKind, Goal, Need, Probe, Tree};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Standing {
    Exercised {
        cases: u64,
    },
    Unproven {
        rank: Rank,
        cases: u64,
        lacks: String,
    },
    /// No release plays it. This starts the note that says so.
    Excused(String),
    WronglyOutside,
}

/// The likeliest to be a changed rule is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Rank {
    ValueInPlay,
    PartlyRun,
    Value,
    NotRun,
    Unseen,
    Panic,
    NoEffect,
}

/// What the probed builds have shown.
pub(super) trait Witness: Sync {
    /// At least so many compared cases pass one of the probes.
    fn cases(&self, tree: Tree, simulation: &str, probes: &[Probe]) -> u64;

    fn compared_cases(&self, simulation: &str) -> u64;

    /// Whether cases that no release can play take one of these arms, and no other case takes any.
    fn is_only_for_new_cases(&self, arms: &[Probe]) -> bool;

    fn moves_digests(&self, tree: Tree, simulation: &str, probes: &[Probe]) -> Result<bool>;
}

pub(super) struct Judge<'a> {
    pub(super) change: &'a Change,
    pub(super) witness: Option<&'a dyn Witness>,
    pub(super) label: &'a str,
}

impl Judge<'_> {
    /// One simulation of each group in `owed` must exercise it.
    pub(super) fn standing(&self, owed: &[Vec<&str>], is_outside: bool) -> Result<Standing> {
        let (change, label) = (self.change, self.label);
        if owed.is_empty() {
            return Ok(Standing::Excused(
                "only simulations with new or raised rules use the changed code at".to_owned(),
            ));
        } else if self
            .witness
            .is_some_and(|it| it.is_only_for_new_cases(&change.new_arms))
        {
            return Ok(Standing::Excused(format!(
                "only cases that {label} cannot play run the new code at"
            )));
        } else if is_outside {
            for simulation in owed.iter().flatten() {
                for need in change
                    .needs
                    .iter()
                    .filter(|it| (it.goal, it.tree) == (Goal::State, Tree::Working))
                {
                    if self.is_met(need, simulation)? {
                        return Ok(Standing::WronglyOutside);
                    }
                }
            }
            return Ok(Standing::Excused(
                "marked as outside the simulation, and changed:".to_owned(),
            ));
        }
        let mut total = 0;
        for group in owed {
            let mut standings = Vec::new();
            for simulation in group {
                standings.push(self.in_simulation(simulation, owed.len() > 1)?);
                if let Some(Standing::Exercised { .. }) = standings.last() {
                    break;
                }
            }
            let closeness = |it: &Standing| match it {
                Standing::Unproven { cases, .. } => *cases,
                _ => u64::MAX,
            };
            match standings.into_iter().max_by_key(closeness) {
                Some(Standing::Exercised { cases }) => total += cases,
                Some(unproven) => return Ok(unproven),
                None => {}
            }
        }
        Ok(Standing::Exercised { cases: total })
    }

    fn in_simulation(&self, simulation: &str, names_it: bool) -> Result<Standing> {
        let change = self.change;
        let count = |need: &Need| {
            self.witness
                .map_or(0, |it| it.cases(need.tree, simulation, &need.probes))
        };
        let cases = match (&change.kind, self.witness) {
            (ChangeKind::Dependency, Some(witness)) if change.needs.is_empty() => {
                witness.compared_cases(simulation)
            }
            _ => change
                .needs
                .iter()
                .filter(|it| it.goal == Goal::Ran)
                .map(count)
                .max()
                .unwrap_or(0),
        };
        let (rank, lacks) = match &change.kind {
            ChangeKind::Value if cases > 0 => (
                Rank::ValueInPlay,
                "a value changed, and no case told the two apart".into(),
            ),
            ChangeKind::Value => (Rank::Value, "a value changed, and no case used it".into()),
            ChangeKind::File => (
                Rank::Value,
                "its contents changed, and no case told the two apart".into(),
            ),
            ChangeKind::Limit => (
                Rank::Value,
                "it matters only for some operands, and no case told the two apart".into(),
            ),
            ChangeKind::Panic => (
                Rank::Panic,
                format!("it can panic where {} does not", self.label),
            ),
            ChangeKind::Platforms(names) => (
                Rank::Unseen,
                format!(
                    "it is compiled for {}, and releases play on host",
                    names.join(", ")
                ),
            ),
            ChangeKind::Source => (
                Rank::Unseen,
                "its compiled code could not be compared".into(),
            ),
            _ if self.witness.is_none() => (
                Rank::Unseen,
                "there is no build to see whether it ran".into(),
            ),
            _ if change.needs.is_empty() && cases == 0 => {
                (Rank::NotRun, "no case was compared".into())
            }
            ChangeKind::Code | ChangeKind::Dependency => match self.first_unmet(simulation)? {
                None => return Ok(Standing::Exercised { cases }),
                Some(need) => lack(need, cases, self.label),
            },
        };
        let lacks = if names_it {
            format!("{lacks}, in {simulation}")
        } else {
            lacks
        };
        Ok(Standing::Unproven { rank, cases, lacks })
    }

    /// In the order of the goals, so that nothing is perturbed in vain.
    fn first_unmet(&self, simulation: &str) -> Result<Option<&Need>> {
        let mut needs = Vec::from_iter(&self.change.needs);
        needs.sort_by_key(|it| it.goal);
        for need in needs {
            if !self.is_met(need, simulation)? {
                return Ok(Some(need));
            }
        }
        Ok(None)
    }

    fn is_met(&self, need: &Need, simulation: &str) -> Result<bool> {
        match (self.witness, need.goal) {
            (None, _) => Ok(false),
            (Some(witness), Goal::State) => {
                witness.moves_digests(need.tree, simulation, &need.probes)
            }
            (Some(witness), _) => Ok(witness.cases(need.tree, simulation, &need.probes) > 0),
        }
    }
}

fn lack(need: &Need, cases: u64, label: &str) -> (Rank, String) {
    let (rank, words) = match need.goal {
        Goal::Ran if cases == 0 => (Rank::NotRun, "no compared case ran it"),
        Goal::Ran => (Rank::PartlyRun, "no compared case ran all of it"),
        Goal::Branch => (Rank::PartlyRun, "its condition never went one of its ways"),
        Goal::Boundary => (
            Rank::PartlyRun,
            "the numbers that it compares were never equal",
        ),
        Goal::Apart => (
            Rank::PartlyRun,
            "the numbers that it compares were never far apart on one side",
        ),
        Goal::Callee => (Rank::PartlyRun, "a branch of what it calls never ran"),
        Goal::State => (
            Rank::NoEffect,
            "it ran, but its result was not seen to reach the state",
        ),
    };
    match need.tree {
        Tree::Release => (rank, format!("in {label}, {words}")),
        Tree::Working => (rank, words.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `mine` passes probes 1 and 2, and `lake` only 1. Perturbing 1 moves the digests.
    struct Seen;

    impl Witness for Seen {
        fn cases(&self, _: Tree, simulation: &str, probes: &[Probe]) -> u64 {
            3 * u64::from(probes.contains(&1) || simulation == "mine" && probes.contains(&2))
        }

        fn compared_cases(&self, _: &str) -> u64 {
            9
        }

        fn is_only_for_new_cases(&self, arms: &[Probe]) -> bool {
            arms == [7]
        }

        fn moves_digests(&self, _: Tree, _: &str, probes: &[Probe]) -> Result<bool> {
            Ok(probes.contains(&1))
        }
    }

    fn change(kind: ChangeKind, ran: Probe, perturbed: Probe) -> Change {
        let need = |(goal, probe)| Need {
            goal,
            tree: Tree::Working,
            probes: vec![probe],
        };
        Change {
            kind,
            needs: [(Goal::State, perturbed), (Goal::Ran, ran)]
                .map(need)
                .into(),
            ..Change::default()
        }
    }

    fn judged(change: &Change, owed: &[Vec<&str>], is_outside: bool) -> String {
        let judge = Judge {
            change,
            witness: Some(&Seen),
            label: "v1",
        };
        match judge.standing(owed, is_outside).unwrap() {
            Standing::Unproven { lacks, .. } => lacks,
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn code_must_run_and_reach_the_state_and_a_value_is_never_exercised() {
        let in_mine =
            |kind, ran, perturbed| judged(&change(kind, ran, perturbed), &[vec!["mine"]], false);
        assert_eq!(in_mine(ChangeKind::Code, 2, 1), "Exercised { cases: 3 }");
        assert_eq!(in_mine(ChangeKind::Code, 5, 1), "no compared case ran it");
        assert!(in_mine(ChangeKind::Code, 2, 2).contains("reach the state"));
        assert!(in_mine(ChangeKind::Value, 2, 1).starts_with("a value changed"));
    }

    #[test]
    fn each_simulation_that_can_reach_a_change_must_exercise_it() {
        let change = change(ChangeKind::Code, 2, 1);
        assert_eq!(
            judged(&change, &[vec!["mine"], vec!["lake"]], false),
            "no compared case ran it, in lake"
        );
        assert_eq!(
            judged(&change, &[vec!["lake", "mine"]], false),
            "Exercised { cases: 3 }"
        );
    }

    #[test]
    fn a_mark_holds_only_for_code_that_stays_out_of_the_state() {
        let marked = |perturbed| {
            judged(
                &change(ChangeKind::Value, 2, perturbed),
                &[vec!["mine"]],
                true,
            )
        };
        assert_eq!(marked(1), "WronglyOutside");
        assert!(marked(2).starts_with("Excused"));
    }

    #[test]
    fn with_no_probes_nothing_is_exercised() {
        let judge = Judge {
            change: &change(ChangeKind::Code, 1, 1),
            witness: None,
            label: "v1",
        };
        assert!(matches!(
            judge.standing(&[vec!["mine"]], false),
            Ok(Standing::Unproven { .. })
        ));
    }
}

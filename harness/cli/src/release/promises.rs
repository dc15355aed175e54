//! What a release has promised, apart from how it plays: its simulations, goldens and recordings.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftless_core::error::Result;
use driftless_core::model::golden::Golden;
use driftless_core::model::scenario::Scenario;
use driftless_core::project::goldens;
use driftless_core::run::Adapter;

#[derive(Clone, Default)]
pub(super) struct Inventory {
    /// Each simulation's rules version.
    rules: BTreeMap<String, u32>,
    pub(super) scenarios: Vec<Arc<Scenario>>,
    /// By file. None for one that cannot be read.
    goldens: BTreeMap<String, Option<Golden>>,
}

impl Inventory {
    pub(super) fn new(adapter: &Adapter, scenarios: Vec<Arc<Scenario>>) -> Result<Self> {
        let root = &adapter.workspace.root;
        let read = |file: String| (file.clone(), Golden::read(root, &file).ok().flatten());
        Ok(Self {
            rules: adapter
                .offers
                .iter()
                .map(|offer| (offer.name.clone(), offer.rules))
                .collect(),
            scenarios,
            goldens: goldens::files(root)?.into_iter().map(read).collect(),
        })
    }
}

/// A refusal for each promise of `base` that the working tree does not keep.
pub(super) fn broken(label: &str, base: &Inventory, now: &Inventory) -> Vec<String> {
    let mut refusals = Vec::new();
    for (name, old) in &base.rules {
        match now.rules.get(name) {
            None => refusals.push(format!(
                "the simulation {name} of {label} was removed; put it back"
            )),
            Some(new) if new < old => {
                refusals.push(format!(
                    "the RULES of {name} went down, from {old} in {label} to {new}"
                ));
            }
            Some(_) => {}
        }
    }
    for (file, old) in &base.goldens {
        let Some(old) = old else { continue };
        // Until the next release, these may follow an edit or a new layout. Playing proves them.
        let is_current = base.rules.get(&old.simulation) == Some(&old.rules);
        let refreshed = is_current && now.goldens.get(file).is_some_and(Option::is_some);
        let moved = |new: &Golden| {
            new == old || (is_current && new.rules == old.rules && new.is_comparable(old))
        };
        if !refreshed && !now.goldens.values().flatten().any(moved) {
            refusals.push(format!(
                "{file} of {label} was removed or changed; \
                 restore it with `git checkout {label} -- {file}`"
            ));
        }
    }
    for old in base.scenarios.iter().filter(|it| it.rules.is_some()) {
        let hash = old.hash();
        let is_kept = |new: &Arc<Scenario>| new.rules == old.rules && new.hash() == hash;
        if !now.scenarios.iter().any(is_kept) {
            refusals.push(format!(
                "the recording {} of {label} was removed or changed; restore it",
                old.title()
            ));
        }
    }
    refusals
}

#[cfg(test)]
mod tests {
    use super::*;
    use driftless_core::model::scenario::parse;
    use driftless_core::model::trajectory::Summary;

    fn recording(rules: u32, seed: u64) -> Arc<Scenario> {
        let text =
            format!(r#"{{ "simulation": "game", "rules": {rules}, "seed": {seed}, "ticks": 1 }}"#);
        Arc::new(parse(&text).unwrap())
    }

    fn golden(rules: u32, seed: u64, fingerprint: &str) -> Option<Golden> {
        let summary = Summary {
            fingerprint: fingerprint.into(),
            checkpoints: Vec::new(),
        };
        Some(Golden::new(&recording(rules, seed), rules, &[summary]))
    }

    /// The refusals after a change to a release of rules 2 that also has a golden of rules 1.
    fn after(change: impl FnOnce(&mut Inventory)) -> String {
        let base = Inventory {
            rules: [("game".into(), 2)].into(),
            scenarios: vec![recording(1, 7)],
            goldens: [
                ("old".into(), golden(1, 7, "a")),
                ("current".into(), golden(2, 7, "b")),
            ]
            .into(),
        };
        let mut now = base.clone();
        change(&mut now);
        broken("v1", &base, &now).join("\n")
    }

    #[test]
    fn keeping_raising_moving_and_refreshing_break_no_promise() {
        assert_eq!(after(|_| {}), "");
        assert_eq!(after(|now| now.rules = [("game".into(), 3)].into()), "");
        assert_eq!(
            after(|now| drop(now.goldens.insert("current".into(), golden(2, 8, "c")))),
            ""
        );
        let refreshed_then_raised = |now: &mut Inventory| {
            now.goldens.insert("current".into(), golden(2, 7, "c"));
            now.rules = [("game".into(), 3)].into();
        };
        assert_eq!(after(refreshed_then_raised), "");
        let moved = [
            ("x".into(), golden(1, 7, "a")),
            ("y".into(), golden(2, 7, "c")),
        ];
        assert_eq!(after(|now| now.goldens = moved.into()), "");
    }

    #[test]
    fn a_lowered_version_or_a_removed_simulation_is_refused() {
        assert!(
            after(|now| now.rules = [("game".into(), 1)].into())
                .contains("went down, from 2 in v1 to 1")
        );
        assert!(after(|now| now.rules.clear()).contains("simulation game of v1 was removed"));
    }

    #[test]
    fn a_released_golden_that_is_removed_or_rewritten_is_refused() {
        assert!(
            after(|now| drop(now.goldens.remove("current")))
                .starts_with("current of v1 was removed")
        );
        assert!(
            after(|now| drop(now.goldens.insert("old".into(), golden(1, 7, "c"))))
                .starts_with("old of v1")
        );
        let other = [
            ("old".into(), golden(1, 7, "a")),
            ("y".into(), golden(2, 8, "b")),
        ];
        assert!(after(|now| now.goldens = other.into()).starts_with("current of v1"));
    }

    #[test]
    fn a_released_recording_that_is_edited_or_relabelled_is_refused() {
        for scenarios in [vec![], vec![recording(1, 8)], vec![recording(2, 7)]] {
            assert!(after(|now| now.scenarios = scenarios).starts_with("the recording"));
        }
    }
}

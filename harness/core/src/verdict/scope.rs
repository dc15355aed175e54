//! What a verdict covers: only what took part in a comparison that ran.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::model::mode::Mode;
use crate::plan::comparison::{Subject, SubjectId};
use crate::verdict::results::Results;

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The one with the most platforms is first.
    pub groups: Vec<Group>,
    pub modes: Vec<Mode>,
    pub revisions: Vec<String>,
    pub players: Vec<String>,
    /// For each subject, its platforms in the order that reports list them.
    platforms: HashMap<SubjectId, Vec<String>>,
}

/// The cases that were compared on exactly these platforms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    pub platforms: Vec<String>,
    pub scenarios: u64,
    pub ticks: u64,
    pub generated: u64,
}

impl Scope {
    pub fn of(results: &Results) -> Self {
        let mut scope = Self::default();
        let (mut subjects, mut modes) = (Vec::new(), BTreeSet::new());
        for comparison in results.comparisons.iter().filter(|it| it.has_run()) {
            let subject = &comparison.subject;
            let platforms = scope.platforms.entry(subject.id()).or_insert_with(|| {
                subjects.push(subject);
                Vec::new()
            });
            for run in [&comparison.baseline, &comparison.other] {
                if run.mode.is_self_check() && run.saved_by.is_none() {
                    modes.insert(run.mode);
                }
                match run.mode {
                    Mode::Golden => {}
                    Mode::Session => add(&mut scope.players, &run.platform),
                    _ => add(platforms, &run.platform),
                }
                if let Some(label) = &run.revision {
                    add(&mut scope.revisions, label);
                }
            }
        }
        for change in &results.release_notes {
            add(&mut scope.revisions, &change.base);
        }
        scope.modes = modes.into_iter().collect();
        for platforms in scope.platforms.values_mut() {
            platforms.sort_by_key(|name| results.platforms.iter().position(|it| it.name == *name));
        }
        subjects.retain(|it| !matches!(it, Subject::Absent));
        for subject in subjects {
            scope.count(subject, results);
        }
        scope.groups.sort_by_key(|it| Reverse(it.platforms.len()));
        scope
    }

    fn count(&mut self, subject: &Subject, results: &Results) {
        let platforms = self.platforms_of(subject).to_vec();
        let index = self
            .groups
            .iter()
            .position(|group| group.platforms == platforms);
        let index = index.unwrap_or_else(|| {
            self.groups.push(Group {
                platforms,
                ..Group::default()
            });
            self.groups.len() - 1
        });
        let group = &mut self.groups[index];
        if let Subject::Scenario(scenario) = subject {
            group.scenarios += 1;
            group.ticks += scenario.script.ticks * scenario.sweep.members() as u64;
        }
        let generated = results
            .generated
            .iter()
            .find(|it| it.subject.id() == subject.id());
        group.generated += generated.map_or(0, |it| it.cases - it.rejected);
    }

    pub fn platforms_of(&self, subject: &Subject) -> &[String] {
        self.platforms.get(&subject.id()).map_or(&[], Vec::as_slice)
    }

    pub fn has_platform(&self, name: &String) -> bool {
        self.groups
            .iter()
            .any(|group| group.platforms.contains(name))
    }
}

fn add(names: &mut Vec<String>, name: &String) {
    if !names.contains(name) {
        names.push(name.clone());
    }
}

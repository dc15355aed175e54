//! What a verdict covers. It claims a platform for a subject only with an agreement, and only as
//! many ticks and cases as each of those platforms was compared on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::results::Results;
use crate::compare::Agreement;
use crate::model::mode::Mode;
use crate::plan::comparison::{Comparison, Reason, Subject, SubjectId};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The one with the most platforms is first.
    pub groups: Vec<Group>,
    /// The self-checks that ran.
    pub modes: BTreeSet<Mode>,
    /// Those of them that were left out for some scenario.
    pub partial_modes: BTreeSet<Mode>,
    /// The self-checks that no system could make.
    pub unvaried: BTreeSet<Mode>,
    /// Each other revision, with the simulations that were compared with it.
    pub revisions: Vec<(String, BTreeSet<String>)>,
    pub simulations: BTreeSet<String>,
    pub players: Vec<String>,
    /// How many ticks each player or pair of players was compared on, for the scenarios in which
    /// that is not the same for all.
    pub witnessed: Vec<(String, u64)>,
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
        let all = &results.comparisons;
        let mut subjects = Vec::<Vec<&Comparison>>::new();
        let mut places = HashMap::new();
        for comparison in all.iter().filter(|it| it.subject.simulation().is_some()) {
            let place = *places
                .entry(comparison.subject.id())
                .or_insert(subjects.len());
            subjects.resize(subjects.len().max(place + 1), Vec::new());
            subjects[place].push(comparison);
        }
        for comparison in all.iter().filter(|it| it.has_run()) {
            scope.name(comparison);
        }
        let unsupported = all
            .iter()
            .filter(|it| it.reason() == Some(&Reason::Unsupported));
        scope.unvaried = &unsupported.map(|it| it.other.mode).collect() - &scope.modes;
        for own in subjects {
            scope.count(&own, results);
        }
        scope.groups.sort_by_key(|it| Reverse(it.platforms.len()));
        scope
    }

    /// Adds the modes, players and revisions of a comparison that has run.
    fn name(&mut self, comparison: &Comparison) {
        let simulation = comparison.subject.simulation().map(str::to_owned);
        for run in [&comparison.baseline, &comparison.other] {
            if run.mode.is_self_check() && run.saved_by.is_none() {
                self.modes.insert(run.mode);
            } else if run.mode == Mode::Session && !self.players.contains(&run.platform) {
                self.players.push(run.platform.clone());
            }
            if let Some(label) = &run.revision {
                if self.revisions.iter().all(|it| it.0 != *label) {
                    self.revisions.push((label.clone(), BTreeSet::new()));
                }
                let own = self.revisions.iter_mut().filter(|it| it.0 == *label);
                own.for_each(|it| it.1.extend(simulation.clone()));
            }
        }
        self.simulations.extend(simulation);
    }

    /// Adds one subject, given all its comparisons.
    fn count(&mut self, all: &[&Comparison], results: &Results) {
        let subject = &all[0].subject;
        // The most that each platform or player was compared on. After drift it is what was played.
        let mut covered = BTreeMap::<_, Option<Agreement>>::new();
        let is_claimed =
            |it: &&&Comparison| !it.is_recorded && (it.agreement().is_some() || it.has_diverged());
        for comparison in all.iter().filter(is_claimed) {
            let runs = [&comparison.baseline, &comparison.other].into_iter();
            for run in runs.filter(|run| run.mode != Mode::Golden) {
                let most = covered.entry((run.mode == Mode::Session, &run.platform));
                let most = most.or_default();
                *most = comparison.agreement().max(*most);
            }
        }
        if covered.is_empty() {
            return;
        }
        if covered.keys().any(|(is_player, _)| !is_player) {
            covered.retain(|(is_player, _), _| !is_player);
        }
        let platforms = covered.keys().filter(|(is_player, _)| !is_player);
        let mut platforms = Vec::from_iter(platforms.map(|(_, name)| name.to_string()));
        platforms.sort_by_key(|name| results.platforms.iter().position(|it| it.name == *name));
        self.platforms.insert(subject.id(), platforms.clone());
        let agreed = || covered.values().flatten();
        if let Subject::Scenario(scenario) = subject {
            let is_left_out = |mode: &&Mode| all.iter().all(|it| it.other.mode != **mode);
            if !platforms.is_empty() {
                self.partial_modes
                    .extend(self.modes.iter().filter(is_left_out));
            }
            let played = scenario.script.ticks * scenario.sweep.members() as u64;
            let witnessed = Vec::from_iter(all.iter().filter_map(|it| witnessed(it)));
            let pairs = witnessed.iter().filter(|_| platforms.is_empty());
            let ticks = agreed().map(|it| it.ticks()).chain(pairs.map(|it| it.1));
            let ticks = ticks.min().unwrap_or(played);
            if witnessed.iter().any(|it| it.1 != ticks) {
                self.witnessed.extend(witnessed);
            }
            let group = self.group(platforms);
            group.scenarios += 1;
            group.ticks += ticks;
        } else {
            let made = results
                .generated
                .iter()
                .find(|it| it.subject.id() == subject.id());
            let played = made.map_or(0, |it| it.cases - it.rejected);
            self.group(platforms).generated += agreed().map(|it| it.cases()).fold(played, u64::min);
        }
    }

    fn group(&mut self, platforms: Vec<String>) -> &mut Group {
        let known = self.groups.iter().position(|it| it.platforms == platforms);
        let index = known.unwrap_or_else(|| {
            self.groups.push(Group {
                platforms,
                ..Group::default()
            });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }

    pub fn platforms_of(&self, subject: &Subject) -> &[String] {
        self.platforms.get(&subject.id()).map_or(&[], Vec::as_slice)
    }
}

/// The players in a comparison that has agreed, and its ticks.
fn witnessed(comparison: &Comparison) -> Option<(String, u64)> {
    let runs = [&comparison.baseline, &comparison.other].into_iter();
    let players = runs.filter(|run| run.mode == Mode::Session);
    let names = Vec::from_iter(players.map(|run| run.platform.as_str())).join(" with ");
    (!names.is_empty()).then_some((names, comparison.agreement()?.ticks()))
}

//! Aiming the gate's search at the code that has changed since a release, and listing what of it
//! no compared case ran.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use driftless_core::check::Checker;
use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::plan;
use driftless_core::plan::comparison::{Comparison, Subject};
use driftless_core::run::Adapter;
use driftless_core::verdict::results::{Results, Unreached};
use driftless_languages::cargo::coverage::changes::{self, Changes};
use driftless_languages::cargo::coverage::map::{Count, Map};
use driftless_languages::cargo::coverage::source::{Compiled, Item};
use driftless_languages::cargo::coverage::unreached::{self, Target};
use driftless_languages::cargo::coverage::{Instrumented, unmeasured};

use crate::search::{CountedIn, Explored, Guidance, Literals};

/// The source of a release and of the working tree.
pub(crate) struct Sources {
    old: Compiled,
    new: Compiled,
}

/// Which of the changed code has been run, and by what.
pub(crate) struct ChangeCoverage<'a> {
    checker: &'a Checker<'a>,
    sources: &'a Sources,
    changes: Changes<'a>,
    pub(crate) guidance: Guidance,
    /// What the compared scenarios run.
    reached: BTreeSet<(CountedIn, Count)>,
    /// What the cases run that no release can play.
    by_new_cases: BTreeSet<Count>,
    /// What the scenarios of new or raised rules run.
    by_other_rules: BTreeSet<Count>,
    /// A note on the changes that cannot be measured.
    unmeasured: Option<String>,
}

impl Sources {
    pub(crate) fn read(checker: &Checker<'_>, base: &Arc<Adapter>) -> Result<Self> {
        Ok(Self {
            old: Compiled::read(base)?,
            new: Compiled::read(&checker.platforms.built[0])?,
        })
    }
}

impl<'a> ChangeCoverage<'a> {
    /// `compared` are the scenarios' comparisons as they ended, and `plan` is the search's.
    pub(crate) fn aim(
        checker: &'a Checker<'a>,
        sources: &'a Sources,
        compared: &[Comparison],
        plan: &[Comparison],
    ) -> Result<Self> {
        let Sources { old, new } = sources;
        let changes = changes::between(&old.source, &new.source);
        let unmeasured = unmeasured::note(old, new, &changes)?;
        // With the same tokens, files and dependencies, there is nothing to aim at.
        let mut guidance = if changes.edited.is_empty() && unmeasured.is_none() {
            Guidance::default()
        } else {
            Guidance::new(checker, &new.source)?
        };
        guidance.changed_literals = Literals::of(changes.edited.iter().copied());
        if !changes.removed.is_empty() && guidance.current.is_some() {
            guidance.base = match Instrumented::build(&old.adapter, checker.progress) {
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                built => built.ok(),
            };
        }
        let mut coverage = Self {
            checker,
            sources,
            guidance,
            changes,
            reached: BTreeSet::new(),
            by_new_cases: BTreeSet::new(),
            by_other_rules: BTreeSet::new(),
            unmeasured,
        };
        coverage.play_scenarios(compared, plan)?;
        let (mut near, mut wanted) = (BTreeSet::new(), BTreeSet::new());
        for (counted_in, target) in coverage.targets() {
            if let Some(map) = coverage.map(counted_in) {
                near.extend(tagged(counted_in, map.counts(target.item)));
            }
            if !coverage.is_reached(counted_in, &target)
                && !coverage.is_for_other_rules(counted_in, &target)
            {
                wanted.extend(tagged(counted_in, target.count));
            }
        }
        (coverage.guidance.near, coverage.guidance.wanted) = (near, wanted);
        Ok(coverage)
    }

    /// The changed code that no compared case ran, and notes on what cannot be measured.
    pub(crate) fn finish(&mut self, explored: &[Explored], plan: &[Comparison]) -> Result<Results> {
        for each in explored {
            self.add_search(each, plan)?;
        }
        let mut results: Results = self.unmeasured.iter().map(Results::note).collect();
        let (mut only_new, mut other_rules) = (BTreeSet::new(), BTreeSet::new());
        let mut targets = self.targets();
        let tables = unreached::targets(&self.changes.tables, None).into_iter();
        let linked = tables.filter(|it| self.is_table_linked(it.item));
        targets.extend(tagged(CountedIn::Current, linked));
        targets.retain(|(counted_in, target)| !self.is_reached(*counted_in, target));
        for (counted_in, target) in targets {
            let line = self.line(counted_in, &target);
            let place = format!("{}:{}", line.file, line.line);
            if self.is_for_other_rules(counted_in, &target) {
                other_rules.insert(place);
            } else if self.is_for_new_inputs(counted_in, &target) {
                only_new.insert(place);
            } else {
                results.unreached.push(line);
            }
        }
        let lines = &mut results.unreached;
        lines.sort_by(|a, b| (&a.file, a.line, &a.id).cmp(&(&b.file, b.line, &b.id)));
        lines.dedup_by(|a, b| a.id == b.id);
        if !other_rules.is_empty() {
            results.notes.push(format!(
                "only simulations with new or raised rules were seen to use the changed code at {}",
                unmeasured::list(other_rules)
            ));
        }
        if !only_new.is_empty() {
            let base = &self.sources.old.adapter;
            results.notes.push(format!(
                "only cases that {} cannot play run the new code at {}",
                base.revision.as_deref().unwrap_or_default(),
                unmeasured::list(only_new)
            ));
        }
        Ok(results)
    }

    fn add_search(&mut self, explored: &Explored, plan: &[Comparison]) -> Result<()> {
        let Explored { corpus, news, .. } = explored;
        for counted_in in [CountedIn::Current, CountedIn::Base] {
            self.reached
                .extend(tagged(counted_in, corpus.reached(counted_in)));
        }
        self.by_new_cases.extend(corpus.reached(CountedIn::NewCase));
        // Only the self-checks call `save`, `restore` and the like.
        if let Some(current) = &self.guidance.current {
            let cases = || news.iter().cloned();
            let is_check =
                |mode| mode != Mode::Plain && plan.iter().any(|it| it.other.mode == mode);
            let plain = current.total(cases(), |mode| mode == Mode::Plain)?;
            let checked = current.total(cases(), is_check)?.into_keys();
            let only_checked = checked.filter(|count| !plain.contains_key(count));
            self.reached
                .extend(tagged(CountedIn::Current, only_checked));
        }
        Ok(())
    }

    fn play_scenarios(&mut self, compared: &[Comparison], plan: &[Comparison]) -> Result<()> {
        let Some(current) = &self.guidance.current else {
            return Ok(());
        };
        for part in plan::by_subject(compared) {
            let Subject::Scenario(scenario) = &part[0].subject else {
                continue;
            };
            let same = || part.iter().filter(|it| it.agreement().is_some());
            let is_played = |mode| mode == Mode::Plain || same().any(|it| it.other.mode == mode);
            let is_searched =
                |it: &Comparison| it.subject.simulation() == Some(scenario.simulation());
            let counts = current.total(scenario.cases(), is_played)?.into_keys();
            if same().any(|it| it.other.revision.is_some()) {
                self.reached.extend(tagged(CountedIn::Current, counts));
                if let Some(base) = &self.guidance.base {
                    let counts = base.total(scenario.cases(), is_played)?.into_keys();
                    self.reached.extend(tagged(CountedIn::Base, counts));
                }
            } else if plan.iter().any(is_searched) {
                self.by_new_cases.extend(counts);
            } else {
                self.by_other_rules.extend(counts);
            }
        }
        Ok(())
    }

    fn map(&self, counted_in: CountedIn) -> Option<&Map> {
        let build = match counted_in {
            CountedIn::Base => &self.guidance.base,
            CountedIn::Current | CountedIn::NewCase => &self.guidance.current,
        };
        build.as_ref().map(|it| &it.map)
    }

    fn targets(&self) -> Vec<(CountedIn, Target<'a>)> {
        let of = |counted_in, changed| {
            tagged(
                counted_in,
                unreached::targets(changed, self.map(counted_in)),
            )
        };
        let added = of(CountedIn::Current, &self.changes.added);
        added
            .chain(of(CountedIn::Base, &self.changes.removed))
            .collect()
    }

    fn is_reached(&self, counted_in: CountedIn, target: &Target<'_>) -> bool {
        target
            .count
            .is_some_and(|count| self.reached.contains(&(counted_in, count)))
    }

    /// Only inserted code can be. What replaces a rule must be compared, whatever else runs it.
    fn is_for_new_inputs(&self, counted_in: CountedIn, target: &Target<'_>) -> bool {
        let is_run = |count| self.by_new_cases.contains(&count);
        counted_in == CountedIn::Current && target.is_inserted && target.count.is_some_and(is_run)
    }

    /// Whether the code belongs to simulations whose rules are new or were raised: only they run
    /// its function, or failing that its file, or its package.
    fn is_for_other_rules(&self, counted_in: CountedIn, target: &Target<'_>) -> bool {
        let map = match self.map(CountedIn::Current) {
            Some(map) if !self.by_other_rules.is_empty() => map,
            _ => return false,
        };
        let item = if counted_in == CountedIn::Base {
            target.successor
        } else {
            Some(target.item)
        };
        let root = &self.checker.workspace.root;
        let file = root.join(self.line(counted_in, target).file);
        let package = file
            .ancestors()
            .find(|folder| folder.join("Cargo.toml").exists())
            .unwrap_or(root);
        let under = |path: &Path| {
            let files = map.files.iter().filter(|(file, _)| file.starts_with(path));
            let regions = files.flat_map(|(_, regions)| regions);
            Vec::from_iter(regions.filter_map(|region| region.count))
        };
        let own = item.into_iter().flat_map(|item| map.counts(item)).collect();
        let is_compared = |&count: &Count| self.reached.contains(&(CountedIn::Current, count));
        for counts in [own, under(&file), under(package)] {
            if counts.iter().any(is_compared) {
                return false;
            }
            if counts.iter().any(|it| self.by_other_rules.contains(it)) {
                return true;
            }
        }
        false
    }

    /// A table that only unlinked code reads is no rule. One that nothing names may still be.
    fn is_table_linked(&self, table: &Item) -> bool {
        let items = self.sources.new.source.items.iter();
        let users = Vec::from_iter(items.filter(|item| item.mentions(&table.name)));
        let map = self.map(CountedIn::Current);
        let is_linked = |item: &&Item| {
            !item.is_function() || map.is_none_or(|map| map.counts(item).next().is_some())
        };
        users.is_empty() || users.iter().any(is_linked)
    }

    fn line(&self, counted_in: CountedIn, target: &Target<'_>) -> Unreached {
        let base = &self.sources.old.adapter;
        match counted_in {
            CountedIn::Base => target.unreached(&base.workspace.root, base.revision.as_deref()),
            _ => target.unreached(&self.checker.workspace.root, None),
        }
    }
}

fn tagged<T>(
    counted_in: CountedIn,
    all: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = (CountedIn, T)> {
    all.into_iter().map(move |each| (counted_in, each))
}

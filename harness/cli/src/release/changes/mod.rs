//! What has changed since a release, and whether the compared cases vouch for it.
//!
//! The language lists the changes in code, and `data` those in files. `evidence` plays the compared
//! cases on builds with probes, `standing` judges each change by that, and `record` keeps the result.

mod accepted;
mod aim;
mod data;
mod evidence;
mod record;
mod standing;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use driftless_core::check::Checker;
use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Change, ChangeKind, Changes, Since, key};
use driftless_core::plan::comparison::Comparison;
use driftless_core::run::Adapter;
use driftless_core::verdict::results::{ChangedLine, Results};
use rayon::prelude::*;

pub(crate) use self::accepted::{Acceptance, Accepted};
use self::evidence::{Cases, Evidence};
pub(crate) use self::record::Record;
use self::standing::{Judge, Standing};
use crate::search::{Explored, Guidance};

/// The changes since one release.
pub(crate) struct Review<'a> {
    checker: &'a Checker<'a>,
    base: &'a Arc<Adapter>,
    pub(crate) label: &'a str,
    changes: Changes,
    /// The simulations whose rules have stayed.
    kept: BTreeSet<String>,
}

/// One for each change, in their order.
pub(crate) type Standings = Vec<Standing>;

impl<'a> Review<'a> {
    /// `plan` is the search's.
    pub(crate) fn open(
        checker: &'a Checker<'a>,
        base: &'a Arc<Adapter>,
        plan: &[Comparison],
        accepted: &Accepted,
    ) -> Result<Self> {
        let (host, label) = (
            &checker.platforms.built[0],
            base.revision.as_deref().unwrap_or_default(),
        );
        let files = data::Files::since(checker, base)?;
        let platforms = &checker.platforms;
        let names = platforms.built.iter().map(|it| &it.engine.platform);
        let names = names
            .chain(platforms.recorded.iter().map(|it| &it.name))
            .chain(platforms.absent.iter().map(|it| &it.name));
        let since = Since {
            label,
            release: &base.workspace,
            released: &base.engine,
            engine: &host.engine,
            platforms: &Vec::from_iter(names.cloned()),
            other_sources: &files.sources,
            names_a_file: &|text| files.is_named_by(text),
            wants_former_keys: accepted.has_former_entries(),
        };
        let mut changes = checker
            .workspace
            .language
            .changes(&since, &|it| checker.progress.say(it))?;
        changes.list.extend(files.changes(checker, &changes.texts)?);
        // Two lines of one function may have changed alike.
        let mut seen = HashMap::<String, usize>::new();
        for own in changes
            .list
            .iter_mut()
            .flat_map(|it| [&mut it.key, &mut it.source_key])
        {
            let count = seen
                .entry(own.clone())
                .and_modify(|it| *it += 1)
                .or_default();
            if *count > 0 {
                *own = key(&(&own, count));
            }
        }
        Ok(Self {
            kept: plan
                .iter()
                .filter_map(|it| it.subject.simulation())
                .map(str::to_owned)
                .collect(),
            checker,
            base,
            label,
            changes,
        })
    }

    /// Whether the release and the working tree compile and read the same.
    pub(crate) fn is_empty(&self) -> bool {
        self.changes.list.is_empty() && self.changes.texts.is_empty() && !self.changes.needs_search
    }

    /// Steers a search to the changes that concern it.
    pub(crate) fn guidance(&self) -> Result<Guidance> {
        if self.is_empty() {
            return Ok(Guidance::default());
        }
        let is_aim = |it: &&Change| !self.owed(it).is_empty() && !self.is_outside(it);
        aim::guidance(
            self.checker,
            &Vec::from_iter(self.changes.list.iter().filter(is_aim)),
            &self.changes.literals,
        )
    }

    /// For each of these groups of simulations, one must exercise the change.
    fn owed(&self, change: &Change) -> Vec<Vec<&str>> {
        let users = &change.users;
        let named = self.kept.iter().filter(|it| users.named.contains(*it));
        let each = Vec::from_iter(named.map(|it| vec![it.as_str()]));
        let is_for_others = !users.has_others
            && self
                .checker
                .offers()
                .iter()
                .any(|it| users.named.contains(&it.name));
        match each.is_empty() && !is_for_others {
            true => vec![self.kept.iter().map(String::as_str).collect()],
            false => each,
        }
    }

    fn is_outside(&self, change: &Change) -> bool {
        let is_under = |path: &str, mark: &str, separator: &str| {
            let rest = path.strip_prefix(mark.trim().trim_end_matches(separator));
            rest.is_some_and(|it| it.is_empty() || it.starts_with(separator))
        };
        let marks = &self.checker.workspace.settings.outside;
        let is_marked = |file: &str| marks.iter().any(|mark| is_under(file, mark, "/"));
        match change.kind {
            ChangeKind::Dependency => false,
            ChangeKind::File => is_marked(&change.file),
            _ => {
                marks.iter().any(|mark| is_under(&change.path, mark, "::"))
                    || is_marked(&change.file) && change.within.iter().all(|it| is_marked(&it.0))
            }
        }
    }

    /// Plays what was compared on builds with probes, for about `time` at most. The note says why it
    /// could not.
    pub(crate) fn judge(
        &self,
        comparisons: &[Comparison],
        explored: &[Explored],
        time: Duration,
    ) -> Result<(Standings, Option<String>)> {
        let searched = explored.iter().flat_map(aim::cases).collect();
        let cases = &Cases::by_simulation(comparisons, searched);
        let relevant = self
            .changes
            .list
            .iter()
            .filter(|it| !self.owed(it).is_empty());
        let (evidence, note) = match Evidence::gather(self, &Vec::from_iter(relevant), cases, time)
        {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => (
                None,
                Some(format!(
                    "nothing counts as exercised, since there is no build with probes: {error}"
                )),
            ),
            Ok(evidence) => (Some(evidence), None),
        };
        let judge = |change| {
            let witness = evidence.as_ref().map(|it| it as _);
            Judge {
                change,
                witness,
                label: self.label,
            }
            .standing(&self.owed(change), self.is_outside(change))
        };
        let standings = self
            .changes
            .list
            .par_iter()
            .map(judge)
            .collect::<Result<_>>()?;
        Ok((standings, note))
    }

    /// The lists and notes for the report. It first writes down what the user accepts.
    pub(crate) fn results(
        &self,
        standings: &[Standing],
        accepted: &Accepted,
        acceptance: Option<&Acceptance>,
    ) -> Result<Results> {
        let all = || self.changes.list.iter().zip(standings);
        let is_unproven = |it: &(&Change, &Standing)| matches!(it.1, Standing::Unproven { .. });
        let unproven = Vec::from_iter(all().filter(is_unproven).map(|it| it.0));
        let (keys, mut results) =
            accepted.apply(self.checker, &self.changes.list, &unproven, acceptance)?;
        results.notes.extend(self.changes.notes.iter().cloned());

        let (mut ranked, mut excused) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (change, standing) in all() {
            let line = |cases, lacks| ChangedLine {
                file: change.file.clone(),
                line: change.line,
                function: change.function.clone(),
                code: change.code.clone(),
                removed_from: change.is_removed.then(|| self.label.to_owned()),
                id: change.key.clone(),
                cases,
                lacks,
            };
            match standing {
                Standing::Unproven { .. } if keys.contains(&change.key) => {}
                Standing::Unproven { rank, cases, lacks } => ranked.push((*rank, line(*cases, Some(lacks.clone())))),
                Standing::Exercised { cases } => results.exercised.push(line(*cases, None)),
                Standing::Excused(why) => drop(excused.entry(why).or_default().insert(format!("{}:{}", change.file, change.line))),
                Standing::WronglyOutside => results.refusals.push(format!(
                    "{} is marked as `outside` the simulation, but what it computes reaches the state; narrow or remove that mark",
                    line(0, None).place()
                )),
            }
        }
        let is_listed = |line: &ChangedLine| {
            line.line > 0
                && ranked
                    .iter()
                    .any(|it| (&it.1.file, it.1.line) == (&line.file, line.line))
        };
        results.exercised.retain(|it| !is_listed(it));
        // Each function stands where its likeliest rule does.
        let mut best = HashMap::new();
        for (rank, line) in &ranked {
            let known = best
                .entry((line.file.clone(), line.function.clone()))
                .or_insert(*rank);
            *known = (*known).min(*rank);
        }
        ranked.sort_by_cached_key(|(rank, it)| {
            let function = (it.file.clone(), it.function.clone());
            (best[&function], function, *rank, it.line)
        });
        results.unreached = ranked.into_iter().map(|it| it.1).collect();
        results.notes.extend(
            excused
                .into_iter()
                .map(|(why, places)| format!("{why} {}", few(places))),
        );
        if !results.exercised.is_empty() {
            let places = results.exercised.iter().map(|it| it.place());
            results.notes.push(format!(
                "changed since {}, and exercised: {}",
                self.label,
                few(places.collect())
            ));
        }
        Ok(results)
    }
}

fn few(names: BTreeSet<String>) -> String {
    const MAX_NAMES: usize = 6;
    let more = (names.len() > MAX_NAMES).then(|| format!("and {} more", names.len() - MAX_NAMES));
    Vec::from_iter(names.into_iter().take(MAX_NAMES).chain(more)).join(", ")
}

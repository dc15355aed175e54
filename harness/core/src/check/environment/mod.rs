//! Mode `environment`. Whatever an engine reads that git does not give every player is an input.

mod files;
mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::Capability;

use self::files::Outside;
use super::Checker;
use super::overlays::{Memo, once, read_by};
use crate::error::Error;
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::passes::digests::Played;
use crate::passes::observed::Way;
use crate::passes::tally::Tally;
use crate::passes::tolerated;
use crate::passes::tries::Effort;
use crate::plan::comparison::{Comparison, Conclusion, GapKind, Reason};
use crate::run::Change;
use crate::run::environment::{Setting, foreign};
use crate::run::{Adapter, ModeSpec, Side};

/// However slow a scenario is, it gets so many tries.
const MIN_TRIES: u64 = 6;

/// What is worked out only once in a command.
#[derive(Default)]
pub(super) struct Known {
    /// By simulation, and what it read.
    outside: Memo<(String, BTreeSet<PathBuf>), Arc<Outside>>,
    /// By binary.
    words: Memo<PathBuf, Arc<variables::Words>>,
}

impl Checker<'_> {
    /// The first try takes away all that it can. The others change either files or variables, since a
    /// variable may say where to look for a file.
    pub(super) fn environment(
        &self,
        adapter: &Arc<Adapter>,
        played: &[Played],
        effort: Effort,
    ) -> Result<Vec<Side>> {
        let (engine, outside) = (&adapter.engine, self.outside(adapter, played)?);
        let words = once(&self.environment.words, engine.binary.clone(), || {
            Ok(Arc::new(variables::Words::of(engine)))
        })?;
        let seen = played.iter().flat_map(|it| &it.uses.variables);
        let mut of_variables = variables::tries(engine, &words, seen).into_iter();

        let mut first = outside.optional.clone();
        let foreign = foreign(adapter.has(Capability::Interposes));
        let name = |it: &Setting| it.variable().map(|it| it.0.clone());
        let is_new = |new: &Setting| foreign.iter().all(|it| name(it) != name(new));
        first.extend(of_variables.next().into_iter().flatten().filter(is_new));
        first.extend(foreign);

        let mut all = vec![first];
        let mut of_files = outside.rewritten.iter().cloned();
        while let pair @ ([Some(_), _] | [_, Some(_)]) = [of_variables.next(), of_files.next()] {
            all.extend(pair.into_iter().flatten());
        }
        let least = (0..MIN_TRIES).filter(|_| matches!(effort, Effort::Spare(_)));
        let numbers = effort.tries(played).chain(least);
        let indexes = BTreeSet::from_iter(numbers.map(|it| it as usize % all.len()));
        // With nothing seen to vary, the other ways of playing would add only their cost.
        let has_inputs = all.len() > 1 || !outside.optional.is_empty();
        let sides = |index: usize| {
            let is_due = |way: &&Way| has_inputs && (way.reads_more || index == 0);
            let ways = played[0]
                .ways
                .iter()
                .filter(is_due)
                .map(|it| Some(it.change.clone()));
            let change = |way| Change::Settings(all[index][..].into(), way);
            let side = |way| Side::live(adapter, Mode::Environment.by(change(way)));
            Vec::from_iter([None].into_iter().chain(ways).map(side))
        };
        Ok(indexes.into_iter().flat_map(sides).collect())
    }

    /// A tally of no cases, with the files that the tries leave alone.
    pub(super) fn unvaried(&self, run: Run, played: &[Played]) -> Result<Tally> {
        let outside = self.outside(self.adapter(&run)?, played)?;
        let mut tally = Tally::new(run, 0);
        let describe = |it: &Setting| it.describe(&self.workspace.root);
        tally.refused.extend(outside.needed.iter().map(describe));
        tally.missing.extend(outside.missing.iter().cloned());
        tally.error = played.iter().find(|it| it.has_unseen_uses).map(|it| {
            Error::Unable(format!(
                "{} ended early with the shim preloaded, so the files and variables that it reads \
                 are not all known; see `--log` for how, or leave `environment` out with --mode",
                it.case.scenario.title()
            ))
        });
        Ok(tally)
    }

    fn outside(&self, adapter: &Arc<Adapter>, played: &[Played]) -> Result<Arc<Outside>> {
        let read = read_by(played);
        if read.is_empty() {
            return Ok(Arc::default());
        }
        let key = (played[0].case.script.simulation.clone(), read);
        once(&self.environment.outside, key, || {
            let (baseline, mut so_far) = (Side::plain(adapter), BTreeSet::new());
            let reads_more = |it: &&Played| {
                let before = so_far.len();
                so_far.extend(it.uses.read.iter().cloned());
                so_far.len() > before
            };
            let readers = Vec::from_iter(played.iter().filter(reads_more));
            let split = |all: &[Setting]| {
                tolerated::split(&baseline, &readers, &ModeSpec::environment(all))
            };
            Outside::of(adapter, self.assets()?, played, split).map(Arc::new)
        })
    }

    /// A gap for each of a player's folders in which the simulation misses a file, unless it is accepted.
    pub(super) fn missing_files(&self, simulation: &str, tally: &Tally) -> Vec<Comparison> {
        let (mut all, mut folders) = (Vec::new(), BTreeSet::new());
        for file in &tally.missing {
            let folder = file.rsplit_once('/').map_or("~", |it| it.0);
            let covers = |it: &&Accept| {
                let is_inside = |folder: &String| Path::new(file).starts_with(folder);
                it.simulation == simulation && it.folder.as_ref().is_some_and(is_inside)
            };
            let message = format!(
                "{simulation} looks for {file}, which a player may have and this machine lacks; put one \
                 there to have it varied, or add an `accept` entry with `folder = \"{folder}\"`"
            );
            let gap = Comparison::absent(Reason::gap(GapKind::MissingFile, message));
            match self.limits.accepted.iter().find(covers) {
                Some(entry) => all.push(Comparison {
                    other: tally.run.clone(),
                    ..gap.ended(Conclusion::Accepted(vec![entry.clone()]))
                }),
                None => all.extend(folders.insert(folder).then_some(gap)),
            }
        }
        all
    }
}

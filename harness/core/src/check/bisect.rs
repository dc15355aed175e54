//! Finding the commit that broke a golden. Each commit is built in a checkout of its own, so the
//! working tree and git's own bisection stay as they are.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::Batch;
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::scenario::Scenario;
use crate::os::process;
use crate::program::PROGRAM;
use crate::progress::Progress;
use crate::project::git::{Revision, git};
use crate::run::revisions::Revisions;
use crate::run::{ModeSpec, Side};
use crate::verdict::results::Results;

const SHORT_HASH: usize = 10;

/// A search of the history for the commit at which one scenario left its golden.
pub struct Bisection<'a> {
    pub root: &'a Path,
    pub scenario: &'a Arc<Scenario>,
    pub golden: Golden,
    pub revisions: Revisions<'a>,
    pub progress: &'a dyn Progress,
    /// By commit.
    pub tried: HashMap<String, Trial>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trial {
    Reproduces,
    Breaks,
    /// It cannot play the scenario, for this reason.
    Skipped(String),
}

impl Bisection<'_> {
    pub fn run(mut self, good: &Revision, bad: &Revision) -> Result<Results> {
        if self.between(&good.commit, &bad.commit)?.is_empty() && good.commit != bad.commit {
            return Err(Error::Input(format!(
                "{} does not descend from {}; name an ancestor with --good",
                bad.label, good.label
            )));
        }
        self.require(
            bad,
            &Trial::Breaks,
            "reproduces the golden; if `check` fails, the change is not committed",
        )?;
        self.require(
            good,
            &Trial::Reproduces,
            "does not reproduce the golden; name a commit that does with --good",
        )?;
        let (mut good, mut bad) = (good.commit.clone(), bad.commit.clone());
        let suspects = loop {
            let suspects = self.between(&good, &bad)?;
            let untested = |it: &&String| {
                !matches!(self.tried.get(*it), Some(Trial::Skipped(_))) && **it != bad
            };
            let open: Vec<_> = suspects.iter().filter(untested).collect();
            match open.get(open.len() / 2) {
                Some(&middle) => match self.trial(middle)? {
                    Trial::Reproduces => good.clone_from(middle),
                    Trial::Breaks => bad.clone_from(middle),
                    Trial::Skipped(_) => {}
                },
                None => match self.broken_branch(&good, &bad)? {
                    Some(branch) => (good, bad) = branch,
                    None => break suspects,
                },
            }
        };
        self.conclude(&suspects)
    }

    fn conclude(&self, suspects: &[String]) -> Result<Results> {
        let title = self.scenario.title();
        let describe = |commit: &String| {
            self.git(&["log", "-1", "--no-show-signature", "--format=%H %s", commit])
        };
        let lines = suspects.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let mut notes =
            Vec::from_iter(self.tried.iter().filter_map(|(commit, trial)| match trial {
                Trial::Skipped(why) => Some(format!("skipped {}: {why}", &commit[..SHORT_HASH])),
                _ => None,
            }));
        notes.sort();
        let results = Results {
            notes,
            ..Results::default()
        };
        let [line] = &lines[..] else {
            let lines = lines.join("\n");
            return Ok(results.and(Error::Unable(format!(
                "one of these commits broke the golden of {title}, but only the first can play it:\n{lines}"
            ))));
        };
        let note = Results::note(format!(
            "that commit broke the golden of {title}; with it checked out, `{PROGRAM} check --against HEAD^` names the line"
        ));
        let output = Some(line.clone());
        Ok(Results { output, ..results }.and(note))
    }

    /// If `bad` merges a branch that was broken before, that branch's start and its end.
    fn broken_branch(&mut self, good: &str, bad: &str) -> Result<Option<(String, String)>> {
        let parents = self.git(&["rev-parse", &format!("{bad}^@")])?;
        for parent in parents.lines().filter(|parent| *parent != good) {
            // Histories that share no commit have no base.
            let Ok(base) = self.git(&["merge-base", good, parent]) else {
                continue;
            };
            if self.trial(parent)? == Trial::Breaks && self.trial(&base)? == Trial::Reproduces {
                return Ok(Some((base, parent.to_owned())));
            }
        }
        Ok(None)
    }

    fn require(&mut self, revision: &Revision, wanted: &Trial, otherwise: &str) -> Result<()> {
        let label = &revision.label;
        match self.trial(&revision.commit)? {
            trial if trial == *wanted => Ok(()),
            Trial::Skipped(why) => Err(Error::Unable(format!(
                "cannot bisect from {label}: {why}; name other ends with --good and --bad"
            ))),
            _ => Err(Error::Input(format!("{label} {otherwise}"))),
        }
    }

    fn trial(&mut self, commit: &str) -> Result<Trial> {
        if let Some(trial) = self.tried.get(commit) {
            return Ok(trial.clone());
        }
        let label = &commit[..SHORT_HASH];
        let revision = Revision {
            label: label.to_owned(),
            commit: commit.to_owned(),
        };
        let trial = match self.revisions.adapter(&revision) {
            Ok(adapter) if adapter.offer(self.scenario.simulation()).is_some() => {
                self.play(&Side::plain(&adapter))?
            }
            Ok(_) => Trial::Skipped("it lacks the simulation".into()),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => {
                tracing::debug!(%error, "skipped");
                Trial::Skipped("it does not build".into())
            }
        };
        self.progress.relay(&match &trial {
            Trial::Reproduces => format!("{label} reproduces the golden"),
            Trial::Breaks => format!("{label} does not reproduce the golden"),
            Trial::Skipped(why) => format!("{label} is skipped: {why}"),
        });
        self.tried.insert(commit.to_owned(), trial.clone());
        Ok(trial)
    }

    /// Plays twice, since a commit that does not repeat may match the golden by luck.
    fn play(&self, side: &Side) -> Result<Trial> {
        let again = [side.with(ModeSpec::REPEATED)];
        let all = Batch::play_scenario(side, &again, self.scenario)?;
        let matches = all.beside_golden(self.scenario, &self.golden)?.is_alike();
        Ok(match matches && all.faults().next().is_none() {
            true => Trial::Reproduces,
            false => Trial::Breaks,
        })
    }

    /// The commits that descend from `good` and lead to `bad`, with `bad` first.
    fn between(&self, good: &str, bad: &str) -> Result<Vec<String>> {
        let listed = self.git(&[
            "rev-list",
            "--ancestry-path",
            "--topo-order",
            &format!("{good}..{bad}"),
        ])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        Ok(process::text(git(self.root, arguments))?
            .trim_end()
            .to_owned())
    }
}

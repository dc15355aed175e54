//! The bundles that a command was given, once they are known to belong together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::Offer;
use walkdir::WalkDir;

use super::{Bundle, Manifest, Recorded};
use crate::check::Study;
use crate::error::{Error, Result};
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::scenario::{Case, Scenario, code};
use crate::model::trajectory::Summary;
use crate::project::git::Repository;
use crate::project::identity::identity;
use crate::project::workspace::Workspace;
use crate::report::outcome::{Outcome, PlatformEntry, Status};
use crate::run::{ModeSpec, Player, Side};
use crate::{compare, explain, plan};

pub struct Bundles {
    pub bundles: Vec<Bundle>,
    pub platforms: Vec<Arc<Recorded>>,
}

/// The cases of generated scenarios' share codes.
pub fn generated(root: &Path, codes: &[String], offers: &[Offer]) -> Result<Vec<Case>> {
    let case = |(number, text): (usize, &String)| {
        let scenario = code::decode(text)?;
        plan::offer(root, &scenario, offers)?;
        Ok(Case::unsaved(
            format!("generated-{number}"),
            scenario.script,
        ))
    };
    codes.iter().enumerate().map(case).collect()
}

impl Bundles {
    /// Takes files, and the `.bundle` files in folders. All must be of this workspace's source.
    pub fn open(
        paths: &[PathBuf],
        workspace: &Workspace,
        repository: Option<&Repository>,
    ) -> Result<Self> {
        let mut bundles = Vec::new();
        for path in paths {
            let inside = WalkDir::new(path)
                .sort_by_file_name()
                .into_iter()
                .flatten()
                .map(|entry| entry.into_path());
            let inside = inside.filter(|path| {
                path.is_file() && path.extension().is_some_and(|end| end == "bundle")
            });
            for file in if path.is_dir() {
                inside.collect()
            } else {
                vec![path.clone()]
            } {
                bundles.push(Bundle::open(&file)?);
            }
        }
        let Some(first) = bundles.first() else {
            return Err(Error::Unable(
                "there is no .bundle file in the folders that were given".to_owned(),
            ));
        };
        let source = identity(workspace, repository)?;
        for Bundle { path, manifest } in &bundles {
            let ours = &first.manifest;
            let cause = if manifest.source != source {
                "was recorded from other sources, assets or scenarios than this working tree has"
                    .to_owned()
            } else if (&manifest.generated, manifest.long, &manifest.simulations)
                != (&ours.generated, ours.long, &ours.simulations)
            {
                format!(
                    "has other simulations, generated or long scenarios than {}",
                    first.path.display()
                )
            } else {
                continue;
            };
            return Err(Error::Input(format!(
                "{}: the bundle {cause}",
                path.display()
            )));
        }
        Ok(Self {
            platforms: Recorded::all(&bundles)?,
            bundles,
        })
    }

    /// What all the bundles have in common.
    pub fn manifest(&self) -> &Manifest {
        &self.bundles[0].manifest
    }

    /// The simulations, without their abilities, which only a live run can use.
    pub fn offers(&self) -> Vec<Offer> {
        let offer = |(name, rules): &(String, u32)| Offer {
            name: name.clone(),
            rules: *rules,
            save: false,
            rollback: false,
            fast_forward: false,
            invariants: false,
            strategies: false,
        };
        self.manifest().simulations.iter().map(offer).collect()
    }

    /// Adds what the machines found by themselves, which bears on what comparing them has shown.
    pub fn add_findings(&self, outcome: &mut Outcome) {
        for own in self
            .bundles
            .iter()
            .flat_map(|bundle| &bundle.manifest.findings)
        {
            let has = |mode| own.runs.iter().any(|run| run.mode == mode);
            let is_between_machines = |other: &Finding| {
                let plain = other
                    .runs
                    .iter()
                    .all(|run| run.mode == Mode::Plain && run.revision.is_none());
                other.title() == own.title() && plain && !other.cause.is_failure()
            };
            // A run that is arbitrary on one machine differs from any other.
            if !own.cause.is_failure() && (has(Mode::Repeated) || has(Mode::Heap)) {
                outcome.findings.retain(|other| !is_between_machines(other));
            }
            for other in outcome
                .findings
                .iter_mut()
                .filter(|other| has(Mode::Maths) && is_between_machines(other))
            {
                if ![Cause::Float, Cause::Unknown].contains(&other.cause) && own.tick <= other.tick
                {
                    other.candidates = vec![
                        Cause::Float,
                        std::mem::replace(&mut other.cause, Cause::Unknown),
                    ];
                }
            }
            // A failure is usually in the recorded run too, but one that comes and goes is not.
            let covers = |other: &Finding| {
                (other.title(), other.cause) == (own.title(), own.cause)
                    && own.runs.iter().all(|run| other.runs.contains(run))
            };
            if !outcome.findings.iter().any(covers) {
                outcome.findings.push(own.clone());
            }
        }
    }
}

impl Recorded {
    pub fn side(self: &Arc<Self>) -> Side {
        Side {
            player: Player::Tape(self.clone()),
            spec: ModeSpec::Plain,
        }
    }

    /// Lists the platform. One that lacks a case makes the comparison incomplete.
    pub fn report(
        &self,
        scenarios: &[Arc<Scenario>],
        generated: &[Case],
        outcome: &mut Outcome,
    ) -> bool {
        let lacks = |case: &Case| self.run(case).is_none();
        let lacking = scenarios
            .iter()
            .filter(|scenario| scenario.cases().any(|case| lacks(&case)));
        let mut lacking: Vec<_> = lacking.map(|scenario| scenario.title()).collect();
        lacking.extend(
            generated
                .iter()
                .any(lacks)
                .then(|| "generated scenarios".to_owned()),
        );
        if !lacking.is_empty() {
            let (name, lacking) = (&self.name, lacking.join(", "));
            outcome.error(Error::Unable(format!(
                "no bundle has {name}'s runs of {lacking}; is a shard missing?"
            )));
        }
        outcome.platforms.retain(|entry| entry.name != self.name);
        outcome.platforms.push(PlatformEntry {
            target: Some(self.traits.target.clone()),
            compiler: Some(self.traits.compiler.clone()),
            notes: self.notes.clone(),
            ..PlatformEntry::new(&self.name, Status::Ran)
        });
        lacking.is_empty()
    }

    /// How runs too long to keep digests of differ from the baseline's summaries.
    pub fn long_findings(
        self: &Arc<Self>,
        study: &Study,
        context: explain::Context<'_>,
    ) -> Vec<Finding> {
        let cases = study
            .scenario
            .cases()
            .zip(&study.batch.cases)
            .filter(|(case, _)| case.script.ticks > super::MAX_DIGEST_TICKS);
        cases
            .filter_map(|(case, result)| self.long_finding(&case, result.summary.as_ref(), context))
            .take(1)
            .collect()
    }

    fn long_finding(
        self: &Arc<Self>,
        case: &Case,
        expected: Option<&Summary>,
        context: explain::Context<'_>,
    ) -> Option<Finding> {
        let stored = self.run(case).filter(|run| run.digests.is_none())?;
        let blank = |tick| explain::blank(case, tick, vec![self.side().run()], context);
        let mut finding = match (&stored.ended.end, expected, &stored.summary) {
            (crate::model::run::End::Failed(failure), ..) => {
                let evidence = vec![failure.message.clone()];
                return Some(Finding {
                    cause: failure.cause,
                    site: failure.site.clone(),
                    evidence,
                    ..blank(stored.ended.tick)
                });
            }
            (_, Some(expected), Some(actual)) => {
                let (earliest, tick) = compare::checkpoints(expected, actual)?;
                Finding {
                    earliest_tick: Some(earliest),
                    ..blank(tick)
                }
            }
            (_, None, _) => return None,
            (_, Some(_), None) => Finding {
                earliest_tick: Some(0),
                ..blank(stored.ended.tick)
            },
        };
        let budget = super::MAX_DIGEST_TICKS;
        finding.evidence.push(format!("a bundle keeps only checkpoints of a run past {budget} ticks; rerun it for the tick and the fields"));
        Some(Finding {
            baseline: Some(context.baseline.run()),
            ..finding
        })
    }
}

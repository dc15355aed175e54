//! The bundles that a command was given, once they are known to belong together.

use std::path::PathBuf;
use std::sync::Arc;

use driftless::protocol::Offer;
use walkdir::WalkDir;

use super::{Bundle, Manifest, Recorded};
use crate::error::{Error, Result};
use crate::model::comparison::{Comparison, Conclusion, Reason, Subject};
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::results::Results;
use crate::model::run::Run;
use crate::project::git::Repository;
use crate::project::identity;
use crate::project::workspace::Workspace;

const MAX_NAMED_FILES: usize = 10;

pub struct Bundles {
    pub bundles: Vec<Bundle>,
    pub platforms: Vec<Arc<Recorded>>,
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
        let source = identity::listing(workspace, repository)?;
        for Bundle { path, manifest } in &bundles {
            let ours = &first.manifest;
            let cause = if manifest.source != source.identity() {
                let files = manifest
                    .files
                    .iter()
                    .flat_map(|files| files.differing_files(&source));
                let named: String = files
                    .take(MAX_NAMED_FILES)
                    .map(|file| format!("\n{file} differs"))
                    .collect();
                format!(
                    "was recorded from other sources, assets or scenarios than this working tree has{named}"
                )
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
            ..Offer::default()
        };
        self.manifest().simulations.iter().map(offer).collect()
    }

    /// Adds each machine's own self-checks to what comparing the machines has shown. Some machine must
    /// have made each one that is `required`.
    pub fn with_self_checks(&self, mut results: Results, required: &[Mode]) -> Results {
        let is_lacking = |mode: &&Mode| {
            mode.is_self_check()
                && self
                    .bundles
                    .iter()
                    .all(|it| !it.manifest.modes.contains(mode))
        };
        results
            .comparisons
            .extend(required.iter().filter(is_lacking).map(|mode| {
                let message = format!(
                    "no bundle was recorded with --mode {mode}, and `compare` plays nothing"
                );
                Comparison::absent(Reason::Blocked(Error::Unable(message)))
            }));
        for Manifest {
            platforms,
            findings,
            modes,
            ..
        } in self.bundles.iter().map(|bundle| &bundle.manifest)
        {
            let Some(first) = platforms.first().map(|platform| Run::plain(&platform.name)) else {
                continue;
            };
            results.comparisons.extend(modes.iter().map(|&mode| {
                let shows = |finding: &&Finding| finding.runs.iter().any(|run| run.mode == mode);
                let conclusion = match findings.iter().find(shows) {
                    Some(finding) => Conclusion::Diverged { tick: finding.tick },
                    None => Conclusion::Same,
                };
                Comparison::new(&Subject::Absent, &first, first.in_mode(mode)).ended(conclusion)
            }));
            for own in findings {
                reconsider(&mut results.findings, own);
                // A failure is usually in the recorded run too, but one that comes and goes is not.
                results.add_finding(own.clone());
            }
        }
        results
    }
}

/// What one machine found by itself bears on the findings between machines.
fn reconsider(findings: &mut Vec<Finding>, own: &Finding) {
    let has = |mode| own.runs.iter().any(|run| run.mode == mode);
    let is_between_machines = |other: &Finding| {
        let plain = other
            .runs
            .iter()
            .all(|run| run.mode == Mode::Plain && run.revision.is_none());
        other.title() == own.title() && plain && !other.cause.is_failure()
    };
    // A run that does not repeat on one machine differs from any other.
    if !own.cause.is_failure() && (has(Mode::Repeated) || has(Mode::Heap)) {
        findings.retain(|other| !is_between_machines(other));
    }
    for other in findings
        .iter_mut()
        .filter(|other| has(Mode::Maths) && is_between_machines(other))
    {
        if ![Cause::Float, Cause::Unknown].contains(&other.cause) && own.tick <= other.tick {
            other.candidates = vec![
                Cause::Float,
                std::mem::replace(&mut other.cause, Cause::Unknown),
            ];
        }
    }
}
